"""One frame of each agent: where it heads, how it gets past others, and what that does to its node."""

import math
from typing import Any, NamedTuple

from ecs_gltf.kernels.array_types import Doubles1
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.matrix import determinant, inverse_transform_direction
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import store, widen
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
    SHOWN,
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
)
from ecs_gltf.kernels.navigation.crowd.tracking import lost_to_walls, walk_to
from ecs_gltf.kernels.navigation.funnel import AT_END, BROKEN, go_around, next_corner
from ecs_gltf.kernels.navigation.mesh import LINK, Mesh, point_on
from ecs_gltf.kernels.physics.character import tables as walking
from ecs_gltf.kernels.physics.character.tables import WALK, Controllers
from ecs_gltf.kernels.physics.collision.points import (
    ZERO,
    Point,
    dot3,
    load_point,
    point_of,
    scaled,
    store_point,
    subtract,
    vector_of,
)
from ecs_gltf.kernels.scene.facing import face_along
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, POSITION, Hierarchy, current_world

_THERE = 0.02  # metres
_INSET = 0.5  # of a radius: how wide a corner is taken
_STALLED = 0.3  # of the speed that it wishes for
_QUEUE_AFTER = 0.25  # seconds stalled behind those that have arrived
_FREE_AFTER = 1.0  # seconds of good progress, after which it gives up its rank
_STUCK_AFTER = 1.5  # seconds on one spot
_BACKING = 0.3  # of its speed, while it gives way
_SHUFFLE = 0.4  # m/s: an agent that is pushed no faster does not turn
_TIE = 1e-7  # seconds of rank between agents in neighbouring rows
_LOWEST = -1e12  # the rank of an agent with nowhere to go
_SHORTCUTS = 2  # in a frame
_NEARLY_OUT = 16  # polygons left of a corridor that was cut short


class Tick(NamedTuple):
    """What all agents share in a frame."""

    dt: float
    time: float
    parameters: Doubles1  # of all animation players


@inline
def _head_for_corner(mesh: Mesh, agents: Agents, index: int, radius: float) -> int:
    """Find an agent's next CORNER, and return its portal. One with no corridor keeps its last corner."""
    agent = agents.rows[index]
    x, y, z = get(agents, index, PLACE)
    if not agent["length"]:
        return widen(BROKEN)
    corridor = agents.corridors[index]
    end = get(agents, index, END)
    for turn in range(_SHORTCUTS + 1):
        length = widen(agent["length"])
        corner = next_corner(mesh, corridor, length - 1, x, z, end, _INSET * radius)
        if turn == _SHORTCUTS or not corner.is_open:
            break
        agent["length"] = go_around(mesh, corridor, length, length, corner) or length
    if corner.portal == BROKEN or (agent["is_stale"] and agent["length"] < _NEARLY_OUT):
        agent["is_waiting"] = True
    put(agents, index, CORNER, (corner.x, y, corner.z))
    is_link = corner.portal >= 0 and mesh.portals[corner.portal]["way"] == LINK
    if is_link and length2(complex(corner.x - x, corner.z - z)) < radius:
        link = mesh.portals[corner.portal]
        far = mesh.portals[link["twin"]]
        agent["link"] = link["entity"]
        agent["polygon"] = link["target"]
        agent["length"] = corner.beyond + 1
        put(agents, index, CORNER, point_on(mesh, widen(link["target"]), far["left_x"], far["left_z"]))
    return corner.portal


@inline
def _cross_link(agents: Agents, index: int, travel: float) -> Point:
    """Move an agent up, across and then down, which keeps it out of the ledge. Return its place."""
    x, y, z = get(agents, index, PLACE)
    far = get(agents, index, CORNER)
    climb = min(max(far[1] - y, 0.0), travel)
    step = limited(level_of(far) - complex(x, z), travel - climb)
    drop = min(max(y - far[1], 0.0), max(travel - climb - length2(step), 0.0))
    place = (x + step.real, y + climb - drop, z + step.imag)
    if dot3(subtract(far, place), subtract(far, place)) < 1e-12:
        agents.rows[index]["link"] = NONE
    put(agents, index, PLACE, place)
    return place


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
    if agent["target"] != NONE:
        agent["arrived"] = is_there and is_current
    elif agent["is_settled"] and is_current:
        agent["arrived"] = True


@inline
def _note_progress(agent: Any, place: Level, wish: Level, velocity: Level, tick: Tick) -> None:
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
def _steer(
    mesh: Mesh, agents: Agents, grid: Grid, index: int, is_last: bool, tick: Tick
) -> tuple[Level, Level]:
    """Return an agent's velocity for this frame, and the one that it wishes for."""
    agent = agents.rows[index]
    radius = agent["room"]
    place = get(agents, index, PLACE)
    before = level_of(get(agents, index, VELOCITY))
    wish, is_there = _wish(agents, index, is_last, radius, tick.dt) if agent["has_goal"] else (0j, False)
    wish *= not agent["is_queued"]
    is_travelling = wish != 0 and not agent["arrived"]
    own_rank = -agent["troubled_at"] - _TIE * index if is_travelling else _LOWEST
    end = level_of(get(agents, index, END if agent["has_goal"] else PLACE))
    walker = Walker(
        index,
        level_of(place),
        place[1],
        radius,
        before,
        wish,
        level_of(get(agents, index, PRESS)),
        end,
        own_rank,
        tick.dt,
    )

    bounds = scratch_vectors(MAX_BOUNDS)
    outlook = look_around(grid, agent, walker, mesh.height, bounds)
    wanted, count, meets_target = heed_obstacles(
        agents.obstacles[index], agent, walker, wish + outlook.dodge, bounds, outlook.bound_count
    )
    _settle(agent, is_there or meets_target or outlook.meets_target, outlook, radius)
    if agent["is_settled"] and wish != 0:
        wanted = wish = 0j
    agent["rank"] = outlook.rank
    agent["hops"] = outlook.hops
    if is_travelling and outlook.given_rank > own_rank:  # No two may get the same.
        agent["troubled_at"] = -outlook.given_rank - _TIE * (index + 1 + (0.618 * index) % 1)
    agent["free_for"] *= not (outlook.is_pushing and agent["free_for"] < _FREE_AFTER)
    press = wish
    if outlook.hops and dot2(wish, outlook.press) <= 0:  # It gives way for now, along any wall.
        press = outlook.press * (_BACKING * agent["speed"])
        wanted = press = press - lost_to_walls(mesh, agents, index, press * tick.dt) * (1 / tick.dt)
    press *= 1 / (length2(press) + 1e-9)
    put(agents, index, PRESS, (press.real, 0.0, press.imag))

    top_speed = agent["speed"] + 0.0
    wanted = before + limited(limited(wanted, top_speed) - before, agent["acceleration"] * tick.dt)
    if agent["clip_speed"] >= 0:
        top_speed = agent["clip_speed"] + 0.0
        pace = (
            top_speed * min(length2(wish) / max(agent["speed"], 1e-9), 1.0)
            if agent["parameter"] == NONE
            else top_speed
        )
        wanted = wanted * (pace / length2(wanted)) if wish != 0 and wanted != 0 else wanted
    velocity = within_bounds(wanted, bounds, count)
    if velocity != wanted:  # Sliding along a wall must not take it into those that it has just avoided.
        lost = lost_to_walls(mesh, agents, index, velocity * tick.dt)
        if length2(lost) > 1e-5:
            velocity = within_bounds(
                wanted, bounds, add_wall(bounds, count, lost * (1 / length2(lost)), walker)
            )
    return limited(velocity, top_speed), wish


@inline
def _show(agents: Agents, tree: Hierarchy, index: int, place: Point) -> None:
    """Put an agent's node at a point in the world."""
    node = widen(agents.rows[index]["node"])
    parent_to_world = current_world(tree, widen(tree.links[node, PARENT]))
    if place != get(agents, index, SHOWN) and determinant(parent_to_world):
        offset = vector_of(subtract(place, point_of(parent_to_world[3])))
        store(tree.local, 3 * node + POSITION, inverse_transform_direction(parent_to_world, offset))
        tree.dirty[node] = True
        put(agents, index, SHOWN, place)


@inline
def _drive(
    agents: Agents, tree: Hierarchy, controllers: Controllers, index: int, walk: Level, dt: float
) -> Point:
    """Have an agent's controller walk, unless the game may be driving it. Return its last velocity."""
    agent = agents.rows[index]
    if agent["has_goal"] or agent["is_driving"]:
        walk *= agent["has_goal"]
        store_point(controllers.vectors, agent["controller"], (walk.real, 0.0, walk.imag), WALK)
    agent["is_driving"] = agent["has_goal"]
    put(agents, index, SHOWN, point_of(current_world(tree, widen(agent["node"]))[3]))
    return load_point(controllers.vectors, agent["controller"], walking.VELOCITY)


@table_kernel
def move_agents(
    mesh: Mesh,
    agents: Agents,
    grid: Grid,
    tree: Hierarchy,
    controllers: Controllers,
    tick: Tick,
    first: int,
    end: int,
) -> None:
    """Advance the agents in rows `first:end`. Each sees the others only through the grid."""
    for index in range(first, end):
        agent = agents.rows[index]
        if agent["node"] == NONE:
            continue
        start = place = get(agents, index, PLACE)
        wish = walk = 0j
        portal = widen(BROKEN)
        if agent["link"] == NONE:
            portal = _head_for_corner(mesh, agents, index, agent["room"])
        is_on_link = agent["link"] != NONE
        if is_on_link:
            wish = level_of(get(agents, index, CORNER)) - level_of(start)
            place = _cross_link(agents, index, agent["speed"] * tick.dt)
        elif agent["polygon"] != NONE:
            walk, wish = _steer(mesh, agents, grid, index, portal == AT_END, tick)
            if walk != 0:
                place = walk_to(mesh, agents, index, level_of(start) + walk * tick.dt)
        velocity = scaled(subtract(place, start), 1 / tick.dt)

        if agent["controller"] != NONE:
            feet = level_of(point_of(current_world(tree, widen(agent["node"]))[3]))
            walk = limited((level_of(place) - feet) * (1 / tick.dt), length2(walk))
            real = _drive(agents, tree, controllers, index, walk, tick.dt)
            velocity = velocity if is_on_link else real
        if is_on_link and agent["controller"] != NONE:
            controllers.rows[agent["controller"]]["vertical_speed"] = 0
            controllers.rows[agent["controller"]]["floor"] = NONE
        if is_on_link or (agent["controller"] == NONE and agent["polygon"] != NONE):
            _show(agents, tree, index, place)
        put(agents, index, VELOCITY, ZERO if agent["is_resting"] else velocity)
        _note_progress(agent, level_of(place), wish, level_of(velocity), tick)

        speed = length2(level_of(velocity))
        front = level_of(velocity) + wish * 0.5
        is_steered = agent["has_goal"] or agent["controller"] == NONE
        if agent["turn_speed"] and is_steered and (wish != 0 or speed > _SHUFFLE):
            face_along(tree, widen(agent["node"]), front.real, front.imag, agent["turn_speed"] * tick.dt)
        if agent["parameter"] != NONE:
            tick.parameters[agent["parameter"]] = (
                length2(wish) if agent["clip_speed"] >= 0 and agent["has_goal"] else speed
            )
        agent["clip_speed"] = -1
