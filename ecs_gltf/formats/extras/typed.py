"""Reads a value as an annotation says, however it was typed."""

import dataclasses
import re
import reprlib
from collections import abc
from collections.abc import Callable, Mapping
from enum import Enum, Flag
from functools import partial, reduce
from operator import or_
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Protocol, Union, get_args, get_origin, get_type_hints

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.templates import Construction, Entity, made_from
from ecs_gltf.asset.words import as_flag, fold, split_words
from ecs_gltf.errors import suggest
from ecs_gltf.formats.extras import values


class Site(Protocol):
    """The node that a value is on."""

    def entity(self, value: Any) -> int: ...
    def ignore(self, message: str) -> None: ...


Reader = Callable[[Any, Site], Any]  # Raises `ValueError`, with what it wants.
_COLLECTIONS: dict[Any, type] = {list: list, abc.Sequence: list, set: set, frozenset: frozenset, tuple: tuple}
_NOTHING = ("", "none", "null")


class Record:
    """Reads a dataclass. Making one raises `TypeError` if a field's type cannot be read."""

    def __init__(self, kind: type, known: dict[type, "Record"]) -> None:
        self.kind, known[kind] = kind, self
        try:
            hints = get_type_hints(kind, localns={other.__name__: other for other in known})
        except NameError as error:
            raise TypeError(f"the annotations of {kind.__name__} cannot be resolved: {error}") from None
        if dataclasses.is_dataclass(kind):
            fields = [field for field in dataclasses.fields(kind) if field.init]
            names = [field.name for field in fields]
            self._required = [f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING]
        else:  # a NamedTuple
            names = list(vars(kind)["_fields"])
            self._required = [name for name in names if name not in vars(kind)["_field_defaults"]]
        self.names = {fold(name): name for name in names}
        self._first = _leaves(hints.get(names[0], Any)) if names else []
        self._readers = {
            name: _reader(hints.get(name, Any), f"{kind.__name__}.{name}", known) for name in names
        }

    def is_off(self, value: Any) -> bool:
        """Whether a value says "not this component", as an unticked box does."""
        return value is None or (self._is_tick(value) and not as_flag(value))

    def _is_tick(self, value: Any) -> bool:
        """Whether it is a yes or a no that the first field would not take."""
        if as_flag(value) is None or bool in self._first:
            return False
        if isinstance(value, bool):
            return True
        options = [option for kind in self._first for option in _options(kind) or ()]
        is_number = values.reads(values.number, value) and not {int, float, Entity}.isdisjoint(self._first)
        return not (is_number or self._is_text(value) or fold(_text(value)) in map(fold, options))

    def _is_text(self, value: Any) -> bool:
        if not isinstance(value, str) or {str, Entity, Path}.isdisjoint(self._first):
            return False
        return not re.match(r"\s*\{\s*(}|[^}]*[:=])", value) and not self._names_field(value)

    def members(self, value: Any) -> Mapping[str, Any]:
        """A lone value is for the first field, several numbers for as many, and a tick for none."""
        value = value if self._is_text(value) else values.unpacked(value)
        if isinstance(value, Mapping) and not (Entity in self._first and value.keys() == {"name", "type"}):
            return value
        if self._is_tick(value) or value == "":
            return {}
        if not self.names:
            raise ValueError("must be true or false")
        if {int, float}.issuperset(self._first) and not values.reads(values.number, value):
            parts = values.items(value, tuple(self.names))
            return dict(
                zip(self.names.values(), parts if len(parts) <= len(self.names) else [value], strict=False)
            )
        return {next(iter(self.names.values())): value}

    def _names_field(self, text: str) -> bool:
        key, mark, _ = text.replace("=", ":").partition(":")
        return bool(mark) and fold(key) in self.names

    def __call__(self, value: Any, site: Site) -> Any:
        given = {}
        for key, item in _gathered(self.members(value), self.names).items():
            if (name := self.names.get(fold(key))) is None:
                site.ignore(
                    f"{self.kind.__name__} has no {key!r}, so it is ignored. {suggest(key, self._readers)}"
                )
            elif name in given:
                raise ValueError(f"has {name!r} twice")
            else:
                given[name] = _within(name, self._readers[name], item, site)
        if missing := [name for name in self._required if name not in given]:
            raise ValueError(f"has no {' or '.join(map(repr, missing))}")
        try:
            made_from(Construction(self.kind, given), int)
        except Exception as error:  # It may check itself in any way.
            raise ValueError(f"is refused by {self.kind.__name__}: {error}") from None
        return Construction(self.kind, given)


def _leaves(hint: Any) -> list[Any]:
    """The types that an annotation allows, but for None."""
    if hint is not Entity and hasattr(hint, "__supertype__"):
        return _leaves(hint.__supertype__)
    if get_origin(hint) in (Union, UnionType):
        return [leaf for one in get_args(hint) if one is not NoneType for leaf in _leaves(one)]
    return [hint]


def _options(hint: Any) -> dict[str, Any] | None:
    """Of an enum or a literal, by their spellings."""
    if get_origin(hint) is Literal:
        return {str(option): option for option in get_args(hint)}
    if isinstance(hint, type) and issubclass(hint, Enum):
        return {str(member.value): member for member in hint} | dict(hint.__members__)
    return None


def _gathered(members: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """With `armour.front` and `armour.back` made one `armour`."""
    gathered: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {}
    for key, item in members.items():
        head, dot, rest = key.partition(".")
        if dot and fold(key) not in names and fold(head) in names:
            nested.setdefault(f"{fold(head)}.", {})[rest] = item
        else:
            gathered[key] = item
    return gathered | nested


def _within(label: str, read: Reader, value: Any, site: Site) -> Any:
    try:
        return read(value, site)
    except ValueError as error:
        raise ValueError(f"has {label} = {reprlib.repr(value)}, which {error}") from None


def _reader(hint: Any, place: str, known: dict[type, Record]) -> Reader:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint is Entity:
        return lambda value, site: site.entity(value)
    if hasattr(hint, "__supertype__"):
        return _reader(hint.__supertype__, place, known)
    if hint in _PLAIN:
        return lambda value, site: _PLAIN[hint](value)
    if origin is np.ndarray:
        return lambda value, site: _array(value)
    if (options := _options(hint)) is not None:
        is_flag = isinstance(hint, type) and issubclass(hint, Flag)
        return partial(_flags, hint, options) if is_flag else partial(_choice, options)
    if isinstance(hint, type) and (dataclasses.is_dataclass(hint) or "_fields" in vars(hint)):
        return known.get(hint) or Record(hint, known)
    inner = (
        [_reader(one, place, known) for one in arguments or [Any, Any] if one not in (Ellipsis, NoneType)]
        if origin in (Union, UnionType, dict, abc.Mapping, *_COLLECTIONS)
        else []
    )
    if origin in (Union, UnionType):
        return partial(_either, inner, NoneType in arguments)
    if origin in (dict, abc.Mapping):
        return partial(_mapping, inner[0], inner[1])
    if origin in _COLLECTIONS:
        fixed, numeric = (
            origin is tuple and bool(arguments) and Ellipsis not in arguments,
            set(arguments) & {int, float},
        )
        return partial(_collection, _COLLECTIONS[origin], inner if fixed else inner[0], numeric)
    raise TypeError(
        f"{place} is a {hint!r}, which extras cannot hold: use numbers, str, bool, enums, lists, tuples, "
        "dicts, np.ndarray, Entity and dataclasses, or field(init=False)"
    )


def _whole(value: Any) -> int:
    if type(value) is int:
        return value
    if not values.reads(values.number, value) or not values.number(value).is_integer():
        raise ValueError("must be a whole number")
    return int(values.number(value))


def _text(value: Any) -> str:
    return f"{value:.15g}" if type(value) in (int, float) and abs(value) < 1e38 else values.name(value)


_PLAIN: dict[Any, Callable[[Any], Any]] = {
    float: values.number,
    int: _whole,
    bool: values.flag,
    str: _text,
    Path: lambda value: Path(values.name(value)),
    Any: lambda value: value,
    object: lambda value: value,
}


def _choice(options: Mapping[str, Any], value: Any, site: Site) -> Any:
    text = _text(value) if values.reads(_text, value) else str(value)
    if text in options:
        return options[text]
    found = [
        option
        for name, option in options.items()
        if fold(name) == fold(text) and not values.reads(values.number, text)
    ]
    if not found:
        raise ValueError(f"is not known. {suggest(text, options)}")
    return found[0]


def _flags(kind: type[Flag], options: Mapping[str, Any], value: Any, site: Site) -> Flag:
    if values.reads(_whole, value):
        return kind(_whole(value))
    return reduce(or_, (_choice(options, name, site) for name in values.names(value)), kind(0))


def _array(value: Any) -> Array:
    value = values.unpacked(value) if isinstance(value, str) and value.count("[") > 1 else value
    if not (isinstance(value, list) and value and all(isinstance(row, list) for row in value)):
        return np.array([values.number(item) for item in _items(value, numeric=True)])
    rows = [*map(_array, value)]
    if len({row.shape for row in rows}) > 1:
        raise ValueError("must have rows of one length")
    return np.array(rows)


def _either(readers: list[Reader], optional: bool, value: Any, site: Site) -> Any:
    if optional and (value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING)):
        return None
    faults = []
    for read in readers:
        try:
            return read(value, site)
        except ValueError as error:
            faults.append(str(error))
    raise ValueError(" or ".join(faults))


def _mapping(read_key: Reader, read: Reader, value: Any, site: Site) -> dict[Any, Any]:
    if not isinstance(members := values.unpacked(value), Mapping):
        raise ValueError("must be an object")
    return {
        _within("a key", read_key, key, site): _within(key, read, item, site) for key, item in members.items()
    }


def _items(value: Any, *, numeric: bool, count: int = 3) -> list[Any]:
    if numeric and value != "":
        members = values.unpacked(value) if isinstance(value, str) and re.search("[:=]", value) else value
        letters = "rgba" if isinstance(members, Mapping) and "r" in map(fold, members) else "xyzw"
        if not (
            items := values.items(
                members, tuple(letters[: len(members) if isinstance(members, Mapping) else count])
            )
        ) and isinstance(members, Mapping):
            raise ValueError("must be a list of numbers")
        return items
    if isinstance(value, str):
        value = values.unpacked(value) if value.strip()[:1] in ("[", "{") else list(split_words(value) or ())
    return list(value) if isinstance(value, list) else [value]


def _collection(kind: type, read: Reader | list[Reader], numeric: set[Any], value: Any, site: Site) -> Any:
    if isinstance(value, str) and (
        numeric == {int} or (numeric and isinstance(read, list) and len(read) == 2)
    ):
        value = re.sub(r"^(\d+),(\d+)$", r"\1, \2", value.strip())  # It cannot be a decimal comma.
    items = _items(value, numeric=bool(numeric), count=len(read) if isinstance(read, list) else 3)
    if isinstance(read, list) and len(items) != len(read):
        raise ValueError(f"must have {len(read)} items")
    readers = read if isinstance(read, list) else [read] * len(items)
    made = [
        _within(f"item {at}", one, item, site)
        for at, (one, item) in enumerate(zip(readers, items, strict=True))
    ]
    try:
        made_from(kind(made), int)
        return kind(made)
    except TypeError:
        raise ValueError("must have simple items") from None
