"""The camera feature: the view, the environment, and the controllers that move cameras in LATE."""

import math
from dataclasses import replace
from functools import partial

import esper

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.model.cameras_and_lights import Camera
from ecs_gltf.physics.collision.groups import ALL
from ecs_gltf.physics.collision.queries import WALLS, form_of
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.saving.sections.view import ViewSection
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.systems.frame import Pace
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Stage
from ecs_gltf.view.controllers import FlyCamera, FollowCamera, OrbitCamera, fly, orbit
from ecs_gltf.view.environment import Environment
from ecs_gltf.view.input import Input
from ecs_gltf.view.table import CameraLightTable
from ecs_gltf.view.view import View


def install(registry: Registry) -> None:
    table = registry.add(CameraLightTable())
    room = partial(_room, registry.storage, registry[Simulation])
    view = registry.add(View(registry.storage, table, registry[Input], room))
    registry.add_section(ViewSection(view, table, registry.add(Environment())))
    registry.add_system(CameraSystem(table, view, registry[Input], registry[Pace]), Stage.LATE)


def _room(
    storage: Storage, simulation: Simulation, camera: FollowCamera, start: Doubles, move: Doubles
) -> float:
    """Return the share of a move that a camera can make before it meets scenery other than its target's."""
    if not (length := math.hypot(*move)) or not simulation.world.table.by_row:
        return 1
    simulation.prepare()
    ray = (*start, *move, length, ALL, storage.transforms.rows[camera.target])
    return min(
        simulation.queries.distance_along(ray, WALLS, form_of(radius=camera.clearance or 0)) / length, 1
    )


class CameraSystem(esper.Processor):
    """The system that moves cameras that have a controller. Only the active camera receives input."""

    def __init__(self, table: CameraLightTable, view: View, keys: Input, pace: Pace) -> None:
        self._pace = pace
        self._table = table
        self._view = view
        self._keys = keys
        self._no_keys = Input()

    def process(self, dt: float) -> None:
        if not self._table.controlled:
            return
        dt = self._pace.real_dt  # A camera still moves while the game is paused.
        view = self._view
        active = view.camera
        for entity, components in self._table.controlled.items():
            keys = self._keys if entity == active else self._no_keys
            transform = components[Transform]
            controller = components.get(OrbitCamera) or components.get(FollowCamera)
            if controller is None:
                fly(components[FlyCamera], transform, keys, dt)
                continue
            distance = controller.distance
            camera = components.get(Camera)
            if isinstance(controller, OrbitCamera):
                height = 2 * view._viewpoint().half_at(distance)[1] if any(keys.mouse_motion) else 0
                orbit(controller, transform, keys, height / view.size[1], dt)
            else:
                view._follow(controller, transform, keys, dt)
            if camera and camera.projection == "orthographic" and controller.distance != distance:
                esper.add_component(
                    entity, replace(camera, height=camera.height * controller.distance / distance)
                )
