"""The table behind every `NavAgent`."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.errors import NotFoundError
from ecs_gltf.kernels.navigation.crowd import tables
from ecs_gltf.kernels.navigation.crowd.tables import AGENT, CORNER, CORRIDOR, END, PLACE, Agents
from ecs_gltf.kernels.navigation.crowd.tracking import renumber
from ecs_gltf.kernels.navigation.funnel import corners_of
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.navigation.agent import DetachedAgent, NavAgent, blank_row, set_goals
from ecs_gltf.navigation.assembly import NavMesh
from ecs_gltf.physics.character.controller import CharacterController
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.pool import Pool
from ecs_gltf.scene.storage.row_cache import RowCache
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in, rejecting


class AgentTable(Store):
    """The store of `NavAgent` components. It must be registered after that of controllers."""

    kinds = (NavAgent,)

    def __init__(self, storage: Storage, players: PlayerTable) -> None:
        self._storage = storage
        self._players = players
        obstacles = "f8", (tables.OBSTACLE_SLOTS, tables.OBSTACLE_COLUMNS)
        self._pool = Pool(AGENT, ("f8", (tables.VECTOR_COLUMNS,)), ("i4", (CORRIDOR,)), obstacles)
        self.rows, self.vectors, *_ = self._pool.columns
        self.agents: dict[int, NavAgent] = {}  # by entity
        self._entities: dict[int, int] = {}  # by row
        self._unbound: dict[int, None] = {}  # entities whose `speed_parameter` must be looked up
        self._fed: dict[int, int] = {}  # by a player's entity: that of the agent that feeds it
        self._chased: set[int] = set()  # entities that may be goals
        self.mesh: NavMesh | None = None  # that the rows' polygons are of
        self.version = 0  # counts the agents that have come and gone
        self.lookup = RowCache(storage, self._row_of)
        players.on_parameters_moved = self._unbind_parameter

    @property
    def columns(self) -> Agents:
        return Agents(*(column[: self._pool.end] for column in self._pool.columns))

    @property
    def nodes(self) -> Ints:
        """The transform row of the agent in each row, or NONE."""
        return self.rows["node"][: self._pool.end]

    def update(self, entity: int, components: Components) -> None:
        agent = components.get(NavAgent)
        if agent is not self.agents.get(entity):
            self._remove([entity])
            if agent:
                if not isinstance(agent._table, DetachedAgent):  # Each entity gets its own.
                    agent = substitute(components, deepcopy(agent))
                self._add(entity, agent)
        if agent:
            controller = components.get(CharacterController)
            self.rows["controller"][agent._row] = controller._row if controller else NONE
            self.note_parameter(agent._row)

    def _add(self, entity: int, agent: NavAgent) -> None:
        with rejecting(entity, NavAgent):
            target_node = self.node_of(agent.goal) if isinstance(agent.goal, int) else NONE
        row = self._pool.allocate()
        self.rows, self.vectors, *_ = self._pool.columns
        agent._bind(self, row)
        self.rows["node"][row] = self._storage.transforms.rows[entity]
        self.rows["target_node"][row] = target_node
        self.agents[entity] = agent
        self._entities[row] = entity
        self.version += 1

    def retire(self, entities: Sequence[int]) -> None:
        if gone := self._chased.intersection(entities) if self._chased else None:
            self._chased -= gone
            set_goals(self, np.flatnonzero(np.isin(self.columns.rows["target"], [*gone])), None)
        for entity in keys_in(self.agents, entities):
            self._switch_off(self.agents[entity]._row)

    def release(self, entities: Sequence[int]) -> None:
        self._remove(entities)

    def _switch_off(self, row: int) -> None:
        for name in ("node", "polygon", "parameter", "target_node"):
            self.rows[name][row] = NONE
        self.version += 1

    def _remove(self, entities: Sequence[int]) -> None:
        for entity in keys_in(self.agents, entities):
            agent = self.agents.pop(entity)
            row = agent._row
            controller = self._storage.journal.entities.get(entity, {}).get(CharacterController)
            if controller and self.rows["is_driving"][row]:
                controller.walk = (0, 0, 0)
            agent._bind(DetachedAgent(), 0)
            self.rows[row] = blank_row()[0]
            self._pool.free(row)
            self._unbound.pop(entity, None)
            del self._entities[row]
            self.version += 1
            self.lookup.clear()

    def _row_of(self, entity: int) -> int:
        if entity not in self.agents:
            raise self._storage.missing(entity, NavAgent)
        return self.agents[entity]._row

    def node_of(self, entity: int) -> int:
        """Return the transform row of an entity that is to be chased."""
        self._storage.enter()
        try:
            node = self._storage.row_of(entity)
        except NotFoundError as error:
            raise NotFoundError(f"a NavAgent cannot chase it: {error}") from None
        self._chased.add(int(entity))
        return node

    def note_parameter(self, row: int) -> None:
        self.rows["parameter"][row] = NONE
        self._unbound[self._entities[row]] = None

    def _unbind_parameter(self, player: int) -> None:
        if agent := self.agents.get(self._fed.pop(player, NONE)):
            self.note_parameter(agent._row)

    def bind_parameters(self) -> None:
        """Look up the parameters that agents have been told to feed. A bad name raises, once."""
        transforms = self._storage.transforms
        while self._unbound:
            entity = self._unbound.popitem()[0]
            agent = self.agents[entity]
            if agent.speed_parameter is None or entity in transforms.despawned:
                continue
            below = (
                [entity] if self._players.player_of(entity) else transforms.subtree(transforms.rows[entity])
            )
            if owner := next(filter(self._players.player_of, below), None):
                self._bind_parameter(entity, agent, owner)

    def _bind_parameter(self, entity: int, agent: NavAgent, owner: int) -> None:
        player = self._players.player_of(owner)
        assert player is not None
        self._fed[owner] = entity
        try:
            self.rows["parameter"][agent._row] = player._parameter_place(str(agent.speed_parameter))
        except NotFoundError as error:
            raise NotFoundError(
                f"the NavAgent of {self._storage.describe(entity)} has a bad speed_parameter: {error}"
            ) from None

    def use(self, mesh: NavMesh) -> None:
        """Move the agents to a mesh, if it is a new one."""
        if mesh is not self.mesh:
            if self.mesh:
                renumber(self.columns, self.mesh.numbers_in(mesh))
            self.mesh = mesh

    def path_of(self, row: int) -> Doubles | None:
        agent = self.rows[row]
        if not (self.mesh and agent["length"] and agent["has_goal"]):
            return None
        points = self.vectors[row].reshape(-1, 3)
        ends = points[[(PLACE if agent["link"] == NONE else CORNER) // 3, END // 3]]
        corridor = self.columns.corridors[row].copy()
        corners = np.empty((2 * CORRIDOR + 1, 3))
        count = corners_of(self.mesh.tables, corridor, int(agent["length"]), ends, corners)
        return corners[:count] if agent["link"] == NONE else np.vstack([points[PLACE // 3], corners[:count]])
