"""Turns nodes towards directions and points in world space."""

import math

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.array_types import Doubles2, Ints1
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.matrix import (
    Matrix,
    determinant,
    inverse_transform_direction,
    multiply,
    rotation_from_axes,
)
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec, widen
from ecs_gltf.kernels.math.vector import (
    any_perpendicular,
    compose,
    cross,
    from_axis_angle,
    length,
    normalize_or,
    reject,
    splat,
)
from ecs_gltf.kernels.scene.hierarchy import PARENT, ROTATION, Hierarchy, current_world, local_matrix

_FACING = 3e-7  # radians: float32 cannot get nearer
_PARALLEL = 1e-6  # the sine below which `up` says nothing about a camera's roll


@routine
def turn_in_world(local: Floats, row: int, parent_to_world: Matrix, axis: Vec4, angle: float) -> None:
    """Turn a row about a world-space axis, unless its parent has no volume. The caller marks it dirty."""
    size = determinant(parent_to_world)
    if size:
        # A mirror reverses a turn.
        own_axis = normalize_or(inverse_transform_direction(parent_to_world, axis), splat(0))
        before = load(local, 3 * row + ROTATION)
        turn = from_axis_angle(own_axis, angle if size > 0 else -angle)
        store(local, 3 * row + ROTATION, normalize_or(compose(turn, before), before))


@inline
def face_along(tree: Hierarchy, row: int, x: float, z: float, max_turn: float) -> bool:
    """Turn a row's +Z about the vertical towards a level direction, and return whether it has turned."""
    parent_to_world = current_world(tree, widen(tree.links[row, PARENT]))
    front = multiply(parent_to_world, local_matrix(tree.local, row))[2]
    if not (front[0] or front[2]):
        front = vec(0, 0, 1, 0)
    turn = math.atan2(x * front[2] - z * front[0], x * front[0] + z * front[2])
    if not (x or z) or abs(turn) < _FACING:
        return False
    turn_in_world(tree.local, row, parent_to_world, vec(0, 1, 0, 0), min(max(turn, -max_turn), max_turn))
    tree.dirty[row] = True
    return True


@table_kernel
def face(tree: Hierarchy, row: int, x: float, z: float, max_turn: float) -> bool:
    return face_along(tree, row, x, z, max_turn)


@table_kernel
def face_many(tree: Hierarchy, rows: Ints1, turns: Doubles2) -> None:
    """As `face`, for a row of `turns` each: a direction, and then `max_turn`."""
    for at in range(len(rows)):
        face_along(tree, widen(rows[at]), turns[at, 0], turns[at, 2], turns[at, 3])


@table_kernel
def look_at(
    tree: Hierarchy, row: int, x: float, y: float, z: float, up_x: float, up_y: float, up_z: float
) -> None:
    """Turn a row's -Z to a point, with its +Y as near to an upward direction as that allows."""
    parent_to_world = current_world(tree, widen(tree.links[row, PARENT]))
    at = multiply(parent_to_world, local_matrix(tree.local, row))[3]
    back = inverse_transform_direction(parent_to_world, vec(at[0] - x, at[1] - y, at[2] - z, 0))
    back = normalize_or(back, splat(0))
    if length(back):
        up = normalize_or(inverse_transform_direction(parent_to_world, vec(up_x, up_y, up_z, 0)), splat(0))
        right = cross(up, back)
        right = right if length(right) > _PARALLEL else reject(vec(1, 0, 0, 0), back)
        right = right if length(right) > _PARALLEL else any_perpendicular(back)
        store(tree.local, 3 * row + ROTATION, rotation_from_axes(right, cross(back, right)))
        tree.dirty[row] = True
