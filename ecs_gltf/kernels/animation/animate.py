"""One frame of every player: take transitions, advance, sample, blend, and write to the nodes."""

from typing import Annotated, Any

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.animation.advance import advance, advance_lone_loop, drop_faded
from ecs_gltf.kernels.animation.blend import KEYED, Scratch, blend
from ecs_gltf.kernels.animation.inertia import (
    BACK,
    apply_inertia,
    is_due,
    remember,
    shift_clocks,
    undo_inertia,
)
from ecs_gltf.kernels.animation.sample import MORPH, PROPERTY, WORD, Clips, sample
from ecs_gltf.kernels.animation.states import has_room, may_transition, take_transitions
from ecs_gltf.kernels.animation.tables import POSED, PROPERTIES_CHANGED, Graphs, Outcome, Players
from ecs_gltf.kernels.array_types import Floats2
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.bitsets import lowest_bit
from ecs_gltf.kernels.math.simd import PREFETCH_ROWS, Vec4, differs, load, prefetch, store, unsigned
from ecs_gltf.kernels.scene.bounds import MESH
from ecs_gltf.kernels.scene.hierarchy import NONE, POSITION, ROTATION, SCALE, Nodes


@inline
def _store_parts(table: Floats, at: int, position: Vec4, rotation: Vec4, scale: Vec4) -> None:
    store(table, at + POSITION, position)
    store(table, at + ROTATION, rotation)
    store(table, at + SCALE, scale)


@inline
def _write_nodes(pose: Floats, count: int, targets: Ints, nodes: Nodes) -> None:
    """Write whole local transforms to `count` nodes: the fast path for a pose that keys all of them."""
    for node in range(count):
        row = targets[unsigned(node)]
        if row < 0:
            continue
        at = 3 * row
        rotation = load(pose, node)
        position = load(pose, count + node)
        scale = load(pose, 2 * count + node)
        if nodes.simulated[unsigned(row)]:
            _store_parts(nodes.animated, at, position, rotation, scale)
        elif (
            differs(rotation, load(nodes.local, at + ROTATION))
            or differs(position, load(nodes.local, at + POSITION))
            or differs(scale, load(nodes.local, at + SCALE))
        ):
            _store_parts(nodes.local, at, position, rotation, scale)
            nodes.dirty[unsigned(row)] = True


@inline
def _write_slot(value: Vec4, field: int, row: int, nodes: Nodes, meshes: Array, weights: Floats) -> None:
    """Write one slot's value to a node's position, rotation, scale or morph weight."""
    if field < PROPERTY:
        if nodes.simulated[row]:
            store(nodes.animated, 3 * row + field, value)
        elif differs(value, load(nodes.local, 3 * row + field)):
            store(nodes.local, 3 * row + field, value)
            nodes.dirty[row] = True
    elif nodes.mesh[row] != NONE:
        # Looked up afresh, because the node's mesh may have been swapped for another.
        mesh = meshes[nodes.mesh[row]]
        morph = field - MORPH
        at = mesh["weights"] + (morph >> 2)
        lane = morph & 3
        if morph < mesh["weight_count"] and weights[at, lane] != value[0]:
            weights[at, lane] = value[0]
            mesh["stale"] = True


@inline
def _slots_before(slot: int, word: int) -> int:
    """Return one word of the bit set of all slots before `slot`."""
    return (1 << min(max(slot - WORD * word, 0), WORD)) - 1


@inline
def _write_pose(
    tables: Players, player: Any, pose: Floats, keyed: Array, nodes: Nodes, meshes: Array, weights: Floats
) -> bool:
    """Write the slots in the bit set `keyed` to their targets, and return whether a property has changed."""
    targets = tables.targets[player["targets"] :]
    count = player["rotation_count"]
    missing = 0
    properties_changed = False
    for word in range(player["words"]):
        missing |= _slots_before(3 * count, word) & ~keyed[word]
    if not missing:
        _write_nodes(pose, count, targets, nodes)
    for word in range(player["words"]):
        bits = keyed[word] if missing else keyed[word] & ~_slots_before(3 * count, word)
        while bits:
            slot = WORD * word + lowest_bit(bits)
            bits = bits & (bits - 1)
            binding = tables.slots[player["slots"] + slot]
            value = load(pose, slot)
            if binding["field"] == PROPERTY:
                properties_changed |= differs(
                    value, load(tables.properties, player["properties"] + binding["node"])
                )
                store(tables.properties, player["properties"] + binding["node"], value)
            elif targets[binding["node"]] != NONE:
                _write_slot(value, binding["field"], targets[binding["node"]], nodes, meshes, weights)
    return properties_changed


@inline
def _has_no_tracks(layers: Array) -> bool:
    """Return whether the layers have no tracks."""
    count = 0
    for layer in layers:
        count += layer["track_count"]
    return count == 0


@inline
def _lone_track(tables: Players, layers: Array) -> int:
    """Return the track that makes up the whole pose by itself, or NONE."""
    if not _has_no_tracks(layers[1:]):
        return NONE
    first: int = layers[0]["tracks"]
    alone = (
        layers[0]["track_count"] == 1
        and tables.tracks[first]["weight"] * tables.tracks[first]["blend_weight"] == 1
    )
    return first if alone else NONE


@routine
def _begin_inertia(tables: Players, graphs: Graphs, library: Clips, player: Any, scratch: Scratch) -> None:
    """Pose a player a moment ago and now, by the weights that it has had so far, and remember that."""
    chosen = scratch.sets[-1]
    chosen[:] = 0
    back = 0.0 if player["was_still"] or player["paused"] else BACK
    for is_now in (False, True):
        shift_clocks(tables, graphs, library, player, back if is_now else -back)
        for slot in range(player["slot_count"]):
            store(scratch.earlier_pose, slot, load(scratch.pose, slot))
            store(scratch.pose, slot, load(tables.rest, player["slots"] + slot))
        blend(tables, library, player, scratch)
        if player["inertia"]:
            apply_inertia(
                tables.memory, player, scratch.pose, chosen, player["elapsed"] - back * (not is_now)
            )
    remember(tables, library, player, scratch, scratch.earlier_pose)


@table_kernel
def animate(
    tables: Players,
    graphs: Graphs,
    library: Clips,
    nodes: Nodes,
    meshes: Annotated[Array, MESH],
    weights: Floats2,
    scratch: Scratch,
    outcome: Outcome,
    dt: float,
    first: int,
    end: int,
) -> int:
    """Advance and pose the players in rows `first:end` by `dt` seconds, and return `end`.

    A kernel cannot allocate, so it stops at a player that needs more room for tracks, and returns that row
    instead.
    """
    cached_clip = NONE  # the clip whose pose is in `scratch`, with all that it leaves alone at rest
    for row in range(first, end):
        player = tables.players[unsigned(row)]
        layers = tables.layers[player["layers"] : player["layers"] + player["layer_count"]]
        if len(layers) == 0:
            continue
        if not player["paused"] and may_transition(layers, graphs, player):
            if not has_room(tables, graphs, player):
                return row
            take_transitions(tables, graphs, library, player)
        seconds = 0.0 if player["paused"] else dt
        if player["memory"] != NONE:
            if is_due(layers):
                _begin_inertia(tables, graphs, library, player, scratch)
                cached_clip = NONE
            player["elapsed"] += seconds
        player["was_still"] = False
        if not advance_lone_loop(tables, graphs, library, player, seconds):
            advance(tables, graphs, library, player, seconds, outcome)
        if player["skipped"] or (_has_no_tracks(layers) and not player["inertia"]):
            continue
        outcome.counts[POSED] += player["rotation_count"] + 1
        for node in range(player["targets"], player["targets"] + player["rotation_count"]):
            prefetch(nodes.local, tables.targets[unsigned(node)] + PREFETCH_ROWS)
        rest = player["slots"]
        lone = _lone_track(tables, layers)
        before = cached_clip
        cached_clip = NONE if lone == NONE else tables.tracks[unsigned(lone)]["clip"]
        for slot in range(player["slot_count"] if cached_clip == NONE or cached_clip != before else 0):
            store(scratch.pose, slot, load(tables.rest, rest + slot))
        if lone != NONE:
            clip = library.clips[unsigned(cached_clip)]
            sample(library, clip, tables.tracks[unsigned(lone)]["time"], scratch.pose, cached_clip == before)
            keyed = library.sets[clip["sets"] :]
        else:
            blend(tables, library, player, scratch)
            keyed = scratch.sets[KEYED]
            for layer in layers:
                drop_faded(layer, tables.tracks)
        if player["inertia"]:
            for word in range(player["words"]):
                scratch.sets[KEYED, word] = keyed[word]
            keyed = scratch.sets[KEYED]
            apply_inertia(tables.memory, player, scratch.pose, keyed, player["elapsed"] + 0.0)
        if _write_pose(tables, player, scratch.pose, keyed, nodes, meshes, weights):
            outcome.properties_changed[outcome.counts[PROPERTIES_CHANGED]] = player["entity"]
            outcome.counts[PROPERTIES_CHANGED] += 1
        if player["inertia"]:
            undo_inertia(tables.memory, player, scratch.pose)
            player["inertia"] *= player["elapsed"] < player["inertia"]
    return end
