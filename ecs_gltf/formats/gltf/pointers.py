"""KHR_animation_pointer: what a JSON pointer of the glTF object model means to a `Channel`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ecs_gltf.asset.model import Node

NODE_TARGETS = {"translation": "position", "rotation": "rotation", "scale": "scale", "weights": "weights"}
_TEXTURES = {
    "pbrMetallicRoughness/baseColorTexture": "base_color",
    "pbrMetallicRoughness/metallicRoughnessTexture": "metallic_roughness",
    "normalTexture": "normal",
    "occlusionTexture": "occlusion",
    "emissiveTexture": "emissive",
}
_TARGETS = {
    "nodes": NODE_TARGETS,
    "meshes": {"weights": "weights"},
    "materials": {
        "pbrMetallicRoughness/baseColorFactor": "material.base_color",
        "pbrMetallicRoughness/metallicFactor": "material.metallic",
        "pbrMetallicRoughness/roughnessFactor": "material.roughness",
        "emissiveFactor": "material.emissive",
        "extensions/KHR_materials_emissive_strength/emissiveStrength": "material.emissive_strength",
        "normalTexture/scale": "material.normal_scale",
        "occlusionTexture/strength": "material.occlusion_strength",
        "alphaCutoff": "material.alpha_cutoff",
        **{
            f"{path}/extensions/KHR_texture_transform/{part}": f"material.{role}_texture.{part}"
            for path, role in _TEXTURES.items()
            for part in ("offset", "rotation", "scale")
        },
    },
    "cameras": {
        "perspective/yfov": "camera.fov",
        "perspective/aspectRatio": "camera.aspect",
        "perspective/znear": "camera.near",
        "perspective/zfar": "camera.far",
        "orthographic/xmag": "camera.width",
        "orthographic/ymag": "camera.height",
        "orthographic/znear": "camera.near",
        "orthographic/zfar": "camera.far",
    },
    "extensions/KHR_lights_punctual/lights": {
        "color": "light.color",
        "intensity": "light.intensity",
        "range": "light.range",
        "spot/innerConeAngle": "light.inner_angle",
        "spot/outerConeAngle": "light.outer_angle",
    },
}
_POINTER = re.compile(rf"/({'|'.join(_TARGETS)})/([0-9]{{1,9}})/(.+?)(?:(?<=weights)/([0-9]{{1,9}}))?")


class Pointee(NamedTuple):
    owners: list[int]  # nodes, or one material
    target: str
    morph: int | None
    factor: float  # on the file's values


def resolve_pointer(pointer: str, nodes: Sequence[Node]) -> Pointee | None:
    """A mesh, light or camera stands for each node that uses it. None if it cannot be animated."""
    found = _POINTER.fullmatch(pointer)
    if found is None or (target := _TARGETS[found[1]].get(found[3])) is None:
        return None
    index, owners = int(found[2]), [int(found[2])]
    if found[1] == "meshes":  # A node's own weights take the place of its mesh's.
        owners = [at for at, node in enumerate(nodes) if node.mesh == index and node.weights is None]
    elif target.startswith(("light.", "camera.")):
        owners = [at for at, node in enumerate(nodes) if getattr(node, target.partition(".")[0]) == index]
    return Pointee(owners, target, int(found[4]) if found[4] else None, 2 if found[3].endswith("mag") else 1)
