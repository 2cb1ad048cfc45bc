"""`Vec4`: four float32 lanes in one vector register.

numba vectorizes long loops but not the short sums of 3D maths, so this teaches it one LLVM vector
type. Kernels use `+`, `-`, `*` and `v[lane]` on it, and the functions below. Each function's Python
body says what it means; the code generator above it is what runs.
"""

import operator
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from ecs_gltf.arrays import Array

Vec4: TypeAlias = Any
_Function = TypeVar("_Function", bound=Callable[..., Any])
# Takes numba's context, the IR builder, the argument types and the argument values.
Generator: TypeAlias = Callable[[Any, Any, Any, Any], Any]

PREFETCH_ROWS = 48  # how far ahead a pass over a table should `prefetch`
_LANES = ir.VectorType(ir.FloatType(), 4)


class VectorType(types.Type):
    """The base of numba's SIMD types. Each width is a subclass, since numba dispatches by class."""

    lanes: ClassVar[Any]

    def __init__(self) -> None:
        super().__init__(name=type(self).__name__)

    def __init_subclass__(cls) -> None:
        register_model(cls)(lambda manager, kind: models.PrimitiveModel(manager, kind, cls.lanes))


class Vec4Type(VectorType):
    """The numba type of a `Vec4`."""

    lanes = _LANES


VEC4 = Vec4Type()


def define(result: Any, accepts: tuple[Any, ...], emit: Generator) -> Callable[[_Function], _Function]:
    """Return a decorator that compiles a function's calls to `emit`'s code, for `accepts` argument types."""

    def typed(*given: Any) -> Any:
        return result if all(map(isinstance, given, accepts)) else None

    # numba reads the typer's signature, and does not accept *args there.
    typers: list[Callable[..., Any]] = [
        lambda a: typed(a),
        lambda a, b: typed(a, b),
        lambda a, b, c: typed(a, b, c),
        lambda a, b, c, d: typed(a, b, c, d),
    ]

    def register(function: _Function) -> _Function:
        type_callable(function)(lambda context: typers[len(accepts) - 1])
        lower_builtin(function, *accepts)(
            lambda context, builder, signature, values: emit(context, builder, signature.args, values)
        )
        return function

    return register


def _gather(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    vector = ir.Constant(_LANES, ir.Undefined)
    for lane, (kind, value) in enumerate(zip(kinds, values, strict=True)):
        scalar = context.cast(builder, value, kind, types.float32)
        vector = builder.insert_element(vector, scalar, ir.IntType(32)(lane))
    return vector


def _address(context: Any, builder: Any, kinds: Any, values: Any, lanes: Any) -> Any:
    assert kinds[0].layout == "C"
    assert kinds[0].dtype == types.float32
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = context.cast(builder, values[1], kinds[1], types.intp)
    if context.enable_boundscheck:
        count = builder.sub(builder.sdiv(array.nitems, index.type(4)), index.type(lanes.count // 4 - 1))
        cgutils.do_boundscheck(context, builder, index, count)
    address = builder.gep(builder.bitcast(array.data, _LANES.as_pointer()), [index])
    return builder.bitcast(address, lanes.as_pointer())


def loader(lanes: Any) -> Generator:
    """Return a code generator that loads a vector of the LLVM type `lanes` from a float32 array."""

    def emit(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, kinds, values, lanes), align=4)

    return emit


def emit_store(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Generate the code that stores a vector of any width into a float32 array."""
    builder.store(values[2], _address(context, builder, kinds, values, kinds[2].lanes), align=4)
    return context.get_dummy_value()


def _emit_prefetch(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    byte = ir.IntType(8)
    word = ir.IntType(32)
    offset = builder.mul(
        context.cast(builder, values[1], kinds[1], types.intp), builder.extract_value(array.strides, 0)
    )
    address = builder.gep(builder.bitcast(array.data, byte.as_pointer()), [offset])
    kind = ir.FunctionType(ir.VoidType(), [byte.as_pointer(), word, word, word])
    builder.call(
        cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
        [address, word(0), word(3), word(1)],
    )
    return context.get_dummy_value()


def _emit_word(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return context.cast(builder, values[0], kinds[0], types.intp)


def _emit_differs(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    lanes = builder.bitcast(builder.fcmp_unordered("!=", *values), ir.IntType(4))
    return builder.icmp_unsigned("!=", lanes, lanes.type(0))


def _emit_lane(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def _emit_copy_sign(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    kind = ir.FunctionType(_LANES, [_LANES, _LANES])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.copysign.v4f32"), values)


def _select(comparison: str) -> Generator:
    def emit(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, *values), *values)

    return emit


def arithmetic(instruction: str) -> Generator:
    """Return a code generator for a lane-wise LLVM instruction. A scalar second operand fills every lane."""

    def emit(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
        a, b = values
        if not isinstance(kinds[1], VectorType):
            b = _gather(context, builder, [kinds[1]] * 4, [b] * 4)
        return getattr(builder, instruction)(a, b, flags=("contract",))

    return emit


_BOTH = (Vec4Type, Vec4Type)
define(VEC4, _BOTH, arithmetic("fadd"))(operator.add)
define(VEC4, _BOTH, arithmetic("fsub"))(operator.sub)
define(VEC4, _BOTH, arithmetic("fmul"))(operator.mul)
define(VEC4, (Vec4Type, types.Number), arithmetic("fmul"))(operator.mul)
define(types.float32, (Vec4Type, types.Integer), _emit_lane)(operator.getitem)


@define(VEC4, (types.Number,) * 4, _gather)
def vec(x: float, y: float, z: float, w: float) -> Vec4:
    return np.array([x, y, z, w], np.float32)


@define(VEC4, (types.Array, types.Integer), loader(_LANES))
def load(array: Array, index: int) -> Vec4:
    """Return the `index`-th group of four floats of a contiguous array of any shape."""
    return array.reshape(-1, 4)[index].copy()


@define(types.none, (types.Array, types.Integer, Vec4Type), emit_store)
def store(array: Array, index: int, value: Vec4) -> None:
    """Write the `index`-th group of four floats of a contiguous array of any shape."""
    array.reshape(-1, 4)[index] = value


@define(types.none, (types.Array, types.Integer), _emit_prefetch)
def prefetch(array: Array, row: int) -> None:
    """Start fetching an array's row into the processor's cache. A row out of range does no harm."""


@define(types.uintp, (types.Integer,), _emit_word)
def unsigned(index: int) -> int:
    """Cast a non-negative index to unsigned, which spares numba's check for indexing from the end."""
    return index


@define(types.int64, (types.Integer,), _emit_word)
def widen(index: int) -> int:
    """Cast an integer to 64 bits, which `int` does not. A function is compiled anew for each width."""
    return int(index)


@define(types.boolean, _BOTH, _emit_differs)
def differs(a: Vec4, b: Vec4) -> bool:
    """Return whether two vectors differ in any lane."""
    return bool((a != b).any())


@define(VEC4, _BOTH, _emit_copy_sign)
def copy_sign(a: Vec4, b: Vec4) -> Vec4:
    return np.copysign(a, b)


@define(VEC4, _BOTH, _select("<"))
def minimum(a: Vec4, b: Vec4) -> Vec4:
    return np.minimum(a, b)


@define(VEC4, _BOTH, _select(">"))
def maximum(a: Vec4, b: Vec4) -> Vec4:
    return np.maximum(a, b)
