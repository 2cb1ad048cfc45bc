"""Issues draws to OpenGL. It calls functions by address, since each call from Python takes microseconds.

Unlike other kernels this acts on the world outside: the renderer's context must be current.
"""

import ctypes
from typing import Annotated, Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Ints1, Ints2
from ecs_gltf.kernels.jit import kernel
from ecs_gltf.kernels.render.draws import COUNT, FIRST, FLAGS, MIRRORED, TARGET

MAX_BINDINGS = 16
BATCH = np.dtype(
    [
        *((name, "i4") for name in ("program", "uniform", "array", "mode", "index_count", "index_type")),
        ("copies", "i4"),  # of each instance
        ("material", "i4"),  # its first texel in the frame's data
        ("blend", "i4", 4),  # the arguments of glBlendFuncSeparate
        ("binding_count", "i4"),
        ("bindings", "i4", (MAX_BINDINGS, 4)),  # unit, target, texture and sampler
        ("culls", "?"),
        ("has_uniforms", "?"),  # of a user's shader, which Python must set
    ],
    align=True,
)
_CULL_FACE = 0x0B44
_CLOCKWISE = 0x0900
_ANTICLOCKWISE = 0x0901
_TEXTURE0 = 0x84C0
_ARGUMENTS = 5


class Functions(NamedTuple):
    """The addresses of OpenGL's functions, by their names without `gl`."""

    ActiveTexture: int
    BindSampler: int
    BindTexture: int
    BindVertexArray: int
    BlendFuncSeparate: int
    Disable: int
    DrawElementsInstanced: int
    Enable: int
    FrontFace: int
    Uniform3i: int
    UseProgram: int


def _call(address: int, a: int = 0, b: int = 0, c: int = 0, d: int = 0, e: int = 0) -> None:
    """Call a C function of up to five integers. On 64-bit systems it does no harm to pass more, or wider."""
    ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * _ARGUMENTS)(address)(*map(int, (a, b, c, d, e)))


@intrinsic  # type: ignore[untyped-decorator]
def _call_address(typing: Any, address: Any, a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
    def emit(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * _ARGUMENTS)
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])
        return context.get_dummy_value()

    return types.void(*[types.int64] * (1 + _ARGUMENTS)), emit


@overload(_call, strict=False)  # type: ignore[untyped-decorator]
def _compiled_call(address: Any, a: Any = 0, b: Any = 0, c: Any = 0, d: Any = 0, e: Any = 0) -> Any:
    return lambda address, a=0, b=0, c=0, d=0, e=0: _call_address(address, a, b, c, d, e)


@kernel
def issue(gl: Functions, batches: Annotated[Array, BATCH], draws: Ints2, rows: Ints1, bound: Ints2) -> int:
    """Issue draws, each with its row of `batches`, and return how many: it stops before a user's uniforms.

    `bound` is working memory, for the texture and the sampler of each unit.
    """
    bound[:] = -1
    program = culls = winding = blend = -1
    for at in range(len(draws)):
        batch = batches[rows[at]]
        if at and batch["has_uniforms"]:
            return at
        if batch["program"] != program:
            program = batch["program"]
            _call(gl.UseProgram, program)
        for binding in batch["bindings"][: batch["binding_count"]]:
            unit = binding[0]
            if bound[unit, 0] != binding[2]:
                bound[unit, 0] = binding[2]
                _call(gl.ActiveTexture, _TEXTURE0 + unit)
                _call(gl.BindTexture, binding[1], binding[2])
            if bound[unit, 1] != binding[3]:
                bound[unit, 1] = binding[3]
                _call(gl.BindSampler, unit, binding[3])
        if batch["culls"] != culls:
            culls = int(batch["culls"])
            _call(gl.Enable if culls else gl.Disable, _CULL_FACE)
        if draws[at, FLAGS] & MIRRORED != winding:
            winding = draws[at, FLAGS] & MIRRORED
            _call(gl.FrontFace, _CLOCKWISE if winding else _ANTICLOCKWISE)
        factors = batch["blend"]
        if factors[1] << 16 | factors[2] != blend:
            blend = factors[1] << 16 | factors[2]
            _call(gl.BlendFuncSeparate, factors[0], factors[1], factors[2], factors[3])
        _call(gl.BindVertexArray, batch["array"])
        _call(gl.Uniform3i, batch["uniform"], draws[at, FIRST], draws[at, TARGET] // 2, batch["material"])
        instances = draws[at, COUNT] * batch["copies"]
        _call(
            gl.DrawElementsInstanced, batch["mode"], batch["index_count"], batch["index_type"], 0, instances
        )
    return len(draws)
