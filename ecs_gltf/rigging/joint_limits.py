"""Fits a joint's limit around the rotations that a model's clips give it."""

import math

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.physics.components import JointLimit
from ecs_gltf.asset.physics.swing_limits import swing_angles, twist_angles
from ecs_gltf.rigging.bodies import tidy

# Degrees. Clips seldom use all of a joint's range, and some models have none.
_MARGIN = 8
_MIN_TWIST = 20
_MAX_TWIST = 90
_MAX_SWING = 120
_MIN_SWING = {True: 60, False: 25}  # by whether the joint begins a limb
_OFF_HINGE = 12
_MIN_BEND = 25
_FULL_BEND = 110


def fit_limit(asset: ModelAsset, joint: int, along: Doubles, begins_limb: bool) -> JointLimit:
    """Return a hinge or a ball and socket fitted to a joint's keys in the clips, within fixed bounds.

    `along` points from the joint to its body, in the joint's frame. One that `begins_limb` is never a hinge.
    """
    rotations = _key_rotations(asset, joint)
    axis = np.array(tidy(along / (np.linalg.norm(along) or 1), 1))
    axis = axis if axis.any() else np.array([0.0, 1.0, 0.0])
    unit = axis / np.linalg.norm(axis)
    if not begins_limb and (hinge := _fit_hinge(rotations, unit)):
        return hinge
    swing = np.degrees(swing_angles(rotations, unit)).max() + _MARGIN
    twist = np.degrees(abs(twist_angles(rotations, unit))).max() + _MARGIN
    return JointLimit(
        "ball_socket",
        axis=tuple(axis),
        swing=_radians(np.clip(swing, _MIN_SWING[begins_limb], _MAX_SWING)),
        twist=_radians(np.clip(twist, _MIN_TWIST, _MAX_TWIST)),
    )


def _key_rotations(asset: ModelAsset, joint: int) -> Doubles:
    """Return the rest pose and every key as `(N, 4)` rotations from rest in the joint's frame, w >= 0."""
    rest = asset.nodes[joint].rotation
    channels = (
        channel
        for clip in asset.clips
        for channel in clip.channels
        if channel.node == joint and channel.target == "rotation"
    )
    keys = np.vstack(
        [
            rest,
            *(
                channel.values.reshape(-1, channel.rows_per_key, 4)[:, channel.rows_per_key // 2]
                for channel in channels
            ),
        ]
    )
    rotations = quat.multiply(quat.inverse(rest), keys / np.linalg.norm(keys, axis=1, keepdims=True))
    return np.where(rotations[:, 3:] < 0, -rotations, rotations)


def _fit_hinge(rotations: Doubles, along: Doubles) -> JointLimit | None:
    """Return a hinge if the rotations bend far enough, and all about one axis across the bone."""
    axis = np.linalg.eigh(rotations[:, :3].T @ rotations[:, :3])[1][:, 2]
    axis *= np.sign(axis[abs(axis).argmax()])
    angles = np.degrees(twist_angles(rotations, axis))
    off = np.degrees(2 * np.arcsin(np.minimum(np.linalg.norm(np.cross(rotations[:, :3], axis), axis=1), 1)))
    if np.quantile(off, 0.95) > _OFF_HINGE or np.ptp(angles) < _MIN_BEND or abs(axis @ along) > 0.5:
        return None
    least = angles.min() - _MARGIN / 2
    most = angles.max() + _MARGIN / 2
    # A joint that bends only one way is a knee or an elbow, which can fold further than any clip asks.
    if most > -4 * least:
        most = max(most, _FULL_BEND)
    elif -least > 4 * most:
        least = min(least, -_FULL_BEND)
    return JointLimit("hinge", axis=tidy(axis, 1), min=_radians(least), max=_radians(most))


def _radians(degrees: float) -> float:
    return math.radians(round(degrees))
