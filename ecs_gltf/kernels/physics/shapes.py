"""Distances to one body's shapes, and casts against them, in world space."""

import math
from typing import NamedTuple

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import load_matrix, to_trs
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
from ecs_gltf.kernels.physics.distance import Convex, Pair, separation, signed_gap, support, support_of_first
from ecs_gltf.kernels.physics.points import (
    ZERO,
    Frame,
    Point,
    add_scaled,
    compose_frames,
    cross3,
    dot3,
    frame_of,
    load_point,
    point_of,
    relative_frame,
    scaled,
    to_local,
    to_parent,
)
from ecs_gltf.kernels.physics.tree import DONE, TOP, skip_subtree

LEAF = 4  # triangles in a leaf of a mesh's tree
_EPSILON = 2e-6  # of the distances involved: what float32 poses cannot tell from touching
_FAR = 500.0  # metres: a plane reaches further, but its rounding does not grow with that
_MAX_ADVANCES = 64
_GRAZING = 1e-3  # the cosine below which a sphere that touches already is sliding along, and not hitting


class Gap(NamedTuple):
    """The signed distance from a surface to a probe, with the surface's point and outward normal."""

    distance: float
    point: Point
    normal: Point


class Probe(NamedTuple):
    """A query shape: all that is within `radius` of a convex shape at `frame`, swept along `sweep`."""

    shape: Convex
    frame: Frame
    radius: float
    sweep: Point


@inline
def no_gap() -> Gap:
    """Return the `Gap` that stands for a miss, at an infinite distance."""
    return Gap(math.inf, ZERO, ZERO)


@inline
def frame_from_pose(position: Vec4, rotation: Vec4) -> Frame:
    """Return the float64 frame of a position and a quaternion."""
    return frame_of(point_of(position), point_of(rotation), rotation[3] + 0.0)


@routine
def node_frame(tables: Bodies, index: int, world: Floats) -> Frame:
    """Return a body's world frame at its node's pose, which may differ from the engine's."""
    rotation = to_trs(load_matrix(world, tables.bodies[index]["node"]))[1]
    return frame_from_pose(get_mark(tables, index, CENTRE), rotation)


@inline
def _shapes_of(tables: Bodies, index: int) -> range:
    first = tables.bodies[index]["first_shape"]
    return range(first, first + tables.bodies[index]["shape_count"])


@routine
def _convex(tables: Bodies, shape: int) -> Convex:
    shapes = tables.shapes
    return Convex(
        tables.points, int(shapes[shape, START]), int(shapes[shape, END]), load_point(shapes, shape, HALF)
    )


@routine
def _local_frame(shapes: Doubles, shape: int) -> Frame:
    return frame_of(load_point(shapes, shape, AT), load_point(shapes, shape, TURN), shapes[shape, TURN + 3])


@routine
def extent_along(tables: Bodies, index: int, direction: Vec4) -> float:
    """Return how far a body reaches from its centre, along a unit vector in its own frame."""
    along = point_of(direction)
    extent = 0.0
    for shape in _shapes_of(tables, index):
        frame = _local_frame(tables.shapes, shape)
        along_local = to_local(frame, along)
        furthest = dot3(support(_convex(tables, shape), along_local), along_local)
        extent = max(extent, dot3(frame.at, along) + furthest + tables.shapes[shape, RADIUS])
    return extent


@routine
def box_crossing(
    low: Point, high: Point, start: Point, direction: Point, margin: float
) -> tuple[float, float]:
    """Return the distances where a line enters and exits a box grown by `margin`; a miss exits first."""
    enters = -math.inf
    exits = math.inf
    for axis in range(3):
        near = low[axis] - margin - start[axis]
        far = high[axis] + margin - start[axis]
        if not near <= far or (direction[axis] == 0 and (near > 0 or far < 0)):
            return math.inf, -math.inf
        if direction[axis] != 0:
            enters = max(enters, min(near / direction[axis], far / direction[axis]))
            exits = min(exits, max(near / direction[axis], far / direction[axis]))
    return enters, exits


@routine
def _next_leaf(
    mesh: Convex, leaf_count: int, node: int, start: Point, direction: Point, max_distance: float, pad: Point
) -> int:
    """Return the first leaf from `node` on that a swept box of half size `pad` touches, or DONE."""
    while node != DONE:
        low = add_scaled(load_point(mesh.points, mesh.end + 2 * node), pad, -1.0)
        high = add_scaled(load_point(mesh.points, mesh.end + 2 * node + 1), pad, 1.0)
        enters, exits = box_crossing(low, high, start, direction, 0.0)
        if max(enters, 0.0) > min(exits, max_distance):
            node = skip_subtree(node)
        elif node >= leaf_count:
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
    """Return the gap between a pair of convex shapes. An overlap has a depth and a normal only if `deep`."""
    if deep:
        distance, point, normal = signed_gap(pair, work)
        return Gap(distance, point, normal)
    offset, point = separation(pair, ZERO, work)
    distance = math.sqrt(dot3(offset, offset))
    return Gap(distance, point, scaled(offset, 1 / distance if distance else 0.0))


@routine
def _gap_to_mesh(pair: Pair, leaf_count: int, max_distance: float, work: Doubles, deep: bool) -> Gap:
    """Return the least gap from the pair's second shape, a triangle mesh, to its first."""
    mesh = pair.second
    x = (1.0, 0.0, 0.0)
    y = (0.0, 1.0, 0.0)
    z = (0.0, 0.0, 1.0)
    high = support_of_first(pair, x)[0], support_of_first(pair, y)[1], support_of_first(pair, z)[2]
    x = scaled(x, -1.0)
    y = scaled(y, -1.0)
    z = scaled(z, -1.0)
    low = support_of_first(pair, x)[0], support_of_first(pair, y)[1], support_of_first(pair, z)[2]
    middle = scaled(add_scaled(low, high, 1.0), 0.5)
    pad = add_scaled(add_scaled(high, middle, -1.0), (1.0, 1.0, 1.0), max_distance)
    best = no_gap()
    node = _next_leaf(mesh, leaf_count, int(TOP), middle, ZERO, 0.0, pad)
    while node != DONE:
        for corner in _triangles_in(mesh, node - leaf_count):
            triangle = Convex(mesh.points, corner, corner + 3, ZERO)
            gap = _gap(Pair(pair.first, pair.frame, pair.sweep, triangle), work, deep)
            best = gap if gap.distance < best.distance else best
        node = _next_leaf(mesh, leaf_count, skip_subtree(node), middle, ZERO, 0.0, pad)
    return best


@routine
def nearest_gap(
    tables: Bodies, probe: Probe, index: int, frame: Frame, max_distance: float, deep: bool
) -> Gap:
    """Return the least gap from a body at `frame` to a probe, or `no_gap` if that is beyond `max_distance`.

    Without `deep`, an overlap is only known to be one: its depth and its normal cannot be relied on.
    """
    best = no_gap()
    for shape in _shapes_of(tables, index):
        base = compose_frames(frame, _local_frame(tables.shapes, shape))
        pair = Pair(
            probe.shape,
            relative_frame(base, probe.frame),
            to_local(base, probe.sweep),
            _convex(tables, shape),
        )
        radius = tables.shapes[shape, RADIUS]
        leaf_count = int(tables.shapes[shape, LEAVES])
        if leaf_count:
            gap = _gap_to_mesh(pair, leaf_count, max_distance + probe.radius, tables.work, deep)
        else:
            gap = _gap(pair, tables.work, deep)
        distance = gap.distance - radius - probe.radius
        if distance <= max_distance and distance < best.distance:
            point = add_scaled(base.at, to_parent(base, add_scaled(gap.point, gap.normal, radius)), 1.0)
            best = Gap(distance, point, to_parent(base, gap.normal))
    return best


@routine
def gap_between(
    tables: Bodies, index: int, frame: Frame, sweep: Point, other: int, other_frame: Frame, deep: bool
) -> Gap:
    """Return the deepest overlap of a body with the surface of the body `other`, or `no_gap`.

    The first body is swept along `sweep`, and its triangle meshes count as their convex hulls. Without
    `deep`, the distance is 0 or less but is not the depth.
    """
    best = no_gap()
    for shape in _shapes_of(tables, index):
        shape_frame = compose_frames(frame, _local_frame(tables.shapes, shape))
        probe = Probe(_convex(tables, shape), shape_frame, tables.shapes[shape, RADIUS], sweep)
        gap = nearest_gap(tables, probe, other, other_frame, 0.0, deep)
        best = gap if gap.distance < best.distance else best
    return best


@routine
def _cast_at_convex(
    shape: Convex, start: Point, direction: Point, max_distance: float, radius: float, work: Doubles
) -> Gap:
    """Cast a sphere at a convex shape by conservative advancement. The `distance` is how far it went.

    The shape lies behind the plane through its nearest point, so the sphere can safely go as far as that.
    """
    centre = Convex(shape.points, 0, 0, ZERO)
    travelled = 0.0
    normal = ZERO
    for advances in range(_MAX_ADVANCES):
        frame = Frame(
            add_scaled(start, direction, travelled), (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
        )
        gap = _gap(Pair(centre, frame, ZERO, shape), work, advances == 0)
        normal = gap.normal if advances == 0 or gap.distance > _EPSILON else normal
        closing = -dot3(normal, direction)
        if gap.distance - radius < _EPSILON / 4:
            return Gap(travelled, gap.point, normal) if advances or closing > _GRAZING else no_gap()
        travelled += (gap.distance - radius) / closing if closing > 0 else math.inf
        if travelled > max_distance:
            break
    return no_gap()


@routine
def _ray_at_box(half: Point, start: Point, direction: Point, epsilon: float) -> Gap:
    """Cast a ray at a box that is grown by `epsilon`, so that no ray slips between two adjacent boxes."""
    enters, exits = box_crossing(scaled(half, -1.0), half, start, direction, epsilon)
    best = no_gap()
    for axis in range(3 if 0 <= enters <= exits else 0):
        side = -1.0 if direction[axis] > 0 else 1.0
        if (
            direction[axis] != 0
            and (side * (half[axis] + epsilon) - start[axis]) / direction[axis] >= enters - 1e-12
        ):
            distance = min((side * half[axis] - start[axis]) / direction[axis], exits)
            best = Gap(distance, ZERO, (side * (axis == 0), side * (axis == 1), side * (axis == 2)))
    return best


@routine
def _ray_at_triangle(points: Doubles, corner: int, start: Point, direction: Point, epsilon: float) -> Gap:
    """Cast a ray at either side of a triangle, whose edges are moved out by `epsilon` to leave no cracks."""
    a = load_point(points, corner)
    normal = cross3(
        add_scaled(load_point(points, corner + 1), a, -1.0),
        add_scaled(load_point(points, corner + 2), a, -1.0),
    )
    facing = dot3(normal, direction)
    if facing == 0:
        return no_gap()
    distance = dot3(add_scaled(a, start, -1.0), normal) / facing
    normal = scaled(normal, 1 / math.sqrt(dot3(normal, normal)))
    point = add_scaled(start, direction, distance)
    for side in range(3):
        tail = load_point(points, corner + side)
        edge = add_scaled(load_point(points, corner + (side + 1) % 3), tail, -1.0)
        offset = add_scaled(point, tail, -1.0)
        if dot3(cross3(edge, offset), normal) < -epsilon * math.sqrt(dot3(edge, edge)):
            return no_gap()
    return (
        Gap(distance, ZERO, scaled(normal, -1.0 if facing > 0 else 1.0)) if distance > epsilon else no_gap()
    )


@routine
def _cast_at_mesh(
    mesh: Convex,
    leaf_count: int,
    start: Point,
    direction: Point,
    max_distance: float,
    radius: float,
    epsilon: float,
    work: Doubles,
) -> Gap:
    """Return the nearest hit of a ray, or of a sphere with a `radius`, on a mesh in its own space."""
    best = no_gap()
    pad = scaled((1.0, 1.0, 1.0), radius + epsilon)
    node = _next_leaf(mesh, leaf_count, int(TOP), start, direction, max_distance, pad)
    while node != DONE:
        for corner in _triangles_in(mesh, node - leaf_count):
            if radius:
                hit = _cast_at_convex(
                    Convex(mesh.points, corner, corner + 3, ZERO),
                    start,
                    direction,
                    max_distance,
                    radius,
                    work,
                )
            else:
                hit = _ray_at_triangle(mesh.points, corner, start, direction, epsilon)
            if hit.distance <= max_distance:
                best = hit
                max_distance = hit.distance
        node = _next_leaf(mesh, leaf_count, skip_subtree(node), start, direction, max_distance, pad)
    return best


@routine
def cast_at(
    tables: Bodies,
    index: int,
    frame: Frame,
    start: Point,
    direction: Point,
    max_distance: float,
    radius: float,
) -> Gap:
    """Return where a ray, or a sphere with a `radius`, first hits a body, and how far it went.

    A sphere passes out of what it starts in. A ray misses a solid shape that it starts in.
    """
    best = no_gap()
    epsilon = _EPSILON * (1 + math.sqrt(dot3(frame.at, frame.at)) + min(tables.bodies[index]["reach"], _FAR))
    for shape in _shapes_of(tables, index):
        base = compose_frames(frame, _local_frame(tables.shapes, shape))
        origin = to_local(base, add_scaled(start, base.at, -1.0))
        local_direction = to_local(base, direction)
        convex = _convex(tables, shape)
        rounding = tables.shapes[shape, RADIUS]
        leaf_count = int(tables.shapes[shape, LEAVES])
        # A ray starts a little early, so that one from a surface hits it if it is going in.
        early = 0.0 if radius or leaf_count else 4 * epsilon
        origin = add_scaled(origin, local_direction, -early)
        if leaf_count:
            hit = _cast_at_mesh(
                convex, leaf_count, origin, local_direction, max_distance, radius, epsilon, tables.work
            )
        elif radius or rounding or convex.end != convex.start:
            hit = _cast_at_convex(
                convex, origin, local_direction, max_distance + early, radius + rounding, tables.work
            )
        else:
            hit = _ray_at_box(convex.half, origin, local_direction, epsilon)
        distance = max(hit.distance - early, 0.0)
        if distance <= max_distance and (radius or hit.distance > 0):
            max_distance = distance
            point = add_scaled(base.at, to_parent(base, add_scaled(hit.point, hit.normal, rounding)), 1.0)
            best = Gap(
                distance,
                point if radius else add_scaled(start, direction, distance),
                to_parent(base, hit.normal),
            )
    return best
