"""Writing the engine's body poses to nodes, and detecting bodies that have come to rest."""

import math

from ecs_gltf.arrays import FLOAT32_MAX
from ecs_gltf.kernels.array_types import Doubles1, Floats2, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.matrix import (
    Matrix,
    determinant,
    from_trs,
    inverse_transform_direction,
    multiply,
    rotation_from_axes,
    transform_point,
)
from ecs_gltf.kernels.math.simd import Vec4, differs, load, store, vec
from ecs_gltf.kernels.math.vector import absolute, compose, conjugate, dot, length, lerp, rotate, slerp, splat
from ecs_gltf.kernels.physics.bodies import (
    AWAKE,
    CORRECTION,
    CURRENT,
    DRIVEN,
    FALLEN,
    NOTHING,
    PARTNER,
    PINNED,
    POSE_AND_ROOT,
    PREVIOUS,
    RESCALE,
    RESTING,
    ROTATION_ONLY,
    VELOCITY,
    WRITTEN,
    Bodies,
    get_pair,
    is_near,
    set_pair,
)
from ecs_gltf.kernels.physics.collision.gaps import extent_along
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, ROTATION, SCALE, Nodes, current_world

# A body is at rest once no part of it has moved this fraction of its length, for this many seconds.
_STILL = 0.001
_CALM_FOR = 0.45
_LIMBS_STILL = 0.006  # A ragdoll trembles more, and unlike a pillar, cannot be about to topple.
_BRISK = 0.15  # seconds: going that far in less is more than a creep
_PATIENCE = 2.0  # seconds of creeping, after which that fraction has doubled


@table_kernel
def record(tables: Bodies, rows: Ints1, poses: Floats2, seconds: float) -> None:
    """Store the engine's `(N, 7)` world positions and rotations in CURRENT, moving the last to PREVIOUS.

    The linear VELOCITY and `speed` become the mean over `seconds`, and the angular VELOCITY is zeroed.
    """
    for at in range(len(rows)):
        index = rows[at]
        last_position, last_rotation = get_pair(tables.state, index, CURRENT)
        position = vec(poses[at, 0], poses[at, 1], poses[at, 2], 0)
        rotation = vec(poses[at, 3], poses[at, 4], poses[at, 5], poses[at, 6])
        # An engine that blows up must not poison the tables.
        if not dot(absolute(position) + absolute(rotation), splat(1)) < FLOAT32_MAX:
            position = last_position
            rotation = last_rotation
        velocity = (position - last_position) * (1 / seconds)
        set_pair(tables.state, index, PREVIOUS, last_position, last_rotation)
        set_pair(tables.state, index, CURRENT, position, rotation)
        set_pair(tables.state, index, VELOCITY, velocity, splat(0))
        tables.bodies[index]["speed"] = length(velocity)


@inline
def _drift(tables: Bodies, index: int) -> float:
    """Return a bound in metres on any point's drift from RESTING in an articulation; infinity if powered."""
    furthest = 0.0
    while index != NONE:
        body = tables.bodies[index]
        position, rotation = get_pair(tables.state, index, CURRENT)
        rest_position, rest_rotation = get_pair(tables.state, index, RESTING)
        turned = 2 * min(length(rotation - rest_rotation), length(rotation + rest_rotation))
        moved = length(position - rest_position) + turned * body["reach"]
        furthest = max(furthest, math.inf if body["powered"] else moved)
        index = body["next"]
    return furthest


@table_kernel
def detect_rest(tables: Bodies, rows: Ints1, seconds: float, found: Ints2) -> int:
    """Advance the rest timers of `rows` by `seconds`, and count the bodies whose `may_sleep` should change.

    Each is listed in `found` as (body, is at rest). An articulation rests as a whole, and its first body
    holds the timers.
    """
    for index in rows:
        body = tables.bodies[index]
        if body["first"] != index:
            continue
        body["calm_for"] += seconds
        body["slow_for"] += seconds
        tolerance = _LIMBS_STILL if body["layer"] == FALLEN else _STILL
        if _drift(tables, index) > tolerance * body["length"] * (1 + body["slow_for"] / _PATIENCE):
            body["slow_for"] = 0 if body["calm_for"] < _BRISK else body["slow_for"]
            body["calm_for"] = 0
            while index != NONE:
                set_pair(tables.state, index, RESTING, *get_pair(tables.state, index, CURRENT))
                index = tables.bodies[index]["next"]
    listed = 0
    for index in rows:
        body = tables.bodies[index]
        at_rest = tables.bodies[body["first"]]["calm_for"] >= _CALM_FOR
        if at_rest != body["may_sleep"]:
            found[listed, 0] = index
            found[listed, 1] = at_rest
            listed += 1
    return listed


@inline
def _correction_weight(tables: Bodies, index: int) -> float:
    """Return the smoothed weight, from 1 to 0, of what is left of a body's CORRECTION."""
    left: float = tables.bodies[index]["fade"]
    return left * left * (3 - 2 * left)


@routine
def _interpolated_pose(tables: Bodies, index: int, fraction: float) -> tuple[Vec4, Vec4]:
    """Return a body's world pose between its last two readings, with what is left of its CORRECTION."""
    before = get_pair(tables.state, index, PREVIOUS)
    after = get_pair(tables.state, index, CURRENT)
    position = lerp(before[0], after[0], fraction)
    rotation = slerp(before[1], after[1], fraction)
    if tables.bodies[index]["fade"] > 0:
        shift, twist = get_pair(tables.state, index, CORRECTION)
        weight = _correction_weight(tables, index)
        return position + shift * weight, compose(rotation, slerp(vec(0, 0, 0, 1), twist, weight))
    return position, rotation


@inline
def _write(nodes: Nodes, node: int, part: int, value: Vec4) -> None:
    if differs(value, load(nodes.local, 3 * node + part)):
        store(nodes.local, 3 * node + part, value)
        nodes.dirty[node] = True


@inline
def _keep_world_scale(nodes: Nodes, node: int, parent: Matrix, rotation: Vec4, world_scale: Vec4) -> None:
    """Set a node's local scale to cancel the stretch from rotating below a non-uniformly scaled parent."""
    sizes = vec(length(parent[0]), length(parent[1]), length(parent[2]), 0)
    if is_near(sizes, splat(sizes[0]), RESCALE):
        return
    axes = multiply(parent, from_trs(splat(0), rotation, splat(1)))
    old = load(nodes.local, 3 * node + SCALE)
    scale = vec(
        math.copysign(world_scale[0] / length(axes[0]), old[0]),
        math.copysign(world_scale[1] / length(axes[1]), old[1]),
        math.copysign(world_scale[2] / length(axes[2]), old[2]),
        0,
    )
    _write(nodes, node, SCALE, scale)


@routine
def _parent_to_world(nodes: Nodes, node: int) -> Matrix:
    return current_world(nodes, nodes.links[node, PARENT])


@inline
def _move_root(tables: Bodies, top: int, fraction: float, up: Vec4, nodes: Nodes) -> None:
    """Move a fallen character's root to below its top bone, level with the lowest point of its body."""
    root = tables.bodies[top]["partner"]
    centre = _interpolated_pose(tables, top, fraction)[0]
    drop = 0.0
    index = top
    while index != NONE:
        position, rotation = _interpolated_pose(tables, index, fraction)
        down = rotate(conjugate(rotation), up * -1)
        drop = max(drop, dot(centre - position, up) + extent_along(tables.shapes, tables.bodies[index], down))
        index = tables.bodies[index]["next"]
    offset = lerp(up * -drop, get_pair(tables.state, top, PARTNER)[0], _correction_weight(tables, top))
    parent = _parent_to_world(nodes, root)
    if determinant(parent) != 0:
        _write(
            nodes,
            root,
            POSITION,
            inverse_transform_direction(parent, centre + offset - parent[3] * vec(1, 1, 1, 0)),
        )


@inline
def _is_in_dirty_subtree(nodes: Nodes, node: int) -> bool:
    """Return whether a node or any of its ancestors is dirty."""
    while node != NONE and not nodes.dirty[node]:
        node = nodes.links[node, PARENT]
    return node != NONE


@table_kernel
def write_poses(
    tables: Bodies, order: Ints1, fraction: float, faded: float, up: Doubles1, nodes: Nodes
) -> None:
    """Pose the nodes of dynamic bodies, given parents first, a `fraction` of the way to the last reading.

    A jointed body gives its node only a rotation, so a skeleton can never be pulled apart. `faded` is taken
    off each `fade`. A sleeping body is written only if it is `unposed`, or at or below a dirty node.
    """
    state = tables.state
    for index in order:
        tables.bodies[index]["fade"] = max(tables.bodies[index]["fade"] - faded, 0)
    for index in order:
        body = tables.bodies[index]
        node = body["driven"]
        writes = body["writes"]
        if body["state"] != AWAKE and not body["unposed"] and not _is_in_dirty_subtree(nodes, node):
            continue
        if writes == POSE_AND_ROOT and (body["state"] == AWAKE or body["unposed"]):
            _move_root(tables, index, fraction, vec(up[0], up[1], up[2], 0), nodes)
        body["unposed"] = False
        parent = _parent_to_world(nodes, node)
        if writes == NOTHING or determinant(parent) == 0:
            continue
        centre, facing = _interpolated_pose(tables, index, fraction)
        offset, turn = get_pair(state, index, DRIVEN)
        anchor, world_scale = get_pair(state, index, PARTNER)
        node_rotation = compose(facing, conjugate(turn))
        mirror = vec(math.copysign(1, world_scale[0]), 1, 1, 0)
        wanted = from_trs(centre - rotate(node_rotation, offset), node_rotation, mirror)
        scale = load(nodes.local, 3 * node + SCALE)
        rotation = rotation_from_axes(
            inverse_transform_direction(parent, wanted[0]) * math.copysign(1, scale[0]),
            inverse_transform_direction(parent, wanted[1]) * math.copysign(1, scale[1]),
        )
        _write(nodes, node, ROTATION, rotation)
        if writes == ROTATION_ONLY:
            _write(nodes, node, POSITION, get_pair(state, index, WRITTEN)[0])
        else:
            origin = (
                transform_point(current_world(nodes, body["partner"]), anchor)
                if writes == PINNED
                else wanted[3]
            )
            _write(nodes, node, POSITION, inverse_transform_direction(parent, origin - parent[3]))
            _keep_world_scale(nodes, node, parent, rotation, world_scale)
