"""Swing and twist limits of a joint, shared by IK and by physics constraints. Angles are in radians."""

import math
from typing import NamedTuple

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.math.simd import Vec4, load, vec
from ecs_gltf.kernels.math.vector import any_perpendicular, dot, normalize_or, reject

_MAX_SLIDES = 12


class SwingLimit(NamedTuple):
    """The directions that a joint's twist axis may swing to: those inside a cone and all of its stops.

    A stop is a plane `(x, y, z, c)`, which allows the unit directions `d` with `dot(d, (x, y, z)) >= c`.
    """

    axis: Vec4  # the cone's, of unit length
    half_angle: float  # pi or more for no cone
    stops: Floats  # contiguous, four floats to a stop
    first_stop: int
    stop_count: int


@inline
def twist_angle(rotation: Vec4, axis: Vec4, lower: float, upper: float) -> float:
    """Return a rotation's twist about a unit axis, in the revolution nearest the range `lower` to `upper`."""
    middle = (lower + upper) / 2
    angle = 2 * math.atan2(dot(rotation, axis), rotation[3])
    return middle + (angle - middle + math.pi) % math.tau - math.pi


@inline
def slide_to_rim(direction: Vec4, axis: Vec4, cosine: float, sine: float, fallback: Vec4) -> Vec4:
    """Return the nearest direction on the rim of a cone, given the cosine and sine of its half angle.

    A direction along the cone's `axis` has no nearest, and slides towards `fallback`.
    """
    return axis * cosine + normalize_or(reject(direction, axis), fallback) * sine


@inline
def clamp_swing(direction: Vec4, limit: SwingLimit, tolerance: float) -> Vec4:
    """Return a unit direction within `limit`, by sliding to the rim of the most violated cone or stop.

    It gives up after `_MAX_SLIDES` slides. `tolerance` is a difference of cosines. A direction exactly
    opposite a plane's normal goes to an arbitrary point of the rim.
    """
    for _ in range(_MAX_SLIDES):
        normal = limit.axis
        cosine = math.cos(min(limit.half_angle, math.pi))
        for index in range(limit.first_stop, limit.first_stop + limit.stop_count):
            stop = load(limit.stops, index)
            if dot(stop, direction) - stop[3] < dot(normal, direction) - cosine:
                normal = stop * vec(1, 1, 1, 0)
                cosine = stop[3]
        if dot(normal, direction) - cosine > -tolerance:
            break
        fallback = any_perpendicular(normal)
        direction = slide_to_rim(direction, normal, cosine, math.sqrt(1 - cosine**2), fallback)
    return direction
