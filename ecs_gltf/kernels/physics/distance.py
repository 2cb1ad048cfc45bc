"""Distances between convex shapes, after Gilbert, Johnson and Keerthi (1988), in the second one's frame."""

import math
from typing import NamedTuple

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.jit import routine
from ecs_gltf.kernels.physics.points import (
    Frame,
    Point,
    cross3,
    dot3,
    inwards,
    outwards,
    plus,
    put,
    row_of,
    times,
)

_MOST_STEPS = 48
_MOST_DESCENTS = 8
_CLOSE = 1e-10


class Convex(NamedTuple):
    """The hull of `points[start:end]`, or with none of those, a box with `half` extents."""

    points: Doubles
    start: int
    end: int
    half: Point


class Pair(NamedTuple):
    """Two shapes. The first is at `frame`, and fills all that it covers in a move by `sweep`."""

    first: Convex
    frame: Frame
    sweep: Point
    second: Convex


@routine
def support(shape: Convex, way: Point) -> Point:
    """Return a shape's furthest point in a direction."""
    if shape.start == shape.end:
        x, y, z = shape.half
        return x if way[0] > 0 else -x, y if way[1] > 0 else -y, z if way[2] > 0 else -z
    best = shape.start
    most = -math.inf
    for index in range(shape.start, shape.end):
        along = dot3(row_of(shape.points, index), way)
        if along > most:
            best = index
            most = along
    return row_of(shape.points, best)


@routine
def first_towards(pair: Pair, way: Point) -> Point:
    """Return the first shape's furthest point in a direction."""
    point = plus(pair.frame.at, outwards(pair.frame, support(pair.first, inwards(pair.frame, way))), 1.0)
    return plus(point, pair.sweep, 1.0 if dot3(pair.sweep, way) > 0 else 0.0)


@routine
def _barycentric(a: Point, b: Point, c: Point) -> tuple[float, float]:
    """Return the weights of `b` and `c` in a triangle's nearest point to the origin, ignoring edge `bc`."""
    ab = plus(b, a, -1.0)
    ac = plus(c, a, -1.0)
    normal = cross3(ab, ac)
    area = dot3(normal, normal)
    if area > 1e-24 * dot3(ab, ab) * dot3(ac, ac):
        u = dot3(cross3(ac, a), normal) / area
        v = dot3(cross3(a, ab), normal) / area
        if u > 0 and v > 0 and u + v <= 1:
            return u, v
    u = min(max(-dot3(a, ab) / dot3(ab, ab), 0.0), 1.0) if dot3(ab, ab) else 0.0
    v = min(max(-dot3(a, ac) / dot3(ac, ac), 0.0), 1.0) if dot3(ac, ac) else 0.0
    on_b = plus(a, ab, u)
    on_c = plus(a, ac, v)
    return (u, 0.0) if dot3(on_b, on_b) <= dot3(on_c, on_c) else (0.0, v)


@routine
def _encloses(a: Point, b: Point, c: Point, d: Point) -> bool:
    volumes = dot3(b, cross3(c, d)), dot3(a, cross3(d, c)), dot3(a, cross3(b, d)), dot3(a, cross3(c, b))
    noise = 1e-13 * math.sqrt(dot3(a, a) * dot3(b, b) * dot3(c, c))
    return min(volumes) > noise or max(volumes) < -noise


@routine
def separation(pair: Pair, shift: Point, work: Doubles) -> tuple[Point, Point]:
    """Return the shortest way from the second shape to the shifted first, or zero; and where it starts.

    Rows 0 to 2 of `work` are the simplex, and rows 3 to 5 the points of the second shape that it came from.
    """
    foot = support(pair.second, pair.frame.at)
    count = 1
    way = plus(plus(first_towards(pair, times(pair.frame.at, -1.0)), shift, 1.0), foot, -1.0)
    put(work, 0, way)
    put(work, 3, foot)
    for _ in range(_MOST_STEPS):
        source = support(pair.second, way)
        new = plus(plus(first_towards(pair, times(way, -1.0)), shift, 1.0), source, -1.0)
        square = dot3(way, way)
        if square <= _CLOSE**2 * dot3(new, new) or (
            count == 3 and _encloses(new, row_of(work, 0), row_of(work, 1), row_of(work, 2))
        ):
            return (0.0, 0.0, 0.0), foot
        if square - dot3(way, new) <= _CLOSE * square:
            break
        b = 0
        c = 0
        u = 0.0
        v = 0.0
        nearest = way
        for one in range(3 if count == 3 else 1):
            other = (one + 1) % count
            s, t = _barycentric(new, row_of(work, one), row_of(work, other))
            point = plus(plus(times(new, 1 - s - t), row_of(work, one), s), row_of(work, other), t)
            if dot3(point, point) < dot3(nearest, nearest):
                b = one
                c = other
                u = s
                v = t
                nearest = point
        if dot3(nearest, nearest) >= square:
            break
        kept = (row_of(work, b), row_of(work, 3 + b), u), (row_of(work, c), row_of(work, 3 + c), v)
        way = nearest
        foot = times(source, 1 - u - v)
        count = 1
        put(work, 0, new)
        put(work, 3, source)
        for corner, origin, share in kept:
            if share > 0:
                put(work, count, corner)
                put(work, 3 + count, origin)
                foot = plus(foot, origin, share)
                count = count + 1
    return way, foot


@routine
def _depth(pair: Pair, normal: Point) -> float:
    top = support(pair.second, normal)
    return dot3(plus(top, first_towards(pair, times(normal, -1.0)), -1.0), normal)


@routine
def signed_gap(pair: Pair, work: Doubles) -> tuple[float, Point, Point]:
    """Return the distance, which is negative for an overlap, and the second shape's point and normal.

    For an overlap, it takes the first shape out along each axis in turn. From there the shortest
    way back is a better way out, until it is a face's normal.
    """
    way, foot = separation(pair, (0.0, 0.0, 0.0), work)
    distance = math.sqrt(dot3(way, way))
    if distance:
        return distance, foot, times(way, 1 / distance)
    best = (-math.inf, foot, (0.0, 1.0, 0.0))
    for axis in range(6):
        sign = 1.0 - 2 * (axis // 3)
        normal = (sign * (axis % 3 == 0), sign * (axis % 3 == 1), sign * (axis % 3 == 2))
        depth = _depth(pair, normal)
        for _ in range(_MOST_DESCENTS):
            way, foot = separation(pair, times(normal, 2 * depth + 1e-7), work)
            distance = math.sqrt(dot3(way, way))
            before = depth
            normal = times(way, 1 / distance) if distance else normal
            depth = _depth(pair, normal)
            if depth > before * (1 - 1e-6):
                break
        if -depth > best[0]:
            best = (-depth, foot, normal)
    return best
