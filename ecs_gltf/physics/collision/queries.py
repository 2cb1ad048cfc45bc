"""Rays, casts and overlaps for the engine's own use. They check nothing, and see bodies as last observed."""

import math
from collections.abc import Sequence
from struct import Struct
from typing import TypeAlias

import numpy as np

from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.kernels.physics.bodies import BONE, CONTROLLER, IGNORED_BY_QUERIES, INTANGIBLE, SCENERY, TRIGGER
from ecs_gltf.kernels.physics.collision import queries as kernels
from ecs_gltf.kernels.physics.collision.queries import Filter
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.spatial.rays import BODY, DISTANCE, ENTITY, HIT_COLUMNS, NORMAL, POINT, RAY_COLUMNS
from ecs_gltf.physics.backend import NO_TURN, Vector
from ecs_gltf.physics.body_table import BodyTable
from ecs_gltf.physics.collision.hit import Hit
from ecs_gltf.scene.storage.thread_pool import ThreadPool

Ray: TypeAlias = Sequence[float]  # with the columns of `kernels/spatial/rays.py`

NO_NODES: Ints = np.zeros(0, np.int32)
SOLIDS = Filter(~(1 << TRIGGER), IGNORED_BY_QUERIES, NO_NODES)
GROUND = SOLIDS._replace(skipped=BONE | CONTROLLER | INTANGIBLE)
WALLS = GROUND._replace(layers=1 << SCENERY)
TRIGGERS = Filter(1 << TRIGGER, BONE, NO_NODES)
_pack_ray = Struct(f"{RAY_COLUMNS}d").pack_into
_NODES_A_RAY = 60  # The thread pool counts work in nodes.
_USUAL_OVERLAPS = 32


def form_of(half: Vector = (0, 0, 0), radius: float = 0, rotation: Vector = NO_TURN) -> Doubles:
    """Return the shape of all that is within `radius` of a turned box with `half` extents."""
    return np.array([*half, radius, *rotation], np.float64)


class Queries:
    """Collision queries on a body table, in world space."""

    def __init__(self, table: BodyTable, threads: ThreadPool) -> None:
        self._bodies = table.by_row
        self._broad_phase = table.broad_phase
        self._threads = threads
        self._rays = np.zeros((1, RAY_COLUMNS))
        self._ray_bytes = self._rays.data.cast("B")

    def cast(self, ray: Ray, seen: Filter, form: Doubles | None = None) -> Hit | None:
        """Return the first hit of a ray, or of a form that moves along it."""
        space = self._broad_phase.current(with_bones=not seen.skipped & BONE)
        _pack_ray(self._ray_bytes, 0, *ray)
        hits = np.empty((1, HIT_COLUMNS))
        if form is None:
            kernels.cast_rays(space, seen, self._rays, hits, 0, 1)
        else:
            kernels.cast_form(space, seen, self._rays, form, hits)
        return None if hits.item(BODY) == NONE else self._hit(hits[0])

    def cast_many(self, rays: Doubles, seen: Filter) -> Doubles:
        """Return the rows of the first hits of `(N, RAY_COLUMNS)` rays."""
        space = self._broad_phase.current(with_bones=not seen.skipped & BONE)
        hits = np.empty((len(rays), HIT_COLUMNS))
        self._threads.share(kernels.cast_rays, (space, seen, rays, hits), len(rays), _NODES_A_RAY * len(rays))
        return hits

    def overlap(self, ray: Ray, seen: Filter, form: Doubles) -> list[Hit]:
        """Return the nearest point of each body that touches a form at a ray's origin, nearest first."""
        return [*map(self._hit, self.overlap_rows(ray, seen, form))]

    def overlap_rows(self, ray: Ray, seen: Filter, form: Doubles) -> Doubles:
        """As `overlap`, but return rows."""
        space = self._broad_phase.current(with_bones=not seen.skipped & BONE)
        _pack_ray(self._ray_bytes, 0, *ray)
        hits = np.empty((_USUAL_OVERLAPS, HIT_COLUMNS))
        while (count := kernels.overlap_form(space, seen, self._rays, form, hits)) > len(hits):
            hits = np.empty((count, HIT_COLUMNS))
        return hits[np.lexsort((hits[:count, ENTITY], hits[:count, DISTANCE]))]

    def distance_along(self, ray: Ray, seen: Filter, form: Doubles | None = None) -> float:
        """Return the metres to the first hit, which are infinite if there is none."""
        hit = self.cast(ray, seen, form)
        return hit.distance if hit else math.inf

    def _hit(self, row: Doubles) -> Hit:
        body = self._bodies[int(row.item(BODY))]
        hit = object.__new__(Hit)  # A frozen class's own constructor takes twice as long.
        fields = hit.__dict__
        fields["entity"] = body.entity
        fields["point"] = row[POINT : POINT + 3]
        fields["normal"] = row[NORMAL : NORMAL + 3]
        fields["distance"] = row.item(DISTANCE)
        fields["surface"] = body.surface
        return hit
