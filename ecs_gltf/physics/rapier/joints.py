"""A `Constraint` as impulse joints. A joint turns, or twists, about the X of its frames."""

import math
from collections.abc import Iterator, Sequence

import rapier3d as rapier
from rapier3d import JointAxesMask as Axes
from rapier3d import JointAxis as Axis

from ecs_gltf.physics.backend import MOTOR_GAIN, TIME_STEP, Constraint
from ecs_gltf.physics.joints import hinge_angle
from ecs_gltf.physics.rapier.shapes import isometry

_TURNS = Axis.ANG_X, Axis.ANG_Y, Axis.ANG_Z
_FIRM = 1e6  # a motor's damping: so much that only its torque bounds it
_STIFF = _FIRM * MOTOR_GAIN / TIME_STEP


class Joint:
    """`rest` is the link's pose in the frame of the rigid body that it hangs from."""

    def __init__(
        self,
        joints: rapier.ImpulseJointSet,
        bodies: tuple[rapier.RigidBodyHandle, rapier.RigidBodyHandle],
        rest: rapier.Isometry3,
        constraint: Constraint,
    ) -> None:
        self._constraint, self._is_hinge, self._torque = constraint, constraint.type == "hinge", math.nan
        self._pivot = rapier.Isometry3(constraint.pivot.tolist(), rapier.Rotation3.identity())
        self._above = rest * self._pivot
        self._motor = joints[
            joints.insert(*bodies, self._hinge() if self._is_hinge else self._muscle(), True)
        ].data
        for joint in () if self._is_hinge else self._socket():
            joints.insert(*bodies[::-1], joint, True)
        self.power((0, 0, 0, 1), 0)

    def _hinge(self) -> rapier.GenericJoint:
        """It is measured from the middle of its range, which may then reach past a half turn."""
        joint, along = self._constraint, _along(self._constraint.axis.tolist())
        half, middle = (joint.max - joint.min) / 2, (joint.min + joint.max) / 2
        above = self._above * along * rapier.Isometry3.from_rotation((middle, 0, 0))
        hinge = _between(Axes.LOCKED_REVOLUTE_AXES, above, self._pivot * along)
        return (hinge.limits(Axis.ANG_X, -half, half) if half < math.pi - 1e-6 else hinge).build()

    def _muscle(self) -> rapier.GenericJoint:
        """A ball's motor has a joint of its own, since axes that share a cone can have none."""
        return _between(Axes.empty(), self._above, self._pivot).build()

    def _socket(self) -> Iterator[rapier.GenericJoint]:
        """The link comes first, so that a twist limit pushes about its own axis and not its parent's.

        That alone does not hold a twist: it takes the corrective velocity that the engine is given.
        """
        joint, along = self._constraint, _along((0, 0, 1))
        for *normal, least in joint.stops:
            stop = _between(Axes.empty(), self._pivot * along, self._above * _along(normal))
            yield _cone(stop, math.acos(least)).build()
        socket = _between(Axes.LIN_AXES, self._pivot * along, self._above * along)
        socket = socket.limits(Axis.ANG_X, -joint.twist, joint.twist) if joint.twist < math.pi else socket
        yield (_cone(socket, joint.swing) if joint.swing < math.pi else socket).build()

    def power(self, turn: Sequence[float], torque: float) -> None:
        """A motor that pulls nowhere is dry friction."""
        joint, motor, stiffness = self._constraint, self._motor, _STIFF if torque else 0
        if torque != self._torque:
            self._torque = torque
            for axis in _TURNS[: 1 if self._is_hinge else 3]:
                motor.set_motor(axis, 0, 0, stiffness, _FIRM)
                motor.set_motor_max_force(axis, joint.friction + torque)
        if torque and self._is_hinge:
            angle = min(max(hinge_angle(joint, turn), joint.min), joint.max) - (joint.min + joint.max) / 2
            motor.set_motor(Axis.ANG_X, angle, 0, stiffness, _FIRM)
        elif torque:
            motor.local_frame1 = self._above * isometry((0, 0, 0, *turn))


def _between(locked: Axes, first: rapier.Isometry3, second: rapier.Isometry3) -> rapier.GenericJointBuilder:
    return (
        rapier.GenericJoint.builder(locked).contacts_enabled(False).local_frame1(first).local_frame2(second)
    )


def _cone(joint: rapier.GenericJointBuilder, angle: float) -> rapier.GenericJointBuilder:
    return joint.coupled_axes(Axes.ANG_Y | Axes.ANG_Z).limits(Axis.ANG_Y, -math.pi, angle)


def _along(direction: Sequence[float]) -> rapier.Isometry3:
    """The shortest turn from X."""
    x, y, z = direction
    return isometry((0, 0, 0, 0, -z, y, 1 + x) if x > -0.999999 else (0, 0, 0, 0, 1, 0, 0))
