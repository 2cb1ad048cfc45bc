"""Sorts pieces of scenery into tiles, and bakes one tile at a time."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.kernels.navigation.baking.floors import Floors, find_floors
from ecs_gltf.kernels.navigation.baking.trapezoids import RUN_COLUMNS, make_polygons
from ecs_gltf.kernels.navigation.baking.voxels import VOLUME, Columns, Settings, voxelize, width_of
from ecs_gltf.kernels.navigation.mesh import POLYGON
from ecs_gltf.marks import shared
from ecs_gltf.navigation.extent import around

Tile: TypeAlias = tuple[int, int]
_MANY = 2000  # triangles: more are sorted into tiles one by one


@shared
class Piece(NamedTuple):
    """Some triangles at a place in the world."""

    triangles: Doubles  # (T, 3, 3), shared with other pieces
    matrix: Doubles  # (4, 3) to the world, for rows of points
    kind: int  # SURFACE, SOLID or VOLUME
    cost: float
    area: Doubles  # that it counts in
    is_endless: bool = False

    def corners(self, chosen: Array | None = None) -> Doubles:
        triangles = self.triangles if chosen is None else self.triangles[chosen]
        points: Doubles = triangles.reshape(-1, 3) @ self.matrix[:3] + self.matrix[3]
        return points.reshape(-1, 3, 3)


@shared
class BakedTile(NamedTuple):
    """A tile's polygons, whose `patch` counts from the start of its own heights."""

    polygons: Array
    heights: Floats


class Tiles:
    """The pieces in each tile, and the tiles that have changed since they were baked."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.baked: dict[Tile, BakedTile] = {}
        self.dirty: dict[Tile, None] = {}
        # By tile and owner: each piece, and which of its triangles are there if it has many.
        self._contents = defaultdict[Tile, dict[Hashable, list[tuple[Piece, Array | None]]]](dict)
        self._touched: dict[Hashable, list[Tile]] = {}
        self._make_room(4 * width_of(settings) ** 2)

    def _make_room(self, spans: int) -> None:
        columns = width_of(self.settings) ** 2
        self._columns = Columns(
            np.empty(columns + 1, np.int32),
            np.empty((spans, 4), np.float32),
            np.empty(spans, np.int32),
            np.empty((columns, 4), np.float32),
        )
        self._floors = Floors(
            np.empty(columns + 1, np.int32), np.empty((spans, 4), np.float32), np.empty((spans, 4), np.int32)
        )
        self._runs = np.empty((spans, RUN_COLUMNS), np.int32), np.empty(spans, np.int32)
        self._polygons = np.zeros(spans, POLYGON)
        self._heights = np.empty(spans, np.float32)

    @property
    def covered(self) -> float:
        """The square metres of the tiles that have pieces."""
        return len(self._contents) * (self.settings.tile * self.settings.cell) ** 2

    def add(self, owner: Hashable, pieces: Sequence[Piece]) -> None:
        """Put an owner's pieces in place of any that it had."""
        self.remove(owner)
        touched = self._touched[owner] = []
        for piece in pieces:
            for tile, chosen in self._spread(piece):
                self._contents[tile].setdefault(owner, []).append((piece, chosen))
                self.dirty[tile] = None
                touched.append(tile)

    def remove(self, owner: Hashable) -> None:
        for tile in self._touched.pop(owner, ()):
            self._contents[tile].pop(owner, None)
            self.dirty[tile] = None

    def occupied_area(self) -> Doubles:
        """Return the area around the pieces that are in the tiles now."""
        parts = (part for owners in self._contents.values() for some in owners.values() for part in some)
        return around([piece.area for piece, _ in parts])

    def _tiles_of(self, least: Doubles, most: Doubles) -> tuple[Array, Array]:
        """Return the first and the last tiles whose margins reach some ranges of X and Z."""
        cell, tile, margin = self.settings.cell, self.settings.tile, self.settings.margin
        return ((least / cell - margin) // tile).astype(int), ((most / cell + margin) // tile).astype(int)

    def _spread(self, piece: Piece) -> Iterator[tuple[Tile, Array | None]]:
        if (piece.area[0] > piece.area[1]).any():
            return
        first, last = self._tiles_of(*piece.area)
        if len(piece.triangles) <= _MANY:
            yield from (((x, z), None) for x, z in product(*map(range, first, last + 1)))
            return
        corners = piece.corners()[:, :, ::2]
        firsts, lasts = self._tiles_of(corners.min(axis=1), corners.max(axis=1))
        firsts = np.maximum(firsts, first)
        sizes = (np.minimum(lasts, last) + 1 - firsts).clip(0)
        counts = sizes.prod(axis=1)
        triangles = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        within = np.arange(len(triangles)) - (counts.cumsum() - counts)[triangles]
        tiles = firsts[triangles] + np.column_stack(np.divmod(within, sizes[triangles, 1]))
        order = np.lexsort(tiles.T)
        starts = np.flatnonzero(np.diff(tiles[order], axis=0, prepend=first[None] - 1).any(axis=1))
        places = map(tuple, tiles[order[starts]].tolist())
        yield from zip(places, np.split(triangles[order], starts[1:]), strict=False)

    def bake_next(self) -> None:
        """Bake the tile that has been dirty for longest."""
        tile = next(iter(self.dirty))
        parts = [part for parts in self._contents[tile].values() for part in parts]
        self.baked.pop(tile, None)
        if not parts:
            del self._contents[tile]
        elif len((baked := self._bake(tile, parts)).polygons):
            self.baked[tile] = baked
        del self.dirty[tile]

    def _bake(self, tile: Tile, parts: list[tuple[Piece, Array | None]]) -> BakedTile:
        parts.sort(key=lambda part: part[0].kind == VOLUME)
        corners = [piece.corners(chosen) for piece, chosen in parts]
        ends = np.cumsum([*map(len, corners)])
        batches = np.column_stack([ends, [(piece.kind, piece.cost) for piece, _ in parts]]).astype(np.float64)
        triangles = np.concatenate(corners, dtype=np.float32)
        while (spans := voxelize(self._columns, self.settings, *tile, triangles, batches)) > len(
            self._polygons
        ):
            self._make_room(2 * len(self._polygons) + spans // 8)
        find_floors(self._columns, self.settings, self._floors)
        while True:
            count, used = make_polygons(
                self._floors, self.settings, *tile, *self._runs, self._polygons, self._heights
            )
            if used <= len(self._heights):
                return BakedTile(self._polygons[:count].copy(), self._heights[:used].copy())
            self._heights = np.empty(2 * used, np.float32)
