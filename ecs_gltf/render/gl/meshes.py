"""Submits prepared draws."""

from collections.abc import Iterable, Sequence
from ctypes import c_void_p

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.render.draws import BLENDED, MIRRORED, SKINNED
from ecs_gltf.render.gl.device import Device, switch
from ecs_gltf.render.gl.geometry import Geometry
from ecs_gltf.render.gl.materials import GpuMaterial
from ecs_gltf.render.gl.uniforms import set_uniforms
from ecs_gltf.render.gl.uploads import Batch, Uploads
from ecs_gltf.render.gl.variants import DEPTH_ONLY, FEEDBACK, HEAT_MAP
from ecs_gltf.scene.mesh.primitive_table import PrimitiveTable

Resolved = tuple[Geometry, GpuMaterial, Batch, Sequence[int]]  # and the draw itself


class MeshPass:
    def __init__(self, device: Device, uploads: Uploads, parts: PrimitiveTable) -> None:
        self._device = device
        self._uploads = uploads
        self._parts = parts

    def resolve(self, draws: Iterable[Sequence[int]], extra: int = 0) -> list[Resolved]:
        """Uploads whatever is new, so that nothing can fail or change a binding in the middle of a pass."""
        resolved = []
        for draw in draws:
            view, part, material, flags = draw[:4]
            variant = flags & (SKINNED | BLENDED) | (DEPTH_ONLY if view else extra)
            variant &= -1 if flags & SKINNED else ~HEAT_MAP
            if found := self._uploads.resolve(
                *self._parts.part(part), self._parts.material(material), variant
            ):
                resolved.append((*found, draw))
        return resolved

    def submit(self, resolved: Iterable[Resolved]) -> None:
        program = bound = culled = winding = None
        for geometry, finish, batch, (view, _, _, flags, first, count) in resolved:
            if batch.program is not program or finish is not bound:
                self._prepare(finish, batch, new_program=batch.program is not program)
                program = batch.program
                bound = finish
            if (cull := not finish.double_sided) is not culled:
                switch(gl.GL_CULL_FACE, culled := cull)
            if (front := gl.GL_CW if flags & MIRRORED else gl.GL_CCW) != winding:
                gl.glFrontFace(winding := front)
            self._bind(geometry, batch, first, view)
            gl.glDrawElementsInstanced(
                geometry.mode, geometry.index_count, geometry.index_type, None, count * batch.copies
            )
        gl.glDisable(gl.GL_CULL_FACE)
        gl.glFrontFace(gl.GL_CCW)

    def record(self, draw: Sequence[int]) -> Floats | None:
        """`(V, 4)` clip-space positions of the first instance of a draw."""
        for geometry, finish, batch, (view, _, _, _, first, _) in self.resolve([draw], FEEDBACK):
            self._prepare(finish, batch, new_program=True)
            self._bind(geometry, batch, first, view)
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

    def _prepare(self, finish: GpuMaterial, batch: Batch, *, new_program: bool) -> None:
        if new_program:
            batch.program.use()
        if finish.shader:  # First, since uploading one of its textures disturbs a binding.
            set_uniforms(batch.program, finish.shader, self._uploads.bind_texture, finish.label)
        finish.bind()

    def _bind(self, geometry: Geometry, batch: Batch, first: int, view: int) -> None:
        gl.glBindVertexArray(batch.array.id)
        for table in geometry.tables:
            table.bind()
        gl.glUniform2i(batch.program.uniforms["eg_draw"].location, first, view)
