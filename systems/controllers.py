"""The end of the ANIMATION stage."""

import esper

from ecs_gltf.animation.table import PlayerTable
from ecs_gltf.physics.character.table import ControllerTable
from ecs_gltf.physics.ragdoll.table import RagdollTable


class ControllerSystem(esper.Processor):
    """Applies root motion, and moves each `CharacterController`, once clips have moved its platforms."""

    def __init__(self, players: PlayerTable, controllers: ControllerTable, ragdolls: RagdollTable) -> None:
        self._players, self._controllers, self._ragdolls = players, controllers, ragdolls

    def process(self, dt: float) -> None:
        shifts = {}
        if self._players.travelling:
            walkers = self._controllers.entities
            shifts = dict(zip(walkers, self._players.move_roots(walkers, self._ragdolls.fallen), strict=True))
        self._controllers.advance(float(dt), shifts)
