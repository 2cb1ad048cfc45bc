"""A collider at a world scale: its geometry in metres, and how its mass is spread."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.physics.components import Collider
from ecs_gltf.asset.physics.polyhedra import THINNEST, box_inertia, mass_properties
from ecs_gltf.kernels.physics.tracking import decompose_matrices
from ecs_gltf.physics.backend import Geometry, Vector

NO_TURN = (0.0, 0.0, 0.0, 1.0)
ORIGIN = (0.0, 0.0, 0.0, *NO_TURN)
_CACHE_SIZE = 64  # sizes of one collider


class Part(NamedTuple):
    """One shape of a `Solid`."""

    geometry: Geometry
    pose: Vector  # in its solid's frame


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


def frames_of(matrices: Array) -> Doubles:
    """Decompose column-major matrices into `(N, 3, 4)` rows of position, quaternion and scale."""
    parts = np.empty((len(matrices), 3, 4), np.float32)
    decompose_matrices(np.ascontiguousarray(matrices, np.float32), parts)
    return parts.astype(np.float64)


def composed(outer: Array, inner: Array) -> Doubles:
    """Return the products of `(..., 7)` poses: `inner`, given relative to `outer`, in the space outside."""
    positions = outer[..., :3] + quat.rotate(outer[..., 3:], inner[..., :3])
    return np.concatenate([positions, quat.multiply(outer[..., 3:], inner[..., 3:])], axis=-1)


def relative(base: Array, poses: Array) -> Doubles:
    """Return `(..., 7)` poses relative to the poses `base`."""
    back = quat.inverse(base[..., 3:])
    positions = quat.rotate(back, poses[..., :3] - base[..., :3])
    return np.concatenate([positions, quat.multiply(back, poses[..., 3:])], axis=-1)


def coasted(poses: Doubles, velocities: Doubles, seconds: float) -> Doubles:
    """Return where steady `(N, 6)` velocities take `(N, 7)` poses in a time, which may be negative."""
    spins = np.linalg.norm(velocities[:, 3:], axis=1)
    turns = quat.from_axis_angle(np.where(spins[:, None] > 0, velocities[:, 3:], 1), spins * seconds)
    return np.hstack([poses[:, :3] + velocities[:, :3] * seconds, quat.multiply(turns, poses[:, 3:])])


_made = WeakKeyDictionary[Collider, dict[object, Solid]]()


def make_solid(collider: Collider, scale: tuple[float, ...], *, concave: bool) -> Solid:
    """Return a fitted collider's solid, which instances share. Without `concave`, a mesh becomes a hull."""
    made = _made.setdefault(collider, {})
    key = scale, concave and collider.shape in ("mesh", "compound")
    if key not in made:
        if len(made) > _CACHE_SIZE:
            made.clear()
        if collider.parts:
            parts = [make_solid(part, scale, concave=concave) for part in collider.parts]
            made[key] = combine(parts, [ORIGIN] * len(parts), [part.volume for part in parts])
        else:
            made[key] = _simple(collider, scale, concave)
    return made[key]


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


def _simple(collider: Collider, scale: Sequence[float], concave: bool) -> Solid:
    x, y, z = collider.center or (0, 0, 0)
    center = x * scale[0], y * scale[1], z * scale[2]
    if collider.mesh is None and collider.axis == (0, 1, 0):  # It is the usual case, and needs no numpy.
        return _primitive(collider, [*map(abs, scale)], center)
    axes = quat.to_matrix(quat.between((0, 1, 0), collider.axis)) * np.array(scale)[:, None]
    if collider.mesh is not None:
        return _polyhedron(collider.mesh, axes, center, concave and collider.shape == "mesh")
    stretch = np.linalg.norm(axes, axis=0)
    # These shapes are their own mirror images, so a mirrored frame can be turned back into a proper one.
    axes[:, 0] *= np.sign(np.prod(scale))
    turn = quat.from_matrix(axes / stretch) if collider.size else quat.between((0, 1, 0), axes[:, 1])
    return combine([_primitive(collider, stretch.tolist(), (0, 0, 0))], [(*center, *turn)], [1])


def _primitive(collider: Collider, stretch: Sequence[float], center: Vector) -> Solid:
    if collider.size is not None:
        half = [size * factor / 2 for size, factor in zip(collider.size, stretch, strict=True)]
        least = THINNEST * max(half)
        half = [max(size, least) for size in half]
        part = Part(Geometry("box", tuple(half)), ORIGIN)
        return Solid([part], center, half, math.hypot(*half), 8 * math.prod(half))
    # Round shapes cannot stretch, so they take the largest scale across them.
    r = (collider.radius or 0) * max(stretch if collider.shape == "sphere" else stretch[::2])
    h = (collider.height or 0) * stretch[1]
    part = Part(Geometry(collider.shape, (r,) if collider.shape == "sphere" else (r, h)), ORIGIN)
    return Solid([part], center, (r, r + h / 2, r), r + h / 2, math.pi * r * r * (h + 4 / 3 * r))


def _polyhedron(mesh: MeshData, axes: Doubles, offset: Vector, concave: bool) -> Solid:
    starts = np.cumsum([0, *(len(primitive.positions) for primitive in mesh.primitives)])
    points = np.concatenate([primitive.positions for primitive in mesh.primitives]) @ axes.T + offset
    triangles = np.concatenate(
        [p.triangles + start for p, start in zip(mesh.primitives, starts, strict=False)]
    )
    if np.linalg.det(axes) < 0:  # As in glTF, a mirrored triangle keeps its front.
        triangles = triangles[:, ::-1]
    volume, center, inertia = mass_properties(points, triangles)
    # Exporters split vertices along creases; engines need them joined to see one surface.
    points, joined = np.unique(points - center, axis=0, return_inverse=True)
    geometry = Geometry("convex", points=points)
    if concave and len(triangles):
        geometry = Geometry("mesh", points=points, triangles=joined.reshape(-1)[triangles])
    half = abs(points).max(axis=0).tolist()
    reach = float(np.linalg.norm(points, axis=1).max())
    return Solid([Part(geometry, ORIGIN)], center.tolist(), half, reach, volume, inertia)
