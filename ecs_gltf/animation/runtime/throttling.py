"""Decides in which steps the players that have an `UpdateRate` are posed."""

import numpy as np

from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.animation.runtime.update_rate import UpdateRate
from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.animation.update_rate import choose_updates
from ecs_gltf.scene.storage.pool import Pool
from ecs_gltf.scene.storage.storage import Storage

_GOLDEN = 0.618034  # Its multiples spread evenly, and so do the steps in which a crowd is posed.


class UpdateThrottle:
    def __init__(self, storage: Storage, players: Pool) -> None:
        """`players` has the columns PLAYER and PACE."""
        self._storage = storage
        self._players = players
        self.rates: dict[int, UpdateRate] = {}  # by entity

    def set_rate(self, player: AnimationPlayer, rate: UpdateRate | None) -> None:
        if rate is self.rates.get(player._entity):
            return
        players, paces = self._players.columns
        players["skipped"][player._row] = False
        if rate is None:
            paces[player._row] = 0
            del self.rates[player._entity]
        else:
            rates = np.clip([rate.beyond, rate.far, rate.unseen], 1e-30, 1e30)
            paces[player._row] = *rates, player._row * _GOLDEN % 1, 0, True
            self.rates[player._entity] = rate

    def show_at_once(self, player: AnimationPlayer) -> None:
        """Has the next step pose it, whatever its rate."""
        if player._entity in self.rates:
            self._players.columns[1]["due"][player._row] = True

    def choose(self, eye: Floats, dt: float) -> None:
        """Before the players advance. `eye` is as `choose_updates` takes it."""
        (players, paces) = self._players.columns
        meshes = self._storage.meshes
        meshes.refresh()
        nodes = self._storage.transforms.nodes
        bounds = meshes.records.columns[1]
        choose_updates(players[: self._players.end], paces, nodes, bounds, eye, dt)
