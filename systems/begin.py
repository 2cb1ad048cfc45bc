"""The start of a frame."""

import esper

from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.values import as_number
from ecs_gltf.systems.schedule import Schedule
from ecs_gltf.view.debug import Debug


class BeginSystem(esper.Processor):
    """Ends what was despawned, and takes in new components and systems."""

    def __init__(self, storage: Storage, schedule: Schedule, debug: Debug) -> None:
        self._storage, self._schedule, self._debug = storage, schedule, debug
        self.time = 0.0

    def process(self, dt: float) -> None:
        self.time += as_number(dt, "dt", 0)
        self._debug._begin_step()
        self._schedule.apply()
        self._storage.begin_step()
