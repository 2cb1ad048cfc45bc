"""The LATE stage."""

from dataclasses import replace

import esper

from ecs_gltf.asset.optics import Camera
from ecs_gltf.scene.transform import Transform
from ecs_gltf.view.controllers import FlyCamera, FollowCamera, OrbitCamera, fly, orbit
from ecs_gltf.view.input import Input
from ecs_gltf.view.table import OpticsTable
from ecs_gltf.view.view import View


class CameraSystem(esper.Processor):
    """Moves the cameras that have a controller. Only the one in use hears the player."""

    def __init__(self, optics: OpticsTable, view: View, keys: Input) -> None:
        self._optics, self._view, self._keys = optics, view, keys
        self._no_keys = Input()

    def process(self, dt: float) -> None:
        if not self._optics.controlled:
            return
        view = self._view
        in_use = view.camera
        for entity, components in self._optics.controlled.items():
            keys, transform = self._keys if entity == in_use else self._no_keys, components[Transform]
            circling = components.get(OrbitCamera) or components.get(FollowCamera)
            if circling is None:
                fly(components[FlyCamera], transform, keys, dt)
                continue
            distance, lens = circling.distance, components.get(Camera)
            if isinstance(circling, OrbitCamera):
                height = 2 * view._eye().half_at(distance)[1] if any(keys.mouse_motion) else 0
                orbit(circling, transform, keys, height / view.size[1])
            else:
                view._follow(circling, transform, keys, dt)
            if lens and lens.projection == "orthographic" and circling.distance != distance:
                esper.add_component(entity, replace(lens, height=lens.height * circling.distance / distance))
