"""Draws each `Text` over the finished picture, as quads of the atlas."""

import numpy as np
from pyglet import gl

from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.canvas import Canvas
from ecs_gltf.render.gl.device import bind, fill, texture_2d
from ecs_gltf.render.gl.passes.base import Pass
from ecs_gltf.render.gl.program import Program, source
from ecs_gltf.render.text import Atlas, Layout, Style, corner_of, lay_out, srgb_of, style_of

_OUTLINE_OPACITY = 0.6
_LETTERS, _OUTLINES, _BACKGROUND = range(3)  # as text.vert.glsl has them


class Texts(Pass):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        device = canvas.device
        self._program = Program(
            device, "text", vertex=source("text.vert.glsl"), fragment=source("text.frag.glsl")
        )
        self._quads = device.buffer(np.zeros(6, np.float32))
        self._array = device.instance_array(self._quads, 4, 2)
        self._atlas = Atlas(device.max_side)
        self._texture = texture_2d(device, (1, 1), gl.GL_RG8)
        self._layouts: dict[Style, Layout] = {}  # of the last frame

    def draw(self, frame: Frame) -> None:
        if not frame.texts:
            return
        styles = [style_of(text, frame.scale) for text in frame.texts]
        self._lay_out(styles)
        self._bind_atlas()
        self._program.use()
        gl.glBindVertexArray(self._array.id)
        gl.glEnable(gl.GL_BLEND)
        gl.glBlendFuncSeparate(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA, gl.GL_ZERO, gl.GL_ONE)
        for text, style in zip(frame.texts, styles, strict=True):
            size, quads = self._layouts[style]
            fill(self._quads, quads if len(quads) else np.zeros(6, np.float32))
            corner = corner_of(text, size, frame.size, frame.scale)
            gl.glUniform4f(self._program.uniforms["box"].location, *corner, *size)
            ink = srgb_of(style.color)
            if style.background:
                self._draw_part(_BACKGROUND, srgb_of(style.background), 1)
            else:
                self._draw_part(_OUTLINES, (0, 0, 0, _OUTLINE_OPACITY * ink[3]), len(quads))
            self._draw_part(_LETTERS, ink, len(quads))
        gl.glDisable(gl.GL_BLEND)

    def _draw_part(self, part: int, color: tuple[float, ...], count: int) -> None:
        gl.glUniform1i(self._program.uniforms["part"].location, part)
        gl.glUniform4f(self._program.uniforms["ink"].location, *color)
        gl.glDrawArraysInstanced(gl.GL_TRIANGLE_STRIP, 0, 4, count)

    def _lay_out(self, styles: list[Style]) -> None:
        known = self._layouts
        self._layouts = {style: known.get(style) or lay_out(style, self._atlas) for style in styles}
        while self._atlas.is_full:
            side = len(self._atlas.pixels)
            self._atlas.make_room()
            self._layouts = {style: lay_out(style, self._atlas) for style in styles}
            self._atlas.is_full &= (
                len(self._atlas.pixels) > side
            )  # At its largest, what does not fit is left out.

    def _bind_atlas(self) -> None:
        atlas = self._atlas
        side = len(atlas.pixels)
        bind(0, self._texture)
        gl.glBindSampler(0, 0)
        rows = atlas.pixels[atlas.changed]
        pixels = gl.GL_RG, gl.GL_UNSIGNED_BYTE, rows.ctypes.data
        if len(rows) == side:
            gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_RG8, side, side, 0, *pixels)
        elif len(rows):
            gl.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, 0, atlas.changed.start, side, len(rows), *pixels)
        atlas.changed = slice(side, 0)
