"""How kernels are compiled: all at once on the first run ever, and never in the middle of play.

A kernel's annotations are its one signature, so that no argument can ask for another.
"""

import hashlib
import pkgutil
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_type_hints

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from ecs_gltf.collector import importing
from ecs_gltf.kernels.array_types import READ_ONLY, ArrayType

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Without numba's runtime a kernel cannot allocate, and so pays for no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "nsz"}}
_FOLDER = Path(__file__).parent
_kernels: list[Callable[..., Any]] = []  # as Python functions


def kernel(function: _Function, *, trusting: bool = False) -> _Function:
    """Make a function a kernel that Python calls. Its machine code is loaded or compiled at the first call.

    With `trusting`, argument types are not checked unless bounds checks are on.
    """
    compiled = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            prepare()
            compiled = _machine_code(function)
            if trusting and not (numba.config.BOUNDSCHECK or numba.config.DISABLE_JIT):
                compiled = compiled.get_overload(compiled.signatures[0])
        return compiled(*arguments)

    _kernels.append(function)
    return cast(_Function, call)


def table_kernel(function: _Function) -> _Function:
    """As `kernel`, but argument types are not checked: an array of the wrong type can corrupt memory.

    It is for whole columns of tables, where the check would cost more than a small frame's work. Turning on
    numba's bounds checks brings the check back.
    """
    return kernel(function, trusting=True)


def inline(function: _Function) -> _Function:
    """Make a function callable from kernels, and inline it into each one."""
    return cast(_Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def routine(function: _Function) -> _Function:
    """As `inline`, but it may stay one function: for what is large, and called from many places."""
    return cast(_Function, register_jitable(**_OPTIONS)(function))


def warm_up() -> None:
    """Has all the engine's machine code ready, so that no feature pauses a frame at its first use.

    `run` calls it. Call it before a loop of your own, or in an installer to compile ahead of time.
    """
    prepare()
    for function in _every_kernel():
        _machine_code(function)


@cache
def prepare() -> None:
    """Compiles every kernel, unless they are on disk."""
    with importing(), event.install_listener("numba:compile", _FirstRun()):
        _machine_code(_seal)


def _seal() -> None:
    """Do nothing. This is cached after every kernel, so finding it on disk means that they all are."""


class _FirstRun(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        began = time.perf_counter()
        if dispatcher.py_func is not _seal:
            return
        folder = dispatcher.stats.cache_path
        when = "once" if folder else "on every run, unless NUMBA_CACHE_DIR names a folder that can be written"
        _say(f"ecs_gltf is compiling its kernels, which takes a minute or two and happens {when}")
        versions = {_version(__name__), *(_version(function.__module__) for function in _every_kernel())}
        folders = {folder, *(_machine_code(function).stats.cache_path for function in _every_kernel())}
        for old in (file for one in folders if one for file in Path(one).glob("*.nb[ci]")):
            with suppress(OSError):
                if not any(version in old.name for version in versions):
                    old.unlink()
        _say(f"ecs_gltf compiled them in {time.perf_counter() - began:.0f} s")

    def on_end(self, ended: Any) -> None:
        pass


def _say(message: str) -> None:
    if sys.stderr:  # A program with no console has none.
        print(message, file=sys.stderr, flush=True)


def _every_kernel() -> list[Callable[..., Any]]:
    for module in pkgutil.walk_packages([str(_FOLDER)], f"{__package__}."):
        import_module(module.name)
    return _kernels


def _sources(folder: Path) -> set[Path]:
    """Return the files of a subfolder, of the subfolders that it imports, and those that all kernels use."""
    found = {*_FOLDER.glob("*.py"), _FOLDER.with_name("arrays.py")}
    waiting = list(folder.rglob("*.py"))
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            for name in re.findall(rf"from {__package__}\.(\w+)", file.read_text("utf-8")):
                waiting += (_FOLDER / name).rglob("*.py")
    return found


def _version(module: str) -> str:
    """Return the cache key of the kernels in a module's subfolder, or for a top module, of them all."""
    folder = _FOLDER / module.split(".")[2]
    return _hash_of(folder if folder.is_dir() else _FOLDER)


@cache
def _hash_of(folder: Path) -> str:
    """Hash a folder's sources, numba's version and the bounds-check switch, which numba's key leaves out."""
    source = b"".join(map(Path.read_bytes, sorted(_sources(folder))))
    compiler = f"{numba.__version__} {bool(numba.config.BOUNDSCHECK)}"
    return hashlib.sha256(source + compiler.encode()).hexdigest()[:12]


@cache
def _machine_code(function: Callable[..., Any]) -> Any:
    # numba names the cache after this. By itself, it would miss a change to what the kernel inlines.
    function.__qualname__ = f"{function.__name__}_{_version(function.__module__)}"
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(_type_of(hint) for name, hint in hints.items() if name != "return")
    try:
        return numba.njit([signature], cache=True, nogil=True, **_OPTIONS)(function)
    except (RuntimeError, OSError):  # No folder is writable, or the disk is full.
        return numba.njit([signature], nogil=True, **_OPTIONS)(function)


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
