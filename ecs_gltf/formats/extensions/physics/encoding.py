"""The JSON of the KHR extensions for materials, shapes, limits and drives."""

import math
from dataclasses import replace

from ecs_gltf import quat
from ecs_gltf.asset.physics.components import (
    Collider,
    JointLimit,
)
from ecs_gltf.asset.physics.constraint import AXES, AxisLimit, Constraint, Drive, is_open
from ecs_gltf.asset.physics.polyhedra import THINNEST
from ecs_gltf.formats.extensions.physics.items import OWN_EXTRAS
from ecs_gltf.formats.extensions.physics.output import Json
from ecs_gltf.formats.extensions.physics.surfaces import RULE_FIELDS

_FIRM = 1e6  # the damping, in the mode "acceleration", of a drive that has no coefficients
_FIRM_RATE = 30  # per second: how fast such a drive makes up its error


def extras_json(own: Json) -> Json:
    return {"extras": {OWN_EXTRAS: own}} if own else {}


def material_json(part: Collider) -> Json:
    written: Json = {
        "staticFriction": part.friction,
        "dynamicFriction": part.friction,
        "restitution": part.restitution,
    }
    rules = {field: getattr(part, field) for field in RULE_FIELDS}
    written |= {
        RULE_FIELDS[field]: rule for field, rule in rules.items() if rule not in (None, "default_average")
    }
    return written | extras_json({field: None for field, rule in rules.items() if rule is None})


def shape_json(part: Collider) -> Json:
    kind = "cylinder" if part.shape == "cone" else "sphere" if part.height == 0 else part.shape
    sizes: Json = {}
    if kind == "sphere":
        sizes = {"radius": max(part.radius or 0, part.top_radius or 0)}
    elif part.size:  # No side may be 0.
        sizes = {"size": [max(side, THINNEST * max(part.size)) for side in part.size]}
    elif part.height:
        top = 0 if part.shape == "cone" else part.radius if part.top_radius is None else part.top_radius
        sizes = {"height": part.height, "radiusBottom": part.radius, "radiusTop": top}
    return {"type": kind, kind: sizes}


def as_constraint(limit: JointLimit, other: int | None) -> Constraint:
    """Return a joint limit as a constraint whose frame has the limit's axis as its Y."""
    spans = {"ry": (limit.min, limit.max), "rxz": (0.0, 0.0)}
    if limit.type == "ball_socket":
        spans = {"ry": limit.twist_range, "rxz": (0, limit.swing)}
        spans |= {axes: span for axes, span in (("rx", limit.swing_x), ("rz", limit.swing_z)) if span}
    limits = [AxisLimit("xyz"), *(AxisLimit(axes, *span) for axes, span in spans.items())]
    x, y, z, w = quat.between((0, 1, 0), limit.axis or 0).tolist()
    return Constraint(None, other, limits=[one for one in limits if not is_open(one)], rotation=(x, y, z, w))


def limit_json(limit: AxisLimit, span: float) -> Json:
    ends = {"min": limit.min, "max": limit.max}
    written: Json = {
        "angularAxes" if limit._is_angular else "linearAxes": [index % 3 for index in limit._indices]
    }
    written |= {key: span if end is None else end for key, end in ends.items() if math.isfinite(end or 0)}
    return written | (
        {} if limit.stiffness is None else {"stiffness": limit.stiffness, "damping": limit.damping}
    )


def drive_json(drive: Drive) -> Json:
    if drive.stiffness is None and drive.damping is None:
        drive = replace(drive, stiffness=_FIRM * _FIRM_RATE, damping=_FIRM, mode="acceleration")
        drive = drive if drive.position is None else replace(drive, velocity=0)  # That was its top speed.
    index = AXES.index(drive.axis)
    written: Json = {"type": "linear" if index < 3 else "angular", "mode": drive.mode, "axis": index % 3}
    written |= {"velocityTarget": drive.velocity, "damping": drive.damping or 0}
    if drive.position is not None:
        written |= {"positionTarget": drive.position, "stiffness": drive.stiffness or 0}
    return written | ({} if drive.max_force is None else {"maxForce": drive.max_force})
