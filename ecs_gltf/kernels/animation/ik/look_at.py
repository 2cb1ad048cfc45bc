"""The look-at solver. It applies yaw and then pitch, so that a head never rolls."""

import math
from typing import Any

from ecs_gltf.kernels.animation.ik.bones import (
    FORWARD,
    SOLVER_VECTORS,
    TARGET,
    UP,
    Solvers,
    aim_point,
    angle_about,
    bone_row,
    from_world,
    origin,
    rotate_bone,
    to_ancestor,
)
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import transform_direction
from ecs_gltf.kernels.math.simd import load, vec
from ecs_gltf.kernels.math.vector import (
    any_perpendicular,
    compose,
    conjugate,
    cross,
    dot,
    from_axis_angle,
    length,
    normalize_or,
    reject,
    slerp,
)
from ecs_gltf.kernels.scene.hierarchy import PARENT, Nodes

# Of the way to where yaw jumps, the part over which it lets go.
_BEHIND = 0.1
_OVERHEAD = 0.05


@inline
def _hold(angle: float, limit: float, jump: float, ramp: float) -> float:
    """Return 1, or near a `jump` that is beyond its limit, a factor that falls to 0 there."""
    start = max(limit, jump * (1 - ramp))
    return 1.0 if angle <= start else max(jump - angle, 0.0) / max(jump - start, 1e-9)


@routine
def solve_look_at(tables: Solvers, nodes: Nodes, index: int, solver: Any) -> None:
    """Rotate a head, and the solver's bones above it, to face the target within the yaw and pitch limits."""
    count = solver["bone_count"]
    applied = vec(0, 0, 0, 1)
    head = bone_row(tables, solver, count - 1)
    space = nodes.links[bone_row(tables, solver, 0), PARENT]
    goal = from_world(nodes, space, aim_point(tables, nodes, index, TARGET, solver["target"]))
    frame = to_ancestor(nodes, head, space)
    forward = normalize_or(
        transform_direction(frame, load(tables.aims, SOLVER_VECTORS * index + FORWARD)), vec(0, 0, 1, 0)
    )
    up = normalize_or(
        reject(transform_direction(frame, load(tables.aims, SOLVER_VECTORS * index + UP)), forward),
        any_perpendicular(forward),
    )
    side = cross(up, forward)
    if length(goal - origin(frame)) <= 1e-5 * length(goal):
        return
    # Each bone takes an equal part of what is left, measured from where the head has got to.
    for at in range(count):
        row = bone_row(tables, solver, at)
        to_goal = goal - origin(to_ancestor(nodes, head, space))
        pitch = math.atan2(dot(to_goal, up), length(reject(to_goal, up)))
        yaw = angle_about(forward, to_goal, up)
        # Straight behind and straight above, left changes to right: it lets go on the way there.
        hold = _hold(abs(yaw), solver["max_yaw"], math.pi, _BEHIND)
        hold *= _hold(abs(pitch), solver["max_pitch"], math.pi / 2, _OVERHEAD)
        yaw = min(max(yaw, -solver["max_yaw"]), solver["max_yaw"]) * hold
        wanted = compose(
            from_axis_angle(up, yaw),
            from_axis_angle(side, -min(max(pitch, -solver["max_pitch"]), solver["max_pitch"])),
        )
        part = slerp(vec(0, 0, 0, 1), compose(wanted, conjugate(applied)), 1 / (count - at))
        rotate_bone(nodes, row, to_ancestor(nodes, nodes.links[row, PARENT], space), part)
        applied = compose(part, applied)
