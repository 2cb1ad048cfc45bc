"""The frame feature: the clock, input and debug lines, and the start and the end of each step."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import esper

from ecs_gltf.saving.file.reader import Reader, number
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.values import as_number
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.scene import SkinningSystem
from ecs_gltf.systems.schedule import FIRST, LAST, Schedule
from ecs_gltf.view.debug import Debug
from ecs_gltf.view.input import Input


def install(registry: Registry) -> None:
    keys = registry.add(Input(), saved=False)
    debug = registry.add(Debug(), saved=False)
    pace = registry.add(Pace(), saved=False)
    registry.schedule.install(
        registry.add(BeginSystem(registry.storage, registry.schedule, keys, debug, pace)), FIRST
    )
    registry.schedule.install(EndSystem(registry.storage, keys, debug), LAST)
    registry.add_section(ClockSection(registry[BeginSystem]))


@dataclass(slots=True)
class Pace:
    """How game time runs against the real clock. It is the player's setting, so no snapshot has it."""

    scale: float = 1
    real_dt: float = 0
    is_stepping: bool = False


class BeginSystem(esper.Processor):
    """The system that starts a step: it advances the clock, and applies pending despawns and changes."""

    def __init__(self, storage: Storage, schedule: Schedule, keys: Input, debug: Debug, pace: Pace) -> None:
        self._storage = storage
        self._schedule = schedule
        self._keys = keys
        self._pace = pace
        self._debug = debug
        self.time = 0.0  # seconds

    def process(self, dt: float) -> None:
        self.time += as_number(dt, "dt", 0)
        if not self._pace.is_stepping:  # `esper.process` was called.
            self._pace.real_dt = float(dt)
        self._keys._begin_step(self._pace.real_dt)
        self._debug._begin_step()
        self._schedule.apply()
        self._storage.begin_step()


class ClockSection(Section):
    name = "time"
    saves = (BeginSystem,)

    def __init__(self, clock: BeginSystem) -> None:
        self._clock = clock

    def write(self, writer: Writer) -> Any:
        return {"seconds": self._clock.time}

    def read(self, data: Any, reader: Reader) -> None:
        self._clock.time = number(data["seconds"], 0)

    def essence(self) -> Iterable[Any]:
        return [self._clock.time]


class EndSystem(SkinningSystem):
    """The system that ends a step: it skins what LATE systems moved or spawned, and resets frame input."""

    def __init__(self, storage: Storage, keys: Input, debug: Debug) -> None:
        super().__init__(storage)
        self._keys = keys
        self._debug = debug

    def process(self, dt: float) -> None:
        self._keys._end_step()
        self._debug._expire_lines()
        super().process(dt)
