"""VRMC_springBone, with VRMC_springBone_extended_collider."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from ecs_gltf.asset.modifiers.springs import SpringBone, SpringCollider
from ecs_gltf.formats.extensions.vrm.reading import (
    colliders_of,
    good_items,
    listed_items,
    node_of,
    read_table,
)
from ecs_gltf.formats.gltf.handler import Context, Element, Handler

_EXTENDED = "VRMC_springBone_extended_collider"


class VrmSpringBone(Handler):
    """Gives each joint of a spring but its last a `SpringBone`, whose tail is the next joint."""

    extensions = ("VRMC_springBone", _EXTENDED)

    def on_root(self, source: Element, data: Element | None, context: Context) -> None:
        if data is None:
            return
        colliders = read_table(data, "colliders", "collider", partial(_collider, context))
        groups = read_table(
            data,
            "colliderGroups",
            "collider group",
            lambda group: list(listed_items(group, "colliders", colliders, "collider")),
        )
        read_table(data, "springs", "spring", partial(_add_spring, context, groups))


def _collider(context: Context, source: Element) -> SpringCollider:
    node: Any = context.entity(node_of(source, context))
    shapes = source.extension(_EXTENDED).child("shape")
    shapes = shapes if shapes.data else source.child("shape")
    if (kind := next(filter(shapes.__contains__, ("sphere", "capsule", "plane")), None)) is None:
        raise ValueError("it is no sphere, capsule or plane")
    shape = shapes.child(kind)
    center = shape.numbers("offset", (0, 0, 0))
    if kind == "plane":
        return SpringCollider(node, center=center, normal=shape.numbers("normal", (0, 0, 1)))
    end = shape.numbers("tail", (0, 0, 0)) if kind == "capsule" else None
    return SpringCollider(
        node, radius=shape.number("radius", 0), center=center, end=end, inside=shape.flag("inside")
    )


def _add_spring(context: Context, groups: Sequence[list[SpringCollider] | None], source: Element) -> None:
    center: Any = context.entity(node_of(source, context, "center")) if "center" in source else None

    def read_joint(joint: Element) -> tuple[int, SpringBone]:
        direction = joint.numbers("gravityDir", (0, -1, 0))
        return node_of(joint, context), SpringBone(
            joint.number("stiffness", 1),
            joint.number("dragForce", 0.5),
            joint.number("gravityPower", 0) * math.hypot(*direction),
            gravity_direction=direction if any(direction) else (0, -1, 0),
            radius=joint.number("hitRadius", 0),
            center=center,
        )

    joints = good_items(source, "joints", "joint", read_joint)
    colliders = colliders_of(source, groups, len(joints), context)
    for (node, spring), (tail, _) in pairwise(joints):
        context.add_component(spring._with(tail=context.entity(tail), colliders=colliders), node=node)
