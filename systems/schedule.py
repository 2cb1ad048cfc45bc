"""`Stage`, and the order of a frame's processors."""

from enum import Enum

import esper

from ecs_gltf.scene import esper_bridge


class Stage(Enum):
    """The parts of a frame, in order. A system added to one runs after its built-in work."""

    UPDATE = 0
    """Game logic. A plain `esper.add_processor` lands here."""
    ANIMATION = 1
    """Players pose their nodes, and root motion and controllers move entities."""
    POSE = 2
    """IK runs. For adjusting the animated pose."""
    TRANSFORM = 3
    """Local transforms are propagated to world transforms."""
    FIXED = 4
    """Runs before each fixed physics step, with that step's `dt`: not once a frame."""
    PHYSICS = 5
    """Kinematic poses go to the engine, it steps, and dynamic poses come back."""
    SKINNING = 6
    """Joint matrices and bounds are made."""
    LATE = 7
    """Cameras move. For reading the final pose: what it moves is propagated before the step ends."""


# So far from 0 that any priority given to `esper.add_processor` stays within UPDATE.
_SPAN = 1 << 40
FIRST, LAST = _SPAN, -_SPAN * len(Stage)


class Schedule:
    """Changes wait for the next step: esper would run a processor twice if one were added mid-step."""

    def __init__(self) -> None:
        self.fixed: list[esper.Processor] = []
        self.timings: dict[str, float] = {}  # of the step under way, or else the last
        self._installed: list[esper.Processor] = []  # in esper's list
        self._waiting: list[tuple[esper.Processor, Stage | None]] = []  # to add, or to remove

    def install(self, processor: esper.Processor, priority: int) -> None:
        esper.add_processor(processor, priority)
        self._installed.append(processor)

    def add(self, processor: esper.Processor, stage: Stage) -> None:
        if isinstance(processor, type) or not callable(getattr(processor, "process", None)):
            raise TypeError(f"a system is an instance of an esper.Processor, not {processor!r}")
        if not isinstance(stage, Stage):
            raise TypeError(f"stage must be a Stage, such as Stage.UPDATE, not {stage!r}")
        if self._has(processor):
            raise ValueError(f"this {type(processor).__name__} has already been added")
        self._waiting.append((processor, stage))

    def remove(self, processor: esper.Processor) -> None:
        if not self._has(processor):
            raise ValueError(f"{processor!r} is not a system of this World: pass the instance that was added")
        self._waiting.append((processor, None))

    def _has(self, processor: esper.Processor) -> bool:
        for waiting, stage in reversed(self._waiting):
            if waiting is processor:
                return stage is not None
        return esper_bridge.has_processor(processor) or any(other is processor for other in self.fixed)

    def apply(self) -> None:
        """Safe only from the first processor, whose place in esper's list nothing here changes."""
        for processor, stage in self._waiting:
            if stage is None:
                esper_bridge.remove_processor(processor)
                self.fixed = [other for other in self.fixed if other is not processor]
                self._installed = [other for other in self._installed if other is not processor]
            elif stage is Stage.FIXED:
                self.fixed.append(processor)
            else:
                self.install(processor, priority_of(stage))
        self._waiting.clear()

    def close(self) -> None:
        for processor in self._installed:
            esper_bridge.remove_processor(processor)


def priority_of(stage: Stage) -> int:
    """esper keeps processors of equal priority in the order that they were added."""
    return -_SPAN * stage.value
