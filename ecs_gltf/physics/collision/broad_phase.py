"""Keeps the collision world's trees of bodies up to date, and does so only when a query wants them."""

from dataclasses import dataclass

import numpy as np

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.physics.bodies import BONE, CONTROLLER, STATIC
from ecs_gltf.kernels.physics.collision import broad_phase as kernels
from ecs_gltf.kernels.physics.collision.broad_phase import (
    BONES,
    LEAF,
    LISTED_IN,
    MOVING,
    NEXT_IN_LEAF,
    STILL,
    UNLISTED,
    CollisionWorld,
)
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.spatial.bvh import CHILDREN, set_child_bounds
from ecs_gltf.physics.collision.shape_table import ShapeTable
from ecs_gltf.scene.storage.pool import Pool, padded
from ecs_gltf.scene.transform.table import TransformTable
from ecs_gltf.scene.trees import tree_over

_NEWCOMERS = 32  # static bodies that may wait in the moving tree, which spares building the large one
_SPRAWL = 1.5  # A tree is built again once its nodes have this many times the area that they began with.
_NOWHERE = np.full(4, np.inf), np.full(4, -np.inf)


@dataclass(slots=True, eq=False)
class _Tree:
    """One tree's block of nodes, and what it is waiting for."""

    kind: int
    root: int = 0
    count: int = 0
    room: int = 0
    area: float = 0
    needs_build: bool = True
    needs_refit: bool = False


class BroadPhase:
    """The trees over a body table. Tell it what has changed, and get a `CollisionWorld` from `current`."""

    def __init__(self, bodies: Pool, shapes: ShapeTable, transforms: TransformTable) -> None:
        """`bodies` is the pool of `BodyTable`."""
        self._pool = bodies
        self._shapes = shapes
        self._transforms = transforms
        self._trees = {kind: _Tree(kind) for kind in (STILL, MOVING, BONES)}
        self._by_node = np.zeros(0, np.int32)
        self._below = np.zeros(0, np.int32)
        self._space: CollisionWorld | None = None
        self._is_sorted = False  # whether each body is listed in its tree, and `_by_node` is right
        self._ready = UNLISTED  # the last of the trees that, with those before it, is up to date
        self.revision = 0  # counts the calls of `unlist`
        self.has_bare_bones = False  # whether there are bones with no controller on their character

    @property
    def _places(self) -> Ints:
        return self._pool.columns[5]

    def unlist(self, rows: Ints) -> None:
        """Note that some bodies are new, gone, built again, or no longer static."""
        places = self._places
        kinds = places[rows, LISTED_IN]
        for kind in set(kinds.tolist()) - {UNLISTED, STILL}:
            self._trees[kind].needs_build = True
        if len(leaves := places[rows[kinds == STILL], LEAF]):
            nodes = self._shapes.trees.data
            nodes[leaves // 4, CHILDREN, leaves % 4] = 0
            set_child_bounds(nodes, leaves // 4, leaves % 4, *_NOWHERE)
        places[rows, LISTED_IN] = self._ready = UNLISTED
        self._is_sorted = False
        self.revision += 1

    def note_moves(self) -> None:
        """Note that any body may have moved."""
        self._trees[MOVING].needs_refit = self._trees[BONES].needs_refit = True
        self._ready = min(self._ready, STILL)

    def bodies_below(self, node: int) -> Ints | None:
        """Return the bodies at and below a transform row, or None if that is not quick to say."""
        if not self._is_sorted:
            return None
        return self._below[: kernels.list_bodies_below(self._bound(), node, self._below)]

    def note_moves_of(self, rows: Ints) -> None:
        """Note that some bodies, from `bodies_below`, may have moved."""
        if self._ready >= MOVING and not self._trees[BONES].needs_build:
            kernels.refit_above(self._bound(), rows)
        else:
            self.note_moves()

    def current(self, *, with_bones: bool) -> CollisionWorld:
        """Return the world for kernels to query. It holds until bodies or transforms next change."""
        last = BONES if with_bones else MOVING
        if self._ready < last:
            if not self._is_sorted:
                self._sort()
            for kind in range(STILL, last + 1):
                self._update(self._trees[kind])
            self._ready = last
        space = self._space
        return space if space and space.world is self._transforms.nodes.world else self._bound()

    def _bound(self) -> CollisionWorld:
        nodes = self._transforms.nodes
        if self._space is None or self._space.world is not nodes.world:
            records, _, marks, _, _, places = self._pool.columns
            roots = (tree.root for tree in self._trees.values())
            shapes = self._shapes.columns
            self._space = CollisionWorld(
                records, marks, shapes, places, self._by_node, nodes.world, nodes.links, *roots
            )
        return self._space

    def _sort(self) -> None:
        """Give each unlisted body that has a shape its tree."""
        data = self._pool.data[: self._pool.end]
        listed = self._places[: self._pool.end, LISTED_IN]
        new = np.flatnonzero((listed == UNLISTED) & (data["shape_count"] > 0))
        listed[new] = np.where(data["traits"][new] & BONE, BONES, MOVING)
        for kind in set(listed[new].tolist()):
            self._trees[kind].needs_build = True
        moving = np.flatnonzero(listed == MOVING)
        if len(waiting := moving[data["motion"][moving] == STATIC]) > _NEWCOMERS:
            listed[waiting] = STILL
            self._trees[STILL].needs_build = self._trees[MOVING].needs_build = True
        self._by_node = np.empty(self._transforms.end, np.int32)
        self._below = np.empty(self._pool.end, np.int32)
        self._space = None
        kernels.index_by_node(self._bound(), self._pool.end)
        owners = self._by_node[data["owner_node"][listed == BONES]]
        self.has_bare_bones = not ((owners != NONE) & (data["traits"][owners] & CONTROLLER != 0)).all()
        self._is_sorted = True

    def _update(self, tree: _Tree) -> None:
        if tree.needs_refit and not tree.needs_build:
            tree.needs_build = kernels.refit_tree(self._bound(), tree.root, tree.count) > _SPRAWL * tree.area
        if tree.needs_build:
            leaves = self._link_leaves(tree.kind)
            boxes = np.empty((len(leaves), 2, 4), np.float32)
            kernels.box_leaves(self._bound(), leaves, boxes)
            self._store(tree, tree_over(boxes))
            kernels.note_leaves(self._bound(), tree.root, tree.count)
            tree.area = kernels.refit_tree(self._bound(), tree.root, tree.count)
        tree.needs_build = tree.needs_refit = False

    def _link_leaves(self, kind: int) -> Array:
        """Chain the bodies of each of a tree's leaves together, and return the first of each."""
        places = self._places
        rows = np.flatnonzero(places[: self._pool.end, LISTED_IN] == kind).astype(np.int32)
        places[rows, NEXT_IN_LEAF] = NONE
        if kind != BONES or not len(rows):
            return rows
        owners = self._pool.data["owner"][rows]
        order = owners.argsort(kind="stable")
        rows = rows[order]
        follows = owners[order][1:] == owners[order][:-1]
        places[rows[:-1][follows], NEXT_IN_LEAF] = rows[1:][follows]
        return np.delete(rows, np.flatnonzero(follows) + 1)

    def _store(self, tree: _Tree, nodes: Floats) -> None:
        self._shapes.trees.free(tree.root, tree.room)
        tree.root = self._shapes.trees.add(block := padded(nodes))
        tree.room = len(block)
        tree.count = len(nodes)
        self._space = None
