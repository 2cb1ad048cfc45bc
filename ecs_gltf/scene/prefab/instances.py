"""The creation of prefab instances, and the lookup of entities in them."""

from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import esper
import numpy as np

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset import affine
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.physics.components import Collider
from ecs_gltf.collector import note_growth
from ecs_gltf.errors import NotFoundError, suggest
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.prefab.labels import Joint, Name
from ecs_gltf.scene.prefab.layout import Layout
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in


class Instances(Store):
    """The store that records each prefab instance's layout and entities, by root entity.

    An instance's entity ids are consecutive, its root plus each place, until its prefab is reloaded.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._layouts: dict[int, Layout] = {}  # by root entity
        self._prefabs: dict[int, object] = {}  # by root: a layout holds its prefab only weakly
        self._updates = WeakKeyDictionary[Layout, list[tuple[Store, int]]]()
        self._reloaded: dict[int, Sequence[int]] = {}  # by root: the entity at each place, or NONE
        self._locations: dict[
            int, tuple[int, int]
        ] = {}  # by entity of a reloaded instance: its root and place
        self._made: dict[int, dict[tuple[int, type], Any]] = {}  # by root: see `made_for`
        self._nested: dict[int, dict[int, int]] = {}  # by root: see `nested_in`

    def spawn(
        self,
        layout: Layout,
        local: Floats,
        parent_row: int = NONE,
        twin: int | None = None,
        ids: list[int] | None = None,
    ) -> list[int]:
        """Create an instance's entities, and return them by place: their index in `layout`, root first.

        `local` is the root's `(3, 4)` local transform. `Spawner` adds per-instance components and hooks.
        `twin` is the root of an instance of the same layout that nothing has changed yet. `ids` are free ones
        for the entities to have, in place of new ones.
        """
        storage = self._storage
        table = self._storage.transforms
        if ids is None:
            ids = storage.journal.reserve(len(layout.shared))
        elif ids != [*range(ids[0], ids[0] + len(ids))]:
            self.move_to(ids[0], layout, ids)
        rows = table.add(ids, layout.local, layout.links, layout.span)
        table.local[rows[0]] = local
        if parent_row != NONE:
            table.move(rows[0], parent_row)

        components = list(map(dict.copy, layout.shared))
        table.create_handles(rows, components)
        layout.add_meshes(components, ids)
        storage.journal.insert(ids, components, layout.members)
        self._layouts[ids[0]] = layout
        self._prefabs[ids[0]] = layout.prefab
        for store, place in self._updates_for(layout):
            if twin is None:
                store.update(ids[place], components[place])
            else:
                store.add_twin(ids[place], components[place], twin + place)
        note_growth(len(ids))
        return ids

    def _updates_for(self, layout: Layout) -> list[tuple[Store, int]]:
        """Return the `(store, place)` pairs for which a spawn of `layout` must call `Store.update`."""
        if (updates := self._updates.get(layout)) is None:
            updates = [
                (store, place) for store in self._storage.stores for place in layout.places_with(store.kinds)
            ]
            self._updates[layout] = updates
        return updates

    def despawn_all(self) -> None:
        """Despawn every spawned entity, wherever it has been reparented since."""
        table = self._storage.transforms
        for entity in [entity for entity in table.rows if entity not in self._storage.by_hand]:
            if entity not in table.despawned:
                self._storage.despawn(entity)

    def release(self, entities: Sequence[int]) -> None:
        for root in keys_in(self._layouts, entities):
            del self._layouts[root], self._prefabs[root]
            self._made.pop(root, None)
            self._nested.pop(root, None)
            self._forget_places(root)

    def _forget_places(self, root: int) -> None:
        for entity in self._reloaded.pop(root, ()):
            self._locations.pop(entity, None)

    def move_to(self, root: int, layout: Layout, entities: Sequence[int]) -> None:
        """Switch a reloaded instance to a new layout, with `entities` indexed by that layout's places."""
        self._forget_places(root)
        self._layouts[root] = layout
        self._prefabs[root] = layout.prefab
        self._reloaded[root] = entities
        self._locations.update(
            (entity, (root, place)) for place, entity in enumerate(entities) if entity != NONE
        )

    def made_for(self, root: int) -> dict[tuple[int, type], Any]:
        """Return an instance's mutable record of the components made from templates, by entity and type."""
        return self._made.setdefault(root, {})

    def nested_in(self, root: int) -> dict[int, int]:
        """Return an instance's mutable record of its nested instances' roots, by their parent entity."""
        return self._nested.setdefault(root, {})

    def layout_of(self, root: int) -> Layout:
        return self._layouts[root]

    def entities_of(self, root: int) -> Sequence[int]:
        """Return an instance's entities by place. Some may be despawned, or NONE after a reload."""
        return self._reloaded.get(root) or range(root, root + len(self._layouts[root].shared))

    def roots_of(self, prefab: object) -> list[int]:
        """Return the roots of a prefab's live instances."""
        gone = self._storage.transforms.despawned
        return [
            root for root, layout in self._layouts.items() if layout.prefab is prefab and root not in gone
        ]

    def is_root(self, entity: int) -> bool:
        return entity in self._layouts

    def model_of(self, entity: int) -> int:
        """Return the nearest instance root at or above an entity, or else the top of the entity's tree."""
        table = self._storage.transforms
        lineage = [entity, *table.entities_above(table.rows[entity])]
        return next(filter(self.is_root, lineage), lineage[-1])

    def asset_of(self, root: int) -> ModelAsset | None:
        """Return the asset of an instance, or None if `root` is not the root of an instance."""
        return self._layouts[root].asset if root in self._layouts else None

    def locate(self, entity: int) -> tuple[int, int]:
        """Return a spawned entity's instance root, which may be despawned or NONE, and its layout place."""
        table = self._storage.transforms
        root = table.entities[table.blocks[table.rows[entity]]]
        return self._locations.get(entity, (NONE if root in self._reloaded else root, entity - root))

    def maker_of(self, entity: int, component: object) -> int | None:
        """Return the root of the instance that gave an entity a component from its file, if one did."""
        root, _ = self.locate(entity)
        return root if self._made.get(root, {}).get((entity, type(component))) is component else None

    def rest_transform_of(self, entity: int) -> Floats | None:
        """Return an entity's `(3, 4)` local rest transform, or None if made by hand or its root is gone."""
        root, place = self.locate(entity)
        return self._layouts[root].local[place] if root in self._layouts else None

    def roots_made_only_of(self, entity: int) -> Iterator[int]:
        """Yield the roots of the instances that consist only of an entity's subtree, innermost first.

        The entity's own instance counts if that subtree holds all of its `Layout.contents`. An outer
        instance counts if its only content is the nested instance that was last yielded.
        """
        table = self._storage.transforms
        root, place = self.locate(entity)
        if root not in self._layouts or not place or place not in self._layouts[root].content_ancestors:
            return
        while root in table.entities_above(table.rows[entity]):
            yield root
            inner = root
            entity = table.parent_of(table.rows[inner]) or NONE
            if entity == NONE:
                return
            root, place = self.locate(entity)
            if self._nested.get(root, {}).get(entity) != inner or self._layouts[root].contents != [place]:
                return
            if entity in self._storage.meshes.meshes or esper.has_component(entity, Collider):
                return

    def rest_matrix(self, entity: int, above: int) -> Doubles:
        """Return the `(4, 4)` matrix from an entity's space to its ancestor `above`, in the rest pose.

        A node with no rest transform contributes its current local transform.
        """
        table = self._storage.transforms
        matrix = np.eye(4)
        for node in [entity, *table.entities_above(table.rows[entity])]:
            if node == above:
                break
            rest = self.rest_transform_of(node)
            position, rotation, scale = table.local[table.rows[node]] if rest is None else rest
            matrix = affine.compose(position[:3], rotation, scale[:3]) @ matrix
        return matrix

    def find_node(self, root: int, node: int) -> int:
        """Return an instance's entity for a glTF node index, or raise `NotFoundError`."""
        self._storage.row_of(root, despawned=True)
        layout = self._layouts.get(root)
        if layout is None:
            raise NotFoundError(
                f"{self._storage.describe(root)} is not the root of an instance, so it has no node numbers"
            )
        if node not in layout.places:
            raise NotFoundError(f"this instance of {layout.asset.source} has no node {node!r}")
        if not self._is_findable(entity := self.entities_of(root)[layout.places[node]], root):
            raise NotFoundError(f"node {node} of this instance of {layout.asset.source} has been despawned")
        return entity

    def find_name(self, root: int, name: str) -> int:
        """Return the instance's own node of this name, even if reparented, or else a descendant so named.

        Raise `NotFoundError` if there is neither.
        """
        row = self._storage.row_of(root, despawned=True)
        layout = self._layouts.get(root)
        if layout and name in layout.names:
            entity = self.entities_of(root)[layout.names[name]]
            if self._is_findable(entity, root) and self._name_of(entity) == name:
                return entity
        names = []
        for entity in self._findable_subtree(row, root):
            names.append(self._name_of(entity))
            if names[-1] == name:
                return entity
        raise NotFoundError(
            f"nothing below {self._storage.describe(root)} is named {name!r}. {suggest(name, names)}"
        )

    def _findable_subtree(self, row: int, root: int) -> Iterator[int]:
        return (entity for entity in self._storage.transforms.subtree(row) if self._is_findable(entity, root))

    def _is_findable(self, entity: int, root: int) -> bool:
        """Return whether a search of the instance at `root` may return `entity`."""
        # A despawned instance can be searched until the next step, just as its handles work.
        table = self._storage.transforms
        return entity in table.rows and (entity not in table.despawned or root in table.despawned)

    def _name_of(self, entity: int) -> str:
        name = esper.try_component(entity, Name)
        joint = esper.try_component(entity, Joint)
        return name or (joint.name if joint else "")
