"""Finds the portals between polygons, within tiles and across their borders alike."""

from typing import Annotated, Any

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Ints2
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.simd import widen
from ecs_gltf.kernels.navigation.mesh import (
    EAST,
    LINK,
    MAX_AROUND,
    NORTH,
    PORTAL,
    WEST,
    Mesh,
    next_around,
    point_on,
)
from ecs_gltf.kernels.scene.hierarchy import NONE

_ROUNDING = 1e-4  # metres


@inline
def _set_portal(
    portal: Any, source: int, target: int, way: int, line: float, left: float, right: float
) -> None:
    is_across = way <= EAST
    portal["source"] = source
    portal["target"] = target
    portal["way"] = way
    portal["left_x"], portal["left_z"] = (line, left) if is_across else (left, line)
    portal["right_x"], portal["right_z"] = (line, right) if is_across else (right, line)


@inline
def _can_step(mesh: Mesh, source: int, target: int, way: int, line: float, place: float) -> bool:
    x, z = (line, place) if way == EAST else (place, line)
    return abs(point_on(mesh, source, x, z)[1] - point_on(mesh, target, x, z)[1]) <= mesh.step + _ROUNDING


@routine
def _join(mesh: Mesh, source: int, target: int, portals: Array, count: int) -> int:
    """Add the portals between a polygon and one that may lie north or east of it. Return the new count."""
    a = mesh.polygons[source]
    b = mesh.polygons[target]
    way = NORTH if a["north"] == b["south"] else EAST
    if way == NORTH:
        line = a["north"]
        least = max(a["north_west"], b["south_west"])
        most = min(a["north_east"], b["south_east"])
    elif a["open"] >> EAST & 1 and b["open"] >> WEST & 1 and a["south_east"] == b["south_west"]:
        line = a["south_east"]
        least = max(a["south"], b["south"])
        most = min(a["north"], b["north"])
    else:
        return count
    cells = round((most - least) / mesh.cell)
    is_level = max(a["high"] - b["low"], b["high"] - a["low"]) <= mesh.step
    first = 0
    for index in range(max(cells, 0) if is_level else 0, cells + 1):
        if index < cells and _can_step(mesh, source, target, way, line, least + (index + 0.5) * mesh.cell):
            continue
        if index > first and count + 2 <= len(portals):
            start = least + first * mesh.cell
            stop = most - (cells - index) * mesh.cell
            left, right = (start, stop) if way == EAST else (stop, start)
            _set_portal(portals[count], source, target, way, line, left, right)
            _set_portal(portals[count + 1], target, source, way ^ 1, line, right, left)
        count += 2 * (index > first)
        first = index + 1
    return count


@table_kernel
def find_portals(mesh: Mesh, occupied: Ints2, portals: Annotated[Array, PORTAL]) -> int:
    """Write every portal, each followed by its twin, and return their count. What does not fit is counted.

    `occupied` has the places in `mesh.tiles` that have polygons.
    """
    count = 0
    tiles = mesh.tiles
    for at in range(len(occupied)):
        x, z = widen(occupied[at, 0]), widen(occupied[at, 1])
        for other_x, other_z in ((x, z), (x + 1, z), (x, z + 1)):
            if other_x < tiles.shape[0] and other_z < tiles.shape[1]:
                for source in range(widen(tiles[x, z, 0]), tiles[x, z, 1]):
                    for target in range(widen(tiles[other_x, other_z, 0]), tiles[other_x, other_z, 1]):
                        count = _join(mesh, source, target, portals, count)
    return count


@inline
def _is_open(mesh: Mesh, portal: int, x: float, z: float) -> bool:
    """Return whether one can go around an end of a portal, from its source to its target, at one cost."""
    goal = mesh.portals[portal]["target"]
    for _ in range(MAX_AROUND):
        polygon = mesh.portals[portal]["source"]
        if polygon == goal:
            return True
        portal = next_around(mesh, portal, x, z)
        if portal == NONE or mesh.polygons[polygon]["cost"] != mesh.polygons[goal]["cost"]:
            return False
        portal = widen(mesh.portals[portal]["twin"])
    return False


@table_kernel
def mark_open_ends(mesh: Mesh) -> None:
    """Set `is_left_open` and `is_right_open`, once the portals are sorted."""
    for index in range(len(mesh.portals)):
        portal = mesh.portals[index]
        if portal["way"] != LINK:
            portal["is_left_open"] = _is_open(mesh, index, portal["left_x"], portal["left_z"])
            portal["is_right_open"] = _is_open(mesh, index, portal["right_x"], portal["right_z"])
