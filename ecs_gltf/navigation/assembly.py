"""Joins baked tiles and links into the one mesh that kernels search."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.kernels.navigation.baking.islands import mark_specks
from ecs_gltf.kernels.navigation.baking.portals import find_portals, mark_open_ends
from ecs_gltf.kernels.navigation.baking.voxels import Settings
from ecs_gltf.kernels.navigation.mesh import LINK, POLYGON, PORTAL, USUAL, Mesh, locate_many
from ecs_gltf.kernels.navigation.search import KEPT, NODE_COLUMNS, NODES_A_PORTAL, Workspace
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.navigation.tiles import BakedTile, Tile


class Link(NamedTuple):
    """A `NavLink` in world space."""

    entity: int
    ends: tuple[tuple[float, ...], ...]
    two_way: bool
    cost: float


class NavMesh:
    """A mesh that never changes, with the working memory for searching it."""

    def __init__(
        self, settings: Settings, radius: float, tiles: Mapping[Tile, BakedTile], links: Sequence[Link]
    ) -> None:
        self._tiles = dict(sorted(tiles.items()))
        self._counts = np.array([len(tile.polygons) for tile in self._tiles.values()], np.int32)
        self._firsts = self._counts.cumsum() - self._counts
        bare = self._polygons_alone(settings, radius)
        self.tables = bare._replace(
            portals=_sorted(
                bare.polygons,
                np.concatenate([_portals(bare, list(self._tiles)), _link_portals(bare, links)], dtype=PORTAL),
            )
        )
        mark_open_ends(self.tables)
        polygons = len(bare.polygons)
        portals = len(self.tables.portals)
        mark_specks(self.tables, np.empty(polygons, np.int32), np.zeros(polygons, np.int32))
        if bare.polygons["is_speck"].all():
            bare.polygons["is_speck"] = False
        self.work = Workspace(
            np.empty((NODES_A_PORTAL * portals, NODE_COLUMNS)),
            np.empty((NODES_A_PORTAL * portals, 2)),
            np.zeros((portals, KEPT + 1), np.int32),
            np.empty((portals, KEPT)),
            np.zeros(polygons, np.int32),
            np.empty(polygons, np.int32),
            np.zeros(4, np.int32),
        )
        self.heads = np.full(polygons + 1, NONE, np.int32)  # for `plan_routes`

    def _polygons_alone(self, settings: Settings, radius: float) -> Mesh:
        baked = self._tiles.values()
        # Joining bytes is many times quicker than concatenating records.
        polygons = np.frombuffer(
            bytearray().join(tile.polygons.view(np.uint8).data for tile in baked), POLYGON
        )
        heights = np.frombuffer(bytearray().join(tile.heights.data for tile in baked), np.float32)
        sizes = np.array([len(tile.heights) for tile in baked], np.int32)
        polygons["patch"] += (sizes.cumsum() - sizes).repeat(self._counts) * (polygons["patch"] != NONE)
        places = np.array(list(self._tiles), int).reshape(-1, 2)
        first = places.min(axis=0) if len(places) else np.zeros(2, int)
        grid = np.zeros((*(places - first + 1).max(axis=0, initial=0), 2), np.int32)
        grid[tuple((places - first).T)] = np.column_stack([self._firsts, self._firsts + self._counts])
        tile_size = settings.tile * settings.cell
        measures = settings.cell, tile_size, radius, settings.height, settings.step
        return Mesh(polygons, np.zeros(0, PORTAL), heights, grid, int(first[0]), int(first[1]), *measures)

    def numbers_in(self, other: "NavMesh") -> Ints:
        """Return the number that each polygon has in a later mesh, or NONE if its tile was baked again."""
        later = dict(zip(map(id, other._tiles.values()), other._firsts.tolist(), strict=True))
        firsts = np.array([later.get(id(tile), NONE) for tile in self._tiles.values()], np.int32)
        numbers = np.arange(self._counts.sum()) + (firsts - self._firsts).repeat(self._counts)
        return np.where(firsts.repeat(self._counts) == NONE, NONE, numbers).astype(np.int32)

    def locate(self, points: Doubles, distance: float = USUAL) -> tuple[Ints, Doubles]:
        """Return the polygon of each of `(N, 3)` points or NONE, and its place there. See `locate_many`."""
        return _locate(self.tables, points, distance)


def _locate(mesh: Mesh, points: Doubles, distance: float) -> tuple[Ints, Doubles]:
    places = np.array(points, np.float64).reshape(-1, 3)
    polygons = np.empty(len(places), np.int32)
    locate_many(mesh, places, float(distance), polygons)
    return polygons, places


def _portals(mesh: Mesh, tiles: list[Tile]) -> Array:
    occupied = (np.reshape(tiles, (-1, 2)) - (mesh.first_x, mesh.first_z)).astype(np.int32)
    portals = np.zeros(5 * len(mesh.polygons), PORTAL)
    while (count := find_portals(mesh, occupied, portals)) > len(portals):
        portals = np.zeros(count, PORTAL)
    return portals[:count]


def _link_portals(mesh: Mesh, links: Sequence[Link]) -> Array:
    """Return a portal and its twin for each link whose ends are both on the mesh."""
    polygons, places = _locate(mesh, np.array([link.ends for link in links]), USUAL)
    rows = []
    for link, (a, b), ends in zip(
        links, polygons.reshape(-1, 2).tolist(), places.reshape(-1, 2, 3).tolist(), strict=True
    ):
        if NONE not in (a, b) and a != b:
            toll = link.cost * math.dist(*ends)
            rows.append((*ends[0][::2] * 2, toll, a, b, 0, LINK, link.entity, False, False, False))
            rows.append((*ends[1][::2] * 2, toll, b, a, 0, LINK, link.entity, not link.two_way, False, False))
    return np.array(rows, PORTAL)


def _sorted(polygons: Array, portals: Array) -> Array:
    """Return pairs of portals in the order of their sources, and tell the polygons where theirs are."""
    order = portals["source"].argsort(kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    portals["twin"] = places[np.arange(len(order)) ^ 1]
    polygons["portal_count"] = counts = np.bincount(portals["source"], minlength=len(polygons))
    polygons["first_portal"] = counts.cumsum() - counts
    return portals.take(order)
