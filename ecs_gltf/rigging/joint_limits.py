"""Fits a joint's limit around the turns that a model's clips give it."""

import math

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.physics.components import JointLimit
from ecs_gltf.rigging.bodies import tidy

# Degrees. Clips seldom use all of a joint's range, and some models have none.
_PLAY = 8
_LEAST_TWIST = 20
_MOST_TWIST = 90
_MOST_SWING = 120
_LEAST_SWING = {True: 60, False: 25}  # by whether the joint begins a limb
_OFF_HINGE = 12
_LEAST_BEND = 25
_FULL_BEND = 110


def fit_limit(asset: ModelAsset, joint: int, along: Doubles, begins_limb: bool) -> JointLimit:
    """`along` points from the joint to its body, in its own frame."""
    turns = _turns(asset, joint)
    axis = np.array(tidy(along / (np.linalg.norm(along) or 1), 1))
    axis = axis if axis.any() else np.array([0.0, 1.0, 0.0])
    unit = axis / np.linalg.norm(axis)
    if not begins_limb and (hinge := _hinge(turns, unit)):
        return hinge
    swing = np.degrees(np.arccos(np.clip(quat.rotate(turns, unit) @ unit, -1, 1))).max() + _PLAY
    twist = np.degrees(2 * np.arctan2(abs(turns[:, :3] @ unit), turns[:, 3])).max() + _PLAY
    return JointLimit(
        "ball_socket",
        axis=tuple(axis),
        swing=_radians(np.clip(swing, _LEAST_SWING[begins_limb], _MOST_SWING)),
        twist=_radians(np.clip(twist, _LEAST_TWIST, _MOST_TWIST)),
    )


def _turns(asset: ModelAsset, joint: int) -> Doubles:
    """Every key, and the rest pose itself, as a turn from rest in the joint's own frame."""
    rest = asset.nodes[joint].rotation
    channels = (
        c for clip in asset.clips for c in clip.channels if c.node == joint and c.target == "rotation"
    )
    keys = np.vstack(
        [rest, *(c.values.reshape(-1, c.rows_per_key, 4)[:, c.rows_per_key // 2] for c in channels)]
    )
    turns = quat.multiply(quat.inverse(rest), keys / np.linalg.norm(keys, axis=1, keepdims=True))
    return np.where(turns[:, 3:] < 0, -turns, turns)


def _hinge(turns: Doubles, along: Doubles) -> JointLimit | None:
    """If it bends well, about one axis that is across the bone."""
    axis = np.linalg.eigh(turns[:, :3].T @ turns[:, :3])[1][:, 2]
    axis *= np.sign(axis[abs(axis).argmax()])
    angles = np.degrees(2 * np.arctan2(turns[:, :3] @ axis, turns[:, 3]))
    off = np.degrees(2 * np.arcsin(np.minimum(np.linalg.norm(np.cross(turns[:, :3], axis), axis=1), 1)))
    if np.quantile(off, 0.95) > _OFF_HINGE or np.ptp(angles) < _LEAST_BEND or abs(axis @ along) > 0.5:
        return None
    least = angles.min() - _PLAY / 2
    most = angles.max() + _PLAY / 2
    # One that bends only one way is a knee or an elbow, which can fold further than any clip asks.
    if most > -4 * least:
        most = max(most, _FULL_BEND)
    elif -least > 4 * most:
        least = min(least, -_FULL_BEND)
    return JointLimit("hinge", axis=tidy(axis, 1), min=_radians(least), max=_radians(most))


def _radians(degrees: float) -> float:
    return math.radians(round(degrees))
