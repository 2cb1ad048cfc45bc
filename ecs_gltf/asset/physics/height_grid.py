"""The samples of a height field, and the triangles between them."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array
from ecs_gltf.asset.frozen import freeze_array
from ecs_gltf.marks import shared

MAX_SAMPLES = 1025 * 1025


@shared
class HeightGrid:
    """A read-only grid of heights, with rows along Z and columns along X. It is equal only to itself."""

    def __init__(self, heights: ArrayLike) -> None:
        try:
            self.heights = freeze_array(heights, np.float32)
        except (TypeError, ValueError):
            self.heights = np.zeros(0)
        if self.heights.ndim != 2 or min(self.heights.shape) < 2 or not np.isfinite(self.heights).all():
            raise ValueError("Collider.heights must be a grid of finite numbers, of at least 2 by 2")
        if self.heights.size > MAX_SAMPLES:
            raise ValueError(f"Collider.heights has more than {MAX_SAMPLES:,} samples: split it into tiles")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.heights, dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return HeightGrid, (self.heights,)

    @cached_property
    def points(self) -> Array:
        """The `(N, 3)` samples, from -0.5 to 0.5 along X and Z."""
        z, x = np.meshgrid(*(np.linspace(-0.5, 0.5, count) for count in self.heights.shape), indexing="ij")
        return np.stack([x, self.heights, z], axis=-1).reshape(-1, 3)

    @cached_property
    def triangles(self) -> Array:
        """The `(T, 3)` indices into `points` of two upward triangles for each cell."""
        at = np.arange(self.heights.size).reshape(self.heights.shape)
        corners = at[:-1, :-1], at[1:, :-1], at[:-1, 1:], at[:-1, 1:], at[1:, :-1], at[1:, 1:]
        return np.stack(corners, axis=-1).reshape(-1, 3)
