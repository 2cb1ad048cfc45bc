"""Fits a joint's limit around the rotations that a model's clips give it."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.animation.pose_sampling import Poses
from ecs_gltf.asset.animation.sampling import baking_times
from ecs_gltf.asset.model.scene_graph import ModelAsset, ancestors_of
from ecs_gltf.asset.physics.components import JointLimit
from ecs_gltf.asset.physics.swing_limits import swing_angles, twist_angles
from ecs_gltf.rigging.anatomy import Fold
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
_FOLDED = 135  # from straight, for a knee or an elbow
_PLAY = 2  # off a hinge's axis
_GAIT = re.compile("walk|run|jog|sprint|idle", re.IGNORECASE)
_NO_TURN = np.array([[0.0, 0, 0, 1]])


class Motion(NamedTuple):
    """A joint's `(N, 4)` rotations from rest in its own frame, with w >= 0. Both begin with rest itself."""

    every: Doubles
    gaits: Doubles  # in the clips in which it stands or goes along, which no limit may cut


def motions_of(asset: ModelAsset, parents: Mapping[int, int]) -> dict[int, Motion]:
    """Return how some joints turn in all clips, from the bones that they are to hang from."""
    rest = Poses(asset, Clip([]), np.zeros(1))
    turns = {joint: [(True, np.array([[0.0, 0, 0, 1]]))] for joint in parents}
    for clip in asset.clips:
        poses = Poses(
            asset, clip, baking_times(clip, (one for one in clip.channels if one.target == "rotation"))
        )
        is_gait = len(asset.clips) == 1 or bool(_GAIT.search(clip.name))
        for joint, parent in parents.items():
            # One that is tied by name also turns from the node that it is really below.
            is_below = parent in ancestors_of(joint, poses.parents)
            for base in [parent] if is_below else [parent, poses.parents.get(joint)]:
                at_rest, posed = (_rotations(some, joint, base) for some in (rest, poses))
                turn = quat.multiply(quat.inverse(at_rest), posed)
                turns[joint].append((is_gait, np.where(turn[:, 3:] < 0, -turn, turn)))
    return {
        joint: Motion(
            np.vstack([turn for _, turn in found]), np.vstack([turn for is_gait, turn in found if is_gait])
        )
        for joint, found in turns.items()
    }


def _rotations(poses: Poses, joint: int, base: int | None) -> Doubles:
    """Return a joint's rotations in another node's frame. They leave scale out, which a clip may make 0."""
    chains = [[] if node is None else [node, *ancestors_of(node, poses.parents)] for node in (joint, base)]
    own, other = (
        reduce(
            quat.multiply,
            (poses.local(node, "rotation") for node in chain[::-1] if node not in rival),
            _NO_TURN,
        )
        for chain, rival in (chains, chains[::-1])
    )
    turns = quat.multiply(quat.inverse(other), own)
    return np.asarray(turns / np.linalg.norm(turns, axis=1, keepdims=True))


def fit_limit(motion: Motion, along: Doubles, begins_limb: bool, fold: Fold | None) -> JointLimit:
    """Return a hinge or a ball and socket around a joint's motion, within fixed bounds.

    `along` points from the joint to its body, in the joint's frame. One that `begins_limb` is never a hinge.
    A knee or an elbow has its `fold`, for if no clip shows that.
    """
    axis = np.array(tidy(along / (np.linalg.norm(along) or 1), 1))
    axis = axis if axis.any() else np.array([0.0, 1.0, 0.0])
    unit = axis / np.linalg.norm(axis)
    swing = np.degrees(swing_angles(motion.every, unit)).max() + _MARGIN
    twist = np.degrees(abs(twist_angles(motion.every, unit))).max() + _MARGIN
    ball = JointLimit(
        "ball_socket",
        axis=tuple(axis),
        swing=_radians(np.clip(swing, _MIN_SWING[begins_limb], _MAX_SWING)),
        twist=_radians(np.clip(twist, _MIN_TWIST, _MAX_TWIST)),
    )
    hinge = None if begins_limb else _fit_hinge(motion.every, unit)
    if fold and not hinge and max(swing, twist) < _MIN_BEND + _MARGIN:
        angles = np.degrees(twist_angles(motion.every, fold.axis))
        least = min(-fold.bent, angles.min()) - _MARGIN / 2
        hinge = JointLimit(
            "hinge", axis=tidy(fold.axis, 1), min=_radians(least), max=_radians(_FOLDED - fold.bent)
        )
    if hinge and np.degrees(swing_angles(motion.gaits, hinge._unit_axis)).max() > _PLAY:
        return _loosened(hinge, ball, motion.gaits)
    return hinge or ball


def _loosened(hinge: JointLimit, ball: JointLimit, gaits: Doubles) -> JointLimit:
    """Return a ball and socket that folds as a hinge does, with room to the sides for gaits that need it."""
    frame = quat.to_matrix(quat.between((0, 1, 0), ball._unit_axis))
    x, _, z = hinge._unit_axis @ frame
    if max(abs(x), abs(z)) < math.cos(math.radians(2 * _OFF_HINGE)):
        return ball
    sign = math.copysign(1, x if abs(x) > abs(z) else z)
    pointing = quat.rotate(gaits, ball._unit_axis) @ frame
    aside = _radians(np.degrees(np.arcsin(abs(pointing[:, 0 if abs(x) > abs(z) else 2]).max())) + _MARGIN)
    least, most = sorted((sign * hinge.min, sign * hinge.max))
    folds = (
        (least - math.radians(_MARGIN / 2), most)
        if -least < most
        else (least, most + math.radians(_MARGIN / 2))
    )
    ranges = (folds, (-aside, aside))[:: 1 if abs(x) > abs(z) else -1]
    return replace(ball, swing=max(ball.swing, -least, most), swing_x=ranges[0], swing_z=ranges[1])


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
