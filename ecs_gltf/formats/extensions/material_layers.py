"""KHR_materials_clearcoat, _ior, _sheen, _specular and _transmission."""

from dataclasses import replace
from typing import Any

from ecs_gltf.asset.model.material import Material
from ecs_gltf.formats.extensions.texture_transform import transformed
from ecs_gltf.formats.gltf.handler import Context, Element, Handler

# By extension and member, the fields of `Material`, whose defaults are the extensions' own.
FIELDS = {
    "KHR_materials_clearcoat": {
        "clearcoatFactor": "clearcoat",
        "clearcoatTexture": "clearcoat_texture",
        "clearcoatRoughnessFactor": "clearcoat_roughness",
        "clearcoatRoughnessTexture": "clearcoat_roughness_texture",
        "clearcoatNormalTexture": "clearcoat_normal_texture",
    },
    "KHR_materials_ior": {"ior": "ior"},
    "KHR_materials_sheen": {
        "sheenColorFactor": "sheen_color",
        "sheenColorTexture": "sheen_color_texture",
        "sheenRoughnessFactor": "sheen_roughness",
        "sheenRoughnessTexture": "sheen_roughness_texture",
    },
    "KHR_materials_specular": {
        "specularFactor": "specular",
        "specularTexture": "specular_texture",
        "specularColorFactor": "specular_color",
        "specularColorTexture": "specular_color_texture",
    },
    "KHR_materials_transmission": {
        "transmissionFactor": "transmission",
        "transmissionTexture": "transmission_texture",
    },
}


class _Layer(Handler):
    """Sets the fields of one extension. Each has its own handler, so that a user's can replace just that."""

    def on_material(
        self, material: Material, source: Element, data: Element | None, context: Context
    ) -> Material | None:
        if data is None:
            return None
        changes: dict[str, Any] = {}
        for member, field in FIELDS[self.extensions[0]].items():
            if not field.endswith("_texture"):
                default = getattr(material, field)
                changes[field] = (data.numbers if isinstance(default, tuple) else data.number)(
                    member, default
                )
                continue
            info = data.child(member)
            if (
                texture := info.optional("index", context._textures, "texture")
            ) and not texture.source.is_empty:
                changes[field] = transformed(replace(texture, uv_set=info.size("texCoord", 0)), info)
            if field == "clearcoat_normal_texture":
                changes["clearcoat_normal_scale"] = info.number("scale", 1)
        return replace(material, **changes)


LAYER_HANDLERS = tuple(type(name, (_Layer,), {"extensions": (name,)}) for name in FIELDS)
