"""The table behind every `Transform`, and the tree that its rows form."""

from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.asset import affine
from ecs_gltf.kernels.scene import hierarchy
from ecs_gltf.kernels.scene.hierarchy import (
    FIRST_CHILD,
    NEXT,
    NONE,
    PARENT,
    POSITION,
    PREVIOUS,
    ROTATION,
    SCALE,
    Hierarchy,
    Nodes,
)
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.handle import GONE
from ecs_gltf.scene.storage.pool import MATRIX, Pool
from ecs_gltf.scene.storage.thread_pool import ThreadPool
from ecs_gltf.scene.transform.component import DetachedTransform, Transform

_LOCAL = np.dtype((np.float32, (3, 4)))
_LEAVING = -1  # a temporary `span` that marks the rows being released


def link(links: Ints, row: int, parent: int) -> None:
    """Make a row that has no parent the last child of `parent`."""
    first = links[parent, FIRST_CHILD]
    links[row, PARENT] = parent
    links[row, NEXT] = NONE
    if first == NONE:
        links[parent, FIRST_CHILD] = links[row, PREVIOUS] = row
    else:
        last = links[row, PREVIOUS] = links[first, PREVIOUS]
        links[last, NEXT] = links[first, PREVIOUS] = row


def unlink(links: Ints, row: int) -> None:
    """Remove a row from its parent's children, if it has a parent."""
    parent, _, following, previous = links[row].tolist()
    if parent == NONE:
        return
    first = links[parent, FIRST_CHILD]
    links[first if following == NONE else following, PREVIOUS] = previous
    if row == first:
        links[parent, FIRST_CHILD] = following
    else:
        links[previous, NEXT] = following
    links[row, PARENT] = links[row, NEXT] = links[row, PREVIOUS] = NONE


class TransformTable:
    """The local and world transforms of all entities, and their hierarchy, as parallel arrays.

    Rows come in blocks, one for each spawn. A block is reference-counted: entities hold their own rows,
    and skins and players hold the rows that their kernels use. It is reused only when nothing holds any
    of its rows, so a despawned bone can never lead a kernel to the row's next owner.
    """

    def __init__(self, thread_pool: ThreadPool) -> None:
        self._pool = Pool(_LOCAL, MATRIX, ("i4", (4,)), "i4", "?", "i8", "?", _LOCAL, "i4", "?", "i4")
        self.thread_pool = thread_pool
        self._bind_columns()
        self.rows: dict[int, int] = {}  # by entity
        self.entities: list[int] = []  # by row
        self.blocks = array("i")  # by row: the first row of its block
        self.handles: list[Transform | None] = []  # by row
        self.despawned: dict[int, None] = {}  # entities that keep their rows until the next step
        self.tick = 0  # counts the propagations that found a dirty row
        self.recomputed = 0  # counts the world matrices that have been recomputed
        self.pending = False  # whether any row may be dirty, besides `touched`
        self.touched = NONE  # the one row that has been marked dirty, if there is just one
        self.last_alone = NONE  # the row that the last tick recomputed from, if there was just one
        self.generation = 0  # counts the times that entities gave up rows
        self._ref_counts: dict[int, int] = {}  # by the first row of each block
        self._block_lengths: dict[int, int] = {}  # by the first row of each block

    def _bind_columns(self) -> None:
        """Point `nodes` at the pool's arrays, which are replaced whenever the pool grows."""
        *columns, self._scratch = self._pool.columns
        self.nodes = Nodes(*columns)
        self.hierarchy = Hierarchy(self.nodes.local, self.nodes.world, self.nodes.links, self.nodes.dirty)
        self.local = self.nodes.local
        self.local_bytes = self.local.data.cast("B")
        self._dirty = self.nodes.dirty.data
        self.links = self.nodes.links

    @property
    def end(self) -> int:
        """One past the highest row that has ever been allocated."""
        return self._pool.end

    def add(self, entities: Sequence[int], local: Floats, links: Ints, span: Ints) -> list[int]:
        """Give entities a block of consecutive rows, and return the rows.

        `local`, `links` and `span` are as in `Nodes`, but `links` count from the block's first row.
        """
        count = len(entities)
        first = self._pool.allocate(count)
        if self._pool.data is not self.local:
            self._bind_columns()
        hierarchy.start_block(self.nodes, first, local, links, span)
        block = slice(first, first + count)
        rows = list(range(first, first + count))
        self.entities[block] = entities
        self.handles[block] = [None] * count
        self.blocks[block] = array("i", [first]) * count
        self.rows.update(zip(entities, rows, strict=True))
        self._ref_counts[first] = self._block_lengths[first] = count
        self.pending = True
        return rows

    def create_handles(self, rows: list[int], components: list[Components]) -> None:
        """Create a `Transform` for each row, and put it in the matching dict of `components`."""
        handles = self.handles
        new = object.__new__
        for row, entity_components in zip(rows, components, strict=True):
            handle = handles[row] = entity_components[Transform] = new(Transform)
            handle._table = self
            handle._row = row

    def attach(self, handle: Transform, row: int) -> None:
        """Bind a standalone `Transform` to a row, and copy its local values into the row."""
        self.local[row] = handle._table.local[0]
        handle._table = self
        handle._row = row
        self.handles[row] = handle
        self.touch(row)

    def detach(self, row: int, parent: int | None = None) -> None:
        """Unbind a row's `Transform` from the table, leaving it a copy of its local values and `parent`."""
        if handle := self.handles[row]:
            handle._table = DetachedTransform(self.local[row], parent)
            handle._row = 0
            self.handles[row] = None

    def release_despawned(self) -> None:
        """Unlink and give up the rows of despawned entities, and invalidate their handles."""
        handles = self.handles
        released = list(map(self.rows.pop, self.despawned))
        self.propagate()  # A skin that outlives a joint goes on reading its last world matrix.
        for row in released:
            if handle := handles[row]:
                handle._table = GONE
                handles[row] = None
        rows = np.array(released, np.intp)
        parents = self.links[rows, PARENT]
        self.nodes.span[rows] = _LEAVING
        for row in rows[(parents != NONE) & (self.nodes.span[parents] != _LEAVING)].tolist():
            self._unlink(row)
        self.links[rows] = NONE
        self.nodes.span[rows] = 1
        self.nodes.simulated[rows] = True  # A player may outlive them too.
        blocks, counts = np.unique(np.frombuffer(self.blocks, np.int32)[rows], return_counts=True)
        for block, count in zip(blocks.tolist(), counts.tolist(), strict=True):
            self._ref_counts[block] -= count - 1
            self.release_blocks([block])
        self.despawned.clear()
        self.generation += 1

    def hold(self, rows: Iterable[int]) -> tuple[int, ...]:
        """Keep rows from being reused, and return their blocks, to be passed to `release_blocks`."""
        by_row = self.blocks
        blocks = tuple({by_row[row] for row in rows})
        for block in blocks:
            self._ref_counts[block] += 1
        return blocks

    def release_blocks(self, blocks: Iterable[int]) -> None:
        """Drop one reference to each block, and free the blocks that have none left."""
        for block in blocks:
            self._ref_counts[block] -= 1
            if not self._ref_counts[block]:
                del self._ref_counts[block]
                self._pool.free(block, self._block_lengths.pop(block))

    def touch(self, row: int) -> None:
        """Mark a row as dirty."""
        self._dirty[row] = True
        if self.touched == NONE:
            self.touched = row
        elif self.touched != row:
            self.pending = True

    def touch_many(self, rows: Array | Sequence[int]) -> None:
        self.nodes.dirty[rows] = self.pending = True

    def place(self, row: int, matrix: Array) -> None:
        """Give a row the position and rotation of a `(4, 4)` world matrix, keeping its local scale."""
        local = np.linalg.pinv(self.world_above(row).astype(np.float64)) @ matrix
        position, rotation, _ = affine.decompose(local, self.local[row, SCALE, :3])
        self.local[row, POSITION, :3] = position
        self.local[row, ROTATION] = rotation
        self.touch(row)

    def propagate(self) -> None:
        """Recompute the world matrices at and below every dirty row."""
        if self.pending:
            dirty = self.nodes.dirty[: self._pool.end]
            if count := int(np.count_nonzero(dirty)):
                self.tick += 1
                self.last_alone = NONE
                sizes = self.thread_pool.share(
                    hierarchy.propagate, (self.nodes, self.tick), len(dirty), count
                )
                self.recomputed += sum(sizes)
                dirty.fill(False)
            self.pending = False
        elif self.touched != NONE:  # A system that moves and asks in turn must not pay for the whole table.
            self.tick += 1
            self.last_alone = int(self.touched)
            self.recomputed += hierarchy.propagate_from(self.nodes, self.tick, self.last_alone)
        self.touched = NONE

    def move(self, row: int, parent: int) -> None:
        """Reparent a row to row `parent` or NONE, keeping its local transform. A cycle raises ValueError."""
        if row == parent or (self.links[row, FIRST_CHILD] != NONE and row in self.ancestors(parent)):
            raise ValueError(
                f"entity {self.entities[parent]} cannot be the parent of entity "
                f"{self.entities[row]}: that would be a cycle"
            )
        self._unlink(row)
        if parent != NONE:
            link(self.links, row, parent)
            self._break_spans(parent)
        self.touch(row)

    def _unlink(self, row: int) -> None:
        self._break_spans(self.links.item(row, PARENT))
        unlink(self.links, row)

    def _break_spans(self, row: int) -> None:
        """Clear the `span` of a row whose children have changed, and the spans of its ancestors.

        The walk stops at a row with no span, because no ancestor of such a row has a span.
        """
        while row != NONE and self.nodes.span.item(row):
            self.nodes.span[row] = 0
            row = self.links.item(row, PARENT)

    def ancestors(self, row: int) -> Iterable[int]:
        """Yield the rows of a row's ancestors, nearest first."""
        while row != NONE and (row := self.links.item(row, PARENT)) != NONE:
            yield row

    def entities_above(self, row: int) -> list[int]:
        """Return the entities of a row's ancestors, nearest first."""
        return [self.entities[above] for above in self.ancestors(row)]

    def subtree(self, row: int) -> list[int]:
        """Return the entities at and below a row, parents first."""
        if span := self.nodes.span.item(row):
            return self.entities[row : row + span]
        count = hierarchy.collect_subtree(self.links, row, self._scratch)
        return list(map(self.entities.__getitem__, self._scratch[:count].tolist()))

    def parent_of(self, row: int) -> int | None:
        """Return the parent entity of a row, or None."""
        parent = self.links.item(row, PARENT)
        return None if parent == NONE else self.entities[parent]

    def children_of(self, row: int) -> tuple[int, ...]:
        """Return a row's child entities. Despawned children are listed only for a despawned parent."""
        children = []
        child = self.links.item(row, FIRST_CHILD)
        while child != NONE:
            children.append(self.entities[child])
            child = self.links.item(child, NEXT)
        if self.entities[row] in self.despawned:
            return tuple(children)
        return tuple(child for child in children if child not in self.despawned)

    def world_above(self, row: int) -> Floats:
        """Return the current `(4, 4)` world matrix of a row's parent, or the identity if it has none."""
        return self.world_of(self.links.item(row, PARENT))

    def world_of(self, row: int) -> Floats:
        """Return a row's current `(4, 4)` world matrix, or the identity for NONE."""
        columns = np.empty((4, 4), np.float32)
        hierarchy.read_world(self.hierarchy, row, columns)
        return columns.T
