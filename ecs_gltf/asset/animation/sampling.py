"""A plain float64 sampler, straight from appendix C of the glTF 2.0 specification.

It shares no code with the kernels. When a pose looks wrong, compare the two: if they agree, the
fault is in the file.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.animation.clip import Channel, Clip

_SAMPLES_PER_CUBIC_SEGMENT = 8


def sample_clip(clip: Clip, time: float) -> dict[tuple[Any, ...], Doubles]:
    """Return the value of each `(node, target)` that `clip` animates, at `time` seconds; it never loops.

    A channel of one morph target is at `(node, "weights", morph)`.
    """
    return {
        (channel.node, channel.target, *([] if channel.morph is None else [channel.morph])): value
        for channel in clip.channels
        for value in sample_channel(channel, [time])
    }


def sample_channel(channel: Channel, at: ArrayLike) -> Doubles:
    """Return a channel's `(N, width)` values at the N times `at` (seconds), holding its end keys."""
    times = channel.times.astype(np.float64)
    at = np.asarray(at, np.float64)
    keys = channel.values.astype(np.float64).reshape(len(times), channel.rows_per_key, -1)
    values = keys[:, channel.rows_per_key // 2]
    is_rotation = channel.target == "rotation"
    if is_rotation:
        values /= np.linalg.norm(values, axis=1, keepdims=True)

    # The search rounds as the keys were rounded, so that a time of 0.1 finds the key at 0.1.
    found = np.searchsorted(channel.times, at.astype(np.float32), side="right") - 1
    result: Doubles = values[np.maximum(found, 0)]
    between = (found >= 0) & (found < len(times) - 1)
    if channel.interpolation == "step" or not between.any():
        return result
    k = found[between]
    gap = (times[k + 1] - times[k])[:, None]
    t = (at[between] - times[k])[:, None] / gap
    if channel.interpolation == "cubic":
        curve = (
            (2 * t**3 - 3 * t**2 + 1) * values[k]
            + gap * (t**3 - 2 * t**2 + t) * keys[k, 2]
            + (-2 * t**3 + 3 * t**2) * values[k + 1]
            + gap * (t**3 - t**2) * keys[k + 1, 0]
        )
        result[between] = curve / np.linalg.norm(curve, axis=1, keepdims=True) if is_rotation else curve
    elif is_rotation:
        result[between] = quat.slerp(values[k], values[k + 1], t[:, 0])
    else:
        result[between] = (1 - t) * values[k] + t * values[k + 1]
    return result


def baking_times(clip: Clip, channels: Iterable[Channel]) -> Doubles:
    """Return sorted times across `clip`, in seconds, at which linear keys can stand in for `channels`."""
    times = [np.array([clip.start, clip.end], np.float32)]
    for channel in channels:
        keys = channel.times
        times.append(keys)
        if channel.interpolation == "cubic":
            times.append(
                np.linspace(keys[:-1], keys[1:], _SAMPLES_PER_CUBIC_SEGMENT, False, dtype=np.float32).ravel()
            )
        elif channel.interpolation == "step":
            jumps = (channel.values[1:] != channel.values[:-1]).any(axis=1)
            times.append(np.maximum(np.nextafter(keys[1:][jumps], np.float32(-np.inf)), keys[0]))
    return np.unique(np.concatenate(times)).astype(np.float64)
