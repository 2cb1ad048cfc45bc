"""From nodes to rigid bodies: what has moved, and how fast.

A crowd's bones move in every frame, and are almost never asked about. So a parked bone only leaves
a trail of its last few frames, from which `catch_up` works out the rest when it is wanted.
"""

import math

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.bodies import (
    ANCHOR,
    BY_FRAME,
    BY_STEP,
    CENTRE,
    EDITED,
    LAST_FRAME,
    MOVED,
    OFFSET,
    RAW_VELOCITY,
    RESCALE,
    RESCALED,
    SCALES,
    SEEN,
    SIZE,
    TRAIL,
    VELOCITY,
    WRITTEN,
    Bodies,
    body_frame,
    get_pair,
    is_near,
    mark,
    set_pair,
    size_of,
)
from ecs_gltf.kernels.hierarchy import POSITION, ROTATION, Nodes
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.kinds import Floats3, Ints1, Ints2
from ecs_gltf.kernels.matrix import (
    load_matrix,
    map_point,
    rotation_of,
)
from ecs_gltf.kernels.simd import Vec4, differs, load, store, vec
from ecs_gltf.kernels.vector import compose, conjugate, dot, length, splat

_NOISE = 2e-6  # of float32 matrix products, relative
_INSTANT = 1e-9  # seconds: too short to have a velocity
# Speeding up by more than this (m/s² and rad/s²) is a teleport or a cut between clips, not motion.
_JUMP, _SPIN_JUMP = 200.0, 600.0


@kernel
def observe(tables: Bodies, count: int, nodes: Nodes, in_fixed: bool, found: Ints2) -> int:
    """Lists in `found`, as (body, flags), the bodies whose nodes something other than `pull` moved."""
    listed, state = 0, tables.state
    for index in range(count):
        body = tables.bodies[index]
        row = body["row"]
        if not body["live"] or nodes.stamp[row] == body["stamp"]:
            continue
        body["stamp"], flags = nodes.stamp[row], 0
        m = load_matrix(nodes.world, row)
        if (
            body["parked"]
            and body["kinematic"]
            and is_near(size_of(m), load(tables.marks, 3 * index + SIZE), RESCALE)
        ):
            centre = map_point(m, load(tables.marks, 3 * index + ANCHOR))
            store(tables.marks, 3 * index + CENTRE, centre * vec(1, 1, 1, 0))
            body["moving"] = body["stirred"] = body["behind"] = True
            body["clock"] = BY_STEP if in_fixed else BY_FRAME
            continue
        position, rotation, scale = body_frame(state, index, m)
        mark(tables, index, m, position)
        body["stirred"] = True
        seen_position, seen_rotation = get_pair(state, index, SEEN)
        turned = min(length(rotation - seen_rotation), length(rotation + seen_rotation))
        if length(position - seen_position) > _NOISE * (1 + length(position)) or turned > _NOISE:
            set_pair(state, index, SEEN, position, rotation)
            body["moving"], body["clock"] = body["kinematic"], BY_STEP if in_fixed else BY_FRAME
            flags |= MOVED
        written_position, written_rotation = get_pair(state, index, WRITTEN)
        if differs(written_position, load(nodes.local, 3 * row + POSITION)) or differs(
            written_rotation, load(nodes.local, 3 * row + ROTATION)
        ):
            flags |= EDITED if flags else 0
        seen_scale, built_scale = get_pair(state, index, SCALES)
        if not is_near(scale, seen_scale, 10 * _NOISE):
            set_pair(state, index, SCALES, scale, built_scale)
            flags |= 0 if is_near(scale, built_scale, RESCALE) else RESCALED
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


@inline
def _time_move(state: Floats, index: int, position: Vec4, rotation: Vec4, dt: float) -> bool:
    """Takes a pose as that of the frame `dt` after the last. Returns whether it is any different."""
    last_position, last_rotation = get_pair(state, index, LAST_FRAME)
    set_pair(state, index, LAST_FRAME, position, rotation)
    if dt < _INSTANT:
        return True
    moved = differs(position, last_position) or differs(rotation, last_rotation)
    linear = (position - last_position) * (1 / dt)
    angular = _rotation_vector(compose(rotation, conjugate(last_rotation))) * (1 / dt if moved else 0)
    linear_before, angular_before = get_pair(state, index, RAW_VELOCITY)
    set_pair(state, index, RAW_VELOCITY, linear, angular)
    if not _jumped(linear, linear_before, _JUMP * dt) and not _jumped(
        angular, angular_before, _SPIN_JUMP * dt
    ):
        set_pair(state, index, VELOCITY, linear, angular)
    return moved


@kernel
def measure(tables: Bodies, count: int, world: Floats3, dt: float, clocks: int, found: Ints2) -> int:
    """Finds the velocities of kinematic bodies, and lists those that moved or have just stopped."""
    listed = 0
    for index in range(count):
        body = tables.bodies[index]
        if not body["moving"] or not body["clock"] & clocks:
            continue
        if body["parked"]:
            centre, row = load(tables.marks, 3 * index + CENTRE), body["row"]
            last = load(tables.trail, 3 * (TRAIL * index + body["head"]) + 2)
            if not body["trailed"]:
                last = get_pair(tables.state, index, LAST_FRAME)[0]
            body["head"] = 0 if body["head"] == TRAIL - 1 else body["head"] + 1
            at = 3 * (TRAIL * index + body["head"])
            store(tables.trail, at, load(world, 4 * row) + vec(0, 0, 0, dt))
            store(tables.trail, at + 1, load(world, 4 * row + 1))
            store(tables.trail, at + 2, centre)
            body["trailed"], body["behind"] = min(body["trailed"] + 1, TRAIL + 1), True
            if dt >= _INSTANT:
                body["moving"] = body["stirred"]
                body["stirred"] = False
                body["pace"] = length(centre - last) / dt
        else:
            position, rotation = get_pair(tables.state, index, SEEN)
            body["moving"] = _time_move(tables.state, index, position, rotation, dt)
            body["pace"] = length(get_pair(tables.state, index, RAW_VELOCITY)[0])
            found[listed, 0] = index
            listed += 1
    return listed


@kernel
def catch_up(tables: Bodies, rows: Ints1, world: Floats3) -> None:
    """Brings the `state` of parked bones up to date, as if `measure` had worked it out in each frame."""
    state = tables.state
    for index in rows:
        body = tables.bodies[index]
        if not body["behind"]:
            continue
        mirror = math.copysign(1, get_pair(state, index, SCALES)[1][0])
        turn = get_pair(state, index, OFFSET)[1]
        for age in range(min(body["trailed"], TRAIL) - 1, -1, -1):
            at = 3 * (TRAIL * index + (body["head"] + TRAIL - age) % TRAIL)
            x_axis, centre = load(tables.trail, at), load(tables.trail, at + 2)
            rotation = compose(
                rotation_of(x_axis * vec(mirror, mirror, mirror, 0), load(tables.trail, at + 1)), turn
            )
            if body["trailed"] > TRAIL and age == TRAIL - 1:  # The frames before this one are lost.
                set_pair(state, index, LAST_FRAME, centre, rotation)
                set_pair(state, index, VELOCITY, splat(0), splat(0))
                set_pair(state, index, RAW_VELOCITY, splat(0), splat(0))
            else:
                _time_move(state, index, centre, rotation, x_axis[3])
        position, rotation, _ = body_frame(state, index, load_matrix(world, body["row"]))
        set_pair(state, index, SEEN, position, rotation)
        body["trailed"], body["behind"] = 0, False
