"""OpenGL objects that are deleted when Python no longer refers to them."""

import weakref
from collections import deque
from ctypes import byref
from enum import IntEnum
from typing import Any, Literal

import numpy as np
from pyglet import gl

from ecs_gltf.arrays import Array

Kind = Literal["Buffers", "Textures", "Samplers", "VertexArrays", "Framebuffers", "Renderbuffers", "Program"]


class Unit(IntEnum):
    """Texture units. Each is read by the sampler of the same name, after `eg_`."""

    BASE_COLOR, METALLIC_ROUGHNESS, NORMAL, OCCLUSION, EMISSIVE = range(5)
    SHADOWS, REFLECTANCE, INSTANCES, PALETTE, MORPH_WEIGHTS, INFLUENCES, TARGETS = range(5, 12)


class Block(IntEnum):
    """Uniform blocks' binding points: the last that OpenGL 3.3 has, since pyglet takes the first."""

    EgFrame = 34
    EgMaterial = 35


class Resource:
    """An object's name. The object lasts for as long as this does."""

    __slots__ = ("__weakref__", "id")

    def __init__(self, name: int) -> None:
        self.id = name


class Device:
    """The objects of one renderer. The collector may run at any time, so deleting waits for `sweep`."""

    def __init__(self) -> None:
        self._live: dict[tuple[Kind, int], weakref.ref[Resource]] = {}
        self._doomed = deque[tuple[Kind, int]]()
        self.version = integer(gl.GL_MAJOR_VERSION), integer(gl.GL_MINOR_VERSION)
        self.max_texels = integer(gl.GL_MAX_TEXTURE_BUFFER_SIZE)
        self.max_side = min(integer(gl.GL_MAX_TEXTURE_SIZE), integer(gl.GL_MAX_RENDERBUFFER_SIZE))
        self.anisotropic = gl.gl_info.have_extension("GL_EXT_texture_filter_anisotropic")
        self.name: str = gl.gl_info.get_renderer()

    def make(self, kind: Kind) -> Resource:
        name = gl.GLuint()
        if kind == "Program":
            name.value = gl.glCreateProgram()
        else:
            getattr(gl, f"glGen{kind}")(1, byref(name))
        made = Resource(name.value)
        key = (kind, name.value)
        doomed = self._doomed
        self._live[key] = weakref.ref(made, lambda _: doomed.append(key))
        return made

    def buffer(self, data: Array) -> Resource:
        made = self.make("Buffers")
        fill(made, data, gl.GL_STATIC_DRAW)
        return made

    def sweep(self) -> None:
        while self._doomed:
            kind, name = self._doomed.popleft()
            if self._live.pop((kind, name), None) is None:
                continue
            if kind == "Program":
                gl.glDeleteProgram(name)
            else:
                getattr(gl, f"glDelete{kind}")(1, byref(gl.GLuint(name)))

    def close(self) -> None:
        self._doomed.extend(list(self._live))
        self.sweep()


class Table:
    """A buffer that shaders read as a texture, which unlike a storage buffer works on OpenGL 3.3."""

    def __init__(self, device: Device, unit: Unit, texel: int, data: Array | None = None) -> None:
        self.buffer = device.buffer(np.zeros(4, np.float32) if data is None else data)
        self._texture = device.make("Textures")
        self._unit = unit
        self.bind()
        gl.glTexBuffer(gl.GL_TEXTURE_BUFFER, texel, self.buffer.id)

    def bind(self) -> None:
        bind(self._unit, self._texture, gl.GL_TEXTURE_BUFFER)


def bind(unit: int, texture: Resource, target: int = gl.GL_TEXTURE_2D) -> None:
    gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
    gl.glBindTexture(target, texture.id)


def fill(buffer: Resource, data: Array, usage: int = gl.GL_STREAM_DRAW) -> None:
    """Gives a buffer new storage, so that draws which still read the old need not be waited for."""
    data = np.ascontiguousarray(data)
    gl.glBindBuffer(gl.GL_ARRAY_BUFFER, buffer.id)
    gl.glBufferData(gl.GL_ARRAY_BUFFER, data.nbytes, data.ctypes.data, usage)


def texture_2d(device: Device, size: tuple[int, int], stored: int, pixels: Array | None = None) -> Resource:
    """A clamped, linear texture with no mipmaps. `pixels` is RGBA, as bytes or floats."""
    made = device.make("Textures")
    bind(0, made)
    pixels = None if pixels is None else np.ascontiguousarray(pixels)
    given = gl.GL_FLOAT if pixels is not None and pixels.dtype == np.float32 else gl.GL_UNSIGNED_BYTE
    gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, stored, *size, 0, gl.GL_RGBA, given, address(pixels))
    clamp_and_smooth(gl.GL_TEXTURE_2D)
    return made


def clamp_and_smooth(target: int) -> None:
    for name in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
        gl.glTexParameteri(target, name, gl.GL_LINEAR)
    for name in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
        gl.glTexParameteri(target, name, gl.GL_CLAMP_TO_EDGE)


def switch(feature: int, on: bool) -> None:
    (gl.glEnable if on else gl.glDisable)(feature)


def address(array: Array | None) -> Any:
    return None if array is None else array.ctypes.data


def integer(name: int) -> int:
    value = gl.GLint()
    gl.glGetIntegerv(name, byref(value))
    return int(value.value)
