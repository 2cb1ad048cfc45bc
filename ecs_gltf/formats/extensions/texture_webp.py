"""EXT_texture_webp."""

from dataclasses import replace

from ecs_gltf.asset.model.material import Texture, TextureSource
from ecs_gltf.formats.gltf.handler import Context, Element, Handler


class TextureWebp(Handler):
    """Uses a texture's WebP image in place of its fallback, unless the WebP image is missing."""

    extensions = ("EXT_texture_webp",)

    def on_texture(
        self, texture: Texture, source: Element, data: Element | None, context: Context
    ) -> Texture | None:
        image = data and data.optional("source", context.parts(TextureSource), "image")
        return replace(texture, source=image) if image and not image.is_empty else None
