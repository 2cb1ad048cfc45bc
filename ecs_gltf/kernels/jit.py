"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Without numba's runtime a kernel cannot allocate, and so pays for no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "nsz"}}


def kernel(function: _Function) -> _Function:
    """Compiles a function that Python calls, and keeps the machine code on disk."""
    try:
        return cast(_Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable: compile on every run.
        return cast(_Function, numba.njit(nogil=True, **_OPTIONS)(function))


def inline(function: _Function) -> _Function:
    """Compiles a function into each kernel that calls it."""
    return cast(_Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def routine(function: _Function) -> _Function:
    """As `inline`, but it may stay one function: for what is large, and called from many places."""
    return cast(_Function, register_jitable(**_OPTIONS)(function))
