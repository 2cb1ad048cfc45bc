"""Turns the `swing_x` and `swing_z` of a `JointLimit` into planes that its axis must stay behind."""

import math

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.components import JointLimit

_X, _Y, _Z = np.eye(3)
_PLAY = math.radians(0.5)  # Two stops with no room between them would fight.


def stops_of(limit: JointLimit) -> Doubles:
    """`(N, 4)` unit normals in the node's frame, and the least that the axis may have along each.

    The axis first turns about one side axis, within a wedge, and then towards that axis's two poles.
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
