"""Rearranges a validated clip for the sampling kernel."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ecs_gltf.animation.baking.additive import Reference, differences, neutral_pose
from ecs_gltf.animation.baking.root_motion import split_motion
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.kernels.animation.sample import CUBIC, GROUP, LINEAR, STEP

_INTERPOLATIONS = {"step": STEP, "linear": LINEAR, "cubic": CUBIC}
_CONSTANT = (np.zeros(1, np.float32).tobytes(), STEP)
# What an exporter's float32 arithmetic leaves on a value that does not change: as a share of a
# large one, outright, and as a share of a small one.
_ROUNDING = 4e-7
_NOISE = 2e-6
_MOST_NOISE = 1e-5


class Variant(NamedTuple):
    """One way to play a clip."""

    clip: int
    in_place: bool = False  # its root's travel is taken out of the pose
    moves: bool = False  # and given to the entity
    reference: Reference | None = None  # what an additive layer takes from it


class PackedClip(NamedTuple):
    """Rows for the `Clips` tables of the same names, and the counts of a CLIP."""

    groups: Array
    channels: Array
    times: Floats
    values: Floats
    sets: Array
    events: Doubles
    counts: tuple[int, ...]

    @property
    def parts(self) -> tuple[Array, ...]:
        return self.groups, self.channels, self.times, self.values, self.sets, self.events


class _Lane(NamedTuple):
    slot: int
    values: Floats  # (rows, 4)


def pack(rig: Rig, variant: Variant) -> PackedClip:
    clip = rig.clips[variant.clip]
    channels, path = split_motion(rig, clip) if variant.in_place else (clip.channels, None)
    rest = neutral_pose(rig) if variant.reference else rig.rest
    lanes = [(channel, slot, _padded(keys)) for channel in channels for slot, keys in rig.lanes(channel)]
    if variant.reference:
        lanes = differences(rig, clip, lanes, variant.reference, in_place=variant.in_place)

    timelines = defaultdict[tuple[bytes, int], list[_Lane]](list)
    resting = list[int]()
    for channel, slot, keys in lanes:
        # Exporters key every property of every bone; most never change.
        if channel.interpolation == "cubic" or not _alike(keys, keys[0]):
            timelines[channel.times.tobytes(), _INTERPOLATIONS[channel.interpolation]].append(
                _Lane(slot, keys)
            )
        elif not _alike(keys[0], rest[slot]):
            timelines[_CONSTANT].append(_Lane(slot, keys[:1]))
        elif not variant.reference:
            resting.append(slot)

    groups = list[tuple[int, ...]]()
    slots = list[int]()
    times = [np.zeros(0, np.float32)]
    values = [np.zeros((0, 4), np.float32)]
    time_count = value_count = 0
    for (timeline, interpolation), group in timelines.items():
        group.sort(key=lambda lane: lane.slot)
        rotations = sum(lane.slot < rig.rotation_count for lane in group)
        keys = np.stack([lane.values for lane in group], axis=1)
        _condition_rotations(keys[:, :rotations], interpolation)
        times.append(np.frombuffer(timeline, np.float32))
        values.append(keys.reshape(-1, 4))
        groups.append(
            (len(slots), time_count, value_count, len(group), rotations, len(times[-1]), interpolation)
        )
        slots += [lane.slot for lane in group]
        time_count = time_count + len(times[-1])
        value_count = value_count + len(values[-1])
    path_keys = root = 0
    if path and variant.moves:
        times.append(path.times.astype(np.float32))
        values.append(path.places.astype(np.float32))
        path_keys = len(path.times)
        root = rig.slot_of[path.node, "position", 0]

    return PackedClip(
        np.array(groups, GROUP),
        np.array(slots, np.uint32),
        np.concatenate(times),
        np.concatenate(values),
        np.concatenate(
            [rig.set_of(np.isin(np.arange(len(rest)), some)) for some in (slots + resting, slots)]
        ),
        np.array([event.time for event in clip.events], np.float64),
        (len(groups), len(clip.events), time_count, value_count, path_keys, root),
    )


def _padded(keys: Floats) -> Floats:
    padded = np.zeros((len(keys), 4), np.float32)
    padded[:, : keys.shape[1]] = keys
    return padded


def _alike(values: Floats, value: Floats) -> bool:
    size = float(abs(value).max())
    with np.errstate(over="ignore"):
        return bool(abs(values - value).max() <= max(_ROUNDING * size, min(_NOISE, _MOST_NOISE * size)))


def _condition_rotations(keys: Floats, interpolation: int) -> None:
    """Normalizes `(rows, channels, 4)` keys in place, since files round and quantize them."""
    values = keys[1::3] if interpolation == CUBIC else keys
    values /= np.linalg.norm(values.astype(np.float64), axis=2, keepdims=True)
    if interpolation == LINEAR:
        # With neighbours in one hemisphere, slerp's branch for the long way round is never taken.
        signs = np.where((keys[1:] * keys[:-1]).sum(axis=2, keepdims=True) < 0, -1, 1)
        keys[1:] *= signs.cumprod(axis=0)
