"""`Stage`, and the order of a frame's processors."""

from collections.abc import Callable, Iterable
from enum import Enum
from time import perf_counter
from typing import TypeAlias, cast

import esper

from ecs_gltf.scene.storage import esper_bridge
from ecs_gltf.systems.functions import as_processor, stands_for


class Stage(Enum):
    """The parts of a frame, in order. A system added to one runs after its built-in work."""

    UPDATE = 0
    """Game logic. A plain `esper.add_processor` lands here."""
    ANIMATION = 1
    """Players pose their nodes, and agents, root motion and controllers move entities."""
    POSE = 2
    """IK runs. Systems that adjust the animated pose go here."""
    TRANSFORM = 3
    """Local transforms are propagated to world transforms."""
    FIXED = 4
    """Runs before each fixed physics step, with that step's `dt`: not once a frame."""
    PHYSICS = 5
    """The engine steps, and dynamic poses come back. Then faces, node constraints and springs run."""
    SKINNING = 6
    """Joint matrices and bounds are made."""
    LATE = 7
    """Cameras move. Systems here see the final pose, and what they move is propagated in the same step."""


# The priority gap between stages: so wide that any given to `esper.add_processor` stays within UPDATE.
_STAGE_GAP = 1 << 40
FIRST = _STAGE_GAP
LAST = -_STAGE_GAP * len(Stage)


# A processor, or a function that takes `dt`.
System: TypeAlias = esper.Processor | Callable[[float], object]


class Schedule:
    """The order of one world's systems, and their timings.

    Changes wait for the next step: esper would run a processor twice if one were added mid-step.
    """

    def __init__(self) -> None:
        self.fixed: list[esper.Processor] = []
        self._installed: list[esper.Processor] = []  # in esper's list
        self._pending: list[tuple[esper.Processor, Stage | None]] = []  # a stage of None means removal
        self._timings: dict[str, float] = {}  # of the step under way
        self._total_time = 0.0  # their sum
        self._in_fixed = False

    def install(self, processor: esper.Processor, priority: int) -> None:
        """Add a processor to esper at once. Higher priorities run first."""
        esper.add_processor(processor, priority)
        self._installed.append(processor)

    def add_now(self, processor: esper.Processor, stage: Stage) -> None:
        """Add a processor to the end of a stage at once."""
        if stage is Stage.FIXED:
            self.fixed.append(processor)
        else:
            self.install(processor, priority_of(stage))

    def add(self, system: System, stage: Stage) -> None:
        """Queue a system to be added to a stage at the next step."""
        if not isinstance(stage, Stage):
            raise TypeError(f"stage must be a Stage, such as Stage.UPDATE, not {stage!r}")
        processor = self._processor_for(system)
        if self._has(processor):
            raise ValueError(f"this {type(processor).__name__} has already been added")
        self._pending.append((processor, stage))

    def remove(self, system: System) -> None:
        """Queue a system to be removed at the next step.

        A FIXED system that is removed during FIXED also misses the rest of this frame's physics steps.
        """
        processor = self._find(system)
        if processor is None or not self._has(processor):
            raise ValueError(f"{system!r} is not a system of this World: pass the one that was added")
        self._pending.append((processor, None))
        if self._in_fixed:  # The next fixed step may be in this same frame.
            self.fixed = [other for other in self.fixed if other is not processor]

    def _processor_for(self, system: System) -> esper.Processor:
        if not isinstance(system, type) and callable(getattr(system, "process", None)):
            return cast(esper.Processor, system)
        if isinstance(system, Stage):
            raise TypeError(f"the stage comes second: write add_system(function, Stage.{system.name})")
        return self._find(system) or as_processor(system)

    def _find(self, system: System) -> esper.Processor | None:
        known = (*(waiting for waiting, _ in self._pending), *esper_bridge.processors(), *self.fixed)
        return next((processor for processor in known if stands_for(processor, system)), None)

    def _has(self, processor: esper.Processor) -> bool:
        """Return whether a processor will be scheduled once the queued changes are applied."""
        for waiting, stage in reversed(self._pending):
            if waiting is processor:
                return stage is not None
        return any(other is processor for other in (*esper_bridge.processors(), *self.fixed))

    def apply(self) -> None:
        """Apply the queued additions and removals.

        Only call this from a processor at `FIRST`, whose index in esper's list these changes do not move.
        """
        for processor, stage in self._pending:
            if stage is None:
                esper_bridge.remove_processor(processor)
                self.fixed = [other for other in self.fixed if other is not processor]
                self._installed = [other for other in self._installed if other is not processor]
            else:
                self.add_now(processor, stage)
        self._pending.clear()

    def run(self, dt: float) -> dict[str, float]:
        """Run a frame as `esper.process` does, and return the seconds taken by each processor class."""
        self._timings = {}
        self._total_time = 0.0
        self._run(esper_bridge.processors(), dt)
        timings = self._timings
        self._timings = {}
        return timings

    def run_fixed(self, dt: float) -> None:
        """Run the FIXED stage's systems for one physics step of `dt` seconds."""
        self._in_fixed = True
        try:
            self._run(self.fixed, dt)
        finally:
            self._in_fixed = False

    def _run(self, processors: Iterable[esper.Processor], dt: float) -> None:
        timings = self._timings
        for processor in processors:
            began = perf_counter() - self._total_time  # This leaves out the time of nested FIXED systems.
            processor.process(dt)
            name = type(processor).__name__
            took = perf_counter() - self._total_time - began
            timings[name] = timings.get(name, 0) + took
            self._total_time += took

    def close(self) -> None:
        """Remove from esper every processor that this schedule installed."""
        for processor in self._installed:
            esper_bridge.remove_processor(processor)


def priority_of(stage: Stage) -> int:
    """Return a stage's esper priority. Processors of equal priority run in the order they were added."""
    return -_STAGE_GAP * stage.value
