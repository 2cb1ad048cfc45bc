"""KHR_texture_basisu."""

from dataclasses import replace

from ecs_gltf.asset.model import ktx2
from ecs_gltf.asset.model.material import Texture, TextureSource
from ecs_gltf.formats.gltf.handler import Context, Element, Handler


class TextureBasisu(Handler):
    """Uses a texture's KTX2 image if that can be decoded here, and otherwise its fallback."""

    extensions = ("KHR_texture_basisu",)

    def on_texture(
        self, texture: Texture, source: Element, data: Element | None, context: Context
    ) -> Texture | None:
        image = data and data.optional("source", context.parts(TextureSource), "image")
        if not image or image.is_empty:
            return None
        if image.pixels is not None or ktx2.is_supported():
            return replace(texture, source=image)
        if texture.source.is_empty:
            context.report(f"{ktx2.ADVICE}; materials go without it", code="unsupported-extension")
        return None
