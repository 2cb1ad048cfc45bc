"""`Storage`: the tables of one world, kept in step with esper's database."""

from collections.abc import Callable
from itertools import chain, filterfalse
from typing import Any

import esper
import numpy as np

from ecs_gltf.asset import affine
from ecs_gltf.errors import NotFoundError
from ecs_gltf.kernels.scene.hierarchy import NONE, SCALE
from ecs_gltf.scene.mesh.appearance import AppearanceTable
from ecs_gltf.scene.mesh.table import MeshTable
from ecs_gltf.scene.prefab.labels import Joint, Name
from ecs_gltf.scene.storage.backlog import Backlog
from ecs_gltf.scene.storage.esper_bridge import Components, Journal
from ecs_gltf.scene.storage.handle import already_used
from ecs_gltf.scene.storage.store import FAULTS, Store
from ecs_gltf.scene.storage.thread_pool import ThreadPool
from ecs_gltf.scene.transform.component import DetachedTransform, Transform, local_row
from ecs_gltf.scene.transform.table import TransformTable

_UNLINKED = np.full((1, 4), NONE, np.int32)
_FREED_TOGETHER = 16  # the components of so many entities make one chore
_LEAF_SPAN = np.ones(1, np.int32)


class Pivot:
    """A marker on an entity that lost its `Transform` but keeps its row, so that its deletion is seen."""


class Storage:
    """The owner of one world's tables, which passes changes in esper's components on to each `Store`."""

    def __init__(self, thread_pool: ThreadPool) -> None:
        self.backlog = Backlog()
        self.transforms = TransformTable(thread_pool)
        self.meshes = MeshTable(self.transforms, self.backlog)
        self.appearances = AppearanceTable(self.transforms, self.meshes.parts)
        self.stores: list[Store] = [self.meshes, self.appearances]
        watched = [Transform, Pivot, Joint, *MeshTable.kinds, *AppearanceTable.kinds]
        self.journal = Journal(watched, self.sync, self._forget_all)
        self.by_hand: set[int] = set()  # the entities in the tables that no spawn made
        self._syncing = False
        self.closed = False

    def add_store(self, store: Store) -> None:
        """Register a store for its component types, including on entities that already exist."""
        self.stores.append(store)
        self.journal.watch(store.kinds)

    def enter(self) -> None:
        """Check that the world is usable, and apply esper's changes. Public calls start with this."""
        if self.journal.changed or not self.journal.is_current or self.closed:
            self.check_open()
            self.sync()

    def check_open(self) -> None:
        """Raise `RuntimeError` if the world is closed, or its esper context is not the current one."""
        if self.closed:
            raise RuntimeError("this World is closed")
        if not self.journal.is_current:
            raise RuntimeError(
                f"this World belongs to esper context {self.journal.context!r}, but the current one "
                f"is {esper.current_world!r}: call esper.switch_world({self.journal.context!r}) first"
            )

    def describe(self, entity: int) -> str:
        """Return an entity's id and name, for an error message."""
        name = self.journal.entities.get(entity, {}).get(Name)
        return f"entity {entity} ({name!r})" if name else f"entity {entity}"

    def row_of(self, entity: int, *, despawned: bool = False) -> int:
        """Return an entity's transform row, or raise `NotFoundError`.

        With `despawned`, also accept a despawned entity whose row has not been released yet.
        """
        row = self.transforms.rows.get(entity)
        if row is not None and (despawned or entity not in self.transforms.despawned):
            return row
        if not isinstance(entity, int | np.integer):
            raise TypeError(f"expected an entity id, not a {type(entity).__name__}")
        if esper.entity_exists(entity):
            raise NotFoundError(f"{self.describe(entity)} has no Transform")
        raise NotFoundError(f"entity {entity} does not exist, or has been despawned")

    def missing(self, entity: int, kind: type) -> NotFoundError:
        """Return the error that an entity lacks a component, naming ancestors or descendants with it."""
        database = self.journal.entities
        table = self.transforms
        if not isinstance(kind, type):
            raise TypeError(f"expected a component type, not {kind!r}")
        if entity not in database:
            return NotFoundError(f"entity {entity!r} does not exist, or has been despawned")
        present = (
            ", ".join(other.__name__ for other in database[entity] if other is not Pivot) or "no components"
        )
        message = f"{self.describe(entity)} has no {kind.__name__}; it has {present}."
        message += getattr(kind, "_if_missing", "")
        if entity in table.rows:
            row = table.rows[entity]
            near = [*table.subtree(row), *table.entities_above(row)]
            if having := [self.describe(other) for other in near if kind in database.get(other, ())]:
                message += f" Above or below it, these have one: {', '.join(having[:5])}."
        return NotFoundError(message)

    def add_to_spawned(self, entity: int, component: object, store: Store) -> None:
        """Add a valid component to a newly spawned entity and to `store`, without the cost of a `sync`."""
        esper.add_component(entity, component)
        del self.journal.changed[entity]
        store.update(entity, self.journal.entities[entity])

    def set_parent(self, child: int, parent: int | None, *, keep_world: bool) -> None:
        """Reparent an entity and tell the stores. Its local transform stays, unless `keep_world`."""
        table = self.transforms
        row = self.row_of(child)
        parent_row = NONE if parent is None else self.row_of(parent)
        local = table.local[row]
        if keep_world:
            try:
                matrix = np.linalg.solve(table.world_of(parent_row).astype(np.float64), table.world_of(row))
            except np.linalg.LinAlgError:
                raise ValueError(
                    f"entity {parent} has a scale of 0, so no child of it can keep its pose"
                ) from None
            local = local_row(*affine.decompose(matrix, local[SCALE, :3]))
        table.move(row, parent_row)
        table.local[row] = local
        for store in self.stores:
            store.reparented(child)

    def despawn(self, *tops: int) -> None:
        """Despawn entities and their subtrees: hide them now, and delete them at the next `begin_step`."""
        table = self.transforms
        placed = (table.rows[top] for top in tops if top in table.rows and top not in table.despawned)
        below = dict.fromkeys(chain.from_iterable(map(table.subtree, placed)))
        if entities := list(filterfalse(table.despawned.__contains__, below)):
            self._retire(entities)
        self.journal.delete_later(chain(tops, entities))

    def undo(self, root: int) -> None:
        """Delete at once an instance whose spawn has failed. The components given to it stay usable."""
        entities = self.transforms.subtree(self.transforms.rows[root])
        for store in self.stores:
            store.update(root, {})
        self.despawn(root)
        for entity in entities:
            esper.delete_entity(entity, immediate=True)

    def _retire(self, entities: list[int]) -> None:
        self.transforms.despawned.update(dict.fromkeys(entities))
        for store in self.stores:
            store.retire(entities)

    def begin_step(self) -> None:
        """Release the entities that were despawned or deleted before this step, and sync the tables."""
        remains = self.journal.delete_dead(self.transforms.despawned)
        try:
            self.sync()
        finally:
            if self.transforms.despawned:
                self.journal.delete_dead(self.transforms.despawned)  # descendants of deleted entities
                self._release()
        for first in range(0, len(remains), _FREED_TOGETHER):
            self.backlog.add(remains[first : first + _FREED_TOGETHER].clear)
        self.backlog.work()
        self.sync()

    def _release(self) -> None:
        entities = list(self.transforms.despawned)
        for store in self.stores:
            store.release(entities)
        self.by_hand.difference_update(entities)
        self.transforms.release_despawned()

    def _forget_all(self) -> None:
        """Release every entity, because esper's database has been cleared."""
        self._retire([entity for entity in self.transforms.rows if entity not in self.transforms.despawned])
        self._release()
        self.backlog.finish()

    def close(self) -> None:
        """Release despawned entities, unbind the others' components, and close the journal and threads."""
        table = self.transforms
        if self.journal.is_current:
            for entity in table.despawned.keys() & self.journal.entities.keys():
                esper.delete_entity(entity, immediate=True)
        self._release()
        self.backlog.finish()
        for entity, row in table.rows.items():
            for store in self.stores:
                store.update(entity, {})
            table.detach(row, table.parent_of(row))
            if self.journal.is_current and entity in self.journal.entities:
                esper.try_remove_component(entity, Pivot)
        self.journal.close()
        table.thread_pool.close()
        self.closed = True

    def sync(self) -> None:
        """Apply esper's journalled changes to the tables.

        An invalid component raises once, after all other changes have been applied.
        """
        changed = self.journal.changed
        if not changed or self._syncing:
            return
        self._syncing = True
        faults: list[Exception] = []
        try:
            while changed:
                entities = [entity for entity in changed if entity not in self.transforms.despawned]
                changed.clear()
                self._apply_changes(entities, faults)
        finally:
            self._syncing = False
        if faults:
            for other in faults[1:]:
                faults[0].add_note(f"also: {other}")
            raise faults[0]

    def _apply_changes(self, entities: list[int], faults: list[Exception]) -> None:
        """Update the tables for changed entities, and collect the errors in `faults`."""

        def attempt(action: Callable[..., Any], *args: Any) -> Any:
            try:
                return action(*args)
            except FAULTS as fault:
                faults.append(fault)
                return None

        table = self.transforms
        database = self.journal.entities
        living = {entity: database[entity] for entity in entities if entity in database}
        deleted = dict.fromkeys(entity for entity in entities if entity not in database)
        for entity, components in living.items():
            self._detach_removed_transform(entity, components)
        # Rows first, so that parents and joints may be named in any order.
        parents = {
            entity: attempt(self._bind_transform, entity, components) for entity, components in living.items()
        }
        for entity, parent in parents.items():
            if parent in deleted or parent in table.despawned:
                deleted[entity] = None
            elif parent is not None:
                attempt(self._link_to_parent, entity, parent)
        for entity, components in living.items():
            placed = entity in table.rows and table.handles[table.rows[entity]] is not None
            for store in self.stores:
                attempt(store.update, entity, components if placed else {})
        for entity in deleted:
            self.despawn(entity)

    def _detach_removed_transform(self, entity: int, components: Components) -> None:
        """Unbind a `Transform` that its entity no longer has. The row stays, for the entity's children."""
        row = self.transforms.rows.get(entity)
        if row is not None and self.transforms.handles[row] not in (None, components.get(Transform)):
            self.transforms.detach(row)
            esper.add_component(entity, Pivot())

    def _bind_transform(self, entity: int, components: Components) -> int | None:
        """Bind an entity's new `Transform` to a row, and return the parent entity that it asks for, or None.

        An entity with no row gets a default `Transform` if it has a component of any store.
        """
        table = self.transforms
        row = table.rows.get(entity)
        transform = components.get(Transform)
        if (
            row is None
            and transform is None
            and any(kind in components for store in self.stores for kind in store.kinds)
        ):
            transform = Transform()
            esper.add_component(entity, transform)
        if transform is None or (row is not None and table.handles[row] is transform):
            return None
        detached = transform._table
        if not isinstance(detached, DetachedTransform):
            esper.remove_component(entity, Transform)
            raise already_used(Transform, entity)
        if row is None:
            (row,) = table.add([entity], detached.local, _UNLINKED, _LEAF_SPAN)
            self.by_hand.add(entity)
        table.attach(transform, row)
        if Pivot in components:
            esper.remove_component(entity, Pivot)
        return detached.parent

    def _link_to_parent(self, entity: int, parent: int) -> None:
        if parent not in self.transforms.rows:
            raise ValueError(
                f"the parent of {self.describe(entity)}, {parent}, is not an entity with a Transform"
            )
        self.set_parent(entity, parent, keep_world=False)
