"""The names by which a file knows prefabs, their parts, and types."""

import dataclasses
import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property
from pathlib import PurePath
from typing import Any, TypeAlias

from ecs_gltf.asset.model.panorama import Panorama
from ecs_gltf.asset.model.templates import component_type
from ecs_gltf.audio.clip import SoundClip
from ecs_gltf.errors import suggest
from ecs_gltf.scene.prefab.prefab import Prefab

Media: TypeAlias = SoundClip | Panorama  # what a game names beside its prefabs
TABLES = ("meshes", "materials", "texture_sources", "clips", "state_machines")


class UnmatchedError(Exception):
    """A prefab has changed, and no longer has something that a file refers to."""


class Catalogue:
    """The game's prefabs by name. A nested one is named after the prefab that it is in, and its own file."""

    def __init__(self, prefabs: Mapping[str, Prefab | Media]) -> None:
        if not isinstance(prefabs, Mapping) or not all(
            isinstance(name, str) and isinstance(prefab, Prefab | Media) for name, prefab in prefabs.items()
        ):
            raise TypeError(f'prefabs must map names to prefabs, as in {{"hero": hero}}, not {prefabs!r}')
        self._media = {name: one for name, one in prefabs.items() if isinstance(one, Media)}
        self._given = {name: one for name, one in prefabs.items() if isinstance(one, Prefab)}
        self._prefabs = dict(self._given)
        self.names = {id(prefab): name for name, prefab in reversed([*prefabs.items()])}
        waiting = list(self._given.items())
        for outer, prefab in waiting:
            for inner in dict.fromkeys(node.prefab for node in prefab.asset.nodes if node.prefab):
                name = f"{outer}//{PurePath(inner.asset.source).name}"
                while name in self._prefabs:
                    name += "+"
                self._prefabs[name] = inner
                if self.names.setdefault(id(inner), name) == name:
                    waiting.append((name, inner))

    def prefab(self, name: str) -> Prefab:
        if name in self._prefabs:
            return self._prefabs[name]
        outer, _, inner = name.partition("//")
        if inner and outer in self._given:
            raise UnmatchedError(f"prefab {outer!r} no longer has {inner!r} in it")
        raise ValueError(
            f"it needs a prefab named {name!r}, which was not given. {suggest(name, self._given)}"
        )

    def media(self, name: str) -> Media:
        if name not in self._media:
            raise ValueError(f"it needs a sound or a panorama named {name!r}. {suggest(name, self._media)}")
        return self._media[name]

    @cached_property
    def parts(self) -> dict[int, dict[str, Any]]:
        """How a file refers to each mesh, material, clip and the like, by `id`."""
        parts: dict[int, dict[str, Any]] = {}
        for name, prefab in self._prefabs.items():
            for table in TABLES:
                for index, part in enumerate(getattr(prefab.asset, table)):
                    for same in (part, *getattr(part, "_originals", ())):
                        parts.setdefault(
                            id(same), {"prefab": name, "table": table, "index": index, "name": part.name}
                        )
        return parts

    def part(self, prefab: str, table: str, index: int, name: str) -> Any:
        """Return a part by its name, or among namesakes, by its index."""
        if table not in TABLES:
            raise ValueError(f"a prefab has no table {table!r}")
        parts = getattr(self.prefab(prefab).asset, table)
        if not (found := [at for at, part in enumerate(parts) if part.name == name]):
            raise UnmatchedError(f"{name or index!r} is no longer among the {table} of prefab {prefab!r}")
        return parts[index if index in found else found[0]]

    def component_types(self) -> Iterator[type]:
        """Yield the types of the components that the prefabs' files give."""
        for prefab in self._prefabs.values():
            for owners in (prefab.asset.scenes, prefab.asset.nodes):
                yield from (component_type(one) for owner in owners for one in owner.components)


def is_storable(kind: Any) -> bool:
    """Return whether a class of the game's is one that a file can hold."""
    return isinstance(kind, type) and (
        dataclasses.is_dataclass(kind)
        or issubclass(kind, Enum)
        or (issubclass(kind, tuple) and hasattr(kind, "_fields"))
    )


def types_by_name(given: Iterable[type], implied: Iterable[type]) -> dict[str, type]:
    """Return the game's types: those given, those implied, and those that their fields are annotated with."""
    named: dict[str, type] = {}
    for kind in given:
        if not is_storable(kind):
            raise TypeError(f"components takes dataclass types, enums and named tuples, not {kind!r}")
        if named.setdefault(kind.__name__, kind) is not kind:
            raise ValueError(
                f"two of the components are named {kind.__name__}: a file could not tell them apart"
            )
    waiting: list[Any] = [*named.values(), *implied]
    seen = set()
    for hint in waiting:
        if id(hint) in seen:
            continue
        seen.add(id(hint))
        waiting += typing.get_args(hint)
        if is_storable(hint) and not hint.__module__.startswith("ecs_gltf."):
            named.setdefault(hint.__name__, hint)
            with suppress(NameError):  # An annotation may name a class that is local to a function.
                waiting += typing.get_type_hints(hint).values()
    return named
