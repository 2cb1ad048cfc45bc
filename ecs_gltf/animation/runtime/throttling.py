"""Decides in which steps the players that have an `UpdateRate` are posed."""

import numpy as np

from ecs_gltf.animation.runtime.player_state import PlayerState
from ecs_gltf.animation.runtime.update_rate import UpdateRate
from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.animation.update_rate import choose_updates
from ecs_gltf.scene.storage.pool import Pool
from ecs_gltf.scene.storage.storage import Storage

_GOLDEN_RATIO = 0.618034  # Its multiples spread evenly, which staggers a crowd's updates.


class UpdateThrottle:
    """The animation level of detail: it marks distant and unseen players to skip posing in some steps."""

    def __init__(self, storage: Storage, players: Pool) -> None:
        """Keep the rates in `players`, a pool with the columns PLAYER and THROTTLE."""
        self._storage = storage
        self._players = players
        self.rates: dict[int, UpdateRate] = {}  # by entity

    def set_rate(self, player: PlayerState, rate: UpdateRate | None) -> None:
        """Set a player's update rate. With None, the player is posed in every step."""
        if rate is self.rates.get(player._entity):
            return
        players, paces = self._players.columns
        players["skipped"][player._row] = False
        if rate is None:
            paces[player._row] = 0
            del self.rates[player._entity]
        else:
            rates = np.clip([rate.beyond, rate.far, rate.unseen], 1e-30, 1e30)
            paces[player._row] = *rates, player._row * _GOLDEN_RATIO % 1, 0, True
            self.rates[player._entity] = rate

    def force_update(self, player: PlayerState) -> None:
        """Have the next step pose a player, whatever its update rate."""
        if player._entity in self.rates:
            self._players.columns[1]["due"][player._row] = True

    def choose(self, viewpoint: Floats, dt: float) -> None:
        """Mark the players that skip posing in this step. Call this before they advance.

        `viewpoint` is `(5, 4)` in world space: the camera's position, then the inward unit planes of the
        frustum's sides. With no rows, every player is posed.
        """
        players, paces = self._players.columns
        meshes = self._storage.meshes
        meshes.refresh()
        nodes = self._storage.transforms.nodes
        bounds = meshes.records.columns[1]
        choose_updates(players[: self._players.end], paces, nodes, bounds, viewpoint, dt)
