"""The cells of a blend space."""

from itertools import combinations, pairwise

import numpy as np

from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.kernels.scene.hierarchy import NONE

# with the points scaled to fit a unit square
_FLAT = 1e-9
_NUDGE = 1e-7


def cells_of(points: Doubles) -> Ints:
    """`(N, 3)`: the Delaunay triangles of `(P, 2)` points, and then edges, whose third is NONE."""
    points = (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() or 1)
    triangles = _triangles(points)
    edges = sorted({edge for triangle in triangles for edge in combinations(triangle, 2)})
    if not triangles:  # They are all on a line.
        order = np.argsort(points[:, np.ptp(points, axis=0).argmax()]).tolist()
        edges = list(pairwise(order))
    return np.array([*triangles, *((*edge, NONE) for edge in edges)], np.int32).reshape(-1, 3)


def _triangles(points: Doubles) -> list[tuple[int, ...]]:
    """Lifted onto a paraboloid, they are the faces that no point is below.

    Four points on one circle, as in any grid, could be cut either way. Uneven nudges choose one.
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
