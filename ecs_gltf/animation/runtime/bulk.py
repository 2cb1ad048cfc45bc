"""`world.parameters`: one animation parameter of many players, as one array."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.animation.runtime.player import MAX_PARAMETER, AnimationPlayer
from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.scene.storage.row_cache import Entities, RowCache
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.values import as_rows


class AnimationParameters:
    """Bulk access to the `parameters` of many entities' `AnimationPlayer` components, by name."""

    def __init__(self, storage: Storage, players: PlayerTable) -> None:
        self._storage = storage
        self._players = players
        self._lookups: dict[str, RowCache] = {}
        self._layout = -1

    def read(self, entities: Entities, name: str) -> Doubles:
        """Return a parameter as a new array with one value for each entity."""
        places = self._places(entities, name)
        return self._players.parameter_values[places]

    def write(self, entities: Entities, name: str, values: ArrayLike) -> None:
        """Set a parameter from one of `values` for each entity, or from one for all.

        If any value is invalid, raise `ValueError` and write nothing.
        """
        places = self._places(entities, name)
        numbers = as_rows(values, len(places), None, name)
        self._players.parameter_values[places] = np.clip(numbers, -MAX_PARAMETER, MAX_PARAMETER)

    def _places(self, entities: Entities, name: str) -> Ints:
        self._storage.enter()
        if self._layout != self._players.parameter_layout:
            self._layout = self._players.parameter_layout
            self._lookups.clear()
        if name not in self._lookups:
            self._lookups[name] = RowCache(self._storage, partial(self._place, name=name))
        return self._lookups[name].rows_of(entities)

    def _place(self, entity: int, name: str) -> int:
        if (player := self._players.player_of(entity)) is None:
            raise self._storage.missing(entity, AnimationPlayer)
        return player._parameter_place(name)
