"""Keeps controllers out of each other, with no need for them to move in any order.

Each of two may use half of the gap between them, so it stays behind a *fence* that is fixed for the frame.
"""

import math

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import load_matrix
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec
from ecs_gltf.kernels.math.vector import (
    absolute,
    any_perpendicular,
    cross,
    dot,
    length,
    normalize_or,
    reject,
    splat,
)
from ecs_gltf.kernels.physics.bodies import BOUNDS, CONTROLLER, get_pair
from ecs_gltf.kernels.physics.character.sensing import Capsule, can_meet
from ecs_gltf.kernels.physics.collision.broad_phase import CollisionWorld, next_body
from ecs_gltf.kernels.spatial.search import DONE, STACK, begin_search, visit

MAX_FENCES = 16  # With more neighbours than this, the nearest count.
_GOLDEN_ANGLE = 2.39996


@inline
def _add_fence(fences: Floats, count: int, fence: Vec4) -> int:
    """Insert a fence among those that are nearest, in an order that no search decides. Return their count."""
    place = count
    while place and (fences[place - 1, 3], fences[place - 1, 0], fences[place - 1, 2]) < (
        fence[3],
        fence[0],
        fence[2],
    ):
        if place < MAX_FENCES:
            store(fences, place, load(fences, place - 1))
        place -= 1
    if place < MAX_FENCES:
        store(fences, place, fence)
    return min(count + 1, MAX_FENCES)


@inline
def _way_apart(up: Vec4, own: int, other: int) -> Vec4:
    """Return a level direction for an entity on the very same spot as another, which gets the opposite."""
    angle = _GOLDEN_ANGLE * (own + other)
    across = any_perpendicular(up)
    return (across * math.cos(angle) + cross(up, across) * math.sin(angle)) * (1 if own < other else -1)


@inline
def _part(fences: Floats, radius: float) -> Vec4:
    """Return the shift out of the overlaps that some fences stand for, and move them all to allow it.

    So it may be pushed into one that it only touched, which is how a heap spreads from the inside.
    """
    parting = splat(0)
    overlaps = 0
    for at in range(len(fences)):
        parting = parting + load(fences, at) * vec(1, 1, 1, 0) * max(fences[at, 3], 0)
        overlaps += fences[at, 3] > 0
    parting = parting * min(radius / 2 / max(length(parting), 1e-30), 3 / max(overlaps, 3))
    for at in range(len(fences)):
        fences[at, 3] = min(fences[at, 3], dot(load(fences, at), parting), 0)
    return parting


@routine
def find_fences(
    space: CollisionWorld,
    state: Floats,
    own: int,
    capsule: Capsule,
    up: Vec4,
    travel: float,
    rise: float,
    fences: Floats,
) -> tuple[int, Vec4]:
    """Write the fences of a controller that will go `travel` metres along and `rise` up.

    Return their count, and the shift that is its share of parting from those that it overlaps.
    """
    feet = load_matrix(space.world, space.bodies[own]["node"])[3] * vec(1, 1, 1, 0)
    middle = feet + up * (capsule.top / 2 + rise / 2)
    half_height = capsule.top / 2 + abs(rise) / 2
    half = absolute(up) * half_height + (vec(1, 1, 1, 0) - absolute(up * up)) * (capsule.radius + 2 * travel)
    search = begin_search(scratch_vectors(STACK), middle, half, splat(0))
    visit(search, space.moving)
    count = 0
    while True:
        index = next_body(space, search, 0.0)
        if index == DONE:
            break
        other = space.bodies[index]
        if not (other["traits"] & CONTROLLER and can_meet(space, own, index)):
            continue
        centre, extent = get_pair(state, index, BOUNDS)
        radius = max(extent[0], extent[2])
        apart = feet - load_matrix(space.world, other["node"])[3] * vec(1, 1, 1, 0)
        between_middles = abs(dot(apart, up) + capsule.top / 2 + rise / 2 - centre[1])
        between_axes = max(between_middles - (half_height - capsule.radius) - (extent[1] - radius), 0.0)
        if between_axes < capsule.radius + radius:
            apart = reject(apart, up)
            if not length(apart):
                apart = _way_apart(up, space.bodies[own]["entity"], other["entity"]) * 1e-6
            overlap = math.sqrt((capsule.radius + radius) ** 2 - between_axes**2) - length(apart)
            count = _add_fence(fences, count, normalize_or(apart, splat(0)) + vec(0, 0, 0, overlap / 2))
    return count, _part(fences[:count], capsule.radius)


@inline
def furthest_beyond(fences: Floats, feet: Vec4) -> tuple[Vec4, float]:
    """Return the normal of the fence that a position is furthest beyond, and the metres by which it is."""
    normal = splat(0)
    furthest = 0.0
    for at in range(len(fences)):
        fence = load(fences, at)
        beyond = fence[3] - dot(fence, feet)
        if beyond > furthest:
            normal = fence * vec(1, 1, 1, 0)
            furthest = beyond
    return normal, furthest
