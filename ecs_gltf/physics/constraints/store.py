"""The store of `Constraint` components, which finds their bodies and keeps them in the engine."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

import esper
import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.components import RigidBody
from ecs_gltf.asset.physics.constraint import Constraint
from ecs_gltf.kernels.physics.bodies import BONE, CENTRE, CONTROLLER, EXTENT, SEEN
from ecs_gltf.physics.backend import ORIGIN, WORLD, ConstraintSettings, NewConstraint
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.body_table import rows_of
from ecs_gltf.physics.builder import Builder
from ecs_gltf.physics.constraints import frames
from ecs_gltf.physics.constraints.connection import Connection, End
from ecs_gltf.physics.constraints.frames import Space, world_frame
from ecs_gltf.physics.physics_world import PhysicsWorld
from ecs_gltf.physics.poses import relative
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in, rejecting

_PASS_THROUGH = ConstraintSettings(())


class ConstraintStore(Store):
    """Keeps a `Connection` for each `Constraint`, and attaches it whenever one of its ends is simulated."""

    kinds = (Constraint,)

    def __init__(
        self,
        storage: Storage,
        instances: Instances,
        world: PhysicsWorld,
        builder: Builder,
        prepare: Callable[[], None],
    ) -> None:
        """Make an empty store. `prepare` brings the whole simulation up to date."""
        self._storage = storage
        self._transforms = storage.transforms
        self._instances = instances
        self._world = world
        self._table = world.table
        self._builder = builder
        self._prepare = prepare
        self.by_entity: dict[int, Connection] = {}
        self.at_ends: dict[int, dict[Connection, None]] = {}  # by each entity that they name

    def update(self, entity: int, components: Components) -> None:
        constraint = components.get(Constraint)
        known = self.by_entity.get(entity)
        if constraint is (known and known.constraint):
            return
        self._remove([entity] if known else [])
        if constraint is None:
            return
        body = entity if constraint.body is None else int(constraint.body)
        instance = self._instances.maker_of(entity, constraint)
        other = instance if constraint.other is None else int(constraint.other)
        named = (body,) if other is None else (body, other)
        if constraint._connection is not None and not all(end in self._transforms.rows for end in named):
            return  # It has ended already, as when the world that had its bodies was closed.
        with rejecting(entity, Constraint):
            if body == other:
                raise ValueError(f"the Constraint of {self._storage.describe(entity)} joins it to itself")
            for end in named:
                self._storage.row_of(end, despawned=True)
        if constraint._connection is not None and self._is_in_use(constraint):
            constraint = substitute(components, replace(constraint))  # Each entity gets its own.
        first = End(other, constraint.other_anchor, constraint.other_rotation)
        second = End(body, constraint.anchor, constraint.rotation)
        self.by_entity[entity] = connection = Connection(
            entity, constraint, first, second, instance, self, ()
        )
        constraint._set(_bound=connection)
        self._name(connection, named)
        self._world.detached[connection] = None
        if not self._transforms.despawned.keys().isdisjoint(named):
            self._end(connection)

    def _is_in_use(self, constraint: Constraint) -> bool:
        connection = constraint._connection
        return isinstance(connection, Connection) and self.by_entity.get(connection.entity) is connection

    def _name(self, connection: Connection, entities: Iterable[int]) -> None:
        connection.named = tuple(dict.fromkeys([*connection.named, *entities]))
        for entity in connection.named:
            self.at_ends.setdefault(entity, {})[connection] = None

    def retire(self, entities: Sequence[int]) -> None:
        self._remove(keys_in(self.by_entity, entities))
        for entity in keys_in(self.at_ends, entities):
            for connection in list(self.at_ends.get(entity, ())):
                self._end(connection)

    def _remove(self, entities: list[int]) -> None:
        for entity in entities:
            self._end(self.by_entity.pop(entity))

    def _end(self, connection: Connection) -> None:
        self._release(connection)
        self._world.detached.pop(connection, None)
        connection.owner = None
        for entity in connection.named:
            del self.at_ends[entity][connection]
            if not self.at_ends[entity]:
                del self.at_ends[entity]
        connection.named = ()

    def _release(self, connection: Connection) -> None:
        self._world.detach(connection)
        stand_ins = connection.stand_ins
        connection.stand_ins = []
        self._table.remove_bodies(stand_ins)

    def note_rebuilt(self, entities: Collection[int]) -> None:
        """Have the connections that name any of `entities` find their bodies again."""
        for entity in keys_in(self.at_ends, entities):
            self._world.detached.update(self.at_ends[entity])

    def refresh(self) -> None:
        """Attach every connection that has come loose and can hold. The bodies must have been built.

        One that the engine cannot simulate stops its bodies, and raises once, after all the others.
        """
        detached = self._world.detached
        errors = []
        while detached and not self._table.stale:
            connection = next(iter(detached))
            self._release(connection)
            del detached[connection]
            try:
                if connection.is_broken:
                    self._end(connection)
                else:
                    self._attach(connection)
            except NotImplementedError as error:
                self._refuse(connection)
                name = self._storage.describe(connection.entity)
                error.add_note(f"The bodies that the Constraint of {name} joins stay where they are.")
                errors.append(error)
                self._builder.rebuild()
        if errors:
            raise errors[0]

    def _refuse(self, connection: Connection) -> None:
        self._release(connection)
        for end in (connection.first, connection.second):
            if (body := self._body_at(end)) and body.articulation:
                for member in body.articulation.members:
                    member.refused = True
                    self._table.stale[member.entity] = None

    def _attach(self, connection: Connection) -> None:
        if not all(Space(self._transforms, entity).is_usable for entity in connection.named):
            return
        if not connection.is_settled:
            self._settle(connection)
        connection.units = frames.measure_units(self._transforms, connection)
        ends = connection.first, connection.second
        bodies = [self._body_at(end) for end in ends]
        moving = [body.carrier if body and body.articulation else None for body in bodies]
        if moving[0] is moving[1]:
            return
        held = [body or self._stand_in(connection, end) for body, end in zip(moving, ends, strict=True)]
        rows = [body.row if body else WORLD for body in held]
        poses = [self._frame_on(body, end) for body, end in zip(held, ends, strict=True)]
        constraints = [NewConstraint(0, frames.settings_of(connection), *rows, *poses)]  # type: ignore[arg-type]
        passed = []
        if not connection.constraint.collide and not all(moving):
            fixed = moving.index(None)
            passed = self._pieces_at(ends[fixed])
            constraints += [
                NewConstraint(0, _PASS_THROUGH, b.row, rows[1 - fixed], ORIGIN, ORIGIN) for b in passed
            ]
        self._world.attach(connection, [*filter(None, held), *passed], constraints)
        self.send_drives(connection)
        self._note_if_fastened(connection, [body for body in held if body and body.dynamic])

    def _note_if_fastened(self, connection: Connection, loose: list[Body]) -> None:
        """Tell navigation of a dynamic body that a connection holds still, such as a locked door."""
        if connection.numbers and len(loose) == 1 and not connection.constraint._free_axes:
            ends = [end.entity for end in (connection.first, connection.second) if end.entity]
            if not any(body.traits & (BONE | CONTROLLER) for body in self._table.bodies_of(ends)):
                self._table.fastened[connection] = loose[0].row

    def _settle(self, connection: Connection) -> None:
        """Complete a connection's ends from the present poses, and move them from roots to bodies."""
        transforms = self._transforms
        first = connection.first
        pose = world_frame(transforms, connection.second)
        taken = Space(transforms, first.entity).end_at(first.entity, pose)
        first.anchor = first.anchor or taken.anchor
        first.rotation = first.rotation or taken.rotation
        scale = frames.measure_units(transforms, connection)[1]
        connection.span = math.dist(pose[:3], world_frame(transforms, first)[:3]) / scale
        connection.second = self._off_root(connection.second)
        if connection.instance is None or first.entity != connection.instance:
            connection.first = self._off_root(first)
        ends = connection.first.entity, connection.second.entity
        self._name(connection, (entity for entity in ends if entity is not None))
        connection.is_settled = True

    def resume(self, connection: Connection, first: End, second: End, span: float) -> None:
        """Give a new connection the ends that it had settled on in a saved game, if they still exist."""
        ends = [end.entity for end in (first, second) if end.entity is not None]
        if all(entity in self._transforms.rows for entity in ends):
            connection.first = first
            connection.second = second
            connection.span = span
            connection.is_settled = True
            self._name(connection, ends)

    def _off_root(self, end: End) -> End:
        """Return an end on an instance's root as the same frame on the nearest body below, if it has one."""
        known = self._table.by_entity
        if end.entity is None or not self._instances.is_root(end.entity) or end.entity in known:
            return end
        below = (known.get(entity) for entity in self._transforms.subtree(self._transforms.rows[end.entity]))
        if not (bodies := [body for body in below if body and body.present]):
            return end
        pose = world_frame(self._transforms, end)
        marks = self._table.columns.marks[rows_of(bodies), :, :3]
        offsets = abs(marks[:, CENTRE] - pose[:3])
        gaps = np.linalg.norm(np.maximum(offsets - marks[:, EXTENT], 0), axis=1)
        nearest = bodies[np.lexsort((np.linalg.norm(offsets, axis=1), gaps))[0]].entity
        return Space(self._transforms, nearest).end_at(nearest, pose)

    def _lineage(self, end: End) -> list[int]:
        if end.entity is None:
            return []
        return [end.entity, *self._transforms.entities_above(self._transforms.rows[end.entity])]

    def _body_at(self, end: End) -> Body | None:
        """Return the nearest body at or above an end."""
        for entity in self._lineage(end):
            body = self._table.by_entity.get(entity) or self._table.props.get(entity)
            if body and body.present:
                return body
        return None

    def _pieces_at(self, end: End) -> list[Body]:
        """Return the solid bodies that make up what a static or kinematic end is part of."""
        entities: Sequence[int] = ()
        for entity in self._lineage(end):
            rigid = esper.try_component(entity, RigidBody)
            if rigid and rigid.independent:
                entities = self._transforms.subtree(self._transforms.rows[entity])
                break
            if entity in self._table.by_entity:
                entities = [entity]
                break
        bodies = self._table.bodies_of(entities)
        return [body for body in bodies if body.present and not body.dynamic and not body.is_trigger]

    def _stand_in(self, connection: Connection, end: End) -> Body | None:
        """Return a new shapeless body that follows an end's node, or None for the world."""
        if end.entity is None:
            return None
        connection.stand_ins.append(body := self._builder.build_stand_in(end.entity))
        return body

    def _frame_on(self, body: Body | None, end: End) -> list[float]:
        pose = world_frame(self._transforms, end)
        local: list[float] = (
            relative(self._table.read(rows_of([body]), SEEN)[0], pose) if body else pose
        ).tolist()
        return local

    def is_active(self, connection: Connection) -> bool:
        self._bring_up_to_date()
        return bool(connection.numbers)

    def load_of(self, connection: Connection) -> Doubles:
        self._bring_up_to_date()
        return self._world.load_of(connection) if connection.numbers else np.zeros(6)

    def displacement_of(self, connection: Connection) -> Doubles:
        self._bring_up_to_date()
        is_known = connection.is_settled and connection.owner
        return frames.displacement(self._transforms, connection) if is_known else np.zeros(6)

    def send_drives(self, connection: Connection) -> None:
        if connection.numbers and connection.constraint.drives:
            self._world.set_drives(connection, frames.drives_of(connection))

    def _bring_up_to_date(self) -> None:
        self._storage.enter()
        self._prepare()
