"""The passes that draw no mesh: the background, debug lines, text, and the copy to a window."""

from collections.abc import Iterable

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Floats
from ecs_gltf.render.gl.device import Device, Resource, bind, fill, texture_2d
from ecs_gltf.render.gl.program import Program, source
from ecs_gltf.render.text import Style, corner_of, rasterize_text, style_of
from ecs_gltf.view.text import Text

_FULL_SCREEN = (-1, -1, 1, 1)
_HIDDEN_OPACITY = 0.45


class Overlays:
    """The programs and buffers of the background, debug line, text and present passes."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._no_attributes = device.make("VertexArrays")
        quad = source("quad.vert.glsl")
        self._background = Program(
            device, "the background", vertex=quad, fragment=source("background.frag.glsl")
        )
        self._image = Program(device, "text", vertex=quad, fragment=source("image.frag.glsl"))
        self._present = Program(
            device, "the picture", vertex=quad, fragment=source("image.frag.glsl", {"DECODED": 1})
        )
        self._text_textures: dict[Style, tuple[Resource, tuple[int, int]]] = {}

        self._line = Program(
            device, "lines", vertex=source("line.vert.glsl"), fragment=source("line.frag.glsl")
        )
        self._lines = device.buffer(np.zeros(10, np.float32))
        self._line_array = device.make("VertexArrays")
        gl.glBindVertexArray(self._line_array.id)
        for location, (width, offset) in enumerate([(3, 0), (3, 12), (4, 24)]):
            gl.glEnableVertexAttribArray(location)
            gl.glVertexAttribPointer(location, width, gl.GL_FLOAT, gl.GL_FALSE, 40, offset)
            gl.glVertexAttribDivisor(location, 1)

    def background(self) -> None:
        """Draw the sky or the background colour at the far plane."""
        self._quad(self._background, _FULL_SCREEN)

    def lines(self, lines: Floats) -> None:
        """Draw `(N, 10)` rows of world-space start, end and RGBA colour, faintly where they are hidden."""
        if not len(lines):
            return
        fill(self._lines, lines)
        self._line.use()
        gl.glBindVertexArray(self._line_array.id)
        for test, opacity in ((gl.GL_GREATER, _HIDDEN_OPACITY), (gl.GL_LEQUAL, 1)):
            gl.glDepthFunc(test)
            gl.glUniform1f(self._line.uniforms["opacity"].location, opacity)
            gl.glDrawArraysInstanced(gl.GL_TRIANGLE_STRIP, 0, 4, len(lines))

    def texts(self, texts: Iterable[Text], size: tuple[int, int], scale: float) -> None:
        """Draw texts on a target of `size` pixels. Each text's texture is cached until a frame omits it."""
        cached = self._text_textures
        self._text_textures = {}
        for text in texts:
            style = style_of(text, scale)
            if style not in cached:
                image = rasterize_text(style, self._device.max_side)
                cached[style] = (
                    texture_2d(self._device, image.size, gl.GL_RGBA8, np.asarray(image)),
                    image.size,
                )
            texture, (width, height) = self._text_textures[style] = cached[style]
            left, top = corner_of(text, (width, height), size, scale)
            pixels = np.array([left, top, left + width, top + height])
            self._copy(self._image, texture, pixels / (*size, *size) * (2, -2, 2, -2) + (-1, 1, -1, 1))

    def present(self, texture: Resource) -> None:
        """Copy an sRGB texture over the whole of the bound framebuffer."""
        self._copy(self._present, texture, _FULL_SCREEN)

    def _copy(self, program: Program, texture: Resource, rectangle: Iterable[float]) -> None:
        bind(0, texture)
        gl.glBindSampler(0, 0)
        self._quad(program, rectangle)

    def _quad(self, program: Program, rectangle: Iterable[float]) -> None:
        """Draw a rectangle, given as the x and y of two opposite corners in clip space."""
        program.use()
        gl.glUniform4f(program.uniforms["rectangle"].location, *rectangle)
        gl.glBindVertexArray(self._no_attributes.id)
        gl.glDrawArrays(gl.GL_TRIANGLE_STRIP, 0, 4)
