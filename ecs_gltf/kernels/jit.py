"""The decorators that make kernels, and the functions that kernels call.

A kernel's annotations are its one signature, so that no argument can ask for another.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from ecs_gltf.kernels.compiling.loader import machine_code, register
from ecs_gltf.kernels.compiling.pipeline import OPTIONS, HelperCompiler

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function, *, trusting: bool = False, keeps_gil: bool = False) -> _Function:
    """Make a function a kernel that Python calls. Its machine code is loaded or compiled at the first call.

    With `trusting`, argument types are not checked unless bounds checks are on.
    """
    if numba.config.DISABLE_JIT:
        return function
    compiled = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = machine_code(function)
            if trusting and not numba.config.BOUNDSCHECK:
                compiled = compiled.get_overload(compiled.signatures[0])
        return compiled(*arguments)

    register(function, keeps_gil=keeps_gil)
    return cast(_Function, call)


def table_kernel(function: _Function) -> _Function:
    """As `kernel`, but argument types are not checked: an array of the wrong type can corrupt memory.

    It is for whole columns of tables, where the check would cost more than a small frame's work. Turning on
    numba's bounds checks brings the check back.
    """
    return kernel(function, trusting=True)


def urgent_kernel(function: _Function) -> _Function:
    """As `kernel`, but it keeps the GIL: for short work on a thread that cannot wait to get that back."""
    return kernel(function, keeps_gil=True)


def inline(function: _Function) -> _Function:
    """Make a function callable from kernels, and inline it into each one."""
    decorate = register_jitable(forceinline=True, pipeline_class=HelperCompiler, **OPTIONS)
    return cast(_Function, decorate(function))


def routine(function: _Function) -> _Function:
    """As `inline`, but it may stay one function: for what is large, and called from many places."""
    return cast(_Function, register_jitable(pipeline_class=HelperCompiler, **OPTIONS)(function))
