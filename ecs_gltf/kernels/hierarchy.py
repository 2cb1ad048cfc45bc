"""Local to world transforms, over a tree whose rows lie in any order."""

from typing import NamedTuple

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.matrix import Matrix, from_parts, identity, load_matrix, multiply, store_matrix
from ecs_gltf.kernels.simd import load

NONE = -1
# The vectors of a `local` row.
POSITION, ROTATION, SCALE = range(3)
# The columns of `links`. A first child's PREVIOUS is the last child, so appending needs no search.
PARENT, FIRST_CHILD, NEXT, PREVIOUS = range(4)


class Nodes(NamedTuple):
    """The columns of the transform table."""

    local: Floats  # (N, 3, 4)
    world: Floats  # (N, 4, 4), column-major; stale at and below a dirty row
    links: Ints  # (N, 4) rows, or NONE
    dirty: Array  # (N,) bool: `local` or the parent has changed since `world` was computed
    stamp: Array  # (N,) int64: the tick that last computed `world`
    simulated: Array  # (N,) bool: physics owns `local`, or the row is dead
    animated: Floats  # (N, 3, 4) what clips write to in place of a simulated row's `local`
    mesh: Ints  # (N,) row in the mesh table, or NONE


@inline
def local_matrix(local: Floats, row: int) -> Matrix:
    at = 3 * row
    return from_parts(load(local, at + POSITION), load(local, at + ROTATION), load(local, at + SCALE))


@inline
def _highest_dirty(nodes: Nodes, row: int) -> int:
    highest = NONE
    while row != NONE:
        if nodes.dirty[row]:
            highest = row
        row = nodes.links[row, PARENT]
    return highest


@inline
def _following(links: Ints, row: int, top: int) -> int:
    """The row after `row` in a parents-first walk of the subtree of `top`, or NONE at its end."""
    child: int = links[row, FIRST_CHILD]
    if child != NONE:
        return child
    while row != top:
        sibling: int = links[row, NEXT]
        if sibling != NONE:
            return sibling
        row = links[row, PARENT]
    return NONE


@inline
def current_world(nodes: Nodes, row: int) -> Matrix:
    """The world matrix of a row (or identity for NONE), whether or not it has been propagated."""
    highest = _highest_dirty(nodes, row)
    clean = row if highest == NONE else nodes.links[highest, PARENT]
    below = identity()
    while row != clean:
        below = multiply(local_matrix(nodes.local, row), below)
        row = nodes.links[row, PARENT]
    return below if clean == NONE else multiply(load_matrix(nodes.world, clean), below)


@kernel
def propagate(nodes: Nodes, count: int, tick: int) -> None:
    """Recomputes and stamps every dirty row and all below it, each once."""
    for candidate in range(count):
        if not nodes.dirty[candidate]:
            continue
        row = top = _highest_dirty(nodes, candidate)
        while row != NONE:
            matrix = local_matrix(nodes.local, row)
            parent = nodes.links[row, PARENT]
            if parent != NONE:
                matrix = multiply(load_matrix(nodes.world, parent), matrix)
            store_matrix(nodes.world, row, matrix)
            nodes.dirty[row] = False
            nodes.stamp[row] = tick
            row = _following(nodes.links, row, top)


@kernel
def read_world(nodes: Nodes, row: int, out: Floats) -> None:
    """Writes one current, column-major world matrix to `out`, at the cost of the row's depth."""
    store_matrix(out, 0, current_world(nodes, row))


@kernel
def collect_subtree(links: Ints, top: int, out: Ints) -> int:
    """Writes `top` and every row below it to `out`, parents first, and returns how many."""
    count, row = 0, top
    while row != NONE:
        out[count] = row
        count += 1
        row = _following(links, row, top)
    return count
