"""VRMC_materials_mtoon, and the MToon of version 0: the lit and the shade colour, and the edge between."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ecs_gltf.asset.model.material import Material, Texture
from ecs_gltf.formats.extensions.texture_transform import transformed
from ecs_gltf.formats.extensions.vrm.reading import skipping
from ecs_gltf.formats.gltf.handler import Context, Element, Handler


class MToon(Handler):
    """Sets `Material.toon` and its colours. A file's `unlit` is only for readers that lack MToon."""

    extensions = ("VRMC_materials_mtoon",)

    def __init__(self) -> None:
        self._textures: list[Texture] = []

    def on_texture(self, texture: Texture, source: Element, data: Element | None, context: Context) -> None:
        self._textures.append(texture)

    def on_material(
        self, material: Material, source: Element, data: Element | None, context: Context
    ) -> Material | None:
        if data is None:
            return None
        with skipping("the toon material", data):
            info = data.child("shadeMultiplyTexture")
            if texture := _texture(info, "index", self._textures):
                texture = transformed(replace(texture, uv_set=info.size("texCoord", 0)), info)
            return replace(
                material,
                unlit=False,
                toon=True,
                shade_color=data.numbers("shadeColorFactor", (0, 0, 0)),
                shade_texture=texture,
                shading_shift=data.number("shadingShiftFactor", 0),
                shading_toony=data.number("shadingToonyFactor", 0.9),
            )
        return None


def _texture(owner: Element, key: str, textures: Sequence[Texture]) -> Texture | None:
    texture = owner.optional(key, textures, "texture")
    return None if texture is None or texture.source.is_empty else texture


def linear(color: Sequence[float]) -> tuple[float, float, float]:
    """Return the linear RGB of an sRGB colour."""
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in color[:3]
    )
    return red, green, blue


def toon_of_version_0(material: Material, properties: Element, textures: Sequence[Texture]) -> Material:
    """Return a material with the look that its `materialProperties` give it."""
    numbers, colors, maps = (properties.child(f"{kind}Properties") for kind in ("float", "vector", "texture"))
    base = material.base_color_texture

    def texture(key: str) -> Texture | None:
        found = _texture(maps, key, textures)
        return replace(found, offset=base.offset, scale=base.scale) if found and base else found

    fields: dict[str, Any] = {}
    if "_Color" in colors:  # Early exporters wrote it to the glTF material as sRGB.
        color = colors.numbers("_Color", (1, 1, 1, 1))
        fields["base_color"] = (*linear(color), color[3])
    if "_EmissionColor" in colors:
        fields["emissive"] = linear(colors.numbers("_EmissionColor", (0, 0, 0, 1)))
        fields["emissive_texture"] = texture("_EmissionMap") or material.emissive_texture
    # Version 0's edge runs from the shift towards 1, and version 1's is centred on minus the shift.
    start = numbers.number("_ShadeShift", 0)
    half_width = (1 - start) * (1 - numbers.number("_ShadeToony", 0.9)) / 2
    return replace(
        material,
        unlit=False,
        toon=True,
        shade_color=linear(colors.numbers("_ShadeColor", (0.97, 0.81, 0.86, 1))),
        shade_texture=texture("_ShadeTexture"),
        shading_shift=-start - half_width,
        shading_toony=1 - half_width,
        **fields,
    )
