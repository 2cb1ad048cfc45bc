"""Wireframes of collision shapes and joint limits, as `(N, 2, 3)` line segments."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.physics.components import JointLimit
from ecs_gltf.asset.physics.swing_limits import stops_of
from ecs_gltf.physics.backend import Geometry

_X, _Y, _Z = np.eye(3)
_STEP = math.tau / 32
_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], np.float64)
CUBE = _CORNERS[[(a, a | bit) for bit in (1, 2, 4) for a in range(8) if not a & bit]]  # from -1 to 1


def shape_outline(shape: Geometry, triangles: Array | None = None) -> Doubles:
    """Return a shape's wireframe in its own frame. A hull or mesh needs its `(T, 3, 3)` `triangles`."""
    if shape.type == "box":
        return np.asarray(CUBE * shape.sizes, np.float64)
    if triangles is not None:
        edges = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2)
        return edges.reshape(-1, 2, 3).astype(np.float64)
    radius, height = (*shape.sizes, 0)[:2]
    half_axis = _Y * height / 2
    parts = []
    for end in (1, -1):
        parts.append(arc(_X * radius, _Z * radius, 0, math.tau) + end * half_axis)
        for side in (_X, _Z):
            parts.append(arc(side * radius, end * _Y * radius, 0, math.pi) + end * half_axis)
            parts.append(np.array([[end * side * radius - half_axis, end * side * radius + half_axis]]))
    return np.concatenate(parts)


def limit_outline(limit: JointLimit, needle: Doubles) -> Doubles:
    """Return a joint limit's wireframe at a radius of 1, in the node's rest frame.

    `needle` is the direction from `needle_of`.
    """
    axis = limit._unit_axis
    if limit.type == "hinge":
        return _fan(needle, np.cross(axis, needle), limit.min, limit.max)
    side = _perpendicular(axis)
    swing = min(limit.swing, math.pi)
    normal_side = np.cross(axis, side)
    rim = arc(side * math.sin(swing), normal_side * math.sin(swing), 0, math.tau) + axis * math.cos(swing)
    if len(stops := stops_of(limit)):
        rim = _rims(np.vstack([stops, [*axis, math.cos(swing)]]))
    twist = _fan(side, normal_side, *limit.twist_range) / 3
    return np.concatenate([rim, rim[::4] * [[1], [0]], twist])


def _rims(stops: Doubles) -> Doubles:
    """Return the boundary segments of the part of a unit sphere that is inside all `(N, 4)` `stops`.

    Each stop is a unit normal and a level, and keeps the points where `dot(normal, point) >= level`.
    """
    sides = [_perpendicular(normal) * math.sqrt(1 - level**2) for *normal, level in stops]
    circles = [
        arc(side, np.cross(stop[:3], side), 0, math.tau, _STEP / 4) + stop[:3] * stop[3]
        for side, stop in zip(sides, stops, strict=True)
    ]
    rims = np.concatenate(circles)
    kept: Doubles = rims[(rims @ stops[:, :3].T > stops[:, 3] - 1e-6).all(axis=(1, 2))]
    return kept


def needle_of(limit: JointLimit, towards_body: ArrayLike) -> Doubles:
    """Return the unit direction, in node space, of the needle that shows a joint's current angle.

    For a hinge, it is perpendicular to the axis and points towards the body. Otherwise it is the axis.
    """
    axis = limit._unit_axis
    if limit.type != "hinge":
        return axis
    in_plane: Doubles = towards_body - axis * (axis @ np.asarray(towards_body))
    length = float(np.linalg.norm(in_plane))
    return in_plane / length if length > 1e-3 * np.linalg.norm(towards_body) else _perpendicular(axis)


def arc(at_zero: Doubles, at_quarter: Doubles, start: float, end: float, step: float = _STEP) -> Doubles:
    """Return the segments of an arc about the origin, from `start` to `end` radians.

    `at_zero` and `at_quarter` are the circle's points at 0 and at a quarter turn.
    """
    angles = np.linspace(start, end, max(math.ceil((end - start) / step - 1e-9), 1) + 1)[:, None]
    points = np.cos(angles) * at_zero + np.sin(angles) * at_quarter
    return np.stack([points[:-1], points[1:]], axis=1)


def _fan(at_zero: Doubles, at_quarter: Doubles, start: float, end: float) -> Doubles:
    """Return the segments of an arc and of the two radii to its ends."""
    rim = arc(at_zero, at_quarter, start, end)
    return np.concatenate([rim, rim[:1] * [[1], [0]], rim[-1:] * [[0], [1]]])


def _perpendicular(axis: ArrayLike) -> Doubles:
    return quat.rotate(quat.between(_Y, axis), _X)
