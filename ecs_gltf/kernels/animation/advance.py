"""Advancing a player's time: fades, clocks, events and root motion."""

import math
from typing import Any

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.kernels.animation.blend_weights import set_blend_weights
from ecs_gltf.kernels.animation.root_motion import root_motion_between
from ecs_gltf.kernels.animation.sample import WORD, Clips
from ecs_gltf.kernels.animation.tables import CROSSED, MOVED, Graphs, Outcome, Players, leader_of, speed_of
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.math.simd import Vec4, differs, store, unsigned
from ecs_gltf.kernels.math.vector import splat
from ecs_gltf.kernels.scene.hierarchy import NONE

# Summed frame times fall slightly short: sixty steps of 1/60 must still complete one second.
_TIME_EPSILON = 1e-9
_KEY_ROUNDING = 2e-7
_MAX_LAPS = 1e12


@inline
def _fade(fader: Any, dt: float) -> float:
    """Advance the fade of a track or a layer by `dt` seconds, and return its mean weight over the step."""
    before = fader["weight"]
    left = fader["fade"]
    if left > dt + _TIME_EPSILON:
        fader["weight"] += (fader["goal"] - before) * dt / left
        fader["fade"] -= dt
        return float(before + fader["weight"]) / 2
    fader["weight"] = fader["goal"]
    fader["fade"] = 0.0
    return float(fader["goal"] + ((before - fader["goal"]) * left / (2 * dt) if left > 0 and dt > 0 else 0.0))


@inline
def _tick(track: Any, clip: Any, step: float, loop: bool) -> int:
    """Advance a track by `step` seconds, set its `ended`, and return its laps: negative in reverse."""
    start = clip["start"]
    end = clip["end"]
    time = track["time"] + step
    laps = 0
    if not loop or end == start:
        # A one-shot ends on its last key in the frame that is due, though keys are float32.
        slack = _KEY_ROUNDING * max(abs(start), abs(end))
        track["ended"] = time >= end - slack if step > 0 else time <= start + slack
        if track["ended"]:
            time = end if step > 0 else start
        start = min(start, track["time"])  # It may be waiting for a late first key.
    else:
        if not start <= time <= end:
            within = (time - start) % (end - start)
            laps = round(min(max((time - start - within) / (end - start), -_MAX_LAPS), _MAX_LAPS))
            time = start + within
        track["ended"] = laps != 0
    track["time"] = min(end, time) if time > start else start
    return laps


@inline
def _events_behind(times: Doubles, time: float, forward: bool, inclusive: bool) -> int:
    """Return how many events lie behind `time` in the direction of play, or with `inclusive`, also at it."""
    count = 0
    margin = _TIME_EPSILON if inclusive else -_TIME_EPSILON
    for event in times:
        count += (time - event if forward else event - time) + margin >= 0
    return count


@inline
def _events_crossed(library: Clips, track: Any, before: float, laps: int, forward: bool) -> tuple[int, int]:
    """Return the first event that a track has just passed, and how many it passed: negative in reverse.

    It counts from the stored times alone, so that no rounding can repeat an event or lose one.
    """
    clip = library.clips[track["clip"]]
    times = library.events[clip["events"] : clip["events"] + clip["event_count"]]
    behind = _events_behind(times, before, forward, not track["fresh"])
    count = abs(laps) * len(times) + _events_behind(times, track["time"], forward, True) - behind
    return (behind, count) if forward else (len(times) - 1 - behind, -count)


@inline
def blended_length(tracks: Array, clips: Array) -> float:
    """Return the weighted mean of the clips' non-zero durations (s), or infinity if those have no weight."""
    length = total = 0.0
    for track in tracks:
        duration = clips[track["clip"]]["end"] - clips[track["clip"]]["start"]
        if duration > 0:
            length = length + track["blend_weight"] * duration
            total = total + track["blend_weight"]
    return length / total if length > 0 else math.inf


@inline
def _overshoot(track: Any, clip: Any, step: float) -> float:
    """Return the fraction of a step that lies beyond the end of a track's clip."""
    left = clip["end"] - track["time"] if step > 0 else track["time"] - clip["start"]
    return float(max(1 - left / abs(step), 0.0)) if step else 0.0


@inline
def _event_track(tracks: Array, clips: Array) -> int:
    """Return the heaviest track that has events, or NONE. Synced clips share footfalls, so only it fires."""
    event_track = NONE
    most = 0.0
    for index in range(len(tracks)):
        if tracks[index]["blend_weight"] > most and clips[tracks[index]["clip"]]["event_count"]:
            event_track = index
            most = tracks[index]["blend_weight"]
    return event_track


@inline
def sync_rate(clip: Any, length: float) -> float:
    """Return the speed factor that stretches a clip to `length` seconds, or 1 if either has no duration."""
    duration = clip["end"] - clip["start"]
    return float(duration / length) if length and duration else 1.0


@inline
def _mask_at(tables: Players, layer: Any, slot: int) -> float:
    return 1.0 if layer["mask"] == NONE else float(tables.masks[layer["mask"] + slot])


@inline
def _advance_layer(
    tables: Players,
    graphs: Graphs,
    library: Clips,
    player: Any,
    row: int,
    dt: float,
    root: int,
    outcome: Outcome,
) -> tuple[Vec4, float, int]:
    """Advance a layer's tracks by `dt` seconds, and record the events that they pass.

    Return the layer's root motion, its weight on the slot `root`, and the slot that its own root motion
    comes from, which is `root` if it has none.
    """
    layer = tables.layers[row]
    parameters = tables.parameters[player["parameters"] :]
    motion = splat(0)
    covered = 0.0
    layer_root = root
    first = layer["tracks"]
    end = layer["tracks"] + layer["track_count"]
    while first < end:
        state = graphs.states[tables.tracks[first]["state"]]
        tracks = tables.tracks[first : first + state["member_count"]]
        first += len(tracks)
        set_blend_weights(tracks, state, graphs.members, graphs.cells, parameters)
        leader = leader_of(tracks, 0, len(tracks))
        speed = speed_of(tracks[0], state, parameters)
        seconds = dt
        length = blended_length(tracks, library.clips) if state["sync"] else 0.0
        closing = layer["closing"] and tracks[0]["goal"] > 0 and dt > 0
        spare = 0.0
        if tracks[0]["goal"] > 0 and dt > 0:
            seconds = dt + layer["owed"]
            clip = library.clips[tracks[leader]["clip"]]
            if closing and clip["end"] > clip["start"]:
                spare = seconds * _overshoot(tracks[leader], clip, speed * seconds * sync_rate(clip, length))
            layer["spare"] = spare
            layer["owed"] = 0.0
        event_track = _event_track(tracks, library.clips) if state["sync"] else NONE
        for index in range(len(tracks)):
            track = tracks[index]
            clip = library.clips[track["clip"]]
            before = track["time"]
            track["started"] = True
            weight = _fade(track, dt) * track["blend_weight"]
            if root != NONE and library.sets[clip["sets"] + root // WORD] >> root % WORD & 1:
                covered += weight * _mask_at(tables, layer, root)
            step = speed * (seconds if index == leader else seconds - spare) * sync_rate(clip, length)
            if step == 0:
                continue
            track["finish_reported"] &= track["ended"]
            laps = _tick(track, clip, step, track["loop"] and not (closing and index == leader))
            if clip["path_keys"] and weight > 0:
                layer_root = int(clip["root"])
                moved = root_motion_between(library, clip, before, track["time"], laps)
                motion = motion + moved * (weight * _mask_at(tables, layer, layer_root))

            fires_events = weight * layer["weight"] > 0 and (index == event_track or not state["sync"])
            event, count = (
                _events_crossed(library, track, before, laps, step > 0)
                if fires_events and clip["event_count"]
                else (0, 0)
            )
            finished = (
                track["ended"]
                and not (track["finish_reported"] or track["loop"])
                and index == leader
                and track["goal"] > 0
            )
            track["fresh"] = False
            track["finish_reported"] = track["finish_reported"] or finished
            if count or finished:
                crossing = outcome.crossings[outcome.counts[CROSSED]]
                crossing["entity"] = player["entity"]
                crossing["layer"] = row - player["layers"]
                crossing["clip"] = track["clip"]
                crossing["first"] = event
                crossing["count"] = count
                crossing["weight"] = track["weight"] * track["blend_weight"] * layer["weight"]
                crossing["finished"] = finished
                outcome.counts[CROSSED] += 1
    return motion, covered, layer_root


@inline
def advance_lone_loop(tables: Players, graphs: Graphs, library: Clips, player: Any, dt: float) -> bool:
    """Advance a player whose only track is a plain loop and return True; else do nothing and return False."""
    layer = tables.layers[unsigned(player["layers"])]
    if player["layer_count"] != 1 or layer["track_count"] != 1 or layer["closing"] or layer["owed"]:
        return False
    track = tables.tracks[unsigned(layer["tracks"])]
    state = graphs.states[unsigned(track["state"])]
    clip = library.clips[unsigned(track["clip"])]
    steady = track["loop"] and track["fade"] == 0 and track["weight"] == track["goal"] == 1
    if not steady or clip["event_count"] or clip["path_keys"] or state["sync"] or state["rate"] != NONE:
        return False
    if state["x"] != NONE or graphs.members[unsigned(state["members"])]["parameter"] != NONE:
        return False
    track["started"] = True
    step = track["speed"] * state["speed"] * dt
    if step:
        _tick(track, clip, step, True)
        track["fresh"] = False
        layer["spare"] = 0.0
    return True


@inline
def advance(
    tables: Players, graphs: Graphs, library: Clips, player: Any, dt: float, outcome: Outcome
) -> None:
    """Advance a player's layers by `dt` seconds, and record its events and root motion in `outcome`."""
    motion = splat(0)
    root = int(NONE)
    for row in range(player["layers"], player["layers"] + player["layer_count"]):
        layer = tables.layers[row]
        layer_weight = _fade(layer, dt)
        layer_motion, covered, root = _advance_layer(tables, graphs, library, player, row, dt, root, outcome)
        motion = (
            motion * (1.0 if layer["additive"] else 1 - layer_weight * min(covered, 1.0))
            + layer_motion * layer_weight
        )
    if differs(motion, splat(0)):
        outcome.movers[outcome.counts[MOVED]] = player["row"]
        store(outcome.motions, outcome.counts[MOVED], motion)
        outcome.counts[MOVED] += 1


@inline
def drop_faded(layer: Any, tracks: Array) -> None:
    """Remove a layer's tracks that have faded out, keeping the order of the others."""
    kept = first = layer["tracks"]
    for index in range(first, first + layer["track_count"]):
        if tracks[index]["goal"] > 0 or tracks[index]["weight"] > 0:
            if kept != index:
                tracks[kept] = tracks[index]
            kept += 1
    layer["track_count"] = kept - first
