"""`Solid`: a collider at a world scale, with its geometry in metres and the spread of its mass."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.polyhedra import box_inertia
from ecs_gltf.marks import shared
from ecs_gltf.physics.backend import NO_TURN, Geometry, Vector
from ecs_gltf.physics.poses import composed


class Part(NamedTuple):
    """One shape of a `Solid`."""

    geometry: Geometry
    pose: Vector  # in its solid's frame


@shared
@dataclass(eq=False, slots=True)
class Solid:
    """A scaled collider's shapes, in a frame at its centre of mass with the axes of its node."""

    parts: Sequence[Part]
    center: Vector  # in the node's unscaled frame
    half: Vector  # the half extents of a box about the centre
    reach: float  # from the centre to the furthest point
    volume: float
    given_inertia: Doubles | None = None
    settings: dict[Any, Any] = field(default_factory=dict)  # of the bodies that have been made of it

    @property
    def inertia(self) -> Doubles:
        """The `(3, 3)` inertia per kilogram. Most solids never move, so a primitive's is found on demand."""
        if self.given_inertia is not None:
            return self.given_inertia
        geometry = self.parts[0].geometry
        if geometry.type == "box":
            return box_inertia(np.array(geometry.sizes))
        r, h = (*geometry.sizes, 0)[:2]
        tube = h / (h + 4 / 3 * r)  # its share of the mass
        about = r * r * (tube / 2 + (1 - tube) * 0.4)
        across = tube * (h * h / 12 + r * r / 4) + (1 - tube) * (0.4 * r * r + h * h / 4 + 3 * h * r / 8)
        return np.diag([across, about, across])


def combine(solids: Sequence[Solid], poses: Sequence[Vector], weights: Sequence[float]) -> Solid:
    """Merge solids into one, given the pose of each solid's node and its relative mass."""
    frames = composed(np.array(poses), np.array([(*solid.center, *NO_TURN) for solid in solids]))
    shares = np.divide(weights, sum(weights))
    center = shares @ frames[:, :3]
    frames[:, :3] -= center
    inertia = np.zeros((3, 3))
    half = np.zeros(3)
    parts = []
    for solid, frame, axes, share in zip(solids, frames, quat.to_matrix(frames[:, 3:]), shares, strict=True):
        arm = frame[:3]
        inertia += share * (axes @ solid.inertia @ axes.T + (arm @ arm) * np.eye(3) - np.outer(arm, arm))
        half = np.maximum(half, abs(arm) + abs(axes) @ solid.half)
        parts += [Part(part.geometry, composed(frame, np.array(part.pose)).tolist()) for part in solid.parts]
    reach = (np.linalg.norm(frames[:, :3], axis=1) + [solid.reach for solid in solids]).max()
    return Solid(parts, center.tolist(), half.tolist(), reach, sum(solid.volume for solid in solids), inertia)


def recentred(solid: Solid, center: Vector) -> Solid:
    """Return a solid with the same shapes and inertia, whose centre of mass is at another point."""
    shift = np.subtract(solid.center, center)
    parts = [Part(geometry, [*(shift + pose[:3]).tolist(), *pose[3:]]) for geometry, pose in solid.parts]
    reach = solid.reach + float(np.linalg.norm(shift))
    return Solid(parts, center, (abs(shift) + solid.half).tolist(), reach, solid.volume, solid.inertia)
