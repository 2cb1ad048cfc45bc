"""KHR_texture_transform."""

from dataclasses import replace
from typing import Any

from ecs_gltf.asset.model.material import Material
from ecs_gltf.formats.gltf.handler import Context, Element, Handler
from ecs_gltf.formats.gltf.materials import texture_infos


class TextureTransform(Handler):
    """Sets the UV set, offset, rotation and scale of a material's textures."""

    extensions = ("KHR_texture_transform",)

    def on_material(
        self, material: Material, source: Element, data: Element | None, context: Context
    ) -> Material | None:
        transformed: dict[str, Any] = {}
        for field, info in texture_infos(source).items():
            if not (texture := getattr(material, field)):
                continue
            transform = info.extension(self.extensions[0])
            if transform.data:
                transformed[field] = replace(
                    texture,
                    uv_set=transform.size("texCoord", texture.uv_set),
                    offset=transform.numbers("offset", (0, 0)),
                    rotation=transform.number("rotation", 0),
                    scale=transform.numbers("scale", (1, 1)),
                )
        return replace(material, **transformed) if transformed else None
