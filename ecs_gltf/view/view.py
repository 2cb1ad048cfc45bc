"""`world.view`: which camera is in use, and how pixels relate to the world."""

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
from ecs_gltf.errors import NotFoundError
from ecs_gltf.scene.mesh.visible import VisibleMeshes
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.scene.values import as_size, as_vector
from ecs_gltf.view.controllers import FollowCamera, OrbitCamera, follow, place, settle
from ecs_gltf.view.input import Input
from ecs_gltf.view.table import CameraLightTable
from ecs_gltf.view.viewpoint import Viewpoint, corners_of, distance_to_fit, orbit_rotation, viewpoint_of

_LENS = Camera(fov=math.radians(40))
_NEAR = 0.01  # of an orbit's distance
_NOTHING = Bounds(np.full(3, -1, np.float32), np.full(3, 1, np.float32))


class Ray(NamedTuple):
    """In world space. `direction` has length 1."""

    origin: Doubles
    direction: Doubles


class View:
    """Pixels count from the top left corner."""

    __slots__ = ("_chosen", "_input", "_optics", "_size", "_stand_in", "_storage", "_survey")

    def __init__(self, storage: Storage, optics: CameraLightTable, keys: Input) -> None:
        self._storage = storage
        self._optics = optics
        self._input = keys
        self._survey = VisibleMeshes(storage)
        self._chosen: int | None = None
        self._stand_in: int | None = None  # made by `run`, and used only while there is no other
        self._size = (1280, 720)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels. A renderer sets it to its own."""
        return self._size

    @size.setter
    def size(self, value: tuple[int, int]) -> None:
        self._size = as_size(value)

    @property
    def camera(self) -> int | None:
        """The entity that is looked through: any with a `Camera` or a camera controller.

        Until one is set, it is the oldest made in code, or else the oldest from a file. With none
        at all, the view holds everything.
        """
        self._storage.enter()
        cameras = self._optics.cameras
        if self._chosen in cameras:
            return self._chosen
        by_hand = self._storage.by_hand
        return min(cameras, key=lambda e: (e == self._stand_in, e not in by_hand, e), default=None)

    @camera.setter
    def camera(self, entity: int | None) -> None:
        self._storage.enter()
        if entity is not None and entity not in self._optics.cameras:
            raise NotFoundError(self._storage.explain_missing(entity, Camera))
        self._chosen = entity

    def ray(self, pixel: ArrayLike | None = None) -> Ray:
        """The ray through a pixel: by default the pointer's, or the middle while that is captured."""
        eye = self._eye()
        (width, height) = self._size
        if pixel is None:
            pixel = (width / 2, height / 2) if self._input.captured else self._input.mouse
        x, y = as_vector(pixel, 2, "pixel")
        aside = eye.axes[:, :2] @ ((2 * x / width - 1) * eye.half[0], (1 - 2 * y / height) * eye.half[1])
        if not eye.perspective:
            return Ray(eye.position + aside, -eye.axes[:, 2])
        direction = aside - eye.axes[:, 2]
        return Ray(eye.position, direction / np.linalg.norm(direction))

    def project(self, point: ArrayLike) -> tuple[float, float] | None:
        """The pixel at which a point in world space shows, or None if it is behind the camera."""
        eye = self._eye()
        (width, height) = self._size
        x, y, back = ((as_vector(point, 3, "point") - eye.position) @ eye.axes).tolist()
        if back >= 0:
            return None
        across, up = eye.half_at(-back)
        return (1 + x / across) * width / 2, (1 - y / up) * height / 2

    def frame(self, bounds: Bounds | None = None) -> int:
        """Moves the camera, without turning it, to hold a box or else all that is shown.

        Returns the camera. If there is none, it makes an entity with an `OrbitCamera`.
        """
        entity = self.camera
        box = self._everything() if bounds is None else bounds
        if not isinstance(box, Bounds):
            raise TypeError(f"frame() takes Bounds, such as world.bounds(entity), not {box!r}")
        if entity is None:
            entity = esper.create_entity(OrbitCamera())
        eye = self._eye()
        components = self._optics.cameras[entity]
        if eye.perspective:
            distance = distance_to_fit(box, eye.axes, eye.half)
        else:
            corners = abs((corners_of(box) - box.center) @ eye.axes).max(axis=0)
            distance = eye.near + 2 * math.hypot(*corners)
            zoom = 1.1 * (corners[:2] / eye.half).max() or 1
            esper.add_component(entity, replace(components[Camera], height=components[Camera].height * zoom))
        if orbit := components.get(OrbitCamera):
            orbit.target = box.center
            orbit.distance = distance
        position = box.center + eye.axes[:, 2] * distance
        place(components[Transform], position, quat.from_matrix(eye.axes))
        return entity

    def _everything(self) -> Bounds:
        extent = self._survey.take()
        return extent.subject or extent.shown or _NOTHING

    def _follow(self, camera: FollowCamera, transform: Transform, keys: Input, dt: float) -> None:
        """It stays where it is once its target has gone. One that was never there is a mistake."""
        table = self._storage.transforms
        if camera.target in table.rows or camera._focus is None:
            row = self._storage.row_of(camera.target, despawned=True)
            follow(camera, transform, keys, table.world_of(row)[:3, 3].astype(np.float64), dt)

    def _eye(self) -> Viewpoint:
        entity = self.camera
        aspect = self._size[0] / self._size[1]
        if entity is None:
            box = self._everything()
            usual = OrbitCamera()
            eye = viewpoint_of(_LENS, affine.compose(0, orbit_rotation(usual.yaw, usual.pitch), [1]), aspect)
            distance = distance_to_fit(box, eye.axes, eye.half)
            return eye._replace(position=box.center + eye.axes[:, 2] * distance, near=_NEAR * distance)
        components = self._optics.cameras[entity]
        table = self._storage.transforms
        if orbit := components.get(OrbitCamera):  # So that it is right before any step.
            settle(orbit, components[Transform])
        elif (following := components.get(FollowCamera)) and following._focus is None:
            self._follow(following, components[Transform], Input(), 0)
        eye = viewpoint_of(components.get(Camera, _LENS), table.world_of(table.rows[entity]), aspect)
        circling = orbit or components.get(FollowCamera)
        return eye._replace(near=_NEAR * circling.distance) if circling and Camera not in components else eye
