"""Drives with a target position and no coefficients, which brake in time however weak they are.

A stiff spring with a force cap overshoots. So before each step such a drive is given the velocity from which
it could still stop at its target.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import rapier3d as rapier

from ecs_gltf.asset.physics.constraint import AXES, Drive
from ecs_gltf.physics.backend import DRIVE_GAIN, TIME_STEP, BodySettings, Vector
from ecs_gltf.physics.backends.rapier import parts

_BRAKING = 0.5  # of its force: the rest is kept for gravity, and for whatever else hangs on it


class Servo(NamedTuple):
    """What such a drive aims for."""

    axis: int  # in `AXES`
    position: float
    top_speed: float
    braking: float  # the deceleration that it can count on
    turns_freely: bool  # so that it may go the short way round

    def aim(self, motors: rapier.GenericJoint, relative: rapier.Isometry3) -> None:
        """Set its motor for the next step, given the second frame in the first."""
        if self.axis < 3:
            error = self.position - relative.translation.to_tuple()[self.axis]
        else:
            *vector, w = np.frombuffer(relative.to_bytes(), "<f4")[2:6].tolist()
            error = self.position - 2 * math.atan2(vector[self.axis - 3] * math.copysign(1, w), abs(w))
            is_wrapped = self.turns_freely or abs(self.position) > math.pi
            error = math.remainder(error, math.tau) if is_wrapped else error
        stoppable = math.sqrt(2 * self.braking * abs(error)) if error else 0
        speed = min(self.top_speed, stoppable)
        if abs(error) * DRIVE_GAIN / TIME_STEP <= speed:  # So near, a stiff spring asks for less than that.
            target = self.position if self.axis < 3 else math.remainder(self.position, math.tau)
            motors.set_motor(parts.AXES[self.axis], target, 0, parts.STIFF, parts.FIRM)
        else:
            motors.set_motor(parts.AXES[self.axis], 0, math.copysign(speed, error), 0, parts.FIRM)


def servo_for(drive: Drive, ends: Iterable[tuple[BodySettings, Vector]], *, is_limited: bool) -> Servo:
    """Return the servo of a drive between two bodies, each of which comes with its frame."""
    axis = AXES.index(drive.axis)
    mobility = 0.0
    for settings, frame in ends:
        if settings.inertia is not None:
            about_pivot = (
                np.linalg.eigvalsh(settings.inertia)[-1] + settings.mass * math.hypot(*frame[:3]) ** 2
            )
            mobility += 1 / (settings.mass if axis < 3 else about_pivot)
    force = math.inf if drive.max_force is None else drive.max_force
    top_speed = abs(drive.velocity) or math.inf
    return Servo(axis, drive.position or 0, top_speed, _BRAKING * force * mobility, not is_limited)
