"""Geometry of linked bodies: the angles of constraints, and poses that respect them."""

import math
from collections.abc import Sequence

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import Constraint, Link
from ecs_gltf.physics.solids import NO_TURN

# For `buckle`, in units of the body's size and of the time that it takes to fall that far.
_STILL, _BUCKLE = 0.1, 0.5
_MOST_SLIDES = 12
_STRAIGHT = 0.1  # of a hinge's range, from either end


def composed(parent: Doubles, pose: Doubles) -> Doubles:
    """A pose in its parent's frame, in the frame that the parent is in."""
    return np.concatenate(
        [parent[:3] + quat.rotate(parent[3:], pose[:3]), quat.multiply(parent[3:], pose[3:])]
    )


def joint_rotation(constraint: Constraint, parent_pose: Doubles, pose: Doubles) -> Doubles:
    """How far a link has turned from rest, in its own frame."""
    turn = quat.multiply(quat.inverse(quat.multiply(parent_pose[3:], constraint.rest[3:])), pose[3:])
    return -turn if turn[3] < 0 else turn


def hinge_angle(constraint: Constraint, turn: Doubles | Sequence[float]) -> float:
    """The part of `turn` about the hinge, counted in whichever revolution is nearest its range."""
    middle = (constraint.min + constraint.max) / 2
    return middle + math.remainder(2 * math.atan2(constraint.axis @ turn[:3], turn[3]) - middle, math.tau)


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
    if constraint.stops:
        swing = quat.between((0, 0, 1), _inside(np.array(constraint.stops), quat.rotate(swing, (0, 0, 1))))
    return quat.multiply(
        swing, quat.from_axis_angle((0, 0, 1), np.clip(twist, -constraint.twist, constraint.twist))
    )


def _inside(stops: Doubles, direction: Doubles) -> Doubles:
    """Slides a direction to the rim of whichever stop it is furthest past, until it is past none."""
    for _ in range(_MOST_SLIDES):
        slack = stops[:, :3] @ direction - stops[:, 3]
        if slack.min() > -1e-6:
            break
        normal, level = stops[slack.argmin(), :3], stops[slack.argmin(), 3]
        aside = direction - normal * (direction @ normal)
        direction = normal * level + aside * math.sqrt(1 - level**2) / (np.linalg.norm(aside) or 1)
    return direction


def coast(poses: Doubles, velocities: Doubles, seconds: float) -> Doubles:
    """Where steady velocities take poses in a time, which may be negative."""
    speeds = np.linalg.norm(velocities[:, 3:], axis=1)
    turns = quat.from_axis_angle(np.where(speeds[:, None] > 0, velocities[:, 3:], 1), speeds * seconds)
    return np.hstack([poses[:, :3] + velocities[:, :3] * seconds, quat.multiply(turns, poses[:, 3:])])


def buckle(links: Sequence[Link], poses: Doubles, velocities: Doubles, gravity: float) -> Doubles:
    """Velocities that start hinges bending where they are straight and nearly still.

    A limp figure on locked knees is in balance, and would stand for seconds before it toppled.
    """
    size = float(np.linalg.norm(np.ptp(poses[:, :3], axis=0)))
    still = np.linalg.norm(velocities[:, :3], axis=1) < _STILL * math.sqrt(gravity * size)
    nudged = velocities.copy()
    for index, link in enumerate(links):
        joint = link.constraint
        if joint and joint.type == "hinge" and joint.max > joint.min and still[index] and still[joint.parent]:
            angle = hinge_angle(joint, joint_rotation(joint, poses[joint.parent], poses[index]))
            along = (angle - joint.min) / (joint.max - joint.min)
            inwards = (along < _STRAIGHT) - (along > 1 - _STRAIGHT)
            spin = quat.rotate(poses[index, 3:], joint.axis) * inwards * _BUCKLE * math.sqrt(gravity / size)
            # The two halves turn against each other, so that the limb's far end stays planted.
            nudged[index, 3:] += spin
            nudged[joint.parent, 3:] -= spin if joint.parent else 0
    return nudged
