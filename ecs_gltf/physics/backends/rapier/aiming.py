"""The limits that Rapier lacks: soft ones, least distances and swings, and a bound on the whole turn.

Each is a joint with one row. Before a step its X is aimed the way in which the limit's measure grows.
"""

import math

import rapier3d as rapier

from ecs_gltf.asset.physics.constraint import AxisLimit
from ecs_gltf.physics.backends.rapier.parts import AXES, UNCAPPED, along, range_of, set_spring

_UNITS = rapier.Vec3(1, 0, 0), rapier.Vec3(0, 1, 0), rapier.Vec3(0, 0, 1)


def aim(
    joint: rapier.GenericJoint,
    limit: AxisLimit,
    frames: tuple[rapier.Isometry3, rapier.Isometry3],
    relative: rapier.Isometry3,
) -> None:
    """Set a joint up to hold a limit for a step. `relative` is the second of its `frames` in the first."""
    value, direction = _measure(limit, relative)
    turn = along(*direction.to_tuple())
    joint.local_frame1 = frames[0] * turn
    axis = 0
    start = 0.0
    if limit._is_angular:  # The frames are made to agree, so Rapier's angle counts from the present one.
        joint.local_frame2 = frames[1] * rapier.Isometry3((0, 0, 0), relative.rotation.inverse()) * turn
        axis = 3
        start = value
    least, most = range_of(limit)
    least = -math.inf if len(limit._indices) > 1 and least <= 0 else least
    if limit.stiffness is None:
        furthest = 3 if limit._is_angular else UNCAPPED
        joint.set_limits(AXES[axis], max(least - start, -furthest), min(most - start, furthest))
    elif least < value < most:
        joint.set_motor_max_force(AXES[axis], 0)
    else:
        set_spring(joint, axis, min(max(value, least), most) - start, limit)


def _measure(limit: AxisLimit, relative: rapier.Isometry3) -> tuple[float, rapier.Vec3]:
    """Return a limit's measure, and the unit direction in the first frame that moves or turns it up."""
    axes = [index % 3 for index in limit._indices]
    turn = relative.rotation
    if not limit._is_angular:
        offset = relative.translation.to_tuple()
        if len(axes) == 1:
            return offset[axes[0]], _UNITS[axes[0]]
        vector = rapier.Vec3(*(part * (axis in axes) for axis, part in enumerate(offset)))
        value = vector.norm()
    elif len(axes) == 1:
        twist = 2 * math.atan2((turn.i, turn.j, turn.k)[axes[0]], turn.w)
        middle = sum(range_of(limit)) / 2
        middle = middle if math.isfinite(middle) else 0
        return middle + math.remainder(twist - middle, math.tau), _UNITS[axes[0]]
    elif len(axes) == 2:
        unit = _UNITS[3 - sum(axes)]
        swung = turn.transform_vector(unit)
        vector = unit.cross(swung)
        value = math.atan2(vector.norm(), unit.dot(swung))
    else:
        sign = math.copysign(1, turn.w)
        vector = rapier.Vec3(sign * turn.i, sign * turn.j, sign * turn.k)
        value = 2 * math.atan2(vector.norm(), abs(turn.w))
    return value, vector.normalize() if vector.norm() > 1e-9 else _UNITS[axes[0]]
