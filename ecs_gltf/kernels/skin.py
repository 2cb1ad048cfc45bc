"""Joint matrices and linear blend skinning, as in section 3.7.3 of the glTF 2.0 specification."""

from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.hierarchy import Nodes
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.matrix import Matrix, load_matrix, map_direction, map_point, multiply, store_matrix
from ecs_gltf.kernels.simd import Vec4, vec
from ecs_gltf.kernels.vector import cross, dot, splat, unit

SKIN = np.dtype(
    [
        ("stamp", "i8"),  # the newest stamp among its joints when its matrices were made
        ("joints", "i4"),  # where its rows begin in `joint_rows` and `joint_matrices`
        ("joint_count", "i4"),  # 0 for a free row
        ("inverse_binds", "i4"),
    ],
    align=True,
)


class Skins(NamedTuple):
    skins: Array  # SKIN
    joint_rows: Ints  # rows in the transform table
    joint_matrices: Floats  # (N, 4, 4) column-major, from bind space to world
    inverse_binds: Floats  # (N, 4, 4) column-major, shared by the instances of a prefab


@kernel
def update_joint_matrices(tables: Skins, count: int, nodes: Nodes) -> None:
    """Makes world x inverse bind for each of the first `count` skins that has a moved joint."""
    for skin in tables.skins[:count]:
        first, binds = skin["joints"], skin["inverse_binds"]
        rows = tables.joint_rows[first : first + skin["joint_count"]]
        made = skin["stamp"]
        for joint, row in enumerate(rows):
            if nodes.stamp[row] > made:
                matrix = multiply(
                    load_matrix(nodes.world, row), load_matrix(tables.inverse_binds, binds + joint)
                )
                store_matrix(tables.joint_matrices, first + joint, matrix)
                skin["stamp"] = max(skin["stamp"], nodes.stamp[row])


@inline
def _blended(matrices: Floats, joints: Ints, weights: Floats, vertex: int) -> Matrix:
    x = y = z = origin = splat(0)
    for i in range(joints.shape[1]):
        m, w = load_matrix(matrices, joints[vertex, i]), weights[vertex, i]
        x, y, z, origin = x + m[0] * w, y + m[1] * w, z + m[2] * w, origin + m[3] * w
    return x, y, z, origin


@inline
def _get(array: Floats, vertex: int) -> Vec4:
    return vec(array[vertex, 0], array[vertex, 1], array[vertex, 2], 0)


@inline
def _set(array: Floats, vertex: int, v: Vec4) -> None:
    array[vertex, 0], array[vertex, 1], array[vertex, 2] = v[0], v[1], v[2]


@kernel
def skin_positions(matrices: Floats, joints: Ints, weights: Floats, positions: Floats) -> None:
    """Takes `(V, 3)` positions from bind space to world, in place. `joints` is `(V, influences)`."""
    for vertex in range(len(positions)):
        matrix = _blended(matrices, joints, weights, vertex)
        _set(positions, vertex, map_point(matrix, _get(positions, vertex)))


@kernel
def skin_normals(matrices: Floats, joints: Ints, weights: Floats, normals: Floats) -> None:
    """As `skin_positions`, for normals: unit length, and perpendicular under any scale."""
    for vertex in range(len(normals)):
        x, y, z, origin = _blended(matrices, joints, weights, vertex)
        # Cofactors are the inverse transpose times the determinant, so only its sign is needed.
        cofactors = cross(y, z), cross(z, x), cross(x, y), origin
        normal = unit(map_direction(cofactors, _get(normals, vertex)), splat(0))
        _set(normals, vertex, normal * -1 if dot(cofactors[2], z) < 0 else normal)
