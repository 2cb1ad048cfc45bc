"""Finds corridors of polygons, by A* backwards from the goal, so that one search can serve many starts.

A node is a `Sight` of a portal, as in Polyanya (Cui, Harabor and Grastien, 2017), so a route is judged by its
true length and not by the middles of the edges that it crosses. Unlike there, a portal keeps only three: the
best for either end, and for the way ahead. That bounds the work, at the price of a rare small detour.
"""

import math
from typing import NamedTuple

from ecs_gltf.arrays import Ints
from ecs_gltf.kernels.array_types import Doubles2, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.simd import widen
from ecs_gltf.kernels.navigation.heap import push, remove_least
from ecs_gltf.kernels.navigation.mesh import LINK, Mesh, distance_2d, nearest_on, portals_of
from ecs_gltf.kernels.navigation.sight import Sight, all_around, best_crossing, cost_to, looking_at, seen_part
from ecs_gltf.kernels.physics.collision.points import Point
from ecs_gltf.kernels.scene.hierarchy import NONE

KEPT = 3  # nodes of a portal
NODES_A_PORTAL = 6  # with those that are beaten
# The columns of `nodes`, after those of a `Sight`.
_PORTAL = 7
_PARENT = 8
NODE_COLUMNS = 9
# The places in `counts`.
NUMBER = 0  # of the present search
VISITS = 1  # by all searches, to nodes and polygons
_NODES = 2
_QUEUED = 3
_HASTE = 1.1  # of a lone search
_BETTER = 0.01  # metres by which a node must beat another


class Workspace(NamedTuple):
    """The working memory of searches, which need not be cleared between them."""

    nodes: Doubles2
    heap: Doubles2
    kept: Ints2  # by portal: its nodes, and then the number of the search that they are of
    scores: Doubles2  # by portal: of those nodes
    wanted: Ints1  # by polygon: the number of the search that is to reach it, or of the flood that has
    queue: Ints1  # polygons
    counts: Ints1


class Aim(NamedTuple):
    """Where a search is heading."""

    x: float
    z: float
    haste: float  # what the distance left counts for: 1 finds the best, more is quicker, and 0 spreads evenly


@inline
def _sight_of(work: Workspace, node: int) -> Sight:
    row = work.nodes[node]
    return Sight(row[0], row[1], row[2], row[3], row[4], row[5], row[6])


@routine
def _offer(
    mesh: Mesh, work: Workspace, index: int, sight: Sight, weight: float, parent: int, aim: Aim
) -> None:
    """Queue a sight of a portal, if it is better in some way than those that the portal has."""
    portal = mesh.portals[index]
    x, z = best_crossing(sight, aim.x if aim.haste else sight.x, aim.z if aim.haste else sight.z)
    rank = (
        sight.cost
        + weight * distance_2d(sight.x, sight.z, x, z)
        + distance_2d(x, z, aim.x, aim.z) * aim.haste
    )
    scores = rank, rank, rank
    if portal["way"] != LINK:
        left = cost_to(sight, weight, portal["left_x"], portal["left_z"])
        scores = rank, left, cost_to(sight, weight, portal["right_x"], portal["right_z"])
    is_first = work.kept[index, KEPT] != work.counts[NUMBER]
    node = widen(work.counts[_NODES])
    if not is_first and node + len(mesh.portals) >= len(work.nodes):  # The rest is for first nodes.
        return
    is_kept = False
    for slot in range(KEPT):
        if is_first or scores[slot] < work.scores[index, slot] - _BETTER:
            work.scores[index, slot] = scores[slot]
            work.kept[index, slot] = node
            is_kept = True
    if is_kept:
        work.kept[index, KEPT] = work.counts[NUMBER]
        for column in range(_PORTAL):
            work.nodes[node, column] = sight[column]
        work.nodes[node, _PORTAL] = index
        work.nodes[node, _PARENT] = parent
        work.counts[_NODES] += 1
        work.counts[_QUEUED] = push(work.heap, widen(work.counts[_QUEUED]), rank, node)


@inline
def _expand(mesh: Mesh, work: Workspace, polygon: int, node: int, sight: Sight, aim: Aim) -> None:
    """Offer the ways on from a sight into a polygon: straight ahead, and around either side."""
    weight = mesh.polygons[polygon]["cost"] + 0.0
    x, z, cost, left_x, left_z, right_x, right_z = sight
    entry = NONE if node == NONE else int(work.nodes[node, _PORTAL])
    for index in portals_of(mesh, polygon):
        portal = mesh.portals[index]
        twin = mesh.portals[portal["twin"]]
        if portal["twin"] == entry or twin["is_barred"]:
            continue
        start, stop = seen_part(sight, portal)
        for choice in range(3):
            if not (start < stop, start > 0, stop < 1)[choice]:
                continue
            beyond = looking_at(x, z, cost, portal, start, stop)
            if choice:
                bend_x, bend_z = (left_x, left_z) if choice == 1 else (right_x, right_z)
                beyond = looking_at(
                    bend_x, bend_z, cost + weight * distance_2d(x, z, bend_x, bend_z), portal, 0.0, 1.0
                )
            if portal["way"] == LINK or mesh.polygons[portal["target"]]["cost"] != weight:
                at_x, at_z = best_crossing(beyond, aim.x if aim.haste else x, aim.z if aim.haste else z)
                there = cost_to(beyond, weight, at_x, at_z) + portal["toll"]
                at_x, at_z = (twin["left_x"], twin["left_z"]) if portal["way"] == LINK else (at_x, at_z)
                beyond = all_around(at_x, at_z, there)
            _offer(mesh, work, index, beyond, weight, node, aim)


@inline
def begin_search(work: Workspace) -> None:
    work.counts[NUMBER] += 1


@inline
def want(work: Workspace, polygon: int) -> int:
    """Have the search that has begun reach a polygon. Return 1 if that is news, and 0 if not."""
    is_new = work.wanted[polygon] != work.counts[NUMBER]
    work.wanted[polygon] = work.counts[NUMBER]
    return 1 if is_new else 0


@routine
def search_from(
    mesh: Mesh, work: Workspace, goal_polygon: int, goal: Point, wanted: int, start: Point, haste: float
) -> None:
    """Spread sights until the `wanted` polygons are reached. If that is one, it heads for `start` in it.

    `haste` is as for an `Aim`.
    """
    aim = Aim(start[0], start[2], haste if wanted == 1 else 0.0)
    work.counts[_NODES] = work.counts[_QUEUED] = 0
    enough = math.inf
    polygon = goal_polygon
    node = widen(NONE)
    sight = all_around(goal[0], goal[2], 0.0)
    while True:
        _expand(mesh, work, polygon, node, sight, aim)
        node = widen(NONE)
        while node == NONE:
            rank = work.heap[0, 0] if work.counts[_QUEUED] else math.inf
            if rank >= enough:
                return
            node = int(work.heap[0, 1])
            work.counts[_QUEUED] = remove_least(work.heap, widen(work.counts[_QUEUED]))
            kept = work.kept[int(work.nodes[node, _PORTAL])]
            node = node if node in (kept[0], kept[1], kept[2]) else widen(NONE)
        work.counts[VISITS] += 1
        polygon = widen(mesh.portals[int(work.nodes[node, _PORTAL])]["target"])
        sight = _sight_of(work, node)
        if work.wanted[polygon] == work.counts[NUMBER] and aim.haste:
            enough = min(enough, cost_to(sight, mesh.polygons[polygon]["cost"] + 0.0, aim.x, aim.z))
        elif work.wanted[polygon] == work.counts[NUMBER]:
            work.wanted[polygon] = 0
            wanted -= 1
            enough = enough if wanted else rank + mesh.tile_size


@routine
def trace_corridor(
    mesh: Mesh, work: Workspace, polygon: int, start: Point, goal_polygon: int, corridor: Ints
) -> int:
    """Write the polygons from a start to the last search's goal, the start last, and return how many.

    That is 0 if the search did not reach it. A corridor that is too long loses its far end.
    """
    best = widen(NONE)
    least = math.inf
    for index in portals_of(mesh, polygon):
        kept = work.kept[mesh.portals[index]["twin"]]
        for slot in range(KEPT if polygon != goal_polygon and kept[KEPT] == work.counts[NUMBER] else 0):
            cost = cost_to(
                _sight_of(work, widen(kept[slot])), mesh.polygons[polygon]["cost"] + 0.0, start[0], start[2]
            )
            if cost < least:
                best = widen(kept[slot])
                least = cost
    if best == NONE and polygon != goal_polygon:
        return 0
    corridor[0] = polygon
    count = 1
    while best != NONE and count < len(corridor):
        corridor[count] = mesh.portals[int(work.nodes[best, _PORTAL])]["source"]
        count += 1
        best = int(work.nodes[best, _PARENT])
    for at in range(count // 2):
        corridor[at], corridor[count - 1 - at] = corridor[count - 1 - at], corridor[at]
    return count


@routine
def flood(mesh: Mesh, work: Workspace, polygon: int) -> int:
    """List in `queue` the polygons that can be reached from one, and return their count."""
    begin_search(work)
    work.queue[0] = polygon
    count = want(work, polygon)
    at = 0
    while at < count:
        for index in portals_of(mesh, widen(work.queue[at])):
            if not mesh.portals[index]["is_barred"] and want(work, widen(mesh.portals[index]["target"])):
                work.queue[count] = mesh.portals[index]["target"]
                count += 1
        at += 1
    work.counts[VISITS] += count // 3
    return count


@routine
def nearest_reachable(mesh: Mesh, work: Workspace, polygon: int, point: Point) -> tuple[int, Point]:
    """Return the polygon and the point that are nearest to a point, of all that can be reached from one."""
    nearest, least = nearest_on(mesh, polygon, point)
    for at in range(flood(mesh, work, polygon)):
        candidate, square = nearest_on(mesh, widen(work.queue[at]), point)
        if square < least:
            polygon = widen(work.queue[at])
            nearest = candidate
            least = square
    return polygon, nearest


@routine
def find_corridor(
    mesh: Mesh, work: Workspace, polygon: int, start: Point, goal_polygon: int, goal: Point, corridor: Ints
) -> int:
    """Search for one start, and return what `trace_corridor` does."""
    begin_search(work)
    if polygon != goal_polygon:
        search_from(mesh, work, goal_polygon, goal, want(work, polygon), start, _HASTE)
    return trace_corridor(mesh, work, polygon, start, goal_polygon, corridor)


@table_kernel
def list_reachable(mesh: Mesh, work: Workspace, polygon: int) -> int:
    return flood(mesh, work, polygon)
