"""The ANIMATION stage."""

import esper

from ecs_gltf.animation.table import PlayerTable
from ecs_gltf.physics.ragdoll_table import RagdollTable
from ecs_gltf.scene.storage import Storage


class AnimationSystem(esper.Processor):
    """Plays every player, and blends ragdolls that are getting up into the result."""

    def __init__(self, storage: Storage, players: PlayerTable, ragdolls: RagdollTable) -> None:
        self._storage, self._players, self._ragdolls = storage, players, ragdolls

    def process(self, dt: float) -> None:
        self._storage.sync()
        self._ragdolls.before_animation()
        self._players.advance(float(dt))
        self._ragdolls.after_animation(dt)
