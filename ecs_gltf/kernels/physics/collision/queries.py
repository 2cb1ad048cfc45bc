"""Rays, casts and overlaps against the collision world, at the poses that nodes show.

Rays and hits are rows as `spatial/rays.py` describes. A cast or an overlap takes a ray for its place and its
filter, and a *form*: half the size of a box, a radius around that, and a quaternion.
"""

import math
from typing import NamedTuple

from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.kernels.array_types import Doubles1, Doubles2, Ints1
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import vec, widen
from ecs_gltf.kernels.math.vector import splat
from ecs_gltf.kernels.physics.bodies import BONE
from ecs_gltf.kernels.physics.collision.broad_phase import (
    CollisionWorld,
    frame_of_body,
    next_body,
    visit_world,
)
from ecs_gltf.kernels.physics.collision.casts import ray_at, sweep_at
from ecs_gltf.kernels.physics.collision.distance import Convex
from ecs_gltf.kernels.physics.collision.gaps import Gap, Probe, box_around, capsule_probe, nearest_gap, no_gap
from ecs_gltf.kernels.physics.collision.points import (
    ZERO,
    dot3,
    frame_of,
    load_point,
    store_point,
    subtract,
    unit3,
    vector_of,
)
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT
from ecs_gltf.kernels.spatial.rays import (
    BODY,
    DIRECTION,
    DISTANCE,
    ENTITY,
    IGNORED,
    MASK,
    NORMAL,
    ORIGIN,
    POINT,
    REACH,
)
from ecs_gltf.kernels.spatial.search import DONE, STACK, begin_search


class Filter(NamedTuple):
    """Which bodies a query sees, besides what each ray says."""

    layers: int  # a bit for each
    skipped: int  # bits of `traits`
    ignored: Ints1  # rows of the transform table, with all below them


@inline
def is_at_or_below(links: Ints, node: int, top: int) -> bool:
    """Return whether the transform row `node` is `top` or one of its descendants."""
    while node != NONE and node != top:
        node = links[node, PARENT]
    return node != NONE


@inline
def _sees(space: CollisionWorld, seen: Filter, rays: Doubles, ray: int, index: int) -> bool:
    body = space.bodies[index]
    if not (seen.layers >> body["layer"] & 1 and body["groups"] & int(rays[ray, MASK])):
        return False
    is_hidden = bool(body["traits"] & seen.skipped)
    for at in range(-1, len(seen.ignored)):
        top = int(rays[ray, IGNORED]) if at < 0 else seen.ignored[at]
        is_hidden = is_hidden or (top != NONE and is_at_or_below(space.links, body["node"], top))
    return not is_hidden


@inline
def is_nearer(space: CollisionWorld, hit: Gap, index: int, best: Gap, nearest: int) -> bool:
    """Return whether a hit comes before the best so far. A tie goes by entity, so that no tree decides it."""
    if nearest == NONE or hit.distance != best.distance:
        return hit.distance < best.distance
    return bool(space.bodies[index]["entity"] < space.bodies[nearest]["entity"])


@inline
def _write_hit(space: CollisionWorld, hits: Doubles, at: int, hit: Gap, index: int) -> None:
    store_point(hits, at, hit.point, POINT)
    store_point(hits, at, hit.normal, NORMAL)
    hits[at, DISTANCE] = hit.distance
    hits[at, BODY] = index
    hits[at, ENTITY] = NONE if index == NONE else space.bodies[index]["entity"]


@table_kernel
def cast_rays(
    space: CollisionWorld, seen: Filter, rays: Doubles2, hits: Doubles2, first: int, end: int
) -> None:
    """Write the first hit of each ray in `first:end`."""
    stack = scratch_vectors(STACK)
    for ray in range(first, end):
        start = load_point(rays, ray, ORIGIN)
        direction = unit3(load_point(rays, ray, DIRECTION))
        reach = rays[ray, REACH]
        search = begin_search(stack, vector_of(start), splat(0), vector_of(direction))
        visit_world(space, search, not seen.skipped & BONE)
        best = no_gap()
        nearest = widen(NONE)
        while True:
            index = next_body(space, search, reach, int(rays[ray, IGNORED]))
            if index == DONE:
                break
            if _sees(space, seen, rays, ray, index):
                hit = ray_at(
                    space.shapes, space.bodies[index], frame_of_body(space, index), start, direction, reach
                )
                if is_nearer(space, hit, index, best, nearest):
                    best = hit
                    nearest = index
                    reach = hit.distance
        _write_hit(space, hits, ray, best, nearest)


@inline
def _probe_of(space: CollisionWorld, rays: Doubles, form: Doubles) -> Probe:
    frame = frame_of(load_point(rays, 0, ORIGIN), (form[4], form[5], form[6]), form[7])
    return Probe(Convex(space.shapes.points, 0, 0, (form[0], form[1], form[2])), frame, form[3], ZERO)


@table_kernel
def cast_form(space: CollisionWorld, seen: Filter, rays: Doubles2, form: Doubles1, hits: Doubles2) -> None:
    """Write the first hit of a form that moves along the first ray."""
    probe = _probe_of(space, rays, form)
    direction = unit3(load_point(rays, 0, DIRECTION))
    reach = rays[0, REACH]
    centre, half = box_around(probe.shape, probe.frame, ZERO)
    half = half + vec(1, 1, 1, 0) * probe.radius
    search = begin_search(scratch_vectors(STACK), centre, half, vector_of(direction))
    visit_world(space, search, not seen.skipped & BONE)
    best = no_gap()
    nearest = widen(NONE)
    while True:
        index = next_body(space, search, reach)
        if index == DONE:
            break
        if _sees(space, seen, rays, 0, index):
            hit = sweep_at(
                space.shapes, space.bodies[index], frame_of_body(space, index), probe, direction, reach
            )
            if is_nearer(space, hit, index, best, nearest):
                best = hit
                nearest = index
                reach = hit.distance
    _write_hit(space, hits, 0, best, nearest)


@table_kernel
def overlap_form(space: CollisionWorld, seen: Filter, rays: Doubles2, form: Doubles1, hits: Doubles2) -> int:
    """List the bodies that touch a form at the first ray's origin, and return their count.

    A hit is the body's point that is nearest to that origin. What does not fit in `hits` is only counted.
    """
    probe = _probe_of(space, rays, form)
    middle = capsule_probe(space.shapes, probe.frame.at, ZERO, 0.0, 0.0)
    centre, half = box_around(probe.shape, probe.frame, ZERO)
    search = begin_search(scratch_vectors(STACK), centre, half + vec(1, 1, 1, 0) * probe.radius, splat(0))
    visit_world(space, search, not seen.skipped & BONE)
    count = 0
    while True:
        index = next_body(space, search, 0.0)
        if index == DONE:
            break
        if not _sees(space, seen, rays, 0, index):
            continue
        body = space.bodies[index]
        frame = frame_of_body(space, index)
        touch = nearest_gap(space.shapes, body, frame, probe, 0.0, False)
        if touch.distance <= 0:
            offset = subtract(touch.point, probe.frame.at)
            bound = 1.01 * math.sqrt(dot3(offset, offset)) + body["reach"] * 1e-5
            gap = nearest_gap(space.shapes, body, frame, middle, bound, True)
            if count < len(hits):
                _write_hit(space, hits, count, Gap(max(gap.distance, 0.0), gap.point, gap.normal), index)
            count += 1
    return count
