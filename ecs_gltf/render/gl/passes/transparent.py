"""Draws what is blended or adds light, from far to near, and then what a tint fades."""

from pyglet import gl

from ecs_gltf.kernels.render.draws import FADED, LAYERED
from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.passes.base import Pass


class Transparent(Pass):
    def draw(self, frame: Frame) -> None:
        meshes = self.canvas.meshes
        gl.glEnable(gl.GL_BLEND)
        gl.glDepthMask(gl.GL_FALSE)
        meshes.draw(LAYERED)
        # Depth goes first, so that only the nearest surface shows.
        for writes_color in (False, True) if meshes.has(FADED) else ():
            gl.glDepthMask(not writes_color)
            gl.glColorMask(*[writes_color] * 4)
            meshes.draw(FADED)
        gl.glDepthMask(gl.GL_TRUE)
        gl.glDisable(gl.GL_BLEND)
