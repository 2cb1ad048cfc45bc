"""Pulls a path taut by the funnel algorithm, through a corridor that lists the goal's polygon first."""

from typing import NamedTuple

from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.kernels.array_types import Doubles2, Ints1
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.scratch import scratch_points
from ecs_gltf.kernels.math.simd import widen
from ecs_gltf.kernels.navigation.mesh import (
    LINK,
    MAX_AROUND,
    Mesh,
    distance_2d,
    leftness,
    locate,
    next_around,
    point_on,
    portals_of,
    usual_reach,
)
from ecs_gltf.kernels.navigation.search import Workspace, find_corridor
from ecs_gltf.kernels.physics.collision.points import Point, load_point, store_point
from ecs_gltf.kernels.scene.hierarchy import NONE

AT_END = -1  # in place of a corner's portal
BROKEN = -2  # Two of the corridor's polygons no longer touch.
_MAX_PASSES = 16
_SAME = 1e-6  # metres


class Corner(NamedTuple):
    """The next point at which a path turns."""

    x: float
    z: float
    portal: int  # that it is an end of
    beyond: int  # the place in the corridor of the polygon after that
    is_open: bool  # Only the corridor makes the path turn here, and no wall.


@inline
def portal_between(mesh: Mesh, source: int, target: int) -> int:
    """Return the portal from one polygon to another, which is a link only if it must be, or NONE."""
    for index in portals_of(mesh, source):
        if mesh.portals[index]["target"] == target and not mesh.portals[index]["is_barred"]:
            return index
    return widen(NONE)


@inline
def _ends(mesh: Mesh, index: int, beyond: int, inset: float) -> tuple[Corner, Corner]:
    portal = mesh.portals[index]
    across = portal["right_x"] - portal["left_x"]
    along = portal["right_z"] - portal["left_z"]
    share = min(inset / (abs(across) + abs(along) + _SAME), 0.5)
    is_open = portal["is_left_open"], portal["is_right_open"]
    left = 0.0 if is_open[0] else share
    right = 0.0 if is_open[1] else share
    return (
        Corner(portal["left_x"] + across * left, portal["left_z"] + along * left, index, beyond, is_open[0]),
        Corner(
            portal["right_x"] - across * right, portal["right_z"] - along * right, index, beyond, is_open[1]
        ),
    )


@routine
def next_corner(
    mesh: Mesh, corridor: Ints, place: int, x: float, z: float, end: Point, inset: float
) -> Corner:
    """Return the first corner on the way from a point in the polygon `corridor[place]`.

    That is the start of a link, `end`, or `inset` metres from a wall at the end of a portal.
    """
    left = right = Corner(x, z, widen(AT_END), place, False)
    for at in range(place, -1, -1):
        new_left = new_right = Corner(end[0], end[2], widen(AT_END), at, False)
        if at:
            index = portal_between(mesh, widen(corridor[at]), widen(corridor[at - 1]))
            if index == NONE:
                return Corner(x, z, widen(BROKEN), place, False)
            new_left, new_right = _ends(mesh, index, at - 1, inset)
        if leftness(x, z, left.x, left.z, new_right.x, new_right.z) > _SAME**2:
            return left
        if leftness(x, z, right.x, right.z, new_left.x, new_left.z) < -(_SAME**2):
            return right
        if not at or mesh.portals[new_left.portal]["way"] == LINK:
            return new_left
        if abs(leftness(x, z, new_left.x, new_left.z, new_right.x, new_right.z)) < _SAME**2 and _is_between(
            x, z, new_left, new_right
        ):
            continue  # It stands in this portal, which hides nothing.
        if leftness(x, z, left.x, left.z, new_left.x, new_left.z) <= 0:
            left = new_left
        if leftness(x, z, right.x, right.z, new_right.x, new_right.z) >= 0:
            right = new_right
    return left


@inline
def _is_between(x: float, z: float, a: Corner, b: Corner) -> bool:
    return (a.x - x) * (b.x - x) + (a.z - z) * (b.z - z) <= _SAME**2


@routine
def go_around(mesh: Mesh, corridor: Ints, ahead: int, length: int, corner: Corner) -> int:
    """Lead a corridor past the other side of an open corner, which shortens the path.

    Only its first `ahead` polygons may change, and the last of those stays. Return how many they now are,
    or 0 if there is no room, and it is as it was.
    """
    fan = scratch_points(MAX_AROUND)
    first = last = 0
    portal = widen(mesh.portals[next_around(mesh, corner.portal, corner.x, corner.z)]["twin"])
    while mesh.portals[portal]["source"] != corridor[corner.beyond]:
        fan[last, 0] = mesh.portals[portal]["source"]
        last += 1
        portal = widen(mesh.portals[next_around(mesh, portal, corner.x, corner.z)]["twin"])
    before = corner.beyond + 1
    after = corner.beyond
    # Those of the fan that the corridor has already are where it now leaves off and goes on.
    while first < last and before + 1 < ahead and corridor[before + 1] == fan[first, 0]:
        before += 1
        first += 1
    while first < last and after and corridor[after - 1] == fan[last - 1, 0]:
        after -= 1
        last -= 1
    growth = after + 1 + last - first - before
    if length + growth > len(corridor):
        return 0
    for step in range(length - before):
        at = length - 1 - step if growth > 0 else before + step
        corridor[at + growth] = corridor[at]
    for step in range(last - first):
        corridor[after + 1 + step] = fan[last - 1 - step, 0]
    return ahead + growth


@inline
def _after(mesh: Mesh, corner: Corner) -> Corner:
    """Return a corner, or for the start of a link, its far end."""
    if corner.portal < 0 or mesh.portals[corner.portal]["way"] != LINK:
        return corner
    twin = mesh.portals[mesh.portals[corner.portal]["twin"]]
    return Corner(twin["left_x"], twin["left_z"], corner.portal, corner.beyond, False)


@inline
def _tighten(mesh: Mesh, corridor: Ints, length: int, start: Point, end: Point) -> int:
    """Shift a corridor until its path turns only at walls, and return its length."""
    for _ in range(_MAX_PASSES):
        is_taut = True
        x, _, z = start
        place = length - 1
        for _ in range(_MAX_PASSES * length):
            corner = next_corner(mesh, corridor, place, x, z, end, 0.0)
            if corner.portal < 0:
                break
            if not corner.is_open:
                x, z, _, place, _ = _after(mesh, corner)
                continue
            # Only what lies ahead changes. The next pass sees what that means for the corners behind.
            ahead = go_around(mesh, corridor, place + 1, length, corner)
            if not ahead:
                return length
            length += ahead - place - 1
            place = ahead - 1
            is_taut = False
        if is_taut:
            break
    return length


@inline
def _append(corners: Doubles, count: int, point: Point) -> int:
    """Add a corner, unless it is the last one again."""
    last = load_point(corners, count - 1)
    if distance_2d(last[0], last[2], point[0], point[2]) + abs(last[1] - point[1]) <= _SAME:
        return count
    store_point(corners, count, point)
    return count + 1


@routine
def corners_through(
    mesh: Mesh, corridor: Ints, length: int, start: Point, end: Point, corners: Doubles
) -> int:
    """Tighten a corridor, write its path, and return the corners: up to two for each polygon, and one."""
    place = _tighten(mesh, corridor, length, start, end) - 1
    store_point(corners, 0, start)
    count = 1
    x, _, z = start
    portal = 0
    while portal >= 0:
        corner = next_corner(mesh, corridor, place, x, z, end, 0.0)
        x, z, portal, place, _ = _after(mesh, corner)
        if portal >= 0 and mesh.portals[portal]["way"] == LINK:
            count = _append(corners, count, point_on(mesh, widen(corridor[place + 1]), corner.x, corner.z))
        count = _append(corners, count, point_on(mesh, widen(corridor[place]), x, z))
    return count


@table_kernel
def find_path(mesh: Mesh, work: Workspace, ends: Doubles2, corridor: Ints1, corners: Doubles2) -> int:
    """Write the path between the points of the mesh within reach of two `ends`. Return its corners, or 0."""
    polygon, start = locate(mesh, load_point(ends, 0), usual_reach(mesh))
    goal_polygon, goal = locate(mesh, load_point(ends, 1), usual_reach(mesh))
    if polygon == NONE or goal_polygon == NONE:
        return 0
    length = find_corridor(mesh, work, polygon, start, goal_polygon, goal, corridor)
    return corners_through(mesh, corridor, length, start, goal, corners) if length else 0


@table_kernel
def corners_of(mesh: Mesh, corridor: Ints1, length: int, ends: Doubles2, corners: Doubles2) -> int:
    """As `corners_through`, between two `ends`."""
    return corners_through(mesh, corridor, length, load_point(ends, 0), load_point(ends, 1), corners)
