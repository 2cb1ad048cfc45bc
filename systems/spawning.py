"""The spawning feature, whose hot reloads come before a frame begins."""

import esper

from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.spawning.spawner import Spawner
from ecs_gltf.spawning.watching import Watcher
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import FIRST


def install(registry: Registry) -> None:
    spawner = registry.add(Spawner(registry.world, registry.storage, registry[Instances], registry.hooks))
    registry.schedule.install(ReloadSystem(registry.add(Watcher(spawner))), FIRST)


class ReloadSystem(esper.Processor):
    """The system that polls watched files, and hot-reloads the prefabs that have changed."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def process(self, dt: float) -> None:
        self._watcher.poll()
