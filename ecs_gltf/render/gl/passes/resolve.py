"""Turns the scene's samples into a picture with one for each pixel."""

from pyglet import gl

from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.passes.base import Pass


class Resolve(Pass):
    def draw(self, frame: Frame) -> None:
        canvas = self.canvas
        gl.glDisable(gl.GL_DEPTH_TEST)
        canvas.picture = canvas.scene
        if canvas.scene.samples > 1:
            canvas.picture = canvas.target("resolved")
            canvas.picture.use()
            canvas.scene.bind(0)
            canvas.program("resolve.frag.glsl", {"SAMPLES": canvas.scene.samples})
            canvas.fill_screen()
