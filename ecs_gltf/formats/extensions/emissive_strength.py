"""KHR_materials_emissive_strength."""

from dataclasses import replace

from ecs_gltf.asset.model.material import Material
from ecs_gltf.formats.gltf.handler import Context, Element, Handler


class EmissiveStrength(Handler):
    """Sets `Material.emissive_strength`."""

    extensions = ("KHR_materials_emissive_strength",)

    def on_material(
        self, material: Material, source: Element, data: Element | None, context: Context
    ) -> Material | None:
        return replace(material, emissive_strength=data.number("emissiveStrength", 1)) if data else None
