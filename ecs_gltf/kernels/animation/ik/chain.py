"""The IK solver for a chain of any length, within its joints' limits.

Damped least squares (Buss, "Introduction to Inverse Kinematics", 2004) spreads the bend evenly.
Where limits stall that, cyclic coordinate descent takes a turn; and where both are stuck, as a
straight chain is with its target on its own line, the chain is bent and tried again.
"""

import math
from typing import Any

from ecs_gltf.kernels.animation.ik.bones import (
    AXIS,
    BEST,
    FRAME,
    HINGE,
    TARGET,
    Solvers,
    aim_point,
    angle_about,
    from_world,
    get_vector,
    origin,
    rotate_bone,
    rotation_between,
    set_vector,
)
from ecs_gltf.kernels.animation.ik.limits import clamp_to_limit, twist_of
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import (
    Matrix,
    determinant,
    identity,
    inverse_transform_direction,
    multiply,
    transform_direction,
)
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec
from ecs_gltf.kernels.math.vector import (
    any_perpendicular,
    cross,
    dot,
    from_axis_angle,
    length,
    normalize_or,
    splat,
)
from ecs_gltf.kernels.scene.hierarchy import PARENT, ROTATION, Nodes, local_matrix

_ATTEMPTS = 4
_STEPS = 60
_MAX_STALLS = 4
# Fractions of the chain's length.
_REACHED = 1e-4  # an error that is small enough to stop at
_MAX_STEP = 0.25  # the furthest that one step aims
_MIN_GAIN = 0.02  # how much a new attempt must reduce the error by
_PROGRESS = 0.995  # A step that leaves more of the error than this has stalled.


@inline
def _frame(tables: Solvers, bone: int) -> Matrix:
    return (
        get_vector(tables, bone, FRAME),
        get_vector(tables, bone, FRAME + 1),
        get_vector(tables, bone, FRAME + 2),
        get_vector(tables, bone, FRAME + 3),
    )


@routine
def _forward_kinematics(tables: Solvers, nodes: Nodes, first: int, tip: int) -> Vec4:
    """Store each bone's solver-space matrix in its FRAME, and return the tip's position in that space."""
    matrix = identity()
    for bone in range(first, tip + 1):
        matrix = multiply(matrix, local_matrix(nodes.local, tables.bones[bone]["row"]))
        set_vector(tables, bone, FRAME, matrix[0])
        set_vector(tables, bone, FRAME + 1, matrix[1])
        set_vector(tables, bone, FRAME + 2, matrix[2])
        set_vector(tables, bone, FRAME + 3, matrix[3])
    return origin(matrix)


@routine
def _rotate_within_limit(tables: Solvers, nodes: Nodes, first: int, bone: int, rotation: Vec4) -> None:
    """Rotate a bone by a solver-space rotation, and clamp it to its limit."""
    parent = identity() if bone == first else _frame(tables, bone - 1)
    rotate_bone(nodes, tables.bones[bone]["row"], parent, rotation)
    clamp_to_limit(tables, nodes, bone)


@routine
def _hinge_axis(tables: Solvers, bone: int) -> Vec4:
    """Return a bone's unit hinge axis in solver space, reversed if the bone is mirrored."""
    frame = _frame(tables, bone)
    axis = normalize_or(transform_direction(frame, get_vector(tables, bone, AXIS)), splat(0))
    return axis * math.copysign(1, determinant(frame))


@routine
def _joint_response(tables: Solvers, nodes: Nodes, bone: int, lever: Vec4, pull: Vec4, error: Vec4) -> Vec4:
    """Return the rotation vector by which a joint yields to a pull at the tip.

    A hinge yields only about its axis, and not at all if `error` presses it against its limit.
    """
    spin = cross(lever, pull)
    limits = tables.bones[bone]
    if limits["limit"] != HINGE:
        return spin
    axis = _hinge_axis(tables, bone)
    angle = twist_of(tables, nodes, bone)
    room = limits["most"] - angle if dot(cross(lever, error), axis) > 0 else angle - limits["least"]
    return axis * (dot(spin, axis) if room > 1e-4 else 0.0)


@routine
def _least_squares(tables: Solvers, nodes: Nodes, first: int, tip: int, goal: Vec4, size: float) -> None:
    """Take one damped least squares step towards `goal`, for a chain of length `size`."""
    end = origin(_frame(tables, tip))
    error = (goal - end) * (1 / size)
    error = error * min(_MAX_STEP / length(error), 1.0)
    damping = 0.05 * length(error) + 1e-5
    x = vec(damping, 0, 0, 0)
    y = vec(0, damping, 0, 0)
    z = vec(0, 0, damping, 0)
    for bone in range(first, tip):
        lever = (end - origin(_frame(tables, bone))) * (1 / size)
        x = x + cross(_joint_response(tables, nodes, bone, lever, vec(1, 0, 0, 0), error), lever)
        y = y + cross(_joint_response(tables, nodes, bone, lever, vec(0, 1, 0, 0), error), lever)
        z = z + cross(_joint_response(tables, nodes, bone, lever, vec(0, 0, 1, 0), error), lever)
    pull = inverse_transform_direction((x, y, z, vec(0, 0, 0, 1)), error)
    for bone in range(first, tip):
        spin = _joint_response(
            tables, nodes, bone, (end - origin(_frame(tables, bone))) * (1 / size), pull, error
        )
        _rotate_within_limit(
            tables, nodes, first, bone, from_axis_angle(normalize_or(spin, splat(0)), length(spin))
        )


@routine
def _aim_bone(tables: Solvers, nodes: Nodes, first: int, bone: int, end: Vec4, goal: Vec4) -> None:
    """Rotate one bone so that `end` comes as near to `goal` as it can: one step of coordinate descent."""
    pivot = origin(_frame(tables, bone))
    if tables.bones[bone]["limit"] == HINGE:
        axis = _hinge_axis(tables, bone)
        rotation = from_axis_angle(axis, angle_about(end - pivot, goal - pivot, axis))
    else:
        rotation = rotation_between(end - pivot, goal - pivot, splat(0))
    _rotate_within_limit(tables, nodes, first, bone, rotation)


@routine
def _bend(tables: Solvers, nodes: Nodes, first: int, tip: int, attempt: int) -> None:
    """Bend a stuck chain into a new starting pose, which differs for each attempt."""
    along = normalize_or(
        _forward_kinematics(tables, nodes, first, tip) - origin(_frame(tables, first)), vec(0, 1, 0, 0)
    )
    for bone in range(first, tip):
        limits = tables.bones[bone]
        if limits["limit"] == HINGE:
            angle = limits["least"] + (limits["most"] - limits["least"]) * (0.5, 0.2, 0.8)[(attempt - 1) % 3]
            rotation = from_axis_angle(_hinge_axis(tables, bone), angle - twist_of(tables, nodes, bone))
        else:
            axis = along if attempt == 2 else any_perpendicular(along)
            rotation = from_axis_angle(axis, (0.4, 1.5, -1.0)[(attempt - 1) % 3])
        _rotate_within_limit(tables, nodes, first, bone, rotation)


@routine
def _descend(
    tables: Solvers, nodes: Nodes, first: int, tip: int, goal: Vec4, size: float, best: float
) -> float:
    """Iterate towards `goal`, and return the least error reached, as a fraction of the chain's length.

    The best pose is kept in BEST if its error is below `best`.
    """
    least = math.inf
    stalls = 0
    for _ in range(_STEPS):
        error = length(goal - _forward_kinematics(tables, nodes, first, tip)) / size
        if error < min(best, least):
            for bone in range(first, tip):
                set_vector(tables, bone, BEST, load(nodes.local, 3 * tables.bones[bone]["row"] + ROTATION))
        stalls = 0 if error < _PROGRESS * least else stalls + 1
        least = min(error, least)
        if error < _REACHED or stalls == _MAX_STALLS:
            break
        if stalls == 0:
            _least_squares(tables, nodes, first, tip, goal, size)
            continue
        for bone in range(tip - 1, first - 1, -1):
            _aim_bone(tables, nodes, first, bone, _forward_kinematics(tables, nodes, first, tip), goal)
    return least


@routine
def solve_chain(tables: Solvers, nodes: Nodes, index: int, solver: Any) -> None:
    """Rotate a chain's bones so that its tip comes as near to the solver's target as their limits allow."""
    first = solver["bones"] + 0
    tip = solver["bones"] + solver["bone_count"] - 1
    size = 0.0
    space = nodes.links[tables.bones[first]["row"], PARENT]
    goal = from_world(nodes, space, aim_point(tables, nodes, index, TARGET, solver["target"]))
    _forward_kinematics(tables, nodes, first, tip)
    for bone in range(first, tip):
        size += length(origin(_frame(tables, bone + 1)) - origin(_frame(tables, bone)))
        clamp_to_limit(tables, nodes, bone)
        set_vector(tables, bone, BEST, load(nodes.local, 3 * tables.bones[bone]["row"] + ROTATION))
    if not size > 0:
        return
    shortfall = max(length(goal - origin(_frame(tables, first))) / size - 1, 0.0)
    for bone in range(first, tip if shortfall else first):  # Out of reach, aiming straight is quicker.
        _forward_kinematics(tables, nodes, first, tip)
        _aim_bone(tables, nodes, first, bone, origin(_frame(tables, bone + 1)), goal)

    best = _descend(tables, nodes, first, tip, goal, size, math.inf)
    for attempt in range(1, _ATTEMPTS):
        if best - shortfall > _MIN_GAIN:
            _bend(tables, nodes, first, tip, attempt)
            found = _descend(tables, nodes, first, tip, goal, size, best - _MIN_GAIN)
            best = found if found < best - _MIN_GAIN else best
    for bone in range(first, tip):
        store(nodes.local, 3 * tables.bones[bone]["row"] + ROTATION, get_vector(tables, bone, BEST))
