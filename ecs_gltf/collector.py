"""Keeps Python's garbage collector from pausing a game."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# New objects are looked at twice, soon and a few at a time. A full collection waits for ten million.
_THRESHOLDS = (3000, 0, 2500)
_ENTITIES_BETWEEN = 1000
_unswept = [0]  # entities
_OWN_FREEZE = 1000  # Some versions of Python start with a few hundred objects frozen.
_PAUSED = (1_000_000, 0, 2500)
_lock, _wanted = threading.Lock(), list[tuple[int, int, int]]()  # what they were, and then each user's


@contextmanager
def rarer_collections(*, pause: bool = False) -> Iterator[None]:
    """For work that makes many objects, and little garbage. Threads may overlap in it.

    With `pause`, they wait for its end, which suits work that no frame runs beside.
    """
    own = _PAUSED if pause else _THRESHOLDS
    with _lock:
        _wanted.extend([own] if _wanted else [gc.get_threshold(), own])
        _apply()
    try:
        yield
    finally:
        with _lock:
            del _wanted[_wanted.index(own, 1)]
            _apply()
            if len(_wanted) == 1:
                _wanted.clear()


def _apply() -> None:
    if _wanted[0][0]:  # 0 means that the program has switched collection off.
        gc.set_threshold(*max(_wanted[1:], default=_wanted[0]))


def note_growth(entities: int) -> None:
    """Python counts new objects less freed ones, so steady spawning and despawning would pile up
    young objects, all for one long collection.
    """
    _unswept[0] += entities
    if _unswept[0] >= _ENTITIES_BETWEEN:
        _unswept[0] = 0
        if gc.isenabled() and gc.get_threshold()[0] == _THRESHOLDS[0]:
            gc.collect(1)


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
