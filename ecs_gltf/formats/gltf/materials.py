"""Reads glTF images, textures and materials."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ecs_gltf.asset.model.material import AlphaMode, Filter, Material, Texture, TextureSource, Wrap
from ecs_gltf.formats.gltf.buffers import Buffers
from ecs_gltf.formats.gltf.container import Document
from ecs_gltf.formats.gltf.element import Element

_Value = TypeVar("_Value")
_ALPHA_MODES: dict[str, AlphaMode] = {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}
_WRAPS: dict[int, Wrap] = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
# The filter within a mipmap level, and the filter between levels.
_FILTERS: dict[int, tuple[Filter, Filter | None]] = {
    9987: ("linear", "linear"),
    9986: ("nearest", "linear"),
    9985: ("linear", "nearest"),
    9984: ("nearest", "nearest"),
    9729: ("linear", None),
    9728: ("nearest", None),
}


def read_image(
    image: Element, document: Document, buffers: Buffers, suffixes: Sequence[str]
) -> TextureSource:
    """Locate an image's bytes or file without decoding it. A missing image gives an empty source."""
    found: bytes | Path | None = None
    try:
        if "bufferView" in image:
            found = bytes(buffers.contents(image.lookup("bufferView", buffers.views, "buffer view")))
        else:
            found = document.job.find(image.text("uri"), document.folder, suffixes)
    except ValueError as error:
        document.log.repaired("missing-image", image.at("uri"), f"{error}; materials go without it")
    if isinstance(found, Path):
        size = document.job.size_of(found)
        document.job.budget.check("file_size", size, "the image has {} bytes", image.at("uri"), image.log)
    return TextureSource(
        path=found if isinstance(found, Path) else None,
        data=found if isinstance(found, bytes) else None,
        mime_type=image.text("mimeType"),
        name=image.name,
        extras=image.extras,
    )


def read_texture(texture: Element, sources: Sequence[TextureSource], samplers: Sequence[Element]) -> Texture:
    sampler = texture.optional("sampler", samplers, "sampler") or Element({}, "", texture.log)
    min_filter, mip_filter = _read_enum(sampler, "minFilter", _FILTERS)
    return Texture(
        texture.optional("source", sources, "image") or TextureSource(),
        wrap_u=_read_enum(sampler, "wrapS", _WRAPS),
        wrap_v=_read_enum(sampler, "wrapT", _WRAPS),
        mag_filter=_read_enum(sampler, "magFilter", _FILTERS)[0],
        min_filter=min_filter,
        mip_filter=mip_filter,
    )


def texture_infos(material: Element) -> dict[str, Element]:
    """Return a material's `textureInfo` objects, by the field of `Material` that each fills."""
    pbr = material.child("pbrMetallicRoughness")
    return {
        "base_color_texture": pbr.child("baseColorTexture"),
        "metallic_roughness_texture": pbr.child("metallicRoughnessTexture"),
        **{
            f"{role}_texture": material.child(f"{role}Texture")
            for role in ("normal", "occlusion", "emissive")
        },
    }


def read_material(material: Element, textures: Sequence[Texture]) -> Material:
    pbr = material.child("pbrMetallicRoughness")
    used = dict[str, Any]()
    for field, info in texture_infos(material).items():
        if (texture := info.optional("index", textures, "texture")) and not texture.source.is_empty:
            used[field] = replace(texture, uv_set=info.size("texCoord", 0))
    return Material(
        base_color=pbr.numbers("baseColorFactor", (1, 1, 1, 1)),
        metallic=pbr.number("metallicFactor", 1),
        roughness=pbr.number("roughnessFactor", 1),
        emissive=material.numbers("emissiveFactor", (0, 0, 0)),
        normal_scale=material.child("normalTexture").number("scale", 1),
        occlusion_strength=material.child("occlusionTexture").number("strength", 1),
        alpha_mode=_read_enum(material, "alphaMode", _ALPHA_MODES),
        alpha_cutoff=material.number("alphaCutoff", 0.5),
        double_sided=material.flag("doubleSided"),
        name=material.name,
        extras=material.extras,
        **used,
    )


def _read_enum(owner: Element, key: str, options: dict[int, _Value] | dict[str, _Value]) -> _Value:
    """Map a member through `options`. Use the first option if it is missing, or unknown (with a warning)."""
    value = owner.data.get(key)
    for option, meaning in options.items():
        if value is None or value == option:
            return meaning
    owner.log.repaired("unknown-value", owner.at(key), f"{value!r} is not known; the default is used")
    return next(iter(options.values()))
