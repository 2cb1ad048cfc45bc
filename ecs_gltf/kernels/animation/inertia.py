"""Inertial transitions, by dead blending (Holden, 2023).

The old pose is remembered with its velocity, and coasts to a stop while the new pose fades in over it. So
only the new clip is sampled, and the motion has no kink at either end.
"""

import math
from typing import Any

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.kernels.animation.advance import blended_length, sync_rate
from ecs_gltf.kernels.animation.blend import MOVED, Scratch
from ecs_gltf.kernels.animation.sample import WORD, Clips
from ecs_gltf.kernels.animation.tables import MEMORY_VECTORS, Graphs, Players, speed_of
from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.math.simd import Vec4, load, prefetch, store, unsigned, vec
from ecs_gltf.kernels.math.vector import dot, lerp, normalize_or, splat
from ecs_gltf.kernels.scene.hierarchy import NONE

# A player's memory has these vectors for each slot that takes part, in order.
_SOURCE = 0  # the old pose
_VELOCITY = 1
_TARGET = 2  # the new pose as it last was
_SLOT = 3

_AHEAD = 32  # vectors to prefetch
BACK = 1 / 120  # seconds over which a velocity is measured
_JUMP = 0.15  # of a value's size: more in that time is a step key, and no velocity
_COASTING = 0.3  # of a transition: the time constant with which the old pose stops


@inline
def is_due(layers: Array) -> bool:
    """Return whether any of some layers has begun an inertial transition that is yet to be set up."""
    due = False
    for layer in layers:
        due |= layer["inertial"]
    return due


@routine
def shift_clocks(tables: Players, graphs: Graphs, library: Clips, player: Any, seconds: float) -> None:
    """Move all of a player's clocks, with no events and no wrapping: keys hold beyond their ends."""
    parameters = tables.parameters[player["parameters"] :]
    for layer in tables.layers[player["layers"] : player["layers"] + player["layer_count"]]:
        first = layer["tracks"]
        while first < layer["tracks"] + layer["track_count"]:
            state = graphs.states[tables.tracks[first]["state"]]
            tracks = tables.tracks[first : first + state["member_count"]]
            first += len(tracks)
            length = blended_length(tracks, library.clips) if state["sync"] else 0.0
            for track in tracks:
                if track["started"] and (track["loop"] or not track["ended"]):
                    rate = speed_of(track, state, parameters) * sync_rate(
                        library.clips[track["clip"]], length
                    )
                    track["time"] += rate * seconds


@inline
def _progress(player: Any, elapsed: float) -> tuple[float, float]:
    """Return the seconds for which the old velocity has in effect acted, and the new pose's weight."""
    time_constant = _COASTING * player["inertia"]
    t = min(max(elapsed / player["inertia"], 0.0), 1.0)
    return time_constant * (1 - math.exp(-elapsed / time_constant)), t * t * (3 - 2 * t)


@inline
def _beside(value: Vec4, other: Vec4) -> Vec4:
    """Return a quaternion with the sign that is nearer to another."""
    return value * -1 if dot(value, other) < 0 else value


@inline
def apply_inertia(memory: Floats, player: Any, pose: Floats, keyed: Array, elapsed: float) -> None:
    """Mix the coasting old pose into `pose`, and add the slots that this changes to the set `keyed`."""
    coasted, weight = _progress(player, elapsed)
    rotations = player["rotation_count"]
    for entry in range(player["remembered"]):
        at = player["memory"] + MEMORY_VECTORS * entry
        prefetch(memory, at + _AHEAD)
        slot = int(load(memory, at + _SLOT)[0])
        new = load(pose, slot)
        if slot < rotations and dot(new, load(memory, at + _TARGET)) < 0:  # This keeps to one arc.
            store(memory, at + _SOURCE, load(memory, at + _SOURCE) * -1)
            store(memory, at + _VELOCITY, load(memory, at + _VELOCITY) * -1)
        old = load(memory, at + _SOURCE) + load(memory, at + _VELOCITY) * coasted
        if slot < rotations:
            store(pose, slot, normalize_or(lerp(old, new, weight), new))
        elif weight < 1:
            store(pose, slot, lerp(old, new, weight))
        store(memory, at + _TARGET, new)
        keyed[unsigned(slot // WORD)] |= 1 << slot % WORD


@inline
def undo_inertia(memory: Floats, player: Any, pose: Floats) -> None:
    """Put back the pose that `apply_inertia` was given, whose constant slots the next player may use."""
    for entry in range(player["remembered"]):
        at = player["memory"] + MEMORY_VECTORS * entry
        store(pose, int(load(memory, at + _SLOT)[0]), load(memory, at + _TARGET))


@routine
def remember(tables: Players, library: Clips, player: Any, scratch: Scratch, before: Floats) -> None:
    """Turn a player's due crossfades into one inertial transition.

    `scratch.pose` is as it was last shown, and `before` as it was BACK seconds earlier.
    """
    memory = tables.memory
    chosen = scratch.sets[-1]  # It starts with the slots of any transition that is under way.
    seconds = 0.0
    for layer in tables.layers[player["layers"] : player["layers"] + player["layer_count"]]:
        for track in tables.tracks[
            layer["tracks"] : layer["tracks"] + layer["track_count"] * layer["inertial"]
        ]:
            sets = library.clips[track["clip"]]["sets"]
            for word in range(player["words"]):
                mask = -1 if layer["mask"] == NONE else tables.mask_sets[layer["mask_set"] + word]
                moved = scratch.sets[MOVED, word] | library.sets[sets + player["words"] + word]
                chosen[word] |= library.sets[sets + word] & moved & mask
            seconds = max(seconds, track["fade"])
            track["weight"] = track["goal"]
            track["fade"] = 0
        layer["inertial"] = False
    player["remembered"] = 0
    for slot in range(player["slot_count"]):
        if chosen[slot // WORD] >> slot % WORD & 1:
            now = load(scratch.pose, slot)
            earlier = (
                _beside(load(before, slot), now) if slot < player["rotation_count"] else load(before, slot)
            )
            is_jump = dot(now - earlier, now - earlier) > _JUMP**2 * max(dot(now, now), 1)
            at = player["memory"] + MEMORY_VECTORS * player["remembered"]
            store(memory, at + _SOURCE, now)
            store(memory, at + _VELOCITY, splat(0) if is_jump else (now - earlier) * (1 / BACK))
            store(memory, at + _TARGET, now)
            store(memory, at + _SLOT, vec(slot, 0, 0, 0))
            player["remembered"] += 1
    player["inertia"] = seconds
    player["elapsed"] = 0
