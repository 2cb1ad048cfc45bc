"""Keeps Python's garbage collector from pausing a game."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Young collections stay at a few milliseconds; a full one waits for millions of new objects.
_THRESHOLDS = (10_000, 5, 100)


@contextmanager
def relaxed_gc() -> Iterator[None]:
    """Makes full garbage collections rare while it lasts. Put it around a game loop.

    Spawning makes many objects that are not garbage, which by default sets off a collection of
    the whole heap every so often: a pause of several frames in a large world.
    """
    before = gc.get_threshold()
    gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*before)
