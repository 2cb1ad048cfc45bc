"""Gives back the part of a blow that a constraint could not have borne.

A joint is rigid throughout the step in which it is overloaded, so it stops whatever struck it, however weak
it is. Afterwards the excess goes to the freed bodies and their strikers, as if they had met and stuck.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np
import rapier3d as rapier

from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import TIME_STEP, ConstraintSettings, Touch

_ALIGNED = 0.5  # the cosine within which a contact pushes the way of the load


def excess_impulse(load: Doubles, settings: ConstraintSettings) -> Doubles:
    """Return the impulse that a constraint has put on its second body in a step, beyond what it can bear."""
    overload = max(
        math.hypot(*load[:3]) / settings.break_force, math.hypot(*load[3:]) / settings.break_torque
    )
    return load[:3] * (TIME_STEP * (1 - 1 / overload))


def strikers_of(freed: Collection[int], impulse: Doubles, touches: Collection[Touch]) -> set[int]:
    """Return the other bodies that press on some bodies in the direction of an impulse."""
    strikers = set()
    for touch in touches:
        along = float(np.dot(touch.normal, impulse)) / math.hypot(*impulse)
        if touch.first[0] in freed and along > _ALIGNED:
            strikers.add(touch.second[0])
        elif touch.second[0] in freed and along < -_ALIGNED:
            strikers.add(touch.first[0])
    return strikers.difference(freed)


def share_impulse(
    bodies: Sequence[rapier.RigidBody], masses: Sequence[float], impulse: Doubles, *, stick: bool
) -> None:
    """Share an impulse among bodies by mass. With `stick`, they all end at one speed along it."""
    weights = np.array(masses)
    velocities = np.array([body.linvel.to_tuple() for body in bodies]) + impulse / weights.sum()
    if stick:
        direction = impulse / math.hypot(*impulse)
        speeds = velocities @ direction
        velocities += np.outer(np.average(speeds, weights=weights) - speeds, direction)
    for body, velocity in zip(bodies, velocities.tolist(), strict=True):
        body.linvel = rapier.Vec3(*velocity)
