"""The table behind every `Transform`, and the tree that its rows form."""

from array import array
from collections import Counter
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
    Nodes,
)
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.handle import GONE
from ecs_gltf.scene.storage.pool import MATRIX, Pool
from ecs_gltf.scene.storage.thread_pool import ThreadPool
from ecs_gltf.scene.transform.component import DetachedTransform, Transform

_LOCAL = np.dtype((np.float32, (3, 4)))
_LEAVING = -1  # as a span, for a moment


def link(links: Ints, row: int, parent: int) -> None:
    """Makes a row that has no parent the last child of `parent`."""
    first = links[parent, FIRST_CHILD]
    links[row, PARENT] = parent
    links[row, NEXT] = NONE
    if first == NONE:
        links[parent, FIRST_CHILD] = links[row, PREVIOUS] = row
    else:
        last = links[row, PREVIOUS] = links[first, PREVIOUS]
        links[last, NEXT] = links[first, PREVIOUS] = row


def unlink(links: Ints, row: int) -> None:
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
    """Rows come in blocks, one a spawn. A block is reused only when nothing holds any row of it.

    Entities hold their own rows; skins and players hold those that their kernels read and write.
    That is why a despawned bone can never lead a kernel to the row's next owner.
    """

    def __init__(self, thread_pool: ThreadPool) -> None:
        self._pool = Pool(_LOCAL, MATRIX, ("i4", (4,)), "i4", "?", "i8", "?", _LOCAL, "i4", "?", "i4")
        self.thread_pool = thread_pool
        self._look_at_pool()
        self.rows: dict[int, int] = {}  # by entity
        self.entities: list[int] = []  # by row
        self.blocks = array("i")  # by row
        self.handles: list[Transform | None] = []  # by row
        self.despawned: dict[int, None] = {}  # entities that keep their rows until the next step
        self.tick = 0  # counts the propagations that did anything
        self.recomputed = 0  # counts the rows that they did it to
        self.pending = False  # whether any row may be dirty
        self.generation = 0  # counts the times that entities gave up rows
        self._holds: dict[int, int] = {}  # by block, which is known by its first row
        self._lengths: dict[int, int] = {}

    def _look_at_pool(self) -> None:
        *columns, self._scratch = self._pool.columns
        self.nodes = Nodes(*columns)
        self.local = self.nodes.local
        self.links = self.nodes.links

    @property
    def end(self) -> int:
        """No row from here on is in use."""
        return self._pool.end

    def add(self, entities: Sequence[int], local: Floats, links: Ints, span: Ints) -> list[int]:
        """Gives entities consecutive rows, and returns those. `links` count from the first."""
        count = len(entities)
        first = self._pool.allocate(count)
        if self._pool.data is not self.local:
            self._look_at_pool()
        hierarchy.start_block(self.nodes, first, local, links, span)
        block = slice(first, first + count)
        rows = list(range(first, first + count))
        self.entities[block] = entities
        self.handles[block] = [None] * count
        self.blocks[block] = array("i", [first]) * count
        self.rows.update(zip(entities, rows, strict=True))
        self._holds[first] = self._lengths[first] = count
        self.pending = True
        return rows

    def give_handles(self, rows: list[int], components: list[Components]) -> None:
        handles = self.handles
        new = object.__new__
        for row, own in zip(rows, components, strict=True):
            handle = handles[row] = own[Transform] = new(Transform)
            handle._table = self
            handle._row = row

    def attach(self, handle: Transform, row: int) -> None:
        """Has a loose transform take over a row."""
        self.local[row] = handle._table.local[0]
        handle._table = self
        handle._row = row
        self.handles[row] = handle
        self.touch(row)

    def detach(self, row: int, parent: int | None = None) -> None:
        """Sets a row's handle loose, with the row's values."""
        if handle := self.handles[row]:
            handle._table = DetachedTransform(self.local[row], parent)
            handle._row = 0
            self.handles[row] = None

    def release_despawned(self) -> None:
        handles = self.handles
        listed = list(map(self.rows.pop, self.despawned))
        self.propagate()  # A skin that outlives a joint goes on reading its last world matrix.
        for row in listed:
            if handle := handles[row]:
                handle._table = GONE
                handles[row] = None
        rows = np.array(listed, np.intp)
        parents = self.links[rows, PARENT]
        self.nodes.span[rows] = _LEAVING
        for row in rows[(parents != NONE) & (self.nodes.span[parents] != _LEAVING)].tolist():
            self._unlink(row)
        self.links[rows] = NONE
        self.nodes.span[rows] = 1
        self.nodes.simulated[rows] = True  # A player may outlive them too.
        for block, count in Counter(map(self.blocks.__getitem__, listed)).items():
            self._holds[block] -= count - 1
            self.let_go([block])
        self.despawned.clear()
        self.generation += 1

    def hold(self, rows: Iterable[int]) -> tuple[int, ...]:
        """Keeps rows from being reused until `let_go` is given the result."""
        by_row = self.blocks
        blocks = tuple({by_row[row] for row in rows})
        for block in blocks:
            self._holds[block] += 1
        return blocks

    def let_go(self, blocks: Iterable[int]) -> None:
        for block in blocks:
            self._holds[block] -= 1
            if not self._holds[block]:
                del self._holds[block]
                self._pool.free(block, self._lengths.pop(block))

    def touch(self, row: int | Array) -> None:
        self.nodes.dirty[row] = self.pending = True

    def place(self, row: int, matrix: Array) -> None:
        """Gives a row the position and rotation of a world matrix. Its scale stays."""
        local = np.linalg.pinv(self.world_above(row).astype(np.float64)) @ matrix
        position, rotation, _ = affine.decompose(local, self.local[row, SCALE, :3])
        self.local[row, POSITION, :3] = position
        self.local[row, ROTATION] = rotation
        self.touch(row)

    def propagate(self) -> None:
        if self.pending:
            dirty = self.nodes.dirty[: self._pool.end]
            if count := int(np.count_nonzero(dirty)):
                self.tick += 1
                sizes = self.thread_pool.share(
                    hierarchy.propagate, (self.nodes, self.tick), len(dirty), count
                )
                self.recomputed += sum(sizes)
                dirty.fill(False)
            self.pending = False

    def move(self, row: int, parent: int) -> None:
        """Reparents a row (to NONE for no parent). Raises ValueError if that would close a cycle."""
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
        """Its children have changed. No row above one that has no span has one."""
        while row != NONE and self.nodes.span.item(row):
            self.nodes.span[row], row = 0, self.links.item(row, PARENT)

    def ancestors(self, row: int) -> Iterable[int]:
        """The rows above `row`, nearest first."""
        while row != NONE and (row := self.links.item(row, PARENT)) != NONE:
            yield row

    def entities_above(self, row: int) -> list[int]:
        return [self.entities[above] for above in self.ancestors(row)]

    def subtree(self, row: int) -> list[int]:
        """The entities at and below a row, parents first."""
        if span := self.nodes.span.item(row):
            return self.entities[row : row + span]
        count = hierarchy.collect_subtree(self.links, row, self._scratch)
        return list(map(self.entities.__getitem__, self._scratch[:count].tolist()))

    def parent_of(self, row: int) -> int | None:
        parent = self.links.item(row, PARENT)
        return None if parent == NONE else self.entities[parent]

    def children_of(self, row: int) -> tuple[int, ...]:
        children = []
        child = self.links.item(row, FIRST_CHILD)
        while child != NONE:
            children.append(self.entities[child])
            child = self.links.item(child, NEXT)
        if self.entities[row] in self.despawned:
            return tuple(children)
        return tuple(child for child in children if child not in self.despawned)

    def world_above(self, row: int) -> Floats:
        """The current world matrix of a row's parent."""
        return self.world_of(self.links.item(row, PARENT))

    def world_of(self, row: int) -> Floats:
        """A row's current world matrix, or the identity for NONE."""
        columns = np.empty((4, 4), np.float32)
        hierarchy.read_world(self.nodes, row, columns)
        return columns.T
