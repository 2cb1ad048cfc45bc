"""Rearranges a validated clip for the sampling kernel."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ecs_gltf.animation.baking.additive import Reference, differences, neutral_pose
from ecs_gltf.animation.baking.root_motion import split_motion
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.kernels.animation.sample import CUBIC, GROUP, LINEAR, STEP
from ecs_gltf.marks import shared

_INTERPOLATIONS = {"step": STEP, "linear": LINEAR, "cubic": CUBIC}
_CONSTANT = (np.zeros(1, np.float32).tobytes(), STEP)
# Tolerances for the noise that an exporter's float32 arithmetic leaves on a constant value.
_ROUNDING = 4e-7  # relative, for large values
_NOISE = 2e-6  # absolute
_MAX_NOISE = 1e-5  # relative, for small values


class Variant(NamedTuple):
    """A clip's index in its rig, and the options with which the clip is packed."""

    clip: int
    in_place: bool = False  # whether root motion is removed from the pose
    moves: bool = False  # whether that root motion moves the entity
    reference: Reference | None = None  # the pose that an additive layer subtracts
    is_mirrored: bool = False


@shared
class PackedClip(NamedTuple):
    """One clip's rows for the `Clips` tables of the same names, and the last fields of its CLIP record."""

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
    """Pack a variant of a clip: group its channels by timeline, and reduce constant channels to one key."""
    clip = rig.mirror.clip(rig.clips[variant.clip]) if variant.is_mirrored else rig.clips[variant.clip]
    channels, path = split_motion(rig, clip) if variant.in_place else (clip.channels, None)
    rest = neutral_pose(rig) if variant.reference else rig.rest
    lanes = [(channel, slot, _padded(keys)) for channel in channels for slot, keys in rig.lanes(channel)]
    if variant.reference:
        lanes = differences(rig, clip, lanes, variant.reference, in_place=variant.in_place)

    timelines = defaultdict[tuple[bytes, int], list[_Lane]](list)
    resting = list[int]()
    for channel, slot, keys in lanes:
        # Exporters key every property of every bone; most never change.
        if channel.interpolation == "cubic" or not _nearly_equal(keys, keys[0]):
            timelines[channel.times.tobytes(), _INTERPOLATIONS[channel.interpolation]].append(
                _Lane(slot, keys)
            )
        elif not _nearly_equal(keys[0], rest[slot]):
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
        time_count += len(times[-1])
        value_count += len(values[-1])
    path_keys = root = 0
    if path and variant.moves:
        times.append(path.times.astype(np.float32))
        values.append(path.keys.astype(np.float32))
        path_keys = len(path.times)
        root = rig.slot_of[path.node, "position", 0]

    keyed = np.isin(np.arange(len(rest)), slots + resting)
    off_rest = np.isin(np.arange(len(rest)), slots)
    return PackedClip(
        np.array(groups, GROUP),
        np.array(slots, np.uint32),
        np.concatenate(times),
        np.concatenate(values),
        np.concatenate([rig.bitset_of(keyed), rig.bitset_of(off_rest)]),
        np.array([event.time for event in clip.events], np.float64),
        (len(groups), len(clip.events), time_count, value_count, path_keys, root),
    )


def _padded(keys: Floats) -> Floats:
    padded = np.zeros((len(keys), 4), np.float32)
    padded[:, : keys.shape[1]] = keys
    return padded


def _nearly_equal(values: Floats, value: Floats) -> bool:
    """Return whether all `values` equal `value`, to within an exporter's rounding."""
    size = float(abs(value).max())
    with np.errstate(over="ignore"):
        return bool(abs(values - value).max() <= max(_ROUNDING * size, min(_NOISE, _MAX_NOISE * size)))


def _condition_rotations(keys: Floats, interpolation: int) -> None:
    """Normalize `(rows, channels, 4)` rotation keys in place, since files round and quantize them."""
    values = keys[1::3] if interpolation == CUBIC else keys
    values /= np.linalg.norm(values.astype(np.float64), axis=2, keepdims=True)
    if interpolation == LINEAR:
        # With neighbours in one hemisphere, slerp's branch for the long way round is never taken.
        signs = np.where((keys[1:] * keys[:-1]).sum(axis=2, keepdims=True) < 0, -1, 1)
        keys[1:] *= signs.cumprod(axis=0)
