"""What all of a frame's shaders read: the uniform block, the data buffer, and the sky."""

from itertools import accumulate
from weakref import WeakKeyDictionary

import numpy as np
from pyglet import gl

from ecs_gltf.asset.model.panorama import Panorama
from ecs_gltf.errors import GraphicsError
from ecs_gltf.render.frame import VIEWS, Frame
from ecs_gltf.render.gl.device import (
    Block,
    BufferTexture,
    Device,
    Resource,
    Unit,
    bind,
    fill,
    set_linear_clamp,
    texture_2d,
)
from ecs_gltf.render.prefiltering import prefiltered
from ecs_gltf.render.reflectance import reflectance_table
from ecs_gltf.scene.storage.pool import Pool

_TEXEL_BYTES = 16


class FrameData:
    """One buffer holds materials, instances, morphs, lamps and clusters, since samplers are few."""

    def __init__(self, device: Device, materials: Pool) -> None:
        self._device = device
        self._materials = materials
        self._block = device.make("Buffers")
        self._data = BufferTexture(device, Unit.DATA, gl.GL_RGBA32F)
        table = reflectance_table()
        self._reflectance = texture_2d(device, (len(table), len(table)), gl.GL_RGBA16F, table)
        self._panoramas = WeakKeyDictionary[Panorama, Resource]()

    def upload(self, frame: Frame) -> None:
        parts = [
            self._materials.data[: self._materials.end],
            frame.draw_list.instances,
            frame.draw_list.morphs,
        ]
        parts += [frame.lamps, frame.clusters.ranges, frame.clusters.indices]
        starts = [0, *accumulate(part.nbytes // _TEXEL_BYTES for part in parts)]
        if starts[-1] > self._device.max_texels:
            counts = f"{len(frame.draw_list.instances)} instances and {len(frame.lamps)} lamps"
            raise GraphicsError(f"{counts} in one frame are too many for this GPU")
        gl.glBindBuffer(gl.GL_ARRAY_BUFFER, self._data.buffer.id)
        gl.glBufferData(gl.GL_ARRAY_BUFFER, starts[-1] * _TEXEL_BYTES, None, gl.GL_STREAM_DRAW)
        for start, part in zip(starts, parts, strict=False):
            if part.size:
                gl.glBufferSubData(gl.GL_ARRAY_BUFFER, start * _TEXEL_BYTES, part.nbytes, part.ctypes.data)
        self._data.bind()

        count = len(frame.constants)
        block = np.zeros((count + 2 + 4 * VIEWS, 4), np.float32)
        block[:count] = frame.constants
        block[count : count + 2].view(np.int32).flat[:5] = starts[1:-1]
        block[count + 2 :][: 4 * len(frame.to_clip)] = frame.to_clip.reshape(-1, 4)
        fill(self._block, block)
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, Block.EgFrame, self._block.id)
        bind(Unit.REFLECTANCE, self._reflectance)
        if frame.panorama:
            bind(Unit.PANORAMA, self._panoramas.get(frame.panorama) or self._upload_panorama(frame.panorama))

    def _upload_panorama(self, panorama: Panorama) -> Resource:
        texture = self._panoramas[panorama] = self._device.make("Textures")
        bind(Unit.PANORAMA, texture)
        levels = [level for level in prefiltered(panorama).levels if level.shape[1] <= self._device.max_side]
        for number, level in enumerate(map(np.ascontiguousarray, levels)):
            size = level.shape[1::-1]
            gl.glTexImage2D(
                gl.GL_TEXTURE_2D, number, gl.GL_RGB16F, *size, 0, gl.GL_RGB, gl.GL_FLOAT, level.ctypes.data
            )
        set_linear_clamp(gl.GL_TEXTURE_2D)
        gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MAX_LEVEL, len(levels) - 1)
        gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR_MIPMAP_LINEAR)
        gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_WRAP_S, gl.GL_REPEAT)
        return texture
