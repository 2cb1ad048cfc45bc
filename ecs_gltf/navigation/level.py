"""A baked level, which keeps its mesh up to date with the scenery."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.asset.navigation import NavArea
from ecs_gltf.kernels.navigation.baking.voxels import SOLID, SURFACE, VOLUME, Settings
from ecs_gltf.kernels.physics.bodies import SEEN
from ecs_gltf.navigation.assembly import Link, NavMesh
from ecs_gltf.navigation.extent import NOWHERE, area_of, around, check_size, common, size_of, with_planes
from ecs_gltf.navigation.markers import Markers
from ecs_gltf.navigation.scenery import Scenery
from ecs_gltf.navigation.tiles import Piece, Tiles
from ecs_gltf.navigation.triangles import triangles_of
from ecs_gltf.physics.body_table import BodyTable
from ecs_gltf.scene.storage.storage import Storage

_TILE = 48  # cells
_TILES_A_MESH = 64  # While changes keep coming, a new mesh is made after so many tiles.


class Recipe(NamedTuple):
    """The arguments of `Navigation.bake`."""

    radius: float
    height: float
    step_height: float
    max_slope: float
    cell: float
    bounds: Doubles | None  # (2, 2) the least and the greatest X and Z

    def settings(self, *, is_drawn: bool) -> Settings:
        """Return what the kernels bake by. A mesh that an artist has drawn keeps its own distance."""
        radius = 0.0 if is_drawn else self.radius
        # A slope is a flight of cells. Coarse ones lose steep slopes, rather than gain steps over walls.
        rise = min(self.cell, self.radius / 3) * math.tan(self.max_slope)
        step = min(max(self.step_height, rise), self.height / 2)
        margin = math.ceil(radius / self.cell) + 3
        # A step or a slope that is just at its limit must not be lost to rounding.
        return Settings(
            self.cell, radius, self.height - 1e-3, step + 1e-3, math.cos(self.max_slope) - 1e-5, _TILE, margin
        )


class Level:
    """The mesh for one recipe. Bodies and transforms must be up to date whenever it is called."""

    def __init__(self, storage: Storage, bodies: BodyTable, markers: Markers, recipe: Recipe) -> None:
        self._storage = storage
        self._bodies = bodies
        self._markers = markers
        self.recipe = recipe
        self._links: list[Link] = []
        self._start_afresh()
        self.mesh = NavMesh(self._tiles.settings, recipe.radius, {}, ())

    def _start_afresh(self) -> None:
        self._is_drawn = bool(self._markers.surfaces)
        self._tiles = Tiles(self.recipe.settings(is_drawn=self._is_drawn))
        self.scenery = Scenery(self._bodies, self._storage.transforms)
        self._drawn: dict[int, object] = {}  # by the entity of a surface's mesh: what it was baked from
        self._area = NOWHERE  # around all that has been baked
        self._unpublished = 1  # tiles that have been baked since the mesh was made

    def notice(self, dt: float, agents: Ints, agents_version: int) -> None:
        """Mark the tiles whose scenery has changed. If that makes the level too large, raise `ValueError`."""
        markers = self._markers
        transforms = self._storage.transforms
        if self._is_drawn != bool(markers.surfaces):
            self._start_afresh()
        while markers.restyled:
            self.scenery.forget(transforms.subtree(transforms.rows[markers.restyled.popitem()[0]]))
        gone, ready = self.scenery.changes(dt, agents, agents_version)
        for row in gone.tolist():
            self._tiles.remove(row)
        if len(ready):
            poses = self._bodies.read(ready, SEEN)
            self._add_bodies(
                dict(zip(ready.tolist(), map(self._pieces_of, ready.tolist(), poses), strict=True))
            )
        if self._is_drawn:
            self._notice_surfaces()

    def _add_bodies(self, bodies: dict[int, list[Piece]]) -> None:
        """Add what does not make the level too large, and then raise for anything that does."""
        try:
            self._add(bodies)
        except ValueError as error:
            if self._area is NOWHERE:
                raise
            self._area = self._tiles.occupied_area()  # What has been despawned no longer counts.
            refused = [row for row, pieces in bodies.items() if not self._try_to_add(row, pieces)]
            if refused:
                name = self._storage.describe(self._bodies.by_row[refused[0]].entity)
                raise ValueError(f"navigation leaves out {name}, since with it {error}") from None

    def _try_to_add(self, row: int, pieces: list[Piece]) -> bool:
        try:
            self._add({row: pieces})
        except ValueError:
            self._tiles.remove(row)
            return False
        return True

    def _pieces_of(self, row: int, pose: Doubles) -> list[Piece]:
        body = self._bodies.by_row[row]
        area = self._markers.area_of(body.entity)
        if not body.solid or (area == NavArea() if body.is_trigger else self._is_drawn):
            return []
        pieces = []
        for geometry, own in body.solid.parts:
            axes = quat.to_matrix(quat.multiply(pose[3:], own[3:]))
            matrix = np.vstack([axes.T, pose[:3] + quat.rotate(pose[3:], own[:3])])
            kind = VOLUME if body.is_trigger else SURFACE if geometry.type in ("mesh", "plane") else SOLID
            piece = _piece(triangles_of(geometry), matrix, kind, area)
            pieces.append(piece._replace(is_endless=geometry.type == "plane"))
        return pieces

    def _notice_surfaces(self) -> None:
        transforms = self._storage.transforms
        meshes = self._storage.meshes.meshes
        before = self._drawn
        self._drawn = {}
        changed: dict[object, list[Piece]] = {}
        for top in self._markers.surfaces:
            for entity in filter(meshes.__contains__, transforms.subtree(transforms.rows[top])):
                matrix = transforms.nodes.world[transforms.rows[entity], :, :3].astype(np.float64)
                area = self._markers.area_of(entity)
                self._drawn[entity] = stamp = meshes[entity].data, matrix.tobytes(), area
                if before.get(entity) != stamp:
                    corners = (
                        part.positions[part.triangles].astype(np.float64)
                        for part in meshes[entity].primitives
                    )
                    changed["surface", entity] = [_piece(some, matrix, SURFACE, area) for some in corners]
        for entity in before.keys() - self._drawn.keys():
            self._tiles.remove(("surface", entity))
        self._add(changed)

    def _add(self, owners: Mapping[Any, list[Piece]]) -> None:
        """Put pieces into their tiles, within the bounds. An endless plane's area is decided here."""
        solid = [piece for some in owners.values() for piece in some if piece.kind != VOLUME]
        area = around([self._area, *(piece.area for piece in solid if not piece.is_endless)])
        bounds = self.recipe.bounds
        if origins := [piece.matrix[3] for piece in solid if piece.is_endless]:
            area = with_planes(area, origins) if bounds is None else bounds
        area = area if bounds is None else common(area, bounds)
        covered = self._tiles.covered + sum(size_of(common(piece.area, area)) for piece in solid)
        check_size(area, covered, self.recipe.cell)
        self._area = area
        for owner, some in owners.items():
            self._tiles.add(owner, [piece._replace(area=common(piece.area, area)) for piece in some])

    def bake_some(self) -> None:
        """Do a frame's share of the baking: one tile, or else the making of the mesh."""
        if self._tiles.dirty and self._unpublished < _TILES_A_MESH:
            self._tiles.bake_next()
            self._unpublished += 1
        else:
            self._publish()

    def bake_all(self, on_progress: Callable[[float], None] | None = None) -> None:
        count = len(self._tiles.dirty)
        for done in range(count):
            self._tiles.bake_next()
            self._unpublished += 1
            if on_progress:
                on_progress((done + 1) / count)
        self._publish()

    def _publish(self) -> None:
        links = self._markers.links()
        if self._unpublished or links is not self._links:
            self.mesh = NavMesh(self._tiles.settings, self.recipe.radius, self._tiles.baked, links)
            self._links = links
            self._unpublished = 0


def _piece(triangles: Doubles, matrix: Doubles, kind: int, area: NavArea) -> Piece:
    piece = Piece(triangles, matrix, kind, area.cost if area.walkable else math.inf, NOWHERE)
    return piece._replace(area=area_of(piece.corners().reshape(-1, 3))) if len(triangles) else piece
