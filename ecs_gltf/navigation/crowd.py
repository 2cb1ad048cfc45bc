"""The frame that moves all agents."""

import numpy as np

from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.kernels.navigation.crowd.advance import move_agents
from ecs_gltf.kernels.navigation.crowd.planning import plan_routes
from ecs_gltf.kernels.navigation.crowd.steering import Tick
from ecs_gltf.kernels.navigation.crowd.surroundings import SIGHT, fill_grid, find_obstacles
from ecs_gltf.kernels.navigation.crowd.tables import PEER, Agents, Grid
from ecs_gltf.kernels.navigation.crowd.tracking import take_root_motion, track
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.navigation.level import Level
from ecs_gltf.navigation.scenery import nearest_marked
from ecs_gltf.navigation.table import AgentTable
from ecs_gltf.physics.body_table import BodyTable
from ecs_gltf.physics.character.table import ControllerTable
from ecs_gltf.physics.ragdoll.table import RagdollTable
from ecs_gltf.scene.storage.pool import power_of_two
from ecs_gltf.scene.transform.table import TransformTable

_NODES_AN_AGENT = 60  # The thread pool counts work in nodes.
# The nodes that searches may visit in a frame. It is a count and not a time, so that runs repeat.
_BUDGET = 4000
_BUDGET_AN_AGENT = 4


class Crowd:
    """Runs the crowd's kernels, and passes between them and the features that agents work with."""

    def __init__(
        self,
        table: AgentTable,
        transforms: TransformTable,
        bodies: BodyTable,
        players: PlayerTable,
        controllers: ControllerTable,
        ragdolls: RagdollTable,
    ) -> None:
        self._table = table
        self._transforms = transforms
        self._bodies = bodies
        self._players = players
        self._controllers = controllers
        self._ragdolls = ragdolls
        self._time = 0.0
        self._turn = NONE  # the row that was last given a route

    def advance(self, level: Level, dt: float) -> None:
        table = self._table
        transforms = self._transforms
        table.use(level.mesh)
        table.bind_parameters()
        self._time += dt
        mesh = level.mesh.tables
        agents = table.columns
        tree = transforms.hierarchy
        controllers = self._controllers.columns
        count = len(agents.rows)
        self._rest_the_fallen(agents)
        if self._players.has_root_motion:
            take_root_motion(agents, tree, self._rows_by_node(), *self._players.root_motions, dt)
        transforms.thread_pool.share(
            track, (mesh, agents, tree, controllers), count, _NODES_AN_AGENT * count // 4
        )
        budget = max(_BUDGET, _BUDGET_AN_AGENT * count)
        self._turn = plan_routes(mesh, level.mesh.work, agents, level.mesh.heads, self._turn, budget)

        width = power_of_two(2 * int(count**0.5) + 4)
        size = 2 * agents.rows["room"].max() + SIGHT
        cells = np.empty(width * width + 2, np.int32), np.empty(width * width, np.int32)
        grid = Grid(np.empty(count, PEER), *cells, width, float(size))
        fill_grid(mesh, agents, grid)
        if len(obstacles := level.scenery.obstacles):
            self._bodies.catch_up(obstacles)
            find_obstacles(mesh, agents, grid, self._bodies.columns, obstacles, transforms.nodes.world)
        tick = Tick(dt, self._time, self._players.parameter_values)
        arguments = mesh, agents, grid, tree, controllers, tick
        transforms.thread_pool.share(move_agents, arguments, count, _NODES_AN_AGENT * count)
        transforms.pending = True

    def _rows_by_node(self) -> np.ndarray:
        rows = np.full(self._transforms.end + 1, NONE, np.int32)
        rows[self._table.nodes] = np.arange(len(self._table.nodes))
        rows[NONE] = NONE
        return rows

    def _rest_the_fallen(self, agents: Agents) -> None:
        agents.rows["is_resting"] = False
        if fallen := self._ragdolls.fallen:
            by_node = self._rows_by_node()
            nodes = np.array([self._transforms.rows[entity] for entity in fallen], np.int32)
            rows = by_node[nearest_marked(self._transforms, nodes, by_node != NONE)]
            agents.rows["is_resting"][rows[rows != NONE]] = True
