"""Rearranges a validated clip for the sampling kernel."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.asset.clip import Channel, Clip
from ecs_gltf.kernels.hierarchy import POSITION, ROTATION, SCALE
from ecs_gltf.kernels.sample import CHANNEL, CUBIC, GROUP, LINEAR, MORPH, STEP

_FIELDS = {"position": POSITION, "rotation": ROTATION, "scale": SCALE, "weights": MORPH}
_INTERPOLATIONS = {"step": STEP, "linear": LINEAR, "cubic": CUBIC}
_CONSTANT = (np.zeros(1, np.float32).tobytes(), STEP)


class PackedClip(NamedTuple):
    """Rows for the `Clips` tables of the same names."""

    start: float
    end: float
    groups: Array
    channels: Array
    times: Floats
    values: Floats


class _Lane(NamedTuple):
    """The keys of one slot."""

    slot: int
    node: int
    field: int
    values: Floats  # (rows, 4)


def pack(clip: Clip, slots: Mapping[int, tuple[int, int]]) -> PackedClip:
    """`slots` gives, for each node of the file, its number in the rig and its first slot."""
    timelines = defaultdict[tuple[bytes, int], list[_Lane]](list)
    for channel in clip.channels:
        for lane in _lanes(channel, *slots[channel.node]):
            # Exporters key every property of every bone; most never change.
            if channel.interpolation != "cubic" and (lane.values == lane.values[0]).all():
                timelines[_CONSTANT].append(lane._replace(values=lane.values[:1]))
            else:
                timelines[channel.times.tobytes(), _INTERPOLATIONS[channel.interpolation]].append(lane)

    groups, channels = list[tuple[int, ...]](), list[tuple[int, int, int]]()
    times, values = [np.zeros(0, np.float32)], [np.zeros((0, 4), np.float32)]
    time_count = value_count = 0
    for (timeline, interpolation), lanes in timelines.items():
        lanes.sort(key=lambda lane: (lane.field != ROTATION, lane.slot))
        rotations = sum(lane.field == ROTATION for lane in lanes)
        keys = np.stack([lane.values for lane in lanes], axis=1)
        _condition_rotations(keys[:, :rotations], interpolation)
        times.append(np.frombuffer(timeline, np.float32))
        values.append(keys.reshape(-1, 4))
        groups.append(
            (len(channels), time_count, value_count, len(lanes), rotations, len(times[-1]), interpolation)
        )
        channels += [(lane.slot, lane.node, lane.field) for lane in lanes]
        time_count, value_count = time_count + len(times[-1]), value_count + len(values[-1])
    return PackedClip(
        clip.start,
        clip.end,
        np.array(groups, GROUP),
        np.array(channels, CHANNEL),
        np.concatenate(times),
        np.concatenate(values),
    )


def _lanes(channel: Channel, node: int, first_slot: int) -> Iterator[_Lane]:
    rows, width = channel.values.shape
    padded = np.zeros((rows, width + -width % 4), np.float32)
    padded[:, :width] = channel.values
    for chunk in range(padded.shape[1] // 4):
        field = _FIELDS[channel.target] + chunk
        yield _Lane(first_slot + field, node, field, padded[:, 4 * chunk : 4 * chunk + 4])


def _condition_rotations(keys: Floats, interpolation: int) -> None:
    """Normalizes `(rows, channels, 4)` keys in place, since files round and quantize them."""
    values = keys[1::3] if interpolation == CUBIC else keys
    values /= np.linalg.norm(values.astype(np.float64), axis=2, keepdims=True)
    if interpolation == LINEAR:
        # With neighbours in one hemisphere, slerp's branch for the long way round is never taken.
        signs = np.where((keys[1:] * keys[:-1]).sum(axis=2, keepdims=True) < 0, -1, 1)
        keys[1:] *= signs.cumprod(axis=0)
