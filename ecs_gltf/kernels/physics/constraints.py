"""The constraint table, and poses of jointed bodies that an engine can start from.

A constraint twists about the X of its frames, and swings that axis about the other two. `joints` are the rows
of one tree's constraints, parents first, and `rows` are its bodies.
"""

import math
from typing import NamedTuple

from ecs_gltf.arrays import Floats, Ints
from ecs_gltf.kernels.array_types import Floats2, Floats3, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.joint_limits import SwingLimit, clamp_swing, slide_to_rim, twist_angle
from ecs_gltf.kernels.math.matrix import from_trs, identity, load_matrix, multiply, to_trs
from ecs_gltf.kernels.math.simd import Vec4, load, maximum, minimum, store, vec
from ecs_gltf.kernels.math.vector import (
    absolute,
    compose,
    conjugate,
    cross,
    dot,
    from_axis_angle,
    length,
    normalize_or,
    rotate,
    splat,
)
from ecs_gltf.kernels.physics.bodies import (
    ABSENT,
    BOUNDS,
    CENTRE,
    CORRECTION,
    CURRENT,
    DYNAMIC,
    EXTENT,
    PREVIOUS,
    SCALES,
    SCENERY,
    SEEN,
    VELOCITY,
    Bodies,
    get_mark,
    get_pair,
    groups_collide,
    set_pair,
)
from ecs_gltf.kernels.physics.collision.gaps import frame_at_node, frame_from_pose, gap_between, no_gap
from ecs_gltf.kernels.physics.collision.points import ZERO
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, ROTATION, SCALE, Nodes

# The columns of `ends`: two bodies, of which the first is NONE for the world; and the node that REST is in.
FIRST, SECOND, REST_SPACE = range(3)
# The vectors of a row of `values`.
FIRST_FRAME = 0  # a position and a rotation in the first body's frame
SECOND_FRAME = 2
LIMITS = 4  # the least and most twist, the cone's half angle, and how many STOPS there are
STOPS = 5  # up to four planes (x, y, z, c) in the first frame: the second's X keeps X . (x, y, z) >= c
REST = 9  # the local rotation of the second body's node at which the two frames agree
TARGET = 10  # the rotation that its drive last aimed at, or zeros
VECTORS = 11

_SWING_TOLERANCE = 1e-6
# For `buckle`, in units of the body's size and of the time that it takes to fall that far.
_STILL = 0.1
_BUCKLE = 0.5
_STRAIGHT = 0.1  # of a hinge's range, from either end
# For `lift_out`, as fractions of a ragdoll's length.
_SETTLED = 2e-3  # the overlap that may remain
_MAX_LIFT_HEIGHT = 0.3
_MAX_LIFTS = 4


class Constraints(NamedTuple):
    """The columns of the constraint table."""

    ends: Ints2  # (N, 3)
    values: Floats3  # (N, VECTORS, 4)


@inline
def _value(table: Constraints, joint: int, vector: int) -> Vec4:
    return load(table.values, VECTORS * joint + vector)


@routine
def _frame(state: Floats, table: Constraints, joint: int, end: int, pair: int) -> tuple[Vec4, Vec4]:
    """Return one of a constraint's frames in world space, with its body at a pose of its `state` row."""
    offset = _value(table, joint, 2 * end)
    local_rotation = _value(table, joint, 2 * end + 1)
    if table.ends[joint, end] == NONE:
        return offset, local_rotation
    position, rotation = get_pair(state, table.ends[joint, end], pair)
    return position + rotate(rotation, offset), compose(rotation, local_rotation)


@inline
def _joint_rotation(state: Floats, table: Constraints, joint: int, pair: int) -> Vec4:
    """Return the rotation of a constraint's second frame relative to its first, at the poses in `pair`."""
    first = _frame(state, table, joint, int(FIRST), pair)[1]
    return compose(conjugate(first), _frame(state, table, joint, int(SECOND), pair)[1])


@routine
def _clamp(table: Constraints, joint: int, turn: Vec4) -> Vec4:
    """Return the nearest relative rotation that is within a constraint's limits."""
    x_axis = vec(1, 0, 0, 0)
    limits = _value(table, joint, LIMITS)
    twist = twist_angle(turn, x_axis, limits[0], limits[1])
    axis = rotate(turn, x_axis)
    if math.atan2(math.hypot(axis[1], axis[2]), axis[0]) > limits[2]:
        axis = slide_to_rim(axis, x_axis, math.cos(limits[2]), math.sin(limits[2]), vec(0, 1, 0, 0))
    # The cone is applied once, above, so that the stops have the last word.
    stops = SwingLimit(x_axis, math.pi, table.values, VECTORS * joint + STOPS, int(limits[3]))
    axis = clamp_swing(axis, stops, _SWING_TOLERANCE)
    swing = normalize_or(cross(x_axis, axis) + vec(0, 0, 0, 1 + axis[0]), vec(0, 1, 0, 0))
    return compose(swing, from_axis_angle(x_axis, min(max(twist, limits[0]), limits[1])))


@routine
def _pose_second_body(
    state: Floats, table: Constraints, joint: int, rotation_in_joint: Vec4, pair: int
) -> None:
    """Pose a constraint's second body so that its frame is at `rotation_in_joint` from the first frame."""
    pivot, base = _frame(state, table, joint, int(FIRST), pair)
    rotation = compose(compose(base, rotation_in_joint), conjugate(_value(table, joint, SECOND_FRAME + 1)))
    position = pivot - rotate(rotation, _value(table, joint, SECOND_FRAME))
    set_pair(state, table.ends[joint, SECOND], pair, position, normalize_or(rotation, vec(0, 0, 0, 1)))


@routine
def _enforce_limits(state: Floats, table: Constraints, joints: Ints, source: int) -> None:
    """Set each second body's CURRENT from its pose at `source`, within limits, to avoid an engine kick."""
    for joint in joints:
        _pose_second_body(
            state,
            table,
            joint,
            _clamp(table, joint, _joint_rotation(state, table, joint, source)),
            int(CURRENT),
        )


@table_kernel
def assemble(tables: Bodies, table: Constraints, rows: Ints1, joints: Ints1, nodes: Nodes) -> float:
    """Compute the frames of new constraints, and return their tree's length in metres, end to end.

    The tree's rest poses are left in PREVIOUS, and starting poses that are within its limits in CURRENT.
    """
    state = tables.state
    for joint in joints:
        first = table.ends[joint, FIRST]
        second = table.ends[joint, SECOND]
        space = table.ends[joint, REST_SPACE]
        node = tables.bodies[second]["node"]
        rest = from_trs(splat(0), _value(table, joint, REST), load(nodes.local, 3 * node + SCALE))
        rest = multiply(identity() if space == NONE else load_matrix(nodes.world, space), rest)
        pivot = load(nodes.world, 4 * node + 3) * vec(1, 1, 1, 0)
        turn = compose(to_trs(rest)[1], _value(table, joint, SECOND_FRAME + 1))
        if first != NONE:
            position, rotation = get_pair(state, first, SEEN)
            pivot = rotate(conjugate(rotation), pivot - position)
            turn = compose(conjugate(rotation), turn)
            if tables.bodies[first]["motion"] != DYNAMIC:
                set_pair(state, first, PREVIOUS, position, rotation)
                set_pair(state, first, CURRENT, position, rotation)
        store(table.values, VECTORS * joint + FIRST_FRAME, pivot)
        store(table.values, VECTORS * joint + FIRST_FRAME + 1, turn)
        store(table.values, VECTORS * joint + SECOND_FRAME, get_pair(state, second, BOUNDS)[0] * -1)
        _pose_second_body(state, table, joint, vec(0, 0, 0, 1), int(PREVIOUS))
    _enforce_limits(state, table, joints, int(SEEN))

    longest = 0.0
    for index in rows:
        centre = get_pair(state, index, PREVIOUS)[0]
        reach = tables.bodies[index]["reach"]
        for other in rows:
            apart = length(get_pair(state, other, PREVIOUS)[0] - centre)
            longest = max(longest, apart + reach + tables.bodies[other]["reach"])
        for joint in joints:  # A small shape may be on a long lever.
            pivot = _frame(state, table, joint, int(FIRST), int(PREVIOUS))[0]
            longest = max(longest, length(pivot - centre) + reach)
    return longest


@table_kernel
def find_overlapping(tables: Bodies, rows: Ints1, found: Ints2) -> int:
    """List the pairs of indices into `rows` whose bodies overlap at PREVIOUS or CURRENT; return the count.

    The count includes pairs that `found` has no room for.
    """
    listed = 0
    for first in range(len(rows)):
        for second in range(first + 1, len(rows)):
            reach = tables.bodies[rows[first]]["reach"] + tables.bodies[rows[second]]["reach"]
            for pair in (PREVIOUS, CURRENT):
                a = get_pair(tables.state, rows[first], pair)
                b = get_pair(tables.state, rows[second], pair)
                if length(a[0] - b[0]) > reach:
                    continue
                gap = gap_between(
                    tables,
                    int(rows[first]),
                    frame_from_pose(*a),
                    ZERO,
                    int(rows[second]),
                    frame_from_pose(*b),
                    False,
                )
                if gap.distance <= 0:
                    if listed < len(found):
                        found[listed, 0] = first
                        found[listed, 1] = second
                    listed += 1
                    break
    return listed


@table_kernel
def buckle(tables: Bodies, table: Constraints, rows: Ints1, joints: Ints1, gravity: float) -> None:
    """Give a small angular velocity to hinges that are straight and nearly still. `gravity` is in m/s².

    A limp figure on locked knees is in balance, and would stand for seconds before it toppled.
    """
    state = tables.state
    low = high = get_pair(state, rows[0], SEEN)[0]
    for index in rows:
        low = minimum(low, get_pair(state, index, SEEN)[0])
        high = maximum(high, get_pair(state, index, SEEN)[0])
    size = length(high - low)
    for joint in joints:
        first = table.ends[joint, FIRST]
        second = table.ends[joint, SECOND]
        limits = _value(table, joint, LIMITS)
        upper_velocity, upper_angular_velocity = get_pair(state, first, VELOCITY)
        velocity, angular_velocity = get_pair(state, second, VELOCITY)
        still = max(length(velocity), length(upper_velocity)) < _STILL * math.sqrt(gravity * size)
        if still and limits[2] == 0 and limits[1] > limits[0]:
            twist = twist_angle(
                _joint_rotation(state, table, joint, int(SEEN)), vec(1, 0, 0, 0), limits[0], limits[1]
            )
            along = (twist - limits[0]) / (limits[1] - limits[0])
            inwards = int(along < _STRAIGHT) - int(along > 1 - _STRAIGHT)
            axis = rotate(_frame(state, table, joint, int(SECOND), int(SEEN))[1], vec(1, 0, 0, 0))
            nudge = axis * (inwards * _BUCKLE * math.sqrt(gravity / size))
            # The two halves turn against each other, so that the limb's far end stays planted.
            set_pair(state, second, VELOCITY, velocity, angular_velocity + nudge)
            if first != rows[0]:
                set_pair(state, first, VELOCITY, upper_velocity, upper_angular_velocity - nudge)


@table_kernel
def lift_out(tables: Bodies, count: int, rows: Ints1, size: float, world: Floats3, found: Ints2) -> int:
    """Shift the CURRENT poses of a ragdoll `size` metres long out of the scenery, as one rigid piece.

    It moves at most `_MAX_LIFT_HEIGHT * size`. The nearby scenery among the first `count` bodies is listed in
    column 0 of `found`, and its count is returned.
    """
    state = tables.state
    centre = get_pair(state, rows[0], CURRENT)[0]
    near = 0
    for other in range(count):
        if tables.bodies[other]["layer"] == SCENERY and tables.bodies[other]["state"] > ABSENT:
            apart = absolute(get_mark(tables, other, CENTRE) - centre) - get_mark(tables, other, EXTENT)
            if max(apart[0], apart[1], apart[2]) < size * (1 + _MAX_LIFT_HEIGHT):
                found[near, 0] = other
                near += 1
    shift = splat(0)
    for _ in range(_MAX_LIFTS):
        deepest = no_gap()
        for at in range(near):
            other = int(found[at, 0])
            for index in rows:
                position, rotation = get_pair(state, index, CURRENT)
                offset = get_mark(tables, other, CENTRE) - position - shift
                apart = absolute(offset) - get_mark(tables, other, EXTENT)
                in_reach = max(apart[0], apart[1], apart[2]) < tables.bodies[index]["reach"]
                if in_reach and groups_collide(tables, index, other):
                    other_frame = frame_at_node(tables, other, world)
                    gap = gap_between(
                        tables,
                        int(index),
                        frame_from_pose(position + shift, rotation),
                        ZERO,
                        other,
                        other_frame,
                        True,
                    )
                    deepest = gap if gap.distance < deepest.distance else deepest
        if deepest.distance > -_SETTLED * size:
            break
        shift = shift - vec(deepest.normal[0], deepest.normal[1], deepest.normal[2], 0) * deepest.distance
    shift = shift * min(_MAX_LIFT_HEIGHT * size / max(length(shift), 1e-30), 1)
    for index in rows:
        position, rotation = get_pair(state, index, CURRENT)
        set_pair(state, index, CURRENT, position + shift, rotation)
    return near


@inline
def _extrapolate(
    position: Vec4, rotation: Vec4, velocity: Vec4, angular_velocity: Vec4, seconds: float
) -> tuple[Vec4, Vec4]:
    """Return a pose after `seconds` at a constant linear and angular velocity."""
    turn = from_axis_angle(
        normalize_or(angular_velocity, vec(1, 0, 0, 0)), length(angular_velocity) * seconds
    )
    return position + velocity * seconds, compose(turn, rotation)


@table_kernel
def launch(tables: Bodies, table: Constraints, rows: Ints1, joints: Ints1, lead: float, step: float) -> None:
    """Extrapolate new bodies' CURRENT poses by `lead` seconds, and set PREVIOUS `step` seconds before that.

    The engine is `lead` seconds past the frame; if that is 0, PREVIOUS equals CURRENT. The offset from the
    old CURRENT to the pose that a body's node shows is kept as its CORRECTION.
    """
    state = tables.state
    for index in rows:
        seen_position, seen_rotation = get_pair(state, index, SEEN)
        position, rotation = get_pair(state, index, CURRENT)
        velocity, angular_velocity = get_pair(state, index, VELOCITY)
        set_pair(
            state, index, CORRECTION, seen_position - position, compose(conjugate(rotation), seen_rotation)
        )
        set_pair(state, index, CURRENT, *_extrapolate(position, rotation, velocity, angular_velocity, lead))
        set_pair(state, index, PREVIOUS, *get_pair(state, index, CURRENT))
    if lead:
        _enforce_limits(state, table, joints, int(PREVIOUS))
        for index in rows:
            position, rotation = get_pair(state, index, PREVIOUS)
            velocity, angular_velocity = get_pair(state, index, VELOCITY)
            set_pair(
                state, index, PREVIOUS, *_extrapolate(position, rotation, velocity, angular_velocity, -step)
            )


@table_kernel
def animated_centres(tables: Bodies, rows: Ints1, nodes: Nodes, centres: Floats2) -> None:
    """Write to `(N, 4)` `centres` where in the world bones' centres would be if clips still had them."""
    for at in range(len(rows)):
        node = tables.bodies[rows[at]]["node"]
        scale = get_pair(tables.state, rows[at], SCALES)[1]
        offset = get_pair(tables.state, rows[at], BOUNDS)[0]
        point = vec(offset[0] / scale[0], offset[1] / scale[1], offset[2] / scale[2], 0)
        while node != NONE:
            local = nodes.animated if nodes.simulated[node] else nodes.local
            point = point * load(local, 3 * node + SCALE)
            point = rotate(load(local, 3 * node + ROTATION), point) + load(local, 3 * node + POSITION)
            node = nodes.links[node, PARENT]
        store(centres, at, point)


@table_kernel
def aim_drives(
    tables: Bodies, table: Constraints, joints: Ints1, nodes: Nodes, ahead: float, targets: Floats2
) -> None:
    """Write to `targets` each joint's animated rotation, of its second frame relative to its first.

    It is extrapolated by `ahead` times its change since the last call, for which it is saved in TARGET.
    """
    for at in range(len(joints)):
        joint = joints[at]
        second = table.ends[joint, SECOND]
        node = tables.bodies[second]["node"]
        target = vec(0, 0, 0, 1)
        # A reparented node's clips are relative to another parent, so its target stays at rest.
        if table.ends[joint, REST_SPACE] == nodes.links[node, PARENT]:
            target = compose(conjugate(_value(table, joint, REST)), load(nodes.animated, 3 * node + ROTATION))
        if get_pair(tables.state, second, SCALES)[1][0] < 0:
            target = target * vec(1, -1, -1, 1)
        frame = _value(table, joint, SECOND_FRAME + 1)
        target = compose(conjugate(frame), compose(target, frame))
        before = _value(table, joint, TARGET)
        store(table.values, VECTORS * joint + TARGET, target)
        if dot(before, before) > 0:
            change = compose(conjugate(before), target)
            change = change * (-1 if change[3] < 0 else 1)
            axis = change * vec(1, 1, 1, 0)
            angle = 2 * math.atan2(length(axis), change[3])
            target = compose(target, from_axis_angle(normalize_or(axis, vec(1, 0, 0, 0)), angle * ahead))
        store(targets, at, target)
