"""The section of how bodies move, and of what touches, holds and is about to strike them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ecs_gltf.kernels.physics.bodies import CURRENT, VELOCITY
from ecs_gltf.physics.api import Physics
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.body_table import BodyTable, rows_of
from ecs_gltf.physics.constraints.connection import Connection, End
from ecs_gltf.physics.constraints.store import ConstraintStore
from ecs_gltf.physics.impulses import PendingImpulse
from ecs_gltf.physics.movers import Movers
from ecs_gltf.physics.physics_world import PhysicsWorld
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.saving.file.reader import Reader, number, numbers
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section
from ecs_gltf.saving.sections.physics_events import describe_events, resume_events

_FASTEST = 1e6  # m/s, rad/s and m/s²


class PhysicsSection(Section):
    name = "physics"
    saves = (PhysicsWorld, BodyTable, Simulation, ConstraintStore, Movers)
    derives = (Physics,)

    def __init__(self, simulation: Simulation, engine: str) -> None:
        self._simulation = simulation
        self._world = simulation.world
        self._table = simulation.world.table
        self._engine = engine

    def write(self, writer: Writer) -> Any:
        simulation = self._simulation
        living = writer.living
        bodies = self._describe_bodies(
            [self._table.by_entity[one] for one in living if one in self._table.by_entity]
        )
        connections = simulation.constraints.by_entity
        return {
            "gravity": self._world.gravity.tolist(),
            "max_awake_ragdolls": None
            if simulation.sleep.budget == simulation.usual_budget
            else simulation.sleep.budget,
            "bodies": bodies,
            "carried": {
                str(entity): solid for entity, solid in self._table.carried.items() if entity in living
            },
            "dropped": [entity for entity in self._table.dropped if entity in living],
            "movers": {
                str(entity): motion.tolist()
                for entity, motion in simulation.movers.motions.items()
                if entity in living
            },
            "constraints": {
                str(entity): _describe_connection(connections[entity])
                for entity in living
                if entity in connections
            },
            "impulses": [*map(_describe_push, simulation.impulses)],
            "forces": [*map(_describe_push, simulation.forces)],
            "contacts": [
                {"a": met.a, "b": met.b, "point": met.point.tolist(), "normal": met.normal.tolist()}
                for met in self._world.contacts.current()
            ],
            "inside": sorted(simulation.triggers.inside),
            "events": describe_events(simulation),
        }

    def _describe_bodies(self, bodies: list[Body]) -> dict[str, Any]:
        rows = rows_of(bodies)
        velocities = self._table.read(rows, VELOCITY)
        if (inside := np.isin(rows, self._world.dynamic_rows)).any():
            velocities[inside] = self._world.velocities(rows[inside])
        entries = {}
        for body, velocity in zip(bodies, velocities.tolist(), strict=True):
            entry = {
                "velocity": any(velocity) and body.dynamic and velocity,
                "rest_rotation": body.limit is not None and not body.traits and [*body.rest_rotation],
                "launched": body.launched == (body.rigid.linear_velocity, body.rigid.angular_velocity),
                "was_moved": body.was_moved,
                "falling": body.falling,
            }
            if any(entry.values()):
                entries[str(body.entity)] = {key: value for key, value in entry.items() if value}
        return entries

    def read(self, data: Any, reader: Reader) -> None:
        simulation = self._simulation
        self._world.set_gravity(numbers(data["gravity"], 3).tolist())
        if data["max_awake_ragdolls"] is not None:
            simulation.sleep.budget = int(number(data["max_awake_ragdolls"], 1))
        reader.each(data["bodies"], "/physics/bodies", self._take_body)
        reader.each(
            data["carried"],
            "/physics/carried",
            lambda one, solid: self._table.carried.update({one: bool(solid)}),
        )
        self._table.dropped = dict.fromkeys(filter(self._table.by_entity.__contains__, data["dropped"]))
        reader.each(data["movers"], "/physics/movers", self._take_mover)
        reader.each(
            data["constraints"],
            "/physics/constraints",
            lambda one, entry: self._take_connection(one, entry, reader),
        )

    def _take_body(self, entity: int, entry: Any) -> None:
        if (body := self._table.by_entity.get(entity)) is None:
            return  # Its prefab no longer gives it a collider.
        if "velocity" in entry:
            velocity = numbers(entry["velocity"], 6, least=-_FASTEST, most=_FASTEST)
            self._table.write(rows_of([body]), VELOCITY, velocity[None])
        if "rest_rotation" in entry:
            body.rest_rotation = _rotation(entry["rest_rotation"])
        if entry.get("launched"):
            body.launched = body.rigid.linear_velocity, body.rigid.angular_velocity
        body.was_moved = bool(entry.get("was_moved"))
        body.falling = bool(entry.get("falling"))

    def _take_mover(self, entity: int, entry: Any) -> None:
        if entity in self._simulation.movers.bodies:
            self._simulation.movers.motions[entity] = numbers(entry, 9)

    def _take_connection(self, entity: int, entry: Any, reader: Reader) -> None:
        constraints = self._simulation.constraints
        if (connection := constraints.by_entity.get(entity)) is None or not connection.owner:
            return
        connection.is_broken = bool(entry["broken"])
        if "ends" in entry:
            first, second = (
                End(
                    None if end["entity"] is None else reader.entity(end["entity"]),
                    numbers(end["anchor"], 3).tolist(),
                    _rotation(end["rotation"]),
                )
                for end in entry["ends"]
            )
            constraints.resume(connection, first, second, number(entry["span"], 0))

    def finish(self, data: Any, reader: Reader) -> None:
        simulation = self._simulation
        bodies = self._table.by_entity
        with reader.tolerating("/physics"):
            simulation.prepare()
        for name, waiting in (("impulses", simulation.impulses), ("forces", simulation.forces)):
            for entry in data[name]:
                point = None if entry["point"] is None else numbers(entry["point"], 3)
                struck = [bodies[entity] for entity in entry["bodies"] if entity in bodies]
                waiting.append(PendingImpulse(struck, numbers(entry["vector"], 3), point))
        for met in data["contacts"]:
            if met["a"] in bodies and met["b"] in bodies and met["a"] != met["b"]:
                place = numbers(met["point"], 3).tolist(), numbers(met["normal"], 3).tolist()
                self._world.contacts.expect(bodies[met["a"]], bodies[met["b"]], *place)
        simulation.triggers.inside = {
            (reader.entity(trigger), reader.entity(other)) for trigger, other in data["inside"]
        }
        resume_events(simulation, data["events"])

    def essence(self) -> Iterable[Any]:
        rows = self._world.dynamic_rows
        yield from (self._world.gravity, rows, self._table.data["state"][rows])
        if len(rows):
            yield from (self._table.read(rows, CURRENT), self._world.velocities(rows))
        yield from (push.impulse for push in (*self._simulation.impulses, *self._simulation.forces))

    def capture(self) -> Any:
        world = self._world
        return self._engine, None if world.is_exact else world.velocities(world.dynamic_rows)

    def restoring(self, captured: Any) -> None:
        if captured[0] != self._engine:
            raise ValueError(
                f"this snapshot is of a world on {captured[0]}, and this world is on {self._engine}: "
                "only a saved game can go from one engine to the other"
            )
        if not self._world.is_exact:
            self._world.close()

    def restored(self, captured: Any) -> None:
        if captured[1] is not None:
            self._world.start_again(captured[1])


def _rotation(data: Any) -> list[float]:
    turn = numbers(data, 4)
    if not abs(turn @ turn - 1) < 0.1:
        raise ValueError(f"{data} is not a rotation")
    return [*turn.tolist()]


def _describe_connection(connection: Connection) -> dict[str, Any]:
    entry: dict[str, Any] = {"broken": connection.is_broken}
    if connection.is_settled:
        entry["span"] = float(connection.span)
        entry["ends"] = [
            {
                "entity": end.entity,
                "anchor": [*map(float, end.anchor or ())],
                "rotation": [*map(float, end.rotation or ())],
            }
            for end in (connection.first, connection.second)
        ]
    return entry


def _describe_push(push: PendingImpulse) -> dict[str, Any]:
    point = None if push.point is None else push.point.tolist()
    return {"bodies": [body.entity for body in push.bodies], "vector": push.impulse.tolist(), "point": point}
