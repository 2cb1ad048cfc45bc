"""Clears the scene, and draws all that hides what is behind it."""

from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.meshes import OPAQUE
from ecs_gltf.render.gl.passes.base import Pass


class Opaque(Pass):
    def draw(self, frame: Frame) -> None:
        self.canvas.scene.clear()
        self.canvas.meshes.draw(OPAQUE)
