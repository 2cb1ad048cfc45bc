"""Vertex cache optimization: orders triangles so that a GPU skins each vertex fewer times.

It emits all that is left of the fan around one vertex, and then moves to a vertex that it has just used: of
those still likely to be in the GPU's cache, the one that has waited longest.
"""

from ecs_gltf.kernels.array_types import Bools1, Given, Ints1, Ints2
from ecs_gltf.kernels.jit import kernel
from ecs_gltf.kernels.scene.hierarchy import NONE

_CACHE_SIZE = 14  # vertices


@kernel
def order_by_fans(
    corners: Given[Ints1], starts: Ints1, fans: Ints1, state: Ints2, drawn: Bools1, out: Ints1
) -> None:
    """Write the flat indices `corners` to `out` in a cache-friendly order. `drawn` must start all False.

    The triangles at vertex `v` are `fans[starts[v]:starts[v + 1]]`. `state` is zeros, three wide,
    with a row for each vertex and no fewer than there are corners.
    """
    # The columns of `state`.
    remaining = 0  # how many of a vertex's triangles are not yet drawn
    used_at = 1  # when the vertex entered the cache
    recent = 2  # a stack of the vertices written
    vertices = len(starts) - 1
    for vertex in range(vertices):
        state[vertex, remaining] = starts[vertex + 1] - starts[vertex]
    clock = _CACHE_SIZE + 1
    written = 0
    stacked = 0
    unseen = 0
    hub = corners[0]
    while hub != NONE:
        fan_start = written
        for triangle in fans[starts[hub] : starts[hub + 1]]:
            if not drawn[triangle]:
                drawn[triangle] = True
                for vertex in corners[3 * triangle : 3 * triangle + 3]:
                    out[written] = state[stacked, recent] = vertex
                    written = written + 1
                    stacked = stacked + 1
                    state[vertex, remaining] -= 1
                    if clock - state[vertex, used_at] > _CACHE_SIZE:
                        state[vertex, used_at] = clock
                        clock = clock + 1

        hub = NONE
        longest = -1
        for vertex in out[fan_start:written]:
            waited = clock - state[vertex, used_at]
            waited = waited if waited + 2 * state[vertex, remaining] <= _CACHE_SIZE else 0
            if state[vertex, remaining] and waited > longest:
                hub = vertex
                longest = waited
        while hub == NONE and stacked:
            stacked -= 1
            hub = state[stacked, recent] if state[state[stacked, recent], remaining] else NONE
        while hub == NONE and unseen < vertices:
            hub = unseen if state[unseen, remaining] else NONE
            unseen = unseen + 1
