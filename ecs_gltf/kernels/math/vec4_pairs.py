"""`Pair`: two `Vec4` side by side, in one 256-bit register where the processor has those.

It halves the instructions of a matrix product. Kernels use `+` and `*` on it, and the functions below.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import types

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.math.simd import (
    VEC4,
    Generator,
    Vec4,
    Vec4Type,
    VectorType,
    arithmetic,
    define,
    emit_store,
    loader,
)

Pair: TypeAlias = Any

_LANES = ir.VectorType(ir.FloatType(), 8)


class _PairType(VectorType):
    lanes = _LANES


_PAIR = _PairType()


def _shuffle(*lanes: int) -> Generator:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return lambda context, builder, kinds, values: builder.shuffle_vector(values[0], values[-1], order)


def _emit_spread(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    # The lane is a constant once this is inlined, and LLVM then makes one shuffle of it all.
    pair, lane = values
    result = ir.Constant(_LANES, ir.Undefined)
    for place in range(8):
        value = builder.extract_element(pair, builder.add(lane, lane.type(place & 4)))
        result = builder.insert_element(result, value, ir.IntType(32)(place))
    return result


define(_PAIR, (_PairType, _PairType), arithmetic("fadd"))(operator.add)
define(_PAIR, (_PairType, _PairType), arithmetic("fmul"))(operator.mul)


@define(_PAIR, (Vec4Type, Vec4Type), _shuffle(*range(8)))
def join(a: Vec4, b: Vec4) -> Pair:
    return np.concatenate([a, b])


@define(_PAIR, (Vec4Type,), _shuffle(0, 1, 2, 3, 0, 1, 2, 3))
def duplicate(v: Vec4) -> Pair:
    """Return a pair with `v` in both halves."""
    return np.concatenate([v, v])


@define(VEC4, (_PairType,), _shuffle(0, 1, 2, 3))
def left(pair: Pair) -> Vec4:
    return pair[:4]


@define(VEC4, (_PairType,), _shuffle(4, 5, 6, 7))
def right(pair: Pair) -> Vec4:
    return pair[4:]


@define(_PAIR, (_PairType, types.Integer), _emit_spread)
def splat_lane(pair: Pair, lane: int) -> Pair:
    """Return a pair in which each half is filled with that half's own `lane`."""
    return pair[lane::4].repeat(4)


@define(_PAIR, (types.Array, types.Integer), loader(_LANES))
def load_pair(array: Array, index: int) -> Pair:
    """Return the groups of four floats at `index` and `index + 1` of a contiguous array."""
    return array.reshape(-1)[4 * index : 4 * index + 8].copy()


@define(types.none, (types.Array, types.Integer, _PairType), emit_store)
def store_pair(array: Array, index: int, value: Pair) -> None:
    array.reshape(-1)[4 * index : 4 * index + 8] = value
