"""A frame's matrix palette."""

from pyglet import gl

from ecs_gltf.errors import GraphicsError
from ecs_gltf.render.collector import DrawList
from ecs_gltf.render.gl.device import BufferTexture, Device, Unit, fill
from ecs_gltf.render.gl.program import Program, source
from ecs_gltf.scene.mesh.skin import SkinTable

_WORKGROUP_SIZE = 64  # must match joints.comp.glsl


class Poses:
    """The buffer texture that holds a frame's matrices.

    With `compute`, a shader makes the joint matrices. Otherwise they arrive already multiplied.
    """

    def __init__(self, device: Device, skins: SkinTable, *, compute: bool) -> None:
        self._device = device
        self._skins = skins
        self._palette = BufferTexture(device, Unit.PALETTE, gl.GL_RGBA32F)
        self._joints = Program(device, "joints", compute=source("joints.comp.glsl")) if compute else None
        self._binds = device.make("Buffers")
        self._inverse_binds = device.make("Buffers")
        self._version: object = None  # of the inverse binds that the GPU has

    def upload(self, draw_list: DrawList) -> None:
        """Upload and bind a draw list's matrices."""
        if 3 * len(draw_list.matrices) > self._device.max_texels:
            raise GraphicsError(
                f"{len(draw_list.matrices)} joints and meshes in one frame are too many for this GPU"
            )
        if len(draw_list.matrices):
            fill(self._palette.buffer, draw_list.matrices)
        self._palette.bind()
        if self._joints and draw_list.binds.max(initial=-1) >= 0:
            self._make_joint_matrices(self._joints, draw_list)

    def _make_joint_matrices(self, program: Program, draw_list: DrawList) -> None:
        """Multiply joints' world matrices by their inverse bind matrices, in place on the GPU."""
        if self._version != self._skins.binds_version:
            self._version = self._skins.binds_version
            fill(self._inverse_binds, self._skins.columns.inverse_binds, gl.GL_STATIC_DRAW)
        fill(self._binds, draw_list.binds)
        for index, buffer in enumerate([self._palette.buffer, self._binds, self._inverse_binds]):
            gl.glBindBufferBase(gl.GL_SHADER_STORAGE_BUFFER, index, buffer.id)
        program.use()
        groups = (len(draw_list.binds) + _WORKGROUP_SIZE - 1) // _WORKGROUP_SIZE
        gl.glDispatchCompute(groups, 1, 1)
        gl.glMemoryBarrier(gl.GL_TEXTURE_FETCH_BARRIER_BIT | gl.GL_BUFFER_UPDATE_BARRIER_BIT)
