"""Mixes a player's tracks and layers into one pose."""

from typing import Any, NamedTuple

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.kernels.hierarchy import NONE, ROTATION
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.playback import Players
from ecs_gltf.kernels.sample import Clips, sample
from ecs_gltf.kernels.simd import Vec4, load, store
from ecs_gltf.kernels.vector import lerp, slerp


class Scratch(NamedTuple):
    """Working space, each part as long as the largest pose."""

    pose: Floats  # (N, 4) the result
    layer_pose: Floats
    track_pose: Floats
    channels: Array  # CHANNEL: the slots of `pose` that some track animates
    listed: Array  # bool per slot; all False between players


@inline
def _mix(a: Vec4, b: Vec4, field: int, fraction: float) -> Vec4:
    return slerp(a, b, fraction) if field == ROTATION else lerp(a, b, fraction)


@inline
def _mask(tables: Players, layer: Any, node: int) -> float:
    return 1.0 if layer["mask"] == NONE else float(tables.masks[layer["mask"] + node])


@inline
def _start_at_rest(tables: Players, library: Clips, player: Any, scratch: Scratch) -> int:
    """Lists each slot that some track animates, sets it to rest, and returns how many there are."""
    count = 0
    for track in tables.tracks[player["tracks"] : player["tracks"] + player["track_count"]]:
        clip, layer = library.clips[track["clip"]], tables.layers[player["layers"] + track["layer"]]
        for channel in library.channels[clip["channels"] : clip["channels"] + clip["channel_count"]]:
            slot = channel["slot"]
            if not scratch.listed[slot] and _mask(tables, layer, channel["node"]) > 0:
                scratch.listed[slot] = True
                scratch.channels[count] = channel
                store(scratch.pose, slot, load(tables.rest, player["rest"] + slot))
                count += 1
    for channel in scratch.channels[:count]:
        scratch.listed[channel["slot"]] = False
    return count


@inline
def _blend_layer(library: Clips, tracks: Array, channels: Array, scratch: Scratch) -> None:
    """Fills `layer_pose`. Where a clip is silent, or weight is left over, `pose` shows through."""
    total = 1.0
    for track in tracks:
        total -= track["weight"]
    total = total if total > 1e-9 else 0.0
    for channel in channels:
        store(scratch.layer_pose, channel["slot"], load(scratch.pose, channel["slot"]))
    for track in tracks:
        if track["weight"] <= 0:
            continue
        clip = library.clips[track["clip"]]
        if total == 0:
            sample(library, clip, track["time"], scratch.layer_pose)
            total = track["weight"]
            continue
        for channel in channels:
            store(scratch.track_pose, channel["slot"], load(scratch.pose, channel["slot"]))
        sample(library, clip, track["time"], scratch.track_pose)
        total += track["weight"]
        share = track["weight"] / total
        for channel in channels:
            slot = channel["slot"]
            so_far, added = load(scratch.layer_pose, slot), load(scratch.track_pose, slot)
            store(scratch.layer_pose, slot, _mix(so_far, added, channel["field"], share))


@inline
def blend(tables: Players, library: Clips, player: Any, scratch: Scratch) -> int:
    """Fills `scratch.pose`, and returns how many of `scratch.channels` it holds."""
    channels = scratch.channels[: _start_at_rest(tables, library, player, scratch)]
    first, end = player["tracks"], player["tracks"] + player["track_count"]
    while first < end:
        after = first + 1
        while after < end and tables.tracks[after]["layer"] == tables.tracks[first]["layer"]:
            after += 1
        _blend_layer(library, tables.tracks[first:after], channels, scratch)
        layer = tables.layers[player["layers"] + tables.tracks[first]["layer"]]
        for channel in channels:
            slot, cover = channel["slot"], layer["weight"] * _mask(tables, layer, channel["node"])
            value = load(scratch.layer_pose, slot)
            if cover < 1:
                value = _mix(load(scratch.pose, slot), value, channel["field"], cover)
            store(scratch.pose, slot, value)
        first = after
    return len(channels)
