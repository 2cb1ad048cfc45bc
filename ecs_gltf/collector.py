"""Keeps Python's garbage collector from pausing a game."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

_Thresholds: TypeAlias = tuple[int, int, int]
# New objects are looked at twice, soon and a few at a time. A full collection waits for millions.
_RELAXED = (3000, 0, 2500)
_PAUSED = (1_000_000, 0, 2500)
_ENTITIES_BETWEEN = 1000
_FROZEN_AT_START = 1000  # more than any version of Python has by itself


class _Collector:
    """There is one to a process, and threads may overlap in their wishes for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wishes = list[_Thresholds]()
        self._programs = self._applied = gc.get_threshold()
        self._unswept = 0  # entities

    @contextmanager
    def wish(self, thresholds: _Thresholds) -> Iterator[None]:
        with self._lock:
            self._wishes.append(thresholds)
            self._apply()
        try:
            yield
        finally:
            with self._lock:
                self._wishes.remove(thresholds)
                self._apply()

    def _apply(self) -> None:
        """The program's own setting wins if it is higher, or is 0 for no collections."""
        if gc.get_threshold() != self._applied:
            self._programs = gc.get_threshold()
        gc.set_threshold(*max([self._programs, *self._wishes]) if self._programs[0] else self._programs)
        self._applied = gc.get_threshold()

    def note_growth(self, entities: int) -> None:
        """Python counts new objects less freed ones, so churn would pile them up for one long collection."""
        self._unswept += entities
        if self._unswept >= _ENTITIES_BETWEEN:
            self._unswept = 0
            if gc.isenabled() and gc.get_threshold()[0] == _RELAXED[0]:
                gc.collect(1)


_collector = _Collector()
note_growth = _collector.note_growth


@contextmanager
def paused_gc() -> Iterator[None]:
    """For work that makes many objects and little garbage, and that no frame runs beside."""
    with _collector.wish(_PAUSED):
        yield


@contextmanager
def importing() -> Iterator[None]:
    """What imports make lasts, so it joins the oldest generation without being looked through twice."""
    with paused_gc():
        yield
        if gc.get_freeze_count() < _FROZEN_AT_START:  # If the program has frozen any, they must stay so.
            gc.freeze()
            gc.unfreeze()


@contextmanager
def relaxed_gc() -> Iterator[None]:
    """Keeps garbage collections short, and full ones rare, while it lasts. Put it around a game loop.

    Spawning makes many objects that are not garbage, which by default sets off a collection of
    the whole heap every so often: a pause of several frames in a large world.
    """
    with _collector.wish(_RELAXED):
        yield
