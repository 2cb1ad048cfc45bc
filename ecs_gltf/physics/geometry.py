"""Queries by distance, at the poses that nodes show. The bodies need not be in the engine."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.bodies import SEEN
from ecs_gltf.physics.backend import Pose, Shape
from ecs_gltf.physics.body import Assembly, Body
from ecs_gltf.physics.distances import Distances, Gap
from ecs_gltf.physics.hit import Hit
from ecs_gltf.physics.solids import NO_TURN, Solid
from ecs_gltf.physics.table import BodyTable

Placed = Sequence[tuple[Shape, Pose]]
_NOWHERE = np.zeros(3)
_TOUCHING = 2e-4  # metres
_MOST_ADVANCES = 64
_SETTLED, _MOST_LIFTS, _HIGHEST_LIFT = 2e-3, 4, 0.3  # The first and last are shares of a ragdoll's length.


class Obstacle(NamedTuple):
    body: Body
    shapes: Placed


class Probe(NamedTuple):
    """A ball, or with a `length`, a capsule along the Z of `rotation`."""

    radius: float
    length: float = 0
    rotation: Sequence[float] = (0, 0, 0, 1)


def placed(solid: Solid, pose: Doubles) -> Placed:
    """The shapes of a solid whose own frame is at `pose`."""
    if len(solid.shapes) == 1 and solid.shapes[0].rotation is NO_TURN and not any(solid.shapes[0].position):
        return [(solid.shapes[0], pose.tolist())]
    position, rotation = pose[:3], pose[3:]
    return [
        (
            shape,
            [*(position + quat.rotate(rotation, shape.position)), *quat.multiply(rotation, shape.rotation)],
        )
        for shape in solid.shapes
    ]


class Geometry:
    def __init__(self, table: BodyTable) -> None:
        self._table, self._distances = table, Distances()

    def obstacle(self, body: Body) -> Obstacle:
        assert body.solid is not None
        stamp = int(self._table.pool.data["stamp"][body.row])
        if body.placed is None or body.placed[0] != stamp or body.placed[1] is not body.solid:
            body.placed = stamp, body.solid, placed(body.solid, self._table.read([body.row], SEEN)[0])
        return Obstacle(body, body.placed[2])

    def shift(self, body: Body, move: Doubles) -> None:
        """Shows a body's move to the queries that come before its node is next observed."""
        shapes = [
            (shape, [*(move + pose[:3]).tolist(), *pose[3:]]) for shape, pose in self.obstacle(body).shapes
        ]
        body.placed = body.placed and (*body.placed[:2], shapes)

    def around(
        self,
        centre: Doubles,
        radius: float,
        wanted: Callable[[Body], bool],
        unit: Doubles = _NOWHERE,
        length: float = 0,
    ) -> list[Obstacle]:
        """Those that may be within `radius` of a point, or of a line from it."""
        found = self._table.along(centre, unit, length, radius)
        return [self.obstacle(body) for _, body in found if wanted(body)]

    def between(self, shapes: Placed, surfaces: Placed, reach: float) -> list[Gap]:
        gaps = self._distances.gaps
        return [gap for shape in shapes for surface in surfaces for gap in gaps(*shape, *surface, reach)]

    def gaps(self, probe: Probe, centre: Doubles, obstacle: Obstacle, reach: float = 0) -> list[Gap]:
        shape = _capsule(probe.radius, probe.length)
        return self.between([(shape, [*centre.tolist(), *probe.rotation])], obstacle.shapes, reach)

    def sweep(
        self, radius: float, start: Doubles, unit: Doubles, reach: float, obstacle: Obstacle
    ) -> Hit | None:
        """Where a moving ball first touches. It passes out of what it starts in.

        Each surface lies behind the plane through its nearest point, so the ball can safely go as
        far as the first such plane.
        """
        probe, travelled, sight, (x, y, z) = Probe(radius), 0.0, 2 * radius, unit.tolist()
        convex = all(shape.type != "mesh" for shape, _ in obstacle.shapes)
        for _ in range(_MOST_ADVANCES + int(min(reach / radius, 1e3))):
            sight = reach - travelled + _TOUCHING if convex else min(sight, reach - travelled + _TOUCHING)
            gaps, step, nearest = self.gaps(probe, start + unit * travelled, obstacle, sight), sight, None
            for gap in gaps:
                closing = -(gap.normal[0] * x + gap.normal[1] * y + gap.normal[2] * z)
                if closing > 1e-3 and gap.distance / closing < step:
                    step, nearest = gap.distance / closing, gap
            travelled += max(step, 0)
            if travelled > reach:
                break
            if nearest and nearest.distance < _TOUCHING:
                return hit_on(obstacle.body, nearest, travelled)
            sight = sight * 2 if len(gaps) < 16 else max(sight / 2, radius)
        return None

    def way_out(self, assembly: Assembly, poses: Doubles) -> Doubles:
        """The short move that takes an assembly out of whatever it is in that will not give way."""
        shift, members = np.zeros(3), assembly.members

        def firm(other: Body) -> bool:
            return not (other.simulated or other.is_bone or other.riding or other.see_through)

        pairs = [
            (body.solid, pose, obstacle)
            for body, pose in zip(members, poses, strict=True)
            if body.solid
            for obstacle in self.around(pose[:3], body.solid.reach + _HIGHEST_LIFT * assembly.length, firm)
            if collide(body, obstacle.body)
        ]
        for _ in range(_MOST_LIFTS):
            move = np.append(shift, np.zeros(4))
            gaps = [
                g for solid, pose, o in pairs for g in self.between(placed(solid, pose + move), o.shapes, 0)
            ]
            deepest = min(gaps, default=None)
            if deepest is None or deepest.distance > -_SETTLED * assembly.length:
                break
            shift -= np.multiply(deepest.normal, deepest.distance)
        return shift * min(_HIGHEST_LIFT * assembly.length / (math.hypot(*shift) or 1), 1)


def collide(one: Body, other: Body) -> bool:
    return bool(one.groups & other.mask and other.groups & one.mask)


def hit_on(body: Body, gap: Gap, distance: float) -> Hit:
    return Hit(body.entity, np.array(gap.point), np.array(gap.normal), distance, body.collider.surface)


def nearest_first(hits: Iterable[Hit | None]) -> list[Hit]:
    return sorted(filter(None, hits), key=lambda hit: (hit.distance, hit.entity))


@lru_cache(maxsize=256)
def _capsule(radius: float, length: float) -> Shape:
    return Shape("capsule", NO_TURN, (radius, length))
