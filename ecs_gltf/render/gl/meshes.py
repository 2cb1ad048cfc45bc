"""Draws a frame's meshes, for whichever pass asks."""

from ctypes import c_void_p

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Floats, Ints
from ecs_gltf.kernels.render.commands import Functions, issue
from ecs_gltf.kernels.render.draws import COUNT, FADED, FIRST, FLAGS, LAYERED, SKINNED, TARGET
from ecs_gltf.kernels.render.visibility import TRANSMISSIVE
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.render.gl.batches import Batches
from ecs_gltf.render.gl.device import USER_UNITS, Device, address_of
from ecs_gltf.render.gl.uniforms import set_uniforms
from ecs_gltf.render.gl.uploads import Uploads
from ecs_gltf.render.gl.variants import DEPTH_ONLY, HEAT_MAP, OF_A_DRAW, PANORAMA
from ecs_gltf.render.stats import FrameStats
from ecs_gltf.scene.mesh.primitive_table import PrimitiveTable

OPAQUE = 0
_QUEUE_BITS = 10


class MeshDrawer:
    """Sorts each target's draws into *queues*: OPAQUE, TRANSMISSIVE, LAYERED and FADED."""

    def __init__(self, device: Device, uploads: Uploads, parts: PrimitiveTable) -> None:
        self._device = device
        self._uploads = uploads
        self._batches = Batches(uploads, parts)
        self._functions = Functions(*(address_of(f"gl{name}") for name in Functions._fields))
        self._bound = np.zeros((USER_UNITS.stop, 2), np.int32)
        self._queues: dict[int, slice] = {}

    def prepare(self, draws: Ints, variant: int) -> FrameStats:
        """Take a frame's draws. `variant` has the flags for those of the camera."""
        flags = draws[:, FLAGS]
        seen = np.where(flags & SKINNED, variant, variant & ~HEAT_MAP)
        variants = flags & OF_A_DRAW | np.where(draws[:, TARGET], DEPTH_ONLY, seen)
        rows = self._batches.rows_for(draws, variants, variant & PANORAMA)
        draws, rows = draws[rows != NONE], rows[rows != NONE]
        records = self._batches.records
        layering = np.where(draws[:, FLAGS] & LAYERED, LAYERED, draws[:, FLAGS] & FADED)
        queues = draws[:, TARGET] << _QUEUE_BITS | np.where(
            layering, layering, draws[:, FLAGS] & TRANSMISSIVE
        )
        order = np.lexsort((np.where(layering, 0, records["program"][rows]), queues))
        self._draws, self._rows, queues = draws[order], rows[order], queues[order]
        starts = np.flatnonzero(np.diff(queues, prepend=-1)).tolist()
        self._queues = dict(
            zip(queues[starts].tolist(), map(slice, starts, [*starts[1:], None]), strict=False)
        )
        counts = np.where(draws[:, TARGET], 0, draws[:, COUNT]).astype(np.int64)
        triangles = records["index_count"][rows] // 3 * (records["mode"][rows] == gl.GL_TRIANGLES)
        twice = np.count_nonzero(layering == FADED)
        return FrameStats(len(draws) + int(twice), int(counts.sum()), int(counts @ triangles))

    def has(self, queue: int) -> bool:
        return queue in self._queues

    def draw(self, queue: int, target: int = 0) -> None:
        if (run := self._queues.get(target << _QUEUE_BITS | queue)) is None:
            return
        draws, rows = self._draws[run], self._rows[run]
        while len(rows):
            self._set_uniforms(rows[0])
            done = issue(self._functions, self._batches.records, draws, rows, self._bound)
            draws, rows = draws[done:], rows[done:]
        gl.glDisable(gl.GL_CULL_FACE)
        gl.glFrontFace(gl.GL_CCW)

    def _set_uniforms(self, row: int) -> None:
        _, material, batch = self._batches.resources(row)
        if material.shader:
            batch.program.use()
            set_uniforms(batch.program, material.shader, self._uploads.bind_texture, material.label)

    def capture_positions(self) -> Floats | None:
        """Return the first draw's `(V, 4)` clip-space positions by transform feedback, if there is one."""
        if not len(self._rows):
            return None
        geometry, material, batch = self._batches.resources(self._rows[0])
        self._set_uniforms(self._rows[0])
        batch.program.use()
        for table in geometry.tables:
            table.bind()
        gl.glBindVertexArray(batch.array.id)
        gl.glUniform3i(
            batch.program.uniforms["eg_draw"].location, self._draws[0, FIRST], 0, material.first_texel
        )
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
