"""The blend that takes a ragdoll's nodes from their fallen pose back to their animation."""

from typing import Annotated

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Floats3
from ecs_gltf.kernels.jit import kernel
from ecs_gltf.kernels.math.simd import load, store
from ecs_gltf.kernels.math.vector import lerp, slerp
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, Nodes
from ecs_gltf.kernels.scene.pose import Pose, begin_edit, end_edit

RECOVERY = np.dtype([("entity", "i8"), ("row", "i8"), ("length", "f8"), ("elapsed", "f8")])  # of one node


@kernel
def blend_from_fallen(
    recoveries: Annotated[Array, RECOVERY], fallen: Floats3, pose: Pose, nodes: Nodes
) -> None:
    """Mix each node's `(3, 4)` fallen transform into its pose, by an eased share of the time left."""
    for index in range(len(recoveries)):
        row = recoveries[index]["row"]
        t = recoveries[index]["elapsed"] / recoveries[index]["length"]
        t = t * t * (3 - 2 * t)
        begin_edit(pose, nodes, row)
        position = lerp(load(fallen, 3 * index + POSITION), load(nodes.local, 3 * row + POSITION), t)
        rotation = slerp(load(fallen, 3 * index + ROTATION), load(nodes.local, 3 * row + ROTATION), t)
        store(nodes.local, 3 * row + POSITION, position)
        store(nodes.local, 3 * row + ROTATION, rotation)
        end_edit(pose, nodes, row)
