"""Points and poses in float64, for queries that may be at a pebble from across a level."""

from typing import NamedTuple, TypeAlias

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.simd import Vec4

Point: TypeAlias = tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)


class Frame(NamedTuple):
    """A pose, as an origin and three unit axes."""

    at: Point
    x: Point
    y: Point
    z: Point


@inline
def row_of(points: Doubles, index: int, column: int = 0) -> Point:
    return points[index, column], points[index, column + 1], points[index, column + 2]


@inline
def put(points: Doubles, index: int, point: Point) -> None:
    points[index, 0], points[index, 1], points[index, 2] = point


@inline
def point_of(v: Vec4) -> Point:
    return v[0] + 0.0, v[1] + 0.0, v[2] + 0.0


@inline
def plus(a: Point, b: Point, factor: float) -> Point:
    """Return `a + b * factor`."""
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@inline
def times(a: Point, factor: float) -> Point:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot3(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross3(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@routine
def frame_of(at: Point, axis: Point, w: float) -> Frame:
    """Return the frame of a position and a quaternion, given as its first three parts and its last."""
    i, j, k = axis
    s = 2 / (dot3(axis, axis) + w * w)
    x = 1 - s * (j * j + k * k), s * (i * j + k * w), s * (i * k - j * w)
    y = s * (i * j - k * w), 1 - s * (i * i + k * k), s * (j * k + i * w)
    return Frame(at, x, y, cross3(x, y))


@routine
def outwards(frame: Frame, direction: Point) -> Point:
    """Take a direction from a frame to the space that the frame is in."""
    return plus(plus(times(frame.x, direction[0]), frame.y, direction[1]), frame.z, direction[2])


@routine
def inwards(frame: Frame, direction: Point) -> Point:
    """Take a direction into a frame."""
    return dot3(frame.x, direction), dot3(frame.y, direction), dot3(frame.z, direction)


@routine
def within(outer: Frame, inner: Frame) -> Frame:
    """Return a frame that is given in `outer`, in the space that `outer` is in."""
    at = plus(outer.at, outwards(outer, inner.at), 1.0)
    return Frame(at, outwards(outer, inner.x), outwards(outer, inner.y), outwards(outer, inner.z))


@routine
def relative(base: Frame, frame: Frame) -> Frame:
    """Return `frame` as seen from `base`."""
    at = inwards(base, plus(frame.at, base.at, -1.0))
    return Frame(at, inwards(base, frame.x), inwards(base, frame.y), inwards(base, frame.z))
