"""KHR_materials_unlit."""

from dataclasses import replace

from ecs_gltf.asset.model.material import Material
from ecs_gltf.formats.gltf.handler import Context, Element, Handler


class Unlit(Handler):
    """Sets `Material.unlit`."""

    extensions = ("KHR_materials_unlit",)

    def on_material(
        self, material: Material, source: Element, data: Element | None, context: Context
    ) -> Material | None:
        return replace(material, unlit=True) if data else None
