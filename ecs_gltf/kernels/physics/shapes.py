"""Distances to one body's shapes, and casts against them, in world space."""

import math
from typing import NamedTuple

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import load_matrix, to_parts
from ecs_gltf.kernels.math.simd import Vec4
from ecs_gltf.kernels.physics.bodies import (
    AT,
    CENTRE,
    END,
    HALF,
    LEAVES,
    RADIUS,
    START,
    TURN,
    Bodies,
    get_mark,
)
from ecs_gltf.kernels.physics.distance import Convex, Pair, first_towards, separation, signed_gap, support
from ecs_gltf.kernels.physics.points import (
    ZERO,
    Frame,
    Point,
    cross3,
    dot3,
    frame_of,
    inwards,
    outwards,
    plus,
    point_of,
    relative,
    row_of,
    times,
    within,
)
from ecs_gltf.kernels.physics.tree import DONE, TOP, skip

LEAF = 4  # triangles in a leaf of a mesh's tree
HAIR = 2e-6  # of the distances involved: what float32 poses cannot tell from touching
_MOST_ADVANCES = 64
_GRAZING = 1e-3  # the cosine below which a ball that touches already is sliding along, and not hitting


class Gap(NamedTuple):
    """From a surface to a probe. `point` is on the surface, and `normal` points away from it."""

    distance: float
    point: Point
    normal: Point


class Probe(NamedTuple):
    """All that is within `radius` of a convex shape at `frame`, as it moves by `sweep`."""

    shape: Convex
    frame: Frame
    radius: float
    sweep: Point


@inline
def no_gap() -> Gap:
    return Gap(math.inf, ZERO, ZERO)


@inline
def posed(position: Vec4, rotation: Vec4) -> Frame:
    return frame_of(point_of(position), point_of(rotation), rotation[3] + 0.0)


@routine
def shown_frame(tables: Bodies, index: int, world: Floats) -> Frame:
    """Return a body's frame as its node shows it."""
    rotation = to_parts(load_matrix(world, tables.bodies[index]["node"]))[1]
    return posed(get_mark(tables, index, CENTRE), rotation)


@inline
def _shapes_of(tables: Bodies, index: int) -> range:
    first = tables.bodies[index]["first_shape"]
    return range(first, first + tables.bodies[index]["shape_count"])


@routine
def _convex(tables: Bodies, shape: int) -> Convex:
    shapes = tables.shapes
    return Convex(
        tables.points, int(shapes[shape, START]), int(shapes[shape, END]), row_of(shapes, shape, HALF)
    )


@routine
def _local_frame(shapes: Doubles, shape: int) -> Frame:
    return frame_of(row_of(shapes, shape, AT), row_of(shapes, shape, TURN), shapes[shape, TURN + 3])


@routine
def extent_along(tables: Bodies, index: int, direction: Vec4) -> float:
    """Return how far a body reaches from its centre, along a unit vector in its own frame."""
    way = point_of(direction)
    most = 0.0
    for shape in _shapes_of(tables, index):
        frame = _local_frame(tables.shapes, shape)
        way_shape = inwards(frame, way)
        furthest = dot3(support(_convex(tables, shape), way_shape), way_shape)
        most = max(most, dot3(frame.at, way) + furthest + tables.shapes[shape, RADIUS])
    return most


@routine
def box_crossing(low: Point, high: Point, start: Point, unit: Point, margin: float) -> tuple[float, float]:
    """Return how far a line goes until it enters a box that is grown by `margin`, and until it leaves."""
    enters = -math.inf
    leaves = math.inf
    for axis in range(3):
        near = low[axis] - margin - start[axis]
        far = high[axis] + margin - start[axis]
        if not near <= far or (unit[axis] == 0 and (near > 0 or far < 0)):
            return math.inf, -math.inf
        if unit[axis] != 0:
            enters = max(enters, min(near / unit[axis], far / unit[axis]))
            leaves = min(leaves, max(near / unit[axis], far / unit[axis]))
    return enters, leaves


@routine
def _next_leaf(
    mesh: Convex, leaves: int, node: int, start: Point, unit: Point, reach: float, pad: Point
) -> int:
    """Return the first leaf from `node` on that a box of half size `pad` meets on its way, or DONE."""
    while node != DONE:
        low = plus(row_of(mesh.points, mesh.end + 2 * node), pad, -1.0)
        high = plus(row_of(mesh.points, mesh.end + 2 * node + 1), pad, 1.0)
        enters, exits = box_crossing(low, high, start, unit, 0.0)
        if max(enters, 0.0) > min(exits, reach):
            node = skip(node)
        elif node >= leaves:
            return node
        else:
            node *= 2
    return DONE


@inline
def _triangles_in(mesh: Convex, leaf: int) -> range:
    first = mesh.start + 3 * LEAF * leaf
    return range(first, min(first + 3 * LEAF, mesh.end), 3)


@routine
def _gap(pair: Pair, work: Doubles, deep: bool) -> Gap:
    if deep:
        distance, point, normal = signed_gap(pair, work)
        return Gap(distance, point, normal)
    way, point = separation(pair, ZERO, work)
    distance = math.sqrt(dot3(way, way))
    return Gap(distance, point, times(way, 1 / distance if distance else 0.0))


@routine
def _gap_to_mesh(pair: Pair, leaves: int, reach: float, work: Doubles, deep: bool) -> Gap:
    mesh = pair.second
    x = (1.0, 0.0, 0.0)
    y = (0.0, 1.0, 0.0)
    z = (0.0, 0.0, 1.0)
    high = first_towards(pair, x)[0], first_towards(pair, y)[1], first_towards(pair, z)[2]
    x = times(x, -1.0)
    y = times(y, -1.0)
    z = times(z, -1.0)
    low = first_towards(pair, x)[0], first_towards(pair, y)[1], first_towards(pair, z)[2]
    middle = times(plus(low, high, 1.0), 0.5)
    pad = plus(plus(high, middle, -1.0), (1.0, 1.0, 1.0), reach)
    best = no_gap()
    node = _next_leaf(mesh, leaves, int(TOP), middle, ZERO, 0.0, pad)
    while node != DONE:
        for corner in _triangles_in(mesh, node - leaves):
            triangle = Convex(mesh.points, corner, corner + 3, ZERO)
            gap = _gap(Pair(pair.first, pair.frame, pair.sweep, triangle), work, deep)
            best = gap if gap.distance < best.distance else best
        node = _next_leaf(mesh, leaves, skip(node), middle, ZERO, 0.0, pad)
    return best


@routine
def nearest_gap(tables: Bodies, probe: Probe, index: int, frame: Frame, reach: float, deep: bool) -> Gap:
    """Return the least gap from a body at `frame` to a probe, or `no_gap` if that is beyond `reach`.

    Without `deep`, an overlap is only known to be one: it has no depth and no normal.
    """
    best = no_gap()
    for shape in _shapes_of(tables, index):
        base = within(frame, _local_frame(tables.shapes, shape))
        pair = Pair(
            probe.shape, relative(base, probe.frame), inwards(base, probe.sweep), _convex(tables, shape)
        )
        radius = tables.shapes[shape, RADIUS]
        leaves = int(tables.shapes[shape, LEAVES])
        if leaves:
            gap = _gap_to_mesh(pair, leaves, reach + probe.radius, tables.work, deep)
        else:
            gap = _gap(pair, tables.work, deep)
        distance = gap.distance - radius - probe.radius
        if distance <= reach and distance < best.distance:
            point = plus(base.at, outwards(base, plus(gap.point, gap.normal, radius)), 1.0)
            best = Gap(distance, point, outwards(base, gap.normal))
    return best


@routine
def gap_between(
    tables: Bodies, index: int, frame: Frame, sweep: Point, other: int, other_frame: Frame, deep: bool
) -> Gap:
    """Return the deepest overlap of a body with the surface of an `other`, or `no_gap`.

    A mesh of the first counts as its hull.
    """
    best = no_gap()
    for shape in _shapes_of(tables, index):
        place = within(frame, _local_frame(tables.shapes, shape))
        probe = Probe(_convex(tables, shape), place, tables.shapes[shape, RADIUS], sweep)
        gap = nearest_gap(tables, probe, other, other_frame, 0.0, deep)
        best = gap if gap.distance < best.distance else best
    return best


@routine
def _advance(shape: Convex, start: Point, unit: Point, reach: float, radius: float, work: Doubles) -> Gap:
    """Move a ball until it touches a convex shape. The `distance` is how far it went.

    The shape lies behind the plane through its nearest point, so the ball can safely go as far as that.
    """
    centre = Convex(shape.points, 0, 0, ZERO)
    travelled = 0.0
    normal = ZERO
    for advances in range(_MOST_ADVANCES):
        frame = Frame(plus(start, unit, travelled), (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
        gap = _gap(Pair(centre, frame, ZERO, shape), work, advances == 0)
        normal = gap.normal if advances == 0 or gap.distance > HAIR else normal
        closing = -dot3(normal, unit)
        if gap.distance - radius < HAIR / 4:
            return Gap(travelled, gap.point, normal) if advances or closing > _GRAZING else no_gap()
        travelled += (gap.distance - radius) / closing if closing > 0 else math.inf
        if travelled > reach:
            break
    return no_gap()


@routine
def _ray_at_box(half: Point, start: Point, unit: Point, hair: float) -> Gap:
    """Cast a ray at a box. One down the joint of two boxes must not slip between them."""
    enters, leaves = box_crossing(times(half, -1.0), half, start, unit, hair)
    best = no_gap()
    for axis in range(3 if 0 <= enters <= leaves else 0):
        side = -1.0 if unit[axis] > 0 else 1.0
        if unit[axis] != 0 and (side * (half[axis] + hair) - start[axis]) / unit[axis] >= enters - 1e-12:
            distance = min((side * half[axis] - start[axis]) / unit[axis], leaves)
            best = Gap(distance, ZERO, (side * (axis == 0), side * (axis == 1), side * (axis == 2)))
    return best


@routine
def _ray_at_triangle(points: Doubles, corner: int, start: Point, unit: Point, hair: float) -> Gap:
    """Cast a ray at either side of a triangle, whose edges are moved out by `hair` to leave no cracks."""
    a = row_of(points, corner)
    normal = cross3(plus(row_of(points, corner + 1), a, -1.0), plus(row_of(points, corner + 2), a, -1.0))
    facing = dot3(normal, unit)
    if facing == 0:
        return no_gap()
    distance = dot3(plus(a, start, -1.0), normal) / facing
    normal = times(normal, 1 / math.sqrt(dot3(normal, normal)))
    point = plus(start, unit, distance)
    for side in range(3):
        tail = row_of(points, corner + side)
        edge = plus(row_of(points, corner + (side + 1) % 3), tail, -1.0)
        offset = plus(point, tail, -1.0)
        if dot3(cross3(edge, offset), normal) < -hair * math.sqrt(dot3(edge, edge)):
            return no_gap()
    return Gap(distance, ZERO, times(normal, -1.0 if facing > 0 else 1.0)) if distance > hair else no_gap()


@routine
def _cast_at_mesh(
    mesh: Convex,
    leaves: int,
    start: Point,
    unit: Point,
    reach: float,
    radius: float,
    hair: float,
    work: Doubles,
) -> Gap:
    best = no_gap()
    pad = times((1.0, 1.0, 1.0), radius + hair)
    node = _next_leaf(mesh, leaves, int(TOP), start, unit, reach, pad)
    while node != DONE:
        for corner in _triangles_in(mesh, node - leaves):
            if radius:
                hit = _advance(
                    Convex(mesh.points, corner, corner + 3, ZERO), start, unit, reach, radius, work
                )
            else:
                hit = _ray_at_triangle(mesh.points, corner, start, unit, hair)
            if hit.distance <= reach:
                best = hit
                reach = hit.distance
        node = _next_leaf(mesh, leaves, skip(node), start, unit, reach, pad)
    return best


@routine
def cast_at(
    tables: Bodies, index: int, frame: Frame, start: Point, unit: Point, reach: float, radius: float
) -> Gap:
    """Return where a ray, or a ball with a `radius`, first meets a body. The `distance` is how far it went.

    A ball passes out of what it starts in. A ray misses a solid shape that it starts in.
    """
    best = no_gap()
    hair = HAIR * (1 + math.sqrt(dot3(frame.at, frame.at)) + tables.bodies[index]["reach"])
    for shape in _shapes_of(tables, index):
        base = within(frame, _local_frame(tables.shapes, shape))
        origin = inwards(base, plus(start, base.at, -1.0))
        way = inwards(base, unit)
        convex = _convex(tables, shape)
        rounding = tables.shapes[shape, RADIUS]
        leaves = int(tables.shapes[shape, LEAVES])
        # A ray starts a little early, so that one from a surface hits it if it is going in.
        early = 0.0 if radius or leaves else 4 * hair
        origin = plus(origin, way, -early)
        if leaves:
            hit = _cast_at_mesh(convex, leaves, origin, way, reach, radius, hair, tables.work)
        elif radius or rounding or convex.end > convex.start:
            hit = _advance(convex, origin, way, reach + early, radius + rounding, tables.work)
        else:
            hit = _ray_at_box(convex.half, origin, way, hair)
        distance = max(hit.distance - early, 0.0)
        if distance <= reach and (radius or hit.distance > 0):
            reach = distance
            point = plus(base.at, outwards(base, plus(hit.point, hit.normal, rounding)), 1.0)
            best = Gap(distance, point if radius else plus(start, unit, distance), outwards(base, hit.normal))
    return best
