"""The extraction of all that one frame has to draw from a world, with no OpenGL."""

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

_FOG_DEPTH = math.sqrt(-math.log(0.05))  # Fog leaves exp(-x * x) of a colour: 5% at this x.


class Frame(NamedTuple):
    """Everything that the pipeline needs to draw one frame."""

    size: tuple[int, int]
    scale: float  # framebuffer pixels per window pixel
    draw_list: DrawList
    constants: Floats  # the `EgFrame` uniform block
    cascade_count: int
    heat_map: bool
    lines: Floats  # (N, 10) debug lines
    texts: list[Text]


class FrameExtractor:
    """The builder of a world's `Frame`s. With `on_gpu`, a compute shader makes the joint matrices."""

    def __init__(self, world: World, *, on_gpu: bool) -> None:
        self._world = world
        self._collector = DrawCollector(world._storage, on_gpu=on_gpu)
        self._lighting = Lighting(world._storage, world._registry[CameraLightTable])

    def extract(self, size: tuple[int, int]) -> Frame:
        """Extract the world's current frame, for a render target of `size` pixels."""
        world = self._world
        environment = self._world.environment
        viewpoint = world.view._viewpoint()
        shown, casters, _ = self._collector.visible_meshes.take()
        to_clip = viewpoint.to_clip
        lights = self._lighting.gather(environment, viewpoint, to_clip)
        cascades = []
        if shown and casters and environment.shadows and lights.sun_color.any():
            cascades = fit_cascades(viewpoint, shown, casters, lights.to_sun, environment.shadow_distance)
        views = np.array([to_clip, *(cascade.to_clip for cascade in cascades)])
        joint = world.debug.weights
        heat_map_row = NONE if joint is None else world._storage.transforms.rows.get(joint, NONE)
        scale = size[1] / world.view.size[1]
        return Frame(
            size=size,
            scale=scale,
            draw_list=self._collector.collect(viewpoint, views, heat_map_row),
            constants=self._constants(viewpoint, views, cascades, lights, size, scale),
            cascade_count=len(cascades),
            heat_map=heat_map_row != NONE,
            lines=debug_lines(world),
            texts=[
                text
                for entity, text in sorted(esper.get_component(Text))
                if text.text and esper.entity_exists(entity)
            ],
        )

    def extract_primitive(self, row: int, primitive: int) -> tuple[DrawList, Floats]:
        """Return the draw list and frame uniforms for one primitive of the mesh in mesh-table row `row`.

        The view-projection matrix is the identity, so the vertex shader outputs world-space positions.
        """
        viewpoint = self._world.view._viewpoint()
        self._collector.visible_meshes.take()
        lights = self._lighting.gather(self._world.environment, viewpoint, viewpoint.to_clip)
        constants = self._constants(viewpoint, np.eye(4)[None], [], lights, (1, 1), 1)
        return self._collector.collect_one(row, primitive, viewpoint), constants

    def _constants(
        self,
        viewpoint: Viewpoint,
        views: Doubles,
        cascades: Sequence[Cascade],
        lights: Lights,
        size: tuple[int, int],
        scale: float,
    ) -> Floats:
        """Pack the `EgFrame` uniform block of frame.glsl as `(N, 4)` floats."""
        environment = self._world.environment
        right, up, back = (viewpoint.axes * (*viewpoint.half, 1)).T.tolist()
        vectors: list[list[float]] = [
            [*(cascade.texel_size for cascade in cascades), 0, 0, 0, 0][:4],
            [*viewpoint.position.tolist(), viewpoint.perspective],
            [*back, self._world.time],
            [*right, _FOG_DEPTH / (environment.fog or math.inf)],
            [*up, environment.ambient],
            [*environment.sky[:3], bool(environment.tone_mapping)],
            [*environment.horizon[:3], len(lights.lamps)],
            [*environment.ground[:3], len(cascades)],
            [*(environment.background or (0, 0, 0))[:3], environment.background is not None],
            [*lights.to_sun.tolist(), scale],
            [*lights.sun_color.tolist(), 0],
            [*size, 0, 0],
        ]
        first_lamp_row = 4 * (CASCADES + 1) + len(vectors)
        block = np.zeros((first_lamp_row + 3 * MAX_LIGHTS, 4), np.float32)
        block[: 4 * len(views)] = views.reshape(-1, 4)
        block[first_lamp_row - len(vectors) : first_lamp_row] = vectors
        block[first_lamp_row : first_lamp_row + 3 * len(lights.lamps)] = lights.lamps.reshape(-1, 4)
        return block
