"""The passes of a frame, in order."""

from collections import defaultdict
from collections.abc import Sequence

from pyglet import gl

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.errors import GraphicsError
from ecs_gltf.kernels.render.draws import BLENDED, COUNT, FADED, FLAGS, VIEW
from ecs_gltf.render.collector import DrawList
from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.device import Block, Device, Unit, bind, fill, texture_2d
from ecs_gltf.render.gl.meshes import MeshPass, ResolvedDraw
from ecs_gltf.render.gl.overlays import Overlays
from ecs_gltf.render.gl.poses import Poses
from ecs_gltf.render.gl.state import isolated_state
from ecs_gltf.render.gl.targets import RenderTarget, ShadowMaps
from ecs_gltf.render.gl.uploads import Uploads
from ecs_gltf.render.gl.variants import HEAT_MAP
from ecs_gltf.render.reflectance import reflectance_table
from ecs_gltf.render.stats import FrameStats, RenderModel
from ecs_gltf.scene.mesh.table import MeshTable


class Pipeline:
    """A renderer's passes and GPU resources. Its OpenGL context must be current at every call."""

    def __init__(self, meshes: MeshTable, size: tuple[int, int], samples: int, compute: bool | None) -> None:
        self.device = device = Device()
        needed = (4, 3) if compute else (3, 3)
        if device.version < needed:
            versions = (".".join(map(str, version)) for version in (needed, device.version))
            raise GraphicsError("this needs OpenGL {}, but the context has {}".format(*versions))
        self.compute = device.version >= (4, 3) and compute is not False
        self._samples = samples
        with isolated_state():
            self._target = RenderTarget(device, size, samples)
            self._shadows = ShadowMaps(device)
            self._uploads = Uploads(device)
            self._overlays = Overlays(device)
            self._meshes = MeshPass(device, self._uploads, meshes.parts)
            self._poses = Poses(device, meshes.skin_table, compute=self.compute)
            self._constants = device.make("Buffers")
            table = reflectance_table()
            self._reflectance = texture_2d(device, (len(table), len(table)), gl.GL_RG16F, table)

    def upload(self, asset: ModelAsset) -> RenderModel:
        with isolated_state():
            return self._uploads.model(asset)

    def draw(self, frame: Frame, *, present: bool) -> FrameStats:
        """Draw a frame: shadow maps, opaque meshes, background, transparent meshes, debug lines and text.

        With `present`, also copy the result into the framebuffer that the caller has bound.
        """
        with isolated_state() as framebuffer:
            resolved = self._meshes.resolve(frame.draw_list.draws.tolist(), HEAT_MAP if frame.heat_map else 0)
            if self._target.size != frame.size:
                self._target = RenderTarget(self.device, frame.size, self._samples)
            passes = defaultdict[tuple[int, int], list[ResolvedDraw]](list)  # by view and transparency flag
            for resolved_draw in resolved:
                draw = resolved_draw[-1]
                passes[draw[VIEW], draw[FLAGS] & (BLENDED | FADED)].append(resolved_draw)
            self._bind_frame_data(frame.draw_list, frame.constants)

            gl.glEnable(gl.GL_POLYGON_OFFSET_FILL)
            gl.glPolygonOffset(1, 2)
            for cascade in range(frame.cascade_count):
                self._shadows.begin(cascade)
                self._meshes.submit(passes[cascade + 1, 0])
            gl.glDisable(gl.GL_POLYGON_OFFSET_FILL)

            self._target.begin()
            self._meshes.submit(passes[0, 0])
            gl.glDepthMask(gl.GL_FALSE)
            self._overlays.background()
            gl.glEnable(gl.GL_BLEND)
            self._meshes.submit(passes[0, BLENDED])
            self._draw_faded(passes[0, FADED])
            self._overlays.lines(frame.lines)
            self._target.resolve()

            gl.glDisable(gl.GL_DEPTH_TEST)
            gl.glDisable(gl.GL_FRAMEBUFFER_SRGB)
            self._overlays.texts(frame.texts, frame.size, frame.scale)
            if present:
                gl.glDisable(gl.GL_BLEND)
                gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
                self._overlays.present(self._target.texture)
        self.device.sweep()
        camera_draws = passes[0, 0] + passes[0, BLENDED] + passes[0, FADED]
        triangles = (
            geometry.index_count // 3 * draw[COUNT]
            for geometry, _, _, draw in camera_draws
            if geometry.mode == gl.GL_TRIANGLES
        )
        return FrameStats(
            draws=len(resolved) + len(passes[0, FADED]),  # Fading meshes are drawn twice.
            instances=sum(draw[COUNT] for *_, draw in camera_draws),
            triangles=sum(triangles),
        )

    def _draw_faded(self, draws: list[ResolvedDraw]) -> None:
        """Draw fading meshes after a depth pre-pass, so that only their nearest surface shows."""
        if not draws:
            return
        for write_color in (False, True):
            gl.glDepthMask(not write_color)
            gl.glColorMask(*[write_color] * 4)
            self._meshes.submit(draws)

    def read(self) -> Array:
        """Return the last frame as `(height, width, 3)` sRGB bytes, top row first."""
        with isolated_state():
            gl.glDisable(gl.GL_FRAMEBUFFER_SRGB)
            return self._target.read()

    def capture_positions(self, draw_list: DrawList, constants: Floats, draw: Sequence[int]) -> Floats | None:
        """Return the `(V, 4)` clip-space positions of a draw's first instance, or None if it is not drawn."""
        with isolated_state():
            self._bind_frame_data(draw_list, constants)
            self._target.begin()
            return self._meshes.capture_positions(draw)

    def _bind_frame_data(self, draw_list: DrawList, constants: Floats) -> None:
        """Upload and bind the data that all the mesh passes of a frame read."""
        fill(self._constants, constants)
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, Block.EgFrame, self._constants.id)
        self._poses.upload(draw_list)
        self._shadows.bind()
        bind(Unit.REFLECTANCE, self._reflectance)
