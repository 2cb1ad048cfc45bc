"""The translation of Limit Rotation, and of rigid-body constraints that are joints, into `joint_limit`."""

import math
from collections.abc import Sequence
from typing import Any

from mathutils import Matrix, Vector

from ecs_gltf.blender_addon.document import EPSILON, Document, Node, Untranslatable, is_axis_aligned, rounded
from ecs_gltf.blender_addon.freedoms import Freedom, Range, negated, read_angles
from ecs_gltf.blender_addon.tags import Json
from ecs_gltf.formats.extras.tags import LIMIT

_OBJECT_AXES = ((1, 0, 0), (0, 0, -1), (0, 1, 0))  # Blender's X, Y and Z in an exported object's frame


def add_joint(document: Document, pivot: Node, first: Node, second: Node, freedoms: list[Freedom]) -> bool:
    """Turn the constraint of `pivot` into a `joint_limit` if that behaves alike, and return whether it did.

    A `joint_limit` is preferred to a `constraint` because it also runs on pybullet.
    """
    constraint = pivot.obj.rigid_body_constraint
    if not all(slide.is_locked for slide in freedoms[:3]):
        return False
    ranges = [turn.limits for turn in freedoms[3:]]
    if _can_attach(second, first):
        node = second
        anchor = first
    elif _can_attach(first, second):
        node = first
        anchor = second
        ranges = [negated(limits) for limits in ranges]
    else:
        return False
    if node in document.jointed:
        return False
    if node.tags(LIMIT):
        raise Untranslatable(f"{node} has a joint already")
    document.jointed.add(node)
    if constraint.use_breaking or any(turn.is_driven for turn in freedoms[3:]):
        return False
    # A jointed body passes through its parent, and through nothing else.
    if constraint.disable_collisions != (_parent_body(node) is anchor):
        return False
    try:
        node.extras["joint_limit"] = _joint_at(node, pivot, ranges)
    except Untranslatable:
        return False
    return True


def add_object_limit(document: Document, node: Node) -> None:
    """Turn a dynamic object's Limit Rotation constraints into a `joint_limit`."""
    ranges = rotation_ranges(document, node, ("LOCAL",) if node.obj.parent else ("LOCAL", "WORLD"))
    if ranges is None:
        return
    if node.motion != "dynamic":
        raise Untranslatable("Limit Rotation makes no joint, as this is not a dynamic body")
    # An object's limits count from no rotation, and the engine's from where the object rests.
    rest = [math.degrees(angle) for angle in node.obj.matrix_basis.to_euler()]
    ranges = [r and (r[0] - angle, r[1] - angle) for r, angle in zip(ranges, rest, strict=True)]
    moving = _free_axes(ranges)
    if any(r and not r[0] - EPSILON <= 0 <= r[1] + EPSILON for r in ranges) or any(
        abs(angle) > EPSILON and moving != [index] for index, angle in enumerate(rest)
    ):
        raise Untranslatable("Limit Rotation is left out; apply the object's rotation first")
    node.extras["joint_limit"] = joint_limit_for(ranges, _OBJECT_AXES)


def rotation_ranges(document: Document, node: Node, spaces: Sequence[str]) -> list[Range] | None:
    """Return the degrees that a node's Limit Rotations allow about X, Y and Z, or None if all are free.

    A constraint that cannot be used, such as one whose owner space is not in `spaces`, is noted and skipped.
    """
    ranges: list[Range] = [None] * 3
    for constraint in (node.bone or node.obj).constraints:
        if constraint.type != "LIMIT_ROTATION":
            continue
        allowed = [read_angles(constraint, f"use_limit_{a}", f"min_{a}", f"max_{a}") for a in "xyz"]
        both = [_overlap(a, b) for a, b in zip(ranges, allowed, strict=True)]
        if node.tags(LIMIT):
            reason = "a joint_limit is there already"
        elif node in document.jointed:
            reason = "a rigid-body constraint is its joint"
        elif constraint.mute or constraint.influence < 1:
            reason = "it is off, or its Influence is below 1"
        elif constraint.owner_space not in spaces:
            reason = "set its Owner to Local Space"
        elif any(r and r[0] > r[1] for r in both):
            reason = "it allows no angle"
        else:
            ranges = both
            continue
        document.note(node, f"{constraint.name!r} is left out: {reason}")
    return ranges if any(ranges) else None


def _parent_body(node: Node) -> Node | None:
    """Return the body that the engine would joint `node` to, or None for the world."""
    return next((above for above in node.ancestors() if above.collides), None)


def _can_attach(node: Node, anchor: Node) -> bool:
    """Return whether a `joint_limit` on `node` would act as a joint to `anchor`."""

    def is_fixed(body: Node) -> bool:
        return not any(n.bone or n.motion != "static" for n in (body, *body.ancestors()))

    parent_body = _parent_body(node)
    # Anything that never moves holds a joint as well as any other.
    same = parent_body is anchor or (is_fixed(anchor) and (parent_body is None or is_fixed(parent_body)))
    return node.motion == "dynamic" and same


def _joint_at(node: Node, pivot: Node, ranges: list[Range]) -> Json:
    """Return the `joint_limit` of `node` for `ranges` about the axes of the object `pivot`."""
    origin, rotation, scale = node.to_world.decompose()
    place, pivot_rotation, _ = pivot.to_world.decompose()
    axes_world = [pivot_rotation @ Vector(axis) for axis in _OBJECT_AXES]
    moving = _free_axes(ranges)
    offset = origin - place
    if len(moving) == 1:  # Any point on a hinge's line will do.
        offset = offset.cross(axes_world[moving[0]])
    if moving and offset.length > EPSILON:
        raise Untranslatable(f"move the origin of {node} to the constraint")
    # The engine scales an axis with its node.
    unscale = Matrix.Diagonal([abs(factor) for factor in scale]).inverted_safe()
    return joint_limit_for(
        ranges, [(unscale @ (rotation.inverted() @ axis)).normalized() for axis in axes_world]
    )


def joint_limit_for(ranges: list[Range], axes_node: Sequence[Any]) -> Json:
    """Return the `joint_limit` for ranges in degrees about three axes, which are in the node's frame."""
    moving = _free_axes(ranges)
    if len(moving) <= 1:
        index = moving[0] if moving else 0
        hinge = {"type": "hinge", "axis": rounded(axes_node[index])}
        limits = ranges[index]
        return hinge | ({"min": rounded(limits[0], 3), "max": rounded(limits[1], 3)} if limits else {})
    joint: Json = {"type": "ball_socket"}
    for limits, axis in zip(ranges, map(Vector, axes_node), strict=True):
        if limits:
            if not is_axis_aligned(axis):
                raise Untranslatable("its axes must line up with the body's")
            index = max(range(3), key=[abs(part) for part in axis].__getitem__)
            key = ("swing_x", "twist", "swing_z")[index]
            joint[key] = rounded(limits if axis[index] > 0 else negated(limits), 3)
    return joint


def _free_axes(ranges: list[Range]) -> list[int]:
    """Return the indices of the axes that are not locked at rest."""
    return [index for index, limits in enumerate(ranges) if not limits or max(map(abs, limits)) > EPSILON]


def _overlap(a: Range, b: Range) -> Range:
    return (max(a[0], b[0]), min(a[1], b[1])) if a and b else a or b
