"""Reads a world, and says all that one frame of it has to draw."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import esper
import numpy as np

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.render.cascades import CASCADES, Cascade, fit_cascades
from ecs_gltf.render.collector import DrawCollector, DrawList
from ecs_gltf.render.debug_lines import debug_lines
from ecs_gltf.render.lighting import MAX_LIGHTS, Lighting, Lights
from ecs_gltf.view.table import CameraLightTable
from ecs_gltf.view.text import Text
from ecs_gltf.view.viewpoint import Viewpoint
from ecs_gltf.world import World

_LOST = math.sqrt(-math.log(0.05))  # Fog leaves exp(-x * x) of a colour: 5% at this x.


class Frame(NamedTuple):
    size: tuple[int, int]
    scale: float  # pixels of the picture for each of the window's
    prepared: DrawList
    constants: Floats
    cascade_count: int
    heat_map: bool
    lines: Floats
    texts: list[Text]


class FrameExtractor:
    def __init__(self, world: World, *, on_gpu: bool) -> None:
        self._world = world
        self._collector = DrawCollector(world._storage, on_gpu=on_gpu)
        self._lighting = Lighting(world._storage, world._registry[CameraLightTable])

    def plan(self, size: tuple[int, int]) -> Frame:
        world = self._world
        environment = self._world.environment
        eye = world.view._eye()
        shown, casters, _ = self._collector.survey.take()
        to_clip = eye.to_clip
        lights = self._lighting.gather(environment, eye, to_clip)
        cascades = []
        if shown and casters and environment.shadows and lights.sun_color.any():
            cascades = fit_cascades(eye, shown, casters, lights.to_sun, environment.shadow_distance)
        views = np.array([to_clip, *(cascade.to_clip for cascade in cascades)])
        marked = (
            NONE
            if world.debug.weights is None
            else world._storage.transforms.rows.get(world.debug.weights, NONE)
        )
        scale = size[1] / world.view.size[1]
        return Frame(
            size,
            scale,
            self._collector.collect(eye, views, marked),
            self._constants(eye, views, cascades, lights, size, scale),
            len(cascades),
            marked != NONE,
            debug_lines(world),
            [
                text
                for entity, text in sorted(esper.get_component(Text))
                if text.text and esper.entity_exists(entity)
            ],
        )

    def plan_one(self, row: int, primitive: int) -> tuple[DrawList, Floats]:
        """One primitive, with the world's space standing for clip space."""
        eye = self._world.view._eye()
        self._collector.survey.take()
        lights = self._lighting.gather(self._world.environment, eye, eye.to_clip)
        constants = self._constants(eye, np.eye(4)[None], [], lights, (1, 1), 1)
        return self._collector.collect_one(row, primitive, eye), constants

    def _constants(
        self,
        eye: Viewpoint,
        views: Doubles,
        cascades: Sequence[Cascade],
        lights: Lights,
        size: tuple[int, int],
        scale: float,
    ) -> Floats:
        """The `EgFrame` block of frame.glsl."""
        environment = self._world.environment
        (right, up, back) = (eye.axes * (*eye.half, 1)).T.tolist()
        vectors: list[list[float]] = [
            [*(cascade.texel_size for cascade in cascades), 0, 0, 0, 0][:4],
            [*eye.position.tolist(), eye.perspective],
            [*back, self._world.time],
            [*right, _LOST / (environment.fog or math.inf)],
            [*up, environment.ambient],
            [*environment.sky[:3], bool(environment.tone_mapping)],
            [*environment.horizon[:3], len(lights.lamps)],
            [*environment.ground[:3], len(cascades)],
            [*(environment.background or (0, 0, 0))[:3], environment.background is not None],
            [*lights.to_sun.tolist(), scale],
            [*lights.sun_color.tolist(), 0],
            [*size, 0, 0],
        ]
        lamps_at = 4 * (CASCADES + 1) + len(vectors)
        block = np.zeros((lamps_at + 3 * MAX_LIGHTS, 4), np.float32)
        block[: 4 * len(views)] = views.reshape(-1, 4)
        block[lamps_at - len(vectors) : lamps_at] = vectors
        block[lamps_at : lamps_at + 3 * len(lights.lamps)] = lights.lamps.reshape(-1, 4)
        return block
