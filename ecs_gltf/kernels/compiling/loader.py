"""Gets each kernel's machine code: from the cache, or else by compiling it.

On a first run, what is wanted now is compiled here, and workers start on all the rest.
"""

import pkgutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache as once
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from ecs_gltf.collector import importing, relaxed_gc
from ecs_gltf.kernels.compiling import cache, pipeline, workers

_PACKAGE = "ecs_gltf.kernels"
# The workers' order: first what a character's first frame wants, but for its animation, which the game does.
_URGENT = ("scene.hierarchy", "physics.tracking", "physics.posing", "scene.", "animation.", "physics.")
_POLL = 0.05  # seconds


class _Kernel(NamedTuple):
    function: Callable[..., Any]
    keeps_gil: bool


_kernels: dict[str, _Kernel] = {}  # by name, such as "scene.hierarchy.propagate"
_loaded: set[str] = set()


def register(function: Callable[..., Any], *, keeps_gil: bool) -> None:
    _kernels[_name_of(function)] = _Kernel(function, keeps_gil)


def _name_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__.removeprefix(_PACKAGE + '.')}.{function.__name__}"


def warm_up(progress: Callable[[float], object] | None = None) -> None:
    """Have all the engine's machine code ready, so that no feature pauses a frame at its first use.

    `run` calls it. Call it before a loop of your own, or in an installer to compile ahead of time. While
    there is compiling to do, `progress` is called often, with the fraction that is done.
    """
    missing = _missing()
    count = len(missing)
    if missing:
        _announce()
        workers.start(_missing, spared_cores=0)
    while missing:
        if progress:
            progress(1 - len(missing) / count)
        if workers.are_busy():
            time.sleep(_POLL)
        else:
            machine_code(_kernels[missing.pop(0)].function)
        missing = [name for name in missing if not cache.read(name)]
    for kernel in _kernels.values():
        machine_code(kernel.function)


@once
def machine_code(function: Callable[..., Any]) -> Any:
    """Return a kernel's numba dispatcher."""
    _start_numba()
    name = _name_of(function)
    if (code := cache.read(name)) is None:
        _announce()
        _import_all()
        workers.start(_missing, spared_cores=1)
        with cache.lock(name):
            code = cache.read(name) or _compile(name)
    # Also when it has just been compiled, so that a first run has the very code that later ones do.
    dispatcher = pipeline.from_bytes(function, code)
    _loaded.add(name)
    return dispatcher


@once
def _start_numba() -> None:
    with importing():
        pipeline.start()


def _compile(name: str) -> bytes:
    function, keeps_gil = _kernels[name]
    with relaxed_gc():
        code = pipeline.to_bytes(pipeline.compiled(function, keeps_gil=keeps_gil))
    cache.write(name, code)
    return code


@once
def _import_all() -> None:
    for module in pkgutil.walk_packages([str(cache.SOURCE)], f"{_PACKAGE}."):
        import_module(module.name)


def _missing() -> list[str]:
    """Return the names of the kernels that are still to be compiled, the most urgent first."""
    _import_all()
    names = [name for name in sorted(_kernels) if name not in _loaded and not cache.read(name)]
    return sorted(names, key=lambda name: [*map(name.startswith, _URGENT), True].index(True))


@once
def _announce() -> None:
    is_kept = cache.writable_folder() == cache.users_folder()
    when = "once" if is_kept else f"on every run, since {cache.users_folder()} cannot be written"
    if sys.stderr:  # A program with no console has none.
        message = f"ecs_gltf is compiling its kernels, which takes a minute or two and happens {when}"
        print(message, file=sys.stderr, flush=True)


def work(folder: str, *names: str) -> None:
    """Compile some kernels into a cache folder, but for those that another process has in hand."""
    cache.use_folder(Path(folder))
    _import_all()
    _start_numba()
    for name in names:
        with suppress(TimeoutError), cache.lock(name, waits=False):
            if not cache.read(name):
                _compile(name)
        print(flush=True)  # It raises if the game has gone.


def ship(folder: str) -> None:
    """Write every kernel into a folder, for a packaged game."""
    warm_up()
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in _kernels:
        cache.write_into(Path(folder), name, cache.read(name) or _compile(name))
