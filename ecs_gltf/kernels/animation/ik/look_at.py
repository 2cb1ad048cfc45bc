"""Turns a head, and the bones above it, to face a point. Yaw and then pitch, so that it never rolls."""

import math
from typing import Any

from ecs_gltf.kernels.animation.ik.bones import (
    FORWARD,
    SOLVER_VECTORS,
    TARGET,
    UP,
    Solvers,
    across,
    aim_of,
    angle_about,
    any_across,
    from_world,
    origin,
    relative,
    row_of,
    turn,
)
from ecs_gltf.kernels.jit import routine
from ecs_gltf.kernels.math.matrix import map_direction
from ecs_gltf.kernels.math.simd import load, vec
from ecs_gltf.kernels.math.vector import about, compose, conjugate, cross, dot, length, slerp, unit
from ecs_gltf.kernels.scene.hierarchy import PARENT, Nodes


@routine
def solve_look_at(tables: Solvers, nodes: Nodes, index: int, solver: Any) -> None:
    count = solver["bone_count"]
    done = vec(0, 0, 0, 1)
    head = row_of(tables, solver, count - 1)
    space = nodes.links[row_of(tables, solver, 0), PARENT]
    goal = from_world(nodes, space, aim_of(tables, nodes, index, TARGET, solver["target"]))
    frame = relative(nodes, head, space)
    ahead = unit(map_direction(frame, load(tables.aims, SOLVER_VECTORS * index + FORWARD)), vec(0, 0, 1, 0))
    up = unit(
        across(map_direction(frame, load(tables.aims, SOLVER_VECTORS * index + UP)), ahead), any_across(ahead)
    )
    side = cross(up, ahead)
    if length(goal - origin(frame)) <= 1e-5 * length(goal):
        return
    # Each bone takes an equal part of what is left, measured from where the head has got to.
    for at in range(count):
        row = row_of(tables, solver, at)
        sight = goal - origin(relative(nodes, head, space))
        pitch = math.atan2(dot(sight, up), length(across(sight, up)))
        yaw = min(max(angle_about(ahead, sight, up), -solver["max_yaw"]), solver["max_yaw"])
        wanted = compose(
            about(up, yaw), about(side, -min(max(pitch, -solver["max_pitch"]), solver["max_pitch"]))
        )
        part = slerp(vec(0, 0, 0, 1), compose(wanted, conjugate(done)), 1 / (count - at))
        turn(nodes, row, relative(nodes, nodes.links[row, PARENT], space), part)
        done = compose(part, done)
