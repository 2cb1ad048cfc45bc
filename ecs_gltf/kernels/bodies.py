"""Between nodes and rigid bodies. A body's frame sits at its centre of mass, and has no scale."""

import math
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.hierarchy import PARENT, POSITION, ROTATION, SCALE, Nodes, current_world
from ecs_gltf.kernels.jit import inline, kernel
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
STATE_VECTORS = 18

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
        ("writes", "u1"),
        ("clock", "u1"),  # by which it was last moved
        ("live", "?"),
        ("kinematic", "?"),
        ("moving", "?"),  # kinematic, and it may have moved or stopped since the last frame
        ("proxy", "?"),  # an animated bone, which the engine needs only when something is near
        ("parked", "?"),  # a proxy that the engine does not have now
    ],
    align=True,
)

_NOISE = 2e-6  # of float32 matrix products, relative
_INSTANT = 1e-9  # seconds: too short to have a velocity
_RESCALE = 0.005  # a shape is rebuilt when it is this much too large or small
# Speeding up by more than this (m/s² and rad/s²) is a teleport or a cut between clips, not motion.
_JUMP, _SPIN_JUMP = 200.0, 600.0


class Bodies(NamedTuple):
    bodies: Array  # BODY
    state: Floats  # (N, STATE_VECTORS, 4)


@inline
def _get(state: Floats, body: int, pair: int) -> tuple[Vec4, Vec4]:
    return load(state, STATE_VECTORS * body + pair), load(state, STATE_VECTORS * body + pair + 1)


@inline
def _set(state: Floats, body: int, pair: int, first: Vec4, second: Vec4) -> None:
    store(state, STATE_VECTORS * body + pair, first)
    store(state, STATE_VECTORS * body + pair + 1, second)


@inline
def _body_frame(state: Floats, body: int, node_to_world: Matrix) -> tuple[Vec4, Vec4, Vec4]:
    position, rotation, scale = to_parts(node_to_world)
    centre, turn = _get(state, body, OFFSET)
    return position + rotate(rotation, centre), compose(rotation, turn), scale


@inline
def _near(a: Vec4, b: Vec4, tolerance: float) -> bool:
    """Whether each lane of `a` is within a fraction of `b`'s."""
    slack = absolute(b) * tolerance - absolute(a - b)
    return bool(slack[0] >= 0 and slack[1] >= 0 and slack[2] >= 0)


@kernel
def observe(tables: Bodies, count: int, nodes: Nodes, in_fixed: bool, found: Ints) -> int:
    """Lists in `found`, as (body, flags), the bodies whose nodes something other than `pull` moved."""
    listed, state = 0, tables.state
    for index in range(count):
        body = tables.bodies[index]
        row = body["row"]
        if not body["live"] or nodes.stamp[row] == body["stamp"]:
            continue
        body["stamp"], flags = nodes.stamp[row], 0
        position, rotation, scale = _body_frame(state, index, load_matrix(nodes.world, row))
        seen_position, seen_rotation = _get(state, index, SEEN)
        turned = min(length(rotation - seen_rotation), length(rotation + seen_rotation))
        if length(position - seen_position) > _NOISE * (1 + length(position)) or turned > _NOISE:
            _set(state, index, SEEN, position, rotation)
            body["moving"], body["clock"] = body["kinematic"], BY_STEP if in_fixed else BY_FRAME
            flags |= MOVED
        written_position, written_rotation = _get(state, index, WRITTEN)
        if differs(written_position, load(nodes.local, 3 * row + POSITION)) or differs(
            written_rotation, load(nodes.local, 3 * row + ROTATION)
        ):
            flags |= EDITED if flags else 0
        seen_scale, built_scale = _get(state, index, SCALES)
        if not _near(scale, seen_scale, 10 * _NOISE):
            _set(state, index, SCALES, scale, built_scale)
            flags |= 0 if _near(scale, built_scale, _RESCALE) else RESCALED
        if flags & RESCALED or (flags and not body["parked"]):
            found[listed, 0], found[listed, 1] = index, flags
            listed += 1
    return listed


@inline
def _rotation_vector(q: Vec4) -> Vec4:
    axis = q * (vec(1, 1, 1, 0) if q[3] >= 0 else vec(-1, -1, -1, 0))
    sine = length(axis)
    return axis * (2 * math.atan2(sine, abs(q[3])) / sine) if sine > 0 else splat(0)


@inline
def _jumped(now: Vec4, before: Vec4, most: float) -> bool:
    return length(now - before) > most and dot(now, now) > dot(before, before)


@kernel
def measure(tables: Bodies, count: int, dt: float, clocks: int, found: Ints) -> int:
    """Finds the velocities of kinematic bodies, and lists those that moved or have just stopped."""
    listed, state = 0, tables.state
    for index in range(count):
        body = tables.bodies[index]
        if not body["moving"] or not body["clock"] & clocks:
            continue
        (position, rotation), (last_position, last_rotation) = (
            _get(state, index, SEEN),
            _get(state, index, LAST_FRAME),
        )
        _set(state, index, LAST_FRAME, position, rotation)
        if not body["parked"]:
            found[listed, 0] = index
            listed += 1
        if dt < _INSTANT:
            continue
        body["moving"] = differs(position, last_position) or differs(rotation, last_rotation)
        linear = (position - last_position) * (1 / dt)
        angular = _rotation_vector(compose(rotation, conjugate(last_rotation))) * (
            1 / dt if body["moving"] else 0
        )
        linear_before, angular_before = _get(state, index, RAW_VELOCITY)
        _set(state, index, RAW_VELOCITY, linear, angular)
        if not _jumped(linear, linear_before, _JUMP * dt) and not _jumped(
            angular, angular_before, _SPIN_JUMP * dt
        ):
            _set(state, index, VELOCITY, linear, angular)
    return listed


@inline
def _is_uneven(m: Matrix) -> bool:
    sizes = vec(length(m[0]), length(m[1]), length(m[2]), 0)
    return not _near(sizes, splat(sizes[0]), _RESCALE)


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
def pull(tables: Bodies, order: Ints, fraction: float, nodes: Nodes) -> None:
    """Poses the nodes of simulated bodies, given parents first, between their last two steps.

    A jointed body gives its node only a rotation, so a skeleton can never be pulled apart.
    """
    state = tables.state
    for index in order:
        body = tables.bodies[index]
        row = body["row"]
        at = 3 * row
        parent = current_world(nodes, nodes.links[row, PARENT])
        position, rotation = _get(state, index, WRITTEN)
        if body["writes"] != NOTHING and determinant(parent) != 0:
            before, after = _get(state, index, PREVIOUS), _get(state, index, CURRENT)
            centre, turn = _get(state, index, OFFSET)
            node_rotation = compose(slerp(before[1], after[1], fraction), conjugate(turn))
            node_position = lerp(before[0], after[0], fraction) - rotate(node_rotation, centre)
            mirror = math.copysign(1, _get(state, index, SCALES)[1][0])
            wanted = from_parts(node_position, node_rotation, vec(mirror, 1, 1, 0))
            scale = load(nodes.local, at + SCALE)
            rotation = rotation_of(
                unmap_direction(parent, wanted[0]) * math.copysign(1, scale[0]),
                unmap_direction(parent, wanted[1]) * math.copysign(1, scale[1]),
            )
            if body["writes"] == EVERYTHING:
                position = unmap_direction(parent, wanted[3] - parent[3])
                if _is_uneven(parent):
                    _keep_size(nodes, row, parent, rotation, _get(state, index, SCALES)[1])
        if differs(position, load(nodes.local, at + POSITION)) or differs(
            rotation, load(nodes.local, at + ROTATION)
        ):
            store(nodes.local, at + POSITION, position)
            store(nodes.local, at + ROTATION, rotation)
            nodes.dirty[row] = True
        _set(state, index, WRITTEN, position, rotation)


@kernel
def accept(tables: Bodies, order: Ints, nodes: Nodes) -> None:
    """Takes the propagated pose of these bodies' nodes as seen, so that `observe` passes over it."""
    state = tables.state
    for index in order:
        body = tables.bodies[index]
        row = body["row"]
        position, rotation, scale = _body_frame(state, index, load_matrix(nodes.world, row))
        body["stamp"] = nodes.stamp[row]
        _set(state, index, SEEN, position, rotation)
        _set(state, index, SCALES, scale, _get(state, index, SCALES)[1])
        _set(
            state,
            index,
            WRITTEN,
            load(nodes.local, 3 * row + POSITION),
            load(nodes.local, 3 * row + ROTATION),
        )


@kernel
def split(matrices: Floats, parts: Floats) -> None:
    """`(N, 3, 4)` positions, rotations and scales of column-major matrices, as `observe` sees them."""
    for index in range(len(matrices)):
        position, rotation, scale = to_parts(load_matrix(matrices, index))
        store(parts, 3 * index + POSITION, position)
        store(parts, 3 * index + ROTATION, rotation)
        store(parts, 3 * index + SCALE, scale)
