"""Distances from a convex probe to one body's shapes, in world space."""

import math
from typing import Any, NamedTuple

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import determinant, load_matrix
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import Vec4, load, vec, widen
from ecs_gltf.kernels.math.vector import absolute, splat
from ecs_gltf.kernels.physics.bodies import (
    AT,
    CENTRE,
    END,
    HALF,
    MARKS,
    RADIUS,
    START,
    TREE,
    TURN,
    Bodies,
    Shapes,
)
from ecs_gltf.kernels.physics.collision.distance import Convex, Pair, separation, signed_gap, support
from ecs_gltf.kernels.physics.collision.nearest import (
    point_to_box,
    segment_to_segment,
    segment_to_triangle,
    triangle_normal,
)
from ecs_gltf.kernels.physics.collision.points import (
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
    subtract,
    to_local,
    to_parent,
    unit3,
    vector_of,
)
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.spatial.search import DONE, STACK, begin_search, next_item, visit

_MEETING = 1e-18  # m²: shapes that are this near have no direction between them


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
def capsule_probe(shapes: Shapes, centre: Point, axis: Point, half_height: float, radius: float) -> Probe:
    """Return a probe that is a capsule along a unit axis, or with no height, a ball."""
    # Only its Y has any length, so its other axes do not matter.
    segment = Convex(shapes.points, 0, 0, (0.0, half_height, 0.0))
    return Probe(segment, Frame(centre, ZERO, axis, ZERO), radius, ZERO)


@inline
def frame_from_pose(position: Vec4, rotation: Vec4) -> Frame:
    """Return the float64 frame of a position and a quaternion."""
    return frame_of(point_of(position), point_of(rotation), rotation[3] + 0.0)


@routine
def node_frame(marks: Floats, index: int, world: Floats, node: int) -> Frame:
    """Return a body's world frame at its node's pose, which may differ from the engine's."""
    matrix = load_matrix(world, node)
    y = unit3(point_of(matrix[1]))
    z = unit3(cross3(point_of(matrix[0] * (-1 if determinant(matrix) < 0 else 1)), y))
    return Frame(point_of(load(marks, MARKS * index + CENTRE)), cross3(y, z), y, z)


@inline
def shapes_of(body: Any) -> range:
    return range(body["first_shape"], body["first_shape"] + body["shape_count"])


@inline
def convex_of(shapes: Shapes, shape: int) -> Convex:
    rows = shapes.rows
    return Convex(
        shapes.points, int(rows[shape, START]), int(rows[shape, END]), load_point(rows, shape, HALF)
    )


@inline
def shape_frame(shapes: Shapes, shape: int, body: Frame) -> Frame:
    """Return the frame of a shape whose body has the frame `body`."""
    at = load_point(shapes.rows, shape, AT)
    axis = load_point(shapes.rows, shape, TURN)
    if axis == ZERO:
        return Frame(add_scaled(body.at, to_parent(body, at), 1.0), body.x, body.y, body.z)
    return compose_frames(body, frame_of(at, axis, shapes.rows[shape, TURN + 3]))


@inline
def triangle_of(mesh: Convex, triangle: int) -> tuple[Point, Point, Point]:
    first = mesh.start + 3 * triangle
    return (
        load_point(mesh.points, first),
        load_point(mesh.points, first + 1),
        load_point(mesh.points, first + 2),
    )


@routine
def extent_along(shapes: Shapes, body: Any, direction: Vec4) -> float:
    """Return how far a body reaches from its centre, along a unit vector in its own frame."""
    along = point_of(direction)
    extent = 0.0
    for shape in shapes_of(body):
        frame = shape_frame(shapes, shape, frame_of(ZERO, ZERO, 1.0))
        along_local = to_local(frame, along)
        furthest = dot3(support(convex_of(shapes, shape), along_local), along_local)
        extent = max(extent, dot3(frame.at, along) + furthest + shapes.rows[shape, RADIUS])
    return extent


@routine
def box_around(shape: Convex, frame: Frame, sweep: Point) -> tuple[Vec4, Vec4]:
    """Return the centre and the half size of a box around a convex shape that is swept."""
    low = high = vec(shape.half[0], shape.half[1], shape.half[2], 0)
    if shape.start == shape.end:
        low = high * -1
    else:
        low = vec(support(shape, (-1.0, 0.0, 0.0))[0], support(shape, (0.0, -1.0, 0.0))[1], 0, 0)
        high = vec(support(shape, (1.0, 0.0, 0.0))[0], support(shape, (0.0, 1.0, 0.0))[1], 0, 0)
        low = low + vec(0, 0, support(shape, (0.0, 0.0, -1.0))[2], 0)
        high = high + vec(0, 0, support(shape, (0.0, 0.0, 1.0))[2], 0)
    half = (high - low) * 0.5
    centre = add_scaled(add_scaled(frame.at, to_parent(frame, point_of(low + half)), 1.0), sweep, 0.5)
    extent = absolute(vector_of(sweep)) * 0.5 + absolute(vector_of(frame.x)) * half[0]
    extent = extent + absolute(vector_of(frame.y)) * half[1] + absolute(vector_of(frame.z)) * half[2]
    return vector_of(centre), extent


@inline
def _is_segment(shape: Convex) -> bool:
    return shape.start == shape.end and shape.half[0] == 0 and shape.half[2] == 0


@routine
def gap_of(pair: Pair, deep: bool) -> Gap:
    """Return the gap between a pair of convex shapes. An overlap has a depth and a normal only if `deep`."""
    second = pair.second
    is_round = _is_segment(pair.first) and pair.sweep == ZERO
    half_height = pair.first.half[1]
    start = add_scaled(pair.frame.at, pair.frame.y, -half_height)
    span = scaled(pair.frame.y, 2 * half_height)
    if is_round and second.end == second.start + 3:
        a, b, c = triangle_of(second, 0)
        offset, point = segment_to_triangle(start, span, a, b, c)
    elif is_round and second.start == second.end and not half_height:
        offset, point = point_to_box(start, second.half)
    elif is_round and _is_segment(second):
        offset, point = segment_to_segment(start, span, scaled(second.half, -1.0), scaled(second.half, 2.0))
    else:
        offset, point = separation(pair, ZERO)
    if dot3(offset, offset) > _MEETING:
        distance = math.sqrt(dot3(offset, offset))
        return Gap(distance, point, scaled(offset, 1 / distance))
    if deep:
        distance, point, normal = signed_gap(pair)
        return Gap(distance, point, normal)
    return Gap(0.0, point, ZERO)


@inline
def _is_surely_beyond(pair: Pair, triangle: int, distance: float, likely: Point) -> bool:
    """Return whether a pair's first shape is a segment that is at least `distance` from a triangle.

    It tries two directions that may separate them: the unit vector `likely`, and the triangle's normal.
    """
    if not (_is_segment(pair.first) and pair.sweep == ZERO):
        return False
    a, b, c = triangle_of(pair.second, triangle)
    middle = pair.frame.at
    half = scaled(pair.frame.y, pair.first.half[1])
    front = max(dot3(a, likely), dot3(b, likely), dot3(c, likely))
    if dot3(middle, likely) - abs(dot3(half, likely)) - front > distance * (1 - 1e-9):
        return True
    normal = triangle_normal(a, b, c)
    height = abs(dot3(subtract(middle, a), normal)) - abs(dot3(half, normal))
    return height > 0 and height * height > distance * distance * dot3(normal, normal)


@routine
def _gap_to_mesh(pair: Pair, trees: Floats, root: int, max_distance: float, deep: bool) -> Gap:
    """Return the least gap from the pair's second shape, a triangle mesh, to its first."""
    mesh = pair.second
    centre, half = box_around(pair.first, pair.frame, pair.sweep)
    search = begin_search(scratch_vectors(STACK), centre, half + vec(1, 1, 1, 0) * max_distance, splat(0))
    visit(search, root)
    best = no_gap()
    while True:
        triangle = next_item(trees, search, 0.0)
        if triangle == DONE:
            break
        if not _is_surely_beyond(pair, triangle, min(max(best.distance, 0.0), max_distance), best.normal):
            first = mesh.start + 3 * triangle
            gap = gap_of(
                Pair(pair.first, pair.frame, pair.sweep, Convex(mesh.points, first, first + 3, ZERO)), deep
            )
            best = gap if gap.distance < best.distance else best
    return best


@routine
def nearest_gap(
    shapes: Shapes, body: Any, frame: Frame, probe: Probe, max_distance: float, deep: bool
) -> Gap:
    """Return the least gap from a body at `frame` to a probe, or `no_gap` if that is beyond `max_distance`.

    Without `deep`, an overlap is only known to be one: its depth and its normal cannot be relied on.
    """
    best = no_gap()
    for shape in shapes_of(body):
        base = shape_frame(shapes, shape, frame)
        placed = relative_frame(base, probe.frame)
        pair = Pair(probe.shape, placed, to_local(base, probe.sweep), convex_of(shapes, shape))
        radius = shapes.rows[shape, RADIUS]
        root = int(shapes.rows[shape, TREE])
        if root != NONE:
            gap = _gap_to_mesh(pair, shapes.trees, root, max_distance + probe.radius, deep)
        else:
            gap = gap_of(pair, deep)
        distance = gap.distance - radius - probe.radius
        if distance <= max_distance and distance < best.distance:
            point = add_scaled(base.at, to_parent(base, add_scaled(gap.point, gap.normal, radius)), 1.0)
            best = Gap(distance, point, to_parent(base, gap.normal))
    return best


@inline
def frame_at_node(tables: Bodies, index: int, world: Floats) -> Frame:
    """Return the `node_frame` of a row of the body table."""
    return node_frame(tables.marks, index, world, widen(tables.bodies[index]["node"]))


@routine
def gap_between(
    tables: Bodies, index: int, frame: Frame, sweep: Point, other: int, other_frame: Frame, deep: bool
) -> Gap:
    """Return the deepest overlap of a body with the surface of the body `other`, or `no_gap`.

    The first body is swept along `sweep`, and its triangle meshes count as their convex hulls. Without
    `deep`, the distance is 0 or less but is not the depth.
    """
    shapes = tables.shapes
    best = no_gap()
    for shape in shapes_of(tables.bodies[index]):
        probe = Probe(
            convex_of(shapes, shape), shape_frame(shapes, shape, frame), shapes.rows[shape, RADIUS], sweep
        )
        gap = nearest_gap(shapes, tables.bodies[other], other_frame, probe, 0.0, deep)
        best = gap if gap.distance < best.distance else best
    return best
