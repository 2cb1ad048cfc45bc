"""An assembly of several links, as one of Bullet's reduced-coordinate multibodies."""

import math
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import MOTOR_GAIN, Link
from ecs_gltf.physics.bullet.client import Client, bullet
from ecs_gltf.physics.bullet.urdf import stops_of, write_urdf
from ecs_gltf.physics.joints import composed, hinge_angle, joint_rotation

Pair = tuple[int, int]
_UNYIELDING = 1e12
_FLAGS = bullet.URDF_USE_SELF_COLLISION | bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_IGNORE_VISUAL_SHAPES


def load(client: Client, links: Sequence[Link]) -> tuple[int, list[int], list[Pair]]:
    """The new body, Bullet's index for each link, and the pairs of helper links that must collide."""
    with TemporaryDirectory() as folder:
        path = write_urdf(links, size_of(links), Path(folder))
        body = client.loadURDF(str(path), flags=_FLAGS, useFixedBase=links[0].motion != "dynamic")
    # Bullet reorders links.
    named = {
        client.getJointInfo(body, index)[12].decode(): index for index in range(client.getNumJoints(body))
    }
    helpers = [(named[f"{n}.tip"], named[f"{n}.stop"]) for n, link in enumerate(links) if stops_of(link)]
    for helper in (helper for pair in helpers for helper in pair):
        client.setCollisionFilterGroupMask(body, helper, 0, 0)
        client.changeDynamics(body, helper, lateralFriction=0)
    indices = [-1, *(named[str(number)] for number in range(1, len(links)))]
    # A hinge's limit gives way at 100 N·m·s unless it is told otherwise, which a giant's knee exceeds.
    for index, link in zip(indices, links, strict=True):
        if (joint := link.constraint) and joint.type == "hinge" and joint.max - joint.min < math.tau - 1e-6:
            limits = {
                "jointLowerLimit": joint.min,
                "jointUpperLimit": joint.max,
                "jointLimitForce": _UNYIELDING,
            }
            client.changeDynamics(body, index, **limits)
    return body, indices, [(min(pair), max(pair)) for pair in helpers]


def size_of(links: Sequence[Link]) -> float:
    """About the length of its moving parts."""
    poses, reach = np.array([[0.0, 0, 0, 0, 0, 0, 1]] * len(links)), 0.0
    for index, link in enumerate(links):
        if joint := link.constraint:
            poses[index] = composed(poses[joint.parent], joint.rest)
            reach = max(reach, float(np.linalg.norm(joint.pivot)))
    moving = poses[[link.motion == "dynamic" for link in links], :3]
    return (float(np.linalg.norm(np.ptp(moving, axis=0))) if len(moving) else 0) + 2 * reach or 1.0


def set_motors(
    client: Client,
    body: int,
    indices: Sequence[int],
    links: Sequence[Link],
    turns: Doubles,
    torques: Sequence[float],
) -> None:
    """Every joint has a motor, which at first brakes it hard. One that pulls nowhere is dry friction."""
    for index, link, turn, torque in zip(indices, links, turns, torques, strict=True):
        joint = link.constraint
        if joint is None or joint.type == "fixed":
            continue
        force = joint.friction + torque
        gains = {"targetVelocity": 0, "positionGain": MOTOR_GAIN if torque else 0, "velocityGain": 1}
        if joint.type == "hinge":
            client.setJointMotorControl2(
                body, index, bullet.POSITION_CONTROL, hinge_angle(joint, turn), force=force, **gains
            )
        else:
            options = {**gains, "targetVelocity": [0, 0, 0], "force": [force] * 3}
            client.setJointMotorControlMultiDof(
                body, index, bullet.POSITION_CONTROL, turn.tolist(), **options
            )


def overlapping(client: Client, body: int, indices: Sequence[int]) -> set[Pair]:
    """The links that overlap now, and so must not push each other apart."""
    pairs = combinations(sorted(indices), 2)
    return {(a, b) for a, b in pairs if client.getClosestPoints(body, body, 0, a, b)}


def set_joints(
    client: Client,
    body: int,
    indices: Sequence[int],
    links: Sequence[Link],
    poses: Doubles,
    velocities: Doubles,
) -> None:
    joints, angles, speeds = [], [], []
    for index, link, pose, velocity in zip(indices, links, poses, velocities, strict=True):
        joint = link.constraint
        if joint is None or joint.type == "fixed":
            continue
        turn = joint_rotation(joint, poses[joint.parent], pose)
        spin_local = quat.rotate(quat.inverse(pose[3:]), velocity[3:] - velocities[joint.parent, 3:])
        joints.append(index)
        angles.append([hinge_angle(joint, turn)] if joint.type == "hinge" else turn.tolist())
        speeds.append([float(spin_local @ joint.axis)] if joint.type == "hinge" else spin_local.tolist())
    if joints:
        client.resetJointStatesMultiDof(body, joints, angles, speeds)
