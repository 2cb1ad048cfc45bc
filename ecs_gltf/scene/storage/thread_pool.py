"""Shares a kernel's rows among threads, when there is enough work to pay for waking them."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

_Result = TypeVar("_Result")
_NODES_EACH = 20_000  # the least that is worth a thread: about 0.2 ms of any kernel
_MOST = 4  # by default: beyond this, memory is the limit


def core_count() -> int:
    """Of those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ThreadPool:
    def __init__(self, threads: int | None) -> None:
        if threads is not None and (
            isinstance(threads, bool) or not hasattr(threads, "__index__") or threads < 1
        ):
            raise ValueError(f"threads must be a whole number of at least 1, or None, not {threads!r}")
        self.threads = int(threads or min(core_count(), _MOST))
        self._pool = ThreadPoolExecutor(self.threads, "ecs_gltf crowd")  # It starts none until it must.

    def split(self, end: int, nodes: int) -> list[tuple[int, int]]:
        """Ranges that cover `end` rows, one for each thread that work on so many `nodes` deserves."""
        if (parts := min(self.threads, nodes // _NODES_EACH)) < 2:
            return [(0, end)]
        return [(end * part // parts, end * (part + 1) // parts) for part in range(parts)]

    def run(self, kernel: Callable[..., _Result], calls: list[tuple[object, ...]]) -> list[_Result]:
        """The first is made on this thread, and so is any that no other has begun by then."""
        if len(calls) == 1:
            return [kernel(*calls[0])]
        others = [(self._offer(kernel, call), call) for call in calls[1:]]
        try:
            first = kernel(*calls[0])
            return [first, *(kernel(*call) if other.cancel() else other.result() for other, call in others)]
        finally:
            wait([other for other, _ in others if not other.cancel()])

    def _offer(self, kernel: Callable[..., _Result], call: tuple[object, ...]) -> Future[_Result]:
        try:
            return self._pool.submit(kernel, *call)
        except RuntimeError:  # The game has outlived the main thread, and Python has closed all pools.
            return Future()

    def share(
        self, kernel: Callable[..., _Result], given: tuple[object, ...], end: int, nodes: int
    ) -> list[_Result]:
        """For a kernel that takes a range of rows after what it is `given`."""
        if nodes < 2 * _NODES_EACH:
            return [kernel(*given, 0, end)]
        return self.run(kernel, [given + rows for rows in self.split(end, nodes)])

    def close(self) -> None:
        self._pool.shutdown(wait=False)
