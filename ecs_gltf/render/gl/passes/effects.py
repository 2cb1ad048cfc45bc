"""Runs the game's own full-screen effects, each on the picture that the last has made."""

from weakref import WeakKeyDictionary

from pyglet import gl

from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.canvas import Canvas
from ecs_gltf.render.gl.device import bind
from ecs_gltf.render.gl.passes.base import Pass
from ecs_gltf.render.gl.program import Program, source
from ecs_gltf.render.gl.uniforms import set_uniforms
from ecs_gltf.view.effects import Effect


class Effects(Pass):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._programs = WeakKeyDictionary[Effect, Program]()

    def draw(self, frame: Frame) -> None:
        canvas = self.canvas
        for number, effect in enumerate(frame.effects):
            label = f"effect {number}"
            program = self._program(effect, label)
            program.use()
            set_uniforms(program, effect, canvas.uploads.bind_texture, label)
            result = canvas.target(("effect", number % 2))
            result.use()
            canvas.picture.bind(0)
            bind(1, canvas.scene.depth, canvas.scene.kind)
            gl.glBindSampler(1, 0)
            canvas.fill_screen()
            canvas.picture = result

    def _program(self, effect: Effect, label: str) -> Program:
        if not isinstance(effect, Effect):
            raise TypeError(f"world.view.effects holds objects such as Effect(glsl), not {effect!r}")
        if effect not in self._programs:
            fragment = source("effect.frag.glsl", {"SAMPLES": self.canvas.scene.samples}, effect.fragment)
            vertex = source("screen.vert.glsl")
            self._programs[effect] = Program(self.canvas.device, label, vertex=vertex, fragment=fragment)
        return self._programs[effect]
