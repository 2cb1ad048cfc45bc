"""The IK entry point, which runs every solver."""

import math
from typing import Any

from ecs_gltf.kernels.animation.ik.bones import (
    CHAIN,
    GIVEN,
    LOOK_AT,
    TWO_BONE,
    Solvers,
    get_vector,
    set_vector,
)
from ecs_gltf.kernels.animation.ik.chain import solve_chain
from ecs_gltf.kernels.animation.ik.look_at import solve_look_at
from ecs_gltf.kernels.animation.ik.two_bone import solve_feet, solve_two_bone
from ecs_gltf.kernels.array_types import Ints1
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.simd import differs, load, store
from ecs_gltf.kernels.math.vector import dot, lerp, slerp
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, Nodes
from ecs_gltf.kernels.scene.pose import Pose, begin_edit, end_edit


@inline
def _begin(tables: Solvers, pose: Pose, nodes: Nodes, solver: Any) -> bool:
    """Save the input pose of a solver's bones. Return False if physics owns any of them."""
    for bone in range(solver["bones"], solver["bones"] + solver["bone_count"]):
        row = tables.bones[bone]["row"]
        if nodes.simulated[row]:
            return False
        begin_edit(pose, nodes, row)
        set_vector(tables, bone, GIVEN + POSITION, load(nodes.local, 3 * row + POSITION))
        set_vector(tables, bone, GIVEN + ROTATION, load(nodes.local, 3 * row + ROTATION))
    return True


@inline
def _finish(tables: Solvers, pose: Pose, nodes: Nodes, solver: Any) -> None:
    """Blend a solver's result with its input pose by its weight.

    A result that is not finite, as for a skeleton with zero scale, is discarded.
    """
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
            given = get_vector(tables, bone, GIVEN + field)
            value = load(nodes.local, 3 * row + field)
            if weight == 0:
                value = given
            elif weight < 1 and differs(given, value):
                value = slerp(given, value, weight) if field == ROTATION else lerp(given, value, weight)
            store(nodes.local, 3 * row + field, value)
        end_edit(pose, nodes, row)


@kernel
def solve(tables: Solvers, order: Ints1, pose: Pose, nodes: Nodes, first: int, end: int) -> None:
    """Run the solvers whose rows are `order[first:end]`, writing the local transforms of their bones.

    A solver is skipped if its weight is 0, or if any of its bones is simulated.
    """
    for index in order[first:end]:
        solver = tables.solvers[index]
        if solver["weight"] > 0 and _begin(tables, pose, nodes, solver):
            if solver["kind"] == TWO_BONE:
                solve_two_bone(tables, nodes, index, solver)
            elif solver["kind"] == LOOK_AT:
                solve_look_at(tables, nodes, index, solver)
            elif solver["kind"] == CHAIN:
                solve_chain(tables, nodes, index, solver)
            else:
                solve_feet(tables, nodes, solver)
            _finish(tables, pose, nodes, solver)
