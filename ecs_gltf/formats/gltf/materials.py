"""Images, textures and materials."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from ecs_gltf.asset.material import AlphaMode, Filter, Material, Texture, TextureSource, Wrap
from ecs_gltf.formats.gltf.accessors import Accessors
from ecs_gltf.formats.gltf.container import Document
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.gltf.uris import resolve_uri

_Value = TypeVar("_Value")
_ALPHA_MODES: dict[str, AlphaMode] = {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}
_WRAPS: dict[int, Wrap] = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
# Within a level, and between mipmap levels.
_FILTERS: dict[int, tuple[Filter, Filter | None]] = {
    9987: ("linear", "linear"),
    9986: ("nearest", "linear"),
    9985: ("linear", "nearest"),
    9984: ("nearest", "nearest"),
    9729: ("linear", None),
    9728: ("nearest", None),
}


def read_texture_sources(document: Document, accessors: Accessors) -> list[TextureSource]:
    sources = []
    for image in document.root.children("images"):
        found: bytes | Path | None = None
        try:
            if "bufferView" in image:
                found = bytes(accessors.view_bytes(image))
            else:
                found = resolve_uri(image.text("uri"), document.folder)
        except ValueError as error:
            document.log.repaired("missing-image", image.at("uri"), f"{error}; materials go without it")
        sources.append(
            TextureSource(
                path=found if isinstance(found, Path) else None,
                data=found if isinstance(found, bytes) else None,
                mime_type=image.text("mimeType"),
                name=image.name,
                extras=image.extras,
            )
        )
    return sources


def read_materials(root: Element, sources: Sequence[TextureSource]) -> list[Material]:
    samplers = root.children("samplers")
    textures = [
        (texture.optional("source", sources, "image"), texture.optional("sampler", samplers, "sampler"))
        for texture in root.children("textures")
    ]

    def texture(owner: Element, key: str) -> Texture | None:
        info = owner.child(key)
        source, sampler = info.optional("index", textures, "texture") or (None, None)
        if source is None or (source.path is None and source.data is None):
            return None
        return _read_texture(info, source, sampler or Element({}, "", root.log))

    materials = []
    for material in root.children("materials"):
        pbr = material.child("pbrMetallicRoughness")
        materials.append(
            Material(
                base_color=pbr.numbers("baseColorFactor", (1, 1, 1, 1)),
                metallic=pbr.number("metallicFactor", 1),
                roughness=pbr.number("roughnessFactor", 1),
                emissive=material.numbers("emissiveFactor", (0, 0, 0)),
                emissive_strength=material.extension("KHR_materials_emissive_strength").number(
                    "emissiveStrength", 1
                ),
                normal_scale=material.child("normalTexture").number("scale", 1),
                occlusion_strength=material.child("occlusionTexture").number("strength", 1),
                base_color_texture=texture(pbr, "baseColorTexture"),
                metallic_roughness_texture=texture(pbr, "metallicRoughnessTexture"),
                normal_texture=texture(material, "normalTexture"),
                occlusion_texture=texture(material, "occlusionTexture"),
                emissive_texture=texture(material, "emissiveTexture"),
                alpha_mode=_setting(material, "alphaMode", _ALPHA_MODES),
                alpha_cutoff=material.number("alphaCutoff", 0.5),
                double_sided=material.flag("doubleSided"),
                unlit="KHR_materials_unlit" in material.child("extensions"),
                name=material.name,
                extras=material.extras,
            )
        )
    return materials


def _read_texture(info: Element, source: TextureSource, sampler: Element) -> Texture:
    transform = info.extension("KHR_texture_transform")
    min_filter, mip_filter = _setting(sampler, "minFilter", _FILTERS)
    return Texture(
        source,
        uv_set=transform.size("texCoord", info.size("texCoord", 0)),
        offset=transform.numbers("offset", (0, 0)),
        rotation=transform.number("rotation", 0),
        scale=transform.numbers("scale", (1, 1)),
        wrap_u=_setting(sampler, "wrapS", _WRAPS),
        wrap_v=_setting(sampler, "wrapT", _WRAPS),
        mag_filter=_setting(sampler, "magFilter", _FILTERS)[0],
        min_filter=min_filter,
        mip_filter=mip_filter,
    )


def _setting(owner: Element, key: str, options: dict[int, _Value] | dict[str, _Value]) -> _Value:
    """One of `options`, by default the first. A wrong one only affects looks, so it is repaired."""
    value = owner.data.get(key)
    for option, meaning in options.items():
        if value is None or value == option:
            return meaning
    owner.log.repaired("unknown-value", owner.at(key), f"{value!r} is not known; the default is used")
    return next(iter(options.values()))
