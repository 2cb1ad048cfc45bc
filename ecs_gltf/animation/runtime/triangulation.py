"""Triangulates the points of a blend space."""

from itertools import combinations, pairwise

import numpy as np

from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.kernels.scene.hierarchy import NONE

# Both tolerances are for points that are scaled to fit a unit square.
_FLAT = 1e-9
_NUDGE = 1e-7


def cells_of(points: Doubles) -> Ints:
    """Return `(N, 3)` indices into `(P, 2)` points: Delaunay triangles, then edges as `(a, b, NONE)`.

    Collinear points give only the edges between neighbours.
    """
    points = (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    triangles = _triangles(points)
    edges = sorted({edge for triangle in triangles for edge in combinations(triangle, 2)})
    if not triangles:  # The points are collinear.
        order = np.argsort(points[:, np.ptp(points, axis=0).argmax()]).tolist()
        edges = list(pairwise(order))
    return np.array([*triangles, *((*edge, NONE) for edge in edges)], np.int32).reshape(-1, 3)


def _triangles(points: Doubles) -> list[tuple[int, ...]]:
    """Return the Delaunay triangles: the faces of the lower hull of the points, lifted onto a paraboloid.

    Four points on one circle, as in any grid, could be cut either way. Uneven nudges break the tie.
    """
    corners = np.array(list(combinations(range(len(points)), 3)), np.intp).reshape(-1, 3)
    nudges = _NUDGE * np.random.default_rng(0).random(len(points))
    lifted = np.column_stack([points, (points**2).sum(axis=1) + nudges])
    a, b, c = lifted[corners].swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    normals *= np.sign(normals[:, 2:])
    heights = lifted @ normals.T - (a * normals).sum(axis=1)
    heights[corners.T, np.arange(len(corners))] = 0
    return list(map(tuple, corners[(normals[:, 2] > _FLAT) & (heights >= 0).all(axis=0)].tolist()))
