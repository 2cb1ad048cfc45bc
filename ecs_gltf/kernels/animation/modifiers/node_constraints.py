"""The rotation, roll and aim constraints of VRMC_node_constraint."""

from typing import Annotated

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.animation.ik.bones import from_world, origin, rotation_between
from ecs_gltf.kernels.array_types import Floats3
from ecs_gltf.kernels.jit import kernel
from ecs_gltf.kernels.math.simd import load, vec
from ecs_gltf.kernels.math.vector import compose, conjugate, dot, normalize_or, rotate, slerp, splat
from ecs_gltf.kernels.scene.hierarchy import PARENT, POSITION, ROTATION, SCALE, Nodes, current_world
from ecs_gltf.kernels.scene.pose import Pose, edit_rotation

COPY, ROLL, AIM = range(3)
CONSTRAINT = np.dtype([("row", "i4"), ("source", "i4"), ("kind", "i4"), ("weight", "f4")])
REST, SOURCE_REST, AXIS = range(3)


@kernel
def constrain_nodes(
    constraints: Annotated[Array, CONSTRAINT], vectors: Floats3, pose: Pose, nodes: Nodes
) -> None:
    """Apply constraints in order, except to nodes that physics has. `vectors` is `(N, 3, 4)`."""
    for index in range(len(constraints)):
        constraint = constraints[index]
        row = constraint["row"]
        if nodes.simulated[row]:
            continue
        rest = load(vectors, 3 * index + REST)
        axis = load(vectors, 3 * index + AXIS)
        source = load(nodes.local, 3 * constraint["source"] + ROTATION)
        unrest = conjugate(load(vectors, 3 * index + SOURCE_REST))
        if constraint["kind"] == COPY:
            turn = compose(unrest, source)
        elif constraint["kind"] == ROLL:
            turn = compose(compose(conjugate(rest), compose(source, unrest)), rest)
            turn = normalize_or(axis * dot(turn, axis) + turn * vec(0, 0, 0, 1), vec(0, 0, 0, 1))
        else:
            point = origin(current_world(nodes, constraint["source"]))
            towards = from_world(nodes, nodes.links[row, PARENT], point) - load(
                nodes.local, 3 * row + POSITION
            )
            towards = rotate(conjugate(rest), towards)
            turn = rotation_between(axis * load(nodes.local, 3 * row + SCALE), towards, splat(0))
        edit_rotation(pose, nodes, row, slerp(rest, compose(rest, turn), constraint["weight"]))
