"""Finds which bodies the engine needs, which touch fallen ragdolls, and which are in triggers.

Each kernel takes a `tree` over some bodies, with the row of each leaf in `leaves`. A kernel that lists pairs
counts them all, also when `found` has no room for them.
"""

import math

from ecs_gltf.arrays import Floats, Ints
from ecs_gltf.kernels.array_types import Doubles2, Floats3, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.simd import Vec4, store, vec, widen
from ecs_gltf.kernels.math.vector import compose, conjugate, length, splat
from ecs_gltf.kernels.physics.bodies import (
    ABSENT,
    AWAKE,
    CENTRE,
    CHARACTER,
    CURRENT,
    DYNAMIC,
    EXTENT,
    FALLEN,
    FOLLOWING,
    KINEMATIC,
    LAST_FRAME,
    PARKED,
    PREVIOUS,
    SCENERY,
    STATIC,
    TRIGGER,
    VELOCITY,
    Bodies,
    get_mark,
    get_pair,
    groups_collide,
    set_pair,
)
from ecs_gltf.kernels.physics.collision.gaps import capsule_probe, frame_at_node, gap_between, nearest_gap
from ecs_gltf.kernels.physics.collision.points import ZERO, Frame, add_scaled, dot3, point_of, store_point
from ecs_gltf.kernels.physics.collision.queries import is_at_or_below
from ecs_gltf.kernels.physics.morton_tree import DONE, TOP, next_leaf, skip_subtree
from ecs_gltf.kernels.physics.tracking import replay_trail
from ecs_gltf.kernels.scene.hierarchy import Nodes

# What `find_needed` asks for, in place of a second body.
UNPARK = -1
PARK = -2
_LINGER = 1.0  # seconds that kinematic scenery stays in the engine after it was last needed
_BONE_LINGER = 0.1  # Driving a bone for this long costs as much as taking it out and putting it back.
_AWAKE_MARGIN = 1.25  # times its reach: the room that an awake body is given, besides what its speed needs
_SCENERY_MARGIN = 0.5  # metres more, for a body that is struck in the middle of a frame
_STEPS_A_SECOND = 120  # A body's last two poses are at least a step apart.
_TOUCHING = 0.03  # metres
# A character pushes a fallen bone up to this speed (m/s), with this force (N): enough for only a limb.
_NUDGE = 0.5
_NUDGE_FORCE = 60.0


@inline
def _append_pair(found: Ints, listed: int, first: int, second: int) -> int:
    """Append a pair to `found` if there is room, and return the new count either way."""
    if listed < len(found):
        found[listed, 0] = first
        found[listed, 1] = second
    return listed + 1


@inline
def _bounds(tables: Bodies, index: int, margin: float, rank: int) -> tuple[Vec4, Vec4]:
    """Return the min and max corners of a body's world bounds, grown by `margin` metres.

    The last lane spans from `rank` to 1, so that a rank of 1 overlaps only awake bodies.
    """
    centre = get_mark(tables, index, CENTRE)
    extent = get_mark(tables, index, EXTENT) + vec(margin, margin, margin, 0)
    return centre - extent + vec(0, 0, 0, rank), centre + extent + vec(0, 0, 0, 1)


@inline
def _max_displacement(tables: Bodies, index: int, seconds: float) -> float:
    """Return an upper bound in metres on how far a body has moved in this frame."""
    body = tables.bodies[index]
    if body["motion"] == DYNAMIC:
        return length(get_mark(tables, index, CENTRE) - get_pair(tables.state, index, LAST_FRAME)[0])
    limit: float = body["speed"] * seconds
    return limit


@table_kernel
def fill_leaves(tables: Bodies, leaves: Ints1, seconds: float, tree: Floats3) -> None:
    """Set a tree's leaves to the world bounds that the bodies in `leaves` may reach within `seconds`.

    A max corner's last lane is 1 for an awake body, else 0. Inner nodes are stale until `refit`.
    """
    first = len(tree) // 2
    for at in range(first):
        low = splat(math.inf)
        high = splat(-math.inf)
        if at < len(leaves):
            body = tables.bodies[leaves[at]]
            low, high = _bounds(tables, leaves[at], body["speed"] * seconds, 0)
            high = high * vec(1, 1, 1, 0)
            if body["state"] == AWAKE:
                centre = get_mark(tables, leaves[at], CENTRE)
                # What it strikes may fly off at twice its speed.
                room = vec(1, 1, 1, 0) * (_AWAKE_MARGIN * body["reach"] + 2 * body["speed"] * seconds)
                low = centre - room
                high = centre + room + vec(0, 0, 0, 1)
        store(tree, 2 * (first + at), low)
        store(tree, 2 * (first + at) + 1, high)


@routine
def _may_meet(tables: Bodies, bone: int, prop: int, world: Floats, margin: float, seconds: float) -> bool:
    """Return whether a dynamic body's own shapes may come within `margin` of a character's in `seconds`."""
    body = tables.bodies[prop]
    before = get_pair(tables.state, prop, PREVIOUS)[1]
    turn = 2 * length(compose(conjugate(before), get_pair(tables.state, prop, CURRENT)[1]) * vec(1, 1, 1, 0))
    travel = (2 * body["speed"] + body["reach"] * turn * _STEPS_A_SECOND) * seconds
    radius = tables.bodies[bone]["reach"] + margin + travel
    ball = capsule_probe(
        tables.shapes, point_of(get_mark(tables, bone, CENTRE)), (0.0, 1.0, 0.0), 0.0, radius
    )
    return (
        nearest_gap(tables.shapes, body, frame_at_node(tables, prop, world), ball, 0.0, False).distance <= 0
    )


@table_kernel
def find_needed(
    tables: Bodies, count: int, tree: Floats3, leaves: Ints1, world: Floats3, seconds: float, found: Ints2
) -> int:
    """List the kinematic bodies to add to the engine or remove from it, given a tree of the dynamic ones.

    The pairs are (body, UNPARK), (body, PARK), and (CHARACTER body, FALLEN bone near it). Return their count.
    It also advances each unparked body's `calm_for` by `seconds`, and lists PARK once that is long enough.
    """
    listed = 0
    for index in range(count):
        body = tables.bodies[index]
        parked = body["state"] == PARKED
        if not (parked or (body["state"] == FOLLOWING and body["motion"] == KINEMATIC)):
            continue
        if body["layer"] != SCENERY and body["layer"] != CHARACTER:
            continue
        margin = body["speed"] * seconds + (_SCENERY_MARGIN if body["layer"] == SCENERY else _TOUCHING)
        # What has not moved cannot have come near a sleeping body.
        still = parked and not (body["moving"] or body["fresh"])
        low, high = _bounds(tables, index, margin, 1 if still else 0)
        needed = False
        node = next_leaf(tree, TOP, low, high)
        while node != DONE:
            other = leaves[node - len(tree) // 2]
            if body["layer"] == CHARACTER and tables.bodies[other]["layer"] == FALLEN:
                listed = (
                    _append_pair(found, listed, index, other)
                    if groups_collide(tables, index, other)
                    else listed
                )
            elif body["layer"] == SCENERY:
                needed = True
                break
            elif not needed:
                needed = _may_meet(tables, index, widen(other), world, margin, seconds)
            node = next_leaf(tree, skip_subtree(node), low, high)
        if parked:
            listed = _append_pair(found, listed, index, UNPARK) if needed else listed
            body["fresh"] = body["fresh"] and needed
        else:
            body["calm_for"] = 0 if needed else body["calm_for"] + seconds
            linger = _LINGER if body["layer"] == SCENERY else _BONE_LINGER
            listed = _append_pair(found, listed, index, PARK) if body["calm_for"] > linger else listed
    return listed


@table_kernel
def find_scenery(tables: Bodies, count: int, tree: Floats3, leaves: Ints1, found: Ints2) -> int:
    """List (leaf's body, scenery body) for each two whose bounds touch, and return the count."""
    listed = 0
    for index in range(count):
        if tables.bodies[index]["state"] > ABSENT and tables.bodies[index]["layer"] == SCENERY:
            low, high = _bounds(tables, index, _TOUCHING, 0)
            node = next_leaf(tree, TOP, low, high)
            while node != DONE:
                other = leaves[node - len(tree) // 2]
                listed = _append_pair(found, listed, other, index) if other != index else listed
                node = next_leaf(tree, skip_subtree(node), low, high)
    return listed


@table_kernel
def push_fallen_bones(
    tables: Bodies, pairs: Ints2, world: Floats3, seconds: float, contacts: Doubles2
) -> None:
    """Compute the contact of each (CHARACTER body, FALLEN bone) as three rows: point, normal and impulse.

    The kinematic body stops a bone that runs into it, but only nudges a bone that it runs into. The impulse
    is a magnitude in N s in column 0, or -1 if they are apart. Each is applied to the bone's `VELOCITY`, so
    that two pairs do not both stop it.
    """
    for at in range(len(pairs)):
        kinematic = pairs[at, 0]
        bone = pairs[at, 1]
        contacts[3 * at + 2, 0] = -1
        apart = length(get_mark(tables, kinematic, CENTRE) - get_mark(tables, bone, CENTRE))
        if apart > tables.bodies[kinematic]["reach"] + tables.bodies[bone]["reach"]:
            continue
        frame = frame_at_node(tables, bone, world)
        gap = gap_between(tables, bone, frame, ZERO, kinematic, frame_at_node(tables, kinematic, world), True)
        if gap.distance > 0:
            continue
        replay_trail(tables, kinematic, world)
        mass = tables.bodies[bone]["mass"]
        velocity, angular_velocity = get_pair(tables.state, bone, VELOCITY)
        away = dot3(point_of(velocity), gap.normal)
        pressing = dot3(point_of(get_pair(tables.state, kinematic, VELOCITY)[0]), gap.normal)
        stopping = max(min(pressing, 0.0) - away, 0.0)
        nudge = max(min(pressing, _NUDGE) - max(away, 0.0), 0.0)
        gain = stopping + min(nudge, _NUDGE_FORCE * seconds / mass)
        velocity = velocity + vec(gap.normal[0], gap.normal[1], gap.normal[2], 0) * gain
        set_pair(tables.state, bone, VELOCITY, velocity, angular_velocity)
        store_point(contacts, 3 * at, gap.point)
        store_point(contacts, 3 * at + 1, gap.normal)
        contacts[3 * at + 2, 0] = gain * mass


@inline
def _displacement(tables: Bodies, index: int, world: Floats, seconds: float) -> Vec4:
    """Return a body's world displacement in this frame. Only a dynamic body's includes teleports."""
    if tables.bodies[index]["motion"] == DYNAMIC:
        return get_mark(tables, index, CENTRE) - get_pair(tables.state, index, LAST_FRAME)[0]
    replay_trail(tables, index, world)
    return get_pair(tables.state, index, VELOCITY)[0] * seconds


@table_kernel
def find_in_triggers(
    tables: Bodies, count: int, tree: Floats3, leaves: Ints1, nodes: Nodes, seconds: float, found: Ints2
) -> int:
    """List (trigger, owner) for each non-static body in one of the `tree`'s triggers; return the count.

    A body that has passed right through in this frame is listed as (trigger, ~owner). A pair may be listed
    more than once.
    """
    listed = 0
    for trigger in leaves:
        tables.bodies[trigger]["last_inside"] = -1
    for index in range(count):
        body = tables.bodies[index]
        if body["motion"] == STATIC or body["state"] <= ABSENT or body["layer"] == TRIGGER:
            continue
        low, high = _bounds(tables, index, _max_displacement(tables, index, seconds), 0)
        node = next_leaf(tree, TOP, low, high)
        while node != DONE:
            trigger = leaves[node - len(tree) // 2]
            node = next_leaf(tree, skip_subtree(node), low, high)
            volume = tables.bodies[trigger]
            if volume["last_inside"] == body["owner"] or not groups_collide(tables, index, trigger):
                continue
            if is_at_or_below(nodes.links, volume["node"], body["owner_node"]):
                continue  # What carries a trigger does not set it off.
            trigger_frame = frame_at_node(tables, trigger, nodes.world)
            frame = frame_at_node(tables, index, nodes.world)
            if gap_between(tables, trigger, trigger_frame, ZERO, index, frame, False).distance <= 0:
                volume["last_inside"] = body["owner"]
                listed = _append_pair(found, listed, trigger, body["owner"])
                continue
            # The trigger is swept, and not the body, since only a trigger is always convex.
            moved = _displacement(tables, index, nodes.world, seconds) - _displacement(
                tables, trigger, nodes.world, seconds
            )
            sweep = point_of(moved)
            before = Frame(
                add_scaled(trigger_frame.at, sweep, 1.0), trigger_frame.x, trigger_frame.y, trigger_frame.z
            )
            if (
                length(moved) > _TOUCHING
                and gap_between(tables, trigger, trigger_frame, sweep, index, frame, False).distance <= 0
                and gap_between(tables, trigger, before, ZERO, index, frame, False).distance > 0
            ):
                listed = _append_pair(found, listed, trigger, ~body["owner"])
    return listed
