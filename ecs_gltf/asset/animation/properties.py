"""What a `Channel` can animate of lights, cameras, materials, faces and nodes' visibility."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple, TypeVar

from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.asset.model.material import TEXTURE_ROLES, Material

Owner = TypeVar("Owner", Light, Camera, Material)
_TINY = 1e-6
_HUGE = 1e30


class Property(NamedTuple):
    """A property's float count, and the range that clamps animated values, as splines overshoot."""

    width: int
    least: float = 0
    most: float = _HUGE


PROPERTIES = {
    "node.visible": Property(1),
    "gaze": Property(2, -_HUGE),
    "light.color": Property(3),
    "light.intensity": Property(1),
    "light.range": Property(1, _TINY),
    "light.inner_angle": Property(1),
    "light.outer_angle": Property(1),
    "camera.fov": Property(1, _TINY, math.pi - 1e-3),
    "camera.aspect": Property(1, _TINY),
    "camera.width": Property(1, _TINY),
    "camera.height": Property(1, _TINY),
    "camera.near": Property(1, _TINY),
    "camera.far": Property(1, _TINY),
    "material.base_color": Property(4),
    "material.metallic": Property(1, 0, 1),
    "material.roughness": Property(1, 0, 1),
    "material.emissive": Property(3),
    "material.shade_color": Property(3),
    "material.emissive_strength": Property(1),
    "material.normal_scale": Property(1, -_HUGE),
    "material.occlusion_strength": Property(1, 0, 1),
    "material.alpha_cutoff": Property(1),
    **{f"material.{name}": Property(1, 0, 1) for name in ("specular", "transmission", "sheen_roughness")},
    **{f"material.{name}": Property(1, 0, 1) for name in ("clearcoat", "clearcoat_roughness")},
    **{f"material.{name}": Property(3) for name in ("specular_color", "sheen_color")},
    "material.ior": Property(1),
    **{
        f"material.{role}_texture.{part}": Property(width, -_HUGE)
        for role in TEXTURE_ROLES
        for part, width in (("offset", 2), ("rotation", 1), ("scale", 2))
    },
}

EXPRESSION = "expression."  # and then its name


def property_of(target: str) -> Property | None:
    """Return the property that a channel's target names, if it names one."""
    return Property(1, 0, 1) if target.startswith(EXPRESSION) else PROPERTIES.get(target)


def is_facial(target: str) -> bool:
    """Return whether a target is of the `Expressions` or the `Gaze` beside a player, whatever its node."""
    return target == "gaze" or target.startswith(EXPRESSION)


def read_property(owner: object, target: str) -> tuple[float, ...] | None:
    """Return the value of the property `target`, or None if `owner` lacks it, as a light may lack a range."""
    if is_facial(target):
        return (0, 0)
    if isinstance(owner, Camera) and target == "camera.width":
        return (owner.height * owner.aspect,) if owner.aspect else None
    value: Any = reduce(lambda part, name: part and getattr(part, name), target.split(".")[1:], owner)
    return value if value is None or isinstance(value, tuple) else (value,)


def with_properties(owner: Owner, values: Mapping[str, Sequence[float]]) -> Owner:
    """Return a copy of a light, camera or material with new property values, clamped to their ranges."""
    fields: dict[str, Any] = {}
    for target, numbers in values.items():
        width, least, most = PROPERTIES[target]
        clamped = tuple(min(max(number, least), most) for number in numbers[:width])
        _, name, *inner = target.split(".")
        value = clamped if width > 1 else clamped[0]
        fields[name] = (
            replace(fields.get(name, getattr(owner, name)), **{inner[0]: value}) if inner else value
        )
    if isinstance(owner, Camera):
        _reconcile(owner, fields)
    return replace(owner, **fields)


def _reconcile(camera: Camera, fields: dict[str, Any]) -> None:
    """Edit a camera's new `fields` to turn a width into an aspect ratio, and to keep `far` beyond `near`."""
    if "width" in fields or ("height" in fields and "aspect" not in fields and camera.aspect):
        width = fields.pop("width", camera.height * (camera.aspect or 1))
        fields["aspect"] = width / fields.get("height", camera.height)
    if far := fields.get("far", camera.far):
        fields["far"] = max(far, fields.get("near", camera.near) * 1.001)
