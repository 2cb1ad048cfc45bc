"""Brings a live instance from one export of its file to the next.

It is a merge of three: what the file had, what it has, and what the game has made of it. Whatever the
artist has left alone stays as the game has it.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import esper
import numpy as np

from ecs_gltf.animation.player import AnimationPlayer
from ecs_gltf.animation.rebinding import rebind
from ecs_gltf.asset.optics import Camera, Light
from ecs_gltf.errors import NotFoundError
from ecs_gltf.kernels.hierarchy import NONE, PARENT
from ecs_gltf.physics.ragdoll import Ragdoll
from ecs_gltf.scene import variants
from ecs_gltf.scene.appearance import Appearance
from ecs_gltf.scene.layout import Layout
from ecs_gltf.scene.mesh import Mesh
from ecs_gltf.scene.prefab import Prefab
from ecs_gltf.scene.skin import Skin
from ecs_gltf.scene.transform import Transform
from ecs_gltf.spawning.matching import match_places
from ecs_gltf.spawning.spawner import IN_PLACE, Spawner, copies_of, has_ragdoll


def update_instance(spawner: Spawner, root: int, prefab: Prefab) -> None:
    old = spawner.instances.layout_of(root)
    if old.asset is not prefab.asset:
        _Update(spawner, root, old, _same_scene(old, prefab)).run()


def _same_scene(old: Layout, prefab: Prefab) -> Layout:
    with suppress(NotFoundError):
        if old.scene != old.asset.default_scene:
            return prefab._layout(old.asset.scenes[old.scene].name or old.scene)
    return prefab._layout(None)


class _Update:
    def __init__(self, spawner: Spawner, root: int, old: Layout, new: Layout) -> None:
        self._spawner, self._root, self._old, self._new = spawner, root, old, new
        self._storage, self._table = spawner.storage, spawner.storage.transforms
        self._was, self._pairs = spawner.instances.entities_of(root), match_places(old, new)
        self._now = [NONE] * len(new.shared)

    def _lives(self, entity: int) -> bool:
        return entity in self._table.rows and entity not in self._table.despawned

    def run(self) -> None:
        nested = {place: self._nested_at(place) for place in self._old.nested}
        self._make_entities()
        self._arrange()
        self._remove_entities({root for root in nested.values() if root})
        self._spawner.instances.move_to(self._root, self._new, self._now)
        living = [(place, entity) for place, entity in enumerate(self._now) if self._lives(entity)]
        for place, entity in living:
            self._merge_components(entity, self._pairs.get(place), place)
        self._merge_meshes(living)
        self._merge_character()
        for place, entity in living:
            self._merge_nested(
                entity, nested.get(self._pairs.get(place, NONE)), self._pairs.get(place), place
            )
        self._storage.sync()

    def _make_entities(self) -> None:
        """A new node is left out if the game has despawned what it would hang from."""
        parents = self._new.links[:, PARENT].tolist()
        for place in range(len(self._now)):
            self._now[place] = self._was[self._pairs[place]] if place in self._pairs else NONE
        for place in (place for place in range(len(self._now)) if place not in self._pairs):
            above = parents[place]
            while above not in self._pairs:
                above = parents[above]
            if self._lives(self._now[above]):
                self._now[place] = esper.create_entity(Transform())
        self._storage.sync()
        self._storage.by_hand.difference_update(self._now)

    def _arrange(self) -> None:
        """Parents come in two passes, so that swapping two nodes makes no cycle on the way."""
        table, old, new, moves = self._table, self._old, self._new, []
        player = esper.try_component(self._root, AnimationPlayer)
        posed = set(player._nodes) if player and player.weights else set()
        for place, entity in enumerate(self._now):
            if not place or not self._lives(entity):
                continue
            row, before, parent = (
                table.rows[entity],
                self._pairs.get(place),
                self._now[new.links[place, PARENT]],
            )
            if before is not None and table.parent_of(row) != self._was[old.links[before, PARENT]]:
                continue  # The game has put it elsewhere.
            if table.parent_of(row) != parent and self._lives(parent):
                moves.append((entity, parent))
            changed = (
                np.ones(3, bool)
                if before is None or entity in posed
                else (old.local[before] != new.local[place]).any(axis=1)
            )
            if changed.any() and not (table.nodes.simulated[row] and entity in posed):
                table.local[row, changed] = new.local[place, changed]
                table.touch(row)
        for entity, _ in moves:
            self._storage.set_parent(entity, self._root, keep_world=False)
        for entity, parent in moves:
            with suppress(ValueError):  # The game has put the new parent below it.
                self._storage.set_parent(entity, parent, keep_world=False)

    def _remove_entities(self, nested: set[int]) -> None:
        """What the game has attached to a node that is gone stays where it is."""
        table, gone = self._table, set(filter(self._lives, self._was)).difference(self._now)
        for entity in gone:
            keeper = next(
                (above for above in table.entities_above(table.rows[entity]) if above not in gone), None
            )
            for child in set(table.children_of(table.rows[entity])) - gone - nested:
                with suppress(ValueError):
                    self._storage.set_parent(child, keeper, keep_world=True)
        for entity in gone:
            self._storage.despawn(entity)

    def _merge_components(self, entity: int, before: int | None, place: int) -> None:
        has = self._storage.journal.entities[entity]
        old, new = {} if before is None else self._old.shared[before], self._new.shared[place]
        for kind in old.keys() | new.keys():
            # Clips replace lights and cameras, which is not the game's doing.
            ours = has.get(kind) is old.get(kind) or (
                kind in (Light, Camera) and kind in has and old.get(kind) != new.get(kind)
            )
            if ours:
                _put(entity, kind, new.get(kind))
        old, new = (
            {type(part): part for part in (copies_of(layout, at, entities) if at is not None else ())}
            for layout, at, entities in ((self._old, before, self._was), (self._new, place, self._now))
        )
        for kind in old.keys() | new.keys():
            if (kind in has) == (kind in old) and _state(old.get(kind)) != _state(new.get(kind)):
                _put(entity, kind, new.get(kind))
        if (look := has.get(Appearance)) and isinstance(look.material, Mapping):
            named, known = (
                {one.name: one for one in self._new.asset.materials[::-1]},
                self._old.asset.materials,
            )
            look.material = {
                named.get(key.name, key) if key in known else key: value
                for key, value in look.material.items()
            }

    def _merge_meshes(self, living: Sequence[tuple[int, int]]) -> None:
        old, new, meshes = self._old, self._new, self._storage.meshes
        had, has = (
            {place: (layout.asset.meshes[mesh], weights) for place, mesh, weights in layout.meshes}
            for layout in (old, new)
        )
        shown = (
            variants.name_of(meshes.meshes[entity].data) for entity in self._was if entity in meshes.meshes
        )
        variant, skins = next(filter(None, shown), None), dict[int, Skin]()
        for index, places in new.skins.items():
            joints = tuple(self._now[place] for place in new.joint_places[index])
            if all(map(self._lives, joints)):
                skins |= dict.fromkeys(places, Skin.__new__(Skin)._set_up(joints, new.asset.skins[index]))
        skinned = {place for places in new.skins.values() for place in places}
        for place, entity in living:
            mesh, (before, weights_before) = (
                meshes.meshes.get(entity),
                had.get(self._pairs.get(place, NONE), (None, None)),
            )
            # It keeps a mesh that the game has swapped in, and one whose joints the game has despawned.
            if (mesh and variants.original_of(mesh.data)) is not before or (
                place in skinned and place not in skins
            ):
                continue
            data, weights = has.get(place, (None, None))
            weights = mesh.weights.tolist() if mesh and weights == weights_before else weights
            _put(entity, Mesh, data and Mesh(variants.in_variant(data, variant), weights=weights))
            if before or data:
                _put(entity, Skin, skins.get(place))

    def _merge_character(self) -> None:
        root, old, new = self._root, self._old, self._new
        if has_ragdoll(new) and not has_ragdoll(old) and not esper.has_component(root, Ragdoll):
            esper.add_component(root, Ragdoll())
        self._storage.sync()
        player = esper.try_component(root, AnimationPlayer)
        if player and player._bound_rig().asset is old.asset:
            rebind(self._spawner.players, player, *self._spawner.rig_of(new, self._now))
        elif not player and new.asset.clips and not old.asset.clips:
            rig, nodes = self._spawner.rig_of(new, self._now)
            esper.add_component(root, AnimationPlayer.__new__(AnimationPlayer)._set_up(rig.clips, nodes, rig))

    def _nested_at(self, place: int) -> int | None:
        instances, entity = self._spawner.instances, self._was[place]
        children = self._table.children_of(self._table.rows[entity]) if self._lives(entity) else ()
        found = (
            one
            for one in children
            if instances.is_root(one) and instances.layout_of(one).prefab is self._old.nested[place]
        )
        return next(found, None)

    def _merge_nested(self, entity: int, instance: int | None, before: int | None, place: int) -> None:
        old, new = self._old.nested.get(NONE if before is None else before), self._new.nested.get(place)
        if instance and new and old and old.asset.source == new.asset.source:
            update_instance(self._spawner, instance, new)
            return
        if instance:
            self._storage.despawn(instance)
        if new and (instance or not old):
            self._spawner.spawn(new._layout(None), IN_PLACE, self._table.rows[entity])


def _put(entity: int, kind: type, component: object) -> None:
    if component is None:
        esper.try_remove_component(entity, kind)
    else:
        esper.add_component(entity, component)


def _state(component: Any) -> str:
    """For comparing two, which may have no `==`, or arrays in them."""
    return "" if component is None else repr(component.__reduce_ex__(4)[:3])
