"""Keeps controllers out of each other, with no need for them to move in any order.

Each of two may use half of the gap between them, so it stays behind a *fence* that is fixed for the frame.
"""

import math

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.matrix import load_matrix
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec
from ecs_gltf.kernels.math.vector import absolute, any_perpendicular, dot, length, normalize_or, reject, splat
from ecs_gltf.kernels.physics.bodies import BOUNDS, CONTROLLER, get_pair
from ecs_gltf.kernels.physics.character.sensing import Capsule, can_meet
from ecs_gltf.kernels.physics.collision.broad_phase import CollisionWorld, next_body
from ecs_gltf.kernels.spatial.search import DONE, STACK, begin_search, visit

MAX_FENCES = 16  # With more neighbours than this, the nearest count.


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
            aside = any_perpendicular(up) * (1 if space.bodies[own]["entity"] < other["entity"] else -1)
            overlap = math.sqrt((capsule.radius + radius) ** 2 - between_axes**2) - length(apart)
            count = _add_fence(fences, count, normalize_or(apart, aside) + vec(0, 0, 0, overlap / 2))
    parting = splat(0)
    for at in range(count):
        parting = parting + load(fences, at) * vec(1, 1, 1, 0) * max(fences[at, 3], 0)
        fences[at, 3] = min(fences[at, 3], 0)
    return count, parting * min(capsule.radius / 2 / max(length(parting), 1e-30), 1.0)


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
