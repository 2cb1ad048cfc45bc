"""Turns the velocity that an agent wishes for into one that keeps it clear of others.

It first steers aside from what it would meet. Then each neighbour bounds its velocity by a line, which
the two agree on as in ORCA (van den Berg and others, 2011). Lines alone deadlock in a doorway, so the agent
that has been held up for longest moves the line its way. Those that it presses borrow its rank, and can make
room for themselves in turn. One that is ahead and going the same way is given a higher rank to keep, or three
could jam a door as an arch.
"""

import math
from typing import Any, NamedTuple

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.simd import load, store, vec
from ecs_gltf.kernels.navigation.crowd.surroundings import SIGHT, cell_at, cells_around
from ecs_gltf.kernels.navigation.crowd.tables import (
    CENTRE,
    GAP,
    IS_TARGET,
    RETREAT,
    TOWARDS,
    YIELDS,
    Grid,
    Level,
    dot2,
    length2,
)

MAX_BOUNDS = 12
# The lanes of a bound, after its direction: the m/s that it allows, and that which it never goes beyond.
_AGREED = 2
_SAFE = 3
_SQUEEZE = 0.15  # of a radius: how far two may overlap
_HORIZON = 0.8  # seconds within which a meeting is steered away from
_BERTH = 1.15  # of two radii: how far apart agents try to pass
_SOON = 0.25  # seconds: a dodge takes no less
_CLOSING = 0.06  # seconds in which a gap may close, or an overlap open
_SHOVE = 0.3  # m/s by which right of way moves a line
_TOUCH = 0.25  # of a radius: a gap that counts as none
_MAX_HOPS = 16
_PATIENCE = 2.0  # seconds at an obstacle, before it pushes on or tries the other side
_PASSES = 4


class Walker(NamedTuple):
    """The agent that is steering."""

    row: int
    place: Level
    height: float
    radius: float
    velocity: Level
    wish: Level
    press: Level  # as others see it
    end: Level  # of its route
    own_rank: float
    dt: float


class Outlook(NamedTuple):
    """What an agent makes of its neighbours."""

    dodge: Level  # to add to its wish
    bound_count: int
    rank: float
    hops: int
    press: Level  # the way that it is being pressed, if it has borrowed a rank
    given_rank: float  # the highest of those that are behind it, and press it the way that it is going
    queue_gap: float  # to the nearest that has settled at its goal, ahead of it
    meets_target: bool
    is_pushing: bool  # One that is just ahead is giving way.


@routine
def _add_bound(bounds: Floats, count: int, towards: Level, line: float, gap: float, walker: Walker) -> int:
    """Add the bounds for something that is `gap` metres off, in a unit direction. The nearest are kept.

    `line` is the m/s at which the line between the two goes that way.
    """
    agreed = line + gap / (2 * max(_CLOSING, walker.dt))
    safe = max(gap + _SQUEEZE * walker.radius, 0.0) / (2 * walker.dt)
    at = count
    while at and bounds[at - 1, _SAFE] > safe:
        if at < MAX_BOUNDS:
            store(bounds, at, load(bounds, at - 1))
        at -= 1
    if at < MAX_BOUNDS:
        store(bounds, at, vec(towards.real, towards.imag, agreed, safe))
    return min(count + 1, MAX_BOUNDS)


@inline
def add_wall(bounds: Floats, count: int, towards: Level, walker: Walker) -> int:
    """Add the bounds for a wall that an agent is up against, and return their count."""
    return _add_bound(
        bounds,
        count,
        towards,
        _SQUEEZE * walker.radius / (2 * max(_CLOSING, walker.dt)),
        -_SQUEEZE * walker.radius,
        walker,
    )


@inline
def _dodge(offset: Level, closing: Level, berth: float) -> Level:
    """Return the sideways velocity with which to pass a neighbour at a distance of `berth`."""
    ahead = dot2(offset, closing)
    square = dot2(closing, closing)
    if not 0 < ahead < _HORIZON * square:
        return 0j
    side = closing * (1j / math.sqrt(square))
    miss = dot2(offset, side)
    seconds = ahead / square
    needed = max(berth - abs(miss), 0.0) / max(seconds, _SOON) * (1 - seconds / _HORIZON)
    return side * (-needed if miss > 0.05 * berth else needed)  # Head on, both keep to the right.


@inline
def look_around(grid: Grid, agent: Any, walker: Walker, clearance: float, bounds: Floats) -> Outlook:
    """Write an agent's bounds from the others that are within `clearance` metres above or below it."""
    dodge = press = 0j
    count = hops = 0
    rank = walker.own_rank
    given_rank = -math.inf
    queue_gap = math.inf
    meets_target = is_pushing = False
    to_end = walker.end - walker.place
    for z in cells_around(grid, walker.place.imag, grid.size):
        for x in cells_around(grid, walker.place.real, grid.size):
            for at in range(grid.starts[cell_at(grid, x, z)], grid.starts[cell_at(grid, x, z) + 1]):
                peer = grid.peers[at]
                offset = peer["place"] - walker.place
                radii = walker.radius + peer["radius"]
                if dot2(offset, offset) > (radii + SIGHT) ** 2 or peer["agent"] == walker.row:
                    continue
                if abs(peer["height"] - walker.height) >= clearance:
                    continue
                distance = length2(offset)
                gap = distance - radii
                towards = offset * (1 / distance) if distance else _parting(walker.row, peer["agent"])
                is_touching = gap < _TOUCH * walker.radius
                is_target = peer["node"] == agent["target_node"]
                meets_target = meets_target or (is_target and is_touching)
                between_ends = peer["end"] - walker.end
                has_same_goal = dot2(between_ends, between_ends) < radii * radii
                from_end = dot2(to_end - offset, to_end - offset)
                is_ahead = from_end < max(dot2(to_end, to_end), radii * radii)
                if peer["is_settled"] and has_same_goal and is_ahead:
                    queue_gap = min(queue_gap, gap)

                line = dot2(walker.velocity + peer["velocity"], towards) / 2
                is_throng = has_same_goal and peer["is_in_throng"] and agent["is_in_throng"]
                if is_throng and peer["is_settled"] != agent["is_settled"]:  # First come, first served.
                    line = 0.0
                elif peer["rank"] > agent["rank"] and dot2(peer["press"], towards) < -0.2:
                    line -= _SHOVE
                    if is_touching and peer["rank"] > rank and peer["hops"] < _MAX_HOPS:
                        rank = peer["rank"] - 1e-9
                        hops = peer["hops"] + 1
                        press = -towards
                    if is_touching and not peer["hops"] and dot2(walker.wish, towards) < 0:
                        given_rank = max(given_rank, peer["rank"])
                elif agent["rank"] > peer["rank"] and dot2(walker.press, towards) > 0.2:
                    line += _SHOVE
                    is_pushing = is_pushing or (gap < walker.radius and peer["hops"] > 0)
                count = _add_bound(bounds, count, towards, line, gap, walker)
                if not (is_target or (has_same_goal and agent["is_settled"])):
                    dodge += _dodge(offset, walker.wish - peer["velocity"], radii * _BERTH)
    return Outlook(dodge, count, rank, hops, press, given_rank, queue_gap, meets_target, is_pushing)


@inline
def _parting(own: int, other: int) -> Level:
    """Return a direction to an agent that is on the very same spot. That agent gets the opposite."""
    angle = 2.4 * (own + other) + math.pi * (own < other)
    return complex(math.cos(angle), math.sin(angle))


@inline
def heed_obstacles(
    seen: Doubles, agent: Any, walker: Walker, outlook: Outlook, bounds: Floats
) -> tuple[Level, int, bool]:
    """Return a wish that leads around obstacles, the count of bounds, and whether it touches its target."""
    wish = walker.wish + outlook.dodge
    count = outlook.bound_count
    meets_target = outlook.meets_target
    is_blocked = False
    for slot in range(len(seen)):
        gap = seen[slot, GAP]
        if gap == math.inf:
            break
        towards = complex(seen[slot, TOWARDS], seen[slot, TOWARDS + 1])
        is_touching = gap < _TOUCH * walker.radius
        meets_target = meets_target or bool(seen[slot, IS_TARGET] and is_touching)
        is_blocked = is_blocked or (gap < walker.radius and not agent["is_settled"])
        if seen[slot, YIELDS] and agent["blocked_for"] > _PATIENCE:
            continue
        count = _add_bound(bounds, count, towards, seen[slot, RETREAT], gap, walker)
        into = dot2(wish, towards)
        is_beyond = dot2(walker.end - walker.place, walker.end - walker.place) > gap * gap
        if into > 0 and is_beyond and not seen[slot, IS_TARGET]:
            is_right = dot2(complex(seen[slot, CENTRE], seen[slot, CENTRE + 1]), walker.wish * 1j) <= 0
            is_second_try = int(math.sqrt(agent["blocked_for"] / (2 * _PATIENCE))) % 2 == 1
            along = towards * (1j if is_right != is_second_try else -1j)
            wish += (along - towards) * (into * (1 - max(gap, 0) / SIGHT))
    agent["blocked_for"] = agent["blocked_for"] + walker.dt if is_blocked else 0
    return wish, count, meets_target


@inline
def _excess(velocity: Level, bounds: Floats, at: int, limit: int) -> Level:
    """Return the part of a velocity that is over one of a bound's two limits."""
    towards = complex(bounds[at, 0] + 0.0, bounds[at, 1] + 0.0)
    over: float = dot2(velocity, towards) - bounds[at, limit]
    return towards * over if over > 0 else 0j


@routine
def within_bounds(velocity: Level, bounds: Floats, count: int) -> Level:
    """Return a velocity near to one that keeps to the safe limits, and as far as it can to the agreed."""
    for _ in range(_PASSES):
        before = velocity
        for at in range(count - 1, -1, -1):
            velocity -= _excess(velocity, bounds, at, _AGREED)
        if velocity == before:
            break
    else:  # They disagree, so it goes between them.
        for _ in range(_PASSES):
            excess = 0j
            for at in range(count):
                excess += _excess(velocity, bounds, at, _AGREED)
            velocity -= excess * 0.4
    for at in range(count):
        velocity -= _excess(velocity, bounds, at, _SAFE)
    for at in range(count):  # Standing still is always safe.
        over = length2(_excess(velocity, bounds, at, _SAFE))
        if over > 1e-3:
            velocity *= bounds[at, _SAFE] / (bounds[at, _SAFE] + over)
    return velocity
