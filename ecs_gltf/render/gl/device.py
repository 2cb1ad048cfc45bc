"""OpenGL objects that are deleted when Python no longer refers to them."""

import ctypes
import weakref
from collections import deque
from ctypes import byref
from enum import IntEnum
from typing import Any, Literal

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Array
from ecs_gltf.errors import GraphicsError

Kind = Literal["Buffers", "Textures", "Samplers", "VertexArrays", "Framebuffers", "Renderbuffers", "Program"]


class Unit(IntEnum):
    """The texture units. Each is read by the sampler with the same name in lower case, prefixed `eg_`."""

    SHADOWS = 16
    REFLECTANCE = 17
    DATA = 18
    PALETTE = 19
    INFLUENCES = 20
    TARGETS = 21
    PANORAMA = 22
    BEHIND = 23


MATERIAL_UNITS = range(14)  # read by `eg_map0` and so on
USER_UNITS = range(24, 32)


class Block(IntEnum):
    """The uniform block binding point: the highest that OpenGL 3.3 promises, as pyglet counts from 0."""

    EgFrame = 35


class Resource:
    """A handle to an OpenGL object, which lasts as long as the handle does."""

    __slots__ = ("__weakref__", "id")

    def __init__(self, name: int) -> None:
        self.id = name


class Device:
    """The owner of one renderer's OpenGL objects, and the GPU's limits.

    The garbage collector may run at any time, so deletion is deferred until `sweep`.
    """

    def __init__(self) -> None:
        self._live: dict[tuple[Kind, int], weakref.ref[Resource]] = {}
        self._deletion_queue = deque[tuple[Kind, int]]()
        self.version = get_integer(gl.GL_MAJOR_VERSION), get_integer(gl.GL_MINOR_VERSION)
        self.max_texels = get_integer(gl.GL_MAX_TEXTURE_BUFFER_SIZE)
        self.max_side = min(get_integer(gl.GL_MAX_TEXTURE_SIZE), get_integer(gl.GL_MAX_RENDERBUFFER_SIZE))
        self.max_samplers = get_integer(gl.GL_MAX_TEXTURE_IMAGE_UNITS)  # in a fragment shader
        self.anisotropic = gl.gl_info.have_extension("GL_EXT_texture_filter_anisotropic")
        self.name: str = gl.gl_info.get_renderer()

    def make(self, kind: Kind) -> Resource:
        """Create an OpenGL object of a kind, and return its handle."""
        name = gl.GLuint()
        if kind == "Program":
            name.value = gl.glCreateProgram()
        else:
            getattr(gl, f"glGen{kind}")(1, byref(name))
        resource = Resource(name.value)
        key = (kind, name.value)
        deletion_queue = self._deletion_queue
        self._live[key] = weakref.ref(resource, lambda _: deletion_queue.append(key))
        return resource

    def buffer(self, data: Array) -> Resource:
        """Create a static buffer that holds `data`."""
        resource = self.make("Buffers")
        fill(resource, data, gl.GL_STATIC_DRAW)
        return resource

    def instance_array(self, buffer: Resource, *widths: int) -> Resource:
        """Create a vertex array that reads a row of floats an instance, as attributes of some widths."""
        array = self.make("VertexArrays")
        gl.glBindVertexArray(array.id)
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, buffer.id)
        for location, width in enumerate(widths):
            gl.glEnableVertexAttribArray(location)
            offset = 4 * sum(widths[:location])
            gl.glVertexAttribPointer(location, width, gl.GL_FLOAT, gl.GL_FALSE, 4 * sum(widths), offset)
            gl.glVertexAttribDivisor(location, 1)
        return array

    def sweep(self) -> None:
        """Delete the objects whose handles have been garbage-collected."""
        while self._deletion_queue:
            kind, name = self._deletion_queue.popleft()
            if self._live.pop((kind, name), None) is None:
                continue
            if kind == "Program":
                gl.glDeleteProgram(name)
            else:
                getattr(gl, f"glDelete{kind}")(1, byref(gl.GLuint(name)))

    def close(self) -> None:
        """Delete every object, whether or not its handle is alive."""
        self._deletion_queue.extend(list(self._live))
        self.sweep()


class BufferTexture:
    """A buffer texture. Unlike a storage buffer, it works on OpenGL 3.3."""

    def __init__(self, device: Device, unit: Unit, internal_format: int, data: Array | None = None) -> None:
        self.buffer = device.buffer(np.zeros(4, np.float32) if data is None else data)
        self.texture = device.make("Textures")
        self.unit = unit
        self.bind()
        gl.glTexBuffer(gl.GL_TEXTURE_BUFFER, internal_format, self.buffer.id)

    def bind(self) -> None:
        bind(self.unit, self.texture, gl.GL_TEXTURE_BUFFER)


def bind(unit: int, texture: Resource, target: int = gl.GL_TEXTURE_2D) -> None:
    """Bind a texture to a texture unit."""
    gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
    gl.glBindTexture(target, texture.id)


def fill(buffer: Resource, data: Array, usage: int = gl.GL_STREAM_DRAW) -> None:
    """Replace a buffer's storage with `data`, without waiting for draws. It is left as `GL_ARRAY_BUFFER`."""
    data = np.ascontiguousarray(data)
    gl.glBindBuffer(gl.GL_ARRAY_BUFFER, buffer.id)
    gl.glBufferData(gl.GL_ARRAY_BUFFER, data.nbytes, data.ctypes.data, usage)


def texture_2d(
    device: Device, size: tuple[int, int], internal_format: int, pixels: Array | None = None
) -> Resource:
    """Create a clamped, linearly filtered texture with no mipmaps, and leave it bound to unit 0.

    `size` is the width and height. `pixels` is RGBA, as uint8 or float32.
    """
    resource = device.make("Textures")
    bind(0, resource)
    pixels = None if pixels is None else np.ascontiguousarray(pixels)
    pixel_type = gl.GL_FLOAT if pixels is not None and pixels.dtype == np.float32 else gl.GL_UNSIGNED_BYTE
    gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, internal_format, *size, 0, gl.GL_RGBA, pixel_type, _address(pixels))
    set_linear_clamp(gl.GL_TEXTURE_2D)
    return resource


def set_linear_clamp(target: int) -> None:
    """Give the texture bound to `target` linear filtering and clamp-to-edge wrapping."""
    for name in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
        gl.glTexParameteri(target, name, gl.GL_LINEAR)
    for name in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
        gl.glTexParameteri(target, name, gl.GL_CLAMP_TO_EDGE)


def set_enabled(feature: int, on: bool) -> None:
    (gl.glEnable if on else gl.glDisable)(feature)


def _address(array: Array | None) -> Any:
    return None if array is None else array.ctypes.data


def get_integer(name: int) -> int:
    """Return an integer parameter of the OpenGL state."""
    value = gl.GLint()
    gl.glGetIntegerv(name, byref(value))
    return int(value.value)


def address_of(name: str) -> int:
    """Return the address of an OpenGL function in the current context."""
    function = getattr(gl, name)
    if not isinstance(function, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        from pyglet.gl.lib_wgl import wglGetProcAddress  # On Windows, pyglet has only a stand-in for it.

        function = wglGetProcAddress(name.encode())
    if not (address := ctypes.cast(function, ctypes.c_void_p).value):
        raise GraphicsError(f"this driver has no {name}")
    return address
