"""What a controller feels: the ground under it, what its capsule is in, and the controllers around it.

Its capsule floats above its feet, and a ball that is dropped from there finds the ground, so steps need no
special case. Positions are offsets from the walker's `anchor`.
"""

import math
from typing import NamedTuple

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import Vec4, vec, widen
from ecs_gltf.kernels.math.vector import absolute, dot, normalize_or, reject, splat
from ecs_gltf.kernels.physics.bodies import BONE, CONTROLLER, DYNAMIC, FALLEN, INTANGIBLE, POSE, TRIGGER
from ecs_gltf.kernels.physics.collision.broad_phase import (
    CollisionWorld,
    first_body_at,
    frame_of_body,
    next_body,
    visit_world,
)
from ecs_gltf.kernels.physics.collision.casts import sweep_at
from ecs_gltf.kernels.physics.collision.gaps import Gap, capsule_probe, nearest_gap, no_gap
from ecs_gltf.kernels.physics.collision.points import ZERO, Point, add_scaled, point_of, subtract, vector_of
from ecs_gltf.kernels.physics.collision.queries import is_nearer
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT
from ecs_gltf.kernels.spatial.search import DONE, STACK, begin_search

BALL = 0.4  # of the capsule's radius: the ball that finds the ground, and the longest substep
SKIN = 0.02  # of the capsule's radius: how near counts as touching


class Capsule(NamedTuple):
    """A controller's size in metres."""

    radius: float
    bottom: float  # above its feet
    top: float
    meets_props: bool


class Walker(NamedTuple):
    """What is fixed about a controller during a frame."""

    body: int
    anchor: Point  # where its feet were at the start
    up: Vec4
    step: float  # metres
    min_upness: float  # the cosine of the steepest slope that it stands on
    sees_bones: bool
    fences: Floats  # planes (x, y, z, d) between it and other controllers: its feet keep n . feet >= d
    pushes: Doubles  # the props that it has pressed on, as hits


class Contact(NamedTuple):
    """A point on a body's surface, with the outward normal there."""

    body: int
    point: Vec4
    normal: Vec4


class Support(NamedTuple):
    """The ground that a probe has found."""

    ground: Contact  # At an edge, it has the normal of the top.
    slope: Vec4  # the normal against the ball itself
    rise: float  # metres from the feet up to where they would stand


@inline
def no_contact() -> Contact:
    return Contact(widen(NONE), splat(0), splat(0))


@inline
def level(walker: Walker, direction: Vec4) -> Vec4:
    """Return the horizontal part of a direction at unit length, or zero if it has none."""
    return normalize_or(reject(direction, walker.up), splat(0))


@inline
def in_world(walker: Walker, offset: Vec4) -> Point:
    return add_scaled(walker.anchor, point_of(offset), 1.0)


@inline
def _contact(walker: Walker, index: int, gap: Gap) -> Contact:
    return Contact(index, vector_of(subtract(gap.point, walker.anchor)), vector_of(gap.normal))


@inline
def can_meet(space: CollisionWorld, own: int, other: int) -> bool:
    """Return whether another body is solid to a controller's, going by groups and layers."""
    a = space.bodies[own]
    b = space.bodies[other]
    is_solid = b["layer"] != TRIGGER and b["layer"] != FALLEN and not b["traits"] & INTANGIBLE
    return bool(is_solid and a["node"] != b["node"] and a["groups"] & b["mask"] and b["groups"] & a["mask"])


@inline
def _is_obstacle(space: CollisionWorld, own: int, other: int) -> bool:
    """Return whether a body is in a controller's way. Limp bones are not, nor what any controller carries."""
    body = space.bodies[other]
    if not can_meet(space, own, other) or (body["traits"] & BONE and body["motion"] == DYNAMIC):
        return False
    is_loose = body["motion"] == DYNAMIC and body["writes"] == POSE
    node = widen(body["node"])
    while node != NONE:
        holder = first_body_at(space, node)
        if holder != NONE and space.bodies[holder]["traits"] & CONTROLLER:
            return bool(is_loose and node == space.bodies[own]["node"])
        node = space.links[node, PARENT]
    return True


@routine
def deepest_overlap(
    space: CollisionWorld, walker: Walker, capsule: Capsule, feet: Vec4, with_bones: bool
) -> tuple[Contact, float]:
    """Return where the capsule is deepest in an obstacle, and how many metres deep."""
    half_height = max((capsule.top - capsule.bottom) / 2 - capsule.radius, 0.0)
    centre = in_world(walker, feet + walker.up * ((capsule.top + capsule.bottom) / 2))
    probe = capsule_probe(space.shapes, centre, point_of(walker.up), half_height, capsule.radius)
    half = absolute(walker.up) * half_height + vec(1, 1, 1, 0) * capsule.radius
    search = begin_search(scratch_vectors(STACK), vector_of(centre), half, splat(0))
    visit_world(space, search, with_bones and walker.sees_bones)
    best = no_gap()
    deepest = widen(NONE)
    while True:
        index = next_body(space, search, 0.0)
        if index == DONE:
            break
        is_passed = space.bodies[index]["motion"] == DYNAMIC and not capsule.meets_props
        if not is_passed and _is_obstacle(space, walker.body, index):
            gap = nearest_gap(
                space.shapes, space.bodies[index], frame_of_body(space, index), probe, 0.0, True
            )
            if is_nearer(space, gap, index, best, deepest):
                best = gap
                deepest = index
    return _contact(walker, deepest, best), -best.distance


@routine
def _cast_ball(
    space: CollisionWorld,
    walker: Walker,
    start: Vec4,
    direction: Vec4,
    reach: float,
    radius: float,
    floor: int,
    kick: float,
) -> tuple[Contact, float]:
    """Return a moving ball's first hit on an obstacle that is not a character, and how far it went.

    It passes through props that it meets within `kick` metres, other than `floor`.
    """
    centre = in_world(walker, start)
    probe = capsule_probe(space.shapes, centre, ZERO, 0.0, radius)
    search = begin_search(
        scratch_vectors(STACK), vector_of(centre), vec(radius, radius, radius, 0), direction
    )
    visit_world(space, search, False)
    best = no_gap()
    nearest = widen(NONE)
    while True:
        index = next_body(space, search, reach)
        if index == DONE:
            break
        if _is_obstacle(space, walker.body, index):
            body = space.bodies[index]
            hit = sweep_at(space.shapes, body, frame_of_body(space, index), probe, point_of(direction), reach)
            is_kicked = body["motion"] == DYNAMIC and index != floor and hit.distance < kick
            if not is_kicked and is_nearer(space, hit, index, best, nearest):
                best = hit
                nearest = index
                reach = hit.distance
    return _contact(walker, nearest, best), best.distance


@routine
def find_support(
    space: CollisionWorld, walker: Walker, capsule: Capsule, feet: Vec4, below: float, floor: int
) -> Support:
    """Find the ground between the capsule and `below` metres under the feet, which last stood on `floor`."""
    up = walker.up
    ball = BALL * capsule.radius
    above = capsule.bottom + capsule.radius - ball
    reach = above + below + SKIN * capsule.radius
    # It lands on props, and stays on them, but kicks those that it walks into.
    kick = above - ball if floor != NONE else 0.0
    hit, drop = _cast_ball(space, walker, feet + up * (above + ball), up * -1, reach, ball, floor, kick)
    normal = hit.normal
    if hit.body != NONE and dot(normal, up) < walker.min_upness:  # The edge of a step has a level top.
        inside = hit.point - level(walker, normal) * (ball / 8)
        top, distance = _cast_ball(
            space, walker, inside + up * ball, up * -1, 1.25 * ball, ball / 16, floor, 0.0
        )
        normal = top.normal if 0 < distance < math.inf else normal
    return Support(Contact(hit.body, hit.point, normal), hit.normal, above - drop)


@routine
def headroom(space: CollisionWorld, walker: Walker, capsule: Capsule, feet: Vec4) -> float:
    """Return the highest that the capsule's top can be above the feet, up to where it is."""
    least = capsule.bottom + 2 * capsule.radius
    start = feet + walker.up * (capsule.bottom + capsule.radius)
    reach = capsule.top - least
    return least + min(
        _cast_ball(space, walker, start, walker.up, reach, capsule.radius, widen(NONE), 0.0)[1], reach
    )
