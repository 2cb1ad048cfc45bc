"""Keyframe interpolation, as in appendix C of the glTF 2.0 specification.

A pose is an array of `Vec4` slots: a node's rotation, position or scale, a morph weight, or a
property of a light, camera or material. Rotations come first. A clip's channels are grouped by
timeline, so that one key search serves a whole group and its values lie side by side.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.kernels.array_types import Doubles1, Floats1, Floats2, Longs1, Unsigned1
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.math.simd import load, store, unsigned, vec
from ecs_gltf.kernels.math.slerp_four import Four, series_for, slerp_four
from ecs_gltf.kernels.math.vector import lerp, normalize_or, slerp

STEP, LINEAR, CUBIC = range(3)
# A slot's `field` is POSITION, ROTATION, SCALE, PROPERTY, or MORPH + k for morph weight k.
PROPERTY = 3
MORPH = 4
WORD = 32  # slots in each word of a set of slots

CLIP = np.dtype(
    [
        ("start", "f8"),  # seconds: the first key
        ("end", "f8"),  # and the last
        ("groups", "i4"),  # where its rows begin in each table of `Clips`
        ("channels", "i4"),
        ("times", "i4"),
        ("values", "i4"),
        ("sets", "i4"),  # the slots that it keys, and then those that it moves from rest
        ("events", "i4"),
        ("group_count", "i4"),
        ("event_count", "i4"),
        ("path_times", "i4"),  # its root motion, counted from `times` and `values`: x, y, z and yaw
        ("path_values", "i4"),
        ("path_keys", "i4"),  # 0 if it has none
        ("root", "i4"),  # the slot of the position that it was taken from
    ],
    align=True,
)
GROUP = np.dtype(
    [
        ("channels", "i4"),  # where its rows begin, counted from the clip's
        ("times", "i4"),
        ("values", "i4"),  # key by key; for CUBIC in-tangents, values, then out-tangents
        ("channel_count", "i4"),
        ("rotation_count", "i4"),  # rotations come first
        ("key_count", "i4"),
        ("interpolation", "i4"),
    ]
)
SLOT = np.dtype([("node", "u4"), ("field", "u4")])  # For a PROPERTY, `node` is its number.


class Clips(NamedTuple):
    """The keyframe tables of every clip that a world's players use."""

    clips: Annotated[Array, CLIP]
    groups: Annotated[Array, GROUP]
    channels: Unsigned1  # the slot of each; unsigned, as numba must check a signed index for wrapping
    times: Floats1
    values: Floats2  # (N, 4)
    sets: Longs1  # int64 words
    events: Doubles1  # their times, in order


@inline
def find_key(times: Floats, first: int, count: int, time: float) -> tuple[int, float, float]:
    """Return the last key at or before `time`, the fraction of the way to the next, and their gap (s).

    The key counts from `first`. Outside the keys' range, it is the nearest key, and the other two are 0.
    """
    start = times[unsigned(first)]
    end = times[unsigned(first + count - 1)]
    if time >= end:
        return count - 1, 0.0, 0.0
    if time < start:
        return 0, 0.0, 0.0
    # Exporters mostly space keys evenly, which makes this guess right.
    key = min(int((np.float64(time) - start) / (np.float64(end) - start) * (count - 1)), count - 2)
    if not times[unsigned(first + key)] <= time < times[unsigned(first + key + 1)]:
        key = 0
        after = count - 1
        while after - key > 1:
            middle = (key + after) // 2
            if times[unsigned(first + middle)] <= time:
                key = middle
            else:
                after = middle
    gap = np.float64(times[unsigned(first + key + 1)]) - times[unsigned(first + key)]
    return key, (np.float64(time) - times[unsigned(first + key)]) / gap, gap


@inline
def _load_four(values: Floats, at: int) -> Four:
    return load(values, at), load(values, at + 1), load(values, at + 2), load(values, at + 3)


@inline
def _slot(library: Clips, channel: int) -> int:
    slot: int = library.channels[unsigned(channel)]
    return slot


@inline
def _slerp_channels(
    library: Clips, first: int, count: int, at: int, width: int, t: float, pose: Floats
) -> None:
    """Slerp `count` rotation channels from `first` on, between the keys at rows `at` and `at + width`."""
    values = library.values
    series = series_for(t)
    for batch in range(0, count if count >= 4 else 0, 4):
        i = min(batch, count - 4)  # The last four may overlap those before.
        slerped = slerp_four(_load_four(values, at + i), _load_four(values, at + width + i), series)
        store(pose, _slot(library, first + i), slerped[0])
        store(pose, _slot(library, first + i + 1), slerped[1])
        store(pose, _slot(library, first + i + 2), slerped[2])
        store(pose, _slot(library, first + i + 3), slerped[3])
    for i in range(count if count < 4 else 0):
        store(pose, _slot(library, first + i), slerp(load(values, at + i), load(values, at + width + i), t))


@inline
def _sample_group(library: Clips, clip: Any, group: Any, time: float, pose: Floats) -> None:
    values = library.values
    width = group["channel_count"]
    rotations = group["rotation_count"]
    first = clip["channels"] + group["channels"]
    at = clip["values"] + group["values"]
    key, t, gap = find_key(library.times, clip["times"] + group["times"], group["key_count"], time)
    at += (3 * key + 1) * width if group["interpolation"] == CUBIC else key * width

    if t == 0 or group["interpolation"] == STEP:
        for i in range(width):
            store(pose, _slot(library, first + i), load(values, at + i))
    elif group["interpolation"] == LINEAR:
        _slerp_channels(library, first, rotations, at, width, t, pose)
        for i in range(rotations, width):
            store(
                pose, _slot(library, first + i), lerp(load(values, at + i), load(values, at + width + i), t)
            )
    else:
        for i in range(width):
            value = (
                lerp(load(values, at + i), load(values, at + 3 * width + i), t * t * (3 - 2 * t))
                + load(values, at + width + i) * (gap * t * (t - 1) ** 2)
                + load(values, at + 2 * width + i) * (gap * t * t * (t - 1))
            )
            store(
                pose,
                _slot(library, first + i),
                normalize_or(value, vec(0, 0, 0, 1)) if i < rotations else value,
            )


@inline
def sample(library: Clips, clip: Any, time: float, pose: Floats, skip_constants: bool) -> None:
    """Write a clip's values at `time` seconds into the pose slots that it moves from rest, and no others.

    With `skip_constants`, channels that have one key are left out, since the pose already holds them.
    """
    # Keys are float32: rounding the same way lets a time of 0.1 land on the key at 0.1.
    rounded: Any = np.float32(time)
    for index in range(clip["groups"], clip["groups"] + clip["group_count"]):
        group = library.groups[unsigned(index)]
        if group["key_count"] > 1 or not skip_constants:
            _sample_group(library, clip, group, rounded, pose)
