"""Vectors and quaternions `(x, y, z, w)` in a `Vec4`. A 3D vector keeps 0 in its last lane."""

import math

from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.math.simd import Vec4, copy_sign, vec

# Above this cosine (turns of up to 52 degrees) the series in `slerp` is exact in float32.
_NARROW = 0.9


@inline
def splat(value: float) -> Vec4:
    return vec(value, value, value, value)


@inline
def absolute(v: Vec4) -> Vec4:
    return copy_sign(v, splat(1))


@inline
def dot(a: Vec4, b: Vec4) -> float:
    p = a * b
    pairs = p + vec(p[2], p[3], p[0], p[1])
    total: float = pairs[0] + pairs[1]
    return total


@inline
def cross(a: Vec4, b: Vec4) -> Vec4:
    c = a * vec(b[1], b[2], b[0], b[3]) - vec(a[1], a[2], a[0], a[3]) * b
    return vec(c[1], c[2], c[0], 0)


@inline
def length(v: Vec4) -> float:
    return math.sqrt(dot(v, v))


@inline
def normalize_or(v: Vec4, fallback: Vec4) -> Vec4:
    """Return `v` at unit length, or `fallback` if its length is zero or not finite."""
    size = length(v)
    return v * (1 / size) if 1e-18 < size < math.inf else fallback


@inline
def reject(v: Vec4, axis: Vec4) -> Vec4:
    """Return the part of `v` that is perpendicular to a unit axis."""
    return v - axis * dot(v, axis)


@inline
def any_perpendicular(axis: Vec4) -> Vec4:
    """Return an arbitrary unit vector that is perpendicular to a unit axis."""
    return normalize_or(
        cross(axis, vec(1, 0, 0, 0) if abs(axis[0]) < 0.9 else vec(0, 1, 0, 0)), vec(0, 0, 1, 0)
    )


@inline
def lerp(a: Vec4, b: Vec4, fraction: float) -> Vec4:
    return a + (b - a) * fraction


@inline
def slerp(a: Vec4, b: Vec4, fraction: float) -> Vec4:
    """Interpolate from unit quaternion `a` to `b` at constant angular speed, along the shorter arc.

    It needs no trigonometry. A wide turn is halved until it is narrow, and then sin(t x) / sin(x) is
    a series in cos(x) - 1, summed here for both weights at once.
    """
    cosine = dot(a, b)
    if cosine < 0:
        b = b * -1
        cosine = -cosine
    if cosine >= _NARROW:  # A separate call, so that a caller's loop computes `fraction`'s terms once.
        return _narrow_slerp(a, b, fraction, cosine)
    while cosine < _NARROW:  # twice at the most
        cosine = math.sqrt((1 + cosine) / 2)
        middle = (a + b) * (0.5 / cosine)
        if fraction < 0.5:
            b = middle
            fraction = 2 * fraction
        else:
            a = middle
            fraction = 2 * fraction - 1
    return _narrow_slerp(a, b, fraction, cosine)


@inline
def _narrow_slerp(a: Vec4, b: Vec4, fraction: float, cosine: float) -> Vec4:
    t = vec(1 - fraction, fraction, 0, 0)
    one = splat(1)
    x = splat(cosine) - splat(1)
    series = one + (t * t - splat(16)) * (1 / 36) * x
    series = one + (t * t - splat(9)) * (1 / 21) * x * series
    series = one + (t * t - splat(4)) * (1 / 10) * x * series
    weights = t * (one + (t * t - one) * (1 / 3) * x * series)
    return a * weights[0] + b * weights[1]


@inline
def compose(a: Vec4, b: Vec4) -> Vec4:
    """Return the quaternion product `a * b`: the rotation `b` followed by the rotation `a`."""
    av = a * vec(1, 1, 1, 0)
    bv = b * vec(1, 1, 1, 0)
    return av * b[3] + bv * a[3] + cross(av, bv) + vec(0, 0, 0, a[3] * b[3] - dot(av, bv))


@inline
def from_axis_angle(axis: Vec4, angle: float) -> Vec4:
    """Return the quaternion of a right-handed rotation about a unit axis, by an angle in radians."""
    return axis * math.sin(angle / 2) + vec(0, 0, 0, math.cos(angle / 2))


@inline
def conjugate(q: Vec4) -> Vec4:
    return q * vec(-1, -1, -1, 1)


@inline
def rotate(q: Vec4, v: Vec4) -> Vec4:
    double_cross = cross(q, v) * 2
    return v + double_cross * q[3] + cross(q, double_cross)
