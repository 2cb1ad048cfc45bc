"""Checksums of a world's state, part by part, which are the same in any process."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from enum import Enum
from numbers import Number
from pathlib import PurePath
from typing import Any
from uuid import UUID

import numpy as np

from ecs_gltf import marks
from ecs_gltf.saving.memory.forms import Form
from ecs_gltf.saving.memory.graph import role_of
from ecs_gltf.saving.section import Section
from ecs_gltf.saving.sections.components import is_the_games
from ecs_gltf.scene.storage.storage import Storage

_WITH_STABLE_REPR = str, bytes, Number, Enum, np.generic, range, date, time, timedelta, PurePath, UUID


def checksums_of(storage: Storage, sections: Sequence[Section]) -> dict[str, int]:
    """Return the CRC-32 of each section that has one, and of each type of the game's components."""
    sums = {section.name: _crc_of(parts) for section in sections if (parts := section.essence())}
    journal = storage.journal
    for kind in sorted(filter(is_the_games, journal), key=lambda kind: kind.__qualname__):
        outlines = (
            [*journal[kind]],
            *_Outliner().of(journal.entities[entity][kind] for entity in journal[kind]),
        )
        sums[kind.__qualname__] = zlib.crc32(repr(outlines).encode(), sums.get(kind.__qualname__, 0))
    return sums


def _crc_of(arrays: Iterable[Any]) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.asarray(array).tobytes(), total)
    return total


class _Outliner:
    """Turns objects into plain data with no addresses. Each that can change gets a number, and an entry."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}  # by `id`
        self._waiting: list[tuple[Any, Form]] = []

    def of(self, items: Iterable[Any]) -> Iterator[Any]:
        yield [*map(self._value, items)]
        for node, form in self._waiting:  # It grows meanwhile, so linked data needs no deep stack.
            yield form.read(node) if form.is_opaque else [*map(self._value, form.read(node))]

    def _value(self, item: Any) -> Any:
        if item is None or isinstance(item, _WITH_STABLE_REPR):
            return item
        if isinstance(item, np.ndarray):
            return [*map(self._value, item.flat)] if item.dtype.hasobject else _crc_of([item])
        kind = type(item)
        is_own = not kind.__module__.startswith("ecs_gltf.") and marks.mark_of(kind) in (None, "copied")
        if not is_own or not (role := role_of(item)):
            return getattr(item, "__qualname__", kind.__name__)
        if isinstance(item, set | frozenset):  # Members with no value of their own count only by their type.
            return sorted(repr(_Outliner()._value(member)) for member in item)
        if not isinstance(role, Form):
            return [getattr(item, "__qualname__", None), *map(self._value, role(item))]
        if id(item) not in self._numbers:
            self._numbers[id(item)] = len(self._waiting)
            self._waiting.append((item, role))
        return kind.__name__, self._numbers[id(item)]
