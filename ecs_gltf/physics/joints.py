"""The angles of constraints, from and to the poses of their links."""

import math
from collections.abc import Sequence

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import Constraint, Link
from ecs_gltf.physics.solids import NO_TURN


def joint_rotation(constraint: Constraint, parent_pose: Doubles, pose: Doubles) -> Doubles:
    """How far a link has turned from rest, in its own frame."""
    turn = quat.multiply(quat.inverse(quat.multiply(parent_pose[3:], constraint.rest[3:])), pose[3:])
    return -turn if turn[3] < 0 else turn


def hinge_angle(constraint: Constraint, turn: Doubles) -> float:
    """The part of `turn` about the hinge, counted in whichever revolution is nearest its range."""
    middle = (constraint.min + constraint.max) / 2
    return middle + math.remainder(2 * math.atan2(turn[:3] @ constraint.axis, turn[3]) - middle, math.tau)


def within_limits(links: Sequence[Link], poses: Doubles) -> Doubles:
    """The nearest poses that break no constraint. An engine would kick others back violently."""
    allowed = poses.copy()
    for index, link in enumerate(links):
        if constraint := link.constraint:
            turn = _clamp(constraint, joint_rotation(constraint, poses[constraint.parent], poses[index]))
            position, rotation = allowed[constraint.parent, :3], allowed[constraint.parent, 3:]
            pivot_parent = constraint.rest[:3] + quat.rotate(constraint.rest[3:], constraint.pivot)
            allowed[index, 3:] = quat.multiply(quat.multiply(rotation, constraint.rest[3:]), turn)
            allowed[index, :3] = (
                position
                + quat.rotate(rotation, pivot_parent)
                - quat.rotate(allowed[index, 3:], constraint.pivot)
            )
    return allowed


def _clamp(constraint: Constraint, turn: Doubles) -> Doubles:
    if constraint.type == "fixed":
        return NO_TURN
    if constraint.type == "hinge":
        angle = min(max(hinge_angle(constraint, turn), constraint.min), constraint.max)
        return quat.from_axis_angle(constraint.axis, angle)
    twist = 2 * math.atan2(turn[2], turn[3])
    swing = quat.multiply(turn, quat.from_axis_angle((0, 0, 1), -twist))
    if 2 * math.atan2(math.hypot(swing[0], swing[1]), swing[3]) > constraint.swing:
        swing = quat.from_axis_angle(swing[:3], constraint.swing)
    return quat.multiply(
        swing, quat.from_axis_angle((0, 0, 1), np.clip(twist, -constraint.twist, constraint.twist))
    )
