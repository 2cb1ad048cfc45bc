"""The passing of time in a player: fades, clocks, events and root motion."""

import math
from typing import Any

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.kernels.hierarchy import NONE
from ecs_gltf.kernels.jit import inline
from ecs_gltf.kernels.playback import CROSSED, MOVED, Graphs, Outcome, Players, leader_of, speed_of
from ecs_gltf.kernels.sample import Clips
from ecs_gltf.kernels.shares import set_shares
from ecs_gltf.kernels.simd import Vec4, differs, store
from ecs_gltf.kernels.travel import travel
from ecs_gltf.kernels.vector import splat

# Summed frame times fall a hair short: sixty steps of 1/60 must still complete one second.
_HAIR = 1e-9
_KEY_ROUNDING = 2e-7
_MOST_LAPS = 1e12


@inline
def _fade(fader: Any, dt: float) -> float:
    """Moves a track's or a layer's weight on, and returns its mean over the step."""
    before, left = fader["weight"], fader["fade"]
    if left > dt + _HAIR:
        fader["weight"] += (fader["goal"] - before) * dt / left
        fader["fade"] -= dt
        return float(before + fader["weight"]) / 2
    fader["weight"], fader["fade"] = fader["goal"], 0.0
    return float(fader["goal"] + ((before - fader["goal"]) * left / (2 * dt) if left > 0 and dt > 0 else 0.0))


@inline
def _tick(track: Any, clip: Any, step: float) -> int:
    """Moves a track's time on, and returns how often it went over the seam: negative in reverse."""
    start, end, time, laps = clip["start"], clip["end"], track["time"] + step, 0
    if not track["loop"] or end == start:
        # A one-shot ends on its last key in the frame that is due, though keys are float32.
        slack = _KEY_ROUNDING * max(abs(start), abs(end))
        track["ended"] = time >= end - slack if step > 0 else time <= start + slack
        if track["ended"]:
            time = end if step > 0 else start
    else:
        if not start <= time <= end:
            within = (time - start) % (end - start)
            laps = round(min(max((time - start - within) / (end - start), -_MOST_LAPS), _MOST_LAPS))
            time = start + within
        track["ended"] = laps != 0
    track["time"] = min(end, time) if time > start else start
    return laps


@inline
def _reached(times: Doubles, time: float, forward: bool, at_too: bool) -> int:
    """How many events are behind `time`, in its direction of play."""
    count, margin = 0, _HAIR if at_too else -_HAIR
    for event in times:
        count += (time - event if forward else event - time) + margin >= 0
    return count


@inline
def _crossing(library: Clips, track: Any, before: float, laps: int, forward: bool) -> tuple[int, int]:
    """The first event that a track has just passed, and how many: negative in reverse.

    It counts from the stored times alone, so that no rounding can repeat an event or lose one.
    """
    clip = library.clips[track["clip"]]
    times = library.events[clip["events"] : clip["events"] + clip["event_count"]]
    behind = _reached(times, before, forward, not track["fresh"])
    count = abs(laps) * len(times) + _reached(times, track["time"], forward, True) - behind
    return (behind, count) if forward else (len(times) - 1 - behind, -count)


@inline
def _blended_length(tracks: Array, clips: Array) -> float:
    """The weighted mean length of those clips that have any; infinity if only poses have weight."""
    length = total = 0.0
    for track in tracks:
        duration = clips[track["clip"]]["end"] - clips[track["clip"]]["start"]
        if duration > 0:
            length, total = length + track["share"] * duration, total + track["share"]
    return length / total if length > 0 else math.inf


@inline
def _advance_layer(
    tables: Players, graphs: Graphs, library: Clips, player: Any, row: int, dt: float, outcome: Outcome
) -> tuple[Vec4, float]:
    """Returns the weighted sum of its tracks' motions, and of their weights."""
    layer, parameters = tables.layers[row], tables.parameters[player["parameters"] :]
    motion, total = splat(0), 0.0
    first, end = layer["tracks"], layer["tracks"] + layer["track_count"]
    while first < end:
        state = graphs.states[tables.tracks[first]["state"]]
        tracks = tables.tracks[first : first + state["member_count"]]
        first += len(tracks)
        set_shares(tracks, state, graphs.members, graphs.cells, parameters)
        leader, elapsed = leader_of(tracks, 0, len(tracks)), speed_of(tracks[0], state, parameters) * dt
        length = _blended_length(tracks, library.clips) if state["sync"] else 0.0
        for index in range(len(tracks)):
            track = tracks[index]
            clip, before, was_ended = library.clips[track["clip"]], track["time"], track["ended"]
            track["started"], weight = True, _fade(track, dt) * track["share"]
            total += weight
            duration = clip["end"] - clip["start"]
            step = elapsed * duration / length if length and duration else elapsed
            if step == 0:
                continue
            laps = _tick(track, clip, step)
            if clip["path_keys"] and weight > 0:
                motion = motion + travel(library, clip, before, track["time"], laps) * weight

            # Clips that are in step have the same footfalls, so only one of them tells.
            heard = weight * layer["weight"] > 0 and (index == leader or not state["sync"])
            event, count = (
                _crossing(library, track, before, laps, step > 0) if heard and clip["event_count"] else (0, 0)
            )
            finished = (
                track["ended"] and not (was_ended or track["loop"]) and index == leader and track["goal"] > 0
            )
            track["fresh"] = False
            if count or finished:
                crossing = outcome.crossings[outcome.counts[CROSSED]]
                crossing["entity"], crossing["layer"] = player["entity"], row - player["layers"]
                crossing["clip"], crossing["first"], crossing["count"] = track["clip"], event, count
                crossing["weight"] = track["weight"] * track["share"] * layer["weight"]
                crossing["finished"] = finished
                outcome.counts[CROSSED] += 1
    return motion, total


@inline
def advance(
    tables: Players, graphs: Graphs, library: Clips, player: Any, dt: float, outcome: Outcome
) -> None:
    motion = splat(0)
    for row in range(player["layers"], player["layers"] + player["layer_count"]):
        layer = tables.layers[row]
        cover = _fade(layer, dt)
        own, total = _advance_layer(tables, graphs, library, player, row, dt, outcome)
        if layer["mask"] == NONE:
            motion = motion * (1.0 if layer["additive"] else 1 - cover * min(total, 1.0)) + own * cover
    if differs(motion, splat(0)):
        outcome.movers[outcome.counts[MOVED]] = player["row"]
        store(outcome.motions, outcome.counts[MOVED], motion)
        outcome.counts[MOVED] += 1


@inline
def drop_faded(layer: Any, tracks: Array) -> None:
    """Removes the tracks that have faded out, keeping the order of the others."""
    kept = first = layer["tracks"]
    for index in range(first, first + layer["track_count"]):
        if tracks[index]["goal"] > 0 or tracks[index]["weight"] > 0:
            if kept != index:
                tracks[kept] = tracks[index]
            kept += 1
    layer["track_count"] = kept - first
