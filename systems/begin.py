"""The start of a frame."""

import esper

from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.values import as_number
from ecs_gltf.systems.schedule import Schedule


class BeginSystem(esper.Processor):
    """Ends what was despawned, and takes in new components and systems."""

    def __init__(self, storage: Storage, schedule: Schedule) -> None:
        self._storage, self._schedule = storage, schedule

    def process(self, dt: float) -> None:
        as_number(dt, "dt", 0)
        self._schedule.apply()
        self._storage.begin_step()
