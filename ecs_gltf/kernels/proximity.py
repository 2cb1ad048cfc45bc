"""Finds the animated bones that something may touch, by their bounding spheres."""

import math

import numpy as np

from ecs_gltf.arrays import Floats, Ints
from ecs_gltf.kernels.bodies import SEEN, STATE_VECTORS, VELOCITY, Bodies
from ecs_gltf.kernels.jit import inline, kernel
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
def near_spheres(tables: Bodies, count: int, spheres: Floats, dt: float, found: Ints) -> int:
    """Lists the proxies that come within one of `spheres` in `dt`: `(x, y, z, radius)`, sorted by x."""
    widest, listed = 0.0, 0
    for sphere in range(len(spheres)):
        widest = max(widest, spheres[sphere, 3])
    for index in range(count):
        if not tables.bodies[index]["proxy"]:
            continue
        centre = load(tables.state, STATE_VECTORS * index + SEEN)
        speed = length(load(tables.state, STATE_VECTORS * index + VELOCITY))
        reach = tables.bodies[index]["reach"] + speed * dt
        for sphere in range(_first_from(spheres, centre[0] - reach - widest), len(spheres)):
            if spheres[sphere, 0] > centre[0] + reach + widest:
                break
            if length(load(spheres, sphere) * vec(1, 1, 1, 0) - centre) <= reach + spheres[sphere, 3]:
                found[listed, 0] = index
                listed += 1
                break
    return listed


@kernel
def along_ray(tables: Bodies, count: int, ray: Floats, found: Ints, distances: Floats) -> int:
    """Lists the parked proxies that a ray may hit, and how soon. `ray` is an origin and a unit vector."""
    origin, direction, listed = load(ray, 0), load(ray, 1), 0
    for index in range(count):
        body = tables.bodies[index]
        if not body["parked"]:
            continue
        offset = load(tables.state, STATE_VECTORS * index + SEEN) - origin
        along = dot(offset, direction)
        # The slack covers float32's rounding over long rays.
        reach = np.float64(body["reach"]) + 1e-5 * math.fabs(along)
        if along > -reach and length(offset - direction * along) <= reach:
            found[listed, 0], distances[listed] = index, along - reach
            listed += 1
    return listed
