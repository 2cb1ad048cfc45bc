"""`slerp` for four pairs at once, one in each lane, which shares the cost of its series."""

from typing import TypeAlias

from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.simd import Vec4, copy_sign, differs, minimum, vec
from ecs_gltf.kernels.vector import slerp, splat

Four: TypeAlias = tuple[Vec4, Vec4, Vec4, Vec4]
_NARROW = 0.75  # Above this cosine (turns of up to 83 degrees) the series is exact in float32.


@inline
def _weights(fraction: float, x: Vec4) -> Vec4:
    """sin(t a) / sin(a), as a series in x = cos(a) - 1."""
    t, one = splat(fraction), splat(1)
    series = one + (t * t - splat(36)) * (1 / 78) * x
    series = one + (t * t - splat(25)) * (1 / 55) * x * series
    series = one + (t * t - splat(16)) * (1 / 36) * x * series
    series = one + (t * t - splat(9)) * (1 / 21) * x * series
    series = one + (t * t - splat(4)) * (1 / 10) * x * series
    return t * (one + (t * t - one) * (1 / 3) * x * series)


@inline
def _sums(p: Vec4, q: Vec4, r: Vec4, s: Vec4) -> Vec4:
    pq = vec(p[0], q[0], p[1], q[1]) + vec(p[2], q[2], p[3], q[3])
    rs = vec(r[0], s[0], r[1], s[1]) + vec(r[2], s[2], r[3], s[3])
    return vec(pq[0], pq[1], rs[0], rs[1]) + vec(pq[2], pq[3], rs[2], rs[3])


@inline
def slerp_four(a: Four, b: Four, fraction: float) -> Four:
    cosines = _sums(a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3])
    sizes = copy_sign(cosines, splat(1))
    if differs(minimum(sizes, splat(_NARROW)), splat(_NARROW)):
        return (
            slerp(a[0], b[0], fraction),
            slerp(a[1], b[1], fraction),
            slerp(a[2], b[2], fraction),
            slerp(a[3], b[3], fraction),
        )
    u, v = _weights(1 - fraction, sizes - splat(1)), copy_sign(_weights(fraction, sizes - splat(1)), cosines)
    return (
        a[0] * u[0] + b[0] * v[0],
        a[1] * u[1] + b[1] * v[1],
        a[2] * u[2] + b[2] * v[2],
        a[3] * u[3] + b[3] * v[3],
    )
