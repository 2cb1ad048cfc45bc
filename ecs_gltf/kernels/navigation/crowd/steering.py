"""Chooses an agent's velocity, and keeps account of whether it has arrived or is held up.

An agent's *rank* is minus the time at which it was first held up, so the longest wait ranks highest. One that
walks freely keeps moving that time up to now, and one with nowhere to go ranks lowest of all.
"""

import math
from typing import Any, NamedTuple

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.array_types import Doubles1
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.navigation.crowd.avoidance import (
    MAX_BOUNDS,
    Outlook,
    Walker,
    add_wall,
    heed_obstacles,
    look_around,
    within_bounds,
)
from ecs_gltf.kernels.navigation.crowd.tables import (
    AIMED_AT,
    CORNER,
    END,
    PLACE,
    PRESS,
    VELOCITY,
    Agents,
    Grid,
    Level,
    dot2,
    get,
    length2,
    level_of,
    limited,
    put,
    unit2,
)
from ecs_gltf.kernels.navigation.crowd.tracking import lost_to_walls
from ecs_gltf.kernels.navigation.mesh import Mesh
from ecs_gltf.kernels.physics.collision.points import (
    subtract,
)
from ecs_gltf.kernels.scene.hierarchy import NONE

_THERE = 0.02  # metres
_STALLED = 0.3  # of the speed that it wishes for
_QUEUE_AFTER = 0.25  # seconds stalled behind those that have arrived
_FREE_AFTER = 1.0  # seconds of good progress, after which it gives up its rank
_STUCK_AFTER = 1.5  # seconds on one spot
_BACKING = 0.3  # of its speed, while it gives way
_TIE = 1e-7  # seconds of rank between agents in neighbouring rows
_LOWEST = -1e12  # the rank of an agent with nowhere to go


class Tick(NamedTuple):
    """What all agents share in a frame."""

    dt: float
    time: float
    parameters: Doubles1  # of all animation players


@inline
def _wish(agents: Agents, index: int, is_last: bool, radius: float, dt: float) -> tuple[Level, bool]:
    """Return the velocity that an agent would take if it were alone, and whether it is at its route's end."""
    agent = agents.rows[index]
    ahead = level_of(get(agents, index, CORNER)) - level_of(get(agents, index, PLACE))
    distance = length2(ahead)
    speed = agent["speed"] + 0.0
    if is_last:
        short_by = subtract(get(agents, index, AIMED_AT), get(agents, index, END))
        stop = max(agent["stop_distance"] - length2(level_of(short_by)), _THERE)
        if distance <= stop + radius * agent["is_settled"]:
            return 0j, True
        left = distance - stop + _THERE / 2
        speed = min(speed, math.sqrt(agent["acceleration"] * left), left / dt)
    elif not agent["length"]:
        speed = min(speed, math.sqrt(agent["acceleration"] * distance), distance / dt)
    return ahead * (speed / distance) if distance else 0j, False


@inline
def _settle(agent: Any, is_there: bool, outlook: Outlook, radius: float) -> None:
    """Decide whether an agent has got as near to its goal as the level and the crowd allow."""
    patience = _QUEUE_AFTER if agent["is_in_throng"] else _STUCK_AFTER
    is_held = agent["stalled_for"] > patience and outlook.queue_gap < radius / 4
    agent["is_queued"] = not is_there and (is_held or (agent["is_queued"] and outlook.queue_gap < radius))
    agent["is_settled"] = is_there or agent["is_queued"]
    is_current = not (agent["is_stale"] or agent["unreachable"])
    if agent["target"] != NONE or agent["unreachable"]:
        agent["arrived"] = is_there and is_current
    elif agent["is_settled"] and is_current:
        agent["arrived"] = True


@inline
def note_progress(agent: Any, place: Level, wish: Level, velocity: Level, tick: Tick) -> None:
    """Have an agent give up its rank once it no longer needs it, or when that is doing no good."""
    is_stalled = dot2(velocity, wish) < _STALLED * dot2(wish, wish)
    agent["stalled_for"] = agent["stalled_for"] + tick.dt if is_stalled else 0
    agent["free_for"] = 0 if agent["stalled_for"] > _QUEUE_AFTER else agent["free_for"] + tick.dt
    is_stuck = tick.time - agent["marked_at"] > _STUCK_AFTER
    if is_stuck or length2(place - agent["mark"]) > agent["room"] / 2:
        agent["mark"] = place
        agent["marked_at"] = tick.time
    if is_stuck or agent["free_for"] > _FREE_AFTER:
        agent["troubled_at"] = tick.time


@inline
def _walker(agents: Agents, index: int, wish: Level, dt: float) -> Walker:
    agent = agents.rows[index]
    x, y, z = get(agents, index, PLACE)
    velocity = level_of(get(agents, index, VELOCITY))
    press = level_of(get(agents, index, PRESS))
    end = level_of(get(agents, index, END if agent["has_goal"] else PLACE))
    rank = -agent["troubled_at"] - _TIE * index if wish != 0 and not agent["arrived"] else _LOWEST
    return Walker(index, complex(x, z), y, agent["room"], velocity, wish, press, end, rank, dt)


@inline
def _take_rank(agent: Any, walker: Walker, outlook: Outlook) -> None:
    agent["rank"] = outlook.rank
    agent["hops"] = outlook.hops
    if _LOWEST < walker.own_rank < outlook.given_rank:
        lead = 1 + (0.618 * walker.row) % 1  # No two may get the same.
        agent["troubled_at"] = -outlook.given_rank - _TIE * (walker.row + lead)
    if outlook.is_pushing and agent["free_for"] < _FREE_AFTER:
        agent["free_for"] = 0


@inline
def _paced(agent: Any, wanted: Level, wish: Level) -> Level:
    """Return a velocity at the speed of an agent's root motion."""
    if wish == 0 or wanted == 0:
        return wanted
    pace: float = agent["clip_speed"] * min(length2(wish) / agent["speed"], 1.0)  # It brakes for its goal.
    return wanted * (pace / length2(wanted))


@inline
def _avoid(mesh: Mesh, agents: Agents, walker: Walker, wanted: Level, bounds: Floats, count: int) -> Level:
    """Return a velocity within bounds, which sliding along a wall will not take out of them."""
    velocity = within_bounds(wanted, bounds, count)
    lost = lost_to_walls(mesh, agents, walker.row, velocity * walker.dt) if velocity != wanted else 0j
    if length2(lost) < 1e-5:
        return velocity
    return within_bounds(wanted, bounds, add_wall(bounds, count, unit2(lost), walker))


@inline
def steer(
    mesh: Mesh, agents: Agents, grid: Grid, index: int, is_last: bool, dt: float
) -> tuple[Level, Level]:
    """Return an agent's velocity for a frame, and the one that it wishes for. Its CORNER may be the last."""
    agent = agents.rows[index]
    wish, is_there = _wish(agents, index, is_last, agent["room"], dt) if agent["has_goal"] else (0j, False)
    wish = 0j if agent["is_queued"] else wish
    walker = _walker(agents, index, wish, dt)
    bounds = scratch_vectors(MAX_BOUNDS)
    outlook = look_around(grid, agent, walker, mesh.height, bounds)
    wanted, count, meets_target = heed_obstacles(agents.obstacles[index], agent, walker, outlook, bounds)
    _take_rank(agent, walker, outlook)
    _settle(agent, is_there or meets_target, outlook, walker.radius)
    if agent["is_settled"] and wish != 0:
        wanted = wish = 0j

    press = wish
    if outlook.hops and dot2(wish, outlook.press) <= 0:  # It gives way for now, along any wall.
        step = outlook.press * (_BACKING * agent["speed"] * dt)
        wanted = press = (step - lost_to_walls(mesh, agents, index, step)) * (1 / dt)
    put(agents, index, PRESS, (unit2(press).real, 0.0, unit2(press).imag))

    top_speed = agent["speed"] + 0.0
    wanted = walker.velocity + limited(
        limited(wanted, top_speed) - walker.velocity, agent["acceleration"] * dt
    )
    if agent["clip_speed"] >= 0:
        top_speed = agent["clip_speed"] + 0.0
        wanted = _paced(agent, wanted, wish)
    return limited(_avoid(mesh, agents, walker, wanted, bounds, count), top_speed), wish
