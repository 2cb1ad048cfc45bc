"""KHR_texture_transform."""

from dataclasses import replace
from typing import Any

from ecs_gltf.asset.model.material import Material
from ecs_gltf.formats.gltf.handler import Context, Element, Handler
from ecs_gltf.formats.gltf.materials import texture_infos


class TextureTransform(Handler):
    extensions = ("KHR_texture_transform",)

    def on_material(
        self, material: Material, source: Element, data: Element | None, context: Context
    ) -> Material | None:
        moved: dict[str, Any] = {}
        for field, info in texture_infos(source).items():
            if (texture := getattr(material, field)) and (
                transform := info.extension(self.extensions[0])
            ).data:
                moved[field] = replace(
                    texture,
                    uv_set=transform.size("texCoord", texture.uv_set),
                    offset=transform.numbers("offset", (0, 0)),
                    rotation=transform.number("rotation", 0),
                    scale=transform.numbers("scale", (1, 1)),
                )
        return replace(material, **moved) if moved else None
