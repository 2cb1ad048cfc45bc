"""`world.physics`: what game code asks of the simulation."""

from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

import esper
import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset import affine
from ecs_gltf.errors import NotFoundError
from ecs_gltf.kernels.physics.bodies import VELOCITY, State
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.physics import impulses
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.body_table import rows_of
from ecs_gltf.physics.character.controller import CharacterController
from ecs_gltf.physics.constraints.connection import ConstraintBreak
from ecs_gltf.physics.contacts import Contact
from ecs_gltf.physics.events import EventQueue
from ecs_gltf.physics.impulses import PendingImpulse
from ecs_gltf.physics.query_api import PhysicsQueries
from ecs_gltf.physics.ragdoll.component import Ragdoll
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.physics.triggers import TriggerEvent
from ecs_gltf.scene.storage.row_cache import Entities, RowCache
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.values import as_number, as_rotation, as_vector, snapshot

_Event = TypeVar("_Event")


class Physics(PhysicsQueries):
    """Forces, velocities, queries and events of a world's bodies.

    Everything is in world space, and sees every spawn, despawn and move so far, with no step needed.

    An entity with no collider, such as an instance's root, stands for the bodies below it, or with none
    below, for the body above. Static and kinematic bodies do not respond to being pushed. Queries pass
    through triggers, and through the entities in `ignore` and all below them; with a `mask`, they see only
    the collision groups that it names.
    """

    __slots__ = ("_engine", "_moving", "_moving_version")

    def __init__(self, storage: Storage, simulation: Simulation, engine: str) -> None:
        super().__init__(storage, simulation)
        self._moving = RowCache(storage, self._sole_body_of)
        self._moving_version = -1
        self._engine = engine

    @property
    def engine(self) -> str:
        """The name of the engine in use: "rapier" or "bullet"."""
        return self._engine

    @property
    def gravity(self) -> Floats:
        """The acceleration of gravity in m/s². Setting it to something new wakes every body."""
        return snapshot(self._world.gravity.astype(np.float32))

    @gravity.setter
    def gravity(self, gravity: ArrayLike) -> None:
        down = as_vector(gravity, 3, "gravity")
        self._storage.enter()
        if not np.array_equal(np.array(down, np.float32), self.gravity):
            self._world.set_gravity(down)

    @property
    def max_awake_ragdolls(self) -> int:
        """The most ragdolls to keep awake. The default suits the engine.

        Beyond this many, ragdolls that have landed sleep until there is room.
        """
        return self._simulation.sleep.budget

    @max_awake_ragdolls.setter
    def max_awake_ragdolls(self, count: int) -> None:
        self._simulation.sleep.budget = int(as_number(count, "max_awake_ragdolls", 1))

    @property
    def contacts(self) -> list[Contact]:
        """The contacts begun or ended in the last PHYSICS stage; in a FIXED system, since it last ran."""
        return self._read(self._world.contacts.events)

    @property
    def triggers(self) -> list[TriggerEvent]:
        """The trigger entries and exits of the last PHYSICS stage; in a FIXED system, since it last ran."""
        return self._read(self._simulation.triggers.events)

    @property
    def breaks(self) -> list[ConstraintBreak]:
        """The constraints that broke in the last PHYSICS stage; in a FIXED system, since it last ran."""
        return self._read(self._world.breaks)

    def _read(self, queue: EventQueue[_Event]) -> list[_Event]:
        return list(queue.of_step if self._simulation.in_fixed else queue.of_frame)

    def apply_impulse(self, entity: int, impulse: ArrayLike, point: ArrayLike | None = None) -> None:
        """Apply `impulse` (N·s) to a body in the next step, at `point` or at its centre of mass.

        Of several bodies, the one nearest `point` takes it all. With no `point`, they share it by mass.
        """
        self._simulation.impulses.append(self._pending(entity, as_vector(impulse, 3, "impulse"), point))

    def apply_force(self, entity: int, force: ArrayLike, point: ArrayLike | None = None) -> None:
        """Apply `force` (N) as `apply_impulse` does, for this frame, or in a FIXED system, this step."""
        self._simulation.forces.append(self._pending(entity, as_vector(force, 3, "force"), point))

    def velocity(self, entity: int) -> Doubles:
        """Return the velocity of the centre of mass, in m/s. Impulses count from the next step."""
        return impulses.velocity_of(self._world, self._prepared(entity))[:3]

    def velocities(self, entities: Entities) -> Doubles:
        """Return the `velocity` of each of some entities, as an `(N, 3)` array."""
        self._storage.enter()
        self._simulation.prepare()
        world = self._world
        if self._moving_version != world.table.broad_phase.revision:
            self._moving_version = world.table.broad_phase.revision
            self._moving.clear()
        rows = self._moving.rows_of(entities)
        result = np.zeros((len(rows), 3))
        states = np.where(rows == NONE, State.FREE, world.table.pool.data["state"][rows])
        if len(awake := np.flatnonzero(states == State.AWAKE)):
            result[awake] = world.velocities(rows[awake])[:, :3]
        following = np.flatnonzero((states == State.PARKED) | (states == State.FOLLOWING))
        result[following] = world.table.read(rows[following], VELOCITY)[:, :3]
        for index in np.flatnonzero(rows == NONE).tolist():
            result[index] = self.velocity(entities[index])
        return result

    def _sole_body_of(self, entity: int) -> int:
        """Return the row of the body whose velocity is an entity's, or NONE if there is not just one."""
        bodies = self._bodies_for(entity)
        rows = {body.carrier.row for body in bodies if body.articulation}
        rows = rows or {body.row for body in islice((body for body in bodies if body.present), 1)}
        return rows.pop() if len(rows) == 1 else NONE

    def angular_velocity(self, entity: int) -> Doubles:
        """Return the angular velocity as an axis times rad/s. Of several bodies, it is the first's."""
        return impulses.velocity_of(self._world, self._prepared(entity))[3:]

    def set_velocity(
        self, entity: int, linear: ArrayLike | None = None, angular: ArrayLike | None = None
    ) -> None:
        """Set the linear (m/s) or angular (rad/s) velocity, or both, of a body and all jointed to it."""
        parts = (("linear", linear), ("angular", angular))
        given = [None if part is None else np.array(as_vector(part, 3, name)) for name, part in parts]
        impulses.set_velocity(self._world, self._prepared(entity), *given)

    def teleport(self, entity: int, position: ArrayLike, rotation: ArrayLike | None = None) -> None:
        """Move an entity at once, stop the bodies at and below it, and drop their pending pushes.

        For a fallen ragdoll, it is `Ragdoll.position` that goes to `position`.
        """
        place = np.array(as_vector(position, 3, "position"))
        facing = None if rotation is None else quat.to_matrix(as_rotation(rotation))
        self._storage.enter()
        transforms = self._storage.transforms
        table = self._world.table
        row = self._storage.row_of(entity)
        self._simulation.prepare()
        self._simulation.repose()
        matrix = transforms.world_of(row).astype(np.float64)
        ragdoll = esper.try_component(entity, Ragdoll)
        anchor = ragdoll.position if ragdoll and ragdoll.active else matrix[:3, 3]
        move = np.eye(4)
        move[:3, :3] = np.eye(3) if facing is None else facing @ quat.to_matrix(affine.decompose(matrix)[1]).T
        move[:3, 3] = place - move[:3, :3] @ anchor
        # The node of a prop takes its root along.
        body = table.by_entity.get(entity)
        moved = table.pool.data["driven"].item(body.row) if body and body.articulation else row
        transforms.place(moved, move @ transforms.world_of(moved))

        below = transforms.subtree(moved)
        bodies = [table.by_entity[other] for other in below if other in table.by_entity]
        self._world.withdraw(bodies)
        table.write(rows_of(bodies), VELOCITY, np.zeros((len(bodies), 6)))
        table.stale[below[0]] = None
        for body in bodies:
            body.falling = False
            if controller := esper.try_component(body.entity, CharacterController):
                controller._stop()
        for waiting in (self._simulation.impulses, self._simulation.forces):
            waiting[:] = [pending for pending in waiting if not set(pending.bodies).intersection(bodies)]
        transforms.propagate()
        self._simulation.prepare()

    def _pending(self, entity: int, amount: list[float], point: ArrayLike | None) -> PendingImpulse:
        at = None if point is None else np.array(as_vector(point, 3, "point"))
        return PendingImpulse(self._bodies_for(entity), np.array(amount), at)

    def _prepared(self, entity: int) -> list[Body]:
        bodies = self._bodies_for(entity)
        self._simulation.prepare()
        return bodies

    def _bodies_for(self, entity: int) -> list[Body]:
        """Return the bodies that an entity stands for: its own, those below it, or the nearest above."""
        self._storage.enter()
        table = self._storage.transforms
        known = self._world.table.by_entity
        row = self._storage.row_of(entity, despawned=True)
        if entity in table.despawned:
            return []
        if entity in known and _has_substance(known[entity]) and not esper.has_component(entity, Ragdoll):
            return [known[entity]]

        def solid_bodies(entities: Iterable[int]) -> list[Body]:
            return [known[other] for other in entities if other in known and _has_substance(known[other])]

        below = solid_bodies(table.subtree(row))
        above = solid_bodies(table.entities_above(row))
        if not below and not above:
            raise NotFoundError(
                f"{self._storage.describe(entity)} has no solid Collider, nor has anything above or below it"
            )
        return below or above[:1]


def _has_substance(body: Body) -> bool:
    return bool(body.collider or body.rigid.independent)
