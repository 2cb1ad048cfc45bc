"""Draws the sky or the background colour, wherever nothing else is."""

from pyglet import gl

from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.passes.base import Pass


class Sky(Pass):
    def draw(self, frame: Frame) -> None:
        gl.glDepthMask(gl.GL_FALSE)
        self.canvas.program("background.frag.glsl", {"PANORAMA": 1} if frame.panorama else None)
        self.canvas.fill_screen()
        gl.glDepthMask(gl.GL_TRUE)
