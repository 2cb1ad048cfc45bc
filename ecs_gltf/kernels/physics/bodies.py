"""The body table. A body's frame is at its centre of mass, with its node's rotation and no scale."""

from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.kernels.array_types import Doubles2, Floats3, Floats4
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.math.matrix import (
    Matrix,
    determinant,
    from_trs,
    inverse_transform_direction,
    to_trs,
    transform_direction,
)
from ecs_gltf.kernels.math.simd import Vec4, load, minimum, store, vec
from ecs_gltf.kernels.math.vector import absolute, dot, rotate, splat


class State(IntEnum):
    """A body's status in the physics engine. Only `PhysicsWorld` changes it."""

    FREE = 0  # The row is not in use.
    ABSENT = 1  # It is scaled to nothing, is switched off, or waits to be built.
    PARKED = 2  # It follows its node outside the engine, since no dynamic body is near.
    FOLLOWING = 3  # It follows its node inside the engine.
    WELDED = 4  # Its shapes belong to another body.
    AWAKE = 5
    ASLEEP = 6


# The same as plain numbers, which is how kernels and numpy compare them quickly.
FREE, ABSENT, PARKED, FOLLOWING, WELDED, AWAKE, ASLEEP = map(int, State)
# A body's `motion`.
STATIC, KINEMATIC, DYNAMIC = range(3)
# A body's collision `layer`, which applies besides its groups. GHOST collides with nothing, CHARACTER is a
# character's kinematic body or bone, FALLEN is a fallen ragdoll's bone or a dropped body, and PROP
# is any other dynamic body.
GHOST, SCENERY, CHARACTER, PROP, FALLEN, TRIGGER = range(6)
# The bits of a body's `traits`, by which queries skip it.
BONE = 1
CONTROLLER = 2
INTANGIBLE = 4
IGNORED_BY_QUERIES = 8
# What `write_poses` writes: nothing; a rotation; that, and a position on its `partner` node; a whole pose;
# or a whole pose, after moving the `partner` node along below the body.
NOTHING, ROTATION_ONLY, PINNED, POSE, POSE_AND_ROOT = range(5)
# Whether a kinematic body is moved once a frame, or by a FIXED system once a step.
BY_FRAME = 1
BY_STEP = 2
BY_EITHER = 3
# What `observe` reports.
MOVED = 1
EDITED = 2
RESCALED = 4

# The pairs of vectors in a row of `state`: a position and a rotation in world space, unless noted.
SEEN = 0  # where its node last put it
LAST_FRAME = 2  # where it was a frame before
PREVIOUS = 4  # where the engine had it one reading before
CURRENT = 6  # where the engine has it now
RESTING = 8  # where it was when it last moved too far to be at rest
VELOCITY = 10  # linear and angular
RAW_VELOCITY = 12  # the same, without teleports filtered out
WRITTEN = 14  # the node's local transform as `write_poses` left it
SCALES = 16  # the node's world scale as last seen, and as the shapes were built for
CORRECTION = 18  # from where the engine started it to where its node was: in the world, and in its own frame
BOUNDS = 20  # its centre in its node's unscaled frame, and its half extents about that
DRIVEN = 22  # its frame in the unscaled frame of the node that it drives
PARTNER = 24  # the place that `PINNED` or `POSE_AND_ROOT` keeps; and the driven node's world scale
STATE_VECTORS = 26

# The vectors in a row of `marks`, which is all that a pass over a crowd has to read.
CENTRE = 0  # in the world; always current
EXTENT = 1  # half the size of a box around it, along the world's axes
LOCAL_CENTRE = 2  # a bone's, in its node's space
SIZE = 3  # two numbers that change if a bone's world scale does
MARKS = 4
TRAIL = 3  # frames: enough for a velocity, and to tell if that is a teleport

BODY = np.dtype(
    [
        ("stamp", "i8"),  # its node's stamp when last observed
        ("entity", "i4"),
        ("node", "i4"),  # its row in the transform table
        ("reach", "f4"),  # metres from its centre to its furthest point
        ("speed", "f4"),  # its speed in m/s, including teleports
        ("state", "u1"),
        ("motion", "u1"),
        ("layer", "u1"),
        ("traits", "u1"),
        ("trailed", "u1"),  # how many frames of a parked bone are in `trail` and nowhere else
        ("head", "u1"),  # the index in `trail` of the newest frame
        ("stirred", "?"),  # a parked bone has moved since that frame
        ("behind", "?"),  # its `state` row is out of date until `catch_up`
        ("clock", "u1"),  # BY_FRAME or BY_STEP: which last moved it
        ("moving", "?"),  # it is kinematic, and may have moved or stopped since the last frame
        ("fresh", "?"),  # it has not yet been checked against sleeping bodies
        ("unposed", "?"),  # `write_poses` must write it although it sleeps
        ("groups", "i4"),
        ("mask", "i4"),
        ("first_shape", "i4"),
        ("shape_count", "i4"),
        ("owner", "i4"),  # the entity that triggers name for it
        ("owner_node", "i4"),
        ("depth", "i4"),  # greater than that of its node's ancestors, and of what it hangs from
        ("driven", "i4"),  # the node that `write_poses` writes: its own, or its instance's root
        ("partner", "i4"),  # a node, for `PINNED` and `POSE_AND_ROOT`
        ("first", "i4"),  # the first body of its articulation
        ("next", "i4"),  # the next body that it is jointed with, or NONE
        ("last_inside", "i4"),  # the owner last found in a trigger, which spares the rest of its bones
        ("mass", "f4"),
        ("length", "f4"),  # metres: its articulation's length, end to end
        ("fade", "f4"),  # from 1 to 0: how much of CORRECTION is left
        ("calm_for", "f4"),  # seconds near RESTING; or if it is kinematic, with no dynamic body near
        ("slow_for", "f4"),  # seconds since it last moved at more than a creep
        ("writes", "u1"),
        ("powered", "?"),  # its drives keep it awake
        ("may_sleep", "?"),  # the engine may put it to sleep
        ("grounded", "?"),  # it is a controller's, which stands on something
    ],
    align=True,
)

# The columns of a row of `Shapes`. A shape is all that is within RADIUS of a box with HALF extents, of
# the hull of `points[START:END]`, or if it has a TREE, of the triangles there.
# `Convex` says how a cylinder is written.
AT = 0
TURN = 3
HALF = 7
RADIUS = 10
START = 11
END = 12
TREE = 13  # the row of its root in `trees`, or NONE
SHAPE_COLUMNS = 14

RESCALE = 0.005  # a shape is rebuilt when it is this much too large or small


class Shapes(NamedTuple):
    """The shapes of all bodies."""

    rows: Doubles2  # (S, SHAPE_COLUMNS) in their body's frame
    points: Doubles2  # (P, 3) in their shape's frame
    trees: Floats3  # (T, NODE_VECTORS, 4) over the triangles of each mesh, and over the bodies


class Bodies(NamedTuple):
    """The body table, with the shapes that its rows refer to."""

    bodies: Annotated[Array, BODY]
    state: Floats3  # (N, STATE_VECTORS, 4)
    marks: Floats3  # (N, MARKS, 4)
    trail: Floats4  # (N, TRAIL, 3, 4) a parked bone's X axis, with the frame's length in w; Y axis; centre
    shapes: Shapes


@inline
def get_pair(state: Floats, body: int, pair: int) -> tuple[Vec4, Vec4]:
    """Return two adjacent vectors of a body's `state` row, such as the position and rotation at CURRENT."""
    return load(state, STATE_VECTORS * body + pair), load(state, STATE_VECTORS * body + pair + 1)


@inline
def set_pair(state: Floats, body: int, pair: int, first: Vec4, second: Vec4) -> None:
    """Write two adjacent vectors of a body's `state` row."""
    store(state, STATE_VECTORS * body + pair, first)
    store(state, STATE_VECTORS * body + pair + 1, second)


@inline
def get_mark(tables: Bodies, body: int, which: int) -> Vec4:
    """Return one vector of a body's `marks` row, such as CENTRE or EXTENT."""
    return load(tables.marks, MARKS * body + which)


@inline
def body_frame(state: Floats, body: int, node_to_world: Matrix) -> tuple[Vec4, Vec4, Vec4]:
    """Return a body's world position and rotation, and its node's world scale."""
    position, rotation, scale = to_trs(node_to_world)
    return position + rotate(rotation, get_pair(state, body, BOUNDS)[0]), rotation, scale


@inline
def is_near(a: Vec4, b: Vec4, tolerance: float) -> bool:
    """Return whether the X, Y and Z of `a` are each within a relative `tolerance` of those of `b`."""
    slack = absolute(b) * tolerance - absolute(a - b)
    return bool(slack[0] >= 0 and slack[1] >= 0 and slack[2] >= 0)


@inline
def scale_signature(m: Matrix) -> Vec4:
    """Return two numbers that change with a matrix's scale: its axes' summed squares, and its determinant."""
    return vec(dot(m[0] * m[0] + m[1] * m[1] + m[2] * m[2], splat(1)), determinant(m), 0, 0)


@inline
def is_trailed(tables: Bodies, index: int) -> bool:
    """Return whether a body is a kinematic bone, parked or not. While parked, those record only a `trail`."""
    body = tables.bodies[index]
    return bool(body["traits"] & BONE and body["motion"] == KINEMATIC)


@inline
def groups_collide(tables: Bodies, index: int, other: int) -> bool:
    """Return whether each of two bodies is in a collision group that the other's mask accepts."""
    a = tables.bodies[index]
    b = tables.bodies[other]
    return bool(a["groups"] & b["mask"] and b["groups"] & a["mask"])


@inline
def update_marks(tables: Bodies, index: int, node_to_world: Matrix, centre: Vec4, rotation: Vec4) -> None:
    """Update a body's `marks` row, its bounds, from its world-space centre and rotation."""
    at = MARKS * index
    extent = vec(1, 1, 1, 0) * tables.bodies[index]["reach"]
    if not is_trailed(tables, index):
        x, y, z, origin = from_trs(splat(0), rotation, splat(1))
        abs_rotation = absolute(x), absolute(y), absolute(z), origin
        extent = minimum(extent, transform_direction(abs_rotation, get_pair(tables.state, index, BOUNDS)[1]))
    elif determinant(node_to_world) != 0:
        offset = centre - node_to_world[3] * vec(1, 1, 1, 0)
        store(tables.marks, at + LOCAL_CENTRE, inverse_transform_direction(node_to_world, offset))
        store(tables.marks, at + SIZE, scale_signature(node_to_world))
    store(tables.marks, at + CENTRE, centre)
    store(tables.marks, at + EXTENT, extent)
