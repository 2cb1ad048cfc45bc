"""Checksums of a world's state, part by part, which are the same in any process."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np

from ecs_gltf import marks
from ecs_gltf.saving.memory.forms import Form
from ecs_gltf.saving.memory.graph import role_of
from ecs_gltf.saving.section import Section
from ecs_gltf.saving.sections.components import is_the_games
from ecs_gltf.scene.storage.storage import Storage


def checksums_of(storage: Storage, sections: Sequence[Section]) -> dict[str, int]:
    """Return the CRC-32 of each section that has one, and of each type of the game's components."""
    sums = {section.name: _crc_of(parts) for section in sections if (parts := section.essence())}
    journal = storage.journal
    for kind in sorted(filter(is_the_games, journal), key=lambda kind: kind.__qualname__):
        seen: dict[int, int] = {}
        outlines = [(entity, _outline(journal.entities[entity][kind], seen)) for entity in journal[kind]]
        sums[kind.__qualname__] = zlib.crc32(repr(outlines).encode(), sums.get(kind.__qualname__, 0))
    return sums


def _crc_of(arrays: Iterable[Any]) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.asarray(array).tobytes(), total)
    return total


def _outline(item: Any, seen: dict[int, int]) -> Any:
    """Return an object as plain data with no addresses. Of the engine's objects it has only the type."""
    if item is None or isinstance(item, str | bytes | Number | Enum | np.generic):
        return item
    if isinstance(item, np.ndarray):
        return _outlines(item.flat, seen) if item.dtype.hasobject else _crc_of([item])
    is_own = not type(item).__module__.startswith("ecs_gltf.") and marks.mark_of(type(item)) in (
        None,
        "copied",
    )
    if not is_own or not (role := role_of(item)):
        return type(item).__name__
    if isinstance(item, set | frozenset):
        return sorted(repr(_outline(member, dict(seen))) for member in item)
    if not isinstance(role, Form):
        return _outlines(role(item), seen)
    if id(item) in seen:
        return seen[id(item)]
    seen[id(item)] = len(seen)
    return role.read(item) if role.is_opaque else _outlines(role.read(item), seen)


def _outlines(items: Iterable[Any], seen: dict[int, int]) -> Collection[Any]:
    return [_outline(item, seen) for item in items]
