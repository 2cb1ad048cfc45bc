"""Compiles a kernel with numba, and turns the result into bytes and back.

This module alone uses numba's internals, as numba's own cache does.
"""

import pickle
from collections.abc import Callable
from typing import Any, ClassVar, get_args, get_type_hints

import llvmlite
import numba
import numpy as np
from llvmlite.binding import Linkage
from numba.core import codegen, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from ecs_gltf.kernels.array_types import READ_ONLY, ArrayType

# Without numba's runtime a kernel cannot allocate, and so pays for no reference counting.
OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "nsz"}, "no_cfunc_wrapper": True}


class _HelperLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """The LLVM code of a function that only kernels call.

    numba would optimize it and make machine code of it, and do so again in each caller up to the kernel.
    """

    @property
    def codegen(self) -> Any:
        return self  # for `set_env`

    def set_env(self, name: str, environment: object) -> None:
        pass

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class HelperCompiler(compiler.Compiler):  # type: ignore[misc]
    """numba's compiler, for a function that only kernels call."""

    # By function and argument types. numba would compile it again for each caller that has other flags.
    _results: ClassVar[dict[tuple[Any, ...], Any]] = {}

    def __init__(self, typing: Any, target: Any, library: None, *others: Any) -> None:
        super().__init__(typing, target, _HelperLibrary(target.codegen(), "helper"), *others)

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        key = function, *self.state.args
        if key not in self._results:
            self._results[key] = super().compile_extra(function)
        return self._results[key]._replace(metadata={})


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """The code of a kernel, which keeps its helpers to itself.

    Their names are unique only within the process that compiled them, and kernels come from many.
    """

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal


class _KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, library: None, *others: Any) -> None:
        own = _KernelLibrary(target.codegen(), "kernel")
        own.enable_object_caching()
        super().__init__(typing, target, own, *others)


def start() -> None:
    """Have numba import all that it imports late."""
    with global_compiler_lock:
        cpu_target.target_context.refresh()


def toolchain() -> str:
    """Return all that machine code depends on besides its source: versions, settings and the CPU."""
    versions = numba.__version__, llvmlite.__version__, np.__version__
    settings = bool(numba.config.BOUNDSCHECK), int(numba.config.OPT)
    return repr((versions, settings, cpu_target.target_context.codegen().magic_tuple()))


def compiled(function: Callable[..., Any], *, keeps_gil: bool) -> Any:
    """Compile a kernel, and return its numba dispatcher."""
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(_type_of(hint) for name, hint in hints.items() if name != "return")
    return numba.njit([signature], nogil=not keeps_gil, pipeline_class=_KernelCompiler, **OPTIONS)(function)


def to_bytes(dispatcher: Any) -> bytes:
    (result,) = dispatcher.overloads.values()
    with global_compiler_lock:
        data: bytes = serialize.dumps(result._reduce())
    return data


def from_bytes(function: Callable[..., Any], data: bytes) -> Any:
    """Return a kernel's numba dispatcher, from what `to_bytes` gave."""
    dispatcher = numba.njit(**OPTIONS)(function)
    with global_compiler_lock:
        dispatcher.add_overload(compiler.CompileResult._rebuild(dispatcher.targetctx, *pickle.loads(data)))
    dispatcher.disable_compile()
    return dispatcher


def _type_of(hint: Any) -> Any:
    if hint in (bool, int, float):
        return {bool: numba.boolean, int: numba.int64, float: numba.float64}[hint]
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint, include_extras=True).values()
        return numba.types.BaseTuple.from_types([*map(_type_of, fields)], hint)
    _, kind, *more = get_args(hint)
    dtype, dimensions = kind if isinstance(kind, ArrayType) else (kind, 1)
    example = np.zeros((2,) * dimensions, dtype)
    example.flags.writeable = READ_ONLY not in more
    return numba.typeof(example)
