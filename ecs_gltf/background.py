"""`Loading`: work on another thread, which leaves the game its frame rate."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

_Result = TypeVar("_Result")
# A frame gives up the interpreter at every kernel and OpenGL call, and waits this long to get it back.
_SWITCH_INTERVAL = 5e-5
# one for each running job: what it was before any
_lock = threading.Lock()
_intervals = list[float]()


class Loading(Future[_Result]):
    """A `concurrent.futures.Future`: ask `done()` each frame, and then take `result()`."""

    progress: float = 0.0
    """From 0 to 1. It never goes back."""


def in_background(work: Callable[[Callable[[float], None]], _Result]) -> Loading[_Result]:
    """`work` is given a function to tell its progress to."""
    loading = Loading[_Result]()
    loading.set_running_or_notify_cancel()

    def advance(progress: float) -> None:
        loading.progress = max(loading.progress, min(progress, 0.99))

    def run() -> None:
        try:
            with _switching_often():
                result = work(advance)
        except BaseException as error:
            loading.set_exception(error)
        else:
            loading.progress = 1.0
            loading.set_result(result)

    threading.Thread(target=run, name="ecs_gltf loading", daemon=True).start()
    return loading


@contextmanager
def _switching_often() -> Iterator[None]:
    with _lock:
        _intervals.append(_intervals[0] if _intervals else sys.getswitchinterval())
        sys.setswitchinterval(min(_SWITCH_INTERVAL, _intervals[0]))
    try:
        yield
    finally:
        with _lock:
            before = _intervals.pop()
            if not _intervals:
                sys.setswitchinterval(before)
