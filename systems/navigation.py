"""The navigation feature, whose agents move in the ANIMATION stage: after players, and before controllers."""

import esper

from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.navigation.api import NOT_BAKED, Navigation
from ecs_gltf.navigation.bulk import NavAgents
from ecs_gltf.navigation.crowd import Crowd
from ecs_gltf.navigation.markers import Markers
from ecs_gltf.navigation.table import AgentTable
from ecs_gltf.physics.body_table import BodyTable
from ecs_gltf.physics.character.table import SHORTEST_FRAME, ControllerTable
from ecs_gltf.physics.ragdoll.table import RagdollTable
from ecs_gltf.physics.simulation import LONGEST_FRAME, Simulation
from ecs_gltf.saving.sections.walking import NavigationSection
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Stage


def install(registry: Registry) -> None:
    storage = registry.storage
    players = registry[PlayerTable]
    agents = registry.add(AgentTable(storage, players))
    registry.add(NavAgents(agents))
    registry[RagdollTable].agents = agents.agents
    navigation = registry.add(
        Navigation(storage, registry[Simulation], registry.add(Markers(storage)), agents)
    )
    registry[RagdollTable].agent_footing = navigation._footing
    others = registry[BodyTable], players, registry[ControllerTable], registry[RagdollTable]
    crowd = registry.add(Crowd(agents, storage.transforms, *others))
    registry.add_section(NavigationSection(navigation, agents))
    registry.add_system(NavigationSystem(navigation, agents, crowd), Stage.ANIMATION)


class NavigationSystem(esper.Processor):
    """The system that bakes what has changed, a little in each frame, and moves each `NavAgent`."""

    def __init__(self, navigation: Navigation, agents: AgentTable, crowd: Crowd) -> None:
        self._navigation = navigation
        self._agents = agents
        self._crowd = crowd

    def process(self, dt: float) -> None:
        level = self._navigation._level
        if dt < SHORTEST_FRAME:
            return
        if level is None:
            if self._agents.agents and self._agents.columns.rows["has_goal"].any():
                raise RuntimeError(f"a NavAgent has a goal, but {NOT_BAKED}")
            return
        self._navigation._notice(level, float(dt))
        level.bake_some()
        if self._agents.agents:
            self._crowd.advance(level, min(float(dt), LONGEST_FRAME))
