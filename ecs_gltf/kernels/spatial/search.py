"""Searches of the trees of `bvh.py` for the leaves that a moving box touches, mostly nearest first.

A ray is a box of no size, and an overlap is a move of no length.
"""

from typing import NamedTuple

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.math.bitsets import lanes_at_most, lowest_bit
from ecs_gltf.kernels.math.simd import Vec4, copy_sign, load, maximum, minimum, store, vec
from ecs_gltf.kernels.math.vector import absolute, splat
from ecs_gltf.kernels.spatial.bvh import CHILDREN, HIGH, LOW, NODE_VECTORS

DONE = -1
STACK = 112  # the rows that a search's stack needs: three for each level of the deepest tree, and some roots
_ROUNDING = 5e-7  # relative, of float32 with some to spare
_TINY = 1e-18  # in place of a direction's 0, so that no product is NaN


class Search(NamedTuple):
    """A search under way. The first row of `stack` counts the rest, which are (node, distance) to visit."""

    stack: Floats
    leading: Vec4  # the corner of the box that enters a node first
    trailing: Vec4
    inverse: Vec4  # of the direction
    entering: tuple[int, int, int]  # for each axis, the vector of a node that the box meets first


@inline
def begin_search(stack: Floats, centre: Vec4, half: Vec4, direction: Vec4) -> Search:
    """Start a search for a box that moves along a direction. Give it trees with `visit`."""
    stack[0, 0] = 0
    size = maximum(absolute(direction), splat(_TINY))
    inverse = copy_sign(vec(1 / size[0], 1 / size[1], 1 / size[2], 0), direction)
    ahead = copy_sign(half + (absolute(centre) + half) * _ROUNDING + splat(_TINY), direction)
    entering = (
        LOW if inverse[0] > 0 else HIGH,
        LOW + 1 if inverse[1] > 0 else HIGH + 1,
        LOW + 2 if inverse[2] > 0 else HIGH + 2,
    )
    return Search(stack, centre + ahead, centre - ahead, inverse, entering)


@inline
def visit(search: Search, node: int) -> None:
    """Have a search go next to a node, or to the leaf `~node`."""
    top = int(search.stack[0, 0]) + 1
    search.stack[0, 0] = top
    store(search.stack, top, vec(node, 0, 0, 0))


@inline
def touches_box(search: Search, low: Vec4, high: Vec4, reach: float) -> bool:
    """Return whether a search's box meets another within `reach`."""
    ahead = copy_sign((high - low) * 0.5, search.inverse)
    centre = (high + low) * 0.5
    near = (centre - ahead - search.leading) * search.inverse
    far = (centre + ahead - search.trailing) * search.inverse
    return bool(max(near[0], near[1], near[2], 0) <= min(far[0], far[1], far[2], reach) * (1 + 2 * _ROUNDING))


@inline
def _slab(nodes: Floats, at: int, search: Search, axis: int) -> tuple[Vec4, Vec4]:
    """Return the distances at which a search's box enters and leaves a node's children, along one axis."""
    entering = search.entering[axis]
    leaving = LOW + HIGH + 2 * axis - entering
    near = (load(nodes, at + entering) - splat(search.leading[axis])) * search.inverse[axis]
    return near, (load(nodes, at + leaving) - splat(search.trailing[axis])) * search.inverse[axis]


@inline
def next_item(nodes: Floats, search: Search, reach: float) -> int:
    """Return the next item whose leaf the box touches within `reach`, or DONE. The reach may shrink."""
    stack = search.stack
    top = int(stack[0, 0])
    limit = splat(reach)
    while top:
        waiting = load(stack, top)
        top -= 1
        node = int(waiting[0])
        is_met = waiting[1] <= limit[0]
        while is_met and node >= 0:
            at = NODE_VECTORS * node
            near_x, far_x = _slab(nodes, at, search, 0)
            near_y, far_y = _slab(nodes, at, search, 1)
            near_z, far_z = _slab(nodes, at, search, 2)
            near = maximum(maximum(near_x, near_y), maximum(near_z, splat(0))) * (1 - 2 * _ROUNDING)
            met = lanes_at_most(near, minimum(minimum(far_x, far_y), minimum(far_z, limit)))
            # The children as the stack has them: a leaf as it is, and a node by its own row.
            children = load(nodes, at + CHILDREN)
            met &= ~lanes_at_most(absolute(children), splat(0))  # A box with no end meets even an empty lane.
            children = children + minimum(maximum(children, splat(0)), splat(1)) * node
            is_met = met != 0
            if is_met:
                nearest = lowest_bit(met)
                met &= met - 1
                while met:  # It goes on into the nearest, and leaves the others for later.
                    lane = lowest_bit(met)
                    met &= met - 1
                    other = nearest if near[lane] < near[nearest] else lane
                    nearest += lane - other
                    top += 1
                    store(stack, top, vec(children[other], near[other], 0, 0))
                node = int(children[nearest])
        if is_met:
            stack[0, 0] = top
            return ~node
    stack[0, 0] = 0
    return DONE
