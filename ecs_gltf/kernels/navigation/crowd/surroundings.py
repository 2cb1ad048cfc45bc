"""Sorts agents into a grid, and tells each of the obstacles that are near it."""

import math

from ecs_gltf.kernels.array_types import Floats3, Ints1
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.simd import load, widen
from ecs_gltf.kernels.navigation.crowd.tables import (
    CENTRE,
    END,
    GAP,
    IS_TARGET,
    OBSTACLE_COLUMNS,
    OBSTACLE_SLOTS,
    PLACE,
    PRESS,
    RETREAT,
    TOWARDS,
    VELOCITY,
    YIELDS,
    Agents,
    Grid,
    Level,
    dot2,
    get,
    length2,
    level_of,
)
from ecs_gltf.kernels.navigation.mesh import Mesh
from ecs_gltf.kernels.physics import bodies as columns
from ecs_gltf.kernels.physics.bodies import CONTROLLER, DYNAMIC, EXTENT, MARKS, Bodies, get_pair
from ecs_gltf.kernels.physics.collision.gaps import capsule_probe, frame_at_node, nearest_gap
from ecs_gltf.kernels.physics.collision.points import point_of
from ecs_gltf.kernels.scene.hierarchy import NONE

SIGHT = 1.0  # metres of gap within which an agent heeds another, or an obstacle
_PACKING = 1.25  # radii that a loose heap of N reaches out, over the root of N
_ELBOW_ROOM = 1.8  # radii to keep from a controller, which an agent's swinging limbs would push
_SIDEWAYS = 0.3  # the least level part of a normal: what is straight above or below is no obstacle


@inline
def cell_at(grid: Grid, x: int, z: int) -> int:
    return (z & grid.width - 1) * grid.width + (x & grid.width - 1)


@inline
def _cell_of(grid: Grid, place: Level) -> int:
    return cell_at(grid, math.floor(place.real / grid.size), math.floor(place.imag / grid.size))


@inline
def cells_around(grid: Grid, middle: float, reach: float) -> range:
    """Return the columns or the rows that are within reach of a coordinate, and none of them twice."""
    first = math.floor((middle - reach) / grid.size)
    return range(first, min(math.floor((middle + reach) / grid.size) + 1, first + grid.width))


@inline
def _is_in_crowd(agents: Agents, index: int) -> bool:
    agent = agents.rows[index]
    return bool(agent["node"] != NONE and agent["polygon"] != NONE and agent["link"] == NONE)


@table_kernel
def fill_grid(mesh: Mesh, agents: Agents, grid: Grid) -> None:
    """Copy the agents on the mesh into the grid by a counting sort, and have them forget their obstacles."""
    grid.starts[:] = 0
    grid.settled[:] = 0
    for index in range(len(agents.rows)):
        if _is_in_crowd(agents, index):
            grid.starts[_cell_of(grid, level_of(get(agents, index, PLACE))) + 2] += 1
            grid.settled[_cell_of(grid, level_of(get(agents, index, END)))] += agents.rows[index][
                "is_settled"
            ]
    for cell in range(2, len(grid.starts)):
        grid.starts[cell] += grid.starts[cell - 1]
    for index in range(len(agents.rows)):
        for slot in range(OBSTACLE_SLOTS):
            agents.obstacles[index, slot, GAP] = math.inf
        if _is_in_crowd(agents, index):
            agent = agents.rows[index]
            place = get(agents, index, PLACE)
            cell = _cell_of(grid, level_of(place))
            peer = grid.peers[grid.starts[cell + 1]]
            grid.starts[cell + 1] += 1
            peer["place"] = level_of(place)
            peer["height"] = place[1]
            peer["velocity"] = level_of(get(agents, index, VELOCITY))
            peer["press"] = level_of(get(agents, index, PRESS))
            peer["end"] = level_of(get(agents, index, END))
            peer["radius"] = agent["room"]
            peer["rank"] = agent["rank"]
            peer["hops"] = agent["hops"]
            peer["node"] = agent["node"]
            peer["agent"] = index
            peer["is_settled"] = agent["is_settled"]
            throng = agent["room"] * (2 + _PACKING * math.sqrt(grid.settled[_cell_of(grid, peer["end"])]))
            peer["is_in_throng"] = agent["is_in_throng"] = length2(peer["end"] - peer["place"]) <= throng


@inline
def _note_obstacle(mesh: Mesh, agents: Agents, index: int, tables: Bodies, body: int, world: Floats3) -> None:
    """Measure a body from an agent, above the height that it steps over, and keep it if it is near."""
    agent = agents.rows[index]
    seen = agents.obstacles[index]
    x, y, z = get(agents, index, PLACE)
    radius = agent["room"]
    ball = min(radius, (mesh.height - mesh.step) / 2)
    middle = (x, y + (mesh.height + mesh.step) / 2, z)
    probe = capsule_probe(tables.shapes, middle, (0.0, 1.0, 0.0), (mesh.height - mesh.step) / 2 - ball, ball)
    frame = frame_at_node(tables, body, world)
    gap = nearest_gap(tables.shapes, tables.bodies[body], frame, probe, SIGHT + radius - ball, True)
    towards = -level_of(gap.normal)
    is_underfoot = gap.normal[1] > 0 and gap.point[1] <= y + mesh.step
    is_overhead = gap.normal[1] < 0 and gap.point[1] >= y + mesh.height
    record = tables.bodies[body]
    distance = gap.distance + ball - radius * (_ELBOW_ROOM if record["traits"] & CONTROLLER else 1)
    if length2(towards) < _SIDEWAYS or is_underfoot or is_overhead or distance >= seen[-1, GAP]:
        return
    towards *= 1 / length2(towards)
    slot = OBSTACLE_SLOTS - 1
    while slot and distance < seen[slot - 1, GAP]:
        for column in range(OBSTACLE_COLUMNS):
            seen[slot, column] = seen[slot - 1, column]
        slot -= 1
    seen[slot, GAP] = distance
    seen[slot, TOWARDS], seen[slot, TOWARDS + 1] = towards.real, towards.imag
    seen[slot, CENTRE], seen[slot, CENTRE + 1] = frame.at[0] - x, frame.at[2] - z
    # What draws away may be doing so because this agent pushes it, so only an approach counts.
    velocity = level_of(point_of(get_pair(tables.state, body, columns.VELOCITY)[0]))
    seen[slot, RETREAT] = min(dot2(velocity, towards), 0.0)
    seen[slot, YIELDS] = record["motion"] == DYNAMIC
    seen[slot, IS_TARGET] = agent["target_node"] in (record["owner_node"], record["node"])


@table_kernel
def find_obstacles(
    mesh: Mesh, agents: Agents, grid: Grid, tables: Bodies, bodies: Ints1, world: Floats3
) -> None:
    """Tell the agents in the grid which of some bodies are nearest. Transforms must be propagated."""
    for body in bodies:
        centre = load(tables.marks, MARKS * body + columns.CENTRE)
        extent = load(tables.marks, MARKS * body + EXTENT)
        for z in cells_around(grid, centre[2] + 0.0, extent[2] + grid.size):
            for x in cells_around(grid, centre[0] + 0.0, extent[0] + grid.size):
                for at in range(grid.starts[cell_at(grid, x, z)], grid.starts[cell_at(grid, x, z) + 1]):
                    peer = grid.peers[at]
                    across = max(abs(peer["place"].real - centre[0]) - extent[0], 0)
                    along = max(abs(peer["place"].imag - centre[2]) - extent[2], 0)
                    is_level = mesh.step - extent[1] < centre[1] - peer["height"] < mesh.height + extent[1]
                    if is_level and across**2 + along**2 < (SIGHT + peer["radius"]) ** 2:
                        _note_obstacle(mesh, agents, widen(peer["agent"]), tables, widen(body), world)
