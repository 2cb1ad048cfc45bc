"""The choice of each frame's sun, lamps and exposure."""

import math
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset.model.cameras_and_lights import Light
from ecs_gltf.kernels.scene.appearance import find_shown
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.view.environment import Environment
from ecs_gltf.view.exposure import DAYLIGHT
from ecs_gltf.view.table import CameraLightTable
from ecs_gltf.view.viewpoint import Viewpoint, frustum_planes

MAX_LIGHTS = 64
_DIRECTIONAL = -1  # in place of 1 / range
_NO_LAMPS = np.zeros((0, 3, 4), np.float32)


class Lights(NamedTuple):
    """One frame's lights, in world space and with the exposure applied.

    Every light but the sun is a lamp, including any other directional light.
    """

    to_sun: Doubles
    sun_color: Doubles
    lamps: Floats  # (N, 3, 4): the `EgLight` of frame.glsl


class Lighting:
    """The world's lights, packed for the GPU and packed again only when they change."""

    def __init__(self, storage: Storage, light_table: CameraLightTable) -> None:
        self._storage = storage
        self._light_table = light_table
        self._version: object = None
        self._rows = np.zeros(0, np.int32)
        self._lamps = _NO_LAMPS

    def gather(self, environment: Environment, viewpoint: Viewpoint, to_clip: Doubles) -> Lights:
        """Return the sun, and up to `MAX_LIGHTS` lamps that matter most to a view.

        Transforms must have been propagated first.
        """
        if self._version != self._light_table.version:
            self._pack()
        to_sun = np.array(environment.sun_direction) / math.hypot(*environment.sun_direction)
        sun_color = np.array(environment.sun_color[:3]) * DAYLIGHT
        if not len(self._rows):
            return Lights(to_sun, sun_color, _NO_LAMPS)

        transforms = self._storage.transforms
        shown = np.zeros(len(self._rows), bool)
        find_shown(self._storage.appearances.columns, transforms.links, self._rows, shown)
        lamps = self._lamps.copy()
        world = transforms.nodes.world[self._rows].astype(np.float64)
        lengths = np.linalg.norm(world[:, 2, :3], axis=1, keepdims=True)
        lamps[:, 0, :3] = world[:, 3, :3]
        lamps[:, 1, :3] = -world[:, 2, :3] / np.maximum(lengths, 1e-30)
        table = self._light_table
        lamps[:, 2, :3] *= environment.exposure or table.exposure.choose(table.lights, shown)
        directional = lamps[:, 0, 3] == _DIRECTIONAL
        strength = lamps[:, 2, :3].max(axis=1) * shown
        if directional.any():
            sun = np.where(directional, strength, -1).argmax()
            to_sun = -lamps[sun, 1, :3].astype(np.float64) if lengths[sun] else to_sun
            sun_color = lamps[sun, 2, :3] * np.float64(shown[sun])
            strength[sun] = 0

        # Cull the lamps whose range ends outside the view. Rank the rest by squared distance over strength.
        planes = frustum_planes(to_clip)
        outside = -(lamps[:, 0, :3] @ planes[:, :3].T + planes[:, 3]) * lamps[:, 0, 3:]
        strength[(outside > np.linalg.norm(planes[:, :3], axis=1)).any(axis=1) & ~directional] = 0
        distance_squared = np.where(directional, 0, ((lamps[:, 0, :3] - viewpoint.position) ** 2).sum(axis=1))
        chosen = np.flatnonzero(strength > 0)
        chosen = chosen[np.argsort(distance_squared[chosen] / strength[chosen], kind="stable")[:MAX_LIGHTS]]
        return Lights(to_sun, sun_color, lamps[chosen])

    def _pack(self) -> None:
        lights = self._light_table.lights
        rows = self._storage.transforms.rows
        self._version = self._light_table.version
        self._rows = np.array([rows[entity] for entity in lights], np.int32)
        self._lamps = np.array(list(map(_pack_light, lights.values())), np.float32).reshape(-1, 3, 4)


def _pack_light(light: Light) -> list[float]:
    """Return a light as the 12 floats of an `EgLight`, with its position and direction left at zero.

    A spot light's falloff is that of KHR_lights_punctual.
    """
    slope = 0.0
    offset = 1.0
    if light.type == "spot":
        slope = 1 / max(math.cos(light.inner_angle) - math.cos(light.outer_angle), 1e-3)
        offset = -math.cos(light.outer_angle) * slope
    inverse_range = _DIRECTIONAL if light.type == "directional" else min(1 / (light.range or math.inf), 1e9)
    color = (min(max(channel * light.intensity, 0), 1e30) for channel in light.color)
    return [0, 0, 0, inverse_range, 0, 0, 0, slope, *color, offset]
