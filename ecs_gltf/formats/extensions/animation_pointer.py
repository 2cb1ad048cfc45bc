"""KHR_animation_pointer: channels that target a property by a JSON pointer of the glTF object model."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ecs_gltf.asset.animation.clip import Channel, Clip
from ecs_gltf.asset.model.scene_graph import Node
from ecs_gltf.asset.validation.clips import PLACEHOLDER
from ecs_gltf.formats.extensions.material_layers import FIELDS
from ecs_gltf.formats.gltf.clips import NODE_TARGETS, read_keys
from ecs_gltf.formats.gltf.handler import Context, Element, Handler

_LAYERS = {
    f"extensions/{name}/{member}": field
    for name, fields in FIELDS.items()
    for member, field in fields.items()
}
_TEXTURES = {
    "pbrMetallicRoughness/baseColorTexture": "base_color",
    "pbrMetallicRoughness/metallicRoughnessTexture": "metallic_roughness",
    "normalTexture": "normal",
    "occlusionTexture": "occlusion",
    "emissiveTexture": "emissive",
} | {path: field.removesuffix("_texture") for path, field in _LAYERS.items() if field.endswith("_texture")}
_TARGETS = {
    "nodes": {**NODE_TARGETS, "extensions/KHR_node_visibility/visible": "node.visible"},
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
        **{path: f"material.{field}" for path, field in _LAYERS.items() if not field.endswith("_texture")},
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


class _Pointee(NamedTuple):
    """The channel target that a JSON pointer resolves to."""

    owners: list[int]  # node indices, or one material index
    target: str
    morph: int | None
    factor: float  # multiplies the file's values


class AnimationPointer(Handler):
    """Replaces the placeholder of each pointer channel with a channel for every owner of the property."""

    extensions = ("KHR_animation_pointer",)

    def on_animation(
        self, clip: Clip, source: Element, data: Element | None, context: Context
    ) -> Clip | None:
        if not any(channel is PLACEHOLDER for channel in clip.channels):
            return None
        channels = list(clip.channels)
        samplers = source.children("samplers")
        for channel in source.children("channels"):
            if channel.child("target").text("path") == "pointer":
                first, *others = self._read(channel, samplers, context) or [PLACEHOLDER]
                channels[channel.index] = first
                channels += others  # They go last, so that a report's channel numbers are the file's.
        return replace(clip, channels=channels)

    def _read(self, channel: Element, samplers: Sequence[Element], context: Context) -> list[Channel]:
        data = channel.child("target").extension(self.extensions[0])
        pointer = data.text("pointer")
        found = _resolve(pointer, context)
        if found is None or not found.owners:
            fault = "is not animated" if found is None else "leads to what no node uses"
            context.report(f"{pointer!r} {fault}", "info", at=data, code="unsupported-channel")
            return []
        times, values, interpolation = read_keys(channel.lookup("sampler", samplers, "sampler"), context.read)
        if not pointer.startswith(("/nodes", "/materials")):
            context.reserve(len(found.owners) * (values.nbytes + 1024) + 256 * len(context.parts(Node)))
        values = values if found.factor == 1 else values.astype(float) * found.factor
        return [
            Channel(owner, found.target, times, values, interpolation, morph=found.morph)
            for owner in found.owners
        ]


def _resolve(pointer: str, context: Context) -> _Pointee | None:
    """Resolve a JSON pointer, or return None if its property cannot be animated.

    A light or camera resolves to every node that uses it, and a mesh to those with no weights of their own.
    """
    found = _POINTER.fullmatch(pointer)
    if found is None:
        return None
    table, number, path, morph = found.groups()
    if (target := _TARGETS[table].get(path)) is None:
        return None
    index = int(number)
    owners = [index]
    if table == "meshes":  # A node's own weights take the place of its mesh's.
        # From the file, since an instanced node has by now handed its mesh to its children.
        sources = enumerate(context.gltf.get("nodes", ()))
        owners = [at for at, node in sources if node.get("mesh") == index and node.get("weights") is None]
    elif target.startswith(("light.", "camera.")):
        nodes = context.parts(Node)
        owners = [at for at, node in enumerate(nodes) if getattr(node, target.partition(".")[0]) == index]
    factor = 2 if path.endswith("mag") else 1  # glTF's xmag and ymag are half extents.
    return _Pointee(owners, target, int(morph) if morph else None, factor)
