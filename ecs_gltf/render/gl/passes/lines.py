"""Draws debug lines, faintly where they are hidden."""

import numpy as np
from pyglet import gl

from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.batches import UNLIT_BLEND
from ecs_gltf.render.gl.canvas import Canvas
from ecs_gltf.render.gl.device import fill
from ecs_gltf.render.gl.passes.base import Pass
from ecs_gltf.render.gl.program import Program, source

_HIDDEN_OPACITY = 0.45


class Lines(Pass):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        device = canvas.device
        self._program = Program(
            device, "lines", vertex=source("line.vert.glsl"), fragment=source("line.frag.glsl")
        )
        self._lines = device.buffer(np.zeros(10, np.float32))
        self._array = device.instance_array(self._lines, 3, 3, 4)

    def draw(self, frame: Frame) -> None:
        if not len(frame.lines):
            return
        fill(self._lines, frame.lines)
        self._program.use()
        gl.glBindVertexArray(self._array.id)
        gl.glEnable(gl.GL_BLEND)
        gl.glBlendFuncSeparate(*UNLIT_BLEND)
        gl.glDepthMask(gl.GL_FALSE)
        for test, opacity in ((gl.GL_GREATER, _HIDDEN_OPACITY), (gl.GL_LEQUAL, 1)):
            gl.glDepthFunc(test)
            gl.glUniform1f(self._program.uniforms["opacity"].location, opacity)
            gl.glDrawArraysInstanced(gl.GL_TRIANGLE_STRIP, 0, 4, len(frame.lines))
        gl.glDepthMask(gl.GL_TRUE)
        gl.glDisable(gl.GL_BLEND)
