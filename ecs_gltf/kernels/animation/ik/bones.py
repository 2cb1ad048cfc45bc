"""The solvers' tables, and the ways in which they move a bone.

A solver works in the space of its top bone's parent, and measures against its own bones' lengths.
So neither the scale above it nor its place in the world changes the result.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Floats2, Floats3
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import Matrix, determinant, identity, multiply, rotation_of, unmap_direction
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec
from ecs_gltf.kernels.math.vector import about, compose, cross, dot, length, splat, unit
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
        ("kind", "i4"),
        ("bones", "i4"),  # top first; for FEET the pelvis, and then thigh, shin and foot of each leg
        ("bone_count", "i4"),
        ("target", "i4"),  # a transform row, or NONE for the point among its vectors
        ("pole", "i4"),
        ("has_pole", "?"),
        ("align", "?"),
    ],
    align=True,
)
# A solver's vectors: two points in the world, and two directions in its last bone's space.
TARGET, POLE, FORWARD, UP, SOLVER_VECTORS = range(5)
BONE = np.dtype(
    [
        ("least", "f8"),  # of a hinge's angle, or of a ball's twist
        ("most", "f8"),
        ("swing", "f8"),
        ("row", "i4"),
        ("limit", "i4"),
        ("stops", "i4"),
        ("stop_count", "i4"),
        ("solved", "?"),  # its node holds a solver's work, which is to be taken off again
    ],
    align=True,
)
# A bone's vectors. GIVEN and WRITTEN are each a position and then a rotation; FRAME is a matrix.
REST = 0
AXIS = 1
SHIFT = 2
TILT = 3
BEST = 4
GIVEN = 5
WRITTEN = 7
FRAME = 9
BONE_VECTORS = 13


class Solvers(NamedTuple):
    solvers: Annotated[Array, SOLVER]
    aims: Floats3  # (N, SOLVER_VECTORS, 4)
    bones: Annotated[Array, BONE]
    vectors: Floats3  # (N, BONE_VECTORS, 4)
    stops: Floats2  # (N, 4) as `stops_of` gives them


@inline
def get(tables: Solvers, bone: int, which: int) -> Vec4:
    return load(tables.vectors, BONE_VECTORS * bone + which)


@inline
def put(tables: Solvers, bone: int, which: int, value: Vec4) -> None:
    store(tables.vectors, BONE_VECTORS * bone + which, value)


@inline
def origin(m: Matrix) -> Vec4:
    return m[3] * vec(1, 1, 1, 0)


@routine
def relative(nodes: Nodes, row: int, above: int) -> Matrix:
    """From a row's space to that of an ancestor, or of itself."""
    matrix = identity()
    while row != above and row != NONE:
        matrix = multiply(local_matrix(nodes.local, row), matrix)
        row = nodes.links[row, PARENT]
    return matrix


@routine
def from_world(nodes: Nodes, row: int, point: Vec4) -> Vec4:
    """A point of the world, in a row's space."""
    world = current_world(nodes, row)
    return unmap_direction(world, point - origin(world))


@routine
def aim_of(tables: Solvers, nodes: Nodes, solver: int, which: int, row: int) -> Vec4:
    """In the world."""
    return (
        load(tables.aims, SOLVER_VECTORS * solver + which)
        if row == NONE
        else origin(current_world(nodes, row))
    )


@inline
def across(v: Vec4, axis: Vec4) -> Vec4:
    """The part of `v` that is square to a unit axis."""
    return v - axis * dot(v, axis)


@inline
def any_across(axis: Vec4) -> Vec4:
    return unit(cross(axis, vec(1, 0, 0, 0) if abs(axis[0]) < 0.9 else vec(0, 1, 0, 0)), vec(0, 0, 1, 0))


@routine
def angle_about(start: Vec4, end: Vec4, axis: Vec4) -> float:
    """The turn about a unit axis that takes `start` nearest to `end`; 0 if either lies along it."""
    a = across(unit(start, splat(0)), axis)
    b = across(unit(end, splat(0)), axis)
    return math.atan2(dot(cross(a, b), axis), dot(a, b)) if min(length(a), length(b)) > 1e-4 else 0.0


@routine
def between(start: Vec4, end: Vec4, spare_axis: Vec4) -> Vec4:
    """The shortest turn from one direction to another. If they are opposite, it is near `spare_axis`."""
    a = unit(start, splat(0))
    b = unit(end, splat(0))
    normal = cross(a, b)
    cosine = dot(a, b)
    sine = length(normal)
    if cosine < 0 and sine < 1e-5:
        normal = across(spare_axis, a)
        normal = normal if length(normal) > 1e-3 else any_across(a)
    return about(
        unit(across(normal, a), vec(1, 0, 0, 0)), math.atan2(sine, cosine) if sine or cosine else 0.0
    )


@routine
def turn(nodes: Nodes, row: int, parent: Matrix, rotation: Vec4) -> None:
    """Turns a bone about its origin. `parent` takes its parent's space to the one that `rotation` is in."""
    vector = rotation * vec(1, 1, 1, 0)
    axis = unit(unmap_direction(parent, vector), splat(0))
    local = axis * math.copysign(length(vector), determinant(parent)) + rotation * vec(0, 0, 0, 1)
    before = load(nodes.local, 3 * row + ROTATION)
    store(nodes.local, 3 * row + ROTATION, unit(compose(local, before), before))
    nodes.dirty[row] = True


@routine
def orient(nodes: Nodes, row: int, x_axis: Vec4, y_axis: Vec4) -> None:
    """Points a bone's axes along directions in the world."""
    above = current_world(nodes, nodes.links[row, PARENT])
    scale = load(nodes.local, 3 * row + SCALE)
    x = unmap_direction(above, x_axis) * scale[0]
    y = unmap_direction(above, y_axis) * scale[1]
    store(nodes.local, 3 * row + ROTATION, rotation_of(x, y))
    nodes.dirty[row] = True


@routine
def place(nodes: Nodes, row: int, point: Vec4) -> None:
    """Puts a bone's origin at a point of the world."""
    store(nodes.local, 3 * row + POSITION, from_world(nodes, nodes.links[row, PARENT], point))
    nodes.dirty[row] = True


@inline
def row_of(tables: Solvers, solver: Any, index: int) -> int:
    row: int = tables.bones[solver["bones"] + index]["row"]
    return row
