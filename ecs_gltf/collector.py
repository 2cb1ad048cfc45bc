"""The tuning that keeps Python's garbage collector from pausing a game."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

_Thresholds: TypeAlias = tuple[int, int, int]
# New objects are scanned twice, soon and a few at a time. A full collection waits for millions.
_RELAXED = (3000, 0, 2500)
_PAUSED = (1_000_000, 0, 2500)
_ENTITIES_PER_COLLECTION = 1000
_FROZEN_AT_START = 1000  # more than any version of Python has by itself


class _Collector:
    """The process's garbage collection thresholds, for which several threads may have requests at once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._requests = list[_Thresholds]()
        self._program_thresholds = self._applied = gc.get_threshold()
        self._spawned = 0  # entities spawned since the count last reached the limit

    @contextmanager
    def request(self, thresholds: _Thresholds) -> Iterator[None]:
        """Ask for at least `thresholds` during a `with` block."""
        with self._lock:
            self._requests.append(thresholds)
            self._apply()
        try:
            yield
        finally:
            with self._lock:
                self._requests.remove(thresholds)
                self._apply()

    def _apply(self) -> None:
        """Set the highest thresholds requested, unless the program's own are higher or disable collection."""
        if gc.get_threshold() != self._applied:
            self._program_thresholds = gc.get_threshold()
        thresholds = self._program_thresholds
        if thresholds[0]:
            thresholds = max([thresholds, *self._requests])
        gc.set_threshold(*thresholds)
        self._applied = gc.get_threshold()

    def note_growth(self, entities: int) -> None:
        """Count newly spawned entities, and under `relaxed_gc` collect young objects every so often.

        Python counts new objects less freed ones, so churn would pile them up for one long collection.
        """
        self._spawned += entities
        if self._spawned >= _ENTITIES_PER_COLLECTION:
            self._spawned = 0
            if gc.isenabled() and gc.get_threshold()[0] == _RELAXED[0]:
                gc.collect(1)


_collector = _Collector()
note_growth = _collector.note_growth


@contextmanager
def paused_gc() -> Iterator[None]:
    """All but stop collections, for work that makes many objects and little garbage outside any frame."""
    with _collector.request(_PAUSED):
        yield


def catch_up() -> None:
    """Make the full collection that `relaxed_gc` puts off, after work that leaves a whole world behind."""
    if gc.isenabled() and gc.get_threshold()[0] == _RELAXED[0]:
        gc.collect()


@contextmanager
def importing() -> Iterator[None]:
    """Pause collections during imports, then move what they made to the oldest generation unscanned."""
    with paused_gc():
        yield
        if gc.get_freeze_count() < _FROZEN_AT_START:  # If the program has frozen any, they must stay so.
            gc.freeze()
            gc.unfreeze()


@contextmanager
def relaxed_gc() -> Iterator[None]:
    """Keep garbage collections short, and full ones rare, in a `with` block. Put it around a game loop.

    Spawning makes many objects that are not garbage, which by default sets off a collection of
    the whole heap every so often: a pause of several frames in a large world.
    """
    with _collector.request(_RELAXED):
        yield
