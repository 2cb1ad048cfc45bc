"""`world.view`: the active camera, and conversions between pixels and world space."""

import math
from dataclasses import replace
from typing import NamedTuple

import esper
import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.model.bounds import Bounds
from ecs_gltf.asset.model.cameras_and_lights import Camera
from ecs_gltf.scene.mesh.visible import VisibleMeshes
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.scene.values import as_size, as_vector
from ecs_gltf.view.controllers import FollowCamera, OrbitCamera, Room, follow, set_world_pose, sync_orbit
from ecs_gltf.view.effects import Effect
from ecs_gltf.view.input import Input
from ecs_gltf.view.table import CameraLightTable
from ecs_gltf.view.viewpoint import Viewpoint, corners_of, distance_to_fit, orbit_rotation, viewpoint_of

_DEFAULT_CAMERA = Camera(fov=math.radians(40))
_NEAR_RATIO = 0.01  # the near plane, as a fraction of the orbit distance
_EMPTY_SCENE_BOUNDS = Bounds(np.full(3, -1, np.float32), np.full(3, 1, np.float32))


class Ray(NamedTuple):
    """A ray in world space, whose `direction` has length 1."""

    origin: Doubles
    direction: Doubles


class View:
    """The active camera and its viewport. Pixels count from the top left corner."""

    _derived = ("_size", "effects")
    __slots__ = (
        "_camera_table",
        "_chosen",
        "_fallback_camera",
        "_input",
        "_room",
        "_size",
        "_storage",
        "_visible_meshes",
        "effects",
    )

    def __init__(self, storage: Storage, camera_table: CameraLightTable, keys: Input, room: Room) -> None:
        self._room = room
        self._storage = storage
        self._camera_table = camera_table
        self._input = keys
        self._visible_meshes = VisibleMeshes(storage)
        self._chosen: int | None = None
        self._fallback_camera: int | None = None  # made by `run`, and used only while there is no other
        self._size = (1280, 720)
        self.effects: list[Effect] = []
        """Full-screen passes, which run in order before bloom and tone mapping."""

    @property
    def size(self) -> tuple[int, int]:
        """The viewport's width and height in pixels. A renderer sets this to its own size."""
        return self._size

    @size.setter
    def size(self, value: tuple[int, int]) -> None:
        self._size = as_size(value)

    @property
    def camera(self) -> int | None:
        """The active camera: any entity with a `Camera` or a camera controller.

        Until this is set, it is the oldest camera made in code, or else the oldest from a file. With no
        camera at all, it is None and the view frames the whole scene.
        """
        self._storage.enter()
        cameras = self._camera_table.cameras
        if self._chosen in cameras:
            return self._chosen
        by_hand = self._storage.by_hand
        return min(cameras, key=lambda e: (e == self._fallback_camera, e not in by_hand, e), default=None)

    @camera.setter
    def camera(self, entity: int | None) -> None:
        self._storage.enter()
        if entity is not None and entity not in self._camera_table.cameras:
            raise self._storage.missing(entity, Camera)
        self._chosen = entity

    def ray(self, pixel: ArrayLike | None = None) -> Ray:
        """Return the world-space ray through a pixel.

        `pixel` defaults to the pointer's position, or to the screen's centre while the pointer is captured.
        """
        viewpoint = self._viewpoint()
        width, height = self._size
        if pixel is None:
            pixel = (width / 2, height / 2) if self._input.captured else self._input.mouse
        x, y = as_vector(pixel, 2, "pixel")
        half_width, half_height = viewpoint.half
        offset = viewpoint.axes[:, :2] @ (
            (2 * x / width - 1) * half_width,
            (1 - 2 * y / height) * half_height,
        )
        if not viewpoint.perspective:
            return Ray(viewpoint.position + offset, -viewpoint.axes[:, 2])
        direction = offset - viewpoint.axes[:, 2]
        return Ray(viewpoint.position, direction / np.linalg.norm(direction))

    def project(self, point: ArrayLike) -> tuple[float, float] | None:
        """Return the pixel of a world-space point, which may be off screen, or None if behind the camera."""
        viewpoint = self._viewpoint()
        width, height = self._size
        x, y, back = ((as_vector(point, 3, "point") - viewpoint.position) @ viewpoint.axes).tolist()
        if back >= 0:
            return None
        across, up = viewpoint.half_at(-back)
        return (1 + x / across) * width / 2, (1 - y / up) * height / 2

    def frame(self, bounds: Bounds | None = None) -> int:
        """Move the camera, without turning it, so that `bounds` or else the visible scene fits the view.

        Return the camera entity. If there is no camera, create one with an `OrbitCamera`. An orbit camera
        gets a new target and distance, and an orthographic `Camera` a new height.
        """
        entity = self.camera
        box = self._scene_bounds() if bounds is None else bounds
        if not isinstance(box, Bounds):
            raise TypeError(f"frame() takes Bounds, such as world.bounds(entity), not {box!r}")
        if entity is None:
            entity = esper.create_entity(OrbitCamera())
        viewpoint = self._viewpoint()
        components = self._camera_table.cameras[entity]
        if viewpoint.perspective:
            distance = distance_to_fit(box, viewpoint.axes, viewpoint.half)
        else:
            corners = abs((corners_of(box) - box.center) @ viewpoint.axes).max(axis=0)
            distance = viewpoint.near + 2 * math.hypot(*corners)
            zoom = 1.1 * (corners[:2] / viewpoint.half).max() or 1
            esper.add_component(entity, replace(components[Camera], height=components[Camera].height * zoom))
        if orbit := components.get(OrbitCamera):
            orbit.target = box.center
            orbit.distance = distance
        position = box.center + viewpoint.axes[:, 2] * distance
        set_world_pose(components[Transform], position, quat.from_matrix(viewpoint.axes))
        return entity

    def _scene_bounds(self) -> Bounds:
        """Return the world-space bounds of the visible meshes, without the ground unless that is all."""
        extent = self._visible_meshes.take()
        return extent.subject or extent.shown or _EMPTY_SCENE_BOUNDS

    def _follow(self, camera: FollowCamera, transform: Transform, keys: Input, dt: float) -> None:
        """Update a follow camera.

        The camera stays still once its target is despawned. A target that never existed raises an error.
        """
        table = self._storage.transforms
        if camera.target in table.rows or camera._focus is None:
            row = self._storage.row_of(camera.target, despawned=True)
            follow(camera, transform, keys, table.world_of(row)[:3, 3].astype(np.float64), dt, self._room)

    def _viewpoint(self) -> Viewpoint:
        """Return the active camera's viewpoint, or with no camera, a viewpoint that frames the scene."""
        entity = self.camera
        aspect = self._size[0] / self._size[1]
        if entity is None:
            box = self._scene_bounds()
            default_orbit = OrbitCamera()
            camera_to_world = affine.compose(0, orbit_rotation(default_orbit.yaw, default_orbit.pitch), [1])
            viewpoint = viewpoint_of(_DEFAULT_CAMERA, camera_to_world, aspect)
            distance = distance_to_fit(box, viewpoint.axes, viewpoint.half)
            return viewpoint._replace(
                position=box.center + viewpoint.axes[:, 2] * distance, near=_NEAR_RATIO * distance
            )
        components = self._camera_table.cameras[entity]
        table = self._storage.transforms
        if orbit := components.get(OrbitCamera):  # Its transform may not have been stepped yet.
            sync_orbit(orbit, components[Transform])
        elif (following := components.get(FollowCamera)) and following._focus is None:
            self._follow(following, components[Transform], Input(), 0)
        viewpoint = viewpoint_of(
            components.get(Camera, _DEFAULT_CAMERA), table.world_of(table.rows[entity]), aspect
        )
        controller = orbit or components.get(FollowCamera)
        if controller and Camera not in components:
            return viewpoint._replace(near=_NEAR_RATIO * controller.distance)
        return viewpoint
