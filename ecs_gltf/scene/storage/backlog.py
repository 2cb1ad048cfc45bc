"""Tidying that nobody can see, spread over frames so that the end of a large wave does not stall one."""

from collections import deque
from collections.abc import Callable

_EACH_STEP = 200  # chores, of some microseconds each
_SHARE = 8  # A long backlog loses at least this fraction in a step, so that it cannot grow without end.


class Backlog:
    """The chores that despawning has left, such as freeing rows that are already out of use."""

    def __init__(self) -> None:
        self._chores = deque[Callable[[], object]]()
        self.add = self._chores.append

    def work(self) -> None:
        """Do a step's share of the chores, oldest first."""
        self._do(min(len(self._chores), max(_EACH_STEP, len(self._chores) // _SHARE)))

    def finish(self) -> None:
        self._do(len(self._chores))

    def _do(self, count: int) -> None:
        for _ in range(count):
            self._chores.popleft()()
