"""Affine matrices as four `Vec4` columns. Tables hold them column-major, as OpenGL does."""

from typing import TypeAlias

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.math.simd import Vec4, load, vec
from ecs_gltf.kernels.math.vec4_pairs import duplicate, join, left, right, splat_lane, store_pair
from ecs_gltf.kernels.math.vector import cross, dot, length, normalize_or, splat

Matrix: TypeAlias = tuple[Vec4, Vec4, Vec4, Vec4]


@inline
def identity() -> Matrix:
    return vec(1, 0, 0, 0), vec(0, 1, 0, 0), vec(0, 0, 1, 0), vec(0, 0, 0, 1)


@inline
def load_matrix(table: Floats, row: int) -> Matrix:
    """Return the matrix in a row of an `(N, 4, 4)` column-major table."""
    at = 4 * row
    return load(table, at), load(table, at + 1), load(table, at + 2), load(table, at + 3)


@inline
def store_matrix(table: Floats, row: int, m: Matrix) -> None:
    store_pair(table, 4 * row, join(m[0], m[1]))
    store_pair(table, 4 * row + 2, join(m[2], m[3]))


@inline
def transform_direction(m: Matrix, v: Vec4) -> Vec4:
    return m[0] * v[0] + m[1] * v[1] + m[2] * v[2]


@inline
def transform_point(m: Matrix, v: Vec4) -> Vec4:
    return m[3] + m[0] * v[0] + m[1] * v[1] + m[2] * v[2]


@inline
def multiply(a: Matrix, b: Matrix) -> Matrix:
    """Return the product `a * b` of two affine matrices, computed two columns at a time."""
    x = duplicate(a[0])
    y = duplicate(a[1])
    z = duplicate(a[2])
    front = join(b[0], b[1])
    back = join(b[2], b[3])
    front = x * splat_lane(front, 0) + y * splat_lane(front, 1) + z * splat_lane(front, 2)
    back = join(splat(0), a[3]) + x * splat_lane(back, 0) + y * splat_lane(back, 1) + z * splat_lane(back, 2)
    return left(front), right(front), left(back), right(back)


@inline
def from_trs(position: Vec4, q: Vec4, scale: Vec4) -> Matrix:
    """Return the matrix translation * rotation * scale, where the rotation `q` is a unit quaternion."""
    yxw = vec(q[1], q[0], q[3], q[2])
    zwx = vec(q[2], q[3], q[0], q[1])
    wzy = vec(q[3], q[2], q[1], q[0])
    xy = (
        join(vec(1, 0, 0, 0), vec(0, 1, 0, 0))
        + duplicate(yxw) * join(vec(-2, 2, -2, 0), vec(2, -2, 2, 0)) * join(splat(q[1]), splat(q[0]))
        + join(zwx, wzy) * join(vec(-2, 2, 2, 0), vec(-2, -2, 2, 0)) * duplicate(splat(q[2]))
    ) * join(splat(scale[0]), splat(scale[1]))
    z = vec(0, 0, 1, 0) + zwx * vec(2, -2, -2, 0) * q[0] + wzy * vec(2, 2, -2, 0) * q[1]
    return left(xy), right(xy), z * scale[2], vec(position[0], position[1], position[2], 1)


@inline
def determinant(m: Matrix) -> float:
    return dot(cross(m[0], m[1]), m[2])


@inline
def inverse_transform_direction(m: Matrix, v: Vec4) -> Vec4:
    """Return the direction that an invertible matrix transforms to `v`, by Cramer's rule."""
    solved = vec(dot(cross(m[1], m[2]), v), dot(cross(m[2], m[0]), v), dot(cross(m[0], m[1]), v), 0)
    return solved * (1 / determinant(m))


@inline
def rotation_from_axes(x_axis: Vec4, y_axis: Vec4) -> Vec4:
    """Return the quaternion that points Y along `y_axis`, and X as near to `x_axis` as that allows."""
    y = normalize_or(y_axis, vec(0, 1, 0, 0))
    z = normalize_or(cross(normalize_or(x_axis, vec(1, 0, 0, 0)), y), vec(0, 0, 1, 0))
    x = cross(y, z)
    # Each form is the quaternion times one of its components: take one that is far from zero.
    if x[0] + y[1] + z[2] > 0:
        q = vec(y[2] - z[1], z[0] - x[2], x[1] - y[0], 1 + x[0] + y[1] + z[2])
    elif x[0] >= y[1] and x[0] >= z[2]:
        q = vec(1 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2], y[2] - z[1])
    elif y[1] >= z[2]:
        q = vec(x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1], z[0] - x[2])
    else:
        q = vec(z[0] + x[2], y[2] + z[1], 1 - x[0] - y[1] + z[2], x[1] - y[0])
    return normalize_or(q, vec(0, 0, 0, 1))


@inline
def to_trs(m: Matrix) -> tuple[Vec4, Vec4, Vec4]:
    """Decompose a matrix into position, rotation and scale. A mirror negates the scale's X; shear is lost."""
    mirror = -1 if determinant(m) < 0 else 1
    scale = vec(length(m[0]) * mirror, length(m[1]), length(m[2]), 0)
    return m[3] * vec(1, 1, 1, 0), rotation_from_axes(m[0] * mirror, m[1]), scale
