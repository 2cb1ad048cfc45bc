"""Growable tables whose rows never change their numbers."""

import mmap
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.math.bitsets import CHUNK

VEC4 = np.dtype((np.float32, (4,)))
MATRIX = np.dtype((np.float32, (4, 4)))
# Large columns are memory-mapped, so that the system takes them back when they are outgrown.
_MIN_MMAP_BYTES = 1 << 16
_MIN_HUGE_PAGE_BYTES = 1 << 22
_CACHE_LINE_BYTES = 64


def aligned_zeros(count: int, kind: DTypeLike) -> Array:
    """Return `count` zeroed rows on cache lines of their own, so that no matrix straddles two lines."""
    dtype = np.dtype(kind)
    if dtype.hasobject:
        return np.zeros(count, dtype)
    if (size := count * dtype.itemsize) >= _MIN_MMAP_BYTES:
        pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        if size >= _MIN_HUGE_PAGE_BYTES and hasattr(mmap, "MADV_HUGEPAGE"):
            with suppress(OSError):
                pages.madvise(mmap.MADV_HUGEPAGE)
        return np.ndarray(count, dtype, pages)
    raw = np.zeros(size + 2 * _CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(count, dtype, raw, -raw.ctypes.data % _CACHE_LINE_BYTES)


def power_of_two(count: int) -> int:
    """Return the smallest power of two that is at least `count`."""
    return 1 << max(count - 1, 0).bit_length()


def padded(rows: Array) -> Array:
    """Return rows with zeros added up to a power of two, so that their block can serve others like them."""
    result = np.zeros((power_of_two(len(rows)), *rows.shape[1:]), rows.dtype)
    result[: len(rows)] = rows
    return result


class Pool:
    """Parallel arrays, handed out in blocks of consecutive rows.

    A freed block goes to the next request of the same length, so an instance's rows stay side by
    side however long a game spawns and despawns. Growing replaces the arrays: do not keep them.
    """

    def __init__(self, *columns: DTypeLike) -> None:
        self.columns: list[Array] = [aligned_zeros(CHUNK, column) for column in columns]
        self.data = self.columns[0]
        self.end = 0  # No row from here on has ever been used.
        self._free: defaultdict[int, list[int]] = defaultdict(list)

    def allocate(self, count: int = 1) -> int:
        """Allocate `count` consecutive rows, and return the first. Reused rows are not cleared."""
        if reusable := self._free.get(count):
            return reusable.pop()
        start = self.end
        self.end += count
        if self.end > len(self.data):
            size = max(self.end + -self.end % CHUNK, 2 * len(self.data))
            for index, old in enumerate(self.columns):
                self.columns[index] = aligned_zeros(size, (old.dtype, old.shape[1:]))
                if old.dtype.hasobject or old[:start].view(np.uint8).any():  # Untouched pages take no memory.
                    self.columns[index][:start] = old[:start]
            self.data = self.columns[0]
        return start

    def add(self, *values: Array | Sequence[int]) -> int:
        """Allocate a block, copy one of `values` into each leading column, and return its first row."""
        start = self.allocate(count := len(values[0]))
        for index, value in enumerate(values):
            self.columns[index][start : start + count] = value
        return start

    def free(self, start: int, count: int = 1) -> None:
        """Make a block available to the next allocation of the same length."""
        if count:
            self._free[count].append(start)


@dataclass(slots=True)
class _SharedBlock:
    """A reference-counted block of a `SharedPool`."""

    owner: object  # kept alive, so that its id is not reused
    start: int
    count: int
    users: int = 0


class SharedPool(Pool):
    """A pool with one block for each immutable object, however many instances use it."""

    def __init__(self, *columns: DTypeLike) -> None:
        super().__init__(*columns)
        self._blocks: dict[int, _SharedBlock] = {}
        self.version = (
            object()
        )  # a new one for each block that is filled: a count would repeat after a restore

    def _arrive(self) -> None:
        self._blocks = {id(block.owner): block for block in self._blocks.values()}

    def acquire(self, owner: object, make: Callable[[], Sequence[Array]]) -> int:
        """Add a user to `owner`'s block, and return its first row. `make` gives a new block's columns."""
        block = self._blocks.get(id(owner))
        if block is None:
            values = make()
            block = self._blocks[id(owner)] = _SharedBlock(owner, self.add(*values), len(values[0]))
            self.version = object()
        block.users += 1
        return block.start

    def release(self, owner: object) -> slice | None:
        """Remove a user from `owner`'s block. If it was the last, free the block and return its rows."""
        block = self._blocks[id(owner)]
        block.users -= 1
        if block.users:
            return None
        self.free(block.start, block.count)
        del self._blocks[id(owner)]
        return slice(block.start, block.start + block.count)
