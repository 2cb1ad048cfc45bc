"""Distances between convex hulls of points, after Gilbert, Johnson and Keerthi (1988).

It works in float64, in the frame of the second shape: a query may be at a pebble from across a level.
"""

import math
from typing import NamedTuple, TypeAlias

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.jit import inline, kernel, routine
from ecs_gltf.kernels.kinds import Doubles2, Given

Point: TypeAlias = tuple[float, float, float]
CHUNK = 32  # triangles in a box
_MOST_STEPS, _MOST_DESCENTS, _CLOSE = 48, 8, 1e-10


class _Pair(NamedTuple):
    """The first shape has its origin `at`, and its axes along `x`, `y` and `z`."""

    first: Doubles
    at: Point
    x: Point
    y: Point
    z: Point
    second: Doubles
    start: int  # the rows of `second` that count
    end: int


@inline
def _row(points: Doubles, index: int) -> Point:
    return points[index, 0], points[index, 1], points[index, 2]


@inline
def _put(points: Doubles, index: int, point: Point) -> None:
    points[index, 0], points[index, 1], points[index, 2] = point


@inline
def _plus(a: Point, b: Point, times: float) -> Point:
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@inline
def _times(a: Point, factor: float) -> Point:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def _dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _cross(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@routine
def _turned(poses: Doubles, index: int, point: Point, way: float) -> Point:
    axis = _times((poses[index, 3], poses[index, 4], poses[index, 5]), way)
    across = _times(_cross(axis, point), 2 / (_dot(axis, axis) + poses[index, 6] ** 2))
    return _plus(_plus(point, across, poses[index, 6]), _cross(axis, across), 1.0)


@routine
def _furthest(points: Doubles, start: int, end: int, way: Point) -> Point:
    best, most = start, -math.inf
    for index in range(start, end):
        along = _dot(_row(points, index), way)
        if along > most:
            best, most = index, along
    return _row(points, best)


@routine
def _first_towards(pair: _Pair, way: Point) -> Point:
    x, y, z = _furthest(
        pair.first, 0, len(pair.first), (_dot(pair.x, way), _dot(pair.y, way), _dot(pair.z, way))
    )
    return _plus(_plus(_plus(pair.at, pair.x, x), pair.y, y), pair.z, z)


@routine
def _shares(a: Point, b: Point, c: Point) -> tuple[float, float]:
    """How much of `b` and of `c` the triangle's nearest point to the origin has, if that is not on `bc`."""
    ab, ac = _plus(b, a, -1.0), _plus(c, a, -1.0)
    normal = _cross(ab, ac)
    area = _dot(normal, normal)
    if area > 1e-24 * _dot(ab, ab) * _dot(ac, ac):
        u, v = _dot(_cross(ac, a), normal) / area, _dot(_cross(a, ab), normal) / area
        if u > 0 and v > 0 and u + v <= 1:
            return u, v
    u = min(max(-_dot(a, ab) / _dot(ab, ab), 0.0), 1.0) if _dot(ab, ab) else 0.0
    v = min(max(-_dot(a, ac) / _dot(ac, ac), 0.0), 1.0) if _dot(ac, ac) else 0.0
    on_b, on_c = _plus(a, ab, u), _plus(a, ac, v)
    return (u, 0.0) if _dot(on_b, on_b) <= _dot(on_c, on_c) else (0.0, v)


@routine
def _encloses(a: Point, b: Point, c: Point, d: Point) -> bool:
    volumes = _dot(b, _cross(c, d)), _dot(a, _cross(d, c)), _dot(a, _cross(b, d)), _dot(a, _cross(c, b))
    noise = 1e-13 * math.sqrt(_dot(a, a) * _dot(b, b) * _dot(c, c))
    return min(volumes) > noise or max(volumes) < -noise


@routine
def _apart(pair: _Pair, shift: Point, work: Doubles) -> tuple[Point, Point]:
    """The shortest way from the second shape to the first once it is shifted, or zero; and where it starts.

    Rows 0 to 2 of `work` are the simplex, and rows 3 to 5 the points of the second shape that it came from.
    """
    foot, count = _row(pair.second, pair.start), 1
    way = _plus(_plus(_first_towards(pair, (1.0, 0.0, 0.0)), shift, 1.0), foot, -1.0)
    _put(work, 0, way)
    _put(work, 3, foot)
    for _ in range(_MOST_STEPS):
        source = _furthest(pair.second, pair.start, pair.end, way)
        new = _plus(_plus(_first_towards(pair, _times(way, -1.0)), shift, 1.0), source, -1.0)
        square = _dot(way, way)
        if square <= _CLOSE**2 * _dot(new, new) or (
            count == 3 and _encloses(new, _row(work, 0), _row(work, 1), _row(work, 2))
        ):
            return (0.0, 0.0, 0.0), foot
        if square - _dot(way, new) <= _CLOSE * square:
            break
        b, c, u, v, nearest = 0, 0, 0.0, 0.0, way
        for one in range(3 if count == 3 else 1):
            other = (one + 1) % count
            s, t = _shares(new, _row(work, one), _row(work, other))
            point = _plus(_plus(_times(new, 1 - s - t), _row(work, one), s), _row(work, other), t)
            if _dot(point, point) < _dot(nearest, nearest):
                b, c, u, v, nearest = one, other, s, t, point
        if _dot(nearest, nearest) >= square:
            break
        kept = (_row(work, b), _row(work, 3 + b), u), (_row(work, c), _row(work, 3 + c), v)
        way, foot, count = nearest, _times(source, 1 - u - v), 1
        _put(work, 0, new)
        _put(work, 3, source)
        for corner, origin, share in kept:
            if share > 0:
                _put(work, count, corner)
                _put(work, 3 + count, origin)
                foot, count = _plus(foot, origin, share), count + 1
    return way, foot


@routine
def _depth(pair: _Pair, normal: Point) -> float:
    top = _furthest(pair.second, pair.start, pair.end, normal)
    return _dot(_plus(top, _first_towards(pair, _times(normal, -1.0)), -1.0), normal)


@routine
def _gap(pair: _Pair, work: Doubles) -> tuple[float, Point, Point]:
    """Distance, point and normal. For an overlap, it takes the first shape out along each axis in turn.

    From there the shortest way back is a better way out, until it is a face's normal.
    """
    way, foot = _apart(pair, (0.0, 0.0, 0.0), work)
    distance = math.sqrt(_dot(way, way))
    if distance:
        return distance, foot, _times(way, 1 / distance)
    best = (-math.inf, foot, (0.0, 1.0, 0.0))
    for axis in range(6):
        sign = 1.0 - 2 * (axis // 3)
        normal = (sign * (axis % 3 == 0), sign * (axis % 3 == 1), sign * (axis % 3 == 2))
        depth = _depth(pair, normal)
        for _ in range(_MOST_DESCENTS):
            way, foot = _apart(pair, _times(normal, 2 * depth + 1e-7), work)
            distance, before = math.sqrt(_dot(way, way)), depth
            normal = _times(way, 1 / distance) if distance else normal
            depth = _depth(pair, normal)
            if depth > before * (1 - 1e-6):
                break
        if -depth > best[0]:
            best = (-depth, foot, normal)
    return best


@inline
def _outside(low: Point, high: Point, least: Point, most: Point) -> bool:
    return max(_plus(low, most, -1.0)) > 0 or max(_plus(least, high, -1.0)) > 0


@kernel
def find_gaps(
    first: Given[Doubles2],
    second: Given[Doubles2],
    boxes: Given[Doubles2],
    poses: Given[Doubles2],
    reach: float,
    work: Doubles2,
    found: Doubles2,
) -> int:
    """Lists distance, point and normal for each gap within `reach`, as far as there is room, and counts them.

    With `boxes`, a least and a most corner for each `CHUNK`, `second` is triangles: three rows each.
    """
    at = _turned(poses, 1, _plus(_row(poses, 0), _row(poses, 1), -1.0), -1.0)
    x = _turned(poses, 1, _turned(poses, 0, (1.0, 0.0, 0.0), 1.0), -1.0)
    y = _turned(poses, 1, _turned(poses, 0, (0.0, 1.0, 0.0), 1.0), -1.0)
    whole, size, count = _Pair(first, at, x, y, _cross(x, y), second, 0, 0), len(second), 0
    for side in range(6 if len(boxes) else 0):
        sign = 2.0 * (side // 3) - 1
        way = (sign * (side % 3 == 0), sign * (side % 3 == 1), sign * (side % 3 == 2))
        work[6 + side // 3, side % 3] = _first_towards(whole, way)[side % 3] + sign * reach
    low, high, step = _row(work, 6), _row(work, 7), 3 if len(boxes) else size
    for chunk in range(max(len(boxes) // 2, 1)):
        if len(boxes) and _outside(low, high, _row(boxes, 2 * chunk), _row(boxes, 2 * chunk + 1)):
            continue
        for start in range(chunk * CHUNK * step, min((chunk + 1) * CHUNK * step, size), step):
            distance, foot, normal = _gap(_Pair(first, at, x, y, whole.z, second, start, start + step), work)
            if distance <= reach:
                if count < len(found):
                    found[count, 0] = distance
                    found[count, 1], found[count, 2], found[count, 3] = _plus(
                        _turned(poses, 1, foot, 1.0), _row(poses, 1), 1.0
                    )
                    found[count, 4], found[count, 5], found[count, 6] = _turned(poses, 1, normal, 1.0)
                count += 1
    return count
