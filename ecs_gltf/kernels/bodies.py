"""From rigid bodies to nodes. A body's frame sits at its centre of mass, and has no scale."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ecs_gltf.arrays import FLOAT32_MAX, Array, Floats
from ecs_gltf.kernels.hierarchy import PARENT, POSITION, ROTATION, SCALE, Nodes, current_world
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.kinds import Doubles2, Floats3, Floats4, Ints1
from ecs_gltf.kernels.matrix import (
    Matrix,
    determinant,
    from_parts,
    load_matrix,
    multiply,
    rotation_of,
    to_parts,
    unmap_direction,
)
from ecs_gltf.kernels.simd import Vec4, differs, load, store, vec
from ecs_gltf.kernels.vector import absolute, compose, conjugate, dot, length, lerp, rotate, slerp, splat

# The pairs of vectors in a row of `state`: a position and a rotation, unless noted.
OFFSET = 0  # the body's frame in its node's unscaled frame
SEEN = 2  # where its node last put it
LAST_FRAME = 4  # where it was when `VELOCITY` was last measured
PREVIOUS = 6  # where the simulation had it one fixed step before
CURRENT = 8  # and where it has it now
WRITTEN = 10  # the node's local transform as `pull` left it
VELOCITY = 12  # linear and angular, in world space
RAW_VELOCITY = 14  # the same with its jumps left in
SCALES = 16  # the node's world scale as last seen, and as the shape was built for
CORRECTION = 18  # from where the engine started it to where its node was: in the world, and in its own frame
STATE_VECTORS = 20

# The vectors in a row of `marks`, which is all that a pass over a crowd has to read.
CENTRE = 0  # in the world; always current
ANCHOR = 1  # the same point in its node's space
SIZE = 2  # two numbers that change if its node's world scale does
TRAIL = 3  # frames: enough for a velocity, and to tell if that is a jump

# What `pull` writes to a body's node.
NOTHING, ROTATION_ONLY, EVERYTHING = range(3)
# Whether a kinematic body is moved once a frame, or by a FIXED system once a step.
BY_FRAME, BY_STEP, BY_EITHER = 1, 2, 3
# What `observe` reports.
MOVED, EDITED, RESCALED = 1, 2, 4

BODY = np.dtype(
    [
        ("stamp", "i8"),  # its node's, when last observed
        ("row", "i4"),  # in the transform table
        ("reach", "f4"),  # from its centre to its furthest point
        ("fade", "f4"),  # from 1 to 0: how much of CORRECTION is left
        ("pace", "f4"),  # m/s, of a kinematic body, jumps and all
        ("trailed", "u1"),  # how many frames of a parked bone are in `trail` and nowhere else
        ("head", "u1"),  # and the newest of them
        ("stirred", "?"),  # a parked bone has moved since the last of them
        ("behind", "?"),  # its `state` is out of date until `catch_up`
        ("writes", "u1"),
        ("clock", "u1"),  # by which it was last moved
        ("live", "?"),
        ("kinematic", "?"),
        ("dynamic", "?"),
        ("moving", "?"),  # kinematic, and it may have moved or stopped since the last frame
        ("proxy", "?"),  # an animated bone, which the engine needs only when something is near
        ("parked", "?"),  # a proxy that the engine does not have now
    ],
    align=True,
)

RESCALE = 0.005  # a shape is rebuilt when it is this much too large or small


class Bodies(NamedTuple):
    bodies: Annotated[Array, BODY]
    state: Floats3  # (N, STATE_VECTORS, 4)
    marks: Floats3  # (N, 3, 4) CENTRE, ANCHOR and SIZE
    trail: Floats4  # (N, TRAIL, 3, 4) a parked bone's X axis, with the frame's length in w; Y axis; centre


@inline
def get_pair(state: Floats, body: int, pair: int) -> tuple[Vec4, Vec4]:
    return load(state, STATE_VECTORS * body + pair), load(state, STATE_VECTORS * body + pair + 1)


@inline
def set_pair(state: Floats, body: int, pair: int, first: Vec4, second: Vec4) -> None:
    store(state, STATE_VECTORS * body + pair, first)
    store(state, STATE_VECTORS * body + pair + 1, second)


@inline
def body_frame(state: Floats, body: int, node_to_world: Matrix) -> tuple[Vec4, Vec4, Vec4]:
    position, rotation, scale = to_parts(node_to_world)
    centre, turn = get_pair(state, body, OFFSET)
    return position + rotate(rotation, centre), compose(rotation, turn), scale


@inline
def is_near(a: Vec4, b: Vec4, tolerance: float) -> bool:
    """Whether each lane of `a` is within a fraction of `b`'s."""
    slack = absolute(b) * tolerance - absolute(a - b)
    return bool(slack[0] >= 0 and slack[1] >= 0 and slack[2] >= 0)


@inline
def size_of(m: Matrix) -> Vec4:
    return vec(dot(m[0] * m[0] + m[1] * m[1] + m[2] * m[2], splat(1)), determinant(m), 0, 0)


@inline
def mark(tables: Bodies, index: int, node_to_world: Matrix, centre: Vec4) -> None:
    store(tables.marks, 3 * index + CENTRE, centre)
    if tables.bodies[index]["proxy"] and determinant(node_to_world) != 0:
        anchor = unmap_direction(node_to_world, centre - node_to_world[3] * vec(1, 1, 1, 0))
        store(tables.marks, 3 * index + ANCHOR, anchor)
        store(tables.marks, 3 * index + SIZE, size_of(node_to_world))


@inline
def _is_uneven(m: Matrix) -> bool:
    sizes = vec(length(m[0]), length(m[1]), length(m[2]), 0)
    return not is_near(sizes, splat(sizes[0]), RESCALE)


@inline
def _keep_size(nodes: Nodes, row: int, parent: Matrix, rotation: Vec4, size: Vec4) -> None:
    """Turning below an unevenly scaled parent would stretch a node: its own scale makes up for it."""
    axes = multiply(parent, from_parts(splat(0), rotation, splat(1)))
    old = load(nodes.local, 3 * row + SCALE)
    scale = vec(
        math.copysign(size[0] / length(axes[0]), old[0]),
        math.copysign(size[1] / length(axes[1]), old[1]),
        math.copysign(size[2] / length(axes[2]), old[2]),
        0,
    )
    if differs(scale, old):
        store(nodes.local, 3 * row + SCALE, scale)
        nodes.dirty[row] = True


@kernel
def pull(tables: Bodies, order: Ints1, fraction: float, faded: float, nodes: Nodes) -> None:
    """Poses the nodes of simulated bodies, given parents first, between their last two steps.

    A jointed body gives its node only a rotation, so a skeleton can never be pulled apart. `faded` is
    taken off each correction.
    """
    state = tables.state
    for index in order:
        body = tables.bodies[index]
        row = body["row"]
        at = 3 * row
        parent = current_world(nodes, nodes.links[row, PARENT])
        position, rotation = get_pair(state, index, WRITTEN)
        if body["writes"] != NOTHING and determinant(parent) != 0:
            before, after = get_pair(state, index, PREVIOUS), get_pair(state, index, CURRENT)
            centre, turn = get_pair(state, index, OFFSET)
            shown, facing = lerp(before[0], after[0], fraction), slerp(before[1], after[1], fraction)
            if body["fade"] > 0:
                body["fade"] = left = max(body["fade"] - faded, 0)
                shift, twist = get_pair(state, index, CORRECTION)
                share = left * left * (3 - 2 * left)
                shown, facing = shown + shift * share, compose(facing, slerp(vec(0, 0, 0, 1), twist, share))
            node_rotation = compose(facing, conjugate(turn))
            node_position = shown - rotate(node_rotation, centre)
            mirror = math.copysign(1, get_pair(state, index, SCALES)[1][0])
            wanted = from_parts(node_position, node_rotation, vec(mirror, 1, 1, 0))
            scale = load(nodes.local, at + SCALE)
            rotation = rotation_of(
                unmap_direction(parent, wanted[0]) * math.copysign(1, scale[0]),
                unmap_direction(parent, wanted[1]) * math.copysign(1, scale[1]),
            )
            if body["writes"] == EVERYTHING:
                position = unmap_direction(parent, wanted[3] - parent[3])
                if _is_uneven(parent):
                    _keep_size(nodes, row, parent, rotation, get_pair(state, index, SCALES)[1])
        if differs(position, load(nodes.local, at + POSITION)) or differs(
            rotation, load(nodes.local, at + ROTATION)
        ):
            store(nodes.local, at + POSITION, position)
            store(nodes.local, at + ROTATION, rotation)
            nodes.dirty[row] = True
        set_pair(state, index, WRITTEN, position, rotation)


@kernel
def accept(tables: Bodies, order: Ints1, nodes: Nodes) -> None:
    """Takes the propagated pose of these bodies' nodes as seen, so that `observe` passes over it."""
    state = tables.state
    for index in order:
        body = tables.bodies[index]
        row = body["row"]
        position, rotation, scale = body_frame(state, index, load_matrix(nodes.world, row))
        body["stamp"] = nodes.stamp[row]
        set_pair(state, index, SEEN, position, rotation)
        mark(tables, index, load_matrix(nodes.world, row), position)
        set_pair(state, index, SCALES, scale, get_pair(state, index, SCALES)[1])
        set_pair(
            state,
            index,
            WRITTEN,
            load(nodes.local, 3 * row + POSITION),
            load(nodes.local, 3 * row + ROTATION),
        )


@kernel
def split(matrices: Floats3, parts: Floats3) -> None:
    """`(N, 3, 4)` positions, rotations and scales of column-major matrices, as `observe` sees them."""
    for index in range(len(matrices)):
        position, rotation, scale = to_parts(load_matrix(matrices, index))
        store(parts, 3 * index + POSITION, position)
        store(parts, 3 * index + ROTATION, rotation)
        store(parts, 3 * index + SCALE, scale)


@kernel
def record(tables: Bodies, rows: Ints1, poses: Doubles2, links: Ints1) -> None:
    """Takes in a step's poses. The velocity that a body was built with is over."""
    state = tables.state
    for at in range(len(rows)):
        row, link, total = rows[at], links[at], 0.0
        for part in range(7):
            total += abs(poses[link, part])
        for half in range(2):
            for lane in range(4):
                state[row, PREVIOUS + half, lane] = state[row, CURRENT + half, lane]
                state[row, VELOCITY + half, lane] = 0
        # An engine that blows up must not poison the tables.
        for part in range(7 if total < FLOAT32_MAX else 0):
            state[row, CURRENT + (part >= 3), part - 3 * (part >= 3)] = poses[link, part]
