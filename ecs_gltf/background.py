"""`Loading`: work on another thread, which leaves the game its frame rate."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

_Result = TypeVar("_Result")
# Seconds. A frame gives up the GIL at every kernel and OpenGL call, and waits this long to get it back.
_SWITCH_INTERVAL = 5e-5
_lock = threading.Lock()
_saved_intervals = list[float]()  # the program's own switch interval, once for each running job


class Loading(Future[_Result]):
    """A `concurrent.futures.Future`: ask `done()` each frame, and then take `result()`."""

    progress: float = 0.0
    """The fraction of the work that is done, from 0 to 1. It never decreases."""


def in_background(work: Callable[[Callable[[float], None]], _Result]) -> Loading[_Result]:
    """Run `work` on a new thread, and return its future. `work` is given a progress callback."""
    loading = Loading[_Result]()
    loading.set_running_or_notify_cancel()

    def advance(progress: float) -> None:
        loading.progress = max(loading.progress, min(progress, 0.99))

    def run() -> None:
        try:
            with _short_switch_interval():
                result = work(advance)
        except BaseException as error:
            loading.set_exception(error)
        else:
            loading.progress = 1.0
            loading.set_result(result)

    threading.Thread(target=run, name="ecs_gltf loading", daemon=True).start()
    return loading


@contextmanager
def _short_switch_interval() -> Iterator[None]:
    """Shorten Python's thread switch interval for as long as any background job runs."""
    with _lock:
        _saved_intervals.append(_saved_intervals[0] if _saved_intervals else sys.getswitchinterval())
        sys.setswitchinterval(min(_SWITCH_INTERVAL, _saved_intervals[0]))
    try:
        yield
    finally:
        with _lock:
            before = _saved_intervals.pop()
            if not _saved_intervals:
                sys.setswitchinterval(before)
