"""Constraints between any two bodies: their motors, their loads, and the solver effort that they need."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import rapier3d as rapier

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.constraint import AXES as AXIS_NAMES
from ecs_gltf.asset.physics.constraint import Drive
from ecs_gltf.physics.backend import TIME_STEP, BodySettings, NewConstraint
from ecs_gltf.physics.backends.rapier.aiming import aim
from ecs_gltf.physics.backends.rapier.ccd import Effort
from ecs_gltf.physics.backends.rapier.joints import insert
from ecs_gltf.physics.backends.rapier.loads import End, Gauge, wrenches
from ecs_gltf.physics.backends.rapier.parts import AXES, FIRM, UNCAPPED, Part, empty_joint, parts_of
from ecs_gltf.physics.backends.rapier.scene import Scene
from ecs_gltf.physics.backends.rapier.servos import Servo, servo_for
from ecs_gltf.physics.backends.rapier.shapes import isometry

_MODELS = {"force": rapier.MotorModel.FORCE_BASED, "acceleration": rapier.MotorModel.ACCELERATION_BASED}
# A rigid limit is pushed clear, lets go for a substep and then takes twice the load. This yields by microns.
_YIELDING = rapier.SpringCoefficients(300, 1)
# A chain stretches with its length and with the load on its lightest link, and less by the square of the
# substeps. This keeps that to about 5 mm.
_SUBSTEPS_PER_ROOT_LOAD = 0.45
# A motor turns a body about its own centre, and only then do the locks move that. So it needs as many times
# more passes as the body is harder to turn about the pivot.
_PASSES_PER_LEVERAGE = 6
_MAX_PASSES = 100
_SOFT = 0.05


@dataclass(slots=True)
class Member:
    """A body of the engine."""

    number: int
    handle: rapier.RigidBodyHandle
    settings: BodySettings
    group: int  # the first body of the tree that it was added with


@dataclass(eq=False, slots=True)
class _Connection:
    """One constraint, as several of Rapier's joints."""

    given: NewConstraint
    members: tuple[Member, Member]
    frames: tuple[rapier.Isometry3, rapier.Isometry3]
    parts: list[Part] = field(default_factory=list)
    handles: list[rapier.ImpulseJointHandle] = field(default_factory=list)
    gauges: list[Gauge] = field(default_factory=list)
    motors: Gauge | None = None
    servos: list[Servo] = field(default_factory=list)
    has_hard_drive: bool = False  # now, or at any time before
    known_load: Doubles | None = None  # over the last step if it is breakable, or as it fell asleep

    @property
    def moving(self) -> list[Member]:
        return [member for member in self.members if member.settings.mass]

    def is_in(self, awake: Collection[int]) -> bool:
        return self.given.first in awake or self.given.second in awake


class Connections:
    """The constraints that are added and removed apart from their bodies."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._all: dict[int, _Connection] = {}
        self._aimed: dict[int, _Connection] = {}
        self._breakable: dict[int, _Connection] = {}
        self.changed = False  # since `efforts`

    def add(self, constraint: NewConstraint, first: Member, second: Member) -> None:
        frames = isometry(constraint.first_frame), isometry(constraint.second_frame)
        self._all[constraint.id] = connection = _Connection(constraint, (first, second), frames)
        for part in parts_of(constraint.settings):
            if part.aimed or not part.joint.limit_axes.is_empty():
                part.joint.softness = _YIELDING
            self._insert(connection, part)
            if part.aimed:
                self._aimed[constraint.id] = connection
        if min(constraint.settings.break_force, constraint.settings.break_torque) < math.inf:
            self._breakable[constraint.id] = connection

    def _insert(self, connection: _Connection, part: Part) -> Gauge:
        first, second = connection.members
        frames = connection.frames[0], connection.given.second_frame
        handle = insert(self._scene.world.impulse_joints, part, first.handle, second.handle, *frames)
        ends = [End(member.number, _mobility(member.settings)) for member in connection.members]
        connection.parts.append(part)
        connection.handles.append(handle)
        connection.gauges.append(Gauge(self._scene, handle, *ends[:: -1 if part.swapped else 1]))
        self.changed = True
        return connection.gauges[-1]

    def remove(self, number: int) -> None:
        for handle in self._all.pop(number).handles:
            self._scene.world.impulse_joints.remove(handle)
            self._scene.forget_joint(handle)
        self._aimed.pop(number, None)
        self._breakable.pop(number, None)
        self.changed = True

    def set_drives(self, number: int, drives: Sequence[Drive]) -> None:
        connection = self._all[number]
        if connection.motors is None:
            connection.motors = self._insert(connection, Part(empty_joint(connection.given.settings.collide)))
        joint = connection.motors.data
        given = connection.given
        ends = [
            (connection.members[0].settings, given.first_frame),
            (connection.members[1].settings, given.second_frame),
        ]
        connection.servos = []
        for drive in drives:
            axis = AXES[AXIS_NAMES.index(drive.axis)]
            is_firm = drive.stiffness is None and drive.damping is None
            stiffness = 0 if drive.position is None else drive.stiffness or 0
            damping = FIRM if is_firm else drive.damping or 0
            most = UNCAPPED if drive.max_force is None else drive.max_force
            joint.set_motor_model(axis, _MODELS["acceleration" if is_firm else drive.mode])
            joint.set_motor(axis, drive.position or 0, drive.velocity, stiffness, damping)
            joint.set_motor_max_force(axis, most if stiffness or damping else 0)
            if is_firm and drive.position is not None:
                is_limited = any(
                    drive.axis[-1] in limit.axes for limit in given.settings.limits if limit._is_angular
                )
                connection.servos.append(servo_for(drive, ends, is_limited=is_limited))
                self._aimed[number] = connection
            is_sprung = drive.mode == "force" and not is_firm
            if not connection.has_hard_drive and not (is_sprung and _is_soft(connection, stiffness, damping)):
                connection.has_hard_drive = self.changed = True

    def aim(self, awake: Collection[int]) -> None:
        """Set up the limits and the drives that need it for the next step."""
        for connection in self._aimed.values():
            if connection.is_in(awake):
                first, second = (
                    self._scene.bodies[member.number].position * frame
                    for member, frame in zip(connection.members, connection.frames, strict=True)
                )
                relative = first.inverse() * second
                for part, gauge in zip(connection.parts, connection.gauges, strict=True):
                    if part.aimed:
                        aim(gauge.data, part.aimed, connection.frames, relative)
                for servo in connection.servos:
                    assert connection.motors is not None
                    servo.aim(connection.motors.data, relative)

    def watched(self, awake: Collection[int]) -> list[int]:
        """Return the constraints that may break in the next step."""
        return [number for number, connection in self._breakable.items() if connection.is_in(awake)]

    def rates(self, numbers: Iterable[int], substeps_a_second: Callable[[int], float]) -> Doubles:
        """Return the `(N, 12)` impulses a second of the last substep, for each joint of some constraints."""
        impulses = []
        scales = []
        for connection in map(self._all.__getitem__, numbers):
            impulses += [gauge.impulses() for gauge in connection.gauges]
            scales += [substeps_a_second(connection.moving[0].group)] * len(connection.gauges)
        rates: Doubles = np.array(impulses) * np.array(scales)[:, None]
        return rates

    def loads(self, numbers: Iterable[int], rates: Doubles) -> Doubles:
        """Return the `(N, 6)` forces and torques on the second bodies of constraints, from their `rates`."""
        connections = [self._all[number] for number in numbers]
        each = wrenches([gauge for connection in connections for gauge in connection.gauges], rates)
        each[[part.swapped for connection in connections for part in connection.parts]] *= -1
        counts = [len(connection.parts) for connection in connections]
        return np.add.reduceat(each, np.cumsum(counts) - counts)

    def overloaded(self, numbers: Sequence[int]) -> Iterator[tuple[int, Doubles]]:
        """Yield the breakable constraints whose remembered loads are too great, with those loads."""
        for number in numbers:
            load = self._all[number].known_load
            settings = self._all[number].given.settings
            assert load is not None
            if math.hypot(*load[:3]) > settings.break_force or math.hypot(*load[3:]) > settings.break_torque:
                yield number, load

    def of(self, bodies: Collection[int]) -> list[int]:
        """Return the constraints of some bodies that cannot break."""
        return [
            number for number, one in self._all.items() if one.is_in(bodies) and number not in self._breakable
        ]

    def remember(self, numbers: Sequence[int], rates: Doubles) -> None:
        for number, load in zip(numbers, self.loads(numbers, rates), strict=True):
            self._all[number].known_load = load

    def known_load(self, number: int, awake: Collection[int]) -> Doubles | None:
        """Return a constraint's load if it is on record, rather than in Rapier's impulses."""
        connection = self._all[number]
        return connection.known_load if number in self._breakable or not connection.is_in(awake) else None

    def given(self, number: int) -> NewConstraint:
        return self._all[number].given

    def pairs(self, without: Collection[int] = ()) -> Iterator[tuple[int, int]]:
        """Yield the groups that each constraint between two dynamic bodies joins."""
        for number, connection in self._all.items():
            if len(moving := connection.moving) == 2 and number not in without:
                yield moving[0].group, moving[1].group

    def efforts(self) -> dict[int, Effort]:
        """Return the solver effort that each group with a constraint needs."""
        self.changed = False
        holding = [one for one in self._all.values() if one.given.settings.limits or one.motors]
        labels = components((member.group for one in holding for member in one.moving), self.pairs())
        assemblies: dict[int, list[_Connection]] = {}
        for connection in holding:
            assemblies.setdefault(labels[connection.moving[0].group], []).append(connection)
        efforts: dict[int, Effort] = {}
        for assembly in assemblies.values():
            members = [member for one in assembly for member in one.moving]
            masses = [member.settings.mass for member in members]
            substeps = _SUBSTEPS_PER_ROOT_LOAD * math.sqrt((len(assembly) - 1) * sum(masses) / min(masses))
            is_breakable = any(one.given.id in self._breakable for one in assembly)
            effort = Effort(round(substeps), max(map(_passes_for, assembly)), is_breakable)
            efforts |= dict.fromkeys((member.group for member in members), effort)
        return efforts


def components(nodes: Iterable[int], pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    """Return, for some nodes and all that pairs connect them to, the first of the nodes that each reaches."""
    neighbours: dict[int, list[int]] = {}
    for first, second in pairs:
        neighbours.setdefault(first, []).append(second)
        neighbours.setdefault(second, []).append(first)
    labels: dict[int, int] = {}
    for start in nodes:
        waiting = [start]
        while waiting:
            if (node := waiting.pop()) not in labels:
                labels[node] = start
                waiting += neighbours.get(node, ())
    return labels


def _is_soft(connection: _Connection, stiffness: float, damping: float) -> bool:
    """Return whether a spring changes a body's speed so little in a step that the locks need no help."""
    lightest = min(
        min(member.settings.mass, np.linalg.eigvalsh(member.settings.inertia)[0])
        for member in connection.members
        if member.settings.inertia is not None
    )
    return bool((stiffness * TIME_STEP + damping) * TIME_STEP < _SOFT * lightest)


def _passes_for(connection: _Connection) -> int:
    """Return the solver passes that a constraint's motors and springs need besides the usual ones."""
    given = connection.given
    springs = (limit for limit in given.settings.limits if limit.stiffness is not None)
    if not connection.has_hard_drive and all(
        _is_soft(connection, one.stiffness or 0, one.damping) for one in springs
    ):
        return 0
    leverages = [
        1 + member.settings.mass * math.hypot(*frame[:3]) ** 2 / (np.trace(member.settings.inertia) / 3)
        for member, frame in zip(connection.members, (given.first_frame, given.second_frame), strict=True)
        if member.settings.inertia is not None
    ]
    return int(min(_PASSES_PER_LEVERAGE * max(leverages), _MAX_PASSES))


def _mobility(settings: BodySettings) -> Doubles:
    mobility = np.zeros((6, 6))
    if settings.inertia is not None:
        mobility[:3, :3] = np.eye(3) / settings.mass
        mobility[3:, 3:] = np.linalg.inv(settings.inertia)
    return mobility
