"""The animation state machine: starting states, and taking the transitions between them."""

import math
from typing import Annotated, Any

from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.kernels.animation.blend_weights import set_blend_weights
from ecs_gltf.kernels.animation.sample import CLIP, Clips
from ecs_gltf.kernels.animation.tables import (
    ABOVE,
    BELOW,
    EQUAL,
    LAYER,
    MEMBER,
    STATE,
    TRACK,
    Graphs,
    Players,
    leader_of,
    speed_of,
)
from ecs_gltf.kernels.array_types import Doubles1, Ints2
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.scene.hierarchy import NONE

# Crossfades that interrupt each other pile up states; past this many the lightest is merged away.
_MAX_STATES = 64


@inline
def _merge_lightest(tracks: Array, states: Array) -> None:
    """At the limit on states, give the weight of the lightest state to the second lightest."""
    active = 0
    first = 0
    lightest = NONE
    second = NONE
    while first < len(tracks):
        weight = tracks[first]["weight"]
        if weight > 0:
            active += 1
            if lightest == NONE or weight < tracks[lightest]["weight"]:
                second = lightest
                lightest = first
            elif second == NONE or weight < tracks[second]["weight"]:
                second = first
        first += states[tracks[first]["state"]]["member_count"]
    if active >= _MAX_STATES:
        both = tracks[lightest]["weight"] + tracks[second]["weight"]
        for first, weight in ((lightest, 0.0), (second, both)):
            for track in tracks[first : first + states[tracks[first]["state"]]["member_count"]]:
                track["weight"] = weight


@inline
def _fade_out(layer: Any, tracks: Array, states: Array, fade: float) -> None:
    """Start fading out all of a layer's tracks over `fade` seconds.

    A cut drops tracks that never played. It keeps the rest a step at weight 0, to return their nodes to rest.
    """
    kept = first = layer["tracks"]
    for index in range(first, first + layer["track_count"]):
        track = tracks[index]
        track["goal"] = 0
        track["fade"] = fade
        if fade == 0:
            track["weight"] = 0
        if track["started"] or track["weight"] > 0:
            tracks[kept] = track
            kept += 1
    layer["track_count"] = kept - first
    if kept - first >= _MAX_STATES:
        _merge_lightest(tracks[first:kept], states)


@inline
def _start(
    layers: Array,
    tracks: Array,
    states: Array,
    members: Array,
    cells: Ints,
    clips: Array,
    parameters: Doubles,
    row: int,
    target: int,
    fade: float,
    phase: float,
) -> None:
    """Crossfade the layer in `row`, which must have room, to the state `target` or to NONE.

    `phase` is the normalized start time, from 0 to 1. NaN means the start, or the end when in reverse.
    """
    layer = layers[row]
    _fade_out(layer, tracks, states, fade)
    layer["state"] = target
    layer["inertial"] = False
    layer["awaited"] = 0
    layer["spare"] = 0.0
    layer["owed"] = 0.0
    if target == NONE:
        return
    state = states[target]
    first = layer["tracks"] + layer["track_count"]
    state_tracks = tracks[first : first + state["member_count"]]
    layer["track_count"] += len(state_tracks)
    for index in range(len(state_tracks)):
        track = state_tracks[index]
        member = members[state["members"] + index]
        track["clip"] = member["clip"]
        track["state"] = target
        track["speed"] = layer["speed"]
        track["weight"] = 0 if fade else 1
        track["goal"] = 1
        track["fade"] = fade
        track["loop"] = member["loop"]
        track["started"] = False
        track["fresh"] = True
        track["ended"] = False
        track["arcs"][:] = 0
        progress = phase
        if math.isnan(phase):
            progress = 1.0 if speed_of(track, state, parameters) < 0 else 0.0
        if member["offset"]:
            progress = (progress + member["offset"]) % 1
        clip = clips[member["clip"]]
        track["time"] = (
            clip["end"] if progress == 1 else clip["start"] + progress * (clip["end"] - clip["start"])
        )
        if not (progress or track["loop"] or state["sync"]):  # It holds its first key until that is due.
            track["time"] = min(clip["start"], 0.0)
    set_blend_weights(state_tracks, state, members, cells, parameters)


@table_kernel
def start_state(
    layers: Annotated[Array, LAYER],
    tracks: Annotated[Array, TRACK],
    states: Annotated[Array, STATE],
    members: Annotated[Array, MEMBER],
    cells: Ints2,
    clips: Annotated[Array, CLIP],
    parameters: Doubles1,
    row: int,
    target: int,
    fade: float,
    speed: float,
    time: float,
) -> None:
    """Crossfade the layer in `row` to the state `target` over `fade` seconds. It must have room.

    A lone clip starts at `time` seconds. With NaN, the state plays from its start, or its end in reverse.
    """
    layers[row]["speed"] = speed
    _start(layers, tracks, states, members, cells, clips, parameters, row, target, fade, math.nan)
    if not math.isnan(time):
        tracks[layers[row]["tracks"] + layers[row]["track_count"] - 1]["time"] = time


@inline
def _leader(layer: Any, tracks: Array, state: Any) -> int:
    """Return the heaviest track of a layer's current state, whose tracks are the layer's last."""
    count = state["member_count"]
    return leader_of(tracks, layer["tracks"] + layer["track_count"] - count, count)


@inline
def _conditions_hold(comparisons: Array, parameters: Doubles) -> bool:
    """Return whether the parameters satisfy all of a transition's comparisons."""
    for comparison in comparisons:
        value = parameters[comparison["parameter"]]
        threshold = comparison["value"]
        if not comparison["outcomes"] & (
            BELOW if value < threshold else ABOVE if value > threshold else EQUAL
        ):
            return False
    return True


@inline
def _ready_transition(tables: Players, graphs: Graphs, player: Any, layer: Any, if_ended: bool) -> int:
    """Return the first transition that a layer can take, or NONE. `if_ended` assumes its state has ended."""
    if layer["state"] == NONE:
        return NONE
    state = graphs.states[layer["state"]]
    for index in range(state["transitions"], state["transitions"] + state["transition_count"]):
        transition = graphs.transitions[index]
        if transition["triggers"] & ~(player["triggers"] | (layer["awaited"] if transition["at_end"] else 0)):
            continue
        if (
            transition["at_end"]
            and not if_ended
            and state["member_count"]
            and not tables.tracks[_leader(layer, tables.tracks, state)]["ended"]
        ):
            continue
        comparisons = graphs.comparisons[
            transition["comparisons"] : transition["comparisons"] + transition["comparison_count"]
        ]
        if _conditions_hold(comparisons, tables.parameters[player["parameters"] :]):
            return index
    return NONE


@inline
def _phase(tables: Players, graphs: Graphs, library: Clips, layer: Any) -> float:
    """Return the normalized time of a layer's current state, from 0 to 1, or NaN if it has no duration."""
    state = graphs.states[layer["state"]]
    if not state["member_count"]:
        return math.nan
    leader = _leader(layer, tables.tracks, state)
    track = tables.tracks[leader]
    end = layer["tracks"] + layer["track_count"]
    clip = library.clips[track["clip"]]
    member = graphs.members[state["members"] + state["member_count"] + leader - end]
    if clip["end"] == clip["start"]:
        return math.nan
    return float(
        (max(track["time"] - clip["start"], 0.0) / (clip["end"] - clip["start"]) - member["offset"]) % 1
    )


@inline
def may_transition(layers: Array, graphs: Graphs, player: Any) -> bool:
    """Return whether `take_transitions` could have anything to do for a player."""
    busy: bool = player["triggers"] != 0
    for layer in layers:
        busy |= layer["closing"] or (
            layer["state"] != NONE and graphs.states[layer["state"]]["transition_count"] > 0
        )
    return busy


@inline
def has_room(tables: Players, graphs: Graphs, player: Any) -> bool:
    """Return whether each of a player's layers can hold the tracks of the state that it is about to start."""
    for layer in tables.layers[player["layers"] : player["layers"] + player["layer_count"]]:
        due = _ready_transition(tables, graphs, player, layer, False)
        if due != NONE:
            target = graphs.states[graphs.transitions[due]["target"]]
            if layer["track_count"] + target["member_count"] > layer["room"]:
                return False
    return True


@inline
def take_transitions(tables: Players, graphs: Graphs, library: Clips, player: Any) -> None:
    """Take at most one transition on each layer, and update `closing`. `has_room` must hold.

    The player's triggers are all cleared, but a layer keeps in `awaited` those that wait for its state's end.
    """
    for row in range(player["layers"], player["layers"] + player["layer_count"]):
        layer = tables.layers[row]
        due = _ready_transition(tables, graphs, player, layer, False)
        if due != NONE:
            transition = graphs.transitions[due]
            spare = layer["spare"]
            _start(
                tables.layers,
                tables.tracks,
                graphs.states,
                graphs.members,
                graphs.cells,
                library.clips,
                tables.parameters[player["parameters"] :],
                row,
                transition["target"],
                transition["fade"],
                _phase(tables, graphs, library, layer) if transition["sync"] else math.nan,
            )
            layer["inertial"] = transition["inertial"] and transition["fade"] > 0
            layer["owed"] = spare if transition["at_end"] else 0.0
        elif layer["state"] != NONE:
            layer["awaited"] |= player["triggers"] & graphs.states[layer["state"]]["awaited"]
    player["triggers"] = 0
    for layer in tables.layers[player["layers"] : player["layers"] + player["layer_count"]]:
        layer["closing"] = False
        if layer["state"] != NONE and graphs.states[layer["state"]]["may_close"]:
            due = _ready_transition(tables, graphs, player, layer, True)
            layer["closing"] = due != NONE and graphs.transitions[due]["at_end"]
