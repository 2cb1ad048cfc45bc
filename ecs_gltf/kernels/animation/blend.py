"""Blending of a player's tracks and layers into one pose.

Exporters key every property of every bone, and most of those stay at rest. So sets of slots are kept as
bits, and only the slots that some clip moves from rest are blended.
"""

from typing import Any, NamedTuple

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.kernels.animation.arcs import FAR, has_arcs, slerp_on_arc
from ecs_gltf.kernels.animation.sample import WORD, Clips, sample
from ecs_gltf.kernels.animation.tables import Players
from ecs_gltf.kernels.array_types import Floats2, Longs2, Unsigned1
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.bitsets import lowest_bit
from ecs_gltf.kernels.math.simd import Vec4, load, store, vec
from ecs_gltf.kernels.math.slerp_four import Four, series_for, slerp_four
from ecs_gltf.kernels.math.vector import compose, dot, lerp, slerp, splat
from ecs_gltf.kernels.scene.hierarchy import NONE, ROTATION, SCALE

# The rows of `Scratch.sets`.
KEYED, MOVED, HERE = range(3)


class Scratch(NamedTuple):
    """The working buffers of blending, each as long as the largest pose."""

    pose: Floats2  # (N, 4) the result
    layer_pose: Floats2
    track_pose: Floats2
    earlier_pose: Floats2
    listed: Unsigned1  # slots
    sets: Longs2  # (4, words): what some track keys, is not at rest, one layer changes, and has inertia


@inline
def _mix(a: Vec4, b: Vec4, is_rotation: bool, fraction: float) -> Vec4:
    return slerp(a, b, fraction) if is_rotation else lerp(a, b, fraction)


@inline
def _gather(pose: Floats, slots: tuple[int, int, int, int]) -> Four:
    return load(pose, slots[0]), load(pose, slots[1]), load(pose, slots[2]), load(pose, slots[3])


@inline
def _mix_into(pose: Floats, other: Floats, slots: Array, rotations: int, fraction: float) -> None:
    """Interpolate the sorted `slots` of `pose` towards `other`. Those below `rotations` are slerped."""
    done = 0
    series = series_for(fraction)
    while done + 4 <= len(slots) and slots[done + 3] < rotations:
        four = slots[done], slots[done + 1], slots[done + 2], slots[done + 3]
        turns = slerp_four(_gather(pose, four), _gather(other, four), series)
        store(pose, four[0], turns[0])
        store(pose, four[1], turns[1])
        store(pose, four[2], turns[2])
        store(pose, four[3], turns[3])
        done += 4
    for slot in slots[done:]:
        store(pose, slot, _mix(load(pose, slot), load(other, slot), slot < rotations, fraction))


@inline
def _has_far_pair(pose: Floats, other: Floats, slots: Array, rotations: int) -> bool:
    nearest = 1.0
    for slot in slots:
        if slot >= rotations:
            break
        nearest = min(nearest, abs(dot(load(pose, slot), load(other, slot))))
    return nearest < FAR


@routine
def _fade_into(
    pose: Floats, other: Floats, slots: Array, rotations: int, fraction: float, arcs: Array, has_wrapped: bool
) -> None:
    """As `_mix_into`, but more slowly, and keeping to the arcs of the last step."""
    for slot in slots:
        a = load(pose, slot)
        b = load(other, slot)
        is_rotation = slot < rotations
        store(
            pose,
            slot,
            slerp_on_arc(arcs, slot, a, b, fraction, has_wrapped) if is_rotation else lerp(a, b, fraction),
        )


@inline
def _has_wrapped(tables: Players, library: Clips, player: Any) -> bool:
    """Return whether any of a player's loops has gone round in this step."""
    found = False
    for layer in tables.layers[player["layers"] : player["layers"] + player["layer_count"]]:
        for track in tables.tracks[layer["tracks"] : layer["tracks"] + layer["track_count"]]:
            clip = library.clips[track["clip"]]
            found = found or (track["ended"] and track["loop"] and clip["end"] > clip["start"])
    return found


@inline
def _neutral(field: int) -> Vec4:
    """Return the identity of additive blending for a slot's field."""
    return vec(0, 0, 0, 1) if field == ROTATION else vec(1, 1, 1, 0) if field == SCALE else splat(0)


@inline
def _list_slots(sets: Array, words: int, listed: Array) -> int:
    """Write the slots in the set HERE to `listed`, in order, and return their count."""
    count = 0
    for word in range(words):
        bits = sets[HERE, word]
        while bits:
            listed[count] = WORD * word + lowest_bit(bits)
            count = count + 1
            bits = bits & (bits - 1)
    return count


@inline
def _copy_slots(bits: int, word: int, source: Floats, start: int, pose: Floats) -> None:
    """Copy the slots in one word of a bit set into `pose`, from the pose at row `start` of `source`."""
    while bits:
        slot = WORD * word + lowest_bit(bits)
        bits = bits & (bits - 1)
        store(pose, slot, load(source, start + slot))


@inline
def _update_slot_sets(tables: Players, library: Clips, player: Any, layer: Any, scratch: Scratch) -> None:
    """Add a layer's slots to the sets KEYED and MOVED, and set HERE to the slots that it changes."""
    sets = scratch.sets
    words = player["words"]
    for word in range(words):
        keyed = changed = 0
        for track in tables.tracks[layer["tracks"] : layer["tracks"] + layer["track_count"]]:
            at = library.clips[track["clip"]]["sets"] + word
            keyed |= library.sets[at]
            if track["weight"] * track["blend_weight"] * layer["weight"] > 0:
                changed |= library.sets[at + words] | (library.sets[at] & sets[MOVED, word])
        mask = -1 if layer["mask"] == NONE else tables.mask_sets[layer["mask_set"] + word]
        sets[KEYED, word] |= keyed & mask
        sets[MOVED, word] |= changed & mask
        sets[HERE, word] = changed & mask


@inline
def _fill_unkeyed(
    tables: Players, player: Any, layer: Any, bits: int, word: int, below: Floats, pose: Floats
) -> None:
    """Fill slots that a layer does not key with the pose below, or if it is additive, with the identity."""
    if not layer["additive"]:
        _copy_slots(bits, word, below, 0, pose)
        return
    while bits:
        slot = WORD * word + lowest_bit(bits)
        bits = bits & (bits - 1)
        store(pose, slot, _neutral(tables.slots[player["slots"] + slot]["field"]))


@inline
def _blend_tracks(
    tables: Players, library: Clips, player: Any, layer: Any, slots: Array, scratch: Scratch
) -> None:
    """Blend a layer's tracks into `scratch.layer_pose`. Leftover weight goes to the pose below."""
    tracks = tables.tracks[layer["tracks"] : layer["tracks"] + layer["track_count"]]
    total = 1.0
    words = player["words"]
    rotations = player["rotation_count"]
    for track in tracks:
        total -= track["weight"] * track["blend_weight"]
    total = total if total > 1e-9 else 0.0
    for word in range(words if total else 0):
        _fill_unkeyed(tables, player, layer, scratch.sets[HERE, word], word, scratch.pose, scratch.layer_pose)
    for track in tracks:
        clip = library.clips[track["clip"]]
        weight = track["weight"] * track["blend_weight"]
        if weight <= 0:
            continue
        pose = scratch.track_pose if total else scratch.layer_pose
        for word in range(words):
            keyed = library.sets[clip["sets"] + word]
            here = scratch.sets[HERE, word]
            _copy_slots(
                here & keyed & ~library.sets[clip["sets"] + words + word],
                word,
                tables.rest,
                player["slots"],
                pose,
            )
            _fill_unkeyed(tables, player, layer, here & ~keyed, word, scratch.pose, pose)
        sample(library, clip, track["time"], pose, False)
        share = weight / (total + weight)
        is_fading = total > 0 and track["fade"] > 0
        if is_fading and (
            has_arcs(track["arcs"]) or _has_far_pair(scratch.layer_pose, pose, slots, rotations)
        ):
            _fade_into(
                scratch.layer_pose,
                pose,
                slots,
                rotations,
                share,
                track["arcs"],
                _has_wrapped(tables, library, player),
            )
        elif total:
            _mix_into(scratch.layer_pose, pose, slots, rotations, share)
        total += weight


@inline
def _add(below: Vec4, difference: Vec4, field: int, layer_weight: float) -> Vec4:
    """Return a slot's value with an additive difference applied at a weight from 0 to 1."""
    if layer_weight < 1:
        difference = _mix(_neutral(field), difference, field == ROTATION, layer_weight)
    if field == ROTATION:
        return compose(below, difference)
    return below * difference if field == SCALE else below + difference


@inline
def blend(tables: Players, library: Clips, player: Any, scratch: Scratch) -> None:
    """Blend a player's layers into `scratch.pose`, which must hold the rest pose, and fill the set KEYED."""
    sets = scratch.sets
    words = player["words"]
    for word in range(words):
        sets[KEYED, word] = sets[MOVED, word] = 0
    for layer in tables.layers[player["layers"] : player["layers"] + player["layer_count"]]:
        _update_slot_sets(tables, library, player, layer, scratch)
        slots = scratch.listed[: _list_slots(sets, words, scratch.listed)]
        if len(slots):
            _blend_tracks(tables, library, player, layer, slots, scratch)
        for slot in slots:
            layer_weight = layer["weight"] * (
                1.0 if layer["mask"] == NONE else tables.masks[layer["mask"] + slot]
            )
            value = load(scratch.layer_pose, slot)
            if layer["additive"]:
                value = _add(
                    load(scratch.pose, slot),
                    value,
                    tables.slots[player["slots"] + slot]["field"],
                    layer_weight,
                )
            elif layer_weight < 1 and layer["fade"] > 0 and slot < player["rotation_count"]:
                below = load(scratch.pose, slot)
                value = slerp_on_arc(
                    layer["arcs"], slot, below, value, layer_weight, _has_wrapped(tables, library, player)
                )
            elif layer_weight < 1:
                value = _mix(load(scratch.pose, slot), value, slot < player["rotation_count"], layer_weight)
            store(scratch.pose, slot, value)
