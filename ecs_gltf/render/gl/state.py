"""Shares a context with a user's own drawing."""

from collections.abc import Iterator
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
    framebuffer, depth_test = integer(gl.GL_DRAW_FRAMEBUFFER_BINDING), integer(gl.GL_DEPTH_FUNC)
    blending, viewport = [integer(name) for name in _BLENDING], (gl.GLint * 4)()
    gl.glGetIntegerv(gl.GL_VIEWPORT, viewport)
    for feature, on in _FEATURES.items():
        switch(feature, on)
    for name in _ROW_LAYOUT:
        gl.glPixelStorei(name, 0)
    gl.glDepthMask(gl.GL_TRUE)
    gl.glDepthFunc(gl.GL_LEQUAL)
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
        gl.glDepthMask(gl.GL_TRUE)
        gl.glDepthFunc(depth_test)
        gl.glBlendFuncSeparate(*blending)
        for feature, on in features.items():
            switch(feature, on)
