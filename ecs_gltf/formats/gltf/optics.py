"""Cameras, and the lights of KHR_lights_punctual."""

import math
from typing import get_args

from ecs_gltf.asset.optics import Camera, Light, LightType
from ecs_gltf.formats.gltf.element import Element

_DEFAULT = Camera()


def read_camera(camera: Element) -> Camera:
    projection = camera.choice("type", {name: name for name in ("perspective", "orthographic")})
    lens = camera.child(projection)
    near, far = lens.number("znear", _DEFAULT.near), lens.number("zfar", None)
    try:
        if projection == "perspective":
            fov, aspect = lens.number("yfov", _DEFAULT.fov), lens.number("aspectRatio", None)
            return Camera(
                fov=fov, aspect=aspect or None, near=near, far=far, name=camera.name, extras=camera.extras
            )
        width, height = (2 * abs(lens.number(key, 1.0)) for key in ("xmag", "ymag"))
        aspect = width / height if height else None
        return Camera(
            "orthographic",
            height=height,
            aspect=aspect,
            near=near,
            far=far,
            name=camera.name,
            extras=camera.extras,
        )
    except ValueError as error:
        camera.log.repaired("bad-camera", lens.pointer, f"{error}; a default lens is used")
        return Camera(name=camera.name, extras=camera.extras)


def read_light(light: Element) -> Light:
    kind, spot = (light.choice("type", {name: name for name in get_args(LightType)}), light.child("spot"))
    try:
        return Light(
            kind,
            color=light.numbers("color", (1, 1, 1)),
            intensity=light.number("intensity", 1),
            range=light.number("range", None) or None,  # Some exporters write 0 for no limit.
            inner_angle=spot.number("innerConeAngle", 0),
            outer_angle=spot.number("outerConeAngle", math.pi / 4),
            name=light.name,
            extras=light.extras,
        )
    except ValueError as error:
        light.log.repaired("bad-light", light.pointer, f"{error}; the light is switched off")
        return Light(kind, intensity=0, name=light.name, extras=light.extras)
