"""A material's uniform block and textures on the GPU."""

import math

import numpy as np
from pyglet import gl

from ecs_gltf.asset.model.material import TEXTURE_ROLES, Material, Texture
from ecs_gltf.render.gl.device import Block, Device, Unit
from ecs_gltf.render.gl.textures import Binding, ReportProblem, Textures

_SRGB_ROLES = ("base_color", "emissive", "shade")  # the roles whose images are sRGB


class GpuMaterial:
    """An uploaded material. It references the `Material`'s shader, but not the `Material` itself."""

    def __init__(self, device: Device, textures: Textures, material: Material, report: ReportProblem) -> None:
        self.label = f"material {material.name!r}" if material.name else "a material"
        self.shader = material.shader
        self.alpha_mode = material.alpha_mode
        self.double_sided = material.double_sided
        self.unlit = material.unlit
        self.toon = material.toon
        self.bindings: dict[Unit, Binding] = {}
        self.uv_sets: dict[str, int] = {}  # by each role that has a texture of its own
        self.packs_occlusion = False

        roles = {role: getattr(material, f"{role}_texture") for role in TEXTURE_ROLES}
        block = [*material.base_color, *np.multiply(material.emissive, material.emissive_strength)]
        block += [material.alpha_cutoff, material.metallic, material.roughness]
        block += [material.normal_scale, material.occlusion_strength]
        block += [*material.shade_color, material.shading_shift, material.shading_toony, 0, 0, 0]
        for texture in roles.values():
            block += _uv_transform(texture) if texture else [0] * 8
        self._uniform_buffer = device.buffer(np.clip(block, -1e30, 1e30).astype(np.float32))

        del roles["metallic_roughness" if material.toon else "shade"]  # They have one texture unit.
        occlusion = material.occlusion_texture
        metallic_roughness = roles.get("metallic_roughness")
        if (
            occlusion
            and metallic_roughness
            and (packed := textures.packed(occlusion, metallic_roughness, report))
        ):
            self.packs_occlusion = True
            self.bindings[Unit.METALLIC_ROUGHNESS] = packed
            self.uv_sets["metallic_roughness"] = metallic_roughness.uv_set
            del roles["occlusion"], roles["metallic_roughness"]
        for role, texture in roles.items():
            if texture and (binding := textures.binding(texture, report, srgb=role in _SRGB_ROLES)):
                self.bindings[Unit.METALLIC_ROUGHNESS if role == "shade" else Unit[role.upper()]] = binding
                self.uv_sets[role] = texture.uv_set

    def bind(self) -> None:
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, Block.EgMaterial, self._uniform_buffer.id)
        for unit, binding in self.bindings.items():
            binding.bind(unit)


def _uv_transform(texture: Texture) -> list[float]:
    """Return a texture's UV transform as two rows of four floats.

    With v running down the image, a positive rotation turns UVs anticlockwise.
    """
    cos = math.cos(texture.rotation)
    sin = math.sin(texture.rotation)
    x, y = texture.scale
    u, v = texture.offset
    return [cos * x, sin * y, u, 0, -sin * x, cos * y, v, 0]
