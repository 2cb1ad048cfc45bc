"""The triangles of each kind of collision shape, for baking."""

import math
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.polyhedra import CUBE_CORNERS, hull_faces
from ecs_gltf.physics.backend import Geometry

_TOP = np.array([[(-1, 0, -1), (-1, 0, 1), (1, 0, 1)], [(-1, 0, -1), (1, 0, 1), (1, 0, -1)]], np.float64)
_SIDES = 16
_ARC = np.linspace(0, math.pi / 2, 5)
_HULL_CORNERS = 128  # A hull with more is drawn through those that stand out furthest.

_known = WeakKeyDictionary[Geometry, Doubles]()


def triangles_of(geometry: Geometry) -> Doubles:
    """Return the `(T, 3, 3)` outward triangles of a shape in its own frame. A plane has only its top."""
    if geometry not in _known:
        _known[geometry] = _triangulate(geometry)
    return _known[geometry]


def _triangulate(geometry: Geometry) -> Doubles:
    sizes = geometry.sizes
    if geometry.type == "box":
        return _cube() * sizes
    if geometry.type == "plane":
        return np.multiply(_TOP, sizes)
    if geometry.type == "cylinder":
        bottom, height, top = sizes
        return _lathe(np.array([0, bottom, top, 0]), np.array([-1, -1, 1, 1]) * height / 2)
    if geometry.points is None:
        radii = sizes[0] * np.cos(_ARC)
        heights = sizes[0] * np.sin(_ARC) + sum(sizes[1:]) / 2
        return _lathe(np.concatenate([radii[::-1], radii]), np.concatenate([-heights[::-1], heights]))
    if geometry.triangles is not None:
        return np.asarray(geometry.points[geometry.triangles], np.float64)
    points = np.asarray((geometry.thickened or geometry).points, np.float64)
    if len(points) > _HULL_CORNERS:
        directions = (
            np.random.default_rng(0).normal(size=(3, _HULL_CORNERS)) / geometry.extents.clip(1e-6)[:, None]
        )
        points = points[np.unique((points @ directions).argmax(axis=0))]
    faces = hull_faces(points, _HULL_CORNERS + 1)
    return np.zeros((0, 3, 3)) if faces is None else faces


@cache
def _cube() -> Doubles:
    return np.asarray(hull_faces(CUBE_CORNERS, 8))


def _lathe(radii: Doubles, heights: Doubles) -> Doubles:
    """Return a profile from the bottom up, turned about Y. Its flat sides lie outside the true circle."""
    angles = np.linspace(0, math.tau, _SIDES + 1)
    ring = np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)]) / math.cos(math.pi / _SIDES)
    grid = radii[:, None, None] * ring + heights[:, None, None] * (0, 1, 0)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
