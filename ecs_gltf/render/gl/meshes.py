"""The mesh pass, which submits a draw list to OpenGL."""

from collections.abc import Iterable, Sequence
from ctypes import c_void_p

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.render.draws import BLENDED, DUAL_QUATERNION, MIRRORED, SKINNED
from ecs_gltf.render.gl.device import Device, set_enabled
from ecs_gltf.render.gl.geometry import Geometry
from ecs_gltf.render.gl.materials import GpuMaterial
from ecs_gltf.render.gl.uniforms import set_uniforms
from ecs_gltf.render.gl.uploads import Batch, Uploads
from ecs_gltf.render.gl.variants import DEPTH_ONLY, FEEDBACK, HEAT_MAP
from ecs_gltf.scene.mesh.primitive_table import PrimitiveTable

ResolvedDraw = tuple[Geometry, GpuMaterial, Batch, Sequence[int]]  # The last is a row of `DrawList.draws`.


class MeshPass:
    """The pass that draws meshes, for the camera and for the shadow maps."""

    def __init__(self, device: Device, uploads: Uploads, parts: PrimitiveTable) -> None:
        self._device = device
        self._uploads = uploads
        self._parts = parts

    def resolve(self, draws: Iterable[Sequence[int]], extra: int = 0) -> list[ResolvedDraw]:
        """Pair each draw with its GPU resources, omitting those whose primitive cannot be uploaded.

        `extra` holds variant flags for the camera's draws. Anything new is uploaded here, so that nothing
        can fail or change a binding in the middle of a pass.
        """
        resolved = []
        for draw in draws:
            view, part, material, flags = draw[:4]
            variant = flags & (SKINNED | DUAL_QUATERNION | BLENDED) | (DEPTH_ONLY if view else extra)
            if not flags & SKINNED:
                variant &= ~HEAT_MAP
            if found := self._uploads.resolve(
                *self._parts.part(part), self._parts.material(material), variant
            ):
                resolved.append((*found, draw))
        return resolved

    def submit(self, resolved: Iterable[ResolvedDraw]) -> None:
        """Issue resolved draws in order, skipping redundant state changes."""
        program = bound_material = culled = winding = None
        for geometry, gpu_material, batch, (view, _, _, flags, first, count) in resolved:
            if batch.program is not program or gpu_material is not bound_material:
                self._bind_material(gpu_material, batch, new_program=batch.program is not program)
                program = batch.program
                bound_material = gpu_material
            cull = not gpu_material.double_sided
            if cull is not culled:
                set_enabled(gl.GL_CULL_FACE, cull)
                culled = cull
            front = gl.GL_CW if flags & MIRRORED else gl.GL_CCW
            if front != winding:
                gl.glFrontFace(front)
                winding = front
            self._bind_geometry(geometry, batch, first, view)
            gl.glDrawElementsInstanced(
                geometry.mode, geometry.index_count, geometry.index_type, None, count * batch.copies
            )
        gl.glDisable(gl.GL_CULL_FACE)
        gl.glFrontFace(gl.GL_CCW)

    def capture_positions(self, draw: Sequence[int]) -> Floats | None:
        """Return the `(V, 4)` clip-space positions of a draw's first instance, by transform feedback.

        Return None if the primitive could not be uploaded.
        """
        for geometry, gpu_material, batch, (view, _, _, _, first, _) in self.resolve([draw], FEEDBACK):
            self._bind_material(gpu_material, batch, new_program=True)
            self._bind_geometry(geometry, batch, first, view)
            positions = np.zeros((geometry.vertex_count, 4), np.float32)
            buffer = self._device.buffer(positions)
            gl.glBindBufferBase(gl.GL_TRANSFORM_FEEDBACK_BUFFER, 0, buffer.id)
            gl.glEnable(gl.GL_RASTERIZER_DISCARD)
            gl.glBeginTransformFeedback(gl.GL_POINTS)
            gl.glDrawArrays(gl.GL_POINTS, 0, len(positions))
            gl.glEndTransformFeedback()
            gl.glDisable(gl.GL_RASTERIZER_DISCARD)
            gl.glGetBufferSubData(
                gl.GL_TRANSFORM_FEEDBACK_BUFFER, 0, positions.nbytes, c_void_p(positions.ctypes.data)
            )
            gl.glBindBufferBase(gl.GL_TRANSFORM_FEEDBACK_BUFFER, 0, 0)
            return positions
        return None

    def _bind_material(self, gpu_material: GpuMaterial, batch: Batch, *, new_program: bool) -> None:
        if new_program:
            batch.program.use()
        if gpu_material.shader:  # This comes first, since uploading a shader's texture changes a binding.
            set_uniforms(batch.program, gpu_material.shader, self._uploads.bind_texture, gpu_material.label)
        gpu_material.bind()

    def _bind_geometry(self, geometry: Geometry, batch: Batch, first: int, view: int) -> None:
        gl.glBindVertexArray(batch.array.id)
        for table in geometry.tables:
            table.bind()
        gl.glUniform2i(batch.program.uniforms["eg_draw"].location, first, view)
