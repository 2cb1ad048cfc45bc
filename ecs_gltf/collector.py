"""Keeps Python's garbage collector from pausing a game."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Young collections stay at a few milliseconds; a full one waits for millions of new objects.
_THRESHOLDS = (10_000, 2, 200)
_OWN_FREEZE = 1000  # Some versions of Python start with a few hundred objects frozen.
_lock, _usual = threading.Lock(), list[tuple[int, int, int]]()  # one for each user: what they were before any


@contextmanager
def rarer_collections() -> Iterator[None]:
    """For work that makes many objects, and little garbage. Threads may overlap in it."""
    with _lock:
        _usual.append(_usual[0] if _usual else gc.get_threshold())
        if _usual[0][0]:  # 0 means that the program has switched collection off.
            gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        with _lock:
            before = _usual.pop()
            if not _usual:
                gc.set_threshold(*before)


@contextmanager
def relaxed_gc() -> Iterator[None]:
    """Keeps garbage collections short and rare while it lasts. Put it around a game loop.

    Spawning makes many objects that are not garbage, which by default sets off a collection of the
    whole heap every so often: a pause of several frames. What exists at the start is left out of
    collections until the end, which matters only to objects in reference cycles.
    """
    outermost = gc.get_freeze_count() < _OWN_FREEZE
    if outermost:
        gc.collect()
        gc.freeze()
    try:
        with rarer_collections():
            yield
    finally:
        if outermost:
            gc.unfreeze()
