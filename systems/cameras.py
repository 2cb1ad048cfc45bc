"""The LATE stage."""

import esper
import numpy as np

from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.transform import Transform
from ecs_gltf.view.controllers import FlyCamera, FollowCamera, OrbitCamera, fly, follow, orbit
from ecs_gltf.view.input import Input
from ecs_gltf.view.table import OpticsTable
from ecs_gltf.view.view import View


class CameraSystem(esper.Processor):
    """Moves the cameras that have a controller. Only the one in use hears the player."""

    def __init__(self, storage: Storage, optics: OpticsTable, view: View, keys: Input) -> None:
        self._storage, self._optics, self._view, self._keys = storage, optics, view, keys
        self._no_keys = Input()

    def process(self, dt: float) -> None:
        if not self._optics.controlled:
            return
        view, table = self._view, self._storage.transforms
        in_use = view.camera
        for entity, components in self._optics.controlled.items():
            keys, transform = self._keys if entity == in_use else self._no_keys, components[Transform]
            if orbiting := components.get(OrbitCamera):
                height = 2 * view._eye().half_at(orbiting.distance)[1] if any(keys.mouse_motion) else 0
                orbit(orbiting, transform, keys, height / view.size[1])
            elif following := components.get(FollowCamera):
                if following.target in table.rows:  # It stays where it is once its target has gone.
                    point = table.world_of(table.rows[following.target])[:3, 3].astype(np.float64)
                    follow(following, transform, keys, point, dt)
            else:
                fly(components[FlyCamera], transform, keys, dt)
