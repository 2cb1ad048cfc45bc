"""`Reader`: turns JSON back into components, and trusts none of it."""

import base64
import dataclasses
import math
import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum, Flag
from functools import partial, reduce
from operator import or_
from types import MemberDescriptorType
from typing import Any

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.animation.state_machine import StateMachine
from ecs_gltf.asset.report import AssetError, IssueLog
from ecs_gltf.errors import suggest
from ecs_gltf.saving.file.catalogue import Catalogue, UnmatchedError
from ecs_gltf.saving.file.engine_types import ENGINE_TYPES, ENTITY_ARGUMENTS, RECIPES
from ecs_gltf.saving.file.writer import MAX_DEPTH, PLAIN_TYPES
from ecs_gltf.scene.mesh import variants
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import FAULTS
from ecs_gltf.scene.transform.component import Transform

LARGEST = 3.5e38
_NUMBER_TYPES = ("bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))
_NUMBER_TYPES += ("float16", "float32", "float64")
_CONTAINERS = {kind.__name__: kind for kind in (list, dict, Counter, OrderedDict)}
_PENDING = object()


def numbers(data: Any, *shape: int, least: float = -LARGEST, most: float = LARGEST) -> Doubles:
    """Return JSON as an array of a shape, or raise `ValueError`."""
    values = np.array(data)
    if (
        values.shape != shape
        or values.dtype.kind not in "if"
        or not ((least <= values) & (values <= most)).all()
    ):
        bounds = "finite" if (least, most) == (-LARGEST, LARGEST) else f"from {least:g} to {most:g}"
        raise ValueError(f"expected {math.prod(shape)} numbers, {bounds}, not {data!r:.60}")
    return values.astype(np.float64)


def number(data: Any, least: float = -LARGEST, most: float = LARGEST) -> float:
    if type(data) not in (int, float) or not least <= data <= most:
        raise ValueError(f"expected a number from {least:g} to {most:g}, not {data!r:.60}")
    return float(data)


class Reader:
    """The state of one load, which goes into a world that starts empty."""

    def __init__(
        self,
        storage: Storage,
        catalogue: Catalogue,
        types: Mapping[str, type],
        shared: list[Any],
        log: IssueLog,
    ) -> None:
        self.storage = storage
        self.catalogue = catalogue
        self.log = log
        self.next_entity = 1  # as it was saved
        self.lost: dict[int, int | None] = {}  # nodes that their prefabs no longer have: each one's root
        self.doomed: dict[int, None] = {}  # entities that exist only until all has been read
        self._types = {**PLAIN_TYPES, **types, **ENGINE_TYPES}
        self._shared = shared
        self._made: dict[int, Any] = {}
        self._depth = 0
        self._put_off: list[Callable[[], None]] = []  # Each fills an object.

    @contextmanager
    def at(self, pointer: str) -> Iterator[None]:
        """Read a part of the file. What no longer matches is reported, and anything else ends the load."""
        try:
            yield
        except UnmatchedError as error:
            self.log.dropped("unmatched", pointer, str(error))
        except (ImportError, MemoryError):
            raise
        except Exception as error:
            if isinstance(error, AssetError) and error.source == self.log.source:
                raise
            is_key = type(error) is KeyError
            self.log.reject("bad-save", pointer, f"{error} is missing or unknown" if is_key else str(error))

    @contextmanager
    def tolerating(self, pointer: str) -> Iterator[None]:
        """Report, and go on, if the world refuses something that was sound when it was saved."""
        try:
            yield
        except (*FAULTS, NotImplementedError) as error:
            self.log.dropped("refused", pointer, " ".join([str(error), *getattr(error, "__notes__", ())]))

    def entity(self, data: Any) -> int:
        """Return an entity's id, which JSON may have as a key."""
        entity = int(data) if isinstance(data, str) else data
        if type(entity) is not int or not 0 < entity < self.next_entity:
            raise ValueError(f"{data!r:.60} is not the id of an entity")
        return entity

    def each(self, table: Mapping[str, Any], pointer: str, read: Callable[[int, Any], None]) -> None:
        """Call `read` with each entity of a table, and its entry. Those that are lost have been reported."""
        for key, entry in sorted(table.items(), key=lambda pair: (len(pair[0]), pair[0])):
            with self.at(f"{pointer}/{key}"):
                if (entity := self.entity(key)) not in self.lost:
                    read(entity, entry)

    def type_named(self, name: str) -> type:
        if name not in self._types:
            given = self._types.keys() - PLAIN_TYPES.keys() - ENGINE_TYPES.keys()
            hint = suggest(name, given) if given else ""
            raise ValueError(f"it has a {name!r}, which load() needs among its components=. {hint}".strip())
        return self._types[name]

    def value(self, data: Any, *, is_argument: bool = False, index: int | None = None) -> Any:
        """Return what JSON stands for. It may be an argument for the engine, or shared value `index`."""
        if type(data) not in (list, dict):
            return data
        tag = "list" if type(data) is list else data.get("$", "dict")
        if tag == "shared":
            return self._shared_value(data["index"], is_argument)
        if (made := self._empty(tag, data)) is None:
            return self._engine_object(data) if tag in ENGINE_TYPES else self._simple(data)
        fill = partial(self._fill, made, data, is_argument)
        if index is not None:
            self._made[index] = made  # before it is filled, since it may hold itself
        if index is not None and self._depth >= MAX_DEPTH:
            self._put_off.append(fill)
            return made
        self._depth += 1
        try:
            fill()
            while self._depth == 1 and self._put_off:
                self._put_off.pop()()
        finally:
            self._depth -= 1
        return made

    def _empty(self, tag: str, data: Any) -> Any:
        """Return an empty container or a blank dataclass for a value, or None if it is neither."""
        if tag in _CONTAINERS:
            return _CONTAINERS[tag]()
        if tag == "defaultdict":
            return defaultdict(data["default"] and self.type_named(data["default"]))
        if tag == "deque":
            return deque(maxlen=data["limit"])
        kind: Any = tag == "object" and self.type_named(data["type"])
        # Its constructor has done its work before.
        return object.__new__(kind) if hasattr(kind, "__dataclass_fields__") and kind not in RECIPES else None

    def _fill(self, made: Any, data: Any, is_argument: bool) -> None:
        read = partial(self.value, is_argument=is_argument)
        if isinstance(made, list | deque):
            made.extend(map(read, data if isinstance(data, list) else data["items"]))
        elif isinstance(made, dict):
            for key, item in data["items"] if "$" in data else data.items():
                made[read(key)] = read(item)
        else:
            self._fill_dataclass(made, data)

    def _shared_value(self, index: int, is_argument: bool) -> Any:
        if index not in self._made:
            self._made[index] = _PENDING
            try:
                self._made[index] = self.value(self._shared[index], index=index)
            except UnmatchedError:
                del self._made[index]
                raise
        # Lists in lists could stand for more than memory holds, once the engine has copied them out.
        if self._made[index] is _PENDING or (is_argument and type(self._made[index]) not in RECIPES):
            raise ValueError(f"shared value {index} cannot be used here")
        return self._made[index]

    def _simple(self, data: dict[str, Any]) -> Any:
        match data["$"]:
            case "float":
                return float(data["value"])
            case "bytes":
                return base64.b64decode(data["value"], validate=True)
            case "tuple" | "set" | "frozenset":
                return PLAIN_TYPES[data["$"]](map(self.value, data["items"]))
            case "array" | "scalar" if data["type"] in _NUMBER_TYPES:
                values = np.frombuffer(
                    base64.b64decode(data["value"]), np.dtype(data["type"]).newbyteorder("<")
                )
                values = values.reshape(data["shape"]).astype(data["type"])
                return values if data["$"] == "array" else values[()]
            case "enum" if issubclass(kind := self.type_named(data["type"]), Enum):
                return _member(kind, data["names"])
            case "object" if hasattr(named := self.type_named(data["type"]), "_fields"):
                return named(**self._fields(named, named._fields, data))
            case "random":
                dice = random.Random()
                dice.setstate(self.value(data["state"]))
                return dice
            case "generator":
                generator = np.random.default_rng()
                generator.bit_generator.state = data["state"]
                return generator
        return self._reference(data)

    def _reference(self, data: dict[str, Any]) -> Any:
        match data["$"]:
            case "prefab":
                return self.catalogue.prefab(data["name"])
            case "media":
                return self.catalogue.media(data["name"])
            case "part":
                return self.catalogue.part(data["prefab"], data["table"], data["index"], data["name"])
            case "variant":
                return variants.in_variant(self.value(data["mesh"], is_argument=True), data["name"])
            case "component":
                components = self.storage.journal.entities.get(self.entity(data["entity"]), {})
                if (kind := ENGINE_TYPES[data["type"]]) not in components:
                    raise UnmatchedError(f"entity {data['entity']} no longer has a {kind.__name__}")
                return components[kind]
        raise ValueError(f"{data!r:.60} is no kind of value")

    def _engine_object(self, data: dict[str, Any]) -> Any:
        kind = ENGINE_TYPES[data["$"]]
        if kind is StateMachine:  # It lists all of a prefab's clips, and needs only some.
            data = data | {"clips": [clip for clip in data["clips"] if self._is_matched(clip)]}
        arguments = {name: self.value(item, is_argument=True) for name, item in data.items() if name != "$"}
        for name in ENTITY_ARGUMENTS.intersection(arguments):
            for entity in (
                arguments[name] if name in ("feet", "joints") and arguments[name] else [arguments[name]]
            ):
                self.stand_in_for(entity)
        try:
            return RECIPES[kind].make(**arguments)
        except KeyError as error:
            if kind is not StateMachine:
                raise
            raise UnmatchedError(str(error)) from None

    def _is_matched(self, data: Any) -> bool:
        with suppress(UnmatchedError):
            self.value(data, is_argument=True)
            return True
        return False

    def stand_in_for(self, entity: Any) -> Any:
        """Return an entity that a component names. One that is gone is back for now, to be lost as before."""
        journal = self.storage.journal
        if type(entity) is int and 0 < entity < self.next_entity and entity not in journal.entities:
            journal.create(entity, Transform())
            self.doomed[entity] = None
        return entity

    def _fields(self, kind: type, names: Collection[str], data: Any) -> dict[str, Any]:
        """Return the saved fields that a type still has, and report the others."""
        for name in (name for name in data["fields"] if name not in names):
            self.log.dropped("unmatched", "", f"{kind.__name__} no longer has a field {name!r}")
        return {name: self.value(item) for name, item in data["fields"].items() if name in names}

    def _fill_dataclass(self, made: Any, data: Any) -> None:
        kind = type(made)
        values = {name: self.value(item) for name, item in data.get("attributes", {}).items()}
        values |= self._fields(kind, kind.__dataclass_fields__, data)
        for field in (field for field in dataclasses.fields(kind) if field.name not in values):
            if field.default_factory is not dataclasses.MISSING:
                values[field.name] = field.default_factory()
            elif field.default is not dataclasses.MISSING:
                values[field.name] = field.default
            elif field.init:
                raise ValueError(f"{kind.__name__}.{field.name} was not saved, and has no default")
            else:
                self.log.dropped("unmatched", "", f"{kind.__name__}.{field.name} was not saved, and is unset")
        for name, value in values.items():
            if isinstance(getattr(kind, name, None), MemberDescriptorType):
                object.__setattr__(made, name, value)
            elif hasattr(made, "__dict__"):
                vars(made)[name] = value
            else:
                self.log.dropped("unmatched", "", f"{kind.__name__} no longer has an attribute {name!r}")


def _member(kind: Any, names: list[str]) -> Enum:
    """Return an enum's member, or the union of some flags. It goes by name, since values may have moved."""
    for name in (name for name in names if name not in kind.__members__):
        raise ValueError(f"{kind.__name__} no longer has a member {name!r}: keep that name as an alias")
    members: list[Enum] = [kind[name] for name in names]
    return reduce(or_, members, kind(0)) if issubclass(kind, Flag) else members[0]
