"""Gives each instance that has clips an `AnimationPlayer`, and keeps it playing through hot reloads."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import esper

from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.animation.runtime.rebinding import rebind
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.prefab.hooks import InstanceHooks, Reload
from ecs_gltf.scene.prefab.layout import Layout
from ecs_gltf.scene.storage.storage import Storage


class PlayerHooks(InstanceHooks):
    """The instance hooks that create a player at spawn, and rebind it at a reload."""

    def __init__(self, storage: Storage, players: PlayerTable) -> None:
        self._storage = storage
        self._players = players
        self._rigs = WeakKeyDictionary[Any, Rig]()  # by prefab

    def spawned(self, layout: Layout, entities: Sequence[int]) -> None:
        if has_player(layout):
            self._storage.add_to_spawned(entities[0], self._new_player(layout, entities), self._players)

    def reloaded(self, reload: Reload) -> None:
        table = self._storage.transforms
        player = esper.try_component(reload.root, AnimationPlayer)
        if player and player._bound_rig().asset is reload.old.asset:
            reload.stopped.extend(rebind(self._players, player, *self._rig_of(reload.new, reload.entities)))
            for entity in reload.shown.keys() & player._nodes if player.weights else ():
                if entity in table.rows and entity not in table.despawned:
                    table.local[table.rows[entity]] = reload.shown[entity]  # until the next step poses it
                    table.touch(table.rows[entity])
        elif not player and has_player(reload.new) and not has_player(reload.old):
            esper.add_component(reload.root, self._new_player(reload.new, reload.entities))

    def _new_player(self, layout: Layout, entities: Sequence[int]) -> AnimationPlayer:
        rig, nodes = self._rig_of(layout, entities)
        return AnimationPlayer.__new__(AnimationPlayer)._set_up(rig.clips, nodes, rig)

    def _rig_of(self, layout: Layout, entities: Sequence[int]) -> tuple[Rig, Sequence[int]]:
        """Return the rig that a prefab's players share, and an instance's entity for each of its nodes."""
        rig = self._rigs.get(layout.prefab)
        if rig is None or rig.asset is not layout.asset:
            rig = self._rigs[layout.prefab] = Rig(layout.asset)
        places = layout.places
        return rig, tuple([entities[places[node]] if node in places else NONE for node in rig.nodes])


def has_player(layout: Layout) -> bool:
    return bool(layout.asset.clips) and AnimationPlayer not in layout.asset.scenes[layout.scene].without
