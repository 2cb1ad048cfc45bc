"""An arm or a leg, by the law of cosines."""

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
    across,
    aim_of,
    angle_about,
    any_across,
    between,
    from_world,
    get,
    orient,
    origin,
    place,
    put,
    relative,
    row_of,
    turn,
)
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import determinant, identity, map_direction, map_point
from ecs_gltf.kernels.math.simd import Vec4, vec
from ecs_gltf.kernels.math.vector import about, compose, cross, dot, length, rotate, splat, unit
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, Nodes, current_world

_STRAIGHT = 0.1  # the sine of a bend that is too slight to tell by itself which way the limb folds
_NO_LENGTH = 1e-5  # of the limb's


@inline
def hangs_from(nodes: Nodes, row: int, above: int) -> bool:
    while row != NONE and row != above:
        row = nodes.links[row, PARENT]
    return row == above


@routine
def tip_in(nodes: Nodes, tip: int, middle: int) -> Vec4:
    """Where the limb ends, in its lower bone's space. A foot that IK moved may hang from elsewhere."""
    if hangs_from(nodes, tip, middle):
        return origin(relative(nodes, tip, middle))
    return from_world(nodes, middle, origin(current_world(nodes, tip)))


@inline
def _fold_axis(upper: Vec4, lower: Vec4, hint: Vec4, is_hinge: bool) -> Vec4:
    """From unit vectors along the two bones. A slight bend gives way to `hint` smoothly."""
    normal = cross(upper, lower)
    if dot(normal, hint) < 0 and (is_hinge or length(normal) < _STRAIGHT):
        normal = normal * -1
    axis = normal + unit(across(hint, upper), any_across(upper)) * max(_STRAIGHT - length(normal), 0)
    return unit(across(axis, upper), any_across(upper))


@routine
def reach(
    tables: Solvers, nodes: Nodes, first: int, tip: Vec4, goal: Vec4, pole: Vec4, has_pole: bool
) -> None:
    """Turns bone `first` and the next. `goal` and `pole` are in the world, and `tip` as from `tip_in`."""
    top = tables.bones[first]["row"]
    middle = tables.bones[first + 1]["row"]
    space = nodes.links[top, PARENT]
    root = origin(relative(nodes, top, space))
    frame = relative(nodes, middle, space)
    upper = origin(frame) - root
    lower = map_direction(frame, tip)
    wanted = from_world(nodes, space, goal) - root
    to_pole = from_world(nodes, space, pole) - root
    a = length(upper) * 1.0
    b = length(lower) * 1.0
    c = length(wanted) * 1.0

    hint = map_direction(frame, get(tables, first + 1, AXIS)) * math.copysign(1, determinant(frame))
    if has_pole and length(hint) == 0:
        hint = cross(to_pole, upper)
    along = unit(upper, vec(0, 1, 0, 0))
    axis = _fold_axis(along, unit(lower, along), hint, tables.bones[first + 1]["limit"] == HINGE)
    if min(a, b) > _NO_LENGTH * (a + b):
        bend = math.acos(min(max((c * c - a * a - b * b) / (2 * a * b), -1.0), 1.0))
        fold = compose(about(axis, bend), between(lower, upper, axis))
        turn(nodes, middle, relative(nodes, nodes.links[middle, PARENT], space), fold)
        lower = rotate(fold, lower)
    if min(c, length(upper + lower)) > _NO_LENGTH * (a + b):
        swing = between(upper + lower, wanted, axis)
        line = unit(wanted, splat(0))
        if has_pole:
            swing = compose(about(line, angle_about(cross(line, rotate(swing, axis)), to_pole, line)), swing)
        turn(nodes, top, identity(), swing)


@routine
def carry_tip(nodes: Nodes, tip: int, middle: int, offset: Vec4) -> None:
    if not hangs_from(nodes, tip, middle):
        place(nodes, tip, map_point(current_world(nodes, middle), offset) * vec(1, 1, 1, 0))


@routine
def solve_two_bone(tables: Solvers, nodes: Nodes, index: int, solver: Any) -> None:
    middle = row_of(tables, solver, 1)
    tip = row_of(tables, solver, 2)
    goal = aim_of(tables, nodes, index, TARGET, solver["target"])
    pole = aim_of(tables, nodes, index, POLE, solver["pole"])
    offset = tip_in(nodes, tip, middle)
    target = current_world(nodes, solver["target"])
    reach(tables, nodes, solver["bones"], offset, goal, pole, solver["has_pole"])
    carry_tip(nodes, tip, middle, offset)
    if solver["align"] and solver["target"] != NONE:
        orient(nodes, tip, target[0], target[1])


@routine
def solve_feet(tables: Solvers, nodes: Nodes, solver: Any) -> None:
    """Moves the pelvis and each foot by its SHIFT, and turns each foot by its TILT, all in the world."""
    pelvis = solver["bones"]
    end = solver["bones"] + solver["bone_count"]
    for foot in range(pelvis + 3, end, 3):
        row = tables.bones[foot]["row"]
        world = current_world(nodes, row)
        tilt = get(tables, foot, TILT)
        put(tables, foot, FRAME, rotate(tilt, world[0]))
        put(tables, foot, FRAME + 1, rotate(tilt, world[1]))
        put(tables, foot, FRAME + 2, tip_in(nodes, row, tables.bones[foot - 1]["row"]))
        put(tables, foot, FRAME + 3, origin(world) + get(tables, foot, SHIFT))
    row = tables.bones[pelvis]["row"]
    place(nodes, row, origin(current_world(nodes, row)) + get(tables, pelvis, SHIFT))
    for foot in range(pelvis + 3, end, 3):
        row = tables.bones[foot]["row"]
        offset = get(tables, foot, FRAME + 2)
        reach(tables, nodes, foot - 2, offset, get(tables, foot, FRAME + 3), splat(0), False)
        carry_tip(nodes, row, tables.bones[foot - 1]["row"], offset)
        orient(nodes, row, get(tables, foot, FRAME), get(tables, foot, FRAME + 1))
