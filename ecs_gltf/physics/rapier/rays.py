"""Rays through Rapier's colliders."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import rapier3d as rapier

from ecs_gltf.arrays import Doubles

_Counts = Callable[[rapier.ColliderHandle], bool]
_HAIR, _ASIDE = 2e-6, np.array([0.48, 0.31, 0.82])  # of the distances involved; along no likely edge
_FURTHEST = 100  # metres of a ray that count among those


class Crossing(NamedTuple):
    collider: rapier.ColliderHandle
    fraction: float
    normal: Sequence[float]


class Rays:
    def __init__(self, world: rapier.PhysicsWorld) -> None:
        self._world, self.meshes = world, set[rapier.ColliderHandle]()
        self.stale = False  # whether a collider has come or moved since the last step

    def cast(self, start: Doubles, end: Doubles, counts: _Counts) -> Crossing | None:
        if self.stale:
            self._world.update_query_pipeline()
            self.stale = False
        way = (end - start).tolist()
        length = math.hypot(*way)
        hair = _HAIR * (1 + math.hypot(*start) + min(length, _FURTHEST))
        hit = self._first(start, way, counts, hair / length)
        if hit and not hit.fraction and hit.collider in self.meshes:  # A mesh has no inside to be going into.
            hit = self._first(start + (end - start) * hair / length, way, counts, 0)
        near = 100 * hair / length
        clear = (hit.fraction if hit else 1) - near
        # A ray can slip between two triangles, but not also one beside it, which need only go as far.
        if self.meshes and near < clear:
            other = self._first(start + hair * _ASIDE, way, counts, 0, clear)
            if other and other.collider in self.meshes and near < other.fraction:
                return other
        return hit

    def _first(
        self, start: Doubles, way: list[float], counts: _Counts, slack: float, reach: float = 1
    ) -> Crossing | None:
        """It passes out of what it starts in, unless that is by no more than a fraction `slack`."""
        ray, passed, wanted = rapier.Ray(start.tolist(), way), set[rapier.ColliderHandle](), None
        cast = self._world.query_pipeline.cast_ray_and_get_normal
        while found := cast(ray, reach, True, wanted):
            (collider, hit), fraction = found, found[1].toi
            if counts(collider):
                if not fraction and slack and collider not in self.meshes:
                    earlier = rapier.Ray((start - np.multiply(way, slack)).tolist(), way)
                    hit = (cast(earlier, 1, True, _only(collider)) or found)[1]
                if hit.toi > 0 or collider in self.meshes:
                    normal = hit.normal if hit.normal.dot(way) < 0 else -hit.normal
                    return Crossing(collider, fraction, normal.to_tuple())
            passed.add(collider)
            wanted = rapier.QueryFilter(predicate=lambda other, _: other not in passed and counts(other))
        return None


def _only(collider: rapier.ColliderHandle) -> rapier.QueryFilter:
    return rapier.QueryFilter(predicate=lambda other, _: other == collider)
