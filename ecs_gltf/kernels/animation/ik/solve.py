"""Runs every solver, and takes their work off again before the next frame's clips."""

import math
from typing import Any

from ecs_gltf.kernels.animation.ik.bones import (
    CHAIN,
    GIVEN,
    LOOK_AT,
    TWO_BONE,
    WRITTEN,
    Solvers,
    get,
    put,
)
from ecs_gltf.kernels.animation.ik.chain import solve_chain
from ecs_gltf.kernels.animation.ik.look_at import solve_look_at
from ecs_gltf.kernels.animation.ik.two_bone import solve_feet, solve_two_bone
from ecs_gltf.kernels.array_types import Ints1
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.simd import differs, load, store
from ecs_gltf.kernels.math.vector import dot, lerp, slerp
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, Nodes


@inline
def _begin(tables: Solvers, nodes: Nodes, solver: Any) -> bool:
    """Notes the pose that a solver is given. False if it is to leave that alone."""
    for bone in range(solver["bones"], solver["bones"] + solver["bone_count"]):
        row = tables.bones[bone]["row"]
        if nodes.simulated[row]:
            return False
        put(tables, bone, GIVEN + POSITION, load(nodes.local, 3 * row + POSITION))
        put(tables, bone, GIVEN + ROTATION, load(nodes.local, 3 * row + ROTATION))
    return True


@inline
def _finish(tables: Solvers, nodes: Nodes, solver: Any) -> None:
    """Applies the weight. A skeleton that is scaled to nothing has no answer, and stays as it was."""
    first = solver["bones"]
    end = solver["bones"] + solver["bone_count"]
    weight = solver["weight"]
    for bone in range(first, end):
        at = 3 * tables.bones[bone]["row"]
        if not abs(dot(load(nodes.local, at + POSITION), load(nodes.local, at + ROTATION))) < math.inf:
            weight = 0.0
    for bone in range(first, end):
        row = tables.bones[bone]["row"]
        for field in range(2):
            given = get(tables, bone, GIVEN + field)
            value = load(nodes.local, 3 * row + field)
            if weight == 0:
                value = given
            elif weight < 1 and differs(given, value):
                value = slerp(given, value, weight) if field == ROTATION else lerp(given, value, weight)
            store(nodes.local, 3 * row + field, value)
            put(tables, bone, WRITTEN + field, value)
        tables.bones[bone]["solved"] = nodes.dirty[row] = True


@kernel
def solve(tables: Solvers, order: Ints1, nodes: Nodes) -> None:
    for index in order:
        solver = tables.solvers[index]
        if solver["weight"] > 0 and _begin(tables, nodes, solver):
            if solver["kind"] == TWO_BONE:
                solve_two_bone(tables, nodes, index, solver)
            elif solver["kind"] == LOOK_AT:
                solve_look_at(tables, nodes, index, solver)
            elif solver["kind"] == CHAIN:
                solve_chain(tables, nodes, index, solver)
            else:
                solve_feet(tables, nodes, solver)
            _finish(tables, nodes, solver)


@kernel
def restore(tables: Solvers, order: Ints1, nodes: Nodes) -> None:
    """Last solver first. What someone else has since written stays."""
    for at in range(len(order) - 1, -1, -1):
        solver = tables.solvers[order[at]]
        for bone in range(solver["bones"], solver["bones"] + solver["bone_count"]):
            if not tables.bones[bone]["solved"]:
                continue
            row = tables.bones[bone]["row"]
            tables.bones[bone]["solved"] = False
            pose = nodes.animated if nodes.simulated[row] else nodes.local
            for field in range(2):
                if not differs(load(pose, 3 * row + field), get(tables, bone, WRITTEN + field)):
                    store(pose, 3 * row + field, get(tables, bone, GIVEN + field))
                    nodes.dirty[row] |= not nodes.simulated[row]
