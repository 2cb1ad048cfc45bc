"""The choice of each frame's sun, lamps and exposure."""

import math
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles, Floats, Ints
from ecs_gltf.asset.model.cameras_and_lights import Light
from ecs_gltf.kernels.scene.appearance import find_shown
from ecs_gltf.render.prefiltering import prefiltered
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.view.environment import Environment
from ecs_gltf.view.exposure import DAYLIGHT
from ecs_gltf.view.table import CameraLightTable
from ecs_gltf.view.viewpoint import frustum_planes

# The texels of a lamp, as lighting.glsl describes them, and the numbers in the last.
PLACE, AIM, COLOR, SHADOW = range(4)
CUT_OFF, SLOT, STRENGTH, FAR = range(4)
_DIRECTIONAL = -1  # in place of 1 / range
_FAINTEST = 1e-3  # of the screen's white: a lamp ends where it gives less, which no pixel would show


class Lights(NamedTuple):
    """One frame's lights, in world space and with the exposure applied.

    Every light but the sun is a lamp. Only those that reach the view are here, any directional ones first.
    """

    to_sun: Doubles
    sun_color: Doubles
    lamps: Floats  # (N, 4, 4)
    directional_count: int
    entities: Ints
    reach: Floats
    cast_shadows: Array


class Lighting:
    """The world's lights, packed for the GPU and packed again only when they change."""

    def __init__(self, storage: Storage, light_table: CameraLightTable) -> None:
        self._storage = storage
        self._light_table = light_table
        self._version: object = None
        self._packed: dict[int, tuple[Light, list[float]]] = {}  # by entity
        self.sun_casts_shadow = True

    def gather(self, environment: Environment, to_clip: Doubles) -> Lights:
        """Return the lights for a view. Transforms must have been propagated first."""
        table = self._light_table
        if self._version != table.version:
            self._pack()
        to_sun, sun_color = _default_sun(environment)
        if not table.lights:
            return Lights(
                to_sun, sun_color, self._lamps, 0, self._entities, self._lamps[:, 0, 0], self._casting
            )
        transforms = self._storage.transforms
        shown = np.zeros(len(self._rows), bool)
        find_shown(self._storage.appearances.columns, transforms.links, self._rows, shown)
        lamps = self._lamps.copy()
        world = transforms.nodes.world[self._rows].astype(np.float64)
        lengths = np.linalg.norm(world[:, 2, :3], axis=1, keepdims=True)
        lamps[:, PLACE, :3] = world[:, 3, :3]
        lamps[:, AIM, :3] = -world[:, 2, :3] / np.maximum(lengths, 1e-30)
        lamps[:, COLOR, :3] *= environment.exposure or table.exposure.choose(table.lights, shown)
        directional = lamps[:, PLACE, 3] == _DIRECTIONAL
        strength = lamps[:, COLOR, :3].max(axis=1) * shown
        if directional.any():
            sun = np.where(directional, strength, -1).argmax()
            to_sun = -lamps[sun, AIM, :3].astype(np.float64) if lengths[sun] else to_sun
            sun_color = lamps[sun, COLOR, :3] * np.float64(shown[sun])
            strength[sun] = 0
            self.sun_casts_shadow = bool(self._casting[sun])
        fades_at = np.sqrt(np.maximum(strength / np.float32(_FAINTEST), 1e-30))
        inverse_range = lamps[:, PLACE, 3]
        reach = 1 / np.maximum(inverse_range, 1 / fades_at)
        lamps[:, SHADOW, CUT_OFF] = np.where(inverse_range * fades_at < 1, fades_at**-2, 0)
        planes = frustum_planes(to_clip)
        outside = -(lamps[:, PLACE, :3] @ planes[:, :3].T + planes[:, 3])
        is_near = (outside < reach[:, None] * np.linalg.norm(planes[:, :3], axis=1)).all(axis=1)
        others = np.flatnonzero(directional & (strength > 0))
        chosen = np.concatenate([others, np.flatnonzero(is_near & ~directional & (strength > 0))])
        casting = (self._casting & ~directional)[chosen]
        return Lights(
            to_sun, sun_color, lamps[chosen], len(others), self._entities[chosen], reach[chosen], casting
        )

    def _pack(self) -> None:
        lights = self._light_table.lights
        rows = self._storage.transforms.rows
        known = self._packed
        self._packed = {
            entity: known[entity]
            if entity in known and known[entity][0] is light
            else (light, _pack_light(light))
            for entity, light in lights.items()
        }
        self._version = self._light_table.version
        self._entities = np.array([*lights], np.int32)
        self._rows = np.array([rows[entity] for entity in lights], np.int32)
        self._casting = np.array([light.casts_shadow for light in lights.values()], bool)
        self._lamps = np.array([texels for _, texels in self._packed.values()], np.float32).reshape(-1, 4, 4)
        self.sun_casts_shadow = True


def _default_sun(environment: Environment) -> tuple[Doubles, Doubles]:
    """Return the direction and the colour of the sun that shines if there is no directional light."""
    if environment.panorama is None:
        to_sun = np.array(environment.sun_direction) / math.hypot(*environment.sun_direction)
        return to_sun, np.array(environment.sun_color[:3]) * DAYLIGHT
    sky = prefiltered(environment.panorama)
    return quat.rotate(
        quat.from_axis_angle((0, 1, 0), environment.panorama_yaw), sky.to_sun
    ), sky.sun_color * environment.ambient


def _pack_light(light: Light) -> list[float]:
    """Return a light as the floats of a lamp's texels, with zeros for all that each frame works out.

    A spot light's falloff is that of KHR_lights_punctual.
    """
    slope = 0.0
    offset = 1.0
    if light.type == "spot":
        slope = 1 / max(math.cos(light.inner_angle) - math.cos(light.outer_angle), 1e-3)
        offset = -math.cos(light.outer_angle) * slope
    inverse_range = _DIRECTIONAL if light.type == "directional" else min(1 / (light.range or math.inf), 1e9)
    color = (min(max(channel * light.intensity, 0), 1e30) for channel in light.color)
    return [0, 0, 0, inverse_range, 0, 0, 0, slope, *color, offset, 0, 0, 0, 0]
