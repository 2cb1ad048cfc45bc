"""Ray casts, sphere casts and overlap tests against the body table, at the poses that nodes show.

A `query` is `(QUERY_ROWS, 3)`, in world space. The caller fills ORIGIN and the unit DIRECTION, and a kernel
writes POINT, NORMAL and DISTANCE.
"""

from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.kernels.array_types import Doubles2, Floats3, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.simd import Vec4, vec
from ecs_gltf.kernels.math.vector import absolute, dot, splat
from ecs_gltf.kernels.physics.bodies import ABSENT, CENTRE, EXTENT, SOLID, TRIGGER, Bodies, get_mark
from ecs_gltf.kernels.physics.distance import Convex
from ecs_gltf.kernels.physics.points import ZERO, Frame, Point, add_scaled, load_point, point_of, store_point
from ecs_gltf.kernels.physics.shapes import Gap, Probe, box_crossing, cast_at, nearest_gap, node_frame
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT, Nodes

ORIGIN, DIRECTION, POINT, NORMAL, DISTANCE, QUERY_ROWS = range(6)
_SLACK = 1e-5  # of the distances involved, for the rounding of float32 bounds


@inline
def _vector(point: Point) -> Vec4:
    return vec(point[0], point[1], point[2], 0)


@inline
def is_at_or_below(links: Ints, node: int, top: int) -> bool:
    """Return whether the transform row `node` is `top` or one of its descendants."""
    while node != NONE and node != top:
        node = links[node, PARENT]
    return node != NONE


@inline
def _is_ignored(links: Ints, node: int, ignored: Ints) -> bool:
    found = False
    for top in ignored:
        found = found or is_at_or_below(links, node, top)
    return found


@routine
def _next_candidate(
    tables: Bodies,
    index: int,
    count: int,
    query: Doubles,
    max_distance: float,
    radius: float,
    mask: int,
    skipped: int,
) -> int:
    """Return the first body from `index` on whose bounds a swept sphere may touch, or `count`."""
    start = load_point(query, ORIGIN)
    direction = load_point(query, DIRECTION)
    half = absolute(_vector(direction)) * (max_distance / 2)
    middle = _vector(add_scaled(start, direction, max_distance / 2))
    margin = radius + _SLACK * (1 + dot(absolute(middle) + half, splat(1)))
    while index < count:
        centre = get_mark(tables, index, CENTRE)
        extent = get_mark(tables, index, EXTENT)
        apart = absolute(centre - middle) - half - extent
        body = tables.bodies[index]
        if (
            max(apart[0], apart[1], apart[2]) <= margin
            and body["state"] > ABSENT
            and (body["layer"] == TRIGGER) == bool(skipped & SOLID)
            and body["groups"] & mask
            and not body["traits"] & skipped
        ):
            low = point_of(centre - extent)
            entry, exit_at = box_crossing(low, point_of(centre + extent), start, direction, margin)
            if max(entry, 0.0) <= min(exit_at, max_distance):
                break
        index += 1
    return index


@inline
def _write_hit(query: Doubles, gap: Gap) -> None:
    store_point(query, POINT, gap.point)
    store_point(query, NORMAL, gap.normal)
    query[DISTANCE, 0] = gap.distance


@table_kernel
def find_along(
    tables: Bodies,
    count: int,
    links: Ints2,
    query: Doubles2,
    max_distance: float,
    radius: float,
    mask: int,
    skipped: int,
    ignored: Ints1,
    found: Ints2,
) -> int:
    """List the bodies whose bounds a sphere swept `max_distance` metres may touch, and return the count.

    They are in `mask`, have no `skipped` trait, and are not at or below one of the `ignored` nodes. They are
    triggers if `skipped` has SOLID, and otherwise solids. Their rows go in column 0 of `found`.
    """
    listed = 0
    index = _next_candidate(tables, 0, count, query, max_distance, radius, mask, skipped)
    while index < count:
        if not _is_ignored(links, tables.bodies[index]["node"], ignored):
            found[listed, 0] = index
            listed += 1
        index = _next_candidate(tables, index + 1, count, query, max_distance, radius, mask, skipped)
    return listed


@table_kernel
def cast(
    tables: Bodies,
    first: int,
    end: int,
    nodes: Nodes,
    query: Doubles2,
    max_distance: float,
    radius: float,
    mask: int,
    skipped: int,
    ignored: Ints1,
) -> int:
    """Return the nearest body in rows `first:end` that a ray or a swept sphere hits, or NONE.

    The hit is written to `query`. Bodies are filtered as in `find_along`.
    """
    nearest = int(NONE)
    index = _next_candidate(tables, first, end, query, max_distance, radius, mask, skipped)
    while index < end:
        if not _is_ignored(nodes.links, tables.bodies[index]["node"], ignored):
            frame = node_frame(tables, index, nodes.world)
            hit = cast_at(
                tables,
                index,
                frame,
                load_point(query, ORIGIN),
                load_point(query, DIRECTION),
                max_distance,
                radius,
            )
            if hit.distance < max_distance or (hit.distance == max_distance and nearest == NONE):
                nearest = index
                max_distance = hit.distance
                _write_hit(query, hit)
        index = _next_candidate(tables, index + 1, end, query, max_distance, radius, mask, skipped)
    return nearest


@table_kernel
def penetration(
    tables: Bodies, index: int, world: Floats3, query: Doubles2, half: float, radius: float
) -> bool:
    """Return whether a capsule overlaps a body, and write the deepest contact to `query`, also for a miss.

    The capsule's segment reaches `half` either way from ORIGIN along DIRECTION. DISTANCE is minus the depth,
    or infinity for a miss, and NORMAL points out of the body.
    """
    # Only its X has any length, so its other axes do not matter.
    frame = Frame(load_point(query, ORIGIN), load_point(query, DIRECTION), ZERO, ZERO)
    probe = Probe(Convex(tables.points, 0, 0, (half, 0.0, 0.0)), frame, radius, ZERO)
    gap = nearest_gap(tables, probe, index, node_frame(tables, index, world), 0.0, True)
    _write_hit(query, gap)
    return gap.distance <= 0
