"""Finds the points that are near each other."""

from ecs_gltf.kernels.array_types import Floats2, Floats3, Ints2
from ecs_gltf.kernels.jit import kernel
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import load, vec
from ecs_gltf.kernels.math.vector import dot, splat
from ecs_gltf.kernels.spatial.search import DONE, STACK, begin_search, next_item, visit


@kernel
def find_pairs(points: Floats2, others: Floats2, tree: Floats3, radius: float, found: Ints2) -> int:
    """List the indices of each point and each of `others` within `radius` of it, and return their count.

    Points are `(N, 4)` with a last lane of 0, and `tree` is over `others`. What does not fit is only counted.
    """
    stack = scratch_vectors(STACK)
    count = 0
    for index in range(len(points)):
        point = load(points, index)
        search = begin_search(stack, point, vec(radius, radius, radius, 0), splat(0))
        visit(search, 0)
        while True:
            other = next_item(tree, search, 0.0)
            if other == DONE:
                break
            offset = load(others, other) - point
            if dot(offset, offset) <= radius * radius:
                if count < len(found):
                    found[count, 0] = index
                    found[count, 1] = other
                count += 1
    return count
