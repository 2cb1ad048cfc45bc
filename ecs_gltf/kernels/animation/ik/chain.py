"""A chain of any length, within its joints' limits.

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
    aim_of,
    angle_about,
    any_across,
    between,
    from_world,
    get,
    origin,
    put,
    turn,
)
from ecs_gltf.kernels.animation.ik.limits import clamp_to_limit, twist_of
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import (
    Matrix,
    determinant,
    identity,
    map_direction,
    multiply,
    unmap_direction,
)
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec
from ecs_gltf.kernels.math.vector import about, cross, dot, length, splat, unit
from ecs_gltf.kernels.scene.hierarchy import PARENT, ROTATION, Nodes, local_matrix

_ATTEMPTS = 4
_STEPS = 60
_PATIENCE = 4
# Shares of the chain's length: near enough, the furthest that a step aims, and what a new attempt must gain.
_REACHED = 1e-4
_STRIDE = 0.25
_GAIN = 0.02
_PROGRESS = 0.995  # A step that leaves more of the error than this has stalled.


@inline
def _frame(tables: Solvers, bone: int) -> Matrix:
    return (
        get(tables, bone, FRAME),
        get(tables, bone, FRAME + 1),
        get(tables, bone, FRAME + 2),
        get(tables, bone, FRAME + 3),
    )


@routine
def _lay_out(tables: Solvers, nodes: Nodes, first: int, tip: int) -> Vec4:
    """Fills each bone's FRAME, and returns where the tip is."""
    matrix = identity()
    for bone in range(first, tip + 1):
        matrix = multiply(matrix, local_matrix(nodes.local, tables.bones[bone]["row"]))
        put(tables, bone, FRAME, matrix[0])
        put(tables, bone, FRAME + 1, matrix[1])
        put(tables, bone, FRAME + 2, matrix[2])
        put(tables, bone, FRAME + 3, matrix[3])
    return origin(matrix)


@routine
def _turn(tables: Solvers, nodes: Nodes, first: int, bone: int, rotation: Vec4) -> None:
    turn(
        nodes, tables.bones[bone]["row"], identity() if bone == first else _frame(tables, bone - 1), rotation
    )
    clamp_to_limit(tables, nodes, bone)


@routine
def _hinge(tables: Solvers, bone: int) -> Vec4:
    frame = _frame(tables, bone)
    return unit(map_direction(frame, get(tables, bone, AXIS)), splat(0)) * math.copysign(
        1, determinant(frame)
    )


@routine
def _spin(tables: Solvers, nodes: Nodes, bone: int, lever: Vec4, pull: Vec4, error: Vec4) -> Vec4:
    """How a joint answers a pull at the tip. A hinge does not, if `error` presses it into its stop."""
    spin = cross(lever, pull)
    limits = tables.bones[bone]
    if limits["limit"] != HINGE:
        return spin
    axis = _hinge(tables, bone)
    angle = twist_of(tables, nodes, bone)
    room = limits["most"] - angle if dot(cross(lever, error), axis) > 0 else angle - limits["least"]
    return axis * (dot(spin, axis) if room > 1e-4 else 0.0)


@routine
def _least_squares(tables: Solvers, nodes: Nodes, first: int, tip: int, goal: Vec4, size: float) -> None:
    end = origin(_frame(tables, tip))
    error = (goal - end) * (1 / size)
    error = error * min(_STRIDE / length(error), 1.0)
    damping = 0.05 * length(error) + 1e-5
    x = vec(damping, 0, 0, 0)
    y = vec(0, damping, 0, 0)
    z = vec(0, 0, damping, 0)
    for bone in range(first, tip):
        lever = (end - origin(_frame(tables, bone))) * (1 / size)
        x = x + cross(_spin(tables, nodes, bone, lever, vec(1, 0, 0, 0), error), lever)
        y = y + cross(_spin(tables, nodes, bone, lever, vec(0, 1, 0, 0), error), lever)
        z = z + cross(_spin(tables, nodes, bone, lever, vec(0, 0, 1, 0), error), lever)
    pull = unmap_direction((x, y, z, vec(0, 0, 0, 1)), error)
    for bone in range(first, tip):
        spin = _spin(tables, nodes, bone, (end - origin(_frame(tables, bone))) * (1 / size), pull, error)
        _turn(tables, nodes, first, bone, about(unit(spin, splat(0)), length(spin)))


@routine
def _point(tables: Solvers, nodes: Nodes, first: int, bone: int, end: Vec4, goal: Vec4) -> None:
    """Turns one bone so that `end` comes as near to `goal` as it can."""
    pivot = origin(_frame(tables, bone))
    if tables.bones[bone]["limit"] == HINGE:
        axis = _hinge(tables, bone)
        rotation = about(axis, angle_about(end - pivot, goal - pivot, axis))
    else:
        rotation = between(end - pivot, goal - pivot, splat(0))
    _turn(tables, nodes, first, bone, rotation)


@routine
def _bend(tables: Solvers, nodes: Nodes, first: int, tip: int, attempt: int) -> None:
    """A new place to start from, which is another for each attempt."""
    along = unit(_lay_out(tables, nodes, first, tip) - origin(_frame(tables, first)), vec(0, 1, 0, 0))
    for bone in range(first, tip):
        limits = tables.bones[bone]
        if limits["limit"] == HINGE:
            angle = limits["least"] + (limits["most"] - limits["least"]) * (0.5, 0.2, 0.8)[(attempt - 1) % 3]
            rotation = about(_hinge(tables, bone), angle - twist_of(tables, nodes, bone))
        else:
            rotation = about(
                along if attempt == 2 else any_across(along), (0.4, 1.5, -1.0)[(attempt - 1) % 3]
            )
        _turn(tables, nodes, first, bone, rotation)


@routine
def _descend(
    tables: Solvers, nodes: Nodes, first: int, tip: int, goal: Vec4, size: float, best: float
) -> float:
    """Keeps in BEST any pose whose error is below `best`, and returns the least error that it met."""
    least = math.inf
    stalls = 0
    for _ in range(_STEPS):
        error = length(goal - _lay_out(tables, nodes, first, tip)) / size
        if error < min(best, least):
            for bone in range(first, tip):
                put(tables, bone, BEST, load(nodes.local, 3 * tables.bones[bone]["row"] + ROTATION))
        stalls = 0 if error < _PROGRESS * least else stalls + 1
        least = min(error, least)
        if error < _REACHED or stalls == _PATIENCE:
            break
        if stalls == 0:
            _least_squares(tables, nodes, first, tip, goal, size)
            continue
        for bone in range(tip - 1, first - 1, -1):
            _point(tables, nodes, first, bone, _lay_out(tables, nodes, first, tip), goal)
    return least


@routine
def solve_chain(tables: Solvers, nodes: Nodes, index: int, solver: Any) -> None:
    first = solver["bones"] + 0
    tip = solver["bones"] + solver["bone_count"] - 1
    size = 0.0
    space = nodes.links[tables.bones[first]["row"], PARENT]
    goal = from_world(nodes, space, aim_of(tables, nodes, index, TARGET, solver["target"]))
    _lay_out(tables, nodes, first, tip)
    for bone in range(first, tip):
        size += length(origin(_frame(tables, bone + 1)) - origin(_frame(tables, bone)))
        clamp_to_limit(tables, nodes, bone)
        put(tables, bone, BEST, load(nodes.local, 3 * tables.bones[bone]["row"] + ROTATION))
    if not size > 0:
        return
    beyond = max(length(goal - origin(_frame(tables, first))) / size - 1, 0.0)
    for bone in range(first, tip if beyond else first):  # It is quicker to point straight at it.
        _lay_out(tables, nodes, first, tip)
        _point(tables, nodes, first, bone, origin(_frame(tables, bone + 1)), goal)

    best = _descend(tables, nodes, first, tip, goal, size, math.inf)
    for attempt in range(1, _ATTEMPTS):
        if best - beyond > _GAIN:
            _bend(tables, nodes, first, tip, attempt)
            found = _descend(tables, nodes, first, tip, goal, size, best - _GAIN)
            best = found if found < best - _GAIN else best
    for bone in range(first, tip):
        store(nodes.local, 3 * tables.bones[bone]["row"] + ROTATION, get(tables, bone, BEST))
