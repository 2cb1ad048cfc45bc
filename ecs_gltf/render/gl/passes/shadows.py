"""Draws the sun's cascades, and those tiles of the lamps that are out of date."""

from pyglet import gl

from ecs_gltf.kernels.render.culling import FIRST_LAMP_VIEW
from ecs_gltf.render.cascades import MAP_SIDE
from ecs_gltf.render.frame import Frame
from ecs_gltf.render.gl.canvas import Canvas
from ecs_gltf.render.gl.device import Unit, bind, set_linear_clamp
from ecs_gltf.render.gl.meshes import OPAQUE
from ecs_gltf.render.gl.passes.base import Pass
from ecs_gltf.render.gl.targets import clear_depth
from ecs_gltf.render.lamp_shadows import FACE_SIDE, tile_of


class Shadows(Pass):
    """The maps are one array of textures, which stays 1 x 1 until a frame has shadows."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._maps = canvas.device.make("Textures")
        self._framebuffer = canvas.device.make("Framebuffers")
        self._allocate(1, 1)
        set_linear_clamp(gl.GL_TEXTURE_2D_ARRAY)
        gl.glTexParameteri(gl.GL_TEXTURE_2D_ARRAY, gl.GL_TEXTURE_COMPARE_MODE, gl.GL_COMPARE_REF_TO_TEXTURE)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._framebuffer.id)
        gl.glDrawBuffer(gl.GL_NONE)
        gl.glReadBuffer(gl.GL_NONE)

    def _allocate(self, side: int, layers: int) -> None:
        self._layers = layers
        bind(Unit.SHADOWS, self._maps, gl.GL_TEXTURE_2D_ARRAY)
        formats = gl.GL_DEPTH_COMPONENT, gl.GL_FLOAT
        gl.glTexImage3D(
            gl.GL_TEXTURE_2D_ARRAY, 0, gl.GL_DEPTH_COMPONENT24, side, side, layers, 0, *formats, None
        )

    def draw(self, frame: Frame) -> None:
        bind(Unit.SHADOWS, self._maps, gl.GL_TEXTURE_2D_ARRAY)
        if not frame.shadow_targets:
            return
        if self._layers != frame.shadow_layers:
            self._allocate(MAP_SIDE, frame.shadow_layers)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._framebuffer.id)
        gl.glEnable(gl.GL_POLYGON_OFFSET_FILL)
        gl.glPolygonOffset(1, 2)
        attached = None
        for target in frame.shadow_targets:
            is_lamp = target >= 2 * FIRST_LAMP_VIEW
            layer, *corner = tile_of(target) if is_lamp else (target // 2 - 1, 0, 0)
            if layer != attached:
                attached = layer
                gl.glFramebufferTextureLayer(
                    gl.GL_FRAMEBUFFER, gl.GL_DEPTH_ATTACHMENT, self._maps.id, 0, layer
                )
            side = FACE_SIDE if is_lamp else MAP_SIDE
            gl.glViewport(*corner, side, side)
            if is_lamp:
                gl.glEnable(gl.GL_DEPTH_CLAMP)  # A wall may be nearer than the near plane.
                gl.glEnable(gl.GL_SCISSOR_TEST)
                gl.glScissor(*corner, side, side)
            clear_depth()
            self.canvas.meshes.draw(OPAQUE, target)
        gl.glDisable(gl.GL_DEPTH_CLAMP)
        gl.glDisable(gl.GL_SCISSOR_TEST)
        gl.glDisable(gl.GL_POLYGON_OFFSET_FILL)
