"""The passes of a frame, in order."""

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.errors import GraphicsError
from ecs_gltf.kernels.render.draws import FADED, LAYERED
from ecs_gltf.kernels.render.visibility import TRANSMISSIVE
from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.canvas import Canvas
from ecs_gltf.render.gl.device import Device
from ecs_gltf.render.gl.frame_data import FrameData
from ecs_gltf.render.gl.meshes import OPAQUE, MeshDrawer
from ecs_gltf.render.gl.passes.bloom import Bloom
from ecs_gltf.render.gl.passes.effects import Effects
from ecs_gltf.render.gl.passes.lines import Lines
from ecs_gltf.render.gl.passes.opaque import Opaque
from ecs_gltf.render.gl.passes.resolve import Resolve
from ecs_gltf.render.gl.passes.shadows import Shadows
from ecs_gltf.render.gl.passes.sky import Sky
from ecs_gltf.render.gl.passes.text import Texts
from ecs_gltf.render.gl.passes.tone_mapping import ToneMapping
from ecs_gltf.render.gl.passes.transmission import Transmission
from ecs_gltf.render.gl.passes.transparent import Transparent
from ecs_gltf.render.gl.poses import Poses
from ecs_gltf.render.gl.state import isolated_state
from ecs_gltf.render.gl.uploads import Uploads
from ecs_gltf.render.gl.variants import FEEDBACK, HEAT_MAP, PANORAMA, PICKING
from ecs_gltf.render.stats import FrameStats, RenderModel
from ecs_gltf.scene.mesh.table import MeshTable

PASSES = (Shadows, Opaque, Sky, Transmission, Transparent, Lines, Resolve, Effects, Bloom, ToneMapping, Texts)


class Pipeline:
    """A renderer's passes and GPU resources. Its OpenGL context must be current at every call."""

    def __init__(self, meshes: MeshTable, size: tuple[int, int], samples: int, compute: bool | None) -> None:
        self.device = device = Device()
        needed = (4, 3) if compute else (3, 3)
        if device.version < needed:
            versions = (".".join(map(str, version)) for version in (needed, device.version))
            raise GraphicsError("this needs OpenGL {}, but the context has {}".format(*versions))
        self.compute = device.version >= (4, 3) and compute is not False
        with isolated_state():
            uploads = Uploads(device)
            self._canvas = Canvas(device, uploads, MeshDrawer(device, uploads, meshes.parts), size, samples)
            self._poses = Poses(device, meshes.skin_table, compute=self.compute)
            self._data = FrameData(device, uploads.material_texels)
            self._passes = [kind(self._canvas) for kind in PASSES]

    def upload(self, asset: ModelAsset, *, has_panorama: bool) -> RenderModel:
        with isolated_state():
            return self._canvas.uploads.model(asset, PANORAMA * has_panorama)

    def draw(self, frame: Frame, *, present: bool) -> FrameStats:
        """Draw a frame: with `present` into the framebuffer that the caller has bound, or else for `read`."""
        canvas = self._canvas
        with isolated_state() as framebuffer:
            canvas.resize(frame.size)
            stats = self._begin(frame, HEAT_MAP * frame.heat_map | PANORAMA * bool(frame.panorama))
            canvas.output = framebuffer if present else canvas.target("output", gl.GL_RGBA8).framebuffer.id
            for each in self._passes:
                each.draw(frame)
        self.device.sweep()
        return stats

    def read(self) -> Array:
        """Return the last frame as `(height, width, 3)` sRGB bytes, top row first."""
        with isolated_state():
            return np.ascontiguousarray(self._canvas.target("output").read(np.uint8)[..., :3])

    def pick(self, frame: Frame) -> Floats:
        """Return `(height, width, 2)` pixels: the depth, and the row of the mesh plus 1, or 0 for none."""
        canvas = self._canvas
        with isolated_state():
            canvas.resize(frame.size)
            self._begin(frame, PICKING)
            target = canvas.target("picking", gl.GL_RG32F, depth=True)
            target.clear()
            for queue in (OPAQUE, TRANSMISSIVE, LAYERED, FADED):
                canvas.meshes.draw(queue)
            return target.read(np.float32)[..., :2]

    def capture_positions(self, frame: Frame) -> Floats | None:
        """Return the `(V, 4)` clip-space positions of a frame's only draw, or None if it is not drawn."""
        with isolated_state():
            self._begin(frame, FEEDBACK | PICKING)
            self._canvas.scene.use()
            return self._canvas.meshes.capture_positions()

    def _begin(self, frame: Frame, variant: int) -> FrameStats:
        """Upload and bind all that the passes of a frame read."""
        stats = self._canvas.meshes.prepare(frame.draw_list.draws, variant)
        self._poses.upload(frame.draw_list)
        self._data.upload(frame)
        return stats
