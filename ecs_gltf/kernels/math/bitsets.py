"""Fast searches for the few bits or flags that are set among many."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.math.simd import Vec4, Vec4Type, define

CHUNK = 32  # A column of flags must be a multiple of this long.


def _emit_lowest_bit(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.cttz(context.cast(builder, values[0], kinds[0], types.int64), ir.IntType(1)(1))


def _emit_chunk(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    lanes = ir.VectorType(ir.IntType(8), CHUNK)
    index = context.cast(builder, values[1], kinds[1], types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, builder.sdiv(array.nitems, index.type(CHUNK)))
    flags = builder.load(builder.gep(builder.bitcast(array.data, lanes.as_pointer()), [index]), align=1)
    bits = builder.bitcast(builder.icmp_unsigned("!=", flags, lanes(None)), ir.IntType(CHUNK))
    return builder.zext(bits, ir.IntType(64))


def _emit_at_most(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<=", *values), ir.IntType(4)), ir.IntType(64))


@define(types.int64, (Vec4Type, Vec4Type), _emit_at_most)
def lanes_at_most(a: Vec4, b: Vec4) -> int:
    """Return a bit for each lane in which `a` is no greater than `b`."""
    return int((a <= b) @ (1, 2, 4, 8))


@define(types.int64, (types.Integer,), _emit_lowest_bit)
def lowest_bit(word: int) -> int:
    """Return the index of the lowest set bit of a 64-bit word, which must not be 0."""
    return (int(word) & -int(word)).bit_length() - 1


@define(types.int64, (types.Array, types.Integer), _emit_chunk)
def _chunk(flags: Array, index: int) -> int:
    """Return the `index`-th run of CHUNK flags as the bits of an integer."""
    return int(flags.reshape(-1, CHUNK)[index] @ (1 << np.arange(CHUNK)))


@inline
def next_flagged(flags: Array, row: int, end: int) -> int:
    """Return the first flagged row from `row` on. A result of `end` or more means none before `end`."""
    while row < end:
        bits = _chunk(flags, row // CHUNK) >> row % CHUNK
        if bits:
            return row + lowest_bit(bits)
        row += CHUNK - row % CHUNK
    return end
