"""Keeps each agent's place, corridor and aim in step with its node, its goal and the mesh."""

import math

from ecs_gltf.kernels.array_types import Floats2, Ints1
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.matrix import transform_direction
from ecs_gltf.kernels.math.scratch import scratch_points
from ecs_gltf.kernels.math.simd import load, store, vec, widen
from ecs_gltf.kernels.math.vector import length, splat
from ecs_gltf.kernels.navigation.crowd.tables import (
    AIM,
    AIMED_AT,
    CORNER,
    CORRIDOR,
    END,
    GOAL,
    PLACE,
    SHOWN,
    VELOCITY,
    Agents,
    Level,
    get,
    length2,
    level_of,
    put,
)
from ecs_gltf.kernels.navigation.funnel import portal_between
from ecs_gltf.kernels.navigation.mesh import (
    LINK,
    Mesh,
    boarding_reach,
    is_within,
    locate,
    point_on,
    usual_reach,
)
from ecs_gltf.kernels.navigation.surface import slide
from ecs_gltf.kernels.physics.character.tables import Controllers
from ecs_gltf.kernels.physics.collision.points import ZERO, Point, dot3, point_of, subtract
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, Hierarchy, current_world

_TRAIL = 16  # polygons that an agent can cross in a frame
_LOOK_AHEAD = 6  # polygons of a corridor, for a way back into it
_ROUNDING = 5e-7  # relative, of a position in float32
_CAPSULE_ROOM = 1.15  # Agents may squeeze each other a little, but capsules cannot.
_AIM_AGAIN = 0.5  # metres that a goal out of reach must move


@inline
def _enter(mesh: Mesh, agents: Agents, index: int, polygon: int) -> None:
    """Make a polygon next to the one that an agent was in the start of its corridor."""
    agent = agents.rows[index]
    corridor = agents.corridors[index]
    count = widen(agent["length"])
    agent["polygon"] = polygon
    for at in range(max(count - _LOOK_AHEAD, 0), count):
        portal = portal_between(mesh, polygon, widen(corridor[at]))
        if corridor[at] == polygon:
            agent["length"] = at + 1
            return
        if portal != NONE and mesh.portals[portal]["way"] != LINK:
            count = min(count, at + 1)
    agent["length"] = count + 1 if 0 < count < CORRIDOR else 0
    agent["is_waiting"] |= not agent["length"]
    corridor[min(count, CORRIDOR - 1)] = polygon


@inline
def lost_to_walls(mesh: Mesh, agents: Agents, index: int, step: Level) -> Level:
    """Return the part of a step that walls would take from an agent."""
    x, _, z = get(agents, index, PLACE)
    to = complex(x, z) + step
    _, x, z = slide(
        mesh, widen(agents.rows[index]["polygon"]), x, z, to.real, to.imag, scratch_points(_TRAIL)
    )
    return to - complex(x, z)


@routine
def walk_to(mesh: Mesh, agents: Agents, index: int, to: Level) -> Point:
    """Slide an agent's place over the mesh towards a point, and return it."""
    trail = scratch_points(_TRAIL)
    x, _, z = get(agents, index, PLACE)
    count, x, z = slide(mesh, widen(agents.rows[index]["polygon"]), x, z, to.real, to.imag, trail)
    for at in range(count):
        _enter(mesh, agents, index, int(trail[at, 0]))
    place = point_on(mesh, widen(agents.rows[index]["polygon"]), x, z)
    put(agents, index, PLACE, place)
    return place


@inline
def _find_place(mesh: Mesh, agents: Agents, index: int, point: Point) -> None:
    """Look for an agent on the mesh. It keeps its corridor if it is where that starts."""
    agent = agents.rows[index]
    polygon, place = locate(mesh, point, boarding_reach(mesh))
    agent["is_located"] = True
    if polygon == NONE or not agent["length"] or agents.corridors[index, agent["length"] - 1] != polygon:
        agent["length"] = 0
        agent["is_aimed"] = False
    agent["polygon"] = polygon
    if agent["link"] == NONE:
        put(agents, index, PLACE, place)


@inline
def _follow_node(mesh: Mesh, agents: Agents, index: int, shown: Point) -> None:
    """Take in what a controller, root motion, a parent or the game has done to an agent's node."""
    agent = agents.rows[index]
    before = get(agents, index, PLACE)
    moved = subtract(shown, get(agents, index, SHOWN))
    is_moved = dot3(moved, moved) > _ROUNDING**2 * (1 + dot3(shown, shown))
    if agent["link"] != NONE and is_within(usual_reach(mesh), shown, before):
        if not agent["is_located"]:
            _find_place(mesh, agents, index, get(agents, index, CORNER))
    elif not agent["is_located"]:
        agent["link"] = NONE
        _find_place(mesh, agents, index, shown)
    elif is_moved:
        is_near = agent["link"] == NONE and agent["polygon"] != NONE and dot3(moved, moved) < mesh.height**2
        place = walk_to(mesh, agents, index, level_of(shown)) if is_near else before
        if not (is_near and is_within(usual_reach(mesh), shown, place)):
            agent["link"] = NONE
            agent["arrived"] = agent["is_settled"] = agent["is_queued"] = False
            _find_place(mesh, agents, index, shown)
            put(agents, index, CORNER, get(agents, index, PLACE))
            put(agents, index, VELOCITY, ZERO)
    if is_moved and agent["controller"] == NONE:
        put(agents, index, SHOWN, shown)


@inline
def _follow_goal(mesh: Mesh, agents: Agents, index: int, goal: Point) -> None:
    """Aim an agent at its goal if that has moved, and have it wait for a search if it needs one."""
    agent = agents.rows[index]
    moved = subtract(goal, get(agents, index, AIMED_AT))
    if agent["is_aimed"] and dot3(moved, moved) <= (_AIM_AGAIN**2 if agent["unreachable"] else 0):
        return
    if dot3(moved, moved):
        agent["arrived"] = False
    if dot3(moved, moved) > (agent["room"] / 3) ** 2:  # It is a new goal, and not one that drifts.
        agent["is_settled"] = agent["is_queued"] = False
        agent["stalled_for"] = 0
    polygon, aim = locate(mesh, goal, usual_reach(mesh))
    agent["is_aimed"] = True
    agent["aim_polygon"] = polygon
    put(agents, index, AIMED_AT, goal)
    put(agents, index, AIM, aim)
    if polygon == agent["polygon"] and agent["link"] == NONE:
        agents.corridors[index, 0] = polygon
        agent["length"] = 1
    agent["is_stale"] = not agent["length"] or agents.corridors[index, 0] != polygon
    agent["is_waiting"] = agent["is_stale"] or agent["is_waiting"]
    if not agent["is_stale"]:
        agent["unreachable"] = False
        put(agents, index, END, aim)
    elif length2(level_of(moved)) > mesh.height:  # The old route is no use while it waits.
        agent["length"] = 0
        put(agents, index, CORNER, get(agents, index, PLACE))


@table_kernel
def track(
    mesh: Mesh, agents: Agents, tree: Hierarchy, controllers: Controllers, first: int, end: int
) -> None:
    """Bring the agents in rows `first:end` up to date with their nodes and their goals."""
    for index in range(first, end):
        agent = agents.rows[index]
        if agent["node"] == NONE:
            continue
        usual = (
            mesh.radius
            if agent["controller"] == NONE
            else controllers.rows[agent["controller"]]["radius"] * _CAPSULE_ROOM
        )
        agent["room"] = agent["radius"] if agent["radius"] else usual
        if agent["target_node"] != NONE:
            put(agents, index, GOAL, point_of(current_world(tree, widen(agent["target_node"]))[3]))
        if agent["is_resting"]:
            agent["polygon"] = agent["link"] = NONE
            agent["is_located"] = agent["arrived"] = agent["is_settled"] = False
            agent["length"] = 0
            put(agents, index, AIMED_AT, (math.inf, math.inf, math.inf))
            continue
        _follow_node(mesh, agents, index, point_of(current_world(tree, widen(agent["node"]))[3]))
        if not agent["has_goal"] or agent["polygon"] == NONE:
            agent["unreachable"] = agent["has_goal"]
            agent["is_aimed"] = agent["is_waiting"] = agent["arrived"] = False
            agent["length"] = 0
            put(agents, index, AIMED_AT, (math.inf, math.inf, math.inf))
        else:
            _follow_goal(mesh, agents, index, get(agents, index, GOAL))


@table_kernel
def take_root_motion(
    agents: Agents, tree: Hierarchy, by_node: Ints1, movers: Ints1, motions: Floats2, dt: float
) -> None:
    """Clear the root motion at or below each agent with a goal, and make it the agent's `clip_speed`.

    An agent that feeds a parameter sets the pace itself: a blend may have too little motion to get it going.
    """
    for at in range(len(movers)):
        node = widen(movers[at])
        while node != NONE and by_node[node] == NONE:
            node = widen(tree.links[node, PARENT])
        if node != NONE and agents.rows[by_node[node]]["has_goal"]:
            step = load(motions, at) * vec(1, 1, 1, 0)
            step = transform_direction(current_world(tree, widen(movers[at])), step) * vec(1, 0, 1, 0)
            if agents.rows[by_node[node]]["parameter"] == NONE:
                agents.rows[by_node[node]]["clip_speed"] = length(step) / dt
            store(motions, at, splat(0))


@table_kernel
def renumber(agents: Agents, numbers: Ints1) -> None:
    """Move all agents to a new mesh. `numbers` has each old polygon's new one, or NONE."""
    for index in range(len(agents.rows)):
        agent = agents.rows[index]
        corridor = agents.corridors[index]
        is_whole = True
        for at in range(agent["length"]):
            corridor[at] = numbers[corridor[at]]
            is_whole = is_whole and corridor[at] != NONE
        agent["length"] *= is_whole
        agent["is_located"] = agent["is_aimed"] = False
        agent["is_waiting"] = agent["has_goal"]  # A shorter way may have opened.
