"""A thread pool that splits a kernel's rows among threads, when the work pays for waking them."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from ecs_gltf.cores import core_count
from ecs_gltf.marks import shared

_Result = TypeVar("_Result")
_NODES_EACH = 20_000  # the fewest nodes that are worth a thread: about 0.2 ms of any kernel
_MAX_DEFAULT_THREADS = 4  # Beyond this, memory bandwidth is the limit.


@shared
class ThreadPool:
    """The worker threads of one world, which run kernels alongside the calling thread."""

    def __init__(self, threads: int | None) -> None:
        if threads is not None and (
            isinstance(threads, bool) or not hasattr(threads, "__index__") or threads < 1
        ):
            raise ValueError(f"threads must be a whole number of at least 1, or None, not {threads!r}")
        self.threads = int(threads or min(core_count(), _MAX_DEFAULT_THREADS))
        self._pool = ThreadPoolExecutor(self.threads, "ecs_gltf crowd")  # Threads start on first use.

    def split(self, end: int, nodes: int) -> list[tuple[int, int]]:
        """Split `end` rows into `(first, end)` ranges, one for each thread. `nodes` is the amount of work.

        Too little work for two threads gives a single range.
        """
        if (parts := min(self.threads, nodes // _NODES_EACH)) < 2:
            return [(0, end)]
        return [(end * part // parts, end * (part + 1) // parts) for part in range(parts)]

    def run(self, kernel: Callable[..., _Result], calls: list[tuple[object, ...]]) -> list[_Result]:
        """Call `kernel` with each tuple of arguments in parallel, and return the results in order.

        The calling thread makes the first call, and then any call that no worker has started.
        """
        if len(calls) == 1:
            return [kernel(*calls[0])]
        submitted = [(self._submit(kernel, call), call) for call in calls[1:]]
        try:
            first = kernel(*calls[0])
            return [
                first,
                *(kernel(*call) if future.cancel() else future.result() for future, call in submitted),
            ]
        finally:
            wait([future for future, _ in submitted if not future.cancel()])

    def _submit(self, kernel: Callable[..., _Result], call: tuple[object, ...]) -> Future[_Result]:
        try:
            return self._pool.submit(kernel, *call)
        except RuntimeError:  # The game has outlived the main thread, and Python has closed all pools.
            return Future()

    def share(
        self, kernel: Callable[..., _Result], args: tuple[object, ...], end: int, nodes: int
    ) -> list[_Result]:
        """Run `kernel(*args, first, end)` over `end` rows in parallel, and return each range's result.

        `nodes` is the amount of work, which decides how many threads are used.
        """
        if nodes < 2 * _NODES_EACH:
            return [kernel(*args, 0, end)]
        return self.run(kernel, [args + rows for rows in self.split(end, nodes)])

    def close(self) -> None:
        self._pool.shutdown(wait=False)
