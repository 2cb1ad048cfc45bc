"""A collider at a world scale: its shape in metres, and how its mass is spread."""

import math
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.mesh import MeshData
from ecs_gltf.asset.physics import Collider
from ecs_gltf.physics.backend import Shape

NO_TURN = np.array([0.0, 0.0, 0.0, 1.0])
_Z_TO_Y = quat.from_axis_angle((1, 0, 0), -math.pi / 2)
# A flat box or hull is given this much of its width as depth, so that it has a volume.
_THINNEST = 1e-4
_REMEMBERED = 64  # sizes of one collider


class Solid(NamedTuple):
    shapes: tuple[Shape, ...]
    center: Doubles  # of mass, in the node's unscaled frame
    rotation: Doubles  # from the body's frame to the node's unscaled frame
    volume: float
    inertia: Doubles  # about the body's axes, per kilogram
    reach: float  # from the centre to the furthest point

    def along(self, axis_node: Doubles) -> "Solid":
        """The same solid in a frame whose Z is `axis_node`. Products of inertia are dropped."""
        turn = quat.between((0, 0, 1), quat.rotate(quat.inverse(self.rotation), axis_node))
        return self._replace(
            shapes=tuple(_moved(shape, quat.inverse(turn), np.zeros(3)) for shape in self.shapes),
            rotation=quat.multiply(self.rotation, turn),
            inertia=self.inertia @ quat.to_matrix(turn) ** 2,
        )


_made = WeakKeyDictionary[Collider, dict[object, Solid]]()


def make_solid(collider: Collider, scale: Doubles, *, concave: bool, z_axis: Doubles | None = None) -> Solid:
    """`collider` is fitted. Triangles are kept only if `concave`: moving ones need a hull.

    Instances share the result, and so do the engine's shapes, since rounding takes out float noise.
    """
    factors = tuple(float(f"{factor:.5g}") for factor in scale.tolist())
    axis = None if z_axis is None else tuple(z_axis.round(5).tolist())
    made, key = _made.setdefault(collider, {}), (factors, concave, axis)
    if key not in made:
        if len(made) > _REMEMBERED:
            made.clear()
        solids = [_simple(part, np.array(factors), concave) for part in collider.parts or [collider]]
        solid = _compound(solids) if collider.parts else solids[0]
        made[key] = solid if axis is None else solid.along(np.array(axis))
    return made[key]


def _moved(shape: Shape, turn: Doubles, shift: Doubles) -> Shape:
    position = tuple((quat.rotate(turn, shape.position) + shift).tolist())
    return replace(shape, rotation=quat.multiply(turn, shape.rotation), position=position)


def _compound(parts: list[Solid]) -> Solid:
    """Of one density throughout, and in its principal frame."""
    volumes = np.array([part.volume for part in parts])
    shares, inertia = volumes / volumes.sum(), np.zeros((3, 3))
    center = shares @ [part.center for part in parts]
    for part, share in zip(parts, shares, strict=True):
        axes, arm = quat.to_matrix(part.rotation), part.center - center
        inertia += share * (axes * part.inertia @ axes.T + (arm @ arm) * np.eye(3) - np.outer(arm, arm))
    moments, frame = np.linalg.eigh(inertia)
    frame[:, 0] *= np.sign(np.linalg.det(frame))
    turn = quat.from_matrix(frame)
    shapes = [
        _moved(
            part.shapes[0], quat.multiply(quat.inverse(turn), part.rotation), (part.center - center) @ frame
        )
        for part in parts
    ]
    reach = max(float(np.linalg.norm(part.center - center)) + part.reach for part in parts)
    return Solid(tuple(shapes), center, turn, volumes.sum(), moments, reach)


def _simple(collider: Collider, scale: Doubles, concave: bool) -> Solid:
    center = np.multiply(collider.center or 0, scale)
    turn = NO_TURN if collider.axis == (0, 1, 0) else quat.between((0, 1, 0), collider.axis)
    axes = quat.to_matrix(turn) * scale[:, None]  # the shape's own, scaled
    if collider.mesh is not None:
        return _polyhedron(collider.mesh, axes, center, concave and collider.shape == "mesh")

    stretch = np.linalg.norm(axes, axis=0)
    if collider.size is not None:
        half = np.multiply(collider.size, stretch) / 2
        half = np.maximum(half, _THINNEST * half.max())
        # A box is its own mirror image, so a mirrored frame can be turned back into a proper one.
        axes[:, 0] *= np.sign(np.prod(scale))
        turn = turn if turn is NO_TURN else quat.from_matrix(axes / stretch)
        shape = Shape("box", NO_TURN, tuple(half.tolist()))
        return Solid((shape,), center, turn, 8 * half.prod(), _box_inertia(half), math.hypot(*half))

    # Round shapes cannot stretch, so they take the largest scale across them.
    assert collider.radius is not None
    if collider.shape == "sphere":
        r = collider.radius * float(stretch.max())
        return Solid(
            (Shape("sphere", NO_TURN, (r,)),),
            center,
            NO_TURN,
            4 / 3 * math.pi * r**3,
            np.full(3, 0.4 * r * r),
            r,
        )
    r, h = (collider.radius * float(max(stretch[0], stretch[2])), (collider.height or 0) * float(stretch[1]))
    tube, caps = math.pi * r * r * h, 4 / 3 * math.pi * r**3
    about = tube * r * r / 2 + caps * 0.4 * r * r
    across = tube * (h * h / 12 + r * r / 4) + caps * (0.4 * r * r + h * h / 4 + 3 * h * r / 8)
    turn = _Z_TO_Y if turn is NO_TURN else quat.between((0, 0, 1), axes[:, 1])
    inertia = np.array([across, across, about]) / (tube + caps)
    return Solid((Shape("capsule", NO_TURN, (r, h)),), center, turn, tube + caps, inertia, r + h / 2)


def _box_inertia(half: Doubles) -> Doubles:
    inertia: Doubles = (half @ half - half**2) / 3
    return inertia


def _polyhedron(mesh: MeshData, axes: Doubles, offset: Doubles, concave: bool) -> Solid:
    starts = np.cumsum([0, *(len(primitive.positions) for primitive in mesh.primitives)])
    points = np.concatenate([primitive.positions for primitive in mesh.primitives]) @ axes.T + offset
    triangles = np.concatenate(
        [p.triangles + start for p, start in zip(mesh.primitives, starts, strict=False)]
    )
    if np.linalg.det(axes) < 0:  # As in glTF, a mirrored triangle keeps its front.
        triangles = triangles[:, ::-1]
    center, turn, volume, inertia = _mass_properties(points, triangles)
    # Exporters split vertices along creases; engines need them joined to see one surface.
    points, joined = np.unique(quat.rotate(quat.inverse(turn), points - center), axis=0, return_inverse=True)
    if concave and len(triangles):
        shape = Shape("mesh", NO_TURN, points=points, triangles=joined.reshape(-1)[triangles])
    else:
        shape = Shape("convex", NO_TURN, points=points)
    return Solid((shape,), center, turn, volume, inertia, float(np.linalg.norm(points, axis=1).max()))


def _mass_properties(points: Doubles, triangles: Array) -> tuple[Doubles, Doubles, float, Doubles]:
    """Centre, principal frame, volume and inertia of a closed mesh, or else of its bounding box.

    It sums the signed tetrahedra between each triangle and the middle.
    """
    middle, half = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0) / 2
    half = np.maximum(half, _THINNEST * half.max())
    corners = (points - middle)[triangles]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    volumes = np.einsum("ti,ti->t", areas, corners[:, 0]) / 6
    volume = volumes.sum()
    closed = np.linalg.norm(areas.sum(axis=0)) <= 1e-3 * np.linalg.norm(areas, axis=1).sum()
    if closed and abs(volume) > 0.01 * 8 * half.prod():
        sums = corners.sum(axis=1)
        center = volumes @ sums / (4 * volume)
        second = np.einsum("t,tki,tkj->ij", volumes, corners, corners) + np.einsum(
            "t,ti,tj->ij", volumes, sums, sums
        )
        spreads, frame = np.linalg.eigh(second / (20 * volume) - np.outer(center, center))
        if spreads.min() > 0:
            frame[:, 0] *= np.sign(np.linalg.det(frame))
            return middle + center, quat.from_matrix(frame), abs(volume), spreads.sum() - spreads
    return middle, NO_TURN, 8 * half.prod(), _box_inertia(half)
