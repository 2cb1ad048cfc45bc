"""Readers that convert a value in extras to the type that a field's annotation names."""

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
    """The node that a value is on, which resolves references to other nodes and takes warnings."""

    def entity(self, value: Any) -> int: ...
    def ignore(self, message: str) -> None: ...


Reader = Callable[[Any, Site], Any]  # Raises `ValueError`, which says what it expected.
_COLLECTIONS: dict[Any, type] = {list: list, abc.Sequence: list, set: set, frozenset: frozenset, tuple: tuple}
_GENERICS = (Union, UnionType, dict, abc.Mapping, *_COLLECTIONS)
_NULL_WORDS = ("", "none", "null")


def options_of(hint: Any) -> dict[str, Any] | None:
    """Return the options of an enum or a `Literal` by their spellings, or None for any other type."""
    if get_origin(hint) is Literal:
        return {str(option): option for option in get_args(hint)}
    if isinstance(hint, type) and issubclass(hint, Enum):
        return {str(member.value): member for member in hint} | dict(hint.__members__)
    return None


def read_within(label: str, read: Reader, value: Any, site: Site) -> Any:
    """Read a field or an item, and name it as `label` in any error."""
    try:
        return read(value, site)
    except ValueError as error:
        raise ValueError(f"has {label} = {reprlib.repr(value)}, which {error}") from None


def reader_for(hint: Any, place: str, record_of: Callable[[type], Reader]) -> Reader:
    """Return the reader for the annotation of the field `place`. `record_of` makes readers of records."""
    origin = get_origin(hint) or hint
    arguments = get_args(hint)
    if hint is Entity:
        return lambda value, site: site.entity(value)
    if hasattr(hint, "__supertype__"):
        return reader_for(hint.__supertype__, place, record_of)
    if origin in _PLAIN:
        return lambda value, site: _PLAIN[origin](value)
    if (options := options_of(hint)) is not None:
        is_flag = isinstance(hint, type) and issubclass(hint, Flag)
        return partial(_flags, hint, options) if is_flag else partial(_choice, options)
    if isinstance(hint, type) and (dataclasses.is_dataclass(hint) or "_fields" in vars(hint)):
        return record_of(hint)
    if origin not in _GENERICS:
        raise TypeError(
            f"{place} is a {hint!r}, which extras cannot hold: use numbers, str, bool, enums, lists, tuples, "
            "dicts, np.ndarray, Entity and dataclasses, or field(init=False)"
        )
    item_hints = [item for item in arguments or [Any, Any] if item not in (Ellipsis, NoneType)]
    readers = [reader_for(item, place, record_of) for item in item_hints]
    if origin in (Union, UnionType):
        return partial(_union, readers, NoneType in arguments)
    if origin in (dict, abc.Mapping):
        return partial(_mapping, readers[0], readers[1])
    fixed = origin is tuple and bool(arguments) and Ellipsis not in arguments
    return partial(_collection, _COLLECTIONS[origin], readers, fixed, set(arguments) & {int, float})


def _integer(value: Any) -> int:
    if type(value) is int:
        return value
    if not values.reads(values.number, value) or not values.number(value).is_integer():
        raise ValueError("must be a whole number")
    return int(values.number(value))


def as_text(value: Any) -> str:
    """Read a name, or a number as text."""
    return f"{value:.15g}" if type(value) in (int, float) and abs(value) < 1e38 else values.name(value)


def _choice(options: Mapping[str, Any], value: Any, site: Site) -> Any:
    text = as_text(value) if values.reads(as_text, value) else str(value)
    if text in options:
        return options[text]
    for name, option in options.items():
        if fold(name) == fold(text) and not values.reads(values.number, text):  # Folding makes -1 into 1.
            return option
    raise ValueError(f"is not known. {suggest(text, options)}")


def _flags(kind: type[Flag], options: Mapping[str, Any], value: Any, site: Site) -> Flag:
    if values.reads(_integer, value):
        return kind(_integer(value))
    return reduce(or_, (_choice(options, name, site) for name in values.names(value)), kind(0))


def _array(value: Any) -> Array:
    value = values.unpacked(value) if isinstance(value, str) and value.count("[") > 1 else value
    if not (isinstance(value, list) and value and all(isinstance(row, list) for row in value)):
        return np.array([values.number(item) for item in _items(value, numeric=True)])
    rows = [*map(_array, value)]
    if len({row.shape for row in rows}) > 1:
        raise ValueError("must have rows of one length")
    return np.array(rows)


def _union(readers: list[Reader], optional: bool, value: Any, site: Site) -> Any:
    if optional and (value is None or (isinstance(value, str) and value.strip().lower() in _NULL_WORDS)):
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
    """Split a value into items. If they are numeric, it may be a vector or a colour of `count` numbers."""
    if not numeric or value == "":
        if isinstance(value, str) and not value.strip().startswith(("[", "{")):
            return list(split_words(value) or ())
        return values.as_list(values.unpacked(value))
    if isinstance(value, str) and re.search("[:=]", value):
        value = values.unpacked(value)
    if not isinstance(value, Mapping):
        return values.items(value, tuple("xyzw"[:count]))
    letters = "rgba" if "r" in map(fold, value) else "xyzw"
    if not (items := values.items(value, tuple(letters[: len(value)]))):
        raise ValueError("must be a list of numbers")
    return items


def _collection(
    kind: type, readers: list[Reader], fixed: bool, numeric: set[Any], value: Any, site: Site
) -> Any:
    """Read a list, set or tuple. A `fixed` tuple has a reader per item; `numeric` has its number types."""
    count = len(readers) if fixed else 3
    if isinstance(value, str) and (numeric == {int} or (numeric and count == 2)):
        value = re.sub(r"^(\d+),(\d+)$", r"\1, \2", value.strip())  # It cannot be a decimal comma.
    items = _items(value, numeric=bool(numeric), count=count)
    if fixed and len(items) != count:
        raise ValueError(f"must have {count} items")
    made = [read_within(f"item {i}", readers[i if fixed else 0], item, site) for i, item in enumerate(items)]
    try:
        instantiate(kind(made), int)
        return kind(made)
    except TypeError:
        raise ValueError("must have simple items") from None


_PLAIN: dict[Any, Callable[[Any], Any]] = {
    float: values.number,
    int: _integer,
    bool: values.flag,
    str: as_text,
    Path: lambda value: Path(values.name(value)),
    np.ndarray: _array,
    Any: lambda value: value,
    object: lambda value: value,
}
