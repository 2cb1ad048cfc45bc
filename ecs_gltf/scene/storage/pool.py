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
# Bytes. Large columns go straight to the system, which takes them back when they are outgrown.
_MAPPED = 1 << 16
_HUGE = 1 << 22
_LINE = 64  # bytes in a line of the processor's cache


def aligned(count: int, kind: DTypeLike) -> Array:
    """Zeros that have their cache lines to themselves, so that no matrix straddles two."""
    dtype = np.dtype(kind)
    if dtype.hasobject:
        return np.zeros(count, dtype)
    if (size := count * dtype.itemsize) >= _MAPPED:
        pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
        if size >= _HUGE and hasattr(mmap, "MADV_HUGEPAGE"):
            with suppress(OSError):
                pages.madvise(mmap.MADV_HUGEPAGE)
        return np.ndarray(count, dtype, pages)
    raw = np.zeros(size + 2 * _LINE, np.uint8)
    return np.ndarray(count, dtype, raw, -raw.ctypes.data % _LINE)


class Pool:
    """Parallel arrays, handed out in blocks of consecutive rows.

    A freed block goes to the next request of the same length, so an instance's rows stay side by
    side however long a game spawns and despawns. Growing replaces the arrays: do not keep them.
    """

    def __init__(self, *columns: DTypeLike) -> None:
        self.columns: list[Array] = [aligned(CHUNK, column) for column in columns]
        self.data = self.columns[0]
        self.end = 0  # No row from here on has ever been used.
        self._free: defaultdict[int, list[int]] = defaultdict(list)

    def allocate(self, count: int = 1) -> int:
        """The first of `count` rows, which hold whatever their last owner left."""
        if reusable := self._free.get(count):
            return reusable.pop()
        start = self.end
        self.end = self.end + count
        if self.end > len(self.data):
            size = max(self.end + -self.end % CHUNK, 2 * len(self.data))
            for index, old in enumerate(self.columns):
                self.columns[index] = aligned(size, (old.dtype, old.shape[1:]))
                if old.dtype.hasobject or old[:start].view(np.uint8).any():  # Untouched pages take no memory.
                    self.columns[index][:start] = old[:start]
            self.data = self.columns[0]
        return start

    def add(self, *values: Array | Sequence[int]) -> int:
        """Allocates a block, and fills the first columns from `values`."""
        start = self.allocate(count := len(values[0]))
        for index, value in enumerate(values):
            self.columns[index][start : start + count] = value
        return start

    def free(self, start: int, count: int = 1) -> None:
        if count:
            self._free[count].append(start)


@dataclass(slots=True)
class _Share:
    owner: object  # kept alive, so that its id is not reused
    start: int
    count: int
    users: int = 0


class SharedPool(Pool):
    """A pool with one block for each immutable object, however many instances use it."""

    def __init__(self, *columns: DTypeLike) -> None:
        super().__init__(*columns)
        self._shares: dict[int, _Share] = {}
        self.version = 0  # counts the blocks that were ever filled

    def acquire(self, owner: object, make: Callable[[], Sequence[Array]]) -> int:
        share = self._shares.get(id(owner))
        if share is None:
            values = make()
            share = self._shares[id(owner)] = _Share(owner, self.add(*values), len(values[0]))
            self.version += 1
        share.users += 1
        return share.start

    def release(self, owner: object) -> slice | None:
        """Returns the block's rows, if that was its last user."""
        share = self._shares[id(owner)]
        share.users -= 1
        if share.users:
            return None
        self.free(share.start, share.count)
        del self._shares[id(owner)]
        return slice(share.start, share.start + share.count)
