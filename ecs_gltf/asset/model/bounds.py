"""Axis-aligned bounding boxes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.asset.frozen import freeze_array


class Bounds(NamedTuple):
    """An axis-aligned bounding box, as its `(3,)` minimum and maximum corners."""

    min: Floats
    max: Floats

    @property
    def center(self) -> Floats:
        """The centre of the box."""
        return np.asarray(self.min / 2 + self.max / 2, np.float32)

    @property
    def size(self) -> Floats:
        """The full extent of the box along each axis."""
        return self.max - self.min


def bounds_of(point_sets: Iterable[Array]) -> Bounds | None:
    """Return the box around several `(N, 3)` arrays of points, or None if all are empty."""
    corners = [c for points in point_sets if len(points) for c in (points.min(0), points.max(0))]
    if not corners:
        return None
    return Bounds(*freeze_array([np.min(corners, 0), np.max(corners, 0)], np.float32))
