"""The handler behind `load(components=)`, which reads dataclasses from extras and extensions."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ecs_gltf.asset.model.scene_graph import Node, Scene
from ecs_gltf.asset.report import pointer_to
from ecs_gltf.asset.text import fold
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.formats.extras import values
from ecs_gltf.formats.extras.node_names import NodeNames
from ecs_gltf.formats.extras.records import Record, record_of
from ecs_gltf.formats.extras.tags import near_misses
from ecs_gltf.formats.gltf.handler import Context, Element, Handler

_WORD_STARTS = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])")
_LONGEST_KEY = 200


class _Entry(NamedTuple):
    """A value for a component, or for one of its fields if `field` is not empty."""

    pointer: str
    field: str
    value: Any


class TypedExtras(Handler):
    """The handler that makes the game's components from what is on nodes, meshes and scenes."""

    def __init__(self, records: Mapping[str, Record]) -> None:
        self.extensions = tuple(records)
        self._records = records
        self._keys = {fold(key): key for key in records}

    @staticmethod
    def readers_for(components: Mapping[str, type]) -> dict[str, Record]:
        """Check the `components=` argument, and return the reader for each of its keys."""
        if not isinstance(components, Mapping):
            raise TypeError(f'components= takes a mapping, such as {{"health": Health}}, not {components!r}')
        known: dict[type, Record] = {}
        for key, kind in components.items():
            if not isinstance(key, str) or not isinstance(kind, type) or not dataclasses.is_dataclass(kind):
                raise TypeError(f"components= maps names to dataclasses, and not {key!r} to {kind!r}")
        return {key: record_of(kind, known) for key, kind in components.items()}

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        self._context = context
        self._meshes = source.children("meshes")
        self._names = NodeNames(source)

    def on_node(self, node: Node, source: Element, data: Element | None, context: Context) -> None:
        # What is on an instanced mesh is for each of its instances, which are new children.
        instances = node.children[len(source.integers("children")) :] if node.mesh is None else ()
        self._read(f"node {node.name!r}", source.index, self._owners(source), instances)

    def _owners(self, node: Element) -> list[Element]:
        """Return a node, and its mesh if it has one."""
        index = node.integer("mesh", -1)
        return [node, self._meshes[index]] if in_range(index, self._meshes) else [node]

    def on_scene(self, scene: Scene, source: Element, data: Element | None, context: Context) -> None:
        self._read(f"scene {scene.name!r}", next(iter(scene.nodes), -1), [source])

    def _read(self, owner: str, node: int, sources: list[Element], instances: Sequence[int] = ()) -> None:
        """Add the components that `sources` give. A node's own component wins over its mesh's."""
        site = _Site(self._context, self._names, owner, node)
        done = set[str]()
        for source in sources:
            found = defaultdict[str, list[_Entry]](list)
            for key, entry in self._entries(source, site):
                found[key].append(entry)
            for key in [key for key in found if key not in done]:
                site.pointer = found[key][0].pointer
                record = self._records[key]
                try:
                    if (members := _merged(record, found[key])) is not None:
                        template = record(members, site)
                        for target in instances if instances and source is not sources[0] else [None]:
                            self._context.add_component(template, node=target)
                except ValueError as error:
                    site.report("error", "bad-component", f"{owner} loses its {key!r}: it {error}")
            done.update(found)

    def _entries(self, source: Element, site: "_Site") -> Iterator[tuple[str, _Entry]]:
        """Yield the entries in an object's extensions and extras, each with its component's key."""
        for name, value in source.child("extensions").data.items():
            if name in self._records:
                yield name, _Entry(pointer_to(source.at("extensions"), name), "", value)
        site.pointer = source.at("extras")
        try:
            properties = values.properties(source.extras, self._keys)
        except ValueError as error:
            site.report("error", "bad-component", f"the extras of {site.owner} cannot be read: {error}")
            return
        for given, value in properties.items():
            site.pointer = pointer_to(source.at("extras"), given)
            if fold(given) in self._keys:
                yield self._keys[fold(given)], _Entry(site.pointer, "", value)
            elif flat := self._split_flat_key(given[:_LONGEST_KEY]):
                yield flat[0], _Entry(site.pointer, flat[1], value)
            elif near := near_misses(given, [key for key in self._records if abs(len(key) - len(given)) < 3]):
                site.ignore(f"{given!r} is not read. Did you mean {near[0]!r}?")

    def _split_flat_key(self, given: str) -> tuple[str, str] | None:
        """Split a flat key such as `health.points` into a component's key and a field, or return None.

        Without a dot, as in `health_points`, the rest must match or resemble one of the component's fields.
        """
        for gap in reversed(list(_WORD_STARTS.finditer(given))):
            if key := self._keys.get(fold(given[: gap.start()])):
                field = given[gap.end() :]
                if "." in gap[0] or near_misses(field.partition(".")[0], self._records[key].names):
                    return key, field
        return None


def _merged(record: Record, entries: list[_Entry]) -> dict[str, Any] | None:
    """Merge a component's entries into one object, or return None if the component is switched off."""
    members: dict[str, Any] = {}
    for _, field, value in entries:
        if not field and record.is_off(value):
            return None
        try:
            more = {field: value} if field else record.members(value)
        except ValueError as error:
            raise ValueError(f"cannot be read: {error}") from None
        if twice := members.keys() & more.keys():
            raise ValueError(f"has {min(twice)!r} twice")
        members |= more
    return members


class _Site:
    """The node or scene being read, as a `typed.Site`. Issues are reported at `pointer`."""

    def __init__(self, context: Context, names: NodeNames, owner: str, node: int) -> None:
        self._context = context
        self._names = names
        self.owner = owner
        self._node = node
        self.pointer = ""

    def entity(self, value: Any) -> int:
        if type(value) in (int, float):
            if not 0 <= value < len(self._context.gltf.get("nodes", ())) or value != int(value):
                raise ValueError("is not the number of a node")
            return self._context.entity(int(value))
        if not (name := values.name(value)) or name not in self._names.by_name:
            raise ValueError(f"names no node. {self._context.gltf.log.suggest(name, self._names.by_name)}")
        return self._context.entity(self._names.nearest(name, self._node))

    def ignore(self, message: str) -> None:
        self.report("warning", "unknown-key", f"{self.owner}: {message}")

    def report(self, severity: Any, code: str, message: str) -> None:
        element = Element({}, self.pointer, self._context.gltf.log)
        self._context.report(message, severity, at=element, code=code)
