"""Joint matrices and linear blend skinning, as in section 3.7.3 of the glTF 2.0 specification."""

from typing import Annotated, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.array_types import Floats2, Floats3, Given, Ints1, Ints2, Longs1
from ecs_gltf.kernels.jit import inline, kernel, table_kernel
from ecs_gltf.kernels.math.matrix import Matrix, load_matrix, multiply, store_matrix, transform_point
from ecs_gltf.kernels.math.simd import PREFETCH_ROWS, Vec4, prefetch, unsigned, vec
from ecs_gltf.kernels.math.vec4_pairs import duplicate, left, load_pair, right
from ecs_gltf.kernels.math.vector import cross, dot, splat

SKIN = np.dtype(
    [
        ("stamp", "i8"),  # the newest stamp among its joints when its matrices were made
        ("joints", "i4"),  # where its rows begin in `joint_rows` and `joint_matrices`
        ("joint_count", "i4"),  # 0 for a free row
        ("inverse_binds", "i4"),
        ("dual_quaternion", "?"),
    ],
    align=True,
)


class Skins(NamedTuple):
    """The columns of the skin table, with each skin's joints and matrices."""

    skins: Annotated[Array, SKIN]
    joint_rows: Ints1  # rows in the transform table
    joint_matrices: Floats3  # (N, 4, 4) column-major, from bind space to world
    inverse_binds: Floats3  # (N, 4, 4) column-major, shared by the instances of a prefab


@table_kernel
def update_joint_matrices(tables: Skins, world: Floats3, stamps: Longs1, first: int, end: int) -> None:
    """Recompute world * inverse bind for each joint that has moved, in skins `first:end`."""
    for index in range(first, end):
        skin = tables.skins[unsigned(index)]
        joints = skin["joints"]
        binds = skin["inverse_binds"]
        computed_at = newest = skin["stamp"]
        for joint in range(skin["joint_count"]):
            row = tables.joint_rows[unsigned(joints + joint)]
            stamp = stamps[unsigned(row)]
            if stamp > computed_at:
                prefetch(world, row + PREFETCH_ROWS)
                prefetch(tables.joint_matrices, joints + joint + PREFETCH_ROWS)
                matrix = multiply(load_matrix(world, row), load_matrix(tables.inverse_binds, binds + joint))
                store_matrix(tables.joint_matrices, joints + joint, matrix)
                newest = max(newest, stamp)
        skin["stamp"] = newest


@inline
def _weighted_sum(matrices: Floats, joints: Ints, weights: Floats, vertex: int, count: int) -> Matrix:
    """Return the weighted sum of the matrices of a vertex's first `count` joints."""
    front = back = duplicate(splat(0))
    for i in range(count):
        at = 4 * joints[unsigned(vertex), i]
        weight = splat(weights[unsigned(vertex), i])
        both = duplicate(weight)
        front = front + load_pair(matrices, at) * both
        back = back + load_pair(matrices, at + 2) * both
    return left(front), right(front), left(back), right(back)


@inline
def _skinning_matrix(matrices: Floats, joints: Ints, weights: Floats, vertex: int) -> Matrix:
    """Return a vertex's skinning matrix, from bind space to world space."""
    if joints.shape[1] == 4:  # Nearly always, and a constant lets the sum be unrolled.
        return _weighted_sum(matrices, joints, weights, vertex, 4)
    return _weighted_sum(matrices, joints, weights, vertex, joints.shape[1])


@inline
def _get(array: Floats, vertex: int) -> Vec4:
    at = unsigned(vertex)
    return vec(array[at, 0], array[at, 1], array[at, 2], 0)


@inline
def _set(array: Floats, vertex: int, v: Vec4) -> None:
    at = unsigned(vertex)
    array[at, 0] = v[0]
    array[at, 1] = v[1]
    array[at, 2] = v[2]


@kernel
def skin_positions(
    matrices: Given[Floats3], joints: Given[Ints2], weights: Given[Floats2], positions: Floats2
) -> None:
    """Skin `(V, 3)` positions from bind space to world space in place. `joints` is `(V, influences)`."""
    for vertex in range(len(positions)):
        matrix = _skinning_matrix(matrices, joints, weights, vertex)
        _set(positions, vertex, transform_point(matrix, _get(positions, vertex)))


@inline
def _normalize(vectors: Floats) -> None:
    """Normalize `(V, 3)` vectors in place. A separate scalar pass measures quicker than `normalize_or`."""
    flat = vectors.flat
    for vertex in range(len(vectors)):
        x = flat[3 * vertex]
        y = flat[3 * vertex + 1]
        z = flat[3 * vertex + 2]
        size = np.sqrt(x * x + y * y + z * z)
        factor = (
            np.float32(1) / size
            if (size > np.float32(1e-18)) & (size < np.float32(np.inf))
            else np.float32(0)
        )
        flat[3 * vertex] = x * factor
        flat[3 * vertex + 1] = y * factor
        flat[3 * vertex + 2] = z * factor


@kernel
def skin_normals(
    matrices: Given[Floats3], joints: Given[Ints2], weights: Given[Floats2], normals: Floats2
) -> None:
    """Skin `(V, 3)` normals in place, keeping them at unit length and perpendicular under any scale."""
    for vertex in range(len(normals)):
        x, y, z, _ = _skinning_matrix(matrices, joints, weights, vertex)
        normal = _get(normals, vertex)
        # Cofactors are the inverse transpose times the determinant, so only its sign is needed.
        xy_normal = cross(x, y)
        turned = cross(y * normal[0] - x * normal[1], z) + xy_normal * normal[2]
        _set(normals, vertex, turned * -1 if dot(xy_normal, z) < 0 else turned)
    _normalize(normals)
