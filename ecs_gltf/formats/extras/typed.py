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
from typing import Any, Literal, Protocol, Union, get_args, get_origin

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.templates import Entity, instantiate
from ecs_gltf.asset.text import fold, split_words
from ecs_gltf.errors import suggest
from ecs_gltf.formats.extras import values


class Site(Protocol):
    """The node that a value is on."""

    def entity(self, value: Any) -> int: ...
    def ignore(self, message: str) -> None: ...


Reader = Callable[[Any, Site], Any]  # Raises `ValueError`, with what it wants.
_COLLECTIONS: dict[Any, type] = {list: list, abc.Sequence: list, set: set, frozenset: frozenset, tuple: tuple}
_NOTHING = ("", "none", "null")


def options_of(hint: Any) -> dict[str, Any] | None:
    """Of an enum or a literal, by their spellings."""
    if get_origin(hint) is Literal:
        return {str(option): option for option in get_args(hint)}
    if isinstance(hint, type) and issubclass(hint, Enum):
        return {str(member.value): member for member in hint} | dict(hint.__members__)
    return None


def read_within(label: str, read: Reader, value: Any, site: Site) -> Any:
    try:
        return read(value, site)
    except ValueError as error:
        raise ValueError(f"has {label} = {reprlib.repr(value)}, which {error}") from None


def reader_for(hint: Any, place: str, record_of: Callable[[type], Reader]) -> Reader:
    """`place` names the field in errors. `record_of` gives the reader of a dataclass or a `NamedTuple`."""
    origin = get_origin(hint) or hint
    arguments = get_args(hint)
    if hint is Entity:
        return lambda value, site: site.entity(value)
    if hasattr(hint, "__supertype__"):
        return reader_for(hint.__supertype__, place, record_of)
    if hint in _PLAIN:
        return lambda value, site: _PLAIN[hint](value)
    if origin is np.ndarray:
        return lambda value, site: _array(value)
    if (options := options_of(hint)) is not None:
        is_flag = isinstance(hint, type) and issubclass(hint, Flag)
        return partial(_flags, hint, options) if is_flag else partial(_choice, options)
    if isinstance(hint, type) and (dataclasses.is_dataclass(hint) or "_fields" in vars(hint)):
        return record_of(hint)
    inner = (
        [
            reader_for(one, place, record_of)
            for one in arguments or [Any, Any]
            if one not in (Ellipsis, NoneType)
        ]
        if origin in (Union, UnionType, dict, abc.Mapping, *_COLLECTIONS)
        else []
    )
    if origin in (Union, UnionType):
        return partial(_either, inner, NoneType in arguments)
    if origin in (dict, abc.Mapping):
        return partial(_mapping, inner[0], inner[1])
    if origin in _COLLECTIONS:
        fixed = origin is tuple and bool(arguments) and Ellipsis not in arguments
        numeric = set(arguments) & {int, float}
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


def as_text(value: Any) -> str:
    return f"{value:.15g}" if type(value) in (int, float) and abs(value) < 1e38 else values.name(value)


_PLAIN: dict[Any, Callable[[Any], Any]] = {
    float: values.number,
    int: _whole,
    bool: values.flag,
    str: as_text,
    Path: lambda value: Path(values.name(value)),
    Any: lambda value: value,
    object: lambda value: value,
}


def _choice(options: Mapping[str, Any], value: Any, site: Site) -> Any:
    text = as_text(value) if values.reads(as_text, value) else str(value)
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
        read_within("a key", read_key, key, site): read_within(key, read, item, site)
        for key, item in members.items()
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
        read_within(f"item {at}", one, item, site)
        for at, (one, item) in enumerate(zip(readers, items, strict=True))
    ]
    try:
        instantiate(kind(made), int)
        return kind(made)
    except TypeError:
        raise ValueError("must have simple items") from None
