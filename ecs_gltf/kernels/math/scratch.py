"""Small arrays on a kernel's own stack, so that threads need share no working memory.

The length must be a constant. An array is not cleared, and lasts until the function that made it returns:
pass it down, but never return it.
"""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.np.arrayobj import populate_array

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.kernels.math.simd import Generator, define

_VECTORS = types.Array(types.float32, 2, "C")
_POINTS = types.Array(types.float64, 2, "C")


def _allocator(kind: Any, width: int) -> Generator:
    def emit(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
        rows = kinds[0].literal_value
        size = kind.dtype.bitwidth // 8
        data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=rows * width)
        numbers = rows, width, width * size, size
        *shape, row_bytes, item_bytes = (context.get_constant(types.intp, number) for number in numbers)
        array = context.make_array(kind)(context, builder)
        populate_array(array, data, shape, [row_bytes, item_bytes], item_bytes, meminfo=None)
        return array._getvalue()

    return emit


@define(_VECTORS, (types.IntegerLiteral,), _allocator(_VECTORS, 4))
def scratch_vectors(count: int) -> Floats:
    """Return a `(count, 4)` float32 array."""
    return np.empty((count, 4), np.float32)


@define(_POINTS, (types.IntegerLiteral,), _allocator(_POINTS, 3))
def scratch_points(count: int) -> Doubles:
    """Return a `(count, 3)` float64 array."""
    return np.empty((count, 3))
