"""The reader of records: it matches a value in extras to the fields of a dataclass or a `NamedTuple`."""

import dataclasses
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from ecs_gltf.asset.model.templates import DeferredConstructor, Entity, instantiate
from ecs_gltf.asset.text import as_flag, fold
from ecs_gltf.errors import suggest
from ecs_gltf.formats.extras import values
from ecs_gltf.formats.extras.typed import Site, as_text, options_of, read_within, reader_for


class Record:
    """The reader of one record type. Making it raises `TypeError` if a field's type cannot be read."""

    def __init__(self, kind: type, known: dict[type, "Record"]) -> None:
        self.kind = kind
        known[kind] = self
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
        self._first_types = _union_members(hints.get(names[0], Any)) if names else []
        self._readers = {
            name: reader_for(hints.get(name, Any), f"{kind.__name__}.{name}", partial(record_of, known=known))
            for name in names
        }

    def is_off(self, value: Any) -> bool:
        """Return whether a value switches the component off, as an unticked checkbox does."""
        return value is None or (self._is_checkbox(value) and not as_flag(value))

    def _is_checkbox(self, value: Any) -> bool:
        """Return whether a value is a yes or a no that the first field would not take."""
        if as_flag(value) is None or bool in self._first_types:
            return False
        if isinstance(value, bool):
            return True
        options = [option for kind in self._first_types for option in options_of(kind) or ()]
        is_number = values.reads(values.number, value) and self._first_takes(int, float, Entity)
        return not (is_number or self._is_text(value) or fold(as_text(value)) in map(fold, options))

    def _first_takes(self, *kinds: Any) -> bool:
        return any(kind in self._first_types for kind in kinds)

    def _is_text(self, value: Any) -> bool:
        """Return whether a value is text for the first field, and not an object written as text."""
        if not isinstance(value, str) or not self._first_takes(str, Entity, Path):
            return False
        key, mark, _ = value.replace("=", ":").partition(":")
        return not re.match(r"\s*\{\s*(}|[^}]*[:=])", value) and not (mark and fold(key) in self.names)

    def members(self, value: Any) -> Mapping[str, Any]:
        """Return a value as a mapping by field. A lone value is for the first field; numbers go in order.

        A checkbox value or empty text gives `{}`, which leaves every field at its default.
        """
        value = value if self._is_text(value) else values.unpacked(value)
        if isinstance(value, Mapping) and not (self._first_takes(Entity) and set(value) == {"name", "type"}):
            return value
        if self._is_checkbox(value) or value == "":
            return {}
        if not self.names:
            raise ValueError("must be true or false")
        parts = [value]
        if {int, float}.issuperset(self._first_types) and not values.reads(values.number, value):
            parts = values.items(value, tuple(self.names))
        parts = parts if len(parts) <= len(self.names) else [value]
        return dict(zip(self.names.values(), parts, strict=False))

    def __call__(self, value: Any, site: Site) -> Any:
        given = {}
        for key, item in _nest_dotted_keys(self.members(value), self.names).items():
            if (name := self.names.get(fold(key))) is None:
                hint = suggest(key, self._readers)
                site.ignore(f"{self.kind.__name__} has no {key!r}, so it is ignored. {hint}")
            elif name in given:
                raise ValueError(f"has {name!r} twice")
            else:
                given[name] = read_within(name, self._readers[name], item, site)
        if missing := [name for name in self._required if name not in given]:
            raise ValueError(f"has no {' or '.join(map(repr, missing))}")
        try:
            instantiate(DeferredConstructor(self.kind, given), int)
        except Exception as error:  # `__post_init__` may raise anything.
            raise ValueError(f"is refused by {self.kind.__name__}: {error}") from None
        return DeferredConstructor(self.kind, given)


def record_of(kind: type, known: dict[type, Record]) -> Record:
    """Return the reader of a record type, cached in `known` so that a type may hold itself."""
    return known.get(kind) or Record(kind, known)


def _union_members(hint: Any) -> list[Any]:
    """Return the types that an annotation allows, except None."""
    if hint is not Entity and hasattr(hint, "__supertype__"):
        return _union_members(hint.__supertype__)
    if get_origin(hint) in (Union, UnionType):
        return [leaf for item in get_args(hint) if item is not NoneType for leaf in _union_members(item)]
    return [hint]


def _nest_dotted_keys(members: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """Gather flat keys such as `armour.front` and `armour.back` into one object, `armour`."""
    gathered: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {}
    for key, item in members.items():
        head, dot, rest = key.partition(".")
        if dot and fold(key) not in names and fold(head) in names:
            nested.setdefault(f"{fold(head)}.", {})[rest] = item
        else:
            gathered[key] = item
    return gathered | nested
