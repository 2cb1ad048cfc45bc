"""Spreads the light that is well beyond white, down a chain of smaller targets and back up."""

from itertools import pairwise

from pyglet import gl

from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.passes.base import Pass
from ecs_gltf.render.gl.targets import Target

LEVELS = 5


class Bloom(Pass):
    def draw(self, frame: Frame) -> None:
        canvas = self.canvas
        canvas.glow = None
        if not frame.bloom:
            return
        levels = [
            canvas.target(("bloom", level), gl.GL_R11F_G11F_B10F, shrink=2 << level)
            for level in range(LEVELS)
        ]
        canvas.program("bloom.frag.glsl", {"THRESHOLD": 1})
        self._blur([canvas.picture, levels[0]])
        canvas.program("bloom.frag.glsl")
        self._blur(levels)
        gl.glEnable(gl.GL_BLEND)
        gl.glBlendFunc(gl.GL_ONE, gl.GL_ONE)
        self._blur(levels[::-1])
        gl.glDisable(gl.GL_BLEND)
        canvas.glow = levels[0]

    def _blur(self, chain: list[Target]) -> None:
        for before, after in pairwise(chain):
            after.use()
            before.bind(0)
            self.canvas.fill_screen()
