"""The character controller feature, which moves entities at the end of the ANIMATION stage."""

import esper

from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.physics.character.table import ControllerTable
from ecs_gltf.physics.ragdoll.table import RagdollTable
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Stage


def install(registry: Registry) -> None:
    controllers = registry.add(ControllerTable(registry.storage, registry[Simulation]))
    system = ControllerSystem(registry[PlayerTable], controllers, registry[RagdollTable])
    registry.add_system(system, Stage.ANIMATION)


class ControllerSystem(esper.Processor):
    """Applies root motion, and moves each `CharacterController`, once clips have moved its platforms."""

    def __init__(self, players: PlayerTable, controllers: ControllerTable, ragdolls: RagdollTable) -> None:
        self._players = players
        self._controllers = controllers
        self._ragdolls = ragdolls

    def process(self, dt: float) -> None:
        shifts = {}
        if self._players.travelling:
            walkers = self._controllers.entities
            shifts = dict(zip(walkers, self._players.move_roots(walkers, self._ragdolls.fallen), strict=True))
        self._controllers.advance(float(dt), shifts)
