"""Checks animation clips: their channels, keys, events and root motion."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS, Channel, Clip
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.numbers import ROUNDING
from ecs_gltf.asset.validation.targets import check_target
from ecs_gltf.errors import suggest

# Stands for a channel that a reader has dropped and reported, so that later ones keep their numbers.
PLACEHOLDER = Channel(-1, "position", (), ())
_EVENT_TIME_TOLERANCE = 0.01  # seconds; an event this far past the last key is moved to the clip's end


def check_clip(clip: Clip, asset: ModelAsset, pointer: str, log: IssueLog) -> Clip:
    """Return a clip with its targets resolved to indices, and its bad channels and keys dropped."""
    shaped: list[tuple[Channel, str]] = []
    taken: dict[tuple[int, str], list[int | None]] = {}  # morph targets animated so far; None means all
    for index, given in enumerate(clip.channels):
        place = f"{pointer}/channels/{index}"
        if _is_plain(given, len(asset.nodes)) and (key := (given.node, given.target)) not in taken:
            shaped.append((given, place))
            taken[key] = [None]
            continue
        if given is PLACEHOLDER or not (found := check_target(given, asset, place, log)):
            continue
        channel, width = found
        morphs = taken.setdefault((channel.node, channel.target), [])
        if morphs and (channel.morph is None or None in morphs or channel.morph in morphs):
            kind = "material" if channel.target.startswith("material.") else "node"
            message = (
                f"the {channel.target} of {kind} {channel.node} already has a channel; this one is dropped"
            )
            is_copy = any(_channels_equal(channel, other) for other, _ in shaped)
            (log.note if is_copy else log.dropped)("channel-repeated", place, message)
        elif checked := _check_shape(channel, width, place, log):
            shaped.append((checked, place))
            morphs.append(channel.morph)

    channels = [channel for channel, _ in shaped]
    # Characters have thousands of channels and nearly never a fault: look at them all at once first.
    if channels and not _all_sound(channels):
        repaired = (_check_keys(channel, place, log) for channel, place in shaped)
        channels = [channel for channel in repaired if channel]
    return _check_metadata(replace(clip, channels=channels), asset, f"{pointer}/extras", log)._copy_of(clip)


def _is_plain(channel: Channel, node_count: int) -> bool:
    """Return whether a channel is the usual kind: a node's transform by index, one value per key time."""
    shape = channel.times.shape
    return (
        type(channel.node) is int
        and 0 <= channel.node < node_count
        and channel.interpolation != "cubic"
        and channel.values.shape == (*shape, TRANSFORM_WIDTHS.get(channel.target))
        and len(shape) == 1
        and shape[0] > 0
    )


def _channels_equal(a: Channel, b: Channel) -> bool:
    return (
        (a.node, a.target, a.morph, a.interpolation) == (b.node, b.target, b.morph, b.interpolation)
        and np.array_equal(a.times, b.times)
        and np.array_equal(a.values.ravel(), b.values.ravel())
    )


def _check_metadata(clip: Clip, asset: ModelAsset, pointer: str, log: IssueLog) -> Clip:
    """Return the clip with an unknown root motion node replaced by True, and its events in range.

    Events from time 0 to just past the last key are clamped to the keys' range. Others are dropped.
    """
    if isinstance(clip.root_motion, str):
        moved = [asset.nodes[c.node].name for c in clip.channels if c.target in TRANSFORM_WIDTHS]
        if clip.root_motion not in moved:
            message = f"clip {clip.name!r} moves no node {clip.root_motion!r}, so its root is guessed."
            log.repaired("unknown-root", pointer, f"{message} {suggest(clip.root_motion, moved)}")
            clip = replace(clip, root_motion=True)
    events = []
    for event in clip.events:
        if min(clip.start, 0) <= event.time <= clip.end + _EVENT_TIME_TOLERANCE:
            events.append(event._replace(time=min(max(event.time, clip.start), clip.end)))
        else:
            message = (
                f"clip {clip.name!r} runs from {clip.start:.4g} to {clip.end:.4g} seconds, so its event "
                f"{event.name!r} at {event.time:g} is dropped"
            )
            log.dropped("event-outside-clip", pointer, message)
    return replace(clip, events=events) if clip.events else clip


def _check_shape(channel: Channel, width: int, pointer: str, log: IssueLog) -> Channel | None:
    times = channel.times
    values = channel.values
    rows = times.size * channel.rows_per_key
    if times.ndim == 1 and rows:
        if values.shape == (rows, width):
            return channel
        if values.shape == (rows * width,):
            return replace(channel, values=values.reshape(rows, width))
    message = (
        f"{channel.interpolation} {channel.target} keys at times of shape {times.shape} cannot have "
        f"values of shape {values.shape}; the channel is dropped"
    )
    log.dropped("length-mismatch", pointer, message)
    return None


def _key_values(channel: Channel) -> Array:
    """Return a channel's key values without the tangents of cubic keys."""
    values: Array = channel.values[1::3] if channel.interpolation == "cubic" else channel.values
    return values


def _lengths(quaternions: Array) -> Array:
    lengths: Array = np.linalg.norm(quaternions.astype(np.float64), axis=1)
    return lengths


def _all_sound(channels: Sequence[Channel]) -> bool:
    """Return whether all keys are finite and in time order, and all rotations are unit quaternions."""
    timelines = {id(channel.times): channel.times for channel in channels}.values()
    rotations = [_key_values(channel) for channel in channels if channel.target == "rotation"]
    return bool(
        np.isfinite(np.concatenate([*timelines, *(channel.values for channel in channels)], axis=None)).all()
        and all((times[1:] >= times[:-1]).all() for times in timelines)
        and (not rotations or (abs(_lengths(np.concatenate(rotations)) - 1) <= ROUNDING).all())
    )


def _check_keys(channel: Channel, pointer: str, log: IssueLog) -> Channel | None:
    """Drop non-finite keys and zero quaternions, and sort the rest by time. Return None if none remain."""
    times = channel.times
    keys = channel.values.reshape(len(channel.times), -1)
    keep = np.isfinite(times) & np.isfinite(keys).all(axis=1)
    if not keep.all():
        count = int((~keep).sum())
        message = f"{count} keys, the first of them {keep.argmin()}, hold NaN or infinity; they are dropped"
        log.dropped("non-finite", pointer, message, count)

    if channel.target == "rotation":
        lengths = np.ones(len(times))
        lengths[keep] = _lengths(_key_values(channel)[keep])
        wrong = abs(lengths - 1) > ROUNDING
        if wrong.any():
            message = (
                f"{wrong.sum()} keys, the first of them {wrong.argmax()}, are not unit quaternions; "
                "they play normalized, and those of length 0 are dropped"
            )
            log.repaired("rotation-not-unit", pointer, message, int(wrong.sum()))
        keep &= lengths > 0

    times = times[keep]
    keys = keys[keep]
    if backwards := int((times[1:] < times[:-1]).sum()):
        log.repaired("keys-out-of-order", pointer, "key times go backwards; the keys are sorted", backwards)
    order = np.argsort(times, kind="stable")
    values = keys[order].reshape(-1, channel.values.shape[1])
    return replace(channel, times=times[order], values=values) if len(times) else None
