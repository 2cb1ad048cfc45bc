"""Moves a controller in substeps, each of which either ends clear of everything or is not taken.

That rule is why a character cannot be squeezed through a crevice, a corner or a roof.
"""

import math
from typing import NamedTuple

from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.simd import Vec4
from ecs_gltf.kernels.math.vector import any_perpendicular, dot, length, reject, splat
from ecs_gltf.kernels.physics.bodies import BONE, DYNAMIC, GHOST
from ecs_gltf.kernels.physics.character.crowding import furthest_beyond
from ecs_gltf.kernels.physics.character.sensing import (
    BALL,
    SKIN,
    Capsule,
    Contact,
    Support,
    Walker,
    deepest_overlap,
    find_support,
    headroom,
    in_world,
    level,
    no_contact,
)
from ecs_gltf.kernels.physics.collision.broad_phase import CollisionWorld
from ecs_gltf.kernels.physics.collision.points import point_of, store_point
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.spatial.rays import BODY, NORMAL, POINT

_CLEAR = 1e-4  # of the capsule's radius: an overlap that counts as none
_CORRECTIONS = 8  # in a substep
_MAX_SUBSTEPS = 4096
_FLAT = 0.99  # the cosine of a surface that is too level to be pushed off sideways
_OVERHEAD = -0.5  # the cosine below which a surface is a ceiling, and may push down


class Stance(NamedTuple):
    """Where a controller has got to."""

    feet: Vec4
    ground: Contact  # whose body is NONE in the air
    vertical_speed: float


class Leeway(NamedTuple):
    """The metres by which a substep may end away from its goal."""

    up: float  # onto higher ground
    down: float
    aside: float


class Push(NamedTuple):
    """A move that would take a controller out of something."""

    direction: Vec4
    distance: float
    source: Contact


@inline
def _note_prop(walker: Walker, contact: Contact) -> None:
    for at in range(len(walker.pushes)):
        if walker.pushes[at, BODY] == NONE or walker.pushes[at, BODY] == contact.body:
            walker.pushes[at, BODY] = contact.body
            store_point(walker.pushes, at, in_world(walker, contact.point), POINT)
            store_point(walker.pushes, at, point_of(contact.normal), NORMAL)
            break


@inline
def _push_out(
    space: CollisionWorld, walker: Walker, stance: Stance, contact: Contact, depth: float, is_buried: bool
) -> Push:
    """Return the way out of an overlap. It is level where it can be, so that no wall lifts or sinks."""
    upness = dot(contact.normal, walker.up)
    sine = length(reject(contact.normal, walker.up))
    if (
        space.bodies[contact.body]["traits"] & BONE
    ):  # Nobody stands on a character, or is pressed down by one.
        aside = level(walker, contact.normal) if abs(upness) < _FLAT else any_perpendicular(walker.up)
        return Push(aside, depth / max(sine, 0.5), contact)
    is_lifted = upness > (walker.min_upness if is_buried else _FLAT)
    if is_lifted or (upness < _OVERHEAD and stance.ground.body == NONE):
        return Push(contact.normal, depth, contact)
    return Push(level(walker, contact.normal), depth / max(sine, 1e-9), contact)


@inline
def _is_walkable(walker: Walker, stance: Stance, goal: Vec4, support: Support, climbable: float) -> bool:
    up = walker.up
    upness = dot(support.slope, up)
    if upness >= walker.min_upness:
        run = length(reject(goal - stance.feet, up))
        climb = dot(goal - stance.feet, up) + support.rise - run * length(reject(support.slope, up)) / upness
    else:  # On an edge the ball's own rise would let it creep up any height, so the edge's counts.
        climb = dot(
            support.ground.point - (stance.feet if stance.ground.body == NONE else stance.ground.point), up
        )
    return dot(support.ground.normal, up) >= walker.min_upness and climb <= climbable


@inline
def _combine(before: Push, push: Push) -> tuple[Vec4, Push]:
    """Return the move that ends nearest to the goal while it obeys two pushes, of which one has been made.

    Return also the second push, with its share of the whole correction.
    """
    cosine = dot(push.direction, before.direction)
    share = push.distance / max(1 - cosine * cosine, 1e-9)
    if share * cosine <= before.distance:  # Both count, so it goes along their crease.
        return (push.direction - before.direction * cosine) * share, Push(push.direction, share, push.source)
    share = push.distance + before.distance * cosine
    return push.direction * share - before.direction * before.distance, Push(
        push.direction, share, push.source
    )


@routine
def _settle(
    space: CollisionWorld, walker: Walker, capsule: Capsule, stance: Stance, motion: Vec4, leeway: Leeway
) -> tuple[Stance, bool]:
    """Move by `motion`, onto the ground and out of everything, and return the stance and whether that worked.

    If it did not, the stance has the old feet, and for its ground what was last in the way.
    """
    up = walker.up
    clear = _CLEAR * capsule.radius
    goal = stance.feet + motion
    is_grounded = stance.ground.body != NONE
    push = Push(splat(0), 0.0, no_contact())
    for _ in range(_CORRECTIONS):
        before = push
        normal, beyond = furthest_beyond(walker.fences, goal)
        if beyond > clear:
            push = Push(normal, beyond, push.source)
        else:
            support = find_support(space, walker, capsule, goal, leeway.down, stance.ground.body)
            is_found = support.ground.body != NONE
            is_walkable = is_found and _is_walkable(
                walker, stance, goal, support, leeway.up + SKIN * capsule.radius
            )
            stands = is_walkable and (is_grounded or support.rise >= 0)
            feet = goal + up * support.rise if stands else goal
            contact, depth = deepest_overlap(space, walker, capsule, feet, dot(motion, up) >= -clear)
            if depth > clear:
                push = _push_out(space, walker, stance, contact, depth, depth > capsule.radius)
                if space.bodies[contact.body]["motion"] == DYNAMIC:
                    _note_prop(walker, contact)
            elif is_found and not is_walkable and support.rise > clear:  # It is too steep or too high.
                run = support.rise * dot(support.slope, up) / max(length(reject(support.slope, up)), 1e-9)
                push = Push(level(walker, support.slope), min(run, BALL * capsule.radius), support.ground)
            elif stands and stance.vertical_speed <= 0:
                return Stance(feet, support.ground, 0.0), True
            else:
                return Stance(feet, no_contact(), stance.vertical_speed), True
            # Where it came from is clear, so it need not be thrown back further than that.
            came = dot(stance.feet - goal, push.direction)
            push = Push(
                push.direction, min(push.distance, came) if came > clear else push.distance, push.source
            )
        correction, push = _combine(before, push)
        goal = goal + correction
        if not (length(push.direction) and length(goal - stance.feet - motion) <= leeway.aside):
            break
    return Stance(stance.feet, push.source, stance.vertical_speed), False


@routine
def recover(
    space: CollisionWorld, walker: Walker, capsule: Capsule, stance: Stance
) -> tuple[Stance, Capsule]:
    """Leave what has moved into a controller, or what it was put into. Return its stance and its capsule.

    With no way out, the capsule stoops and narrows for the frame, so that the controller can walk free.
    """
    has_stooped = False
    for _ in range(4):
        contact, depth = deepest_overlap(space, walker, capsule, stance.feet, True)
        if depth <= 2 * _CLEAR * capsule.radius:
            break
        radius, bottom, top, meets_props = capsule
        # While physics has its bones, props go through its capsule, and it is for the bones to answer them.
        if space.bodies[walker.body]["layer"] == GHOST and space.bodies[contact.body]["motion"] == DYNAMIC:
            capsule = Capsule(radius, bottom, top, False)
            continue
        leeway = Leeway(math.inf, walker.step * (stance.ground.body != NONE), 3 * depth + SKIN * radius)
        # Deep in what stands still, it has most likely grown, and would rather stoop than be thrown out.
        if has_stooped or depth < BALL * radius or space.bodies[contact.body]["moving"]:
            freed, is_free = _settle(space, walker, capsule, stance, splat(0), leeway)
            if is_free:
                return freed, capsule
        if has_stooped:
            narrower = max(radius - depth - SKIN * radius, radius / 2)
            capsule = Capsule(narrower, bottom + radius - narrower, top, meets_props)
        else:
            capsule = Capsule(radius, bottom, headroom(space, walker, capsule, stance.feet), meets_props)
            has_stooped = True
    return stance, capsule


@inline
def _substeps(capsule: Capsule, shift: Vec4) -> tuple[int, Vec4]:
    """Return how many substeps a shift takes, and the motion of each. An absurd shift is cut short."""
    needed = max(length(shift) / (BALL * capsule.radius), 1e-9)
    return math.ceil(min(needed, _MAX_SUBSTEPS)), shift * (
        1 / max(math.ceil(min(needed, _MAX_SUBSTEPS)), needed)
    )


@routine
def walk(space: CollisionWorld, walker: Walker, capsule: Capsule, stance: Stance, shift: Vec4) -> Stance:
    """Move by a level shift in metres, sliding along walls and following the ground."""
    count, motion = _substeps(capsule, shift)
    slope = math.sqrt(1 - walker.min_upness**2) / walker.min_upness
    for _ in range(count):
        down = max(walker.step, length(motion) * min(slope, 2.0)) * (stance.ground.body != NONE)
        leeway = Leeway(walker.step, down, length(motion) + BALL * capsule.radius)
        moved, is_free = _settle(space, walker, capsule, stance, motion, leeway)
        if not is_free:  # Its ground may have gone, all the same.
            moved, is_free = _settle(space, walker, capsule, stance, splat(0), leeway)
            return moved if is_free else stance
        stance = moved
    return stance


@routine
def fall(space: CollisionWorld, walker: Walker, capsule: Capsule, stance: Stance, rise: float) -> Stance:
    """Move up by `rise` metres, or down if that is negative, until a ceiling or a landing."""
    count, motion = _substeps(capsule, walker.up * rise)
    # `_settle` goes by the sign of the speed, which at the top of a jump is not that of the rise.
    speed = stance.vertical_speed
    stance = Stance(stance.feet, stance.ground, rise)
    for _ in range(count):
        leeway = Leeway(walker.step, 0.0, length(motion) + BALL * capsule.radius)
        moved, is_free = _settle(space, walker, capsule, stance, motion, leeway)
        if rise > 0 and dot(moved.feet - stance.feet - motion, walker.up) < -_CLEAR * capsule.radius:
            return Stance(moved.feet, no_contact(), min(speed, 0.0))
        if rise <= 0 and (moved.ground.body != NONE or not is_free):  # What wedges it is ground to jump from.
            return Stance(moved.feet, moved.ground, 0.0)
        stance = moved if is_free else stance
    return Stance(stance.feet, no_contact(), speed)
