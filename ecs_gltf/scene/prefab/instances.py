"""Spawns the instances of prefabs, and finds entities in them."""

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
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.mesh.skin import Skin
from ecs_gltf.scene.prefab.labels import Joint, Name
from ecs_gltf.scene.prefab.layout import Layout
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, among


class Instances(Store):
    """An instance's entity ids are consecutive, its root plus each place, until its prefab is reloaded."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._layouts: dict[int, Layout] = {}  # by root entity
        self._prefabs: dict[int, object] = {}  # by root: a layout holds its prefab only weakly
        self._updates = WeakKeyDictionary[Layout, list[tuple[Store, int]]]()
        self._reloaded: dict[int, Sequence[int]] = {}  # by root: the entity at each place, or NONE
        self._homes: dict[int, tuple[int, int]] = {}  # by each of those entities: its root and place
        self._made: dict[int, dict[tuple[int, type], Any]] = {}  # by root
        self._nested: dict[int, dict[int, int]] = {}  # by root

    def spawn(self, layout: Layout, local: Floats, parent_row: int = NONE) -> list[int]:
        """Makes an instance whose root has the given row of `local`, and returns its entities by place."""
        storage = self._storage
        asset = layout.asset
        table = self._storage.transforms
        ids = storage.journal.reserve(len(layout.shared))
        rows = table.add(ids, layout.local, layout.links, layout.span)
        table.local[rows[0]] = local
        if parent_row != NONE:
            table.move(rows[0], parent_row)

        components = list(map(dict.copy, layout.shared))
        table.give_handles(rows, components)
        for place, mesh, weights in layout.meshes:
            components[place][Mesh] = Mesh.__new__(Mesh)._set_up(asset.meshes[mesh], weights)
        for index, places in layout.skins.items():
            joints = tuple([ids[place] for place in layout.joint_places[index]])
            skin = Skin.__new__(Skin)._set_up(joints, asset.skins[index])
            for place in places:
                components[place][Skin] = skin

        storage.journal.insert(ids, components, layout.members)
        self._layouts[ids[0]] = layout
        self._prefabs[ids[0]] = layout.prefab
        for store, place in self._updates_for(layout):
            store.update(ids[place], components[place])
        note_growth(len(ids))
        return ids

    def _updates_for(self, layout: Layout) -> list[tuple[Store, int]]:
        """Each store that has to hear of a place."""
        if (updates := self._updates.get(layout)) is None:
            updates = [
                (store, place) for store in self._storage.stores for place in layout.places_with(store.kinds)
            ]
            self._updates[layout] = updates
        return updates

    def despawn_all(self) -> None:
        """Despawns all that was ever spawned, wherever it has been moved since."""
        table = self._storage.transforms
        for entity in [entity for entity in table.rows if entity not in self._storage.by_hand]:
            if entity not in table.despawned:
                self._storage.despawn(entity)

    def release(self, entities: Sequence[int]) -> None:
        for root in among(self._layouts, entities):
            del self._layouts[root], self._prefabs[root]
            self._made.pop(root, None)
            self._nested.pop(root, None)
            self._forget_places(root)

    def _forget_places(self, root: int) -> None:
        for entity in self._reloaded.pop(root, ()):
            self._homes.pop(entity, None)

    def move_to(self, root: int, layout: Layout, entities: Sequence[int]) -> None:
        """Makes an instance one of another layout, with these entities at its places."""
        self._forget_places(root)
        self._layouts[root] = layout
        self._prefabs[root] = layout.prefab
        self._reloaded[root] = entities
        self._homes.update((entity, (root, place)) for place, entity in enumerate(entities) if entity != NONE)

    def made_for(self, root: int) -> dict[tuple[int, type], Any]:
        """By entity and type: the components made from templates."""
        return self._made.setdefault(root, {})

    def nested_in(self, root: int) -> dict[int, int]:
        """The roots of its nested prefabs, by the entity that each hangs from."""
        return self._nested.setdefault(root, {})

    def layout_of(self, root: int) -> Layout:
        return self._layouts[root]

    def entities_of(self, root: int) -> Sequence[int]:
        """By place. Some may have been despawned."""
        return self._reloaded.get(root) or range(root, root + len(self._layouts[root].shared))

    def roots_of(self, prefab: object) -> list[int]:
        gone = self._storage.transforms.despawned
        return [
            root for root, layout in self._layouts.items() if layout.prefab is prefab and root not in gone
        ]

    def is_root(self, entity: int) -> bool:
        return entity in self._layouts

    def asset_of(self, root: int) -> ModelAsset | None:
        return self._layouts[root].asset if root in self._layouts else None

    def _home_of(self, entity: int) -> tuple[int, int]:
        """Return a spawned entity's root, which may be gone, and its place in that one's layout."""
        table = self._storage.transforms
        root = table.entities[table.blocks[table.rows[entity]]]
        return self._homes.get(entity, (NONE if root in self._reloaded else root, entity - root))

    def rest_of(self, entity: int) -> Floats | None:
        """A spawned entity's row of `local` as its file has it, while its root lives."""
        root, place = self._home_of(entity)
        return self._layouts[root].local[place] if root in self._layouts else None

    def roots_that_are(self, entity: int) -> Iterator[int]:
        """Yield the root of an entity's instance, if there is nothing to see or touch in it but that entity
        and what is below it. Then do the same for each instance that is only that one, nested.
        """
        table = self._storage.transforms
        root, place = self._home_of(entity)
        if root not in self._layouts or not place or place not in self._layouts[root].enclosing:
            return
        while root in table.entities_above(table.rows[entity]):
            yield root
            if (entity := table.parent_of(table.rows[inner := root]) or NONE) == NONE:
                return
            root, place = self._home_of(entity)
            if self._nested.get(root, {}).get(entity) != inner or self._layouts[root].contents != [place]:
                return
            if entity in self._storage.meshes.meshes or esper.has_component(entity, Collider):
                return

    def rest_matrix(self, entity: int, above: int) -> Doubles:
        """From an entity's space to that of an ancestor, at rest; or as it is, if no file says."""
        table = self._storage.transforms
        matrix = np.eye(4)
        for node in [entity, *table.entities_above(table.rows[entity])]:
            if node == above:
                break
            rest = self.rest_of(node)
            position, rotation, scale = table.local[table.rows[node]] if rest is None else rest
            matrix = affine.compose(position[:3], rotation, scale[:3]) @ matrix
        return matrix

    def find_node(self, root: int, node: int) -> int:
        self._storage.row_of(root, despawned=True)
        layout = self._layouts.get(root)
        if layout is None:
            raise NotFoundError(
                f"{self._storage.describe(root)} is not the root of an instance, so it has no node numbers"
            )
        if node not in layout.places:
            raise NotFoundError(f"this instance of {layout.asset.source} has no node {node!r}")
        if not self._belongs(entity := self.entities_of(root)[layout.places[node]], root):
            raise NotFoundError(f"node {node} of this instance of {layout.asset.source} has been despawned")
        return entity

    def find_name(self, root: int, name: str) -> int:
        """The instance's own node of that name, wherever it now is; else any entity below `root`."""
        row = self._storage.row_of(root, despawned=True)
        layout = self._layouts.get(root)
        if layout and name in layout.names:
            entity = self.entities_of(root)[layout.names[name]]
            if self._belongs(entity, root) and self._name_of(entity) == name:
                return entity
        names = []
        for entity in self._below(row, root):
            names.append(self._name_of(entity))
            if names[-1] == name:
                return entity
        raise NotFoundError(
            f"nothing below {self._storage.describe(root)} is named {name!r}. {suggest(name, names)}"
        )

    def _below(self, row: int, root: int) -> Iterator[int]:
        return (entity for entity in self._storage.transforms.subtree(row) if self._belongs(entity, root))

    def _belongs(self, entity: int, root: int) -> bool:
        # A despawned instance can be searched until the next step, just as its handles work.
        table = self._storage.transforms
        return entity in table.rows and (entity not in table.despawned or root in table.despawned)

    def _name_of(self, entity: int) -> str:
        name = esper.try_component(entity, Name)
        joint = esper.try_component(entity, Joint)
        return name or (joint.name if joint else "")
