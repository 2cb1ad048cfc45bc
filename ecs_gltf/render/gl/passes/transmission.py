"""Draws glass, which shows a copy of the scene so far, blurred by its roughness."""

from pyglet import gl

from ecs_gltf.kernels.render.draws import FLAGS
from ecs_gltf.kernels.render.visibility import TRANSMISSIVE
from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.device import Unit
from ecs_gltf.render.gl.passes.base import Pass


class Transmission(Pass):
    def draw(self, frame: Frame) -> None:
        if not (frame.draw_list.draws[:, FLAGS] & TRANSMISSIVE).any():
            return
        canvas = self.canvas
        behind = canvas.target("behind")
        canvas.scene.copy_to(behind)
        behind.bind(Unit.BEHIND)
        gl.glGenerateMipmap(gl.GL_TEXTURE_2D)
        gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR_MIPMAP_LINEAR)
        canvas.scene.use()
        canvas.meshes.draw(TRANSMISSIVE)
