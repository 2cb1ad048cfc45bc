"""KHR_materials_variants."""

from dataclasses import replace

from ecs_gltf.asset.model.material import Material
from ecs_gltf.asset.model.mesh import Primitive
from ecs_gltf.formats.gltf.handler import Context, Element, Handler
from ecs_gltf.scene.mesh.primitive_table import DEFAULT_MATERIAL


class Variants(Handler):
    """Sets `Primitive.variants`. A variant that does not map a primitive keeps its default material."""

    extensions = ("KHR_materials_variants",)

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        names = dict[str, None]()
        for variant in data.children("variants") if data else ():
            is_unique = variant.name and variant.name not in names
            names[variant.name if is_unique else f"{variant.name}#{variant.index}"] = None
        self._names = list(names)

    def on_primitive(
        self, primitive: Primitive, source: Element, data: Element | None, context: Context
    ) -> Primitive | None:
        chosen = {}
        for mapping in data.children("mappings") if data else ():
            material = mapping.optional("material", context.parts(Material), "material")
            for index in mapping.integers("variants"):
                if not 0 <= index < len(self._names):
                    message = f"variant {index} does not exist (there are {len(self._names)}); it is dropped"
                    context.report(message, "error", at=mapping, code="index-out-of-range")
                elif material:
                    chosen[self._names[index]] = material
        if not chosen:
            return None
        context.reserve(64 * len(self._names))
        defaults = dict.fromkeys(self._names, primitive.material or DEFAULT_MATERIAL)
        return replace(primitive, variants=defaults | chosen)
