"""The saving and restoring of OpenGL state, so that a user's own drawing can share the context."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pyglet import gl

from ecs_gltf.render.gl.device import MATERIAL_UNITS, USER_UNITS, get_integer, set_enabled

# The capabilities that are enabled or disabled at the start of a frame.
_FEATURES = {
    gl.GL_BLEND: False,
    gl.GL_CULL_FACE: False,
    gl.GL_DEPTH_TEST: True,
    gl.GL_FRAMEBUFFER_SRGB: False,
    gl.GL_POLYGON_OFFSET_FILL: False,
    gl.GL_PROGRAM_POINT_SIZE: True,
    gl.GL_SCISSOR_TEST: False,
    gl.GL_STENCIL_TEST: False,
}
_BLENDING = gl.GL_BLEND_SRC_RGB, gl.GL_BLEND_DST_RGB, gl.GL_BLEND_SRC_ALPHA, gl.GL_BLEND_DST_ALPHA
_ROW_LAYOUT = gl.GL_UNPACK_ROW_LENGTH, gl.GL_UNPACK_SKIP_ROWS, gl.GL_UNPACK_SKIP_PIXELS, gl.GL_PACK_ROW_LENGTH


class _RasterState(NamedTuple):
    """The fixed-function settings that are saved and restored together."""

    depth_func: int
    cull_face: int
    front_face: int
    blend_equation: int
    polygon_mode: int
    color_mask: Iterable[int]


_DEFAULT_RASTER = _RasterState(gl.GL_LEQUAL, gl.GL_BACK, gl.GL_CCW, gl.GL_FUNC_ADD, gl.GL_FILL, (True,) * 4)


@contextmanager
def isolated_state() -> Iterator[int]:
    """Set the OpenGL state that the passes assume, and yield the draw framebuffer that the caller had bound.

    On exit, restore that framebuffer, the viewport, the capabilities, and the blend and raster settings. The
    program, vertex array and samplers are left unbound, depth writes on, and texture bindings changed.
    """
    features = {feature: bool(gl.glIsEnabled(feature)) for feature in _FEATURES}
    framebuffer = get_integer(gl.GL_DRAW_FRAMEBUFFER_BINDING)
    color_mask = (gl.GLboolean * 4)()
    polygon_mode = (gl.GLint * 2)()
    gl.glGetBooleanv(gl.GL_COLOR_WRITEMASK, color_mask)
    gl.glGetIntegerv(gl.GL_POLYGON_MODE, polygon_mode)
    raster = _RasterState(
        depth_func=get_integer(gl.GL_DEPTH_FUNC),
        cull_face=get_integer(gl.GL_CULL_FACE_MODE),
        front_face=get_integer(gl.GL_FRONT_FACE),
        blend_equation=get_integer(gl.GL_BLEND_EQUATION_RGB),
        polygon_mode=polygon_mode[0] or gl.GL_FILL,
        color_mask=color_mask,
    )
    blending = [get_integer(name) for name in _BLENDING]
    viewport = (gl.GLint * 4)()
    gl.glGetIntegerv(gl.GL_VIEWPORT, viewport)
    for feature, on in _FEATURES.items():
        set_enabled(feature, on)
    for name in _ROW_LAYOUT:
        gl.glPixelStorei(name, 0)
    _set_raster_state(_DEFAULT_RASTER)
    gl.glBlendFunc(gl.GL_SRC_ALPHA, gl.GL_ONE_MINUS_SRC_ALPHA)
    try:
        yield framebuffer
    finally:
        for unit in (*MATERIAL_UNITS, *USER_UNITS):
            gl.glBindSampler(unit, 0)
        gl.glActiveTexture(gl.GL_TEXTURE0)
        gl.glUseProgram(0)
        gl.glBindVertexArray(0)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, framebuffer)
        gl.glViewport(*viewport)
        _set_raster_state(raster)
        gl.glBlendFuncSeparate(*blending)
        for feature, on in features.items():
            set_enabled(feature, on)


def _set_raster_state(state: _RasterState) -> None:
    gl.glDepthMask(gl.GL_TRUE)
    gl.glDepthFunc(state.depth_func)
    gl.glCullFace(state.cull_face)
    gl.glFrontFace(state.front_face)
    gl.glBlendEquation(state.blend_equation)
    gl.glPolygonMode(gl.GL_FRONT_AND_BACK, state.polygon_mode)
    gl.glColorMask(*state.color_mask)
