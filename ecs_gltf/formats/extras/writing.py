"""Writers of colliders, rigid bodies and joint limits as extras, in the documented spelling."""

import math
from typing import Any

from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody

_DEFAULT_BODY = RigidBody()


def physics_tag(collider: Collider, body: RigidBody | None) -> dict[str, Any]:
    """Return the `physics` tag of a capsule, box or sphere, with any non-default body mass and tuning.

    Tuning is damping and `gravity_factor`. Motion and the collider's other fields are not written.
    """
    tag: dict[str, Any] = {"type": collider.shape}
    for key in (
        "radius",
        "top_radius",
        "height",
        "size",
        "center",
        *(["axis"] if collider.axis != (0, 1, 0) else []),
    ):
        if (value := getattr(collider, key)) is not None:
            tag[key] = list(value) if isinstance(value, tuple) else value
    for key in ("mass", "linear_damping", "angular_damping", "gravity_factor") if body else ():
        if (value := getattr(body, key)) != getattr(_DEFAULT_BODY, key):
            tag[key] = value
    return tag


def limit_tag(limit: JointLimit) -> dict[str, Any]:
    """Return the `joint_limit` tag of a limit, with angles in degrees."""
    tag: dict[str, Any] = {"type": limit.type, "axis": list(limit.axis or ())}
    for key in ("min", "max") if limit.type == "hinge" else ("swing", "swing_x", "swing_z", "twist"):
        if (value := getattr(limit, key)) is not None:
            tag[key] = list(map(_degrees, value)) if isinstance(value, tuple) else _degrees(value)
    return tag | ({"parent": limit.parent} if limit.parent else {})


def _degrees(radians: float) -> float:
    return round(math.degrees(radians), 6)
