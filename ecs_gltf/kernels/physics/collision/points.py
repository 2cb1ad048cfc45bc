"""Points and poses in float64, so that a query can hit a small shape from across a level."""

import math
from typing import NamedTuple, TypeAlias

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.simd import Vec4, vec

Point: TypeAlias = tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)


class Frame(NamedTuple):
    """A pose, as an origin and three unit axes."""

    at: Point
    x: Point
    y: Point
    z: Point


@inline
def load_point(points: Doubles, index: int, column: int = 0) -> Point:
    """Return the three numbers from `column` on in a row of a table."""
    return points[index, column], points[index, column + 1], points[index, column + 2]


@inline
def store_point(points: Doubles, index: int, point: Point, column: int = 0) -> None:
    points[index, column], points[index, column + 1], points[index, column + 2] = point


@inline
def point_of(v: Vec4) -> Point:
    """Return the first three lanes of a `Vec4` in float64."""
    return v[0] + 0.0, v[1] + 0.0, v[2] + 0.0


@inline
def vector_of(point: Point) -> Vec4:
    return vec(point[0], point[1], point[2], 0)


@inline
def subtract(a: Point, b: Point) -> Point:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def add_scaled(a: Point, b: Point, factor: float) -> Point:
    """Return `a + b * factor`."""
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@inline
def scaled(a: Point, factor: float) -> Point:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot3(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross3(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def unit3(a: Point) -> Point:
    """Return a vector at unit length, or as it is if it has none."""
    square = dot3(a, a)
    return scaled(a, 1 / math.sqrt(square)) if square else a


@routine
def frame_of(at: Point, axis: Point, w: float) -> Frame:
    """Return the frame of a position and a quaternion, given as its first three parts and its last."""
    i, j, k = axis
    s = 2 / (dot3(axis, axis) + w * w)
    x = 1 - s * (j * j + k * k), s * (i * j + k * w), s * (i * k - j * w)
    y = s * (i * j - k * w), 1 - s * (i * i + k * k), s * (j * k + i * w)
    return Frame(at, x, y, cross3(x, y))


@inline
def to_parent(frame: Frame, direction: Point) -> Point:
    """Transform a direction from a frame's local space to the frame's parent space."""
    return add_scaled(add_scaled(scaled(frame.x, direction[0]), frame.y, direction[1]), frame.z, direction[2])


@inline
def to_local(frame: Frame, direction: Point) -> Point:
    """Transform a direction from a frame's parent space to its local space."""
    return dot3(frame.x, direction), dot3(frame.y, direction), dot3(frame.z, direction)


@routine
def compose_frames(outer: Frame, inner: Frame) -> Frame:
    """Return the frame `inner`, given in the local space of `outer`, in the parent space of `outer`."""
    at = add_scaled(outer.at, to_parent(outer, inner.at), 1.0)
    return Frame(at, to_parent(outer, inner.x), to_parent(outer, inner.y), to_parent(outer, inner.z))


@routine
def relative_frame(base: Frame, frame: Frame) -> Frame:
    """Return `frame` in the local space of `base`."""
    at = to_local(base, subtract(frame.at, base.at))
    return Frame(at, to_local(base, frame.x), to_local(base, frame.y), to_local(base, frame.z))
