"""`PhysicsWorld`: the only caller of the engine, and the only writer of a body's state."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.asset.physics.constraint import Drive
from ecs_gltf.kernels.physics.bodies import (
    CONTROLLER,
    CURRENT,
    GHOST,
    PREVIOUS,
    SCENERY,
    SEEN,
    STATIC,
    VELOCITY,
    State,
)
from ecs_gltf.kernels.physics.posing import record
from ecs_gltf.physics.backend import (
    TIME_STEP,
    Backend,
    BodySettings,
    ConstraintSettings,
    NewBody,
    NewConstraint,
    Pair,
)
from ecs_gltf.physics.body import Articulation, Body
from ecs_gltf.physics.body_table import BodyTable, rows_of
from ecs_gltf.physics.collision.seams import Seams
from ecs_gltf.physics.constraints.connection import Connection, ConstraintBreak
from ecs_gltf.physics.constraints.table import ConstraintTable
from ecs_gltf.physics.contacts import Contacts
from ecs_gltf.physics.events import EventQueue
from ecs_gltf.physics.poses import coasted
from ecs_gltf.physics.settings import following_settings
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.storage import Storage

_Item = TypeVar("_Item")


def isolated(
    items: list[_Item], action: Callable[[list[_Item]], None], give_up: Callable[[_Item], str]
) -> list[Exception]:
    """Run `action` on a batch, halving it on failure, and return the errors of the items that fail alone.

    `give_up` is called with each such item, and returns its name for the error.
    """
    try:
        if items:
            action(items)
    except ImportError:
        raise
    except Exception as error:
        if len(items) == 1:
            error.add_note(f"The physics of {give_up(items[0])} could not be built. All else has been.")
            return [error]
        half = len(items) // 2
        return isolated(items[:half], action, give_up) + isolated(items[half:], action, give_up)
    return []


class PhysicsWorld:
    """The bodies and constraints of a world, and the engine that simulates them."""

    _derived = ("_start",)

    def __init__(
        self, storage: Storage, instances: Instances, start: Callable[[], Backend], gravity: Sequence[float]
    ) -> None:
        self.table = BodyTable(storage, instances, self._retire)
        self.constraints = ConstraintTable()
        self.contacts = Contacts()
        self.breaks = EventQueue[ConstraintBreak]()
        self.detached: dict[Connection, None] = {}  # which must find their bodies again
        self.connections: dict[Body, dict[Connection, None]] = {}  # those that are attached, by each body
        self._numbered: dict[int, Connection] = {}  # and by their number in the engine
        self.ragdolls: dict[Articulation, None] = {}  # the fallen ones
        self.lead = 0.0  # seconds that the engine is ahead of the transforms
        self.version = 0  # counts the changes of state
        self._storage = storage
        self._start = start
        self._backend: Backend | None = None
        self._seams = Seams(self.table)
        self._untrimmed: dict[Body, None] = {}  # scenery whose flush neighbours may have changed
        self._anchored: dict[Body, dict[Articulation, None]] = {}  # by anchor
        self._moving_kinematic: set[int] = set()  # rows that have a velocity in the engine
        self._disturbed = False  # Something has changed that may wake a body.
        self._unread_steps = 0  # steps since the last reading
        self._fell_asleep: list[int] = []  # in those steps
        self._rows: dict[tuple[State, ...], Ints] = {}
        self.set_gravity(gravity)

    def start(self) -> Backend:
        """Return the engine, which the first call starts."""
        if self._backend is None:
            self._backend = self._start()
            self._backend.set_gravity(self.gravity.tolist())
        return self._backend

    def close(self) -> None:
        if self._backend is not None:
            self._backend.close()
        self._backend = None

    @property
    def is_exact(self) -> bool:
        """Whether a snapshot holds all of the engine's state."""
        return self._backend is None or self._backend.is_exact

    def start_again(self, velocities: Doubles) -> None:
        """Have all that a lost engine had built anew. `velocities` are for the `dynamic_rows`."""
        self._backend = None
        rows = self.dynamic_rows
        self.table.write(rows, VELOCITY, velocities)
        bodies = map(self.table.by_row.__getitem__, rows.tolist())
        self._take_apart(dict.fromkeys(body.articulation for body in bodies if body.articulation))
        self.park([self.table.by_row[row] for row in self.rows_in(State.FOLLOWING).tolist()])

    @property
    def dynamic_rows(self) -> Ints:
        """The rows of the dynamic bodies that the engine has."""
        return self.rows_in(State.AWAKE, State.ASLEEP)

    def set_gravity(self, gravity: Sequence[float]) -> None:
        self.gravity = np.array(gravity, np.float64)
        size = np.linalg.norm(self.gravity)
        self.up = -self.gravity / size if size else np.array([0.0, 1.0, 0.0])
        if self._backend is not None:
            self._backend.set_gravity(gravity)
            self.wake(self.table.by_row[row] for row in self.rows_in(State.AWAKE, State.ASLEEP).tolist())

    def state_of(self, body: Body) -> int:
        state: int = self.table.pool.data["state"].item(body.row)
        return state

    def rows_in(self, *states: State) -> Ints:
        """Return the rows of the bodies that are in any of `states`. The array is cached: do not edit it."""
        if states not in self._rows:
            is_wanted = np.array([state in states for state in State])
            self._rows[states] = is_wanted.take(self.table.data["state"]).nonzero()[0].astype(np.int32)
        return self._rows[states]

    def _set_state(self, rows: Ints | list[int], state: State) -> None:
        column = self.table.pool.data["state"]
        changed = {state, *column[rows].tolist()}
        column[rows] = state
        self._rows = {states: known for states, known in self._rows.items() if changed.isdisjoint(states)}
        self.version += 1

    def admit(self, rows: Ints) -> None:
        """Register static and kinematic bodies as parked, until a dynamic body comes near."""
        self._set_state(rows, State.PARKED)

    def add(
        self,
        articulations: list[Articulation],
        settings: list[BodySettings],
        joints: list[ConstraintSettings],
        ignored: list[Pair],
    ) -> None:
        """Put assembled articulations into the engine, all or none. The settings follow their order."""
        table = self.table
        self.unpark([articulation.anchor for articulation in articulations if articulation.anchor])
        rows = np.concatenate([articulation.rows for articulation in articulations])
        constraints = np.concatenate([articulation.constraints for articulation in articulations])
        described = self.constraints.describe(constraints, joints)
        self._add(rows, settings, table.read(rows, CURRENT), described, ignored)
        sizes = [len(articulation.rows) for articulation in articulations]
        data = table.pool.data
        data["next"][rows] = np.roll(rows, -1)
        data["next"][rows[np.cumsum(sizes) - 1]] = -1
        data["first"][rows] = np.repeat([articulation.rows[0] for articulation in articulations], sizes)
        data["length"][rows] = np.repeat([articulation.length for articulation in articulations], sizes)
        # A ragdoll's nodes are shown where they were, and the difference from their bodies fades.
        is_ragdoll = [articulation.bodies[0].ragdoll is not None for articulation in articulations]
        data["fade"][rows] = np.repeat(is_ragdoll, sizes)
        members = [body for articulation in articulations for body in articulation.members]
        self._storage.transforms.nodes.simulated[[body.node for body in members]] = True
        self._set_state(rows_of(members), State.WELDED)
        self._set_state(rows, State.AWAKE)
        for articulation in articulations:
            for body in articulation.members:
                body.articulation = articulation
            if articulation.fallen:
                self.ragdolls[articulation] = None
            if articulation.anchor:
                self._anchored.setdefault(articulation.anchor, {})[articulation] = None

    def _add(
        self,
        rows: Ints,
        settings: list[BodySettings],
        poses: Doubles,
        constraints: Sequence[NewConstraint] = (),
        ignored: Sequence[Pair] = (),
    ) -> None:
        backend = self.start()
        motion = poses.tolist(), self.table.read(rows, VELOCITY).tolist()
        try:
            backend.add([*map(NewBody, rows.tolist(), settings, *motion)], constraints, ignored)
        except BaseException:
            backend.remove(rows.tolist())
            raise
        self._disturbed = True

    def _remove(self, bodies: list[Body]) -> None:
        for body in bodies if self.connections else ():
            for connection in list(self.connections.get(body, ())):
                self.detach(connection)
                self.detached[connection] = None
        if rows := [body.row for body in bodies if not body.welded]:
            self.start().remove(rows)
            self._moving_kinematic.difference_update(rows)
            self.contacts.detach(bodies)
            self._disturbed = True

    def withdraw(self, bodies: list[Body]) -> None:
        """Take bodies out of the simulation. All that is jointed or welded to them goes too, as stale.

        A dynamic body keeps its velocity.
        """
        if not bodies:
            return
        self._dissolve(dict.fromkeys(body.articulation for body in bodies if body.articulation))
        self.park(bodies)
        rows = rows_of(bodies)
        self.table.catch_up(rows)
        self._set_state(rows, State.ABSENT)

    def _retire(self, bodies: list[Body]) -> None:
        self.withdraw(bodies)
        self.contacts.end(bodies)
        self._set_state(rows_of(bodies), State.FREE)

    def _dissolve(self, articulations: Collection[Articulation]) -> None:
        if articulations:
            rows = np.concatenate([articulation.rows for articulation in articulations])
            self.table.write(rows, VELOCITY, self.velocities(rows))
            self._take_apart(articulations)

    def _take_apart(self, articulations: Collection[Articulation]) -> None:
        members = [body for articulation in articulations for body in articulation.members]
        self._remove(members)
        self._set_state(rows_of(members), State.ABSENT)
        props = [body.node for body in members if body.ragdoll is None]
        self._storage.transforms.nodes.simulated[props] = False
        for body in members:
            body.articulation = None
            self.table.stale[body.entity] = None
        for articulation in articulations:
            self.constraints.free(articulation.constraints)
            self.ragdolls.pop(articulation, None)
            if articulation.anchor:
                del self._anchored[articulation.anchor][articulation]
                if not self._anchored[articulation.anchor]:
                    del self._anchored[articulation.anchor]

    def attach(self, connection: Connection, bodies: list[Body], constraints: list[NewConstraint]) -> None:
        """Give the engine a connection's constraints, which get numbers here. `bodies` are their ends."""
        self.drive([body.row for body in self.unpark(bodies)], -self.lead)
        if self.table.stale:  # Putting scenery in has taken out something that hung from it.
            self.detached[connection] = None
            return
        for constraint in constraints:
            number = self.constraints.pool.allocate()
            try:
                self.start().connect(constraint._replace(id=number))
            except BaseException:
                self.constraints.pool.free(number)
                raise
            connection.numbers.append(number)
            self._numbered[number] = connection
        connection.bodies = bodies
        for body in bodies:
            self.connections.setdefault(body, {})[connection] = None
        self.wake(bodies)

    def detach(self, connection: Connection) -> None:
        """Take a connection's constraints out of the engine, if they are in, and wake its bodies."""
        self.table.fastened.pop(connection, None)
        for number in connection.numbers:
            self.start().disconnect(number)
            self.constraints.pool.free(number)
            del self._numbered[number]
        for body in connection.bodies:
            del self.connections[body][connection]
            if not self.connections[body]:
                del self.connections[body]
        self.wake(connection.bodies)
        connection.numbers = []
        connection.bodies = []

    def set_drives(self, connection: Connection, drives: Sequence[Drive]) -> None:
        self.start().set_drives(connection.numbers[0], drives)
        self.wake(connection.bodies)

    def load_of(self, connection: Connection) -> Doubles:
        return self.start().load_of(connection.numbers[0])

    def _break(self, connection: Connection, load: Doubles) -> None:
        self.detach(connection)
        self.detached[connection] = None
        connection.is_broken = True
        force = math.hypot(*load[:3])
        torque = math.hypot(*load[3:])
        self.breaks.send(ConstraintBreak(connection.entity, connection.constraint, force, torque))

    def is_anchor(self, body: Body) -> bool:
        return body in self._anchored or body in self.connections

    def park(self, bodies: list[Body]) -> None:
        """Take static and kinematic bodies out of the engine, and mark what hangs from them stale."""
        self._untrimmed.update(dict.fromkeys(self._seams.forget(bodies)))
        self._leave(bodies)

    def _leave(self, bodies: list[Body]) -> None:
        inside = self.table.pool.data["state"][rows_of(bodies)] == State.FOLLOWING
        if bodies := [body for body, is_inside in zip(bodies, inside.tolist(), strict=True) if is_inside]:
            self._dissolve([articulation for body in bodies for articulation in self._anchored.get(body, ())])
            self._remove(bodies)
            self._set_state(rows_of(bodies), State.PARKED)
            self.table.pool.data["stirred"][rows_of(bodies)] = True

    def unpark(self, bodies: list[Body]) -> list[Body]:
        """Put parked static and kinematic bodies into the engine, and return all the bodies added.

        Scenery that is there already is added again if its seams have changed.
        """
        bodies = [body for body in dict.fromkeys(bodies) if self.state_of(body) == State.PARKED]
        near = [body for body in self._untrimmed if body.present and self.state_of(body) == State.FOLLOWING]
        self._untrimmed.clear()
        if pieces := [body for body in bodies + near if body.layer == SCENERY]:
            changed = self._seams.update(pieces)
            self._leave(changed)
            bodies += changed
        if errors := isolated(bodies, self._enter, self._make_ghost):
            raise errors[0]
        return bodies

    def _enter(self, bodies: list[Body]) -> None:
        rows = rows_of(bodies)
        settings = [following_settings(body, self._seams.trimmed(body)) for body in bodies]
        self._add(rows, settings, self.table.read(rows, SEEN))
        self._set_state(rows, State.FOLLOWING)
        self.table.pool.data["calm_for"][rows] = 0

    def _make_ghost(self, body: Body) -> str:
        body.layer = self.table.pool.data["layer"][body.row] = GHOST
        return self._storage.describe(body.entity)

    def note_moves(self, moves: Ints) -> None:
        """Mark moved scenery for trimming its seams. `moves` has pairs of (row, is still moving)."""
        for row, moving in moves[self.table.pool.data["layer"][moves[:, 0]] == SCENERY].tolist():
            piece = self.table.by_row[row]
            if flush := self._seams.flush_with(piece):
                self._untrimmed.update(dict.fromkeys(flush))
            if flush or not moving:
                self._untrimmed[piece] = None

    def drive(self, rows: Iterable[int], seconds_early: float) -> None:
        """Send unparked kinematic bodies' velocities to the engine, with poses rewound `seconds_early`."""
        data = self.table.pool.data
        driven = np.array(sorted(rows), np.int32)
        driven = driven[(data["state"][driven] == State.FOLLOWING) & (data["motion"][driven] != STATIC)]
        if not len(driven):
            return
        poses = self.table.read(driven, SEEN)
        velocities = self.table.read(driven, VELOCITY)
        # A controller leans on props with its own force. Arriving at speed, it would shove any weight.
        velocities[data["traits"][driven] & CONTROLLER != 0] = 0
        self.start().drive(driven.tolist(), coasted(poses, velocities, -seconds_early), velocities)
        self._moving_kinematic.difference_update(driven.tolist())
        self._moving_kinematic.update(driven[velocities.any(axis=1)].tolist())
        self._disturbed = True
        if self._anchored or self.connections:
            anchors = [*filter(self.is_anchor, map(self.table.by_row.__getitem__, driven.tolist()))]
            self.wake(hanging.bodies[0] for anchor in anchors for hanging in self._anchored.get(anchor, ()))
            held = (connection for anchor in anchors for connection in self.connections.get(anchor, ()))
            self.wake(body for connection in held for body in connection.bodies)

    def place(self, rows: Ints, poses: Array, velocities: Array) -> None:
        """Teleport whole articulations in the engine, and wake them."""
        self.wake(map(self.table.by_row.__getitem__, rows.tolist()))
        self.start().place(rows.tolist(), poses, velocities)
        self.table.write(rows, VELOCITY, velocities)
        self.table.pool.data["speed"][rows] = np.linalg.norm(velocities[:, :3], axis=1)

    def poses(self, rows: Ints) -> Doubles:
        """Return the engine's `(N, 7)` world-space poses of dynamic bodies."""
        return self.start().poses(rows.tolist()).astype(np.float64)

    def velocities(self, rows: Ints) -> Doubles:
        """Return the `(N, 6)` linear and angular velocities of dynamic bodies, in world space."""
        return self.start().velocities(rows.tolist())

    def apply_impulses(self, rows: Sequence[int], impulses: Array) -> None:
        self.start().apply_impulses(rows, impulses)

    def set_pose_targets(self, constraints: Ints, targets: Array, torques: Array) -> None:
        self.start().set_pose_targets(constraints.tolist(), targets, torques.tolist())

    def allow_sleep(self, rows: Ints, speed: float) -> None:
        """Let the engine put bodies to sleep below a speed, or with 0, forbid that."""
        self.table.pool.data["may_sleep"][rows] = speed > 0
        self.start().allow_sleep(rows.tolist(), speed)

    def wake(self, bodies: Iterable[Body]) -> None:
        """Wake the articulations that `bodies` are in, and restart their sleep timers."""
        articulations = dict.fromkeys(body.articulation for body in bodies if body.articulation)
        if articulations:
            rows = np.concatenate([articulation.rows for articulation in articulations])
            self.start().allow_sleep(rows[self.table.pool.data["may_sleep"][rows]].tolist(), 0)
            self._note_woken(rows)

    def _note_woken(self, rows: Ints) -> None:
        data = self.table.pool.data
        data["may_sleep"][rows] = data["calm_for"][rows] = data["slow_for"][rows] = 0
        if len(asleep := rows[data["state"][rows] == State.ASLEEP]):
            self._set_state(asleep, State.AWAKE)
        for row in set(data["first"][rows].tolist()) if self.ragdolls else ():
            if articulation := self.table.by_row[row].articulation:
                articulation.stopped = False

    @property
    def needs_step(self) -> bool:
        """Whether a step could change anything."""
        stirring = self._disturbed or self._moving_kinematic
        return bool(len(self.rows_in(State.AWAKE)) or (stirring and len(self.rows_in(State.ASLEEP))))

    def step(self) -> None:
        """Step the engine once, and take in its contacts and the bodies that slept or woke."""
        events = self.start().step()
        self._disturbed = False
        self._unread_steps += 1
        self.contacts.take(events, self.table.by_row)
        if events.woken:
            self._note_woken(np.array(events.woken, np.int32))
        if events.slept:
            self._set_state(events.slept, State.ASLEEP)
            self._fell_asleep += events.slept
        for number, load in events.overloaded.items():
            self._break(self._numbered[number], load)

    def read(self) -> None:
        """Copy from the engine the poses of the bodies that have been awake since the last reading."""
        if not self._unread_steps:
            return
        table = self.table
        rows = self.rows_in(State.AWAKE)
        if self._fell_asleep:
            still = np.intersect1d(self._fell_asleep, self.rows_in(State.ASLEEP)).astype(np.int32)
            for pair in (PREVIOUS, CURRENT):
                table.write(still, pair, self.poses(still))
            table.write(still, VELOCITY, np.zeros((len(still), 6)))
            table.pool.data["speed"][still] = 0
            table.pool.data["unposed"][still] = True
        record(table.columns, rows, self.start().poses(rows.tolist()), self._unread_steps * TIME_STEP)
        self._unread_steps = 0
        self._fell_asleep = []
