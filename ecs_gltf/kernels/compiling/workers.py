"""The processes that compile kernels into the cache, while this one gets on with the game."""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from ecs_gltf.cores import core_count
from ecs_gltf.kernels.compiling import cache

_MOST = 4  # on a machine, for all its games: each takes about 500 MB
_PROGRAM = "import sys; from ecs_gltf.kernels.compiling.loader import work; work(*sys.argv[1:])"
_threads: list[threading.Thread] = []  # each runs one worker


def start(missing: Callable[[], list[str]], *, spared_cores: int) -> None:
    """Have a worker on each core but those spared. `missing` gives the names of the kernels to compile."""
    if sys.executable and cache.writable_folder():
        for slot in range(len(_threads), min(core_count() - spared_cores, _MOST)):
            _threads.append(threading.Thread(target=_run, args=(slot, missing), daemon=True))
            _threads[-1].start()


def are_busy() -> bool:
    return any(thread.is_alive() for thread in _threads)


def _run(slot: int, missing: Callable[[], list[str]]) -> None:
    # If a worker fails, whatever it has left is compiled here when it is wanted, and any error shows then.
    with suppress(OSError), cache.lock(f"worker-{slot}"):
        if names := missing():
            with subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, str(cache.writable_folder()), *names],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            ) as worker:
                atexit.register(worker.kill)
                worker.communicate()
