"""The character controller feature, which moves entities at the end of the ANIMATION stage."""

import esper

from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.physics.character.bulk import Controllers
from ecs_gltf.physics.character.table import ControllerTable
from ecs_gltf.physics.ragdoll.table import RagdollTable
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.saving.sections.walking import ControllersSection
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Stage


def install(registry: Registry) -> None:
    controllers = registry.add(ControllerTable(registry.storage, registry[Simulation]))
    registry.add(Controllers(controllers))
    registry.add_section(ControllersSection(controllers))


def install_system(registry: Registry) -> None:
    """Install the system apart from the table, so that what steers controllers can come between."""
    system = ControllerSystem(registry[PlayerTable], registry[ControllerTable], registry[RagdollTable])
    registry.add_system(system, Stage.ANIMATION)


class ControllerSystem(esper.Processor):
    """The system that applies root motion and moves each `CharacterController`.

    It runs after clips have moved the platforms that characters stand on.
    """

    def __init__(self, players: PlayerTable, controllers: ControllerTable, ragdolls: RagdollTable) -> None:
        self._players = players
        self._controllers = controllers
        self._ragdolls = ragdolls

    def process(self, dt: float) -> None:
        root_motion = None
        if self._players.has_root_motion:
            root_motion = self._players.move_roots(self._controllers.nodes, self._ragdolls.fallen)
        self._controllers.advance(float(dt), root_motion)
