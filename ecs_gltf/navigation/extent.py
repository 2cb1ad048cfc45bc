"""How far a level reaches. An *area* is `(2, 2)`: the least and the greatest X and Z."""

import math
from collections.abc import Sequence

import numpy as np

from ecs_gltf.arrays import Doubles

MAX_CELLS = 100_000_000  # with scenery
_MAX_ACROSS = 200_000  # cells from end to end
NOWHERE = np.array([(np.inf, np.inf), (-np.inf, -np.inf)])
_OUTWARDS = np.array([[-1.0], [1.0]])
_PLANE = 50.0  # metres from its origin that an endless plane is baked for, at least
_AROUND = 10.0  # and beyond all else


def area_of(points: Doubles) -> Doubles:
    """Return the area of one or more `(N, 3)` points."""
    x, _, z = points.T
    return np.array([(x.min(), z.min()), (x.max(), z.max())])


def around(areas: Sequence[Doubles]) -> Doubles:
    stacked = np.array([NOWHERE, *areas])
    return np.array([stacked[:, 0].min(axis=0), stacked[:, 1].max(axis=0)])


def common(a: Doubles, b: Doubles) -> Doubles:
    return np.array([np.maximum(a[0], b[0]), np.minimum(a[1], b[1])])


def with_planes(area: Doubles, origins: Sequence[Doubles]) -> Doubles:
    """Return the area for which to bake endless planes, whose origins are given, among other scenery."""
    return around([area + _AROUND * _OUTWARDS, *(origin[::2] + _PLANE * _OUTWARDS for origin in origins)])


def size_of(area: Doubles) -> float:
    """Return an area's square metres."""
    return float((area[1] - area[0]).clip(0).prod())


def check_size(area: Doubles, covered: float, cell: float) -> None:
    """Raise `ValueError` if an area, of which at most `covered` square metres have scenery, is too large."""
    across, along = (area[1] - area[0]).clip(0).tolist()
    enough = max(math.sqrt(min(across * along, covered) / MAX_CELLS), max(across, along) / _MAX_ACROSS)
    if enough > cell:
        unit = 10 ** (math.floor(math.log10(enough)) - 1)
        rounded = math.ceil(enough / unit * 1.001) * unit
        raise ValueError(
            f"a level of {across:,.0f} by {along:,.0f} m has too many cells of {cell:.3g} m: "
            f"bake with cell_size={rounded:.3g} or more, or a part of it with bounds="
        )
