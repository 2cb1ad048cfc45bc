"""Two-bone IK for an arm or a leg, by the law of cosines, and foot placement built on it."""

import math
from typing import Any

from ecs_gltf.kernels.animation.ik.bones import (
    AXIS,
    FRAME,
    HINGE,
    POLE,
    SHIFT,
    TARGET,
    TILT,
    Solvers,
    aim_point,
    angle_about,
    bone_row,
    from_world,
    get_vector,
    origin,
    rotate_bone,
    rotation_between,
    set_vector,
    set_world_axes,
    set_world_position,
    to_ancestor,
)
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import determinant, identity, transform_direction, transform_point
from ecs_gltf.kernels.math.simd import Vec4, vec
from ecs_gltf.kernels.math.vector import (
    any_perpendicular,
    compose,
    cross,
    dot,
    from_axis_angle,
    length,
    normalize_or,
    reject,
    rotate,
    splat,
)
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, Nodes, current_world

_STRAIGHT = 0.1  # the sine of a bend that is too slight to tell by itself which way the limb folds
_NO_LENGTH = 1e-5  # a fraction of the limb's length that counts as zero


@inline
def _is_descendant(nodes: Nodes, row: int, ancestor: int) -> bool:
    while row != NONE and row != ancestor:
        row = nodes.links[row, PARENT]
    return row == ancestor


@routine
def _tip_offset(nodes: Nodes, tip: int, middle: int) -> Vec4:
    """Return a limb's tip in its lower bone's space. The tip, such as an IK foot, may have another parent."""
    if _is_descendant(nodes, tip, middle):
        return origin(to_ancestor(nodes, tip, middle))
    return from_world(nodes, middle, origin(current_world(nodes, tip)))


@inline
def _fold_axis(upper: Vec4, lower: Vec4, hint: Vec4, is_hinge: bool) -> Vec4:
    """Return the axis that a limb bends about, given unit vectors along its two bones.

    The straighter the limb, the more the axis follows `hint`.
    """
    normal = cross(upper, lower)
    if dot(normal, hint) < 0 and (is_hinge or length(normal) < _STRAIGHT):
        normal = normal * -1
    axis = normal + normalize_or(reject(hint, upper), any_perpendicular(upper)) * max(
        _STRAIGHT - length(normal), 0
    )
    return normalize_or(reject(axis, upper), any_perpendicular(upper))


@routine
def _solve_limb(
    tables: Solvers, nodes: Nodes, first: int, tip: Vec4, goal: Vec4, pole: Vec4, has_pole: bool
) -> None:
    """Rotate bone `first` and the next so that the tip reaches `goal`, with the bend towards `pole`.

    `goal` and `pole` are in world space, and `tip` is in the lower bone's space.
    """
    top = tables.bones[first]["row"]
    middle = tables.bones[first + 1]["row"]
    space = nodes.links[top, PARENT]
    root = origin(to_ancestor(nodes, top, space))
    frame = to_ancestor(nodes, middle, space)
    upper = origin(frame) - root
    lower = transform_direction(frame, tip)
    to_goal = from_world(nodes, space, goal) - root
    to_pole = from_world(nodes, space, pole) - root if has_pole else pole
    a = length(upper) * 1.0
    b = length(lower) * 1.0
    c = length(to_goal) * 1.0

    hint = transform_direction(frame, get_vector(tables, first + 1, AXIS)) * math.copysign(
        1, determinant(frame)
    )
    if has_pole and length(hint) == 0:
        hint = cross(to_pole, upper)
    along = normalize_or(upper, vec(0, 1, 0, 0))
    axis = _fold_axis(along, normalize_or(lower, along), hint, tables.bones[first + 1]["limit"] == HINGE)
    if min(a, b) > _NO_LENGTH * (a + b):
        cosine = min(max((c * c - a * a - b * b) / (2 * a * b), -1.0), 1.0)
        bend = axis * math.sqrt((1 - cosine) / 2) + vec(0, 0, 0, math.sqrt((1 + cosine) / 2))
        fold = compose(bend, rotation_between(lower, upper, axis))
        rotate_bone(nodes, middle, to_ancestor(nodes, nodes.links[middle, PARENT], space), fold)
        lower = rotate(fold, lower)
    if min(c, length(upper + lower)) > _NO_LENGTH * (a + b):
        swing = rotation_between(upper + lower, to_goal, axis)
        line = normalize_or(to_goal, splat(0))
        if has_pole:
            swing = compose(
                from_axis_angle(line, angle_about(cross(line, rotate(swing, axis)), to_pole, line)), swing
            )
        rotate_bone(nodes, top, identity(), swing)


@routine
def _carry_tip(nodes: Nodes, tip: int, middle: int, offset: Vec4) -> None:
    """Move a tip that is not a descendant of the lower bone to `offset` in that bone's space."""
    if not _is_descendant(nodes, tip, middle):
        set_world_position(
            nodes, tip, transform_point(current_world(nodes, middle), offset) * vec(1, 1, 1, 0)
        )


@routine
def solve_two_bone(tables: Solvers, nodes: Nodes, index: int, solver: Any) -> None:
    """Bend a limb to reach the solver's target, and optionally align the tip with the target's axes."""
    middle = bone_row(tables, solver, 1)
    tip = bone_row(tables, solver, 2)
    goal = aim_point(tables, nodes, index, TARGET, solver["target"])
    pole = aim_point(tables, nodes, index, POLE, solver["pole"])
    offset = _tip_offset(nodes, tip, middle)
    target = current_world(nodes, solver["target"])
    _solve_limb(tables, nodes, solver["bones"], offset, goal, pole, solver["has_pole"])
    _carry_tip(nodes, tip, middle, offset)
    if solver["align"] and solver["target"] != NONE:
        set_world_axes(nodes, tip, target[0], target[1])


@routine
def solve_feet(tables: Solvers, nodes: Nodes, solver: Any) -> None:
    """Move the pelvis by its SHIFT, and bend each leg to move its foot by SHIFT and turn it by TILT."""
    pelvis = solver["bones"]
    end = solver["bones"] + solver["bone_count"]
    for foot in range(pelvis + 3, end, 3):
        row = tables.bones[foot]["row"]
        world = current_world(nodes, row)
        tilt = get_vector(tables, foot, TILT)
        set_vector(tables, foot, FRAME, rotate(tilt, world[0]))
        set_vector(tables, foot, FRAME + 1, rotate(tilt, world[1]))
        set_vector(tables, foot, FRAME + 2, _tip_offset(nodes, row, tables.bones[foot - 1]["row"]))
        set_vector(tables, foot, FRAME + 3, origin(world) + get_vector(tables, foot, SHIFT))
    row = tables.bones[pelvis]["row"]
    set_world_position(nodes, row, origin(current_world(nodes, row)) + get_vector(tables, pelvis, SHIFT))
    for foot in range(pelvis + 3, end, 3):
        row = tables.bones[foot]["row"]
        offset = get_vector(tables, foot, FRAME + 2)
        _solve_limb(tables, nodes, foot - 2, offset, get_vector(tables, foot, FRAME + 3), splat(0), False)
        _carry_tip(nodes, row, tables.bones[foot - 1]["row"], offset)
        set_world_axes(nodes, row, get_vector(tables, foot, FRAME), get_vector(tables, foot, FRAME + 1))
