"""Reads a dataclass or a `NamedTuple`: which of its fields a value gives, however it was typed."""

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
    """Reads a dataclass. Making one raises `TypeError` if a field's type cannot be read."""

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
        self._first = _leaves(hints.get(names[0], Any)) if names else []
        self._readers = {
            name: reader_for(hints.get(name, Any), f"{kind.__name__}.{name}", partial(record_of, known=known))
            for name in names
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
        options = [option for kind in self._first for option in options_of(kind) or ()]
        is_number = values.reads(values.number, value) and not {int, float, Entity}.isdisjoint(self._first)
        return not (is_number or self._is_text(value) or fold(as_text(value)) in map(fold, options))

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
                given[name] = read_within(name, self._readers[name], item, site)
        if missing := [name for name in self._required if name not in given]:
            raise ValueError(f"has no {' or '.join(map(repr, missing))}")
        try:
            instantiate(DeferredConstructor(self.kind, given), int)
        except Exception as error:  # It may check itself in any way.
            raise ValueError(f"is refused by {self.kind.__name__}: {error}") from None
        return DeferredConstructor(self.kind, given)


def record_of(kind: type, known: dict[type, Record]) -> Record:
    """One for each type, so that a type may hold itself."""
    return known.get(kind) or Record(kind, known)


def _leaves(hint: Any) -> list[Any]:
    """The types that an annotation allows, but for None."""
    if hint is not Entity and hasattr(hint, "__supertype__"):
        return _leaves(hint.__supertype__)
    if get_origin(hint) in (Union, UnionType):
        return [leaf for one in get_args(hint) if one is not NoneType for leaf in _leaves(one)]
    return [hint]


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
