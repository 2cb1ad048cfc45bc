"""`Writer`: turns components into JSON."""

import base64
import json
import math
import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, Flag
from functools import cached_property
from typing import Any

import numpy as np

from ecs_gltf import marks
from ecs_gltf.animation.modifiers.face_components import Expressions
from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.material import TextureSource
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.physics.constraint import Constraint
from ecs_gltf.errors import DespawnedError
from ecs_gltf.saving.file.catalogue import Catalogue, Media, is_storable
from ecs_gltf.saving.file.engine_types import ENGINE_NAMES, RECIPES
from ecs_gltf.saving.memory.forms import attributes_of
from ecs_gltf.scene.checked_fields import Checked
from ecs_gltf.scene.mesh import variants
from ecs_gltf.scene.prefab.prefab import Prefab
from ecs_gltf.scene.storage.handle import Tabled
from ecs_gltf.scene.storage.storage import Storage

PLAIN_TYPES: dict[str, type] = {
    kind.__name__: kind for kind in (bool, int, float, str, bytes, list, dict, tuple, set, frozenset)
}

MAX_DEPTH = 30  # Beyond this an object goes among the shared ones, so that linked data cannot fill the stack.


@dataclass(slots=True)
class _Shareable:
    """An object's JSON. It stands where it is used, unless that is in several places."""

    item: object  # kept alive, so that its id is not reused
    body: Any = None
    number: int | None = None  # in the file's table of shared values


class Writer:
    """The state of one save."""

    def __init__(self, storage: Storage, catalogue: Catalogue) -> None:
        self.storage = storage
        self.catalogue = catalogue
        self._seen: dict[int, _Shareable] = {}
        self._numbered: list[_Shareable] = []
        self._types: dict[str, type] = dict(PLAIN_TYPES)
        self._depth = 0
        self._put_off: list[tuple[_Shareable, Any]] = []  # each with what will write it

    @cached_property
    def living(self) -> dict[int, dict[type, Any]]:
        """The components of each entity that will outlive the start of the next step, in order of id."""
        table = self.storage.transforms
        journal = self.storage.journal
        doomed = (
            table.subtree(table.rows[entity]) if entity in table.rows else [entity] for entity in journal.dead
        )
        gone = set(table.despawned).union(*doomed)
        return {entity: journal.entities[entity] for entity in sorted(journal.entities.keys() - gone)}

    @contextmanager
    def about(self, entity: int, kind: type) -> Iterator[None]:
        """Name a component in the error for anything in it that cannot be stored."""
        try:
            yield
        except (TypeError, DespawnedError, RecursionError) as error:
            advice = (
                ""
                if kind in RECIPES
                else ". Use plain data, or if it is no part of the game's state, mark it ecs_gltf.transient"
            )
            raise TypeError(
                f"the {kind.__name__} of {self.storage.describe(entity)} cannot be saved: {error}{advice}"
            ) from None

    def name_of(self, kind: type) -> str:
        if kind in ENGINE_NAMES:
            return ENGINE_NAMES[kind]
        if kind not in PLAIN_TYPES.values() and (
            not is_storable(kind) or kind.__module__.startswith("ecs_gltf.")
        ):
            raise TypeError(f"a {kind.__qualname__} is not plain data, a dataclass, an enum or a named tuple")
        if self._types.setdefault(kind.__name__, kind) is not kind:
            raise TypeError(f"another type is named {kind.__name__} too")
        return kind.__name__

    def text(self, document: Any) -> str:
        """Return the JSON text of a document of this writer's values, with the table of shared ones."""

        def resolve(one: _Shareable) -> Any:
            return one.body if one.number is None else {"$": "shared", "index": one.number}

        whole = {**document, "shared": [one.body for one in self._numbered]}
        return json.dumps(
            whole, default=resolve, allow_nan=False, check_circular=False, separators=(",", ":")
        )

    def are_alike(self, first: Any, second: Any) -> bool:
        """Return whether two components would be stored as the same."""
        texts = set()
        for component in (first, second):
            writer = Writer(self.storage, self.catalogue)
            writer.__dict__["_owners"] = self._owners
            texts.add(writer.text({"component": writer.component(component)}))
        return len(texts) == 1

    def component(self, component: Any) -> Any:
        data = self.argument(component) if type(component) in RECIPES else self.value(component)
        while self._put_off:
            known, write = self._put_off.pop()
            known.body = write(known.item)
        return data

    def argument(self, item: Any) -> Any:
        """Return the JSON of an object of the engine's, or of what one is made from."""
        if type(item) in RECIPES:
            return self._once(item, self._engine_object)
        if isinstance(item, np.ndarray) and item.ndim == 1 and len(item) <= 4 and item.dtype == np.float32:
            item = item.tolist()
        if isinstance(item, list | tuple):
            return [*map(self.argument, item)]
        if isinstance(item, Mapping):
            return _mapping({key: self.argument(value) for key, value in item.items()}, self.argument)
        if isinstance(item, np.generic):
            item = item.item()
        return _array(item) if isinstance(item, np.ndarray) else self.value(item)

    def value(self, item: Any) -> Any:
        """Return the JSON of one of the game's values, which keeps its type."""
        kind = type(item)
        if item is None or kind in (bool, int, str):
            return item
        if kind is float:
            return item if math.isfinite(item) else {"$": "float", "value": str(item)}
        if isinstance(item, np.generic) and item.dtype.kind in "biuf":
            return _array(np.asarray(item)) | {"$": "scalar"}
        if kind is bytes:
            return {"$": "bytes", "value": base64.b64encode(item).decode()}
        if kind in (tuple, frozenset):
            return {"$": kind.__name__, "items": [*map(self.value, item)]}
        if isinstance(item, Prefab | Media):
            return {"$": "prefab" if kind is Prefab else "media", "name": self.name_of_prefab(item)}
        if kind in RECIPES:
            owner = self._owners.get(id(item))
            return (
                {"$": "component", "entity": owner, "type": ENGINE_NAMES[kind]}
                if owner
                else self.argument(item)
            )
        if isinstance(item, Enum):
            members = [*item] if isinstance(item, Flag) else [item]
            return {"$": "enum", "type": self.name_of(kind), "names": [member.name for member in members]}
        return None if marks.mark_of(kind) == "transient" else self._once(item, self._changeable)

    def name_of_prefab(self, prefab: Prefab | Media) -> str:
        if id(prefab) not in self.catalogue.names:
            raise TypeError(f"{prefab!r} is not among the prefabs that were named")
        return self.catalogue.names[id(prefab)]

    @cached_property
    def _owners(self) -> dict[int, int]:
        """The entity of each of the engine's components that can change, by `id`."""
        changing = {kind for kind in RECIPES if issubclass(kind, Tabled | Checked | Constraint | Expressions)}
        return {
            id(components[kind]): entity
            for entity, components in self.living.items()
            for kind in changing.intersection(components)
        }

    def _once(self, item: Any, write: Any) -> _Shareable:
        if (known := self._seen.get(id(item))) is None:
            known = self._seen[id(item)] = _Shareable(item)
            if self._depth < MAX_DEPTH or type(item) in RECIPES:
                self._depth += 1
                try:
                    known.body = write(item)
                finally:
                    self._depth -= 1
                return known
            self._put_off.append((known, write))
        if known.number is None:
            known.number = len(self._numbered)
            self._numbered.append(known)
        return known

    def _engine_object(self, item: Any) -> Any:
        if part := self.catalogue.parts.get(id(item)):
            return {"$": "part", **part}
        if isinstance(item, MeshData) and (variant := variants.name_of(item)):
            return {"$": "variant", "mesh": self.argument(variants.original_of(item)), "name": variant}
        if isinstance(item, TextureSource) and item.path:
            raise TypeError(f"the image {item.path} is no part of a prefab that was named")
        arguments = RECIPES[type(item)].arguments(item)
        return {
            "$": ENGINE_NAMES[type(item)],
            **{name: self.argument(value) for name, value in arguments.items()},
        }

    def _changeable(self, item: Any) -> Any:
        kind = type(item)
        if kind is list:
            return [*map(self.value, item)]
        if kind is dict:
            return _mapping({key: self.value(value) for key, value in item.items()}, self.value)
        if kind in (Counter, OrderedDict) or kind is defaultdict:
            factory = getattr(item, "default_factory", None)
            return {
                "$": kind.__name__,
                "items": [[self.value(key), self.value(value)] for key, value in item.items()],
                "default": factory and self.name_of(factory),
            }
        if kind is set:
            return {"$": "set", "items": [*map(self.value, item)]}
        if kind is deque:
            return {"$": "deque", "items": [*map(self.value, item)], "limit": item.maxlen}
        if isinstance(item, np.ndarray):
            return _array(item)
        if kind is random.Random:
            return {"$": "random", "state": self.value(item.getstate())}
        if kind is np.random.Generator and type(item.bit_generator) is np.random.PCG64:
            return {"$": "generator", "state": item.bit_generator.state}
        name = self.name_of(kind)
        attributes = item._asdict() if hasattr(item, "_asdict") else _attributes(item)
        values = {key: self.value(value) for key, value in attributes.items()}
        declared = getattr(kind, "__dataclass_fields__", attributes)
        others = {key: values.pop(key) for key in attributes if key not in declared}
        return {"$": "object", "type": name, "fields": values} | ({"attributes": others} if others else {})


def _attributes(item: Any) -> dict[str, Any]:
    if isinstance(item, list | dict | set | deque):
        raise TypeError(f"a {type(item).__name__} is both a dataclass and a container")
    slots = {name: getattr(item, name) for name in attributes_of(item) if hasattr(item, name)}
    return {**slots.pop("__dict__", {}), **slots}


def _mapping(items: dict[Any, Any], write: Any) -> Any:
    if "$" not in items and all(type(key) is str for key in items):
        return items
    return {"$": "dict", "items": [[write(key), value] for key, value in items.items()]}


def _array(array: Array) -> Any:
    if array.dtype.kind not in "biuf" or array.itemsize > 8 or hasattr(array, "mask"):
        raise TypeError(f"an array of {array.dtype} is not one of plain numbers")
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return {
        "$": "array",
        "type": array.dtype.name,
        "shape": array.shape,
        "value": base64.b64encode(data).decode(),
    }
