"""A plain float64 sampler, straight from appendix C of the glTF 2.0 specification.

It shares no code with the kernels. When a pose looks wrong, compare the two: if they agree, the
fault is in the file.
"""

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.clip import Channel, Clip, Target


def sample_clip(clip: Clip, time: float) -> dict[tuple[int, Target], Doubles]:
    """The value of each `(node, target)` that `clip` animates, at `time` seconds, clamped."""
    return {(channel.node, channel.target): _sample(channel, time) for channel in clip.channels}


def _sample(channel: Channel, time: float) -> Doubles:
    times: Doubles = channel.times.astype(np.float64)
    keys: Doubles = channel.values.astype(np.float64).reshape(len(times), channel.rows_per_key, -1)
    values = keys[:, channel.rows_per_key // 2]
    is_rotation = channel.target == "rotation"
    if is_rotation:
        values /= np.linalg.norm(values, axis=1, keepdims=True)

    # The search rounds as the keys were rounded, so that a time of 0.1 finds the key at 0.1.
    k = int(np.searchsorted(channel.times, np.float32(time), side="right")) - 1
    if k < 0 or k == len(times) - 1 or channel.interpolation == "step":
        return np.array(values[max(k, 0)])
    gap = times[k + 1] - times[k]
    t = (time - times[k]) / gap
    if channel.interpolation == "cubic":
        result = (
            (2 * t**3 - 3 * t**2 + 1) * values[k]
            + gap * (t**3 - 2 * t**2 + t) * keys[k, 2]
            + (-2 * t**3 + 3 * t**2) * values[k + 1]
            + gap * (t**3 - t**2) * keys[k + 1, 0]
        )
        return np.array(result / np.linalg.norm(result) if is_rotation else result)
    if is_rotation:
        return quat.slerp(values[k], values[k + 1], t)
    return np.array((1 - t) * values[k] + t * values[k + 1])
