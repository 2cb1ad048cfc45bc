"""Reads a value as an annotation says, however it was typed."""

import dataclasses
import re
import reprlib
from collections import abc
from collections.abc import Callable, Mapping
from enum import Enum
from functools import partial
from types import NoneType, UnionType
from typing import Any, Literal, Protocol, Union, get_args, get_origin, get_type_hints

import numpy as np

from ecs_gltf.asset.model import Entity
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
        fields = [field for field in dataclasses.fields(kind) if field.init]
        self._required = [f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING]
        self.names = {fold(field.name): field.name for field in fields}
        self._first = hints[fields[0].name] if fields else None
        self._readers = {f.name: _reader(hints[f.name], f"{kind.__name__}.{f.name}", known) for f in fields}

    def is_off(self, value: Any) -> bool:
        """Whether a value says "not this component", as an unticked box does."""
        return value is None or (self._is_tick(value) and not as_flag(value))

    def _is_tick(self, value: Any) -> bool:
        if as_flag(value) is None or self._first is bool:
            return False
        return not (self._first in (int, float, Entity) and _reads(values.number, value))

    def members(self, value: Any) -> Mapping[str, Any]:
        """A lone value is for the first field, and a ticked box takes every default."""
        if (
            isinstance(value, str)
            and value.strip()
            and not (self._first is str and value.strip()[0] != "{" and not self._names_field(value))
        ):
            value = values.unpacked(value)
        if isinstance(value, Mapping) and not (self._first is Entity and value.keys() == {"name", "type"}):
            return value
        if self._is_tick(value) or value == "":
            return {}
        if self._first is None:
            raise ValueError("must be true or false")
        is_list = isinstance(value, list) and self._first in (int, float) and len(value) <= len(self.names)
        return dict(zip(self.names.values(), value if is_list else [value], strict=False))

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
            return self.kind(**given)
        except Exception as error:  # It may check itself in any way.
            raise ValueError(f"is refused by {self.kind.__name__}: {error}") from None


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


def _reads(read: Callable[[Any], Any], value: Any) -> bool:
    try:
        read(value)
    except ValueError:
        return False
    return True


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
        return lambda value, site: np.array([values.number(item) for item in _items(value, numeric=True)])
    if origin is Literal:
        return partial(_choice, {str(option): option for option in arguments})
    if isinstance(hint, type) and issubclass(hint, Enum):
        return partial(_choice, {str(member.value): member for member in hint} | dict(hint.__members__))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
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
        return partial(_collection, _COLLECTIONS[origin], inner if fixed else inner[0], bool(numeric))
    raise TypeError(
        f"{place} is a {hint!r}, which extras cannot hold: use numbers, str, bool, enums, lists, tuples, "
        "dicts, np.ndarray, Entity and dataclasses, or field(init=False)"
    )


def _whole(value: Any) -> int:
    if type(value) is int:
        return value
    if not _reads(values.number, value) or not values.number(value).is_integer():
        raise ValueError("must be a whole number")
    return int(values.number(value))


def _text(value: Any) -> str:
    return f"{value:.15g}" if type(value) in (int, float) and abs(value) < 1e38 else values.name(value)


_PLAIN: dict[Any, Callable[[Any], Any]] = {
    float: values.number,
    int: _whole,
    bool: values.flag,
    str: _text,
    Any: lambda value: value,
    object: lambda value: value,
}


def _choice(options: Mapping[str, Any], value: Any, site: Site) -> Any:
    text = _text(value) if _reads(_text, value) else str(value)
    if text in options:
        return options[text]
    found = [
        option
        for name, option in options.items()
        if fold(name) == fold(text) and not _reads(values.number, text)
    ]
    if not found:
        raise ValueError(f"is not known. {suggest(text, options)}")
    return found[0]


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


def _collection(kind: type, read: Reader | list[Reader], numeric: bool, value: Any, site: Site) -> Any:
    items = _items(value, numeric=numeric, count=len(read) if isinstance(read, list) else 3)
    if isinstance(read, list) and len(items) != len(read):
        raise ValueError(f"must have {len(read)} items")
    readers = read if isinstance(read, list) else [read] * len(items)
    made = [
        _within(f"item {at}", one, item, site)
        for at, (one, item) in enumerate(zip(readers, items, strict=True))
    ]
    try:
        return kind(made)
    except TypeError:
        raise ValueError("must have simple items") from None
