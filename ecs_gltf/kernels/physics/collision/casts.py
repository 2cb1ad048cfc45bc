"""Rays and moving convex probes against one body's shapes, in world space.

A hit is a `Gap` whose `distance` is how far the ray or the probe went.
"""

import math
from typing import Any

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import vec
from ecs_gltf.kernels.physics.bodies import RADIUS, TREE, Shapes
from ecs_gltf.kernels.physics.collision.distance import Convex, Pair
from ecs_gltf.kernels.physics.collision.gaps import (
    Gap,
    Probe,
    box_around,
    convex_of,
    gap_of,
    no_gap,
    shape_frame,
    shapes_of,
    triangle_of,
)
from ecs_gltf.kernels.physics.collision.nearest import is_over_triangle, triangle_normal
from ecs_gltf.kernels.physics.collision.points import (
    ZERO,
    Frame,
    Point,
    add_scaled,
    dot3,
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

_EPSILON = 2e-6  # of the distances involved: what float32 poses cannot tell from touching
_FAR = 500.0  # metres: a plane reaches further, but its rounding does not grow with that
_MAX_ADVANCES = 64
_GRAZING = 1e-3  # the cosine below which a probe that touches already is sliding along, and not hitting


@routine
def _advance(pair: Pair, direction: Point, reach: float, radius: float) -> Gap:
    """Move a pair's first shape until it is within `radius` of the second, by conservative advancement.

    The second lies behind the plane through its nearest point, so the first can safely go as far as that.
    """
    start = pair.frame
    travelled = 0.0
    normal = ZERO
    for advances in range(_MAX_ADVANCES):
        frame = Frame(add_scaled(start.at, direction, travelled), start.x, start.y, start.z)
        gap = gap_of(Pair(pair.first, frame, ZERO, pair.second), advances == 0)
        normal = gap.normal if advances == 0 or gap.distance > _EPSILON else normal
        closing = -dot3(normal, direction)
        if gap.distance - radius < _EPSILON / 4:
            return Gap(travelled, gap.point, normal) if advances or closing > _GRAZING else no_gap()
        travelled += (gap.distance - radius) / closing if closing > 0 else math.inf
        if travelled > reach:
            break
    return no_gap()


@routine
def _ray_at_box(half: Point, start: Point, direction: Point, epsilon: float) -> Gap:
    """Cast a ray at a box that is grown by `epsilon`, so that no ray slips between two adjacent boxes."""
    enters = -math.inf
    exits = math.inf
    face = 0
    for axis in range(3):
        size = math.copysign(half[axis] + epsilon, direction[axis])
        if direction[axis] != 0:
            exits = min(exits, (size - start[axis]) / direction[axis])
            near = (-size - start[axis]) / direction[axis]
            if near >= enters:
                enters = near
                face = axis
        elif abs(start[axis]) > abs(size):
            return no_gap()
    if not 0 <= enters <= exits:
        return no_gap()
    side = -math.copysign(1.0, direction[face])
    distance = min((side * half[face] - start[face]) / direction[face], exits)
    return Gap(distance, ZERO, (side * (face == 0), side * (face == 1), side * (face == 2)))


@inline
def _ray_at_ball(centre: Point, radius: float, start: Point, direction: Point) -> float:
    """Return the distance at which a line enters a ball, or infinity."""
    offset = subtract(start, centre)
    along = -dot3(offset, direction)
    aside = add_scaled(offset, direction, along)
    square = radius * radius - dot3(aside, aside)
    return along - math.sqrt(square) if square >= 0 else math.inf


@routine
def _ray_at_capsule(half_height: float, radius: float, start: Point, direction: Point) -> Gap:
    """Cast a ray at a capsule along Y."""
    distance = min(
        _ray_at_ball((0.0, half_height, 0.0), radius, start, direction),
        _ray_at_ball((0.0, -half_height, 0.0), radius, start, direction),
    )
    across = math.hypot(direction[0], direction[2])
    if across:
        level = direction[0] / across, 0.0, direction[2] / across
        side = _ray_at_ball(ZERO, radius, (start[0], 0.0, start[2]), level) / across
        distance = min(distance, side) if abs(start[1] + side * direction[1]) <= half_height else distance
    if not 0 < distance < math.inf:
        return no_gap()
    x, y, z = add_scaled(start, direction, distance)
    return Gap(distance, ZERO, unit3((x, y - min(max(y, -half_height), half_height), z)))


@inline
def _is_outside_edge(point: Point, tail: Point, head: Point, normal: Point, epsilon: float) -> bool:
    edge = subtract(head, tail)
    inside = dot3(triangle_normal(tail, head, point), normal)
    return inside < 0 and inside * inside > epsilon * epsilon * dot3(edge, edge) * dot3(normal, normal)


@routine
def _ray_at_mesh(
    mesh: Convex, trees: Floats, root: int, start: Point, direction: Point, reach: float, epsilon: float
) -> Gap:
    """Cast a ray at either side of triangles, whose edges are moved out by `epsilon` to leave no cracks."""
    margin = vec(epsilon, epsilon, epsilon, 0)
    search = begin_search(scratch_vectors(STACK), vector_of(start), margin, vector_of(direction))
    visit(search, root)
    nearest = ZERO
    while True:
        triangle = next_item(trees, search, reach)
        if triangle == DONE:
            break
        a, b, c = triangle_of(mesh, triangle)
        normal = triangle_normal(a, b, c)
        facing = dot3(normal, direction)
        distance = dot3(subtract(a, start), normal) / facing if facing else math.inf
        point = add_scaled(start, direction, distance)
        if epsilon < distance <= reach and not (
            _is_outside_edge(point, a, b, normal, epsilon)
            or _is_outside_edge(point, b, c, normal, epsilon)
            or _is_outside_edge(point, c, a, normal, epsilon)
        ):
            reach = distance
            nearest = scaled(normal, -facing)
    return no_gap() if nearest == ZERO else Gap(reach, ZERO, unit3(nearest))


@routine
def ray_at(shapes: Shapes, body: Any, frame: Frame, start: Point, direction: Point, reach: float) -> Gap:
    """Return where a ray first hits a body at `frame`. It misses a solid shape that it starts in."""
    best = no_gap()
    epsilon = _EPSILON * (1 + math.sqrt(dot3(frame.at, frame.at)) + min(body["reach"], _FAR))
    for shape in shapes_of(body):
        base = shape_frame(shapes, shape, frame)
        heading = to_local(base, direction)
        convex = convex_of(shapes, shape)
        rounding = shapes.rows[shape, RADIUS]
        root = int(shapes.rows[shape, TREE])
        # It starts a little early, so that one from a surface hits it if it is going in.
        early = 4 * epsilon if root == NONE else 0.0
        origin = add_scaled(to_local(base, subtract(start, base.at)), heading, -early)
        if root != NONE:
            hit = _ray_at_mesh(convex, shapes.trees, root, origin, heading, reach, epsilon)
        elif rounding:
            hit = _ray_at_capsule(convex.half[1], rounding, origin, heading)
        elif convex.end != convex.start:
            point = Pair(Convex(shapes.points, 0, 0, ZERO), Frame(origin, ZERO, ZERO, ZERO), ZERO, convex)
            hit = _advance(point, heading, reach + early, 0.0)
        else:
            hit = _ray_at_box(convex.half, origin, heading, epsilon)
        if hit.distance > 0 and hit.distance - early <= reach:
            reach = max(hit.distance - early, 0.0)
            best = Gap(reach, add_scaled(start, direction, reach), to_parent(base, hit.normal))
    return best


@routine
def _sweep_at_mesh(
    pair: Pair, trees: Floats, root: int, direction: Point, reach: float, radius: float
) -> Gap:
    """Return the first hit of a pair's first shape, with a `radius`, on its second, a triangle mesh."""
    mesh = pair.second
    is_ball = pair.first.start == pair.first.end and pair.first.half == ZERO
    centre, half = box_around(pair.first, pair.frame, ZERO)
    half = half + vec(1, 1, 1, 0) * (radius + _EPSILON)
    search = begin_search(scratch_vectors(STACK), centre, half, vector_of(direction))
    visit(search, root)
    best = no_gap()
    while True:
        triangle = next_item(trees, search, reach)
        if triangle == DONE:
            break
        a, b, c = triangle_of(mesh, triangle)
        normal = unit3(triangle_normal(a, b, c))
        height = dot3(subtract(pair.frame.at, a), normal)
        if (
            is_ball and abs(height) > radius + _EPSILON
        ):  # It must reach the plane first, and mostly hits there.
            towards = scaled(normal, math.copysign(1.0, height))
            closing = -dot3(towards, direction)
            distance = (abs(height) - radius) / closing if closing > 0 else math.inf
            if distance > reach or distance >= best.distance - _EPSILON / 4:
                continue
            point = add_scaled(add_scaled(pair.frame.at, direction, distance), towards, -radius)
            if is_over_triangle(point, a, b, c, normal):
                best = Gap(distance, point, towards)
                reach = distance
                continue
        first = mesh.start + 3 * triangle
        alone = Pair(pair.first, pair.frame, ZERO, Convex(mesh.points, first, first + 3, ZERO))
        hit = _advance(alone, direction, reach, radius)
        if hit.distance < best.distance:
            best = hit
            reach = hit.distance
    return best


@routine
def sweep_at(shapes: Shapes, body: Any, frame: Frame, probe: Probe, direction: Point, reach: float) -> Gap:
    """Return where a moving probe first hits a body at `frame`. It passes out of what it starts in."""
    best = no_gap()
    for shape in shapes_of(body):
        base = shape_frame(shapes, shape, frame)
        heading = to_local(base, direction)
        pair = Pair(probe.shape, relative_frame(base, probe.frame), ZERO, convex_of(shapes, shape))
        rounding = shapes.rows[shape, RADIUS]
        root = int(shapes.rows[shape, TREE])
        if root != NONE:
            hit = _sweep_at_mesh(pair, shapes.trees, root, heading, reach, probe.radius)
        else:
            hit = _advance(pair, heading, reach, probe.radius + rounding)
        if hit.distance <= reach:
            reach = hit.distance
            point = add_scaled(base.at, to_parent(base, add_scaled(hit.point, hit.normal, rounding)), 1.0)
            best = Gap(reach, point, to_parent(base, hit.normal))
    return best
