"""Runs the animation kernel over all players, on one thread or on several."""

from collections.abc import Callable, Sequence

import numpy as np

from ecs_gltf.kernels.animation.animate import animate
from ecs_gltf.kernels.animation.blend import Scratch
from ecs_gltf.kernels.animation.sample import WORD
from ecs_gltf.kernels.animation.tables import CROSSED, CROSSING, MOVED, POSED, PROPERTIES_CHANGED, Outcome
from ecs_gltf.scene.storage.pool import VEC4, aligned_zeros
from ecs_gltf.scene.storage.thread_pool import ThreadPool

_COUNTED_BY = (
    CROSSED,
    MOVED,
    MOVED,
    PROPERTIES_CHANGED,
)  # the entry of `counts` for each array of an `Outcome`


class Stepper:
    """The runner of the `animate` kernel. Each thread has its own buffers, and results merge in order."""

    def __init__(self, thread_pool: ThreadPool) -> None:
        self._thread_pool = thread_pool
        self._scratches = [_scratch(0)]
        self._outcomes = [_outcome(0)]

    @property
    def outcome(self) -> Outcome:
        """The merged results of the last step."""
        return self._outcomes[0]

    def step(
        self,
        tables: Callable[[], tuple[object, ...]],
        sizes: Callable[[], tuple[int, int]],
        make_room: Callable[[int], None],
        end: int,
        dt: float,
        *,
        disjoint: bool,
    ) -> None:
        """Advance the players in the first `end` rows by `dt` seconds.

        `tables` returns the kernel's first arguments. `sizes` returns the most slots in a pose, and the
        number of tracks. `make_room` gives more tracks to the player in a row at which the kernel stopped.
        `disjoint` is whether no two players have a node in common, which threads need.
        """
        ranges = self._thread_pool.split(end, self.outcome.counts.item(POSED) * disjoint)
        arguments = tables()
        calls: list[tuple[object, ...]] = []
        for part, rows in enumerate(ranges):
            calls.append((*arguments, *self._buffers_for(part, *sizes()), dt, *rows))
            self._outcomes[part].counts.fill(0)
        for part, row in enumerate(self._thread_pool.run(animate, calls)):
            if part:
                _append(self._buffers_for(0, *sizes())[1], self._outcomes[part])
            while row < (last := ranges[part][1]):  # Tables can grow only while no thread reads them.
                make_room(row)
                row = animate(*tables(), *self._buffers_for(0, *sizes()), dt, row, last)  # type: ignore[call-arg, arg-type]

    def set_motion(self, row: int, motion: Sequence[float]) -> None:
        """Replace the last step's root motion of the player in a transform row."""
        outcome = self.outcome
        count = outcome.counts[MOVED]
        index = next(iter(np.flatnonzero(outcome.movers[:count] == row)), count)
        outcome.movers[index] = row
        outcome.motions[index] = motion
        outcome.counts[MOVED] += index == count

    def _buffers_for(self, part: int, slots: int, tracks: int) -> tuple[Scratch, Outcome]:
        """Return the scratch and outcome of thread `part`, grown to hold `slots` and `tracks`."""
        scratches = self._scratches
        outcomes = self._outcomes
        if part == len(scratches):
            scratches.append(_scratch(slots))
            outcomes.append(_outcome(tracks))
        if len(scratches[part].pose) < slots:
            scratches[part] = _scratch(slots)
        if len(outcomes[part].crossings) < tracks:
            old = outcomes[part]
            outcomes[part] = _outcome(tracks)
            _append(outcomes[part], old)
        return scratches[part], outcomes[part]


def _scratch(slots: int) -> Scratch:
    pose, layer_pose, track_pose, earlier_pose = (aligned_zeros(slots, VEC4) for _ in range(4))
    return Scratch(
        pose,
        layer_pose,
        track_pose,
        earlier_pose,
        aligned_zeros(slots, "u4"),
        aligned_zeros(4, ("i8", (slots // WORD + 1,))),
    )


def _outcome(tracks: int) -> Outcome:
    """Return an empty `Outcome`. Every player has a track row, so the per-player arrays fit too."""
    return Outcome(aligned_zeros(4, "i8"), *(np.zeros(tracks, kind) for kind in (CROSSING, "i4", VEC4, "i8")))


def _append(outcome: Outcome, more: Outcome) -> None:
    for column, values, entry in zip(outcome[1:], more[1:], _COUNTED_BY, strict=True):
        column[outcome.counts[entry] :][: more.counts[entry]] = values[: more.counts[entry]]
    outcome.counts[:] += more.counts
