"""Finds the bodies that something may touch, by their bounding spheres."""

import math

import numpy as np

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.bodies import CENTRE, Bodies
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.kinds import Bools1, Floats1, Floats2, Ints2
from ecs_gltf.kernels.simd import load, vec
from ecs_gltf.kernels.vector import dot, length


@inline
def _first_from(spheres: Floats, x: float) -> int:
    low, high = 0, len(spheres)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if spheres[middle, 0] < x else (low, middle)
    return low


@kernel
def near_spheres(tables: Bodies, wanted: Bools1, spheres: Floats2, dt: float, found: Ints2) -> int:
    """Lists (body, sphere) for each `wanted` body within `dt` of one of `spheres`, as far as there is room.

    A sphere is `(x, y, z, radius)`, and they are sorted by x. Returns how many pairs there are.
    """
    widest, listed = 0.0, 0
    for sphere in range(len(spheres)):
        widest = max(widest, spheres[sphere, 3])
    for index in range(len(wanted)):
        if not wanted[index]:
            continue
        centre, reach = load(tables.marks, 3 * index + CENTRE), tables.bodies[index]["reach"]
        reach += tables.bodies[index]["pace"] * dt
        for sphere in range(_first_from(spheres, centre[0] - reach - widest), len(spheres)):
            if spheres[sphere, 0] > centre[0] + reach + widest:
                break
            if length(load(spheres, sphere) * vec(1, 1, 1, 0) - centre) <= reach + spheres[sphere, 3]:
                if listed < len(found):
                    found[listed, 0], found[listed, 1] = index, sphere
                listed += 1
    return listed


@kernel
def along_ray(
    tables: Bodies,
    count: int,
    ray: Floats2,
    reach: float,
    radius: float,
    parked: bool,
    found: Ints2,
    distances: Floats1,
) -> int:
    """Lists the bodies, or only the `parked` ones, that a ball may touch on its way, and how soon.

    `ray` is an origin and a unit vector.
    """
    origin, direction, listed = load(ray, 0), load(ray, 1), 0
    for index in range(count):
        body = tables.bodies[index]
        if not (body["parked"] if parked else body["live"] and body["reach"] > 0):
            continue
        offset = load(tables.marks, 3 * index + CENTRE) - origin
        along = dot(offset, direction)
        # The slack covers float32's rounding over long rays.
        size = np.float64(body["reach"]) + radius + 1e-5 * math.fabs(along)
        if length(offset - direction * min(max(along, 0), reach)) <= size:
            found[listed, 0], distances[listed] = index, along - size
            listed += 1
    return listed
