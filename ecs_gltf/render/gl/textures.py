"""Images and samplers, on the GPU."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image
from pyglet import gl

from ecs_gltf.asset.model.images import decode
from ecs_gltf.asset.model.material import Texture, TextureSource
from ecs_gltf.render.gl.device import Device, Resource, bind, texture_2d

# A callback that logs an upload problem. It takes the object at fault, a code and a message.
ReportProblem: TypeAlias = Callable[[object, str, str], None]

_WRAPS = {"repeat": gl.GL_REPEAT, "clamp": gl.GL_CLAMP_TO_EDGE, "mirror": gl.GL_MIRRORED_REPEAT}
_ANISOTROPY = 8.0
_GL_MAX_ANISOTROPY = 0x84FE  # GL_TEXTURE_MAX_ANISOTROPY_EXT


class Binding(NamedTuple):
    """A texture image and the sampler to read it with."""

    image: Resource
    sampler: Resource

    def bind(self, unit: int) -> None:
        bind(unit, self.image)
        gl.glBindSampler(unit, self.sampler.id)


class Textures:
    """A cache of uploaded images and samplers. An image lasts as long as its `TextureSource`."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._images = WeakKeyDictionary[TextureSource, dict[bool, Resource | None]]()
        self._packed = WeakKeyDictionary[TextureSource, WeakKeyDictionary[TextureSource, Resource | None]]()
        self._samplers: dict[tuple[Any, ...], Resource] = {}
        white = self._upload(Image.new("RGBA", (1, 1), "white"), srgb=False)
        self.white = Binding(white, self._sampler(Texture(TextureSource())))

    def binding(self, texture: Texture, report: ReportProblem, *, srgb: bool) -> Binding | None:
        """Return a texture's binding, uploading its image if needed, or None if that is unreadable."""
        images = self._images.setdefault(texture.source, {})
        if srgb not in images:
            image = None if None in images.values() else self._decode(texture.source, report)
            images[srgb] = self._upload(image, srgb=srgb) if image else None
        uploaded = images[srgb]
        return Binding(uploaded, self._sampler(texture)) if uploaded else None

    def packed(
        self, occlusion: Texture, metallic_roughness: Texture, report: ReportProblem
    ) -> Binding | None:
        """Return one binding that holds occlusion in R, roughness in G and metalness in B.

        Return None unless the two textures have the same UV mapping, sampler and size.
        """
        if _mapping_key(occlusion) != _mapping_key(metallic_roughness):
            return None
        if occlusion.source is metallic_roughness.source:
            return self.binding(metallic_roughness, report, srgb=False)
        pairs = self._packed.setdefault(metallic_roughness.source, WeakKeyDictionary())
        if occlusion.source not in pairs:
            red, others = (
                self._decode(part.source, lambda *_: None) for part in (occlusion, metallic_roughness)
            )
            fits = red and others and red.size == others.size and max(red.size) < self._device.max_side
            pairs[occlusion.source] = None
            if red and others and fits:
                merged = Image.merge("RGBA", [red.getchannel("R"), *others.split()[1:]])
                pairs[occlusion.source] = self._upload(merged, srgb=False)
        uploaded = pairs[occlusion.source]
        return Binding(uploaded, self._sampler(metallic_roughness)) if uploaded else None

    def _decode(self, source: TextureSource, report: ReportProblem) -> Image.Image | None:
        try:
            image = decode(source)
        except ValueError as error:
            report(source, "unreadable-image", f"{error}; materials go without it")
            return None
        if max(image.size) > (side := self._device.max_side):
            message = f"it is {image.width} x {image.height}, but this GPU takes {side} at most; it is shrunk"
            report(source, "oversized-image", message)
            image = image.resize((min(image.width, side), min(image.height, side)))
        return image

    def _upload(self, image: Image.Image, *, srgb: bool) -> Resource:
        texture = texture_2d(
            self._device, image.size, gl.GL_SRGB8_ALPHA8 if srgb else gl.GL_RGBA8, np.asarray(image)
        )
        gl.glGenerateMipmap(gl.GL_TEXTURE_2D)
        return texture

    def _sampler(self, texture: Texture) -> Resource:
        key = _sampler_key(texture)
        if key not in self._samplers:
            self._samplers[key] = sampler = self._device.make("Samplers")
            min_filter = texture.min_filter + (f"_mipmap_{texture.mip_filter}" if texture.mip_filter else "")
            for name, value in (
                (gl.GL_TEXTURE_WRAP_S, _WRAPS[texture.wrap_u]),
                (gl.GL_TEXTURE_WRAP_T, _WRAPS[texture.wrap_v]),
                (gl.GL_TEXTURE_MAG_FILTER, getattr(gl, f"GL_{texture.mag_filter.upper()}")),
                (gl.GL_TEXTURE_MIN_FILTER, getattr(gl, f"GL_{min_filter.upper()}")),
            ):
                gl.glSamplerParameteri(sampler.id, name, value)
            if self._device.anisotropic and set(key[2:]) == {"linear"}:
                gl.glSamplerParameterf(sampler.id, _GL_MAX_ANISOTROPY, _ANISOTROPY)
        return self._samplers[key]


def _sampler_key(texture: Texture) -> tuple[Any, ...]:
    return texture.wrap_u, texture.wrap_v, texture.mag_filter, texture.min_filter, texture.mip_filter


def _mapping_key(texture: Texture) -> tuple[Any, ...]:
    return texture.uv_set, texture.offset, texture.rotation, texture.scale, _sampler_key(texture)
