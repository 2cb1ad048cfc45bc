"""Builds and drives a constraint as Rapier impulse joints."""

import math
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import rapier3d as rapier
from rapier3d import JointAxesMask as Axes
from rapier3d import JointAxis as Axis

from ecs_gltf.physics.backend import (
    DRIVE_GAIN,
    FREE,
    LOCKED,
    TIME_STEP,
    ConstraintSettings,
    NewConstraint,
    Vector,
)
from ecs_gltf.physics.backends.rapier.shapes import isometry

_AXES = Axis.LIN_X, Axis.LIN_Y, Axis.LIN_Z, Axis.ANG_X, Axis.ANG_Y, Axis.ANG_Z
_MASKS = Axes.LIN_X, Axes.LIN_Y, Axes.LIN_Z, Axes.ANG_X, Axes.ANG_Y, Axes.ANG_Z
_FRAMES = ("local_frame1", "local_frame2"), ("local_frame2", "local_frame1")
_FIRM = 1e6  # a motor's damping: so much that only its torque bounds it
_STIFF = _FIRM * DRIVE_GAIN / TIME_STEP


def _empty() -> rapier.GenericJoint:
    return rapier.GenericJoint.builder(Axes.empty()).contacts_enabled(False).build()


# A joint that holds nothing is the way to have two bodies pass through each other.
NO_CONTACT = _empty()


@dataclass(slots=True)
class _Part:
    """One of a constraint's joints, as it was last added."""

    joint: rapier.GenericJoint
    turn: rapier.Isometry3 | None  # of the first body's frame
    swapped: bool = False  # whether the second body comes first
    second_frame: Vector = ()  # Setting a frame is slow, and instances have the same one here.
    gravity: float = math.nan


_parts = WeakKeyDictionary[ConstraintSettings, list[_Part]]()


class Joint:
    """One constraint in Rapier, with the motors that give it friction and drive."""

    __slots__ = ("_base", "_motor", "_settings", "_torque")

    def __init__(
        self,
        joints: rapier.ImpulseJointSet,
        first: rapier.RigidBodyHandle,
        second: rapier.RigidBodyHandle,
        constraint: NewConstraint,
        gravity: float,
    ) -> None:
        _, settings, _, _, first_frame, second_frame = constraint
        self._settings = settings
        self._base = base = isometry(first_frame)
        self._torque = 0.0
        parts = _parts.get(settings) or _parts.setdefault(settings, _parts_of(settings))
        if parts[0].gravity != gravity:
            parts[0].gravity = gravity
            self._motor = parts[0].joint
            self.set_gravity(gravity)
        for part in parts:
            joint = part.joint
            outer, inner = _FRAMES[part.swapped]
            setattr(joint, outer, base if part.turn is None else base * part.turn)
            if part.second_frame != second_frame:
                part.second_frame = second_frame
                setattr(joint, inner, isometry(second_frame))
            if part.swapped:
                joints.insert(second, first, joint, False)
            else:
                self._motor = joints[joints.insert(first, second, joint, False)].data

    def set_gravity(self, gravity: float) -> None:
        """Update the motors' maximum force, since friction is in proportion to gravity (m/s²)."""
        for axis in _driven_axes(self._settings):
            self._motor.set_motor_max_force(axis, self._settings.friction * gravity + self._torque)

    def drive(self, turn: Vector, torque: float, gravity: float) -> None:
        """Drive towards the quaternion `turn` with up to `torque` N·m. With 0, the motor is dry friction."""
        settings = self._settings
        if torque != self._torque:
            self._torque = torque
            for axis in _driven_axes(settings):
                self._motor.set_motor(axis, 0, 0, _STIFF if torque else 0, _FIRM)
            self.set_gravity(gravity)
        if torque and settings.cone:
            self._motor.local_frame1 = self._base * isometry((0, 0, 0, *turn))
        elif torque:
            least, most = settings.rotation[0]
            angle = min(max(settings.twist_of(turn), least), most) - settings.twist_middle
            self._motor.set_motor(Axis.ANG_X, angle, 0, _STIFF, _FIRM)


def _driven_axes(settings: ConstraintSettings) -> tuple[Axis, ...]:
    return _AXES[3:] if settings.cone else _AXES[3:4]


def _parts_of(settings: ConstraintSettings) -> list[_Part]:
    """Return a constraint's joints, of which the first has the motors.

    A twist is measured from the middle of its range, which may then reach past a half turn.
    """
    middle = settings.twist_middle
    ranges = [
        *settings.translation,
        tuple(end - middle for end in settings.rotation[0]),
        *settings.rotation[1:],
    ]
    limits = _empty()
    for axis, mask, span in zip(_AXES, _MASKS, ranges[: 4 if settings.cone else 6], strict=False):
        if span == LOCKED:
            limits.lock_axes(mask)
        elif span != FREE:
            limits.set_limits(axis, *span)
    parts = [_Part(limits, rapier.Isometry3.from_rotation((middle, 0, 0)) if middle else None, settings.cone)]
    if settings.cone:
        # Axes that share a cone can have no motors, so those get a joint of their own. In the others the
        # second body comes first, so that a twist limit pushes about its own axis and not its parent's.
        _cone(limits, settings.rotation[1][1])
        stops = [_Part(_cone(_empty(), math.acos(c)), _along(x, y, z), True) for x, y, z, c in settings.stops]
        parts = [_Part(_empty(), None), *stops, *parts]
    for axis in _driven_axes(settings):
        parts[0].joint.set_motor(axis, 0, 0, 0, _FIRM)
    return parts


def _cone(joint: rapier.GenericJoint, angle: float) -> rapier.GenericJoint:
    if angle < math.pi:
        joint.coupled_axes = Axes.ANG_Y | Axes.ANG_Z
        joint.set_limits(Axis.ANG_Y, -math.pi, angle)
    return joint


def _along(x: float, y: float, z: float) -> rapier.Isometry3:
    """Return the shortest turn from X to a direction."""
    turn = rapier.Rotation3(1 + x, 0, -z, y) if x > -0.999999 else rapier.Rotation3(0, 0, 1, 0)
    return rapier.Isometry3((0, 0, 0), turn)
