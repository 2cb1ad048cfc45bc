"""`Pass`: one step of a frame."""

from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.canvas import Canvas


class Pass:
    """A pass leaves blending off and depth writes on. Those before `Resolve` have the depth test on."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas = canvas

    def draw(self, frame: Frame) -> None:
        raise NotImplementedError
