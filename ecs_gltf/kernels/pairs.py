"""`Pair`: two `Vec4` side by side, in one 256-bit register where the processor has those.

It halves the instructions of a matrix product. Kernels use `+` and `*` on it, and the functions below.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import models, register_model

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.simd import VEC4, Generator, Vec4, Vec4Type, address_of, define

Pair: TypeAlias = Any

_LANES = ir.VectorType(ir.FloatType(), 8)


class _PairType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Pair")


_PAIR = _PairType()
register_model(_PairType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LANES))


def _shuffle(*lanes: int) -> Generator:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return lambda context, builder, kinds, values: builder.shuffle_vector(values[0], values[-1], order)


def _arithmetic(instruction: str) -> Generator:
    return lambda context, builder, kinds, values: getattr(builder, instruction)(*values, flags=("contract",))


def _emit_spread(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    # The lane is a constant once this is inlined, and LLVM then makes one shuffle of it all.
    pair, lane = values
    result = ir.Constant(_LANES, ir.Undefined)
    for place in range(8):
        value = builder.extract_element(pair, builder.add(lane, lane.type(place & 4)))
        result = builder.insert_element(result, value, ir.IntType(32)(place))
    return result


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.bitcast(address_of(context, builder, kinds, values, 2), _LANES.as_pointer())


def _emit_load(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, kinds, values), align=4)


def _emit_store(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, kinds, values), align=4)
    return context.get_dummy_value()


define(_PAIR, (_PairType, _PairType), _arithmetic("fadd"))(operator.add)
define(_PAIR, (_PairType, _PairType), _arithmetic("fmul"))(operator.mul)


@define(_PAIR, (Vec4Type, Vec4Type), _shuffle(*range(8)))
def join(a: Vec4, b: Vec4) -> Pair:
    return np.concatenate([a, b])


@define(VEC4, (_PairType,), _shuffle(0, 1, 2, 3))
def left(pair: Pair) -> Vec4:
    return pair[:4]


@define(VEC4, (_PairType,), _shuffle(4, 5, 6, 7))
def right(pair: Pair) -> Vec4:
    return pair[4:]


@define(_PAIR, (_PairType, types.Integer), _emit_spread)
def spread(pair: Pair, lane: int) -> Pair:
    """Fills each half with one of its own lanes."""
    return pair[lane::4].repeat(4)


@define(_PAIR, (types.Array, types.Integer), _emit_load)
def load_pair(array: Array, index: int) -> Pair:
    """What `load` gives for `index` and for the next."""
    return array.reshape(-1)[4 * index : 4 * index + 8].copy()


@define(types.none, (types.Array, types.Integer, _PairType), _emit_store)
def store_pair(array: Array, index: int, value: Pair) -> None:
    array.reshape(-1)[4 * index : 4 * index + 8] = value
