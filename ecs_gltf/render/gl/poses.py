"""What the vertex shader reads of a frame: instances, matrices and morph weights."""

from pyglet import gl

from ecs_gltf.errors import GraphicsError
from ecs_gltf.render.collector import DrawList
from ecs_gltf.render.gl.device import Device, Table, Unit, fill
from ecs_gltf.render.gl.program import Program, source
from ecs_gltf.scene.mesh.skin import SkinTable

_GROUP = 64  # as in joints.comp.glsl


class Poses:
    """With `compute`, a shader makes the joint matrices; otherwise they come ready made."""

    def __init__(self, device: Device, skins: SkinTable, *, compute: bool) -> None:
        self._device = device
        self._skins = skins
        self._instances = Table(device, Unit.INSTANCES, gl.GL_RGBA32F)
        self._palette = Table(device, Unit.PALETTE, gl.GL_RGBA32F)
        self._weights = Table(device, Unit.MORPH_WEIGHTS, gl.GL_R32F)
        self._joints = Program(device, "joints", compute=source("joints.comp.glsl")) if compute else None
        self._binds = device.make("Buffers")
        self._inverse_binds = device.make("Buffers")
        self._version = -1  # of the inverse binds that the GPU has

    def upload(self, frame: DrawList) -> None:
        for table, data, texels, what in (
            (self._instances, frame.instances, 2 * len(frame.instances), "instances"),
            (self._palette, frame.matrices, 3 * len(frame.matrices), "joints and meshes"),
            (self._weights, frame.weights, len(frame.weights), "morph weights"),
        ):
            if texels > self._device.max_texels:
                raise GraphicsError(f"{len(data)} {what} in one frame are too many for this GPU")
            if texels:
                fill(table.buffer, data)
            table.bind()
        if self._joints and frame.binds.max(initial=-1) >= 0:
            self._multiply(self._joints, frame)

    def _multiply(self, program: Program, frame: DrawList) -> None:
        if self._version != self._skins.binds_version:
            self._version = self._skins.binds_version
            fill(self._inverse_binds, self._skins.columns.inverse_binds, gl.GL_STATIC_DRAW)
        fill(self._binds, frame.binds)
        for index, buffer in enumerate([self._palette.buffer, self._binds, self._inverse_binds]):
            gl.glBindBufferBase(gl.GL_SHADER_STORAGE_BUFFER, index, buffer.id)
        program.use()
        gl.glDispatchCompute(-(-len(frame.binds) // _GROUP), 1, 1)
        gl.glMemoryBarrier(gl.GL_TEXTURE_FETCH_BARRIER_BIT | gl.GL_BUFFER_UPDATE_BARRIER_BIT)
