"""KHR_texture_transform."""

from dataclasses import replace
from typing import Any

from ecs_gltf.asset.model.material import Material, Texture
from ecs_gltf.formats.gltf.handler import Context, Element, Handler
from ecs_gltf.formats.gltf.materials import texture_infos


class TextureTransform(Handler):
    """Sets the UV set, offset, rotation and scale of a material's textures."""

    extensions = ("KHR_texture_transform",)

    def on_material(
        self, material: Material, source: Element, data: Element | None, context: Context
    ) -> Material | None:
        changed: dict[str, Any] = {}
        for field, info in texture_infos(source).items():
            if (texture := getattr(material, field)) and (new := transformed(texture, info)) is not texture:
                changed[field] = new
        return replace(material, **changed) if changed else None


def transformed(texture: Texture, info: Element) -> Texture:
    """Return a texture with the transform of a `textureInfo`, if that has one."""
    transform = info.extension(TextureTransform.extensions[0])
    if not transform.data:
        return texture
    return replace(
        texture,
        uv_set=transform.size("texCoord", texture.uv_set),
        offset=transform.numbers("offset", (0, 0)),
        rotation=transform.number("rotation", 0),
        scale=transform.numbers("scale", (1, 1)),
    )
