"""Brings a live instance from one export of its file to the next.

It is a merge of three: what the file had, what it has, and what the game has made of it. Whatever the
artist has left alone stays as the game has it.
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
from ecs_gltf.spawning.merging import Exported, merge_own, put
from ecs_gltf.spawning.spawner import IN_PLACE, Spawner


def update_instance(spawner: Spawner, root: int, prefab: Prefab) -> list[str]:
    """Returns why any playback has stopped."""
    old = spawner.instances.layout_of(root)
    return [] if old.asset is prefab.asset else _Update(spawner, root, old, _same_scene(old, prefab)).run()


def _same_scene(old: Layout, prefab: Prefab) -> Layout:
    with suppress(NotFoundError):
        if old.scene != old.asset.default_scene:
            return prefab._layout(old.asset.scenes[old.scene].name or old.scene)
    return prefab._layout(None)


class _Update:
    def __init__(self, spawner: Spawner, root: int, old: Layout, new: Layout) -> None:
        self._spawner = spawner
        self._root = root
        self._old = old
        self._new = new
        self._storage = spawner.storage
        self._table = spawner.storage.transforms
        self._was = spawner.instances.entities_of(root)
        self._pairs = match_places(old, new)
        self._now = [NONE] * len(new.shared)
        self._made = spawner.instances.made_for(root)
        self._nested = spawner.instances.nested_in(root)
        self._stopped: list[str] = []

    def _lives(self, entity: int) -> bool:
        return entity in self._table.rows and entity not in self._table.despawned

    def run(self) -> list[str]:
        self._make_entities()
        shown = self._arrange()
        gone = set(filter(self._lives, self._was)).difference(self._now)
        self._remove(gone | self._with_nested(self._nested.get(entity, NONE) for entity in gone))
        self._spawner.instances.move_to(self._root, self._new, self._now)
        living = [(place, entity) for place, entity in enumerate(self._now) if self._lives(entity)]
        for place, entity in living:
            self._merge_components(entity, self._pairs.get(place), place)
        self._merge_meshes(living)
        for place, entity in living:
            self._merge_nested(entity, self._pairs.get(place), place)
        self._storage.sync()
        for feature in self._spawner.hooks:
            feature.reloaded(Reload(self._root, self._old, self._new, self._now, shown, self._stopped))
            self._storage.sync()
        return self._stopped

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

    def _arrange(self) -> dict[int, Floats]:
        """Puts what clips have posed at rest, and returns those poses."""
        table = self._table
        old = self._old
        new = self._new
        moves = []
        player = esper.try_component(self._root, AnimationPlayer)
        posed = set(player._nodes) if player and player.weights else set()
        shown = {entity: table.local[table.rows[entity]].copy() for entity in filter(self._lives, posed)}
        for place, entity in enumerate(self._now):
            if not place or not self._lives(entity):
                continue
            row = table.rows[entity]
            before = self._pairs.get(place)
            parent = self._now[new.links[place, PARENT]]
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
        for entity, _ in moves:  # first, so that swapping two nodes makes no cycle on the way
            self._storage.set_parent(entity, self._root, keep_world=False)
        for entity, parent in moves:
            with suppress(ValueError):  # The game has put the new parent below it.
                self._storage.set_parent(entity, parent, keep_world=False)
        return shown

    def _with_nested(self, roots: Iterable[int]) -> set[int]:
        """All that their files gave these instances."""
        instances = self._spawner.instances
        entities = set[int]()
        for root in filter(self._lives, roots):
            inner = instances.nested_in(root).values()
            entities.update(filter(self._lives, instances.entities_of(root)), self._with_nested(inner))
        return entities

    def _remove(self, gone: set[int]) -> None:
        """What the game has attached to a node that is gone stays where it is."""
        table = self._table
        for entity in gone:
            keeper = next((one for one in table.entities_above(table.rows[entity]) if one not in gone), None)
            for child in set(table.children_of(table.rows[entity])) - gone:
                with suppress(ValueError):
                    self._storage.set_parent(child, keeper, keep_world=True)
        for entity in gone:
            self._storage.despawn(entity)

    @cached_property
    def _animated_optics(self) -> set[int]:
        """The places whose light or camera clips replace, which is not the game's doing."""
        channels = (channel for clip in self._old.asset.clips for channel in clip.channels)
        return {
            self._old.places.get(one.node, NONE)
            for one in channels
            if one.target.startswith(("light.", "camera."))
        }

    def _merge_components(self, entity: int, before: int | None, place: int) -> None:
        has = self._storage.journal.entities[entity]
        old = {} if before is None else self._old.shared[before]
        new = self._new.shared[place]
        for kind in old.keys() | new.keys():
            animated = kind in (Light, Camera) and kind in has and before in self._animated_optics
            if has.get(kind) is old.get(kind) or (animated and old.get(kind) != new.get(kind)):
                put(entity, kind, new.get(kind))
        merge_own(
            entity,
            Exported.at(self._old, before, self._was),
            Exported.at(self._new, place, self._now),
            self._made,
        )
        if (look := has.get(Appearance)) and isinstance(look.material, Mapping):
            named = {one.name: one for one in self._new.asset.materials[::-1]}
            known = self._old.asset.materials
            look.material = {
                named.get(key.name, key) if key in known else key: value
                for key, value in look.material.items()
            }

    def _merge_meshes(self, living: Sequence[tuple[int, int]]) -> None:
        old = self._old
        new = self._new
        meshes = self._storage.meshes
        had, has = (
            {place: (layout.asset.meshes[mesh], weights) for place, mesh, weights in layout.meshes}
            for layout in (old, new)
        )
        skins = dict[int, Skin]()
        was_skinned = {place for places in old.skins.values() for place in places}
        for index, places in new.skins.items():
            joints = tuple(self._now[place] for place in new.joint_places[index])
            if all(map(self._lives, joints)):
                skins |= dict.fromkeys(places, Skin.__new__(Skin)._set_up(joints, new.asset.skins[index]))
        skinned = {place for places in new.skins.values() for place in places}
        for place, entity in living:
            mesh = meshes.meshes.get(entity)
            before, weights_before = had.get(self._pairs.get(place, NONE), (None, None))
            # It keeps a mesh that the game has swapped in, and one whose joints the game has despawned.
            if (mesh and variants.original_of(mesh.data)) is not before or (
                place in skinned and place not in skins
            ):
                continue
            data, weights = has.get(place, (None, None))
            weights = mesh.weights.tolist() if mesh and weights == weights_before else weights
            variant = variants.name_of(mesh.data) if mesh else None
            put(entity, Mesh, data and Mesh(variants.in_variant(data, variant), weights=weights))
            if place in skinned or self._pairs.get(place) in was_skinned:
                put(entity, Skin, skins.get(place))

    def _merge_nested(self, entity: int, before: int | None, place: int) -> None:
        old = self._old.nested.get(NONE if before is None else before)
        new = self._new.nested.get(place)
        instance = self._nested.get(entity)
        if instance and not self._lives(instance):
            return
        if instance and new and old and old.asset.source == new.asset.source:
            self._stopped += update_instance(self._spawner, instance, new)
            return
        if instance:
            self._remove(self._with_nested([self._nested.pop(entity)]))
        if new:
            self._nested[entity] = self._spawner.spawn(new._layout(None), IN_PLACE, self._table.rows[entity])
