"""The table behind every `CharacterController`, and the frame that moves them all."""

import math
from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from ecs_gltf.arrays import Floats, Ints
from ecs_gltf.kernels.physics.bodies import SEEN
from ecs_gltf.kernels.physics.character.advance import Tick, move_controllers
from ecs_gltf.kernels.physics.character.tables import (
    CONTROLLER_ROW,
    MAX_PUSHES,
    ROOT_MOTION,
    VECTOR_COLUMNS,
    Controllers,
)
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.spatial.rays import HIT_COLUMNS
from ecs_gltf.physics.body_table import rows_of
from ecs_gltf.physics.character.controller import CharacterController, DetachedController
from ecs_gltf.physics.character.pushing import push_props, weigh_on_floor
from ecs_gltf.physics.simulation import LONGEST_FRAME, Simulation
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.pool import Pool
from ecs_gltf.scene.storage.row_cache import RowCache
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in

_NODES_A_CONTROLLER = 150  # The thread pool counts work in nodes.
SHORTEST_FRAME = 1e-9  # seconds: velocities over less would overflow


class ControllerTable(Store):
    """The store of `CharacterController` components."""

    kinds = (CharacterController,)

    def __init__(self, storage: Storage, simulation: Simulation) -> None:
        self._storage = storage
        self._simulation = simulation
        self._bodies = simulation.world.table
        vectors = ("f8", (VECTOR_COLUMNS,))
        self._pool = Pool(CONTROLLER_ROW, vectors, ("f4", (2, 4)), ("f8", (MAX_PUSHES, HIT_COLUMNS)), "i4")
        self.rows, self.vectors, *_ = self._pool.columns
        self.controllers: dict[int, CharacterController] = {}
        self._entities: dict[int, int] = {}  # by row
        self._changed: dict[int, None] = {}  # rows whose settings have been set
        self.lookup = RowCache(storage, self._row_of)

    def update(self, entity: int, components: Components) -> None:
        controller = components.get(CharacterController)
        if controller is not self.controllers.get(entity):
            self.release([entity])
            if controller:
                if not isinstance(controller._table, DetachedController):  # Each entity gets its own.
                    controller = substitute(components, deepcopy(controller))
                self._add(entity, controller)
        if controller:
            body = self._bodies.by_entity.get(entity)
            self.rows["body"][controller._row] = body.row if body else NONE

    def _add(self, entity: int, controller: CharacterController) -> None:
        row = self._pool.allocate()
        self.rows, self.vectors, *_ = self._pool.columns
        self.nodes[row] = self._storage.transforms.rows[entity]
        controller._bind(self, row)
        self.controllers[entity] = controller
        self._entities[row] = entity
        self._write_settings(controller)

    def retire(self, entities: Sequence[int]) -> None:
        for entity in keys_in(self.controllers, entities):
            self.rows["body"][self.controllers[entity]._row] = NONE

    def release(self, entities: Sequence[int]) -> None:
        for entity in keys_in(self.controllers, entities):
            controller = self.controllers.pop(entity)
            row = controller._row
            controller._bind(DetachedController(), 0)
            self.rows["body"][row] = self.nodes[row] = NONE
            self.rows["is_on_prop"][row] = False
            self._pool.free(row)
            self._changed.pop(row, None)
            del self._entities[row]
            self.lookup.clear()

    def _row_of(self, entity: int) -> int:
        if entity not in self.controllers:
            raise self._storage.missing(entity, CharacterController)
        return self.controllers[entity]._row

    def note_changed(self, row: int) -> None:
        self._changed[row] = None

    def floor_surface(self, row: int) -> str | None:
        floor = self._bodies.by_row.get(self.rows["floor"].item(row))
        return floor.surface if floor and floor.entity == self.rows["floor_entity"].item(row) else None

    def stand(self, controller: CharacterController, entity: int) -> None:
        """Have a controller stand on an entity's body, if it has one."""
        if floor := self._bodies.by_entity.get(entity):
            rows = rows_of([floor])
            self._bodies.catch_up(rows)
            self.rows["floor"][controller._row] = floor.row
            self.rows["floor_entity"][controller._row] = entity
            self.columns.floor_poses[controller._row] = self._bodies.columns.state[floor.row, SEEN : SEEN + 2]

    def _write_settings(self, controller: CharacterController) -> None:
        state = self.rows[controller._row]
        for name in ("radius", "height", "step_height", "max_slope"):
            state[name] = getattr(controller, name)
        state["acceleration"] = controller.acceleration or math.inf

    @property
    def columns(self) -> Controllers:
        return Controllers(*self._pool.columns[:4])

    @property
    def nodes(self) -> Ints:
        """The transform row of the controller in each row, or NONE."""
        nodes: Ints = self._pool.columns[4][: self._pool.end]
        return nodes

    def advance(self, dt: float, root_motion: Floats | None) -> None:
        """Move every controller for a frame. `root_motion` has world-space metres for each of `nodes`."""
        if not self.controllers:
            return
        dt = dt if dt >= SHORTEST_FRAME else 0.0
        self._apply_changes()
        simulation = self._simulation
        simulation.prepare()
        end = self._pool.end
        if root_motion is not None:
            self.vectors[: len(root_motion), ROOT_MOTION : ROOT_MOTION + 3] = root_motion
        broad_phase = self._bodies.broad_phase
        space = broad_phase.current(with_bones=False)
        if broad_phase.has_bare_bones:
            space = broad_phase.current(with_bones=True)
        world = simulation.world
        transforms = self._storage.transforms
        tick = Tick(min(dt, LONGEST_FRAME), math.hypot(*world.gravity), world.up, broad_phase.has_bare_bones)
        table = self.columns
        arguments = space, self._bodies.columns.state, table, transforms.hierarchy, tick
        transforms.thread_pool.share(move_controllers, arguments, end, _NODES_A_CONTROLLER * end)
        transforms.pending = True
        if dt:
            self._press(table, tick.dt)

    def _apply_changes(self) -> None:
        """Pass on the settings that have been set, to the rows and to the capsules' bodies."""
        while self._changed:
            entity = self._entities[self._changed.popitem()[0]]
            self._write_settings(self.controllers[entity])
            if entity not in self._storage.transforms.despawned:
                self._bodies.update(entity, self._storage.journal.entities[entity])

    def _press(self, table: Controllers, dt: float) -> None:
        """Queue the pushes of the few controllers that lean or stand on props."""
        rows = self.rows[: self._pool.end]
        for row in np.flatnonzero((rows["push_count"] > 0) | rows["is_on_prop"]).tolist():
            controller = self.controllers[self._entities[row]]
            if rows["body"].item(row) != NONE:
                push_props(self._simulation, table, row, controller.push_force * dt)
                weigh_on_floor(self._simulation, table, row, controller.mass, dt)
