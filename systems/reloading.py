"""Before a frame begins."""

import esper

from ecs_gltf.spawning.watching import Watcher


class ReloadSystem(esper.Processor):
    """Takes in the prefabs that have been exported again."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def process(self, dt: float) -> None:
        self._watcher.poll()
