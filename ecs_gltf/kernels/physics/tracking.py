"""Tracking of nodes for their bodies: what has moved, and how fast.

A crowd's bones move in every frame, and are almost never asked about. So a parked bone only leaves
a trail of its last few frames, from which `catch_up` works out the rest when it is wanted.
"""

import math

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.array_types import Floats3, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, kernel, routine, table_kernel
from ecs_gltf.kernels.math.matrix import (
    determinant,
    inverse_transform_direction,
    load_matrix,
    rotation_from_axes,
    to_trs,
    transform_point,
)
from ecs_gltf.kernels.math.simd import Vec4, differs, load, store, unsigned, vec, widen
from ecs_gltf.kernels.math.vector import compose, conjugate, dot, length, rotate, splat
from ecs_gltf.kernels.physics.bodies import (
    BY_FRAME,
    BY_STEP,
    CENTRE,
    CURRENT,
    DRIVEN,
    DYNAMIC,
    EDITED,
    FREE,
    KINEMATIC,
    LAST_FRAME,
    LOCAL_CENTRE,
    MARKS,
    MOVED,
    PARKED,
    PARTNER,
    PINNED,
    POSE_AND_ROOT,
    PREVIOUS,
    RAW_VELOCITY,
    RESCALE,
    RESCALED,
    RESTING,
    SCALES,
    SEEN,
    SIZE,
    TRAIL,
    VELOCITY,
    WRITTEN,
    Bodies,
    body_frame,
    get_mark,
    get_pair,
    is_near,
    is_trailed,
    scale_signature,
    set_pair,
    update_marks,
)
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, SCALE, Nodes

_NOISE = 2e-6  # of float32 matrix products, relative
_INSTANT = 1e-9  # seconds: too short to have a velocity
# Speeding up by more than this (m/s² and rad/s²) is a teleport or a cut between clips, not motion.
_MAX_ACCELERATION = 200.0
_MAX_ANGULAR_ACCELERATION = 600.0


@kernel
def decompose_matrices(matrices: Floats3, parts: Floats3) -> None:
    """Decompose column-major matrices into `(N, 3, 4)` positions, rotations and scales, as `observe` does."""
    for index in range(len(matrices)):
        position, rotation, scale = to_trs(load_matrix(matrices, index))
        store(parts, 3 * index + POSITION, position)
        store(parts, 3 * index + ROTATION, rotation)
        store(parts, 3 * index + SCALE, scale)


@routine
def _accept(tables: Bodies, index: int, nodes: Nodes) -> None:
    body = tables.bodies[index]
    node = body["node"]
    matrix = load_matrix(nodes.world, node)
    position, rotation, scale = body_frame(tables.state, index, matrix)
    body["stamp"] = nodes.stamp[node]
    set_pair(tables.state, index, SEEN, position, rotation)
    update_marks(tables, index, matrix, position, rotation)
    set_pair(tables.state, index, SCALES, scale, get_pair(tables.state, index, SCALES)[1])
    local_position = load(nodes.local, 3 * node + POSITION)
    set_pair(tables.state, index, WRITTEN, local_position, load(nodes.local, 3 * node + ROTATION))


@table_kernel
def accept(tables: Bodies, rows: Ints1, nodes: Nodes) -> None:
    """Record the propagated poses of these bodies' nodes as seen, so that `observe` does not report them."""
    for index in rows:
        if tables.bodies[index]["stamp"] != nodes.stamp[tables.bodies[index]["node"]]:
            _accept(tables, index, nodes)


@table_kernel
def start_tracking(tables: Bodies, rows: Ints1, nodes: Nodes, reshaped: bool) -> None:
    """Reset bodies' pose history to where their nodes are. Only a dynamic body keeps its `VELOCITY`.

    With `reshaped`, their shapes have just been made for the scale that their nodes have now.
    """
    state = tables.state
    for index in rows:
        body = tables.bodies[index]
        _accept(tables, index, nodes)
        position, rotation = get_pair(state, index, SEEN)
        for pair in (LAST_FRAME, PREVIOUS, CURRENT, RESTING):
            set_pair(state, index, pair, position, rotation)
        if reshaped:
            scale = get_pair(state, index, SCALES)[0]
            set_pair(state, index, SCALES, scale, scale)
        if body["motion"] != DYNAMIC:
            set_pair(state, index, VELOCITY, splat(0), splat(0))
        set_pair(state, index, RAW_VELOCITY, splat(0), splat(0))
        body["speed"] = length(get_pair(state, index, VELOCITY)[0])
        body["fresh"] = True

        origin, driven_rotation, world_scale = to_trs(load_matrix(nodes.world, body["driven"]))
        inverse = conjugate(driven_rotation)
        set_pair(state, index, DRIVEN, rotate(inverse, position - origin), compose(inverse, rotation))
        anchor = splat(0)
        if body["writes"] == PINNED or body["writes"] == POSE_AND_ROOT:
            partner = load_matrix(nodes.world, body["partner"])
            if body["writes"] == POSE_AND_ROOT:
                anchor = partner[3] * vec(1, 1, 1, 0) - position
            elif determinant(partner) != 0:
                anchor = inverse_transform_direction(
                    partner, load_matrix(nodes.world, body["node"])[3] - partner[3]
                )
        set_pair(state, index, PARTNER, anchor, world_scale)


@table_kernel
def observe(tables: Bodies, rows: Ints1, nodes: Nodes, in_fixed: bool, found: Ints2) -> int:
    """Update bodies from their nodes, list (body, flags) for those moved or rescaled, and return the count.

    Poses already passed to `accept` are skipped. A kinematic body is meant to move, so it is listed only for
    a change of scale.
    """
    listed = 0
    state = tables.state
    clock = BY_STEP if in_fixed else BY_FRAME
    for row in rows:
        index = widen(row)
        body = tables.bodies[unsigned(index)]
        node = body["node"]
        if body["state"] == FREE or nodes.stamp[node] == body["stamp"]:
            continue
        body["stamp"] = nodes.stamp[node]
        node_to_world = load_matrix(nodes.world, node)
        if (
            body["state"] == PARKED
            and is_trailed(tables, index)
            and is_near(scale_signature(node_to_world), get_mark(tables, index, SIZE), RESCALE)
        ):
            centre = transform_point(node_to_world, get_mark(tables, index, LOCAL_CENTRE))
            store(tables.marks, MARKS * index + CENTRE, centre * vec(1, 1, 1, 0))
            body["moving"] = True
            body["stirred"] = True
            body["behind"] = True
            body["clock"] = clock
            continue
        flags = 0
        position, rotation, scale = body_frame(state, index, node_to_world)
        update_marks(tables, index, node_to_world, position, rotation)
        body["stirred"] = True
        seen_position, seen_rotation = get_pair(state, index, SEEN)
        turned = min(length(rotation - seen_rotation), length(rotation + seen_rotation))
        if not (length(position - seen_position) <= _NOISE * (1 + length(position)) and turned <= _NOISE):
            set_pair(state, index, SEEN, position, rotation)
            body["moving"] = body["motion"] != DYNAMIC
            body["clock"] = clock
            flags |= MOVED
        written_position, written_rotation = get_pair(state, index, WRITTEN)
        if differs(written_position, load(nodes.local, 3 * node + POSITION)) or differs(
            written_rotation, load(nodes.local, 3 * node + ROTATION)
        ):
            flags |= EDITED if flags else 0
        seen_scale, built_scale = get_pair(state, index, SCALES)
        if not is_near(scale, seen_scale, 10 * _NOISE):
            set_pair(state, index, SCALES, scale, built_scale)
            flags |= 0 if is_near(scale, built_scale, RESCALE) else RESCALED
        if flags & RESCALED or (flags and body["motion"] != KINEMATIC):
            found[listed, 0] = index
            found[listed, 1] = flags
            listed += 1
    return listed


@inline
def _rotation_vector(q: Vec4) -> Vec4:
    """Return a quaternion's axis times its angle in radians, along the shorter arc."""
    axis = q * (vec(1, 1, 1, 0) if q[3] >= 0 else vec(-1, -1, -1, 0))
    sine = length(axis)
    return axis * (2 * math.atan2(sine, abs(q[3])) / sine) if sine > 0 else splat(0)


@inline
def _is_teleport(now: Vec4, before: Vec4, max_change: float) -> bool:
    """Return whether a velocity has grown, and changed by more than `max_change`."""
    return length(now - before) > max_change and dot(now, now) > dot(before, before)


@inline
def _update_velocity(state: Floats, index: int, position: Vec4, rotation: Vec4, dt: float) -> bool:
    """Update a body's velocity from its pose `dt` seconds after LAST_FRAME, and return whether it moved.

    The pose becomes LAST_FRAME. A teleport changes only RAW_VELOCITY. A `dt` of about 0 counts as moving.
    """
    last_position, last_rotation = get_pair(state, index, LAST_FRAME)
    set_pair(state, index, LAST_FRAME, position, rotation)
    if dt < _INSTANT:
        return True
    moved = differs(position, last_position) or differs(rotation, last_rotation)
    linear = (position - last_position) * (1 / dt)
    angular = _rotation_vector(compose(rotation, conjugate(last_rotation))) * (1 / dt if moved else 0)
    linear_before, angular_before = get_pair(state, index, RAW_VELOCITY)
    set_pair(state, index, RAW_VELOCITY, linear, angular)
    if not _is_teleport(linear, linear_before, _MAX_ACCELERATION * dt) and not _is_teleport(
        angular, angular_before, _MAX_ANGULAR_ACCELERATION * dt
    ):
        set_pair(state, index, VELOCITY, linear, angular)
    return moved


@table_kernel
def measure_velocities(
    tables: Bodies, count: int, world: Floats3, dt: float, clocks: int, found: Ints2
) -> int:
    """Compute the velocities of kinematic bodies, and record where dynamic bodies begin the frame.

    List (body, whether it moved) for kinematic bodies that moved or have just stopped, and return the count.
    A parked bone only extends its `trail`. `clocks` is BY_FRAME, BY_STEP or both: whose moves to measure.
    """
    listed = 0
    for index in range(count):
        body = tables.bodies[index]
        if body["motion"] == DYNAMIC and clocks & BY_FRAME:
            position, rotation = get_pair(tables.state, index, SEEN)
            set_pair(tables.state, index, LAST_FRAME, position, rotation)
        if not body["moving"] or not body["clock"] & clocks:
            continue
        if body["state"] == PARKED and is_trailed(tables, index):
            centre = get_mark(tables, index, CENTRE)
            last = load(tables.trail, 3 * (TRAIL * index + body["head"]) + 2)
            if not body["trailed"]:
                last = get_pair(tables.state, index, LAST_FRAME)[0]
            body["head"] = 0 if body["head"] == TRAIL - 1 else body["head"] + 1
            at = 3 * (TRAIL * index + body["head"])
            store(tables.trail, at, load(world, 4 * body["node"]) + vec(0, 0, 0, dt))
            store(tables.trail, at + 1, load(world, 4 * body["node"] + 1))
            store(tables.trail, at + 2, centre)
            body["trailed"] = min(body["trailed"] + 1, TRAIL + 1)
            body["behind"] = True
            if dt >= _INSTANT:
                body["moving"] = body["stirred"]
                body["stirred"] = False
                body["speed"] = length(centre - last) / dt
        else:
            position, rotation = get_pair(tables.state, index, SEEN)
            body["moving"] = _update_velocity(tables.state, index, position, rotation, dt)
            body["speed"] = length(get_pair(tables.state, index, RAW_VELOCITY)[0])
            found[listed, 0] = index
            found[listed, 1] = body["moving"]
            listed += 1
    return listed


@routine
def replay_trail(tables: Bodies, index: int, world: Floats) -> None:
    """Bring a parked bone's `state` row up to date, as if its velocity had been measured in each frame."""
    body = tables.bodies[index]
    state = tables.state
    if not body["behind"]:
        return
    mirror = math.copysign(1, get_pair(state, index, SCALES)[1][0])
    for age in range(min(body["trailed"], TRAIL) - 1, -1, -1):
        at = 3 * (TRAIL * index + (body["head"] + TRAIL - age) % TRAIL)
        x_axis = load(tables.trail, at)
        centre = load(tables.trail, at + 2)
        rotation = rotation_from_axes(x_axis * vec(mirror, mirror, mirror, 0), load(tables.trail, at + 1))
        if body["trailed"] > TRAIL and age == TRAIL - 1:  # The frames before this one are lost.
            set_pair(state, index, LAST_FRAME, centre, rotation)
            set_pair(state, index, VELOCITY, splat(0), splat(0))
            set_pair(state, index, RAW_VELOCITY, splat(0), splat(0))
        else:
            _update_velocity(state, index, centre, rotation, x_axis[3])
    position, rotation, _ = body_frame(state, index, load_matrix(world, body["node"]))
    set_pair(state, index, SEEN, position, rotation)
    body["trailed"] = 0
    body["behind"] = False


@table_kernel
def catch_up(tables: Bodies, rows: Ints1, world: Floats3) -> None:
    """Bring the `state` rows of any parked bones among `rows` up to date."""
    for index in rows:
        replay_trail(tables, index, world)
