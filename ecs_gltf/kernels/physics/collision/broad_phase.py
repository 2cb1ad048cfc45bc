"""The collision world, and the upkeep and search of its trees of bodies.

There is one tree for what stands still, one for what moves, and one for bones, so that each is refitted only
when it is wanted. A leaf is a body, or all the bones of one character, which keeps a crowd's tree small.
"""

import math
from typing import Annotated, NamedTuple

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.array_types import Floats3, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.simd import Vec4, load, maximum, minimum, store, unsigned, vec, widen
from ecs_gltf.kernels.math.vector import absolute, splat
from ecs_gltf.kernels.physics.bodies import ABSENT, BODY, CENTRE, EXTENT, FREE, MARKS, Shapes
from ecs_gltf.kernels.physics.collision.gaps import node_frame
from ecs_gltf.kernels.physics.collision.points import Frame
from ecs_gltf.kernels.scene.hierarchy import NONE, next_in_subtree
from ecs_gltf.kernels.spatial.bvh import ABOVE, CHILDREN, node_bounds, set_child_bounds, surface_area
from ecs_gltf.kernels.spatial.search import DONE, Search, next_item, touches_box, visit

UNLISTED, STILL, MOVING, BONES = range(4)
# The columns of `places`, which has a row for each body.
LISTED_IN = 0  # its tree, or UNLISTED
LEAF = 1  # four times its node's row, plus its lane
NEXT_IN_LEAF = 2
NEXT_ON_NODE = 3  # the next body that has the same transform row
_SLACK = 4e-6  # of the distances involved, for the rounding of float32 poses


class CollisionWorld(NamedTuple):
    """All that a query reads."""

    bodies: Annotated[Array, BODY]
    marks: Floats3
    shapes: Shapes
    places: Ints2
    by_node: Ints1  # the first body of each transform row, or NONE; later rows have none
    world: Floats3  # of the transform table
    links: Ints2
    still: int  # the roots of the trees, in `shapes.trees`
    moving: int
    bones: int


@inline
def first_body_at(space: CollisionWorld, node: int) -> int:
    return widen(space.by_node[node]) if node < len(space.by_node) else NONE


@inline
def frame_of_body(space: CollisionWorld, index: int) -> Frame:
    return node_frame(space.marks, index, space.world, widen(space.bodies[index]["node"]))


@inline
def _body_bounds(marks: Floats, index: int) -> tuple[Vec4, Vec4]:
    centre = load(marks, MARKS * index + CENTRE)
    extent = load(marks, MARKS * index + EXTENT)
    extent = extent + (absolute(centre) + extent + vec(1, 1, 1, 0)) * _SLACK
    return centre - extent, centre + extent


@inline
def _leaf_bounds(marks: Floats, places: Ints, index: int) -> tuple[Vec4, Vec4]:
    low = splat(math.inf)
    high = splat(-math.inf)
    while index != NONE:
        own_low, own_high = _body_bounds(marks, index)
        low = minimum(own_low, low)
        high = maximum(own_high, high)
        index = widen(places[unsigned(index), NEXT_IN_LEAF])
    return low, high


@table_kernel
def index_by_node(space: CollisionWorld, count: int) -> None:
    """Fill `by_node` and NEXT_ON_NODE for the first `count` bodies."""
    space.by_node[:] = NONE
    for index in range(count):
        if space.bodies[index]["state"] != FREE:
            node = space.bodies[index]["node"]
            space.places[index, NEXT_ON_NODE] = space.by_node[node]
            space.by_node[node] = index


@table_kernel
def box_leaves(space: CollisionWorld, leaves: Ints1, boxes: Floats3) -> None:
    """Write the boxes for `build_tree`. `leaves` has the first body of each."""
    for at in range(len(leaves)):
        low, high = _leaf_bounds(space.marks, space.places, widen(leaves[at]))
        store(boxes, 2 * at, low)
        store(boxes, 2 * at + 1, high)
        boxes[at, 0, 3] = leaves[at]


@table_kernel
def note_leaves(space: CollisionWorld, root: int, count: int) -> None:
    """Record in `places` the LEAF of each body in a new tree of `count` nodes."""
    for leaf in range(4 * root, 4 * (root + count)):
        child = int(space.shapes.trees[leaf // 4, CHILDREN, leaf % 4])
        index = ~child if child < 0 else NONE
        while index != NONE:
            space.places[index, LEAF] = leaf
            index = space.places[index, NEXT_IN_LEAF]


@routine
def _refit_lane(trees: Floats, marks: Floats, places: Ints, node: int, lane: int) -> float:
    """Bring the bounds of one child of a node up to date, and return their area."""
    child = int(trees[node, CHILDREN, lane])
    if not child:
        return 0.0
    low, high = node_bounds(trees, node + child) if child > 0 else _leaf_bounds(marks, places, ~child)
    set_child_bounds(trees, node, lane, low, high)
    return surface_area(low, high) if child > 0 else 0.0


@table_kernel
def refit_tree(space: CollisionWorld, root: int, count: int) -> float:
    """Bring all the bounds of a tree up to date, and return the area of its nodes, which a search costs."""
    area = 0.0
    for node in range(root + count - 1, root - 1, -1):
        for lane in range(4):
            area += _refit_lane(space.shapes.trees, space.marks, space.places, node, lane)
    return area


@table_kernel
def list_bodies_below(space: CollisionWorld, top: int, found: Ints1) -> int:
    """List the bodies at and below a transform row, and return their count."""
    count = 0
    node = top
    while node != NONE:
        index = first_body_at(space, node)
        while index != NONE:
            found[count] = index
            count += 1
            index = space.places[index, NEXT_ON_NODE]
        node = next_in_subtree(space.links, node, top)
    return count


@table_kernel
def refit_above(space: CollisionWorld, rows: Ints1) -> None:
    """Bring up to date only the bounds that hold some bodies."""
    trees = space.shapes.trees
    done = NONE
    for index in rows:
        if space.places[index, LISTED_IN] > STILL and space.places[index, LEAF] != done:
            done = space.places[index, LEAF]
            node = done // 4
            _refit_lane(trees, space.marks, space.places, node, done % 4)
            while trees[node, ABOVE, 0]:
                back = int(trees[node, ABOVE, 0])
                _refit_lane(trees, space.marks, space.places, node - back, int(trees[node, ABOVE, 1]))
                node -= back


@inline
def visit_world(space: CollisionWorld, search: Search, with_bones: bool) -> None:
    """Give a search the world's trees. Scenery comes first, since it hides the most."""
    if with_bones:
        visit(search, space.bones)
    visit(search, space.moving)
    visit(search, space.still)


@inline
def _first_touched(space: CollisionWorld, search: Search, reach: float, index: int) -> int:
    """Return the first bone from `index` on in its leaf that a search touches, or NONE. The rest wait."""
    while index != NONE:
        following = widen(space.places[unsigned(index), NEXT_IN_LEAF])
        low, high = _body_bounds(space.marks, index)
        if touches_box(search, low, high, reach):
            if following != NONE:
                visit(search, ~following)
            break
        index = following
    return index


@inline
def next_body(space: CollisionWorld, search: Search, reach: float, skipped: int = NONE) -> int:
    """Return the next body whose bounds a search touches within `reach`, or DONE.

    It leaves out the bones of the character whose transform row is `skipped`.
    """
    while True:
        index = next_item(space.shapes.trees, search, reach)
        if index == DONE:
            return DONE
        if space.places[unsigned(index), LISTED_IN] == BONES:
            is_skipped = space.bodies[unsigned(index)]["owner_node"] == skipped
            index = NONE if is_skipped else _first_touched(space, search, reach, index)
        if index != NONE and space.bodies[unsigned(index)]["state"] > ABSENT:
            return index
