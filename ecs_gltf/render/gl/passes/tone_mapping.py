"""Adds the glow, rolls highlights off, and writes sRGB to the output."""

from pyglet import gl

from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.passes.base import Pass
from ecs_gltf.render.gl.passes.bloom import LEVELS


class ToneMapping(Pass):
    def draw(self, frame: Frame) -> None:
        canvas = self.canvas
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, canvas.output)
        gl.glViewport(0, 0, *frame.size)
        canvas.picture.bind(0)
        if canvas.glow:
            canvas.glow.bind(1)
        canvas.program("tone_mapping.frag.glsl", {"GLOW_LEVELS": LEVELS} if canvas.glow else None)
        canvas.fill_screen()
