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

Lanes: TypeAlias = list[tuple[Channel, int, Floats]]  # with the slot, and `(rows, 4)` keys
OWN_START = -1
REST = -2


class Reference(NamedTuple):
    clip: int  # an index, OWN_START or REST
    time: float = 0


def neutral_pose(rig: Rig) -> Floats:
    """What changes nothing when it is added."""
    pose = np.zeros_like(rig.rest)
    pose[rig.slots["field"] == ROTATION, 3] = pose[rig.slots["field"] == SCALE, :3] = 1
    return pose


def differences(rig: Rig, clip: Clip, lanes: Lanes, reference: Reference, *, in_place: bool) -> Lanes:
    """Each operation is linear, and so as right for a spline's tangents as for its values."""
    pose = rig.rest.astype(np.float64)
    result = []
    if reference.clip == OWN_START:
        _sample_into(pose, rig, list(dict.fromkeys(lane[0] for lane in lanes)), clip.start)
    elif reference.clip != REST:
        other = rig.clips[reference.clip]
        channels = split_motion(rig, other)[0] if in_place or other.root_motion else other.channels
        _sample_into(pose, rig, list(channels), reference.time)
    for channel, slot, given in lanes:
        keys = given.astype(np.float64)
        if channel.target == "rotation":
            keys = quat.multiply(quat.inverse(pose[slot]), keys)
        elif channel.target == "scale":
            flat = pose[slot, :3] == 0  # No factor leads on from 0.
            keys[:, :3] = np.where(flat, 0, keys[:, :3] / np.where(flat, 1, pose[slot, :3]))
            keys[channel.rows_per_key // 2 :: channel.rows_per_key, :3] += flat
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
