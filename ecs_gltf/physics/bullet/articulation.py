"""An assembly of several links, as one of Bullet's reduced-coordinate multibodies."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import Link
from ecs_gltf.physics.bullet.client import Client, bullet
from ecs_gltf.physics.bullet.urdf import has_cone, write_urdf
from ecs_gltf.physics.joints import hinge_angle, joint_rotation

Pair = tuple[int, int]
_FLAGS = bullet.URDF_USE_SELF_COLLISION | bullet.URDF_USE_INERTIA_FROM_FILE | bullet.URDF_IGNORE_VISUAL_SHAPES


def load(client: Client, links: Sequence[Link], poses: Doubles) -> tuple[int, list[int], dict[Pair, bool]]:
    """The new body, Bullet's index for each link, and the pairs of links that need a rule."""
    moving = poses[[link.motion == "dynamic" for link in links], :3]
    reach = max(float(np.linalg.norm(link.constraint.pivot)) for link in links if link.constraint)
    size = float(np.linalg.norm(np.ptp(moving, axis=0))) + 2 * reach or 1.0
    with TemporaryDirectory() as folder:
        path = write_urdf(links, size, Path(folder))
        body = client.loadURDF(str(path), flags=_FLAGS, useFixedBase=links[0].motion != "dynamic")
    # Bullet reorders links.
    named = {
        client.getJointInfo(body, index)[12].decode(): index for index in range(client.getNumJoints(body))
    }
    indices = [-1, *(named[str(number)] for number in range(1, len(links)))]

    rules = {}
    for number, (index, link) in enumerate(zip(indices, links, strict=True)):
        if has_cone(link):
            tip, stop = sorted((named[f"{number}.tip"], named[f"{number}.stop"]))
            rules[tip, stop] = True
            for helper in (tip, stop):
                client.setCollisionFilterGroupMask(body, helper, 0, 0)
                client.changeDynamics(body, helper, lateralFriction=0)
        # Every joint starts with a motor that locks it. A weak one is dry friction.
        if link.constraint and link.constraint.type == "hinge":
            client.setJointMotorControl2(
                body, index, bullet.VELOCITY_CONTROL, targetVelocity=0, force=link.constraint.friction
            )
        elif link.constraint and link.constraint.type == "ball_socket":
            client.setJointMotorControlMultiDof(
                body,
                index,
                bullet.POSITION_CONTROL,
                [0, 0, 0, 1],
                targetVelocity=[0, 0, 0],
                positionGain=0,
                velocityGain=1,
                force=[link.constraint.friction] * 3,
            )
    return body, indices, rules


def overlapping(client: Client, body: int, indices: Sequence[int]) -> dict[Pair, bool]:
    """Rules that keep the links which overlap now from pushing each other apart."""
    pairs = combinations(sorted(indices), 2)
    return {(a, b): False for a, b in pairs if client.getClosestPoints(body, body, 0, a, b)}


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
