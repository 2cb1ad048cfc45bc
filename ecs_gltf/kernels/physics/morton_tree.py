"""Implicit bounding volume hierarchies, which are quick enough to build that they serve for one frame.

The leaves are sorted along a Morton curve, and there are a power of two of them. Node 1 is the top,
and node `n` has the children `2n` and `2n + 1`.
"""

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.array_types import Floats2, Floats3, Longs1
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.simd import Vec4, load, maximum, minimum, store

TOP = 1
DONE = 0
_BITS = 16  # of each coordinate in a Morton code


@kernel
def morton_codes(points: Floats2, codes: Longs1) -> None:
    """Write the Morton code of each of `(N, 4)` points. Sorting by code mostly keeps neighbours together."""
    low = high = load(points, 0)
    for index in range(len(points)):
        low = minimum(low, load(points, index))
        high = maximum(high, load(points, index))
    size = high - low
    cells = (2**_BITS - 1) / max(size[0], size[1], size[2], 1e-20)
    for index in range(len(points)):
        codes[index] = 0
        for axis in range(3):
            cell = int((points[index, axis] - low[axis]) * cells) & 0xFFFF
            cell = (cell | cell << 16) & 0xFF0000FF
            cell = (cell | cell << 8) & 0xF00F00F00F
            cell = (cell | cell << 4) & 0xC30C30C30C3
            codes[index] |= ((cell | cell << 2) & 0x249249249249) << axis


@kernel
def refit(tree: Floats3) -> None:
    """Compute inner nodes' bounds from the leaves'. `tree` is `(2 * leaves, 2, 4)` min and max corners."""
    for node in range(len(tree) // 2 - 1, 0, -1):
        store(tree, 2 * node, minimum(load(tree, 4 * node), load(tree, 4 * node + 2)))
        store(tree, 2 * node + 1, maximum(load(tree, 4 * node + 1), load(tree, 4 * node + 3)))


@inline
def skip_subtree(node: int) -> int:
    """Return the node that follows the subtree of `node` in depth-first order, or DONE."""
    while node & 1:
        node >>= 1
    return node + 1 if node else DONE


@inline
def next_leaf(tree: Floats, node: int, low: Vec4, high: Vec4) -> int:
    """Return the first leaf from `node` on that overlaps a box in all four lanes, or DONE."""
    while node != DONE:
        apart = maximum(low - load(tree, 2 * node + 1), load(tree, 2 * node) - high)
        if not max(apart[0], apart[1], apart[2], apart[3]) <= 0:
            node = skip_subtree(node)
        elif 2 * node >= len(tree):
            return node
        else:
            node *= 2
    return DONE
