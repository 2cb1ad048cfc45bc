"""Starts states, and takes the transitions between them."""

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

# Crossfades that interrupt each other pile up states; past this many the faintest is merged away.
_MOST_STATES = 64


@inline
def _merge_faintest(tracks: Array, states: Array) -> None:
    heard = 0
    first = 0
    faintest = NONE
    second = NONE
    while first < len(tracks):
        weight = tracks[first]["weight"]
        if weight > 0:
            heard += 1
            if faintest == NONE or weight < tracks[faintest]["weight"]:
                faintest, second = first, faintest
            elif second == NONE or weight < tracks[second]["weight"]:
                second = first
        first += states[tracks[first]["state"]]["member_count"]
    if heard >= _MOST_STATES:
        both = tracks[faintest]["weight"] + tracks[second]["weight"]
        for first, weight in ((faintest, 0.0), (second, both)):
            for track in tracks[first : first + states[tracks[first]["state"]]["member_count"]]:
                track["weight"] = weight


@inline
def _fade_out(layer: Any, tracks: Array, states: Array, fade: float) -> None:
    """Even a cut leaves them one step, at weight 0, which is what returns their nodes to rest."""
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
    if kept - first >= _MOST_STATES:
        _merge_faintest(tracks[first:kept], states)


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
    """Crossfades the layer in `row`, which must have room, to a state or to NONE.

    `phase` is how far through it starts, from 0 to 1, or NaN for the end that it runs from.
    """
    layer = layers[row]
    _fade_out(layer, tracks, states, fade)
    layer["state"] = target
    layer["awaited"] = 0
    layer["spare"] = 0.0
    layer["owed"] = 0.0
    if target == NONE:
        return
    state = states[target]
    first = layer["tracks"] + layer["track_count"]
    own = tracks[first : first + state["member_count"]]
    layer["track_count"] += len(own)
    for index in range(len(own)):
        track = own[index]
        member = members[state["members"] + index]
        track["clip"], track["state"], track["speed"] = member["clip"], target, layer["speed"]
        track["weight"] = 0 if fade else 1
        track["goal"] = 1
        track["fade"] = fade
        track["loop"] = member["loop"]
        track["started"] = False
        track["fresh"] = True
        track["ended"] = False
        through = (1.0 if speed_of(track, state, parameters) < 0 else 0.0) if math.isnan(phase) else phase
        if member["offset"]:
            through = (through + member["offset"]) % 1
        clip = clips[member["clip"]]
        track["time"] = (
            clip["end"] if through == 1 else clip["start"] + through * (clip["end"] - clip["start"])
        )
    set_blend_weights(own, state, members, cells, parameters)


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
    """`_start` at a speed, from the end that it runs from, or a lone clip from a `time` that is not NaN."""
    layers[row]["speed"] = speed
    _start(layers, tracks, states, members, cells, clips, parameters, row, target, fade, math.nan)
    if not math.isnan(time):
        tracks[layers[row]["tracks"] + layers[row]["track_count"] - 1]["time"] = time


@inline
def _leader(layer: Any, tracks: Array, state: Any) -> int:
    """Of the layer's present state, whose tracks are its last."""
    count = state["member_count"]
    return leader_of(tracks, layer["tracks"] + layer["track_count"] - count, count)


@inline
def _holds(comparisons: Array, parameters: Doubles) -> bool:
    for comparison in comparisons:
        value = parameters[comparison["parameter"]]
        mark = comparison["value"]
        if not comparison["outcomes"] & (BELOW if value < mark else ABOVE if value > mark else EQUAL):
            return False
    return True


@inline
def _due(tables: Players, graphs: Graphs, player: Any, layer: Any, if_ended: bool) -> int:
    """The first transition that the layer's state is ready for, or would be `if_ended`; or NONE."""
    if layer["state"] == NONE:
        return NONE
    state = graphs.states[layer["state"]]
    for index in range(state["transitions"], state["transitions"] + state["transition_count"]):
        way = graphs.transitions[index]
        if way["triggers"] & ~(player["triggers"] | (layer["awaited"] if way["at_end"] else 0)):
            continue
        if (
            way["at_end"]
            and not if_ended
            and state["member_count"]
            and not tables.tracks[_leader(layer, tables.tracks, state)]["ended"]
        ):
            continue
        comparisons = graphs.comparisons[way["comparisons"] : way["comparisons"] + way["comparison_count"]]
        if _holds(comparisons, tables.parameters[player["parameters"] :]):
            return index
    return NONE


@inline
def _phase(tables: Players, graphs: Graphs, library: Clips, layer: Any) -> float:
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
    return float(((track["time"] - clip["start"]) / (clip["end"] - clip["start"]) - member["offset"]) % 1)


@inline
def is_on_machine(layers: Array, graphs: Graphs, player: Any) -> bool:
    """If not, `take_transitions` would do nothing."""
    busy: bool = player["triggers"] != 0
    for layer in layers:
        busy |= layer["closing"] or (
            layer["state"] != NONE and graphs.states[layer["state"]]["transition_count"] > 0
        )
    return busy


@inline
def has_room(tables: Players, graphs: Graphs, player: Any) -> bool:
    """Whether each layer can hold the tracks of the state that it is about to start."""
    for layer in tables.layers[player["layers"] : player["layers"] + player["layer_count"]]:
        due = _due(tables, graphs, player, layer, False)
        if due != NONE:
            target = graphs.states[graphs.transitions[due]["target"]]
            if layer["track_count"] + target["member_count"] > layer["room"]:
                return False
    return True


@inline
def take_transitions(tables: Players, graphs: Graphs, library: Clips, player: Any) -> None:
    """At most one for each layer. Triggers then lapse, but for those that are awaited."""
    for row in range(player["layers"], player["layers"] + player["layer_count"]):
        layer = tables.layers[row]
        due = _due(tables, graphs, player, layer, False)
        if due != NONE:
            way = graphs.transitions[due]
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
                way["target"],
                way["fade"],
                _phase(tables, graphs, library, layer) if way["sync"] else math.nan,
            )
            layer["owed"] = spare if way["at_end"] else 0.0
        elif layer["state"] != NONE:
            layer["awaited"] |= player["triggers"] & graphs.states[layer["state"]]["awaited"]
    player["triggers"] = 0
    for layer in tables.layers[player["layers"] : player["layers"] + player["layer_count"]]:
        layer["closing"] = False
        if layer["state"] != NONE and graphs.states[layer["state"]]["may_close"]:
            due = _due(tables, graphs, player, layer, True)
            layer["closing"] = due != NONE and graphs.transitions[due]["at_end"]
