"""Sorts lamps into the cells of a grid over the view, so that a pixel visits only those that can reach it.

It follows Olsson, Billeter and Assarsson, "Clustered Deferred and Forward Shading", 2012.
"""

import math
from typing import NamedTuple

from ecs_gltf.kernels.array_types import Floats1, Floats2
from ecs_gltf.kernels.jit import inline, kernel

COLUMNS, ROWS, SLICES = 16, 9, 24
_FIRST, _COUNT = range(2)


class Grid(NamedTuple):
    """A view's grid. A depth is in slice `log2(depth / start) * density`, or the nearest that there is."""

    half_width: float
    half_height: float
    perspective: bool
    start: float
    density: float


@inline
def _slice_at(grid: Grid, depth: float) -> int:
    return int(min(math.log2(max(depth / grid.start, 1.0)) * grid.density, SLICES - 1))


@inline
def _cells(centre: float, radius: float, nearest: float, furthest: float, count: int) -> range:
    """Return the cells across the screen that a span covers, where half of that is so wide at two depths."""
    low = min((centre - radius) / nearest, (centre - radius) / furthest)
    high = max((centre + radius) / nearest, (centre + radius) / furthest)
    first = min(max((low + 1) / 2 * count, 0.0), count)
    return range(int(first), int(max(min((high + 1) / 2 * count + 1, count), 0.0)))


@kernel
def fill_clusters(spheres: Floats2, first_lamp: int, grid: Grid, clusters: Floats2, indices: Floats1) -> int:
    """Write each cluster's first index and count, and the lamps' `indices`. Return how many those are.

    `spheres` has each lamp's right, up, depth and reach. If there are more indices than fit, none is written.
    """
    clusters[:] = 0
    total = 0
    for is_writing in (False, True):
        for lamp in range(len(spheres)):
            x, y, depth, reach = spheres[lamp, 0], spheres[lamp, 1], spheres[lamp, 2], spheres[lamp, 3]
            for layer in range(_slice_at(grid, depth - reach), _slice_at(grid, depth + reach) + 1):
                front = (
                    max(grid.start * 2 ** (layer / grid.density), depth - reach) if layer else depth - reach
                )
                back = depth + reach
                if layer < SLICES - 1:
                    back = min(grid.start * 2 ** ((layer + 1) / grid.density), back)
                radius = math.sqrt(max(reach**2 - max(front - depth, depth - back, 0.0) ** 2, 0.0))
                front = max(front, 1e-20) if grid.perspective else 1.0
                back = max(back, 1e-20) if grid.perspective else 1.0
                for row in _cells(y, radius, front * grid.half_height, back * grid.half_height, ROWS):
                    for column in _cells(x, radius, front * grid.half_width, back * grid.half_width, COLUMNS):
                        cluster = (layer * ROWS + row) * COLUMNS + column
                        if is_writing:
                            indices[int(clusters[cluster, _FIRST] + clusters[cluster, _COUNT])] = (
                                first_lamp + lamp
                            )
                        clusters[cluster, _COUNT] += 1
        for cluster in range(0 if is_writing else len(clusters)):
            clusters[cluster, _FIRST] = total
            total += int(clusters[cluster, _COUNT])
            clusters[cluster, _COUNT] = 0
        if total > len(indices):
            break
    return total
