"""The framebuffers: the main render target and the sun's shadow maps."""

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Array
from ecs_gltf.errors import GraphicsError
from ecs_gltf.render.cascades import CASCADES, MAP_SIDE
from ecs_gltf.render.gl.device import Device, Unit, bind, get_integer, set_linear_clamp, texture_2d

_CLEAR_DEPTH = gl.GLfloat(1)


class RenderTarget:
    """A colour and depth target, stored as sRGB so that blending and MSAA work on linear light."""

    def __init__(self, device: Device, size: tuple[int, int], samples: int) -> None:
        if max(size) > device.max_side:
            raise GraphicsError(
                f"{size[0]} x {size[1]} pixels is too large: this GPU takes {device.max_side} a side"
            )
        self.size = size
        samples = min(samples, get_integer(gl.GL_MAX_SAMPLES)) if samples > 1 else 0
        self.texture = texture_2d(device, size, gl.GL_SRGB8_ALPHA8)
        self._resolved = self._framebuffer = device.make("Framebuffers")
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._resolved.id)
        gl.glFramebufferTexture(gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, self.texture.id, 0)
        attachments = {gl.GL_DEPTH_ATTACHMENT: gl.GL_DEPTH_COMPONENT24}
        if samples:
            self._framebuffer = device.make("Framebuffers")
            attachments[gl.GL_COLOR_ATTACHMENT0] = gl.GL_SRGB8_ALPHA8
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._framebuffer.id)
        self._buffers = [device.make("Renderbuffers") for _ in attachments]
        for buffer, (attachment, internal_format) in zip(self._buffers, attachments.items(), strict=True):
            gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, buffer.id)
            gl.glRenderbufferStorageMultisample(gl.GL_RENDERBUFFER, samples, internal_format, *size)
            gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, attachment, gl.GL_RENDERBUFFER, buffer.id)
        if gl.glCheckFramebufferStatus(gl.GL_FRAMEBUFFER) != gl.GL_FRAMEBUFFER_COMPLETE:
            raise GraphicsError(f"this GPU cannot draw {size[0]} x {size[1]} pixels with {samples} samples")

    def begin(self) -> None:
        """Bind and clear the target."""
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._framebuffer.id)
        gl.glViewport(0, 0, *self.size)
        gl.glClearBufferfv(gl.GL_DEPTH, 0, _CLEAR_DEPTH)
        # The background covers every pixel, but a clear lets a GPU compress the samples.
        gl.glClearBufferfv(gl.GL_COLOR, 0, (gl.GLfloat * 4)())

    def resolve(self) -> None:
        """Resolve the MSAA samples into `texture`, which further draws then go to. Call `begin` first."""
        if self._framebuffer is not self._resolved:
            gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, self._resolved.id)
            gl.glBlitFramebuffer(0, 0, *self.size, 0, 0, *self.size, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)

    def read(self) -> Array:
        """Return the resolved image as `(height, width, 3)` sRGB bytes, top row first."""
        pixels = np.empty((self.size[1], self.size[0], 4), np.uint8)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._resolved.id)
        gl.glReadPixels(0, 0, *self.size, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, pixels.ctypes.data)
        return np.ascontiguousarray(pixels[::-1, :, :3])


class ShadowMaps:
    """A depth texture array with a layer per cascade. It stays 1 x 1 until a frame has shadows."""

    def __init__(self, device: Device) -> None:
        self._texture = device.make("Textures")
        self._framebuffer = device.make("Framebuffers")
        self._side = 0
        self._resize(1)
        set_linear_clamp(gl.GL_TEXTURE_2D_ARRAY)
        gl.glTexParameteri(gl.GL_TEXTURE_2D_ARRAY, gl.GL_TEXTURE_COMPARE_MODE, gl.GL_COMPARE_REF_TO_TEXTURE)

    def _resize(self, side: int) -> None:
        self._side = side
        shape = (side, side, CASCADES)
        self.bind()
        internal_format = gl.GL_DEPTH_COMPONENT24
        pixel_format = gl.GL_DEPTH_COMPONENT
        gl.glTexImage3D(
            gl.GL_TEXTURE_2D_ARRAY, 0, internal_format, *shape, 0, pixel_format, gl.GL_FLOAT, None
        )

    def bind(self) -> None:
        """Bind the shadow maps for shaders to sample."""
        bind(Unit.SHADOWS, self._texture, gl.GL_TEXTURE_2D_ARRAY)

    def begin(self, cascade: int) -> None:
        """Bind and clear one cascade's layer as the depth target."""
        if self._side != MAP_SIDE:
            self._resize(MAP_SIDE)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._framebuffer.id)
        gl.glFramebufferTextureLayer(gl.GL_FRAMEBUFFER, gl.GL_DEPTH_ATTACHMENT, self._texture.id, 0, cascade)
        gl.glDrawBuffer(gl.GL_NONE)
        gl.glReadBuffer(gl.GL_NONE)
        gl.glViewport(0, 0, MAP_SIDE, MAP_SIDE)
        gl.glClearBufferfv(gl.GL_DEPTH, 0, _CLEAR_DEPTH)
