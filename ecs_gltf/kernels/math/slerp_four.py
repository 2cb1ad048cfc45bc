"""Slerp of four pairs of quaternions at once, one in each lane, which shares the cost of the series."""

from typing import TypeAlias

from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.math.simd import Vec4, copy_sign, differs, minimum, vec
from ecs_gltf.kernels.math.vec4_pairs import Pair, duplicate, join, left, right
from ecs_gltf.kernels.math.vector import slerp, splat

Four: TypeAlias = tuple[Vec4, Vec4, Vec4, Vec4]
Series: TypeAlias = tuple[Pair, ...]
_NARROW = 0.75  # Above this cosine (turns of up to 83 degrees) the series is exact in float32.


@inline
def _splat_pair(value: float) -> Pair:
    return duplicate(splat(value))


@inline
def series_for(fraction: float) -> Series:
    """Return the coefficients of sin(t a) / sin(a) in powers of cos(a) - 1.

    The left half of each is for t = 1 - `fraction`, and the right half for t = `fraction`.
    """
    t = join(splat(1 - fraction), splat(fraction))
    square = t * t
    first = t * (square * _splat_pair(1 / 3) + _splat_pair(-1 / 3))
    second = first * (square * _splat_pair(1 / 10) + _splat_pair(-4 / 10))
    third = second * (square * _splat_pair(1 / 21) + _splat_pair(-9 / 21))
    fourth = third * (square * _splat_pair(1 / 36) + _splat_pair(-16 / 36))
    fifth = fourth * (square * _splat_pair(1 / 55) + _splat_pair(-25 / 55))
    return (
        t,
        first,
        second,
        third,
        fourth,
        fifth,
        fifth * (square * _splat_pair(1 / 78) + _splat_pair(-36 / 78)),
    )


@inline
def _horizontal_sums(p: Vec4, q: Vec4, r: Vec4, s: Vec4) -> Vec4:
    """Return the sum of each vector's lanes, one sum to a lane."""
    pq = vec(p[0], q[0], p[1], q[1]) + vec(p[2], q[2], p[3], q[3])
    rs = vec(r[0], s[0], r[1], s[1]) + vec(r[2], s[2], r[3], s[3])
    return vec(pq[0], pq[1], rs[0], rs[1]) + vec(pq[2], pq[3], rs[2], rs[3])


@inline
def slerp_four(a: Four, b: Four, c: Series) -> Four:
    """Slerp each quaternion of `a` towards its match in `b`, where `c` is `series_for(fraction)`."""
    cosines = _horizontal_sums(a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3])
    abs_cosines = copy_sign(cosines, splat(1))
    if differs(minimum(abs_cosines, splat(_NARROW)), splat(_NARROW)):
        fraction = right(c[0])[0]
        return (
            slerp(a[0], b[0], fraction),
            slerp(a[1], b[1], fraction),
            slerp(a[2], b[2], fraction),
            slerp(a[3], b[3], fraction),
        )
    x = duplicate(abs_cosines - splat(1))
    xx = x * x  # Estrin's scheme: its steps overlap, where Horner's wait for each other.
    weights = c[0] + c[1] * x + xx * (c[2] + c[3] * x) + xx * xx * (c[4] + c[5] * x + c[6] * xx)
    u = left(weights)
    v = copy_sign(right(weights), cosines)
    return (
        a[0] * u[0] + b[0] * v[0],
        a[1] * u[1] + b[1] * v[1],
        a[2] * u[2] + b[2] * v[2],
        a[3] * u[3] + b[3] * v[3],
    )
