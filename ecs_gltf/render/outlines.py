"""Wireframes of collision shapes and of limits, as `(N, 2, 3)` line segments."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.physics.components import JointLimit
from ecs_gltf.asset.physics.constraint import AxisLimit
from ecs_gltf.asset.physics.polyhedra import CUBE_CORNERS, hull_faces
from ecs_gltf.asset.physics.swing_limits import stops_of
from ecs_gltf.physics.backend import Geometry

_X, _Y, _Z = np.eye(3)
_STEP = math.tau / 32
_GRID = 10  # metres that a plane is drawn to
_FURTHEST = 4  # times its size: how far an open limit is drawn
_MAX_CORNERS = 128
CUBE = CUBE_CORNERS[[(a, a | bit) for bit in (1, 2, 4) for a in range(8) if not a & bit]]  # from -1 to 1


def shape_outline(shape: Geometry) -> Doubles:
    """Return a shape's wireframe in its own frame. A plane is a grid around its origin."""
    if shape.type == "box":
        return np.asarray(CUBE * shape.sizes, np.float64)
    if shape.type == "plane":
        lines = np.array([[(at, 0, -_GRID), (at, 0, _GRID)] for at in range(-_GRID, _GRID + 1)], np.float64)
        return np.concatenate([lines, lines[:, :, ::-1], [(0 * _Y, _Y)]])
    if shape.points is not None:
        corners = (
            shape.points[shape.triangles] if shape.type == "mesh" else hull_faces(shape.points, _MAX_CORNERS)
        )
        return CUBE * shape.extents / 2 if corners is None else triangle_outline(corners)
    bottom, height, top = shape.sizes if shape.type == "cylinder" else (*shape.sizes, 0)[:2] + shape.sizes[:1]
    parts = []
    for end, radius in ((1, top), (-1, bottom)):
        middle = end * _Y * height / 2
        parts.append(arc(_X * radius, _Z * radius, 0, math.tau) + middle)
        for side in (_X, _Z):
            if shape.type != "cylinder":
                parts.append(arc(side * radius, end * _Y * radius, 0, math.pi) + middle)
            parts.append(
                np.array([[end * side * bottom - _Y * height / 2, end * side * top + _Y * height / 2]])
            )
    return np.concatenate(parts)


def triangle_outline(corners: Array) -> Doubles:
    """Return the edges of `(T, 3, 3)` triangles."""
    return np.stack([corners, np.roll(corners, 1, axis=1)], axis=2).reshape(-1, 2, 3).astype(np.float64)


def axis_limit_outline(limit: AxisLimit, size: float) -> Doubles:
    """Return a limit's wireframe in its constraint's first frame, with arcs of radius `size`."""
    axes = [np.eye(3)[index % 3] for index in limit._indices]
    furthest = math.pi if limit._is_angular else _FURTHEST * size
    least, most = np.nan_to_num([limit.min or 0, limit.max or 0], posinf=furthest, neginf=-furthest).tolist()
    if len(axes) == 1:
        at_zero = np.roll(axes[0], 1) * size
        if limit._is_angular:
            return _fan(at_zero, np.cross(axes[0], at_zero), least, most)
        ticks = [(end * axes[0] - at_zero / 4, end * axes[0] + at_zero / 4) for end in (least, most)]
        return np.array([(least * axes[0], most * axes[0]), *ticks])
    if limit._is_angular and len(axes) == 2:
        rim = size * (arc(axes[0], axes[1], 0, math.tau) * math.sin(most) + (1 - sum(axes)) * math.cos(most))
        return np.concatenate([rim, rim[::8] * [[1], [0]]])
    # A sphere as large as a rope is long would hide the scene, so only a round limit in a plane is shown.
    return arc(axes[0], axes[1], 0, math.tau) * most if len(axes) == 2 else np.zeros((0, 2, 3))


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
