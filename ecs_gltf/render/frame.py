"""The extraction of all that one frame has to draw from a world, with no OpenGL."""

import math
from typing import NamedTuple

import esper
import numpy as np

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset.model.panorama import Panorama
from ecs_gltf.kernels.render.culling import FIRST_LAMP_VIEW
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.render.cascades import Cascade, fit_cascades
from ecs_gltf.render.clusters import Clustering, Clusters
from ecs_gltf.render.collector import TARGETS, DrawCollector, DrawList
from ecs_gltf.render.debug_lines import debug_lines
from ecs_gltf.render.lamp_shadows import NO_LAMP_VIEWS, LampShadows
from ecs_gltf.render.lighting import Lighting, Lights
from ecs_gltf.view.effects import Effect
from ecs_gltf.view.table import CameraLightTable
from ecs_gltf.view.text import Text
from ecs_gltf.view.viewpoint import Viewpoint, corners_of
from ecs_gltf.world import World

VIEWS = TARGETS // 2
_FOG_DEPTH = math.sqrt(-math.log(0.05))  # Fog leaves exp(-x * x) of a colour: 5% at this x.


class Frame(NamedTuple):
    """Everything that the pipeline needs to draw one frame."""

    size: tuple[int, int]
    scale: float  # framebuffer pixels per window pixel
    draw_list: DrawList
    constants: Floats  # the `EgFrame` uniform block, from `texel_sizes` on
    to_clip: Floats  # (N, 4, 4) by view
    lamps: Floats
    clusters: Clusters
    shadow_targets: list[int]  # those that must be drawn
    shadow_layers: int
    panorama: Panorama | None
    bloom: float
    effects: list[Effect]
    heat_map: bool
    lines: Floats  # (N, 10) debug lines
    texts: list[Text]


class FrameExtractor:
    """The builder of a world's `Frame`s. With `on_gpu`, a compute shader makes the joint matrices."""

    def __init__(self, world: World, *, on_gpu: bool) -> None:
        self._world = world
        self._collector = DrawCollector(world._storage, on_gpu=on_gpu)
        self._lighting = Lighting(world._storage, world._registry[CameraLightTable])
        self._clustering = Clustering()
        self._count = 0
        self.lamp_shadows = LampShadows()

    def extract(self, size: tuple[int, int], *, shadows: bool = True) -> Frame:
        """Extract the world's current frame, for a target of `size` pixels. With `shadows`, those move on."""
        world = self._world
        environment = world.environment
        viewpoint = world.view._viewpoint()
        shown, casters, _ = self._collector.visible_meshes.take()
        to_clip = viewpoint.to_clip
        lights = self._lighting.gather(environment, to_clip)
        cascades = []
        lamp_views = NO_LAMP_VIEWS
        if shadows:
            self._count += 1
            budget = environment.shadowed_lamps if environment.shadows and casters else 0
            lamp_views = self.lamp_shadows.choose(lights, viewpoint.position, budget)
            if (
                shown
                and casters
                and environment.shadows
                and lights.sun_color.any()
                and self._lighting.sun_casts_shadow
            ):
                cascades = fit_cascades(viewpoint, shown, casters, lights.to_sun, environment.shadow_distance)
        views = np.array([to_clip, *(cascade.to_clip for cascade in cascades)])
        signatures = self._collector.cull(viewpoint, views, lamp_views, self._count)
        targets = [*range(2, 2 * len(views), 2), *self.lamp_shadows.finish(lights, lamp_views, signatures)]
        wanted = np.zeros(TARGETS, bool)
        wanted[[0, *targets]] = True
        joint = world.debug.weights
        heat_map_row = NONE if joint is None else world._storage.transforms.rows.get(joint, NONE)
        texel_sizes = [cascade.texel_size for cascade in cascades]
        draw_list = self._collector.collect(viewpoint, wanted, texel_sizes, lamp_views, heat_map_row)
        depths = ((viewpoint.position - corners_of(shown)) @ viewpoint.axes[:, 2]).tolist() if shown else [0]
        clusters = self._clustering.of(lights, viewpoint, min(depths), max(depths))
        if len(lamp_views.faces):
            views = np.concatenate([np.resize(views, (FIRST_LAMP_VIEW, 4, 4)), lamp_views.to_clip])
        scale = size[1] / world.view.size[1]
        texts = esper.get_component(Text)
        return Frame(
            size=size,
            scale=scale,
            draw_list=draw_list,
            constants=self._constants(viewpoint, to_clip, cascades, lights, clusters, size, scale),
            to_clip=views.astype(np.float32),
            lamps=lights.lamps,
            clusters=clusters,
            shadow_targets=targets,
            shadow_layers=self.lamp_shadows.layers,
            panorama=environment.panorama,
            bloom=environment.bloom,
            effects=world.view.effects,
            heat_map=heat_map_row != NONE,
            lines=debug_lines(world),
            texts=[text for entity, text in texts if text.text and esper.entity_exists(entity)],
        )

    def extract_primitive(self, row: int, primitive: int) -> Frame:
        """Return a frame of one primitive of the mesh in mesh-table row `row`.

        The view-projection matrix is the identity, so the vertex shader outputs world-space positions.
        """
        frame = self.extract((1, 1), shadows=False)
        identity = np.eye(4, dtype=np.float32)[None]
        return frame._replace(draw_list=self._collector.collect_one(row, primitive), to_clip=identity)

    def _constants(
        self,
        viewpoint: Viewpoint,
        to_clip: Doubles,
        cascades: list[Cascade],
        lights: Lights,
        clusters: Clusters,
        size: tuple[int, int],
        scale: float,
    ) -> Floats:
        """Pack the vectors of the `EgFrame` uniform block of frame.glsl."""
        environment = self._world.environment
        right, up, back = (viewpoint.axes * (*viewpoint.half, 1)).T.tolist()
        slope = to_clip[2, :3] @ back
        yaw = environment.panorama_yaw
        vectors: list[list[float]] = [
            [*(cascade.texel_size for cascade in cascades), 0, 0, 0, 0][:4],
            [*viewpoint.position.tolist(), viewpoint.perspective],
            [*back, self._world.time],
            [*right, _FOG_DEPTH / (environment.fog or math.inf)],
            [*up, environment.ambient],
            [*environment.sky[:3], bool(environment.tone_mapping)],
            [*environment.horizon[:3], lights.directional_count],
            [*environment.ground[:3], len(cascades)],
            [*(environment.background or (0, 0, 0))[:3], environment.background is not None],
            [*lights.to_sun.tolist(), scale],
            [*lights.sun_color.tolist(), environment.bloom],
            [*size, math.cos(yaw), math.sin(yaw)],
            [clusters.grid.start, clusters.grid.density, slope, to_clip[2] @ (*viewpoint.position, 1)],
        ]
        return np.array(vectors, np.float32)
