"""Spring bones. At 60 steps a second this is the Verlet step of VRMC_springBone.

At other rates drag and forces are scaled so that a steady pull gives the same speed. A long frame is taken in
several steps, through which the skeleton and the colliders move evenly.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.animation.ik.bones import origin, rotation_between, to_ancestor
from ecs_gltf.kernels.array_types import Floats3, Ints1
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.matrix import (
    Matrix,
    determinant,
    from_trs,
    identity,
    inverse_transform_direction,
    load_matrix,
    multiply,
    transform_direction,
)
from ecs_gltf.kernels.math.simd import Vec4, differs, load, store, unsigned, vec
from ecs_gltf.kernels.math.vector import compose, cross, dot, length, lerp, normalize_or, splat
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, ROTATION, SCALE, Nodes
from ecs_gltf.kernels.scene.pose import Pose, edit_rotation

RATE = 60  # A tick is one step at this rate.
_LONGEST_STEP = 1.25  # ticks, so that a frame time that wavers around one tick is always one step
_MAX_STEPS = 6
# A chain has jumped if, in a frame, its base is further than this from where it was heading.
_JUMP = 0.1  # strides, which for a model of a person's size or less are its own units
_JUMP_PER_TICK = 0.25
_FASTEST = 0.7  # strides a tick
_JUMP_ANGLE = math.radians(60)
_JUMP_ANGLE_PER_TICK = math.radians(15)

MODEL = np.dtype(
    [
        ("row", "i4"),
        ("joints", "i4"),
        ("joint_count", "i4"),
        ("colliders", "i4"),
        ("collider_count", "i4"),
        ("reach", "f4"),  # from its root to its furthest joint, at rest
    ]
)
JOINT = np.dtype(
    [
        ("stiffness", "f4"),
        ("drag", "f4"),
        ("radius", "f4"),
        ("row", "i4"),
        ("above", "i4"),  # the nearest joint above it, or NONE; parents come first
        ("top", "i4"),  # the highest, which may be itself
        ("center", "i4"),  # a transform row, or NONE
        ("contacts", "i4"),  # where the list of its colliders begins
        ("contact_count", "i4"),
        ("has_below", "?"),
        ("started", "?"),
        ("jumped", "?"),  # for a top joint, in this frame
    ],
    align=True,
)
# A joint's vectors, in world space but for the first. Velocities are for a tick.
TIP, GRAVITY, TAIL, VELOCITY, BASE_VELOCITY = range(5)
FRAME = 5  # its own matrix after its step
BASE = 9  # for a top joint, its parent's matrix in the last frame
CENTER = 13  # its centre's matrix in the last frame
JOINT_VECTORS = 17
OUTSIDE, INSIDE, PLANE = range(3)
COLLIDER = np.dtype([("row", "i4"), ("kind", "i4"), ("started", "?")], align=True)
# A collider is two vectors, three times: a point with the radius, and a capsule's axis or a plane's normal.
LOCAL, NOW, BEFORE = 0, 2, 4
COLLIDER_VECTORS = 6


class Springs(NamedTuple):
    """The columns of the spring tables. Joints and colliders refer to each other by their rows here."""

    models: Annotated[Array, MODEL]
    joints: Annotated[Array, JOINT]
    vectors: Floats3  # (N, JOINT_VECTORS, 4)
    colliders: Annotated[Array, COLLIDER]
    shapes: Floats3  # (N, COLLIDER_VECTORS, 4)
    contacts: Ints1


@inline
def _get_matrix(tables: Springs, joint: int, which: int) -> Matrix:
    at = JOINT_VECTORS * joint + which
    vectors = tables.vectors
    return load(vectors, at), load(vectors, at + 1), load(vectors, at + 2), load(vectors, at + 3)


@inline
def _set_matrix(tables: Springs, joint: int, which: int, matrix: Matrix) -> None:
    at = JOINT_VECTORS * joint + which
    store(tables.vectors, at, matrix[0])
    store(tables.vectors, at + 1, matrix[1])
    store(tables.vectors, at + 2, matrix[2])
    store(tables.vectors, at + 3, matrix[3])


@inline
def _world(nodes: Nodes, row: int) -> Matrix:
    return identity() if row == NONE else load_matrix(nodes.world, row)


@inline
def _place_collider(tables: Springs, nodes: Nodes, index: int) -> None:
    """Bring a collider into world space, and keep where it was."""
    collider = tables.colliders[unsigned(index)]
    at = COLLIDER_VECTORS * index
    m = _world(nodes, collider["row"])
    local = load(tables.shapes, at + LOCAL)
    axis = load(tables.shapes, at + LOCAL + 1)
    size = math.sqrt(max(dot(m[0], m[0]), dot(m[1], m[1]), dot(m[2], m[2])))
    point = origin(m) + transform_direction(m, local) + vec(0, 0, 0, local[3] * size)
    if collider["kind"] == PLANE:
        cofactors = cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]), m[3]
        axis = normalize_or(transform_direction(cofactors, axis), axis) * math.copysign(1, determinant(m))
    else:
        axis = transform_direction(m, axis)
    store(tables.shapes, at + BEFORE, load(tables.shapes, at + NOW) if collider["started"] else point)
    store(tables.shapes, at + BEFORE + 1, load(tables.shapes, at + NOW + 1) if collider["started"] else axis)
    store(tables.shapes, at + NOW, point)
    store(tables.shapes, at + NOW + 1, axis)
    collider["started"] = True


@inline
def _has_jumped(tables: Springs, top: int, base: Matrix, ticks: float, stride: float) -> bool:
    """Note the velocity of a chain's base, and return whether it has been teleported."""
    before = _get_matrix(tables, top, BASE)
    moved = base[3] - before[3]
    if ticks == 0:
        return differs(moved, splat(0)) or differs(base[0], before[0]) or differs(base[1], before[1])
    surprise = moved - load(tables.vectors, JOINT_VECTORS * top + BASE_VELOCITY) * ticks
    store(tables.vectors, JOINT_VECTORS * top + BASE_VELOCITY, moved * (1 / ticks))
    allowed = ((_JUMP + _JUMP_PER_TICK * ticks) * stride) ** 2
    if not (dot(surprise, surprise) <= allowed or dot(moved, moved) <= allowed):
        return True
    # For a turn, the trace is 1 + 2 cos(angle) times the squared scale.
    trace = dot(splat(1), base[0] * before[0] + base[1] * before[1] + base[2] * before[2])
    sizes = dot(splat(1), base[0] * base[0] + base[1] * base[1] + base[2] * base[2])
    if trace * 3 >= sizes * 2:  # up to 60 degrees
        return False
    return math.acos(max((3 * trace / sizes - 1) / 2, -1)) > _JUMP_ANGLE + _JUMP_ANGLE_PER_TICK * ticks


@inline
def _prepare_joint(tables: Springs, nodes: Nodes, index: int, ticks: float, stride: float) -> None:
    """Carry a joint's tail along with a base that has jumped, or else with its centre."""
    joint = tables.joints[unsigned(index)]
    top = tables.joints[unsigned(joint["top"])]
    base_row = nodes.links[unsigned(top["row"]), PARENT]
    if joint["above"] == NONE:
        joint["jumped"] = not joint["started"] or _has_jumped(
            tables, index, _world(nodes, base_row), ticks, stride
        )
    if not top["jumped"] and joint["center"] == NONE:
        return
    joint["started"] &= top["started"]
    before = _get_matrix(tables, joint["top"], BASE) if top["jumped"] else _get_matrix(tables, index, CENTER)
    now = _world(nodes, base_row if top["jumped"] else joint["center"])
    at = JOINT_VECTORS * index
    tail = inverse_transform_direction(before, load(tables.vectors, at + TAIL) - origin(before))
    velocity = inverse_transform_direction(before, load(tables.vectors, at + VELOCITY))
    store(tables.vectors, at + TAIL, origin(now) + transform_direction(now, tail))
    store(tables.vectors, at + VELOCITY, transform_direction(now, velocity))
    _set_matrix(tables, index, CENTER, _world(nodes, joint["center"]))


@inline
def _push_out(tables: Springs, index: int, point: Vec4, radius: float, share: float) -> tuple[float, Vec4]:
    """Return how deep a ball is in a collider, `share` of the way through the frame, and the way out."""
    at = COLLIDER_VECTORS * index
    start = load(tables.shapes, at + NOW)
    axis = load(tables.shapes, at + NOW + 1)
    if share < 1:
        start = lerp(load(tables.shapes, at + BEFORE), start, share)
        axis = lerp(load(tables.shapes, at + BEFORE + 1), axis, share)
    away = point - start * vec(1, 1, 1, 0)
    along = dot(away, axis)
    kind = tables.colliders[unsigned(index)]["kind"]
    if kind == PLANE:
        return radius - along, axis
    if along > 0:
        away = away - axis * min(along / dot(axis, axis), 1)
    if kind == OUTSIDE and dot(away, away) >= (start[3] + radius) ** 2:
        return 0.0, away
    distance = length(away)
    if kind == INSIDE:
        return distance + radius - start[3], away * -1
    return start[3] + radius - distance, away


@inline
def _parent_matrix(tables: Springs, nodes: Nodes, index: int, share: float) -> Matrix:
    """Return the world matrix of a joint's parent, `share` of the way through the frame."""
    joint = tables.joints[unsigned(index)]
    parent = nodes.links[unsigned(joint["row"]), PARENT]
    if joint["above"] != NONE:
        frame = _get_matrix(tables, joint["above"], FRAME)
        above = tables.joints[unsigned(joint["above"])]["row"]
        return frame if parent == above else multiply(frame, to_ancestor(nodes, parent, above))
    now = _world(nodes, parent)
    if share == 1:
        _set_matrix(tables, index, BASE, now)
        return now
    before = _get_matrix(tables, index, BASE)
    return (
        lerp(before[0], now[0], share),
        lerp(before[1], now[1], share),
        lerp(before[2], now[2], share),
        lerp(before[3], now[3], share),
    )


@inline
def _swing(
    tables: Springs, joint: Any, head: Vec4, rest: Vec4, tail: Vec4, scale: float, share: float
) -> Vec4:
    """Return the point nearest to `tail` that a bone from `head` can reach, outside its colliders."""
    tail = head + _as_long_as(tail - head, rest)
    for contact in range(joint["contacts"], joint["contacts"] + joint["contact_count"]):
        collider = tables.contacts[unsigned(contact)]
        depth, out = _push_out(tables, collider, tail, joint["radius"] * scale, share)
        if depth > 0:
            tail = head + _as_long_as(tail + normalize_or(out, splat(0)) * depth - head, rest)
    return tail


@inline
def _as_long_as(vector: Vec4, other: Vec4) -> Vec4:
    """Return a vector at the length of another, or if it has no direction, that other."""
    ratio = dot(other, other) / dot(vector, vector)
    return vector * math.sqrt(ratio) if 0 < ratio < math.inf else other


@inline
def _limited(tables: Springs, top: int, velocity: Vec4, stride: float) -> Vec4:
    """Return a velocity not much above that of its chain's base: a push in a tiny step is no speed."""
    fastest = _FASTEST * stride
    if dot(velocity, velocity) <= fastest * fastest:
        return velocity
    fastest += 2 * length(load(tables.vectors, JOINT_VECTORS * top + BASE_VELOCITY))
    return velocity * min(fastest / length(velocity), 1)


@inline
def _turn_between(start: Vec4, end: Vec4) -> Vec4:
    """As `rotation_between`, but quicker for all turns that are not nearly half a circle."""
    sizes = math.sqrt(dot(start, start) * dot(end, end))
    along = sizes + dot(start, end)
    if not along > 0.1 * sizes > 1e-15:
        return rotation_between(start, end, splat(0))
    return (cross(start, end) + vec(0, 0, 0, along)) * (1 / math.sqrt(2 * sizes * along))


@inline
def _step_joint(
    tables: Springs,
    nodes: Nodes,
    index: int,
    ticks: float,
    kept: float,
    pushed: float,
    scale: float,
    stride: float,
    share: float,
) -> Vec4:
    """Advance a joint's tail by `ticks`, and return its local rotation.

    In that time it keeps `kept` of its velocity, and gains `pushed` times its pull.
    """
    joint = tables.joints[unsigned(index)]
    if tables.joints[unsigned(joint["top"])]["jumped"] or joint["center"] != NONE:
        share = 1.0  # The tails are already where the frame ends.
    at = JOINT_VECTORS * index
    row = joint["row"]
    parent = _parent_matrix(tables, nodes, index, share)
    position = load(nodes.local, 3 * row + POSITION)
    rotation = load(nodes.local, 3 * row + ROTATION)
    size = load(nodes.local, 3 * row + SCALE)
    frame = multiply(parent, from_trs(position, rotation, size))
    head = origin(frame)
    tip = load(tables.vectors, at + TIP)
    rest = transform_direction(frame, tip)
    before = load(tables.vectors, at + TAIL) if joint["started"] else head + rest
    velocity = load(tables.vectors, at + VELOCITY) if joint["started"] else splat(0)
    pull = rest * (joint["stiffness"] / length(rest)) + load(tables.vectors, at + GRAVITY)
    velocity = velocity * kept + pull * (pushed * scale)
    tail = _swing(tables, joint, head, rest, before + velocity * ticks, scale, share)
    if ticks > 0:
        velocity = (tail - before) * (1 / ticks)
        velocity = _limited(tables, joint["top"], velocity, stride)
    store(tables.vectors, at + TAIL, tail if ticks > 0 else before)
    store(tables.vectors, at + VELOCITY, velocity)
    aim = inverse_transform_direction(frame, tail - head) * size
    joint["started"] = (
        not nodes.simulated[unsigned(row)] and 0 < dot(aim, aim) + dot(velocity, velocity) < math.inf
    )
    if joint["started"]:
        rotation = compose(rotation, _turn_between(tip * size, aim))
    if joint["has_below"]:
        _set_matrix(tables, index, FRAME, multiply(parent, from_trs(position, rotation, size)))
    return rotation


@table_kernel
def step_springs(tables: Springs, order: Ints1, pose: Pose, nodes: Nodes, dt: float) -> None:
    """Advance the springs of the models in `order` by `dt` seconds. World matrices must be current."""
    steps = min(max(math.ceil(dt * RATE / _LONGEST_STEP), 1), _MAX_STEPS)
    ticks = min(dt * RATE / steps, _LONGEST_STEP)
    drag = 0.0
    kept = 1.0
    pushed = ticks / RATE
    for place in order:
        model = tables.models[unsigned(place)]
        scale = length(load(nodes.world, 4 * model["row"] + 1))
        stride = max(scale * model["reach"] / 2, min(scale, 1))
        joints = range(model["joints"], model["joints"] + model["joint_count"])
        for index in range(model["colliders"], model["colliders"] + model["collider_count"]):
            _place_collider(tables, nodes, index)
        for index in joints:
            _prepare_joint(tables, nodes, index, min(dt * RATE, _MAX_STEPS * _LONGEST_STEP), stride)
        for step in range(1, steps + 1):
            for index in joints:
                joint = tables.joints[unsigned(index)]
                if joint["drag"] != drag:
                    drag = joint["drag"]
                    kept = math.pow(1 - drag, ticks)
                    pushed = ((1 - kept) / drag if kept < 1 else ticks) / RATE
                rotation = _step_joint(tables, nodes, index, ticks, kept, pushed, scale, stride, step / steps)
                if step == steps and joint["started"]:
                    edit_rotation(pose, nodes, joint["row"], rotation)
