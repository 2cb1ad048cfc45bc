"""One frame of every player: take transitions, advance, sample, blend, and write to the nodes."""

from typing import Any

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.advance import advance, drop_faded
from ecs_gltf.kernels.blend import Scratch, blend
from ecs_gltf.kernels.hierarchy import NONE, Nodes
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.playback import POSED, REPAINTED, Graphs, Outcome, Players
from ecs_gltf.kernels.sample import MORPH, PROPERTY, Clips, sample
from ecs_gltf.kernels.simd import differs, load, store
from ecs_gltf.kernels.states import has_room, take_transitions


@inline
def _write_pose(
    tables: Players, player: Any, pose: Floats, slots: Ints, nodes: Nodes, meshes: Array, weights: Floats
) -> bool:
    """Returns whether a property has changed."""
    meanings, targets, repainted = tables.slots[player["slots"] :], tables.targets[player["targets"] :], False
    for slot in slots:
        node, field, value = meanings[slot]["node"], meanings[slot]["field"], load(pose, slot)
        if field == PROPERTY:
            repainted |= differs(value, load(tables.properties, player["properties"] + node))
            store(tables.properties, player["properties"] + node, value)
            continue
        row = targets[node]
        if row == NONE:
            continue
        if field < PROPERTY:
            if nodes.simulated[row]:
                store(nodes.animated, 3 * row + field, value)
            elif differs(value, load(nodes.local, 3 * row + field)):
                store(nodes.local, 3 * row + field, value)
                nodes.dirty[row] = True
        elif nodes.mesh[row] != NONE:
            # Looked up afresh, because the node's mesh may have been swapped for another.
            mesh, morph = meshes[nodes.mesh[row]], field - MORPH
            at, lane = mesh["weights"] + (morph >> 2), morph & 3
            if morph < mesh["weight_count"] and weights[at, lane] != value[0]:
                weights[at, lane], mesh["stale"] = value[0], True
    return repainted


@inline
def _lone_track(tables: Players, layers: Array) -> int:
    """The track that is the whole pose by itself, or NONE."""
    for layer in layers[1:]:
        if layer["track_count"]:
            return NONE
    first: int = layers[0]["tracks"]
    alone = (
        layers[0]["track_count"] == 1 and tables.tracks[first]["weight"] * tables.tracks[first]["share"] == 1
    )
    return first if alone else NONE


@kernel
def animate(
    tables: Players,
    first: int,
    end: int,
    graphs: Graphs,
    library: Clips,
    scratch: Scratch,
    nodes: Nodes,
    meshes: Array,
    weights: Floats,
    dt: float,
    outcome: Outcome,
) -> int:
    """Plays the players from `first` to `end`. It cannot allocate, so it stops at one that needs more
    room for tracks, and returns that row; or else `end`.
    """
    for row in range(first, end):
        player = tables.players[row]
        layers = tables.layers[player["layers"] : player["layers"] + player["layer_count"]]
        if len(layers) == 0:
            continue
        if not player["paused"]:
            if not has_room(tables, graphs, player):
                return row
            take_transitions(tables, graphs, library, player)
        advance(tables, graphs, library, player, 0.0 if player["paused"] else dt, outcome)
        lone = _lone_track(tables, layers)
        if lone != NONE:
            clip = library.clips[tables.tracks[lone]["clip"]]
            sample(library, clip, clip["group_count"], tables.tracks[lone]["time"], scratch.pose)
            slots = library.channels[clip["channels"] : clip["channels"] + clip["channel_count"]]
        else:
            slots = scratch.listed[: blend(tables, library, player, scratch)]
            for layer in layers:
                drop_faded(layer, tables.tracks)
        outcome.counts[POSED] += len(slots)
        if _write_pose(tables, player, scratch.pose, slots, nodes, meshes, weights):
            outcome.repainted[outcome.counts[REPAINTED]] = player["entity"]
            outcome.counts[REPAINTED] += 1
    return end
