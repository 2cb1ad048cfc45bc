"""Distances between shapes. They are the same on every engine, since none is asked."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.kernels.distance import CHUNK, find_gaps
from ecs_gltf.physics.backend import Pose, Shape

CUBE = np.array([*product((-1.0, 1.0), repeat=3)])
_NO_BOXES = np.zeros((0, 3))
_BITS = 10  # of each coordinate, to sort triangles by


class Gap(NamedTuple):
    """From a surface to a shape. `point` is on the surface, and a negative `distance` is an overlap."""

    distance: float
    point: Sequence[float]
    normal: Sequence[float]  # the way to move the shape, to widen it


class _Core(NamedTuple):
    """A shape is all that is within `radius` of the hull of `points`, or of its triangles."""

    points: Doubles
    radius: float = 0
    boxes: Doubles = _NO_BOXES


class Distances:
    def __init__(self) -> None:
        self._cores = WeakKeyDictionary[Shape, _Core]()
        self._poses, self._work, self._found = np.zeros((2, 7)), np.zeros((8, 3)), np.zeros((64, 7))

    def gaps(self, shape: Shape, at: Pose, surface: Shape, surface_at: Pose, reach: float) -> list[Gap]:
        """Those within `reach`: one to a convex surface, or one to each triangle. `shape` is convex."""
        one, other = self._core(shape), self._core(surface)
        self._poses[0], self._poses[1], around = at, surface_at, one.radius + other.radius
        given = one.points, other.points, other.boxes, self._poses, float(reach + around), self._work
        while (count := find_gaps(*given, self._found)) > len(self._found):
            self._found = np.zeros((2 * count, 7))
        r = other.radius
        return [
            Gap(distance - around, (x + i * r, y + j * r, z + k * r), (i, j, k))
            for distance, x, y, z, i, j, k in self._found[:count].tolist()
        ]

    def _core(self, shape: Shape) -> _Core:
        if (core := self._cores.get(shape)) is None:
            core = self._cores[shape] = _core_of(shape)
        return core


def _core_of(shape: Shape) -> _Core:
    if shape.type == "box":
        return _Core(CUBE * shape.sizes)
    if shape.points is None:
        half = sum(shape.sizes[1:]) / 2
        return _Core(np.array([(0.0, 0, -half), (0, 0, half)]), shape.sizes[0])
    points = np.array(shape.points, np.float64, order="C")
    if shape.triangles is None:
        return _Core(points)
    corners = points[shape.triangles]
    corners = corners[_z_order(corners.mean(axis=1))].reshape(-1, 3)
    starts = np.arange(0, len(corners), 3 * CHUNK)
    boxes = np.hstack([np.minimum.reduceat(corners, starts), np.maximum.reduceat(corners, starts)])
    return _Core(corners, 0, boxes.reshape(-1, 3))


def _z_order(points: Doubles) -> Array:
    """Neighbours in it are mostly neighbours in space."""
    spread = points - points.min(axis=0)
    cells = (spread * ((2**_BITS - 1) / (spread.max() or 1))).astype(np.int64)
    return np.argsort(sum((cells >> bit & 1) @ (1, 2, 4) << 3 * bit for bit in range(_BITS)), kind="stable")
