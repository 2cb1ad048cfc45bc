"""Shares a context with a user's own drawing."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pyglet import gl

from ecs_gltf.render.gl.device import Unit, integer, switch
from ecs_gltf.render.gl.uniforms import MAX_TEXTURES

# What a frame starts from.
_FEATURES = {
    gl.GL_BLEND: False,
    gl.GL_CULL_FACE: False,
    gl.GL_DEPTH_TEST: True,
    gl.GL_FRAMEBUFFER_SRGB: True,
    gl.GL_POLYGON_OFFSET_FILL: False,
    gl.GL_PROGRAM_POINT_SIZE: True,
    gl.GL_SCISSOR_TEST: False,
    gl.GL_STENCIL_TEST: False,
}
_BLENDING = gl.GL_BLEND_SRC_RGB, gl.GL_BLEND_DST_RGB, gl.GL_BLEND_SRC_ALPHA, gl.GL_BLEND_DST_ALPHA
_ROW_LAYOUT = gl.GL_UNPACK_ROW_LENGTH, gl.GL_UNPACK_SKIP_ROWS, gl.GL_UNPACK_SKIP_PIXELS, gl.GL_PACK_ROW_LENGTH


@contextmanager
def own_state() -> Iterator[int]:
    """Sets what the passes assume, and afterwards what was there. Yields the framebuffer that was bound."""
    features = {feature: bool(gl.glIsEnabled(feature)) for feature in _FEATURES}
    framebuffer = integer(gl.GL_DRAW_FRAMEBUFFER_BINDING)
    depth_test = integer(gl.GL_DEPTH_FUNC)
    culled, front, equation = map(integer, (gl.GL_CULL_FACE_MODE, gl.GL_FRONT_FACE, gl.GL_BLEND_EQUATION_RGB))
    colors = (gl.GLboolean * 4)()
    filling = (gl.GLint * 2)()
    gl.glGetBooleanv(gl.GL_COLOR_WRITEMASK, colors)
    gl.glGetIntegerv(gl.GL_POLYGON_MODE, filling)
    blending = [integer(name) for name in _BLENDING]
    viewport = (gl.GLint * 4)()
    gl.glGetIntegerv(gl.GL_VIEWPORT, viewport)
    for feature, on in _FEATURES.items():
        switch(feature, on)
    for name in _ROW_LAYOUT:
        gl.glPixelStorei(name, 0)
    _set(gl.GL_LEQUAL, gl.GL_BACK, gl.GL_CCW, gl.GL_FUNC_ADD, gl.GL_FILL, [True] * 4)
    gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)
    try:
        yield framebuffer
    finally:
        for unit in (*range(Unit.SHADOWS), *range(len(Unit), len(Unit) + MAX_TEXTURES)):
            gl.glBindSampler(unit, 0)
        gl.glActiveTexture(gl.GL_TEXTURE0)
        gl.glUseProgram(0)
        gl.glBindVertexArray(0)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
        gl.glViewport(*viewport)
        _set(depth_test, culled, front, equation, filling[0] or gl.GL_FILL, colors)
        gl.glBlendFuncSeparate(*blending)
        for feature, on in features.items():
            switch(feature, on)


def _set(
    depth_test: int, culled: int, front: int, equation: int, filling: int, colors: Iterable[int]
) -> None:
    gl.glDepthMask(gl.GL_TRUE)
    gl.glDepthFunc(depth_test)
    gl.glCullFace(culled)
    gl.glFrontFace(front)
    gl.glBlendEquation(equation)
    gl.glPolygonMode(gl.GL_FRONT_AND_BACK, filling)
    gl.glColorMask(*colors)
