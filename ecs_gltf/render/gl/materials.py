"""A material's numbers and textures on the GPU."""

import math
import weakref
from typing import NamedTuple

import numpy as np

from ecs_gltf.asset.model.material import TEXTURE_ROLES, Material, Texture
from ecs_gltf.render.gl.device import MATERIAL_UNITS
from ecs_gltf.render.gl.textures import Binding, ReportProblem, Textures
from ecs_gltf.scene.storage.pool import Pool

_SRGB_ROLES = ("base_color", "emissive", "shade", "sheen_color", "specular_color")
_CORE_SAMPLERS = 5  # those of glTF's own textures, which are never given up
_FRAME_SAMPLERS = 5  # that a fragment shader may need for shadows and the like


class Map(NamedTuple):
    """How a material's shader reads one of its textures."""

    unit: int
    uv_set: int
    transform: int | None  # the first of its two texels among the material's


class GpuMaterial:
    """An uploaded material. It references the `Material`'s shader, but not the `Material` itself.

    Its numbers are texels of a pool that all materials share, in the order that surface.glsl reads them.
    """

    def __init__(
        self, pool: Pool, textures: Textures, material: Material, max_samplers: int, report: ReportProblem
    ) -> None:
        self.label = f"material {material.name!r}" if material.name else "a material"
        self.shader = material.shader
        self.alpha_mode = material.alpha_mode
        self.double_sided = material.double_sided
        self.features = _features_of(material)
        self.bindings: list[Binding] = []  # by unit
        self.maps: dict[str, Map] = {}  # by role
        texels = _numbers_of(material)
        users = sum(isinstance(one, Texture) for one in self.shader.uniforms.values()) if self.shader else 0
        most = min(max(max_samplers - _FRAME_SAMPLERS - users, _CORE_SAMPLERS), len(MATERIAL_UNITS))
        roles = {role: getattr(material, f"{role}_texture") for role in _roles_of(self.features)}
        occlusion, factors = roles["occlusion"], roles.get("metallic_roughness")
        packed = textures.packed(occlusion, factors, report) if occlusion and factors else None
        for role, texture in roles.items():
            is_packed = packed and role in ("occlusion", "metallic_roughness")
            binding = (
                packed
                if is_packed
                else texture and textures.binding(texture, report, srgb=role in _SRGB_ROLES)
            )
            if binding and binding not in self.bindings and len(self.bindings) == most:
                message = f"the {role} texture of {self.label} is one too many for this GPU; it goes without"
                report(texture.source, "beyond-gpu-limits", message)
            elif binding:
                self.bindings += [binding] * (binding not in self.bindings)
                is_moved = (texture.offset, texture.rotation, texture.scale) != ((0, 0), 0, (1, 1))
                self.maps[role] = Map(
                    self.bindings.index(binding), texture.uv_set, len(texels) if is_moved else None
                )
                texels += _uv_transform(texture) * is_moved
        self.first_texel = pool.add(np.clip(texels, -1e30, 1e30))
        weakref.finalize(self, pool.free, self.first_texel, len(texels))


def _features_of(material: Material) -> set[str]:
    """Return the defines for what a material has beyond metalness and roughness."""
    features = {"BILLBOARD": material.billboard, "UPRIGHT": material.billboard == "upright"}
    tinted = (
        material.specular_texture or material.specular_color_texture or material.specular_color != (1, 1, 1)
    )
    layers = {
        "SPECULAR": material.ior != 1.5 or material.specular != 1 or tinted,
        "TRANSMISSION": material.transmission > 0,
        "CLEARCOAT": material.clearcoat > 0,
        "SHEEN": any(material.sheen_color),
    }
    shading = {"UNLIT": True} if material.unlit else {"TOON": True} if material.toon else layers
    return {name for name, is_set in {**features, **shading}.items() if is_set}


def _roles_of(features: set[str]) -> list[str]:
    needs = {
        "shade": "TOON",
        **{name.lower(): name for name in ("SPECULAR", "TRANSMISSION", "CLEARCOAT", "SHEEN")},
    }
    roles = [role for role in TEXTURE_ROLES if needs.get(role.partition("_")[0]) in (None, *features)]
    return [role for role in roles if role != "metallic_roughness" or "TOON" not in features]


def _numbers_of(material: Material) -> list[list[float]]:
    m = material
    texels = [
        [*m.base_color],
        [*(channel * m.emissive_strength for channel in m.emissive), m.alpha_cutoff],
        [m.metallic, m.roughness, m.normal_scale, m.occlusion_strength],
    ]
    if m.toon:
        return [*texels, [*m.shade_color, m.shading_shift], [m.shading_toony, 0, 0, 0]]
    if _features_of(m) <= {"BILLBOARD", "UPRIGHT", "UNLIT"}:
        return texels
    ior = max(m.ior, 0)
    return [
        *texels,
        [*(channel * ((ior - 1) / (ior + 1)) ** 2 for channel in m.specular_color), m.specular],
        [m.clearcoat, m.clearcoat_roughness, m.clearcoat_normal_scale, 0],
        [*m.sheen_color, m.sheen_roughness],
        [m.transmission, ior, 0, 0],
    ]


def _uv_transform(texture: Texture) -> list[list[float]]:
    """Return a texture's UV transform as two rows.

    With v running down the image, a positive rotation turns UVs anticlockwise.
    """
    cos = math.cos(texture.rotation)
    sin = math.sin(texture.rotation)
    x, y = texture.scale
    u, v = texture.offset
    return [[cos * x, sin * y, u, 0], [-sin * x, cos * y, v, 0]]
