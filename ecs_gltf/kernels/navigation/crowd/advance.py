"""One frame of each agent: where it heads, how it gets past others, and what that does to its node."""

from typing import Any

from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.matrix import determinant, inverse_transform_direction
from ecs_gltf.kernels.math.simd import store, widen
from ecs_gltf.kernels.navigation.crowd.steering import Tick, note_progress, steer
from ecs_gltf.kernels.navigation.crowd.tables import (
    CORNER,
    END,
    PLACE,
    SHOWN,
    VELOCITY,
    Agents,
    Grid,
    Level,
    get,
    length2,
    level_of,
    limited,
    put,
)
from ecs_gltf.kernels.navigation.crowd.tracking import walk_to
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

_INSET = 0.5  # of a radius: how wide a corner is taken
_SHUFFLE = 0.4  # m/s: an agent that is pushed no faster does not turn
_SHORTCUTS = 2  # in a frame
_NEARLY_OUT = 16  # polygons left of a corridor that was cut short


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
def _drive(agent: Any, controllers: Controllers, walk: Level, is_on_link: bool) -> None:
    """Have an agent's controller walk, unless the game may be driving it."""
    if agent["has_goal"] or agent["is_driving"]:
        walk = walk if agent["has_goal"] else 0j
        store_point(controllers.vectors, agent["controller"], (walk.real, 0.0, walk.imag), WALK)
    agent["is_driving"] = agent["has_goal"]
    if is_on_link:  # It is carried, and must gather no speed from gravity.
        controllers.rows[agent["controller"]]["vertical_speed"] = 0
        controllers.rows[agent["controller"]]["floor"] = NONE


@inline
def _turn_and_animate(agent: Any, tree: Hierarchy, velocity: Level, wish: Level, tick: Tick) -> None:
    is_steered = agent["has_goal"] or agent["controller"] == NONE
    if agent["turn_speed"] and is_steered and (wish != 0 or length2(velocity) > _SHUFFLE):
        front = velocity + wish * 0.5  # The wish steadies it in a jostle.
        face_along(tree, widen(agent["node"]), front.real, front.imag, agent["turn_speed"] * tick.dt)
    if agent["parameter"] != NONE:
        tick.parameters[agent["parameter"]] = length2(velocity)
    agent["clip_speed"] = -1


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
            walk, wish = steer(mesh, agents, grid, index, portal == AT_END, tick.dt)
            if walk != 0:
                place = walk_to(mesh, agents, index, level_of(start) + walk * tick.dt)
        velocity = scaled(subtract(place, start), 1 / tick.dt)

        if agent["controller"] != NONE:
            feet = point_of(current_world(tree, widen(agent["node"]))[3])
            put(agents, index, SHOWN, feet)
            walk = limited(level_of(subtract(place, feet)) * (1 / tick.dt), length2(walk))
            _drive(agent, controllers, walk, is_on_link)
            if not is_on_link:
                velocity = load_point(controllers.vectors, agent["controller"], walking.VELOCITY)
        if is_on_link or (agent["controller"] == NONE and agent["polygon"] != NONE):
            _show(agents, tree, index, place)
        put(agents, index, VELOCITY, ZERO if agent["is_resting"] else velocity)
        note_progress(agent, level_of(place), wish, level_of(velocity), tick)
        _turn_and_animate(agent, tree, level_of(velocity), wish, tick)
