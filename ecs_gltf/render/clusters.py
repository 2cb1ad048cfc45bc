"""The lists of the lamps that reach each part of the view."""

import math
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.render.clusters import COLUMNS, ROWS, SLICES, Grid, fill_clusters
from ecs_gltf.render.lighting import PLACE, Lights
from ecs_gltf.view.viewpoint import Viewpoint

_DEPTH_RATIO = 100  # at the most, from the first slice to the last


class Clusters(NamedTuple):
    """A frame's grid, and its data as texels."""

    grid: Grid
    ranges: Floats  # (N, 4) each cluster's first index, and its count
    indices: Floats  # (N, 4) lamps


class Clustering:
    """The maker of `Clusters`, which reuses its buffers from frame to frame."""

    def __init__(self) -> None:
        self._ranges = np.zeros((COLUMNS * ROWS * SLICES, 4), np.float32)
        self._indices = np.zeros((0, 4), np.float32)

    def of(self, lights: Lights, viewpoint: Viewpoint, nearest: float, furthest: float) -> Clusters:
        """All that there is to light lies between the depths `nearest` and `furthest`."""
        first = lights.directional_count
        if first == len(lights.lamps):
            return Clusters(Grid(1.0, 1.0, True, 1.0, 0.0), self._ranges[:0], self._indices[:0])
        spheres = np.empty((len(lights.lamps) - first, 4), np.float32)
        spheres[:, :3] = (lights.lamps[first:, PLACE, :3] - viewpoint.position) @ viewpoint.axes * (1, 1, -1)
        spheres[:, 3] = lights.reach[first:]
        end = max(min(furthest, float((spheres[:, 2] + spheres[:, 3]).max())), 1e-20)
        start = min(
            max(nearest, float((spheres[:, 2] - spheres[:, 3]).min()), end / _DEPTH_RATIO), end / 1.01
        )
        width, height = map(float, viewpoint.half)
        grid = Grid(width, height, viewpoint.perspective, start, SLICES / math.log2(end / start))
        while (
            count := fill_clusters(spheres, first, grid, self._ranges, self._indices.reshape(-1))
        ) > self._indices.size:
            self._indices = np.zeros((count // 2 + 1, 4), np.float32)
        return Clusters(grid, self._ranges, self._indices[: count // 4 + 1])
