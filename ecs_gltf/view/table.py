"""The store of a world's cameras and lights."""

from collections.abc import Sequence

from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.store import Store, keys_in
from ecs_gltf.view.controllers import FlyCamera, FollowCamera, OrbitCamera
from ecs_gltf.view.exposure import AutoExposure

CONTROLLERS = (OrbitCamera, FlyCamera, FollowCamera)


class CameraLightTable(Store):
    """The entities that have a `Camera`, a camera controller or a `Light`."""

    kinds = (Camera, Light, *CONTROLLERS)

    def __init__(self) -> None:
        self.cameras: dict[int, Components] = {}  # by entity, oldest first
        self.controlled: dict[int, Components] = {}  # the cameras that have a controller
        self.lights: dict[int, Light] = {}
        self.version = object()  # a new one for each change to `lights`
        self.exposure = AutoExposure()

    def update(self, entity: int, components: Components) -> None:
        controlled = any(kind in components for kind in CONTROLLERS)
        for table, belongs in (
            (self.cameras, controlled or Camera in components),
            (self.controlled, controlled),
        ):
            if belongs:
                table[entity] = components
            else:
                table.pop(entity, None)
        light = components.get(Light)
        if light is not self.lights.get(entity):
            self.version = object()
            if light:
                self.lights[entity] = light
            else:
                del self.lights[entity]

    def retire(self, entities: Sequence[int]) -> None:
        for table in (self.cameras, self.lights):
            for entity in keys_in(table, entities):
                self.update(entity, {})
