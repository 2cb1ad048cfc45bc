"""Distances between convex shapes, after Gilbert, Johnson and Keerthi (1988), in the second one's frame."""

import math
from typing import NamedTuple

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.jit import routine
from ecs_gltf.kernels.math.scratch import scratch_points
from ecs_gltf.kernels.physics.collision.points import (
    Frame,
    Point,
    add_scaled,
    cross3,
    dot3,
    load_point,
    scaled,
    store_point,
    subtract,
    to_local,
    to_parent,
)

CYLINDER = -1
_MAX_STEPS = 48
_MAX_DESCENTS = 8
_CLOSE = 1e-10


class Convex(NamedTuple):
    """The convex hull of `points[start:end]`, or if that is empty, a box with `half` extents.

    If `end` is CYLINDER, it is one along Y, and `half` has its bottom radius, half height and top radius.
    """

    points: Doubles
    start: int
    end: int
    half: Point


class Pair(NamedTuple):
    """Two convex shapes, in the second one's space. The first is at `frame`, and is swept along `sweep`."""

    first: Convex
    frame: Frame
    sweep: Point
    second: Convex


@routine
def support(shape: Convex, direction: Point) -> Point:
    """Return a shape's furthest point in a direction."""
    if shape.start == shape.end:
        x, y, z = shape.half
        return x if direction[0] > 0 else -x, y if direction[1] > 0 else -y, z if direction[2] > 0 else -z
    if shape.end == CYLINDER:
        bottom, y, top = shape.half
        across = math.sqrt(direction[0] ** 2 + direction[2] ** 2)
        is_top = 2 * y * direction[1] + (top - bottom) * across > 0
        scale = (top if is_top else bottom) / across if across else 0.0
        return direction[0] * scale, y if is_top else -y, direction[2] * scale
    best = shape.start
    furthest = -math.inf
    for index in range(shape.start, shape.end):
        along = dot3(load_point(shape.points, index), direction)
        if along > furthest:
            best = index
            furthest = along
    return load_point(shape.points, best)


@routine
def support_of_first(pair: Pair, direction: Point) -> Point:
    """Return the furthest point of a pair's first shape in a direction, including its sweep."""
    point = add_scaled(
        pair.frame.at, to_parent(pair.frame, support(pair.first, to_local(pair.frame, direction))), 1.0
    )
    return add_scaled(point, pair.sweep, 1.0 if dot3(pair.sweep, direction) > 0 else 0.0)


@routine
def _barycentric(a: Point, b: Point, c: Point) -> tuple[float, float]:
    """Return the weights of `b` and `c` in a triangle's nearest point to the origin, ignoring edge `bc`."""
    ab = subtract(b, a)
    ac = subtract(c, a)
    normal = cross3(ab, ac)
    area = dot3(normal, normal)
    if area > 1e-24 * dot3(ab, ab) * dot3(ac, ac):
        u = dot3(cross3(ac, a), normal) / area
        v = dot3(cross3(a, ab), normal) / area
        if u > 0 and v > 0 and u + v <= 1:
            return u, v
    u = min(max(-dot3(a, ab) / dot3(ab, ab), 0.0), 1.0) if dot3(ab, ab) else 0.0
    v = min(max(-dot3(a, ac) / dot3(ac, ac), 0.0), 1.0) if dot3(ac, ac) else 0.0
    on_b = add_scaled(a, ab, u)
    on_c = add_scaled(a, ac, v)
    return (u, 0.0) if dot3(on_b, on_b) <= dot3(on_c, on_c) else (0.0, v)


@routine
def _encloses(a: Point, b: Point, c: Point, d: Point) -> bool:
    """Return whether a tetrahedron contains the origin."""
    volumes = dot3(b, cross3(c, d)), dot3(a, cross3(d, c)), dot3(a, cross3(b, d)), dot3(a, cross3(c, b))
    noise = 1e-13 * math.sqrt(dot3(a, a) * dot3(b, b) * dot3(c, c))
    return min(volumes) > noise or max(volumes) < -noise


@routine
def separation(pair: Pair, shift: Point) -> tuple[Point, Point]:
    """Return the shortest vector from the second shape to the shifted first, and its start on the second.

    The vector is zero for an overlap.
    """
    work = scratch_points(6)  # the simplex, and then the points of the second shape that it came from
    witness = support(pair.second, pair.frame.at)
    count = 1
    offset = add_scaled(
        add_scaled(support_of_first(pair, scaled(pair.frame.at, -1.0)), shift, 1.0), witness, -1.0
    )
    store_point(work, 0, offset)
    store_point(work, 3, witness)
    for _ in range(_MAX_STEPS):
        source = support(pair.second, offset)
        new = add_scaled(add_scaled(support_of_first(pair, scaled(offset, -1.0)), shift, 1.0), source, -1.0)
        square = dot3(offset, offset)
        if square <= _CLOSE**2 * dot3(new, new) or (
            count == 3 and _encloses(new, load_point(work, 0), load_point(work, 1), load_point(work, 2))
        ):
            return (0.0, 0.0, 0.0), witness
        if square - dot3(offset, new) <= _CLOSE * square:
            break
        b = 0
        c = 0
        u = 0.0
        v = 0.0
        nearest = offset
        for edge in range(3 if count == 3 else 1):
            edge_end = (edge + 1) % count
            s, t = _barycentric(new, load_point(work, edge), load_point(work, edge_end))
            point = add_scaled(
                add_scaled(scaled(new, 1 - s - t), load_point(work, edge), s), load_point(work, edge_end), t
            )
            if dot3(point, point) < dot3(nearest, nearest):
                b = edge
                c = edge_end
                u = s
                v = t
                nearest = point
        if dot3(nearest, nearest) >= square:
            break
        kept = (
            (load_point(work, b), load_point(work, 3 + b), u),
            (load_point(work, c), load_point(work, 3 + c), v),
        )
        offset = nearest
        witness = scaled(source, 1 - u - v)
        count = 1
        store_point(work, 0, new)
        store_point(work, 3, source)
        for corner, origin, weight in kept:
            if weight > 0:
                store_point(work, count, corner)
                store_point(work, 3 + count, origin)
                witness = add_scaled(witness, origin, weight)
                count = count + 1
    return offset, witness


@routine
def _depth(pair: Pair, normal: Point) -> float:
    """Return how far the first shape must move along a unit normal to clear the second."""
    top = support(pair.second, normal)
    return dot3(add_scaled(top, support_of_first(pair, scaled(normal, -1.0)), -1.0), normal)


@routine
def signed_gap(pair: Pair) -> tuple[float, Point, Point]:
    """Return the distance, which is negative for an overlap, and the second shape's point and normal.

    For an overlap, the first shape is moved clear along each axis in turn. The shortest vector back from
    there is a better direction to move it in, and this repeats until that is a face's normal.
    """
    offset, witness = separation(pair, (0.0, 0.0, 0.0))
    distance = math.sqrt(dot3(offset, offset))
    if distance:
        return distance, witness, scaled(offset, 1 / distance)
    best = (-math.inf, witness, (0.0, 1.0, 0.0))
    for axis in range(6):
        sign = 1.0 - 2 * (axis // 3)
        normal = (sign * (axis % 3 == 0), sign * (axis % 3 == 1), sign * (axis % 3 == 2))
        depth = _depth(pair, normal)
        for _ in range(_MAX_DESCENTS):
            offset, witness = separation(pair, scaled(normal, 2 * depth + 1e-7))
            distance = math.sqrt(dot3(offset, offset))
            before = depth
            normal = scaled(offset, 1 / distance) if distance else normal
            depth = _depth(pair, normal)
            if depth > before * (1 - 1e-6):
                break
        if -depth > best[0]:
            best = (-depth, witness, normal)
    return best
