"""What a humanoid's roles say of its joints, where its clips say nothing."""

import math
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.animation.pose_sampling import rotations_in
from ecs_gltf.asset.humanoid.rest_pose import RestPose
from ecs_gltf.asset.humanoid.roles import ARM, LEG, SIDES

_PLAINLY_BENT = math.radians(20)


class Fold(NamedTuple):
    """How a knee or an elbow bends."""

    axis: Doubles  # a unit vector in its own frame, about which it folds by positive angles
    bent: float  # degrees from straight, at rest


def folds_of(pose: RestPose) -> dict[int, Fold]:
    """Return the folds of a measured skeleton by node: a shin folds backwards, and a forearm forwards."""
    folds = {}
    for limb, towards in ((LEG, -pose.forward), (ARM, pose.forward)):
        for side in SIDES:
            upper, lower, end = (pose.roles.get(f"{role}_{side}") for role in limb[:3])
            if upper is None or lower is None:
                continue
            first = pose.position(lower) - pose.position(upper)
            second = first if end is None else pose.position(end) - pose.position(lower)
            normal = np.cross(first, second)
            is_bent = math.atan2(np.linalg.norm(normal), first @ second) > _PLAINLY_BENT
            if size := np.linalg.norm(axis := normal if is_bent else np.cross(second, towards)):
                frame = rotations_in(pose.rest[lower])
                bent = math.degrees(math.atan2(normal @ axis / size, first @ second))
                folds[lower] = Fold(frame.T @ axis / size * np.linalg.det(frame), bent)
    return folds
