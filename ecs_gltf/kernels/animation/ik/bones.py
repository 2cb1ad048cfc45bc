"""The IK solvers' tables, and the operations by which solvers move a bone.

A solver works in the space of its top bone's parent, and measures against its own bones' lengths.
So neither the scale above it nor its place in the world changes the result.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Floats2, Floats3
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import (
    Matrix,
    determinant,
    identity,
    inverse_transform_direction,
    multiply,
    rotation_from_axes,
)
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec
from ecs_gltf.kernels.math.vector import (
    any_perpendicular,
    compose,
    cross,
    dot,
    from_axis_angle,
    length,
    normalize_or,
    reject,
    splat,
)
from ecs_gltf.kernels.scene.hierarchy import (
    NONE,
    PARENT,
    POSITION,
    ROTATION,
    SCALE,
    Nodes,
    current_world,
    local_matrix,
)

TWO_BONE, LOOK_AT, CHAIN, FEET = range(4)
FREE, HINGE, BALL = range(3)
SOLVER = np.dtype(
    [
        ("weight", "f8"),
        ("max_yaw", "f8"),
        ("max_pitch", "f8"),
        ("fitting", "f8"),  # for FEET, its component's weight; its own is whether it has work to do
        ("reach", "f8"),  # for FEET, as a fraction of `leg`
        ("leg", "f8"),  # a length in the space of `model`
        ("model", "i4"),  # a transform row
        ("kind", "i4"),
        # Its first row in `bones`. Top first; for FEET the pelvis, then each thigh, shin and foot.
        ("bones", "i4"),
        ("bone_count", "i4"),
        ("target", "i4"),  # a transform row, or NONE for the point among its vectors
        ("pole", "i4"),
        ("has_pole", "?"),
        ("align", "?"),
    ],
    align=True,
)
# A solver's vectors: two points in the world, and two directions in its last bone's space.
TARGET, POLE, FORWARD, UP = range(4)
BASE = 4  # for FEET, where its model was in the last frame, with a last lane of 0 if it did not run
SOLVER_VECTORS = 5
BONE = np.dtype(
    [
        ("least", "f8"),  # radians: the range of a hinge's angle, or of a ball's twist
        ("most", "f8"),
        ("swing", "f8"),  # radians: the half angle of a ball's cone
        ("row", "i4"),
        ("limit", "i4"),
        ("stops", "i4"),
        ("stop_count", "i4"),
    ],
    align=True,
)
# A bone's vectors.
REST = 0  # the local rotation that its limit is measured from
AXIS = 1  # its hinge or twist axis, in its own space
SHIFT = 2  # foot placement's offset, in world space
TILT = 3  # foot placement's rotation, in world space
BEST = 4  # its local rotation in the best pose that the chain solver has found
GIVEN = 5  # its local position and rotation before solving
FRAME = 7  # a scratch matrix
SOLE = 11  # from a foot's ankle to its toe in its own space, and the ankle's height at rest
WANTED = 12  # the normal of a foot's ground, and its height
NORMAL = 13  # that normal, smoothed
FOOTING = 14  # that height smoothed, and as it last was
BONE_VECTORS = 15


class Solvers(NamedTuple):
    """The columns of the IK tables: the solvers, the bones that they move, and those bones' swing stops."""

    solvers: Annotated[Array, SOLVER]
    aims: Floats3  # (N, SOLVER_VECTORS, 4)
    bones: Annotated[Array, BONE]
    vectors: Floats3  # (N, BONE_VECTORS, 4)
    stops: Floats2  # (N, 4) planes, as in `SwingLimit`


@inline
def get_vector(tables: Solvers, bone: int, which: int) -> Vec4:
    """Return one of a bone's vectors, such as REST or AXIS."""
    return load(tables.vectors, BONE_VECTORS * bone + which)


@inline
def set_vector(tables: Solvers, bone: int, which: int, value: Vec4) -> None:
    store(tables.vectors, BONE_VECTORS * bone + which, value)


@inline
def origin(m: Matrix) -> Vec4:
    """Return a matrix's translation, with 0 in its last lane."""
    return m[3] * vec(1, 1, 1, 0)


@routine
def to_ancestor(nodes: Nodes, row: int, ancestor: int) -> Matrix:
    """Return the matrix from a transform row's space to that of `ancestor`, which may be the row itself."""
    matrix = identity()
    while row != ancestor and row != NONE:
        matrix = multiply(local_matrix(nodes.local, row), matrix)
        row = nodes.links[row, PARENT]
    return matrix


@routine
def from_world(nodes: Nodes, row: int, point: Vec4) -> Vec4:
    """Transform a world-space point into a transform row's space."""
    world = current_world(nodes, row)
    return inverse_transform_direction(world, point - origin(world))


@routine
def aim_point(tables: Solvers, nodes: Nodes, solver: int, which: int, row: int) -> Vec4:
    """Return a solver's TARGET or POLE in world space: the origin of `row`, or for NONE, its stored point."""
    return (
        load(tables.aims, SOLVER_VECTORS * solver + which)
        if row == NONE
        else origin(current_world(nodes, row))
    )


@routine
def angle_about(start: Vec4, end: Vec4, axis: Vec4) -> float:
    """Return the radians about a unit axis that turn `start` nearest to `end`; 0 if either is on the axis."""
    a = reject(normalize_or(start, splat(0)), axis)
    b = reject(normalize_or(end, splat(0)), axis)
    return math.atan2(dot(cross(a, b), axis), dot(a, b)) if min(length(a), length(b)) > 1e-4 else 0.0


@routine
def rotation_between(start: Vec4, end: Vec4, spare_axis: Vec4) -> Vec4:
    """Return the shortest rotation from `start` to `end`; if opposite, about an axis near `spare_axis`."""
    a = normalize_or(start, splat(0))
    b = normalize_or(end, splat(0))
    normal = cross(a, b)
    cosine = dot(a, b)
    if cosine > -0.9:  # All but the widest turns need no trigonometry.
        return normalize_or(normal + vec(0, 0, 0, 1 + cosine), vec(0, 0, 0, 1))
    sine = length(normal)
    if sine < 1e-5:
        normal = reject(spare_axis, a)
        normal = normal if length(normal) > 1e-3 else any_perpendicular(a)
    axis = normalize_or(reject(normal, a), vec(1, 0, 0, 0))
    return from_axis_angle(axis, math.atan2(sine, cosine))


@routine
def rotate_bone(nodes: Nodes, row: int, parent: Matrix, rotation: Vec4) -> None:
    """Rotate a bone about its origin. `parent` is the matrix from its parent's space to `rotation`'s."""
    vector = rotation * vec(1, 1, 1, 0)
    axis = normalize_or(inverse_transform_direction(parent, vector), splat(0))
    local = axis * math.copysign(length(vector), determinant(parent)) + rotation * vec(0, 0, 0, 1)
    before = load(nodes.local, 3 * row + ROTATION)
    store(nodes.local, 3 * row + ROTATION, normalize_or(compose(local, before), before))
    nodes.dirty[row] = True


@routine
def set_world_axes(nodes: Nodes, row: int, x_axis: Vec4, y_axis: Vec4) -> None:
    """Rotate a bone to point its Y along `y_axis` and its X nearest to `x_axis`, both in world space."""
    parent_to_world = current_world(nodes, nodes.links[row, PARENT])
    scale = load(nodes.local, 3 * row + SCALE)
    x = inverse_transform_direction(parent_to_world, x_axis) * scale[0]
    y = inverse_transform_direction(parent_to_world, y_axis) * scale[1]
    store(nodes.local, 3 * row + ROTATION, rotation_from_axes(x, y))
    nodes.dirty[row] = True


@routine
def set_world_position(nodes: Nodes, row: int, point: Vec4) -> None:
    """Move a bone's origin to a world-space point."""
    store(nodes.local, 3 * row + POSITION, from_world(nodes, nodes.links[row, PARENT], point))
    nodes.dirty[row] = True


@inline
def bone_row(tables: Solvers, solver: Any, index: int) -> int:
    """Return the transform row of a solver's `index`-th bone."""
    row: int = tables.bones[solver["bones"] + index]["row"]
    return row
