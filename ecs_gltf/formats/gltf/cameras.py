"""Reads glTF cameras."""

from ecs_gltf.asset.model.cameras_and_lights import Camera
from ecs_gltf.formats.gltf.element import Element

_DEFAULT = Camera()


def read_camera(camera: Element) -> Camera:
    """Read a camera. If its values are invalid, report them and use the default projection."""
    projection = camera.choice("type", {name: name for name in ("perspective", "orthographic")})
    lens = camera.child(projection)
    near = lens.number("znear", _DEFAULT.near)
    far = lens.number("zfar", None)
    try:
        if projection == "perspective":
            fov = lens.number("yfov", _DEFAULT.fov)
            aspect = lens.number("aspectRatio", None)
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
