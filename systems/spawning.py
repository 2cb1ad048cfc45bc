"""The spawning feature, whose hot reloads come before a frame begins."""

import esper

from ecs_gltf.saving.sections.components import EngineComponentsSection, GameSection
from ecs_gltf.saving.sections.instances import InstancesSection
from ecs_gltf.saving.sections.transforms import TransformsSection
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.transform.pose import PoseBuffer
from ecs_gltf.spawning.spawner import Spawner
from ecs_gltf.spawning.watching import Watcher
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import FIRST


def install(registry: Registry) -> None:
    spawner = registry.add(
        Spawner(registry.world, registry.storage, registry[Instances], registry.hooks), saved=False
    )
    registry.schedule.install(ReloadSystem(registry.add(Watcher(spawner), saved=False)), FIRST)
    scene = registry.storage, registry[Instances]
    registry.add_section(InstancesSection(spawner))
    registry.add_section(TransformsSection(*scene, registry[PoseBuffer]))
    registry.add_section(EngineComponentsSection(*scene))


def install_game(registry: Registry) -> None:
    """Install the section of the game's own components, which is read after all others."""
    registry.add_section(GameSection(registry.storage, registry[Instances]))


class ReloadSystem(esper.Processor):
    """The system that polls watched files, and hot-reloads the prefabs that have changed."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def process(self, dt: float) -> None:
        self._watcher.poll()
