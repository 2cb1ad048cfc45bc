"""Local to world transforms, over a tree whose rows lie in any order."""

from typing import NamedTuple

from ecs_gltf.arrays import Floats, Ints
from ecs_gltf.kernels.array_types import Bools1, Floats2, Floats3, Ints1, Ints2, Longs1
from ecs_gltf.kernels.jit import inline, kernel, table_kernel
from ecs_gltf.kernels.math.bitsets import next_flagged
from ecs_gltf.kernels.math.matrix import (
    Matrix,
    from_trs,
    identity,
    inverse_transform_direction,
    load_matrix,
    multiply,
    store_matrix,
)
from ecs_gltf.kernels.math.simd import PREFETCH_ROWS, load, prefetch, store, unsigned, vec
from ecs_gltf.kernels.math.vector import length

NONE = -1
# The vectors of a `local` row.
POSITION, ROTATION, SCALE = range(3)
# The columns of `links`. A first child's PREVIOUS is the last child, so appending needs no search.
PARENT, FIRST_CHILD, NEXT, PREVIOUS = range(4)


class Nodes(NamedTuple):
    """The columns of the transform table."""

    local: Floats3  # (N, 3, 4)
    world: Floats3  # (N, 4, 4), column-major; stale at and below a dirty row
    links: Ints2  # (N, 4) rows, or NONE
    span: Ints1  # how many rows from this one on are its whole subtree, parents first; 0 if they are not
    dirty: Bools1  # `local` or the parent has changed since `world` was computed
    stamp: Longs1  # the tick that last computed `world`
    simulated: Bools1  # physics owns `local`, or the row is dead
    animated: Floats3  # (N, 3, 4) what clips write to in place of a simulated row's `local`
    mesh: Ints1  # row in the mesh table, or NONE
    unsettled: Bools1  # its mesh's bounds may have changed


class Hierarchy(NamedTuple):
    """The few of those columns that say where nodes are. A call from Python costs less with fewer."""

    local: Floats3
    world: Floats3
    links: Ints2
    dirty: Bools1


@inline
def local_matrix(local: Floats, row: int) -> Matrix:
    """Return the matrix from a row's space to its parent's."""
    at = 3 * row
    return from_trs(load(local, at + POSITION), load(local, at + ROTATION), load(local, at + SCALE))


@inline
def _highest_dirty(nodes: Nodes | Hierarchy, row: int) -> int:
    highest = NONE
    while row != NONE:
        if nodes.dirty[row]:
            highest = row
        row = nodes.links[row, PARENT]
    return highest


@inline
def _is_below_dirty(nodes: Nodes, row: int) -> bool:
    above = nodes.links[unsigned(row), PARENT]
    while above != NONE and not nodes.dirty[unsigned(above)]:
        above = nodes.links[unsigned(above), PARENT]
    return bool(above != NONE)


@inline
def _after_subtree(links: Ints, row: int, top: int) -> int:
    """Return the row after the subtree of `row` in a depth-first walk of the subtree of `top`, or NONE."""
    while row != top:
        sibling: int = links[unsigned(row), NEXT]
        if sibling != NONE:
            return sibling
        row = links[unsigned(row), PARENT]
    return NONE


@inline
def next_in_subtree(links: Ints, row: int, top: int) -> int:
    """Return the row after `row` in a depth-first walk of the subtree of `top`, or NONE at the end."""
    child: int = links[unsigned(row), FIRST_CHILD]
    return _after_subtree(links, row, top) if child == NONE else child


@inline
def current_world(nodes: Nodes | Hierarchy, row: int) -> Matrix:
    """Return a row's up-to-date world matrix, even before propagation, or the identity for NONE."""
    highest = _highest_dirty(nodes, row)
    clean = row if highest == NONE else nodes.links[highest, PARENT]
    below = identity()
    while row != clean:
        below = multiply(local_matrix(nodes.local, row), below)
        row = nodes.links[row, PARENT]
    return below if clean == NONE else multiply(load_matrix(nodes.world, clean), below)


@inline
def _recompute(nodes: Nodes, top: int, tick: int) -> int:
    """Recompute and stamp the world matrices of a subtree, and return its number of rows.

    Counting through a span is far quicker than following links.
    """
    first = top
    count = 0
    while first != NONE:
        span = nodes.span[unsigned(first)]
        matrix = identity()
        matrix_row = int(NONE)
        for row in range(first, first + max(span, 1)):
            at = unsigned(row)
            prefetch(nodes.local, row + PREFETCH_ROWS)
            prefetch(nodes.world, row + PREFETCH_ROWS)
            parent = nodes.links[at, PARENT]
            if parent != matrix_row:  # Along a limb, the parent's matrix is still in registers.
                matrix = load_matrix(nodes.world, parent)
            matrix = multiply(matrix, local_matrix(nodes.local, row))
            matrix_row = row
            store_matrix(nodes.world, row, matrix)
            nodes.stamp[at] = tick
            if nodes.mesh[at] != NONE:
                nodes.unsettled[at] = True
        count += max(span, 1)
        first = _after_subtree(nodes.links, first, top) if span else next_in_subtree(nodes.links, first, top)
    return count


@table_kernel
def propagate(nodes: Nodes, tick: int, first: int, end: int) -> int:
    """Recompute and stamp each subtree whose highest dirty row is in `first:end`; return the row count.

    `dirty` is left unchanged, so that threads agree on which of them owns a subtree.
    """
    row = next_flagged(nodes.dirty, first, end)
    count = 0
    while row < end:
        if not _is_below_dirty(nodes, row):
            count += _recompute(nodes, row, tick)
        row = next_flagged(nodes.dirty, row + max(nodes.span[unsigned(row)], 1), end)
    return count


@table_kernel
def propagate_from(nodes: Nodes, tick: int, row: int) -> int:
    """As `propagate`, for a row that is the only dirty one. It is left clean."""
    nodes.dirty[row] = False
    return _recompute(nodes, row, tick)


@table_kernel
def read_world(nodes: Hierarchy, row: int, out: Floats2) -> None:
    """Write a row's up-to-date, column-major world matrix to `out`, in time proportional to its depth."""
    store_matrix(out, 0, current_world(nodes, row))


@table_kernel
def world_column(nodes: Hierarchy, row: int, column: int) -> tuple[float, float, float]:
    """Return an axis of a row's up-to-date world matrix, or for column 3, its origin."""
    vector = current_world(nodes, row)[column]
    return vector[0], vector[1], vector[2]


@table_kernel
def in_parent_space(nodes: Hierarchy, row: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Return a world-space point in the space of a row's parent. It is not finite if that has no volume."""
    parent = current_world(nodes, nodes.links[row, PARENT])
    largest = max(length(parent[0]), length(parent[1]), length(parent[2]))
    unit = 1 / largest  # so that no determinant underflows
    axes = parent[0] * unit, parent[1] * unit, parent[2] * unit, parent[3]
    local = (
        inverse_transform_direction(axes, vec(x - parent[3][0], y - parent[3][1], z - parent[3][2], 0)) * unit
    )
    return local[0], local[1], local[2]


@kernel
def collect_subtree(links: Ints2, top: int, out: Ints1) -> int:
    """Write `top` and every row below it to `out`, parents first, and return their count."""
    count = 0
    row = top
    while row != NONE:
        out[count] = row
        count += 1
        row = next_in_subtree(links, row, top)
    return count


@table_kernel
def start_block(nodes: Nodes, first: int, local: Floats3, links: Ints2, span: Ints1) -> None:
    """Initialize the transform rows from `first` on for a new instance, whose `links` count from `first`."""
    for index in range(3 * len(links)):
        store(nodes.local, 3 * first + index, load(local, index))
    for place in range(len(links)):
        row = first + place
        for column in range(4):
            nodes.links[row, column] = NONE if links[place, column] == NONE else first + links[place, column]
        nodes.span[row] = span[place]
        nodes.mesh[row] = NONE
        nodes.dirty[row] = True
        nodes.simulated[row] = False
