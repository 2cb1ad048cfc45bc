"""The blend that takes a ragdoll's nodes from their fallen pose back to their animation."""

from typing import Annotated

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Doubles1, Doubles2, Floats3, Ints1
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.matrix import (
    Matrix,
    determinant,
    from_trs,
    identity,
    inverse_transform_direction,
    multiply,
)
from ecs_gltf.kernels.math.simd import load, store, vec, widen
from ecs_gltf.kernels.math.vector import lerp, slerp
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, ROTATION, SCALE, Nodes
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


@inline
def _to_root(nodes: Nodes, row: int, root: int) -> Matrix:
    """Return the matrix from a node's space to its root's, by the local transforms as they are now."""
    matrix = identity()
    while row != root and row != NONE:
        at = 3 * row
        local = from_trs(
            load(nodes.local, at + POSITION), load(nodes.local, at + ROTATION), load(nodes.local, at + SCALE)
        )
        matrix = multiply(local, matrix)
        row = widen(nodes.links[row, PARENT])
    return matrix


@kernel
def measure_places(bones: Ints1, root: int, nodes: Nodes, places: Doubles2) -> None:
    """Write the `(N, 3)` positions of some bones, in their root's space."""
    for at in range(len(bones)):
        place = _to_root(nodes, widen(bones[at]), root)[3]
        places[at, 0] = place[0]
        places[at, 1] = place[1]
        places[at, 2] = place[2]


@kernel
def shift_bones(tops: Ints1, root: int, shift: Doubles1, pose: Pose, nodes: Nodes) -> None:
    """Move some bones, with all below them, by a vector in their root's space."""
    for top in tops:
        above = _to_root(nodes, widen(nodes.links[top, PARENT]), root)
        if determinant(above) != 0:
            at = 3 * widen(top) + POSITION
            moved = inverse_transform_direction(above, vec(shift[0], shift[1], shift[2], 0))
            begin_edit(pose, nodes, widen(top))
            store(nodes.local, at, load(nodes.local, at) + moved)
            end_edit(pose, nodes, widen(top))
