"""The maths of a `JointLimit`: the twist and swing of rotations, and the planes that bound a swing."""

import math

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.components import JointLimit

_X, _Y, _Z = np.eye(3)
_PLAY = math.radians(0.5)  # Two stops with no room between them would fight.


def twist_angles(rotations: Doubles, axis: Doubles) -> Doubles:
    """Return how far `(N, 4)` quaternions twist about a unit axis, in radians from -2 pi to 2 pi."""
    angles: Doubles = 2 * np.arctan2(rotations[:, :3] @ axis, rotations[:, 3])
    return angles


def swing_angles(rotations: Doubles, axis: Doubles) -> Doubles:
    """Return how far `(N, 4)` quaternions swing a unit axis away from itself, in radians from 0 to pi."""
    angles: Doubles = np.arccos(np.clip(quat.rotate(rotations, axis) @ axis, -1, 1))
    return angles


def stops_of(limit: JointLimit) -> Doubles:
    """Return the `(N, 4)` planes that a limit's `swing_x` and `swing_z` make, in the node's frame.

    Each is a unit normal and the least dot product that the limit's axis may have with it. The axis first
    turns about one side axis, within a wedge, and then towards that axis's two poles.
    """
    ranges = [(about, _widened(span)) for about, span in ((_X, limit.swing_x), (_Z, limit.swing_z)) if span]
    if len(ranges) == 1 and max(map(abs, ranges[0][1])) < math.pi / 2:
        ranges.insert(0, (_Y, (-math.pi, math.pi)))  # The other is free, so it is the first.
    else:
        ranges.sort(key=lambda item: -max(map(abs, item[1])))
    planes = []
    for order, (about, (least, most)) in enumerate(ranges):
        towards = np.cross(about, _Y)  # where a positive turn takes the axis
        if order:
            planes += [[*towards, math.sin(least)]] * (least > -math.pi / 2)
            planes += [[*-towards, -math.sin(most)]] * (most < math.pi / 2)
        elif most - least <= math.pi:
            planes += [[*_at(least + math.pi / 2, towards), 0], [*_at(most - math.pi / 2, towards), 0]]
        elif most - least < math.tau:  # Too wide for a wedge: a cone around its middle.
            planes.append([*_at((least + most) / 2, towards), math.cos((most - least) / 2)])
    stops = np.reshape(planes, (-1, 4)).astype(np.float64)
    stops[:, :3] = quat.rotate(quat.between(_Y, limit.axis or _Y), stops[:, :3])
    return stops


def _widened(span: tuple[float, float]) -> tuple[float, float]:
    spare = max(_PLAY - (span[1] - span[0]) / 2, 0)
    return span[0] - spare, span[1] + spare


def _at(angle: float, towards: Doubles) -> Doubles:
    direction: Doubles = math.cos(angle) * _Y + math.sin(angle) * towards
    return direction
