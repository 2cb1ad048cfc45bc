"""Bounding volume hierarchies with four children to a node, after Dammertz, Hanika and Keller (2008).

A node is NODE_VECTORS vectors with a lane for each child, so one pass of SIMD tests all four. Trees are
built from the top down by the binned surface area heuristic (Wald, 2007). They are only floats, and hold no
addresses, so that any number of them can lie in one table.
"""

import math

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.array_types import Floats3
from ecs_gltf.kernels.jit import inline, kernel, routine
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import Vec4, load, maximum, minimum, store, vec
from ecs_gltf.kernels.math.vector import splat

# The vectors of a node.
LOW = 0  # the children's least X, Y and Z
HIGH = 3
CHILDREN = 6  # how many rows further on an inner child is; `~item` for a leaf; 0 for none
ABOVE = 7  # how many rows back its parent is, or 0, and its lane there
NODE_VECTORS = 8
MAX_ITEMS = 1 << 24  # float32 counts exactly up to here

_BINS = 8
_BIN_VECTORS = 3 * _BINS
# Below this depth items are only halved, which keeps a tree shallow enough for a search's stack.
_BALANCED_DEPTH = 20


@inline
def surface_area(low: Vec4, high: Vec4) -> float:
    """Return half the surface area of a box, which must not be empty."""
    size = high - low
    area: float = size[0] * size[1] + size[1] * size[2] + size[2] * size[0]
    return area


@inline
def set_child_bounds(nodes: Floats, node: int, lane: int, low: Vec4, high: Vec4) -> None:
    for axis in range(3):
        nodes[node, LOW + axis, lane] = low[axis]
        nodes[node, HIGH + axis, lane] = high[axis]


@inline
def node_bounds(nodes: Floats, node: int) -> tuple[Vec4, Vec4]:
    """Return the least and the greatest corner of the box around all of a node's children."""
    low = splat(math.inf)
    high = splat(-math.inf)
    for lane in range(4):
        low = minimum(low, vec(nodes[node, 0, lane], nodes[node, 1, lane], nodes[node, 2, lane], 0))
        high = maximum(high, vec(nodes[node, 3, lane], nodes[node, 4, lane], nodes[node, 5, lane], 0))
    return low, high


@inline
def _centre(boxes: Floats, index: int) -> Vec4:
    return (load(boxes, 2 * index) + load(boxes, 2 * index + 1)) * 0.5


@inline
def _bin_of(place: float, least: float, scale: float) -> int:
    scaled = (place - least) * scale
    return int(min(scaled, _BINS - 1)) if scaled > 0 else 0


@inline
def _cheapest_cut(bins: Floats) -> int:
    """Return the first bin of the upper side. A bin is its least corner, its greatest, and its count."""
    low = splat(math.inf)
    high = splat(-math.inf)
    count = 0.0
    for index in range(_BINS - 1, 0, -1):
        low = minimum(low, load(bins, 3 * index))
        high = maximum(high, load(bins, 3 * index + 1))
        count += bins[3 * index + 2, 0]
        bins[3 * index + 2, 1] = surface_area(low, high) * count
    low = splat(math.inf)
    high = splat(-math.inf)
    count = 0.0
    best = _BINS // 2
    least = math.inf
    for index in range(_BINS - 1):
        low = minimum(low, load(bins, 3 * index))
        high = maximum(high, load(bins, 3 * index + 1))
        count += bins[3 * index + 2, 0]
        cost = surface_area(low, high) * count + bins[3 * index + 5, 1]
        if cost < least:
            best = index + 1
            least = cost
    return best


@routine
def _partition(boxes: Floats, first: int, end: int) -> int:
    """Reorder two or more boxes into two runs that are apart, and return where the second begins."""
    low = high = _centre(boxes, first)
    for index in range(first + 1, end):
        low = minimum(low, _centre(boxes, index))
        high = maximum(high, _centre(boxes, index))
    size = high - low
    axis = 0 if size[0] >= max(size[1], size[2]) else 1 if size[1] >= size[2] else 2
    scale = _BINS / max(size[axis], 1e-30)
    bins = scratch_vectors(_BIN_VECTORS)
    for index in range(_BINS):
        store(bins, 3 * index, splat(math.inf))
        store(bins, 3 * index + 1, splat(-math.inf))
        store(bins, 3 * index + 2, splat(0))
    for index in range(first, end):
        at = 3 * _bin_of(_centre(boxes, index)[axis], low[axis], scale)
        store(bins, at, minimum(load(bins, at), load(boxes, 2 * index)))
        store(bins, at + 1, maximum(load(bins, at + 1), load(boxes, 2 * index + 1)))
        bins[at + 2, 0] += 1
    cut = _cheapest_cut(bins)
    middle = first
    for index in range(first, end):
        if _bin_of(_centre(boxes, index)[axis], low[axis], scale) < cut:
            for corner in range(2):
                other = load(boxes, 2 * middle + corner)
                store(boxes, 2 * middle + corner, load(boxes, 2 * index + corner))
                store(boxes, 2 * index + corner, other)
            middle += 1
    return middle if first < middle < end else (first + end) // 2


@inline
def _share_out(boxes: Floats, first: int, end: int, depth: int, runs: Floats) -> int:
    """Split a node's boxes into up to four runs. Write their starts and ends, and return their count."""
    count = min(end - first, 4)
    store(runs, 0, vec(first, end, 0, 0))
    for made in range(1, count):
        longest = 0
        for run in range(made):
            if runs[run, 1] - runs[run, 0] > runs[longest, 1] - runs[longest, 0]:
                longest = run
        start = int(runs[longest, 0])
        stop = int(runs[longest, 1])
        is_halved = end - first <= 4 or depth >= _BALANCED_DEPTH
        middle = (start + stop) // 2 if is_halved else _partition(boxes, start, stop)
        runs[longest, 1] = middle
        store(runs, made, vec(middle, stop, 0, 0))
    return count


@kernel
def build_tree(boxes: Floats3, nodes: Floats3) -> int:
    """Build a tree over `(N, 2, 4)` least and greatest corners, and return its number of nodes.

    The last lane of a least corner is the item that the box stands for. The boxes are reordered. `nodes`
    needs N rows, and at least one; its first becomes the root, and parents come before their children.
    """
    runs = scratch_vectors(4)
    # Until a node's turn comes, its CHILDREN hold its run of boxes and its depth.
    store(nodes, CHILDREN, vec(0, len(boxes), 0, 0))
    store(nodes, ABOVE, splat(0))
    count = 1
    node = 0
    while node < count:
        waiting = load(nodes, NODE_VECTORS * node + CHILDREN)
        lanes = _share_out(boxes, int(waiting[0]), int(waiting[1]), int(waiting[2]), runs)
        for lane in range(4):
            first = int(runs[lane, 0]) if lane < lanes else 0
            end = int(runs[lane, 1]) if lane < lanes else 0
            low = splat(math.inf)
            high = splat(-math.inf)
            for index in range(first, end):
                low = minimum(low, load(boxes, 2 * index))
                high = maximum(high, load(boxes, 2 * index + 1))
            set_child_bounds(nodes, node, lane, low, high)
            if end - first > 1:
                nodes[node, CHILDREN, lane] = count - node
                store(nodes, NODE_VECTORS * count + CHILDREN, vec(first, end, waiting[2] + 1, 0))
                store(nodes, NODE_VECTORS * count + ABOVE, vec(count - node, lane, 0, 0))
                count += 1
            else:
                nodes[node, CHILDREN, lane] = ~int(boxes[first, 0, 3]) if end > first else 0
        node += 1
    return count
