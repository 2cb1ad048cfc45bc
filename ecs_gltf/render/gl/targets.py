"""Framebuffers."""

from typing import TypeAlias

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Array
from ecs_gltf.errors import GraphicsError
from ecs_gltf.render.gl.device import Device, Resource, bind, get_integer, set_linear_clamp

Size: TypeAlias = tuple[int, int]
HDR = gl.GL_RGBA16F


class Target:
    """A framebuffer with a colour texture, and if asked, a depth texture."""

    def __init__(
        self, device: Device, size: Size, color_format: int, *, samples: int = 1, depth: bool = False
    ) -> None:
        if max(size) > device.max_side:
            raise GraphicsError(
                f"{size[0]} x {size[1]} pixels is too large: this GPU takes {device.max_side} a side"
            )
        self.size = size
        limits = gl.GL_MAX_COLOR_TEXTURE_SAMPLES, gl.GL_MAX_DEPTH_TEXTURE_SAMPLES
        self.samples = max(min(samples, *map(get_integer, limits)), 1)
        self.kind = gl.GL_TEXTURE_2D_MULTISAMPLE if self.samples > 1 else gl.GL_TEXTURE_2D
        self.framebuffer = device.make("Framebuffers")
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.framebuffer.id)
        self.color = self._attach(device, gl.GL_COLOR_ATTACHMENT0, color_format, gl.GL_RGBA)
        if depth:
            self.depth = self._attach(
                device, gl.GL_DEPTH_ATTACHMENT, gl.GL_DEPTH_COMPONENT24, gl.GL_DEPTH_COMPONENT
            )
        if gl.glCheckFramebufferStatus(gl.GL_FRAMEBUFFER) != gl.GL_FRAMEBUFFER_COMPLETE:
            raise GraphicsError(f"this GPU cannot draw {size[0]} x {size[1]} pixels with {samples} samples")

    def _attach(self, device: Device, attachment: int, internal_format: int, channels: int) -> Resource:
        texture = device.make("Textures")
        bind(0, texture, self.kind)
        if self.samples > 1:
            gl.glTexImage2DMultisample(self.kind, self.samples, internal_format, *self.size, gl.GL_TRUE)
        else:
            gl.glTexImage2D(self.kind, 0, internal_format, *self.size, 0, channels, gl.GL_FLOAT, None)
            set_linear_clamp(self.kind)
        gl.glFramebufferTexture(gl.GL_FRAMEBUFFER, attachment, texture.id, 0)
        return texture

    def use(self) -> None:
        """Draw into it from now on."""
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.framebuffer.id)
        gl.glViewport(0, 0, *self.size)

    def clear(self) -> None:
        """Use it, and clear it."""
        self.use()
        clear_depth()
        gl.glClearBufferfv(gl.GL_COLOR, 0, (gl.GLfloat * 4)())

    def bind(self, unit: int) -> None:
        """Have a sampler read its colours."""
        bind(unit, self.color, self.kind)
        gl.glBindSampler(unit, 0)

    def read(self, dtype: type) -> Array:
        """Return its `(height, width, 4)` bytes or floats, top row first."""
        pixels: Array = np.empty((self.size[1], self.size[0], 4), dtype)
        kind = gl.GL_UNSIGNED_BYTE if dtype is np.uint8 else gl.GL_FLOAT
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self.framebuffer.id)
        gl.glReadPixels(0, 0, *self.size, gl.GL_RGBA, kind, pixels.ctypes.data)
        return pixels[::-1]

    def copy_to(self, other: "Target") -> None:
        """Copy its colours to another of its size, with the mean of any samples."""
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self.framebuffer.id)
        gl.glBindFramebuffer(gl.GL_DRAW_FRAMEBUFFER, other.framebuffer.id)
        gl.glBlitFramebuffer(0, 0, *self.size, 0, 0, *self.size, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)


def clear_depth() -> None:
    gl.glClearBufferfv(gl.GL_DEPTH, 0, gl.GLfloat(1))
