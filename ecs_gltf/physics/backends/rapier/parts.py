"""Divides a constraint's limits among the Rapier joints that it takes to hold them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import rapier3d as rapier
from rapier3d import JointAxesMask as Axes
from rapier3d import JointAxis as Axis

from ecs_gltf.asset.physics.constraint import AxisLimit, is_open
from ecs_gltf.physics.backend import DRIVE_GAIN, FREE, TIME_STEP, ConstraintSettings, Range, Vector

AXES = Axis.LIN_X, Axis.LIN_Y, Axis.LIN_Z, Axis.ANG_X, Axis.ANG_Y, Axis.ANG_Z
MASKS = Axes.LIN_X, Axes.LIN_Y, Axes.LIN_Z, Axes.ANG_X, Axes.ANG_Y, Axes.ANG_Z
FIRM = 1e6  # a motor's damping: so much that only its force cap bounds it
STIFF = FIRM * DRIVE_GAIN / TIME_STEP
UNCAPPED = 1e30
_LOCKED = (0.0, 0.0)
_LINEAR = (0, 1, 2)
_ANGULAR = (3, 4, 5)


@dataclass(slots=True)
class Part:
    """One of a constraint's joints, as it was last added."""

    joint: rapier.GenericJoint
    turn: rapier.Isometry3 | None = None  # of the first body's frame
    swapped: bool = False  # whether the second body comes first
    aimed: AxisLimit | None = None  # a limit that Rapier lacks, for which it is aimed before each step
    second_frame: Vector = ()  # Setting a frame is slow, and instances have the same one here.
    gravity: float = math.nan


def empty_joint(collide: bool = False) -> rapier.GenericJoint:
    return rapier.GenericJoint.builder(Axes.empty()).contacts_enabled(collide).build()


def set_spring(joint: rapier.GenericJoint, axis: int, target: float, limit: AxisLimit) -> None:
    """Make a joint's motor pull towards `target` as a soft limit does."""
    joint.set_motor_model(AXES[axis], rapier.MotorModel.FORCE_BASED)
    joint.set_motor(AXES[axis], target, 0, limit.stiffness or 0, limit.damping)
    # With neither coefficient, Rapier would make the motor rigid.
    joint.set_motor_max_force(AXES[axis], UNCAPPED * bool(limit.stiffness or limit.damping))


def range_of(limit: AxisLimit) -> Range:
    return limit.min or 0, limit.max or 0


def parts_of(settings: ConstraintSettings) -> list[Part]:
    """Return the joints of a constraint's limits. The one with its locks is last."""
    ranges: dict[int, Range] = {}
    others = []
    for limit in settings.limits:
        if limit._is_lock or (limit.stiffness is None and len(limit._indices) == 1 and not is_open(limit)):
            least, most = _LOCKED if limit._is_lock else range_of(limit)
            for axis in limit._indices:
                low = max(ranges.get(axis, FREE)[0], least)
                ranges[axis] = low, max(min(ranges.get(axis, FREE)[1], most), low)
        elif not is_open(limit):
            others.append(limit)
    cone = next(
        (one for one in others if _is_plain_cone(one) and ranges.keys().isdisjoint(one._indices)), None
    )
    stops = [
        Part(_cone(empty_joint(), (4, 5), math.acos(c)), along(x, y, z), True)
        for x, y, z, c in settings.stops
    ]
    parts = [part for limit in others if limit is not cone for part in _own_parts(limit)]
    parts += [*stops, *_rigid_parts(ranges, cone)]
    for part in parts:
        part.joint.contacts_enabled = settings.collide
    return parts


def _is_plain_cone(limit: AxisLimit) -> bool:
    return (
        limit._is_angular and len(limit._indices) == 2 and limit.stiffness is None and range_of(limit)[0] <= 0
    )


def _rigid_parts(ranges: dict[int, Range], cone: AxisLimit | None) -> list[Part]:
    """Return the joints of the hard limits on single axes, and of a cone.

    The first frame is moved to the middle of a lone twist, whose range may then reach past a half turn, and
    to where a slide is held.
    """
    shift = [ranges[axis][0] if _is_held(ranges.get(axis, FREE)) else 0 for axis in _LINEAR]
    ranges = {axis: _LOCKED if axis < 3 and _is_held(span) else span for axis, span in ranges.items()}
    turning = [axis for axis in _ANGULAR if axis in ranges]
    twists = [axis for axis in turning if ranges[axis] != _LOCKED]
    middle = [0.0, 0.0, 0.0]
    if len(twists) == 1 and len(turning) != 2 and math.isfinite(sum(span := ranges[twists[0]])):
        middle[twists[0] - 3] = centre = sum(span) / 2
        ranges[twists[0]] = span[0] - centre, span[1] - centre
    is_pivot = all(ranges.get(axis) == _LOCKED for axis in _LINEAR)
    parts = []
    if any(middle) and not is_pivot:
        slides = {axis: ranges.pop(axis) for axis in _LINEAR if axis in ranges}
        parts.append(Part(_limited(slides), rapier.Isometry3.from_translation(*shift)))
    turn = rapier.Isometry3(tuple(shift), rapier.Rotation3.from_scaled_axis(tuple(middle)))  # type: ignore[arg-type]
    # In a ball the second body comes first, so that a twist limit pushes about its axis and not its parent's.
    is_ball = is_pivot and len(turning) < 2 and all(abs(sum(ranges[axis])) < 1e-6 for axis in turning)
    joint = _limited(ranges)
    if cone:
        _cone(joint, cone._indices, range_of(cone)[1])
    return [*parts, Part(joint, turn if any(shift) or any(middle) else None, is_ball)]


def _is_held(span: Range) -> bool:
    return span[0] == span[1]


def _limited(ranges: dict[int, Range]) -> rapier.GenericJoint:
    joint = empty_joint()
    for axis, (least, most) in ranges.items():
        furthest = math.pi if axis in _ANGULAR else UNCAPPED
        if (least, most) == _LOCKED:
            joint.lock_axes(MASKS[axis])
        else:
            joint.set_limits(AXES[axis], max(least, -furthest), min(most, furthest))
    return joint


def _own_parts(limit: AxisLimit) -> Iterator[Part]:
    """Yield the joints of a limit that is soft or round."""
    least, most = range_of(limit)
    axes = limit._indices
    is_round = len(axes) > 1
    if limit.stiffness is not None and (most == 0 if is_round else least == most):
        joint = empty_joint()
        for axis in axes:
            set_spring(joint, axis, most, limit)
        yield Part(joint)
    elif is_round and not limit._is_angular and least == most:
        joint = _coupled(empty_joint(), axes)
        if limit.stiffness is None:  # Rapier has no least distance, so a rod is a motor that never yields.
            joint.set_motor(AXES[axes[0]], most, 0, FIRM * STIFF, FIRM * FIRM)
            joint.set_motor_max_force(AXES[axes[0]], UNCAPPED)
        else:
            set_spring(joint, axes[0], most, limit)
        yield Part(joint)
    elif _is_plain_cone(limit):
        yield Part(_cone(empty_joint(), axes, most))
    elif limit.stiffness is None and not limit._is_angular:
        if most < math.inf:
            joint = _coupled(empty_joint(), axes)
            joint.set_limits(AXES[axes[0]], 0, most)
            yield Part(joint)
        if least > 0:
            yield Part(empty_joint(), aimed=AxisLimit(limit.axes, least, math.inf))
    else:
        yield Part(empty_joint(), aimed=limit)


def _coupled(joint: rapier.GenericJoint, axes: Iterable[int]) -> rapier.GenericJoint:
    for axis in axes:
        joint.coupled_axes = joint.coupled_axes | MASKS[axis]
    return joint


def _cone(joint: rapier.GenericJoint, axes: Sequence[int], angle: float) -> rapier.GenericJoint:
    if angle < math.pi:
        _coupled(joint, axes).set_limits(AXES[axes[0]], -math.pi, angle)
    return joint


def along(x: float, y: float, z: float) -> rapier.Isometry3:
    """Return the shortest turn from X to a unit direction."""
    turn = rapier.Rotation3(1 + x, 0, -z, y) if x > -0.999999 else rapier.Rotation3(0, 0, 1, 0)
    return rapier.Isometry3((0, 0, 0), turn)
