"""The animation feature: players, and the ANIMATION stage."""

import esper
import numpy as np

from ecs_gltf.animation.runtime.bulk import AnimationParameters
from ecs_gltf.animation.runtime.hooks import PlayerHooks
from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.arrays import Floats
from ecs_gltf.saving.sections.animation import AnimationSection
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.transform.pose import PoseBuffer
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Stage
from ecs_gltf.view.view import View
from ecs_gltf.view.viewpoint import frustum_planes


def install(registry: Registry) -> None:
    storage = registry.storage
    players = registry.add(PlayerTable(storage))
    registry.add(AnimationParameters(storage, players))
    registry.add_hooks(PlayerHooks(storage, players))
    registry.add_section(AnimationSection(storage, registry[Instances], players))
    system = AnimationSystem(storage, players, registry[PoseBuffer], registry[View])
    registry.add_system(system, Stage.ANIMATION)


class AnimationSystem(esper.Processor):
    """The system that undoes the last frame's modifiers, and advances every player."""

    def __init__(self, storage: Storage, players: PlayerTable, pose: PoseBuffer, view: View) -> None:
        self._storage = storage
        self._players = players
        self._pose = pose
        self._view = view

    def process(self, dt: float) -> None:
        self._storage.sync()
        if self._players.throttle.rates:
            self._players.throttle.choose(self._camera_frustum(), float(dt))
        self._pose.restore()
        self._players.advance(float(dt))

    def _camera_frustum(self) -> Floats:
        """Return the camera's world-space position and four side planes, `(5, 4)`; `(0, 4)` if no camera."""
        if self._view.camera is None:
            return np.zeros((0, 4), np.float32)
        viewpoint = self._view._viewpoint()
        sides = frustum_planes(viewpoint.to_clip)[[0, 1, 3, 4]]
        sides /= np.linalg.norm(sides[:, :3], axis=1, keepdims=True)
        return np.vstack([[*viewpoint.position, 1], sides], dtype=np.float32)
