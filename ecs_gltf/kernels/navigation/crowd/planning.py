"""Gives waiting agents their corridors, a few in each frame. Those with one goal share one search."""

from ecs_gltf.kernels.array_types import Ints1
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.simd import widen
from ecs_gltf.kernels.navigation.crowd.tables import (
    AIM,
    AIMED_AT,
    CORNER,
    CORRIDOR,
    END,
    PLACE,
    Agents,
    get,
    put,
)
from ecs_gltf.kernels.navigation.mesh import Mesh, Reach, is_within, nearest_on
from ecs_gltf.kernels.navigation.search import (
    VISITS,
    Workspace,
    begin_search,
    nearest_reachable,
    search_from,
    trace_corridor,
    want,
)
from ecs_gltf.kernels.physics.collision.points import Point, add_scaled, dot3, subtract, unit3
from ecs_gltf.kernels.scene.hierarchy import NONE

_HASTE = 1.3  # Routes are then under 1% longer on average, and are found two to four times sooner.
_SHARED = 1.0  # metres between goals that can share a search
_FEWEST = 4  # For fewer agents, a search each is quicker, since it can head for its start.
_SPARE = 8  # places in a corridor, for straying


@inline
def _start_of(agents: Agents, index: int) -> Point:
    return get(agents, index, PLACE if agents.rows[index]["link"] == NONE else CORNER)


@inline
def _split_off(agents: Agents, heads: Ints1, leader: int) -> None:
    """Chain to an agent those that can share its search, and take them out of their polygon's list."""
    slot = agents.rows[leader]["aim_polygon"] + 1
    count = 0
    for is_splitting in (False, True):
        other = widen(heads[slot])
        heads[slot] = NONE if is_splitting else other
        group = widen(NONE)
        while other != NONE:
            following = widen(agents.rows[other]["next_waiting"])
            apart = subtract(get(agents, other, AIMED_AT), get(agents, leader, AIMED_AT))
            shares = other != leader and dot3(apart, apart) <= _SHARED**2
            if not is_splitting:
                count += shares
            elif shares and count + 1 >= _FEWEST:
                agents.rows[other]["next_waiting"] = group
                group = other
            elif other != leader:
                agents.rows[other]["next_waiting"] = heads[slot]
                heads[slot] = other
            other = following
    agents.rows[leader]["next_waiting"] = group


@routine
def _route_group(mesh: Mesh, work: Workspace, agents: Agents, leader: int, polygon: int, aim: Point) -> int:
    """Search from a point for the waiting agents that are chained to one. Return one not reached, or NONE."""
    begin_search(work)
    wanted = 0
    start = aim
    index = leader
    while index != NONE:
        agent = agents.rows[index]
        if agent["is_waiting"] and agent["polygon"] != polygon:
            wanted += want(work, widen(agent["polygon"]))
            start = _start_of(agents, index)
        index = widen(agent["next_waiting"])
    if wanted:
        search_from(mesh, work, polygon, aim, wanted, start, _HASTE)
    left_out = widen(NONE)
    index = leader
    while index != NONE:
        agent = agents.rows[index]
        if agent["is_waiting"]:
            corridor = agents.corridors[index, : CORRIDOR - _SPARE]
            count = trace_corridor(
                mesh, work, widen(agent["polygon"]), _start_of(agents, index), polygon, corridor
            )
            left_out = left_out if count else index
            work.counts[VISITS] += 1
            if count:
                agent["length"] = count
                agent["is_waiting"] = False
                agent["is_stale"] = corridor[0] != polygon
                goal = get(agents, index, AIM)
                put(agents, index, END, nearest_on(mesh, widen(corridor[0]), goal)[0])
                close_enough = Reach(max(agent["stop_distance"], 1e-6), mesh.height, mesh.height / 2)
                is_close = is_within(close_enough, goal, nearest_on(mesh, polygon, goal)[0])
                agent["unreachable"] = polygon != agent["aim_polygon"] and not is_close
        index = widen(agent["next_waiting"])
    return left_out


@table_kernel
def plan_routes(mesh: Mesh, work: Workspace, agents: Agents, heads: Ints1, turn: int, budget: int) -> int:
    """Serve waiting agents from row `turn` on, until `budget` nodes are visited. Return whose turn it is.

    `heads` has a NONE for each polygon and one more, and is left so.
    """
    count = len(agents.rows)
    for index in range(count):
        agent = agents.rows[index]
        agent["is_waiting"] = agent["is_waiting"] and agent["is_aimed"] and agent["polygon"] != NONE
        if agent["is_waiting"]:
            agent["next_waiting"] = heads[agent["aim_polygon"] + 1]
            heads[agent["aim_polygon"] + 1] = index
    work.counts[VISITS] = 0
    for _ in range(count):
        turn = (turn + 1) % count
        if agents.rows[turn]["is_waiting"]:
            _split_off(agents, heads, turn)
            polygon = widen(agents.rows[turn]["aim_polygon"])
            aim = get(agents, turn, AIM)
            left_out = turn if polygon == NONE else _route_group(mesh, work, agents, turn, polygon, aim)
            while left_out != NONE:
                # Of the sides of a solid thing, this takes the one that faces the agent.
                leaning = add_scaled(aim, unit3(subtract(get(agents, left_out, PLACE), aim)), mesh.radius / 2)
                polygon, nearest = nearest_reachable(
                    mesh, work, widen(agents.rows[left_out]["polygon"]), leaning
                )
                left_out = _route_group(mesh, work, agents, turn, polygon, nearest)
            if work.counts[VISITS] >= budget:
                break
    for index in range(count):
        if agents.rows[index]["is_aimed"]:
            heads[agents.rows[index]["aim_polygon"] + 1] = NONE
    return turn
