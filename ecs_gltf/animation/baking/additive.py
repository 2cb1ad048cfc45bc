"""Turns a clip into its difference from a reference pose."""

from typing import NamedTuple, TypeAlias

import numpy as np

from ecs_gltf import quat
from ecs_gltf.animation.baking.root_motion import split_motion
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset.animation.clip import Channel, Clip
from ecs_gltf.asset.animation.sampling import sample_channel
from ecs_gltf.kernels.scene.hierarchy import ROTATION, SCALE

Lanes: TypeAlias = list[tuple[Channel, int, Floats]]  # each is a channel, a slot and its `(rows, 4)` keys
OWN_START = -1
REST = -2


class Reference(NamedTuple):
    """The pose that an additive layer subtracts from its clips."""

    clip: int  # an index, OWN_START or REST
    time: float = 0  # seconds on that clip's timeline


def neutral_pose(rig: Rig) -> Floats:
    """Return the `(slots, 4)` additive identity: the pose that changes nothing when it is added."""
    pose = np.zeros_like(rig.rest)
    pose[rig.slots["field"] == ROTATION, 3] = pose[rig.slots["field"] == SCALE, :3] = 1
    return pose


def differences(rig: Rig, clip: Clip, lanes: Lanes, reference: Reference, *, in_place: bool) -> Lanes:
    """Return `lanes` with their keys made relative to the reference pose.

    Each operation is linear, and so is as right for a spline's tangents as for its values.
    """
    pose = rig.rest.astype(np.float64)
    result = []
    if reference.clip == OWN_START:
        _sample_into(pose, rig, list(dict.fromkeys(lane[0] for lane in lanes)), clip.start)
    elif reference.clip != REST:
        reference_clip = rig.clips[reference.clip]
        channels = (
            split_motion(rig, reference_clip)[0]
            if in_place or reference_clip.root_motion
            else reference_clip.channels
        )
        _sample_into(pose, rig, list(channels), reference.time)
    for channel, slot, absolute in lanes:
        keys = absolute.astype(np.float64)
        if channel.target == "rotation":
            keys = quat.multiply(quat.inverse(pose[slot]), keys)
        elif channel.target == "scale":
            is_zero = pose[slot, :3] == 0  # A scale of 0 has no ratio, so the factor is 1.
            keys[:, :3] = np.where(is_zero, 0, keys[:, :3] / np.where(is_zero, 1, pose[slot, :3]))
            keys[channel.rows_per_key // 2 :: channel.rows_per_key, :3] += is_zero
        else:
            keys[channel.rows_per_key // 2 :: channel.rows_per_key] -= pose[slot]
        result.append((channel, slot, np.clip(keys, -1e30, 1e30).astype(np.float32)))
    return result


def _sample_into(pose: Doubles, rig: Rig, channels: list[Channel], time: float) -> None:
    for channel in channels:
        (value,) = sample_channel(channel, [time])
        parts = value[:, None] if channel.target == "weights" else [value]
        for (slot, _), part in zip(rig.lanes(channel), parts, strict=True):
            pose[slot, : len(part)] = part
