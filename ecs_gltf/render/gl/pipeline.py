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
from ecs_gltf.render.gl.meshes import MeshPass, Resolved
from ecs_gltf.render.gl.overlays import Overlays
from ecs_gltf.render.gl.poses import Poses
from ecs_gltf.render.gl.state import own_state
from ecs_gltf.render.gl.targets import RenderTarget, ShadowMaps
from ecs_gltf.render.gl.uploads import Uploads
from ecs_gltf.render.gl.variants import HEAT_MAP
from ecs_gltf.render.reflectance import reflectance_table
from ecs_gltf.render.stats import FrameStats, RenderModel
from ecs_gltf.scene.mesh.table import MeshTable


class Pipeline:
    """Its context must be current at each call."""

    def __init__(self, meshes: MeshTable, size: tuple[int, int], samples: int, compute: bool | None) -> None:
        self.device = device = Device()
        needed = (4, 3) if compute else (3, 3)
        if device.version < needed:
            versions = (".".join(map(str, version)) for version in (needed, device.version))
            raise GraphicsError("this needs OpenGL {}, but the context has {}".format(*versions))
        self.compute = device.version >= (4, 3) and compute is not False
        self._samples = samples
        with own_state():
            self._picture = RenderTarget(device, size, samples)
            self._shadows = ShadowMaps(device)
            self._uploads = Uploads(device)
            self._overlays = Overlays(device)
            self._meshes = MeshPass(device, self._uploads, meshes.parts)
            self._poses = Poses(device, meshes.skin_table, compute=self.compute)
            self._constants = device.make("Buffers")
            table = reflectance_table()
            self._reflectance = texture_2d(device, (len(table), len(table)), gl.GL_RG16F, table)

    def upload(self, asset: ModelAsset) -> RenderModel:
        with own_state():
            return self._uploads.model(asset)

    def draw(self, frame: Frame, *, present: bool) -> FrameStats:
        """With `present`, also copies the picture into the framebuffer that is bound."""
        with own_state() as framebuffer:
            resolved = self._meshes.resolve(frame.prepared.draws.tolist(), HEAT_MAP if frame.heat_map else 0)
            if self._picture.size != frame.size:
                self._picture = RenderTarget(self.device, frame.size, self._samples)
            passes = defaultdict[tuple[int, int], list[Resolved]](list)
            for draw in resolved:
                passes[draw[3][VIEW], draw[3][FLAGS] & (BLENDED | FADED)].append(draw)
            self._begin(frame.prepared, frame.constants)

            gl.glEnable(gl.GL_POLYGON_OFFSET_FILL)
            gl.glPolygonOffset(1, 2)
            for cascade in range(frame.cascade_count):
                self._shadows.begin(cascade)
                self._meshes.submit(passes[cascade + 1, 0])
            gl.glDisable(gl.GL_POLYGON_OFFSET_FILL)

            self._picture.begin()
            self._meshes.submit(passes[0, 0])
            gl.glDepthMask(gl.GL_FALSE)
            self._overlays.background()
            gl.glEnable(gl.GL_BLEND)
            self._meshes.submit(passes[0, BLENDED])
            self._fade(passes[0, FADED])
            self._overlays.lines(frame.lines)
            self._picture.resolve()

            gl.glDisable(gl.GL_DEPTH_TEST)
            gl.glDisable(gl.GL_FRAMEBUFFER_SRGB)
            self._overlays.texts(frame.texts, frame.size, frame.scale)
            if present:
                gl.glDisable(gl.GL_BLEND)
                gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
                self._overlays.present(self._picture.texture)
        self.device.sweep()
        seen = passes[0, 0] + passes[0, BLENDED] + passes[0, FADED]
        triangles = (g.index_count // 3 * draw[COUNT] for g, _, _, draw in seen if g.mode == gl.GL_TRIANGLES)
        return FrameStats(
            len(resolved) + len(passes[0, FADED]), sum(draw[COUNT] for *_, draw in seen), sum(triangles)
        )

    def _fade(self, draws: list[Resolved]) -> None:
        """Depth first, so that only the outside of a fading model shows."""
        for colors in (False, True) if draws else ():
            gl.glDepthMask(not colors)
            gl.glColorMask(*[colors] * 4)
            self._meshes.submit(draws)

    def read(self) -> Array:
        with own_state():
            gl.glDisable(gl.GL_FRAMEBUFFER_SRGB)
            return self._picture.read()

    def record(self, prepared: DrawList, constants: Floats, draw: Sequence[int]) -> Floats | None:
        with own_state():
            self._begin(prepared, constants)
            self._picture.begin()
            return self._meshes.record(draw)

    def _begin(self, prepared: DrawList, constants: Floats) -> None:
        fill(self._constants, constants)
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, Block.EgFrame, self._constants.id)
        self._poses.upload(prepared)
        self._shadows.bind()
        bind(Unit.REFLECTANCE, self._reflectance)
