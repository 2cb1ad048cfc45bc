"""The update of a live instance from one export of its file to the next.

It is a three-way merge of the old export, the new export and the game's changes. Whatever the artist has
left alone stays as the game has it.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import esper
import numpy as np

from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.arrays import Floats
from ecs_gltf.asset.model.cameras_and_lights import Camera, Light
from ecs_gltf.errors import NotFoundError
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT
from ecs_gltf.scene.mesh import variants
from ecs_gltf.scene.mesh.appearance import Appearance
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.mesh.skin import Skin
from ecs_gltf.scene.prefab.hooks import Reload
from ecs_gltf.scene.prefab.layout import Layout
from ecs_gltf.scene.prefab.prefab import Prefab
from ecs_gltf.scene.transform.component import Transform
from ecs_gltf.spawning.matching import match_places
from ecs_gltf.spawning.merging import Exported, merge_templates, set_component
from ecs_gltf.spawning.spawner import IDENTITY_LOCAL, Spawner


def update_instance(spawner: Spawner, root: int, prefab: Prefab) -> list[str]:
    """Update an instance to its prefab's current asset, and return a message for each stopped layer."""
    old = spawner.instances.layout_of(root)
    if old.asset is prefab.asset:
        return []
    return _InstanceUpdate(spawner, root, old, _same_scene(old, prefab)).run()


def _same_scene(old: Layout, prefab: Prefab) -> Layout:
    """Return the prefab's layout for the scene that `old` was of, or else for its default scene."""
    with suppress(NotFoundError):
        if old.scene != old.asset.default_scene:
            return prefab._layout(old.asset.scenes[old.scene].name or old.scene)
    return prefab._layout(None)


class _InstanceUpdate:
    """The state of one instance's reload."""

    def __init__(self, spawner: Spawner, root: int, old: Layout, new: Layout) -> None:
        self._spawner = spawner
        self._root = root
        self._old = old
        self._new = new
        self._storage = spawner.storage
        self._table = spawner.storage.transforms
        self._old_entities = spawner.instances.entities_of(root)  # by old place
        self._old_places = match_places(old, new)  # by new place
        self._new_entities = [NONE] * len(new.shared)  # by new place
        self._made = spawner.instances.made_for(root)
        self._nested = spawner.instances.nested_in(root)
        self._stopped: list[str] = []

    def _is_alive(self, entity: int) -> bool:
        return entity in self._table.rows and entity not in self._table.despawned

    def run(self) -> list[str]:
        """Merge the new export into the instance, and return a message for each layer that had to stop."""
        self._make_entities()
        shown = self._merge_transforms()
        gone = set(filter(self._is_alive, self._old_entities)).difference(self._new_entities)
        self._remove(gone | self._with_nested(self._nested.get(entity, NONE) for entity in gone))
        self._spawner.instances.move_to(self._root, self._new, self._new_entities)
        living = [
            (place, entity) for place, entity in enumerate(self._new_entities) if self._is_alive(entity)
        ]
        for place, entity in living:
            self._merge_components(entity, self._old_places.get(place), place)
        self._merge_meshes(living)
        for place, entity in living:
            self._merge_nested(entity, self._old_places.get(place), place)
        self._storage.sync()
        for feature in self._spawner.hooks:
            feature.reloaded(
                Reload(self._root, self._old, self._new, self._new_entities, shown, self._stopped)
            )
            self._storage.sync()
        return self._stopped

    def _make_entities(self) -> None:
        """Find or create the entity for each new place, except below nodes that the game has despawned."""
        parents = self._new.links[:, PARENT].tolist()
        for place, old_place in self._old_places.items():
            self._new_entities[place] = self._old_entities[old_place]
        for place in range(len(self._new_entities)):
            if place in self._old_places:
                continue
            above = parents[place]
            while above not in self._old_places:
                above = parents[above]
            if self._is_alive(self._new_entities[above]):
                self._new_entities[place] = esper.create_entity(Transform())
        self._storage.sync()
        self._storage.by_hand.difference_update(self._new_entities)

    def _merge_transforms(self) -> dict[int, Floats]:
        """Apply the new hierarchy and local transforms, and put animated nodes in the rest pose.

        Return the local transforms that clips had given those nodes, by entity.
        """
        table = self._table
        old = self._old
        new = self._new
        moves = []
        player = esper.try_component(self._root, AnimationPlayer)
        posed = set(player._nodes) if player and player.weights else set()
        shown = {entity: table.local[table.rows[entity]].copy() for entity in filter(self._is_alive, posed)}
        for place, entity in enumerate(self._new_entities):
            if not place or not self._is_alive(entity):
                continue
            row = table.rows[entity]
            old_place = self._old_places.get(place)
            parent = self._new_entities[new.links[place, PARENT]]
            if (
                old_place is not None
                and table.parent_of(row) != self._old_entities[old.links[old_place, PARENT]]
            ):
                continue  # The game has reparented it.
            if table.parent_of(row) != parent and self._is_alive(parent):
                moves.append((entity, parent))
            changed = (
                np.ones(3, bool)
                if old_place is None or entity in posed
                else (old.local[old_place] != new.local[place]).any(axis=1)
            )
            if changed.any() and not (table.nodes.simulated[row] and entity in posed):
                table.local[row, changed] = new.local[place, changed]
                table.touch(row)
        for entity, _ in moves:  # first, so that swapping two nodes makes no cycle on the way
            self._storage.set_parent(entity, self._root, keep_world=False)
        for entity, parent in moves:
            with suppress(ValueError):  # The game has moved the new parent below it.
                self._storage.set_parent(entity, parent, keep_world=False)
        return shown

    def _with_nested(self, roots: Iterable[int]) -> set[int]:
        """Return the live entities of the instances at `roots`, and of the instances nested in them."""
        instances = self._spawner.instances
        entities = set[int]()
        for root in filter(self._is_alive, roots):
            inner = instances.nested_in(root).values()
            entities.update(filter(self._is_alive, instances.entities_of(root)), self._with_nested(inner))
        return entities

    def _remove(self, gone: set[int]) -> None:
        """Despawn entities, first moving their surviving children to the nearest surviving ancestor."""
        table = self._table
        for entity in gone:
            ancestors = table.entities_above(table.rows[entity])
            survivor = next((ancestor for ancestor in ancestors if ancestor not in gone), None)
            for child in set(table.children_of(table.rows[entity])) - gone:
                with suppress(ValueError):
                    self._storage.set_parent(child, survivor, keep_world=True)
        for entity in gone:
            self._storage.despawn(entity)

    @cached_property
    def _animated_cameras_and_lights(self) -> set[int]:
        """The old places whose light or camera is replaced by clips, and so not by the game."""
        return {
            self._old.places.get(channel.node, NONE)
            for clip in self._old.asset.clips
            for channel in clip.channels
            if channel.target.startswith(("light.", "camera."))
        }

    def _merge_components(self, entity: int, old_place: int | None, place: int) -> None:
        """Merge an entity's components other than its mesh and skin. `old_place` is None for a new node."""
        components = self._storage.journal.entities[entity]
        old = {} if old_place is None else self._old.shared[old_place]
        new = self._new.shared[place]
        for kind in old.keys() | new.keys():
            animated = (
                kind in (Light, Camera)
                and kind in components
                and old_place in self._animated_cameras_and_lights
            )
            if components.get(kind) is old.get(kind) or (animated and old.get(kind) != new.get(kind)):
                set_component(entity, kind, new.get(kind))
        merge_templates(
            entity,
            Exported.at(self._old, old_place, self._old_entities),
            Exported.at(self._new, place, self._new_entities),
            self._made,
        )
        if (appearance := components.get(Appearance)) and isinstance(appearance.material, Mapping):
            named = {material.name: material for material in self._new.asset.materials[::-1]}
            old_materials = self._old.asset.materials
            appearance.material = {
                named.get(key.name, key) if key in old_materials else key: value
                for key, value in appearance.material.items()
            }

    def _merge_meshes(self, living: Sequence[tuple[int, int]]) -> None:
        """Give each `(place, entity)` its new mesh and skin, keeping its variant.

        Morph weights are kept too, unless the file's weights have changed.
        """
        old = self._old
        new = self._new
        meshes = self._storage.meshes
        old_meshes = {place: (old.asset.meshes[mesh], weights) for place, mesh, weights in old.meshes}
        new_meshes = {place: (new.asset.meshes[mesh], weights) for place, mesh, weights in new.meshes}
        skins = dict[int, Skin]()
        old_skins = {place: old.asset.skins[index] for index, places in old.skins.items() for place in places}
        for index, places in new.skins.items():
            joints = tuple(self._new_entities[place] for place in new.joint_places[index])
            if all(map(self._is_alive, joints)):
                skins |= dict.fromkeys(places, Skin.__new__(Skin)._set_up(joints, new.asset.skins[index]))
        skinned = {place for places in new.skins.values() for place in places}
        for place, entity in living:
            mesh = meshes.meshes.get(entity)
            old_data, old_weights = old_meshes.get(self._old_places.get(place, NONE), (None, None))
            if (mesh and variants.original_of(mesh.data)) is not old_data:
                continue  # The game has swapped the mesh.
            if place in skinned and place not in skins:
                continue  # The game has despawned some of its joints.
            data, weights = new_meshes.get(place, (None, None))
            weights = mesh.weights.tolist() if mesh and weights == old_weights else weights
            variant = variants.name_of(mesh.data) if mesh else None
            set_component(entity, Mesh, data and Mesh(variants.in_variant(data, variant), weights=weights))
            old_skin = old_skins.get(self._old_places.get(place, NONE))
            live = meshes.skins.get(entity)
            if place in skins and old_skin and live and live.dual_quaternion != old_skin.dual_quaternion:
                skins[place].dual_quaternion = live.dual_quaternion
            if place in skinned or old_skin:
                set_component(entity, Skin, skins.get(place))

    def _merge_nested(self, entity: int, old_place: int | None, place: int) -> None:
        """Update, replace, add or remove the instance nested at an entity, unless the game despawned it."""
        old = self._old.nested.get(NONE if old_place is None else old_place)
        new = self._new.nested.get(place)
        instance = self._nested.get(entity)
        if instance and not self._is_alive(instance):
            return
        if instance and new and old and old.asset.source == new.asset.source:
            self._stopped += update_instance(self._spawner, instance, new)
            return
        if instance:
            self._remove(self._with_nested([self._nested.pop(entity)]))
        if new:
            (self._nested[entity],) = self._spawner.spawn(
                new._layout(None), IDENTITY_LOCAL[None], self._table.rows[entity], [()]
            )
