"""The camera feature: the view, the environment, and the controllers that move cameras in LATE."""

from dataclasses import replace

import esper

from ecs_gltf.asset.model.cameras_and_lights import Camera
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Stage
from ecs_gltf.view.controllers import FlyCamera, FollowCamera, OrbitCamera, fly, orbit
from ecs_gltf.view.environment import Environment
from ecs_gltf.view.input import Input
from ecs_gltf.view.table import CameraLightTable
from ecs_gltf.view.view import View


def install(registry: Registry) -> None:
    table = registry.add(CameraLightTable())
    view = registry.add(View(registry.storage, table, registry[Input]))
    registry.add(Environment())
    registry.add_system(CameraSystem(table, view, registry[Input]), Stage.LATE)


class CameraSystem(esper.Processor):
    """Moves the cameras that have a controller. Only the one in use hears the player."""

    def __init__(self, optics: CameraLightTable, view: View, keys: Input) -> None:
        self._optics = optics
        self._view = view
        self._keys = keys
        self._no_keys = Input()

    def process(self, dt: float) -> None:
        if not self._optics.controlled:
            return
        view = self._view
        in_use = view.camera
        for entity, components in self._optics.controlled.items():
            keys = self._keys if entity == in_use else self._no_keys
            transform = components[Transform]
            circling = components.get(OrbitCamera) or components.get(FollowCamera)
            if circling is None:
                fly(components[FlyCamera], transform, keys, dt)
                continue
            distance = circling.distance
            lens = components.get(Camera)
            if isinstance(circling, OrbitCamera):
                height = 2 * view._eye().half_at(distance)[1] if any(keys.mouse_motion) else 0
                orbit(circling, transform, keys, height / view.size[1])
            else:
                view._follow(circling, transform, keys, dt)
            if lens and lens.projection == "orthographic" and circling.distance != distance:
                esper.add_component(entity, replace(lens, height=lens.height * circling.distance / distance))
