"""One frame of every player: advance, sample, blend, and write to the nodes."""

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.blend import Scratch, blend
from ecs_gltf.kernels.hierarchy import NONE, Nodes
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.playback import Players, advance, drop_faded
from ecs_gltf.kernels.sample import MORPH, Clips, sample
from ecs_gltf.kernels.simd import differs, load, store


@inline
def _write_pose(
    pose: Floats, channels: Array, targets: Ints, nodes: Nodes, meshes: Array, weights: Floats
) -> None:
    for channel in channels:
        row, field, value = targets[channel["node"]], channel["field"], load(pose, channel["slot"])
        if row == NONE:
            continue
        if field < MORPH:
            if nodes.simulated[row]:
                store(nodes.animated, 3 * row + field, value)
            elif differs(value, load(nodes.local, 3 * row + field)):
                store(nodes.local, 3 * row + field, value)
                nodes.dirty[row] = True
        elif nodes.mesh[row] != NONE:
            # Looked up afresh, because the node's mesh may have been swapped for another.
            mesh = meshes[nodes.mesh[row]]
            at = mesh["weights"] + field - MORPH
            if 4 * (field - MORPH) < mesh["weight_count"] and differs(value, load(weights, at)):
                store(weights, at, value)
                mesh["stale"] = True


@kernel
def animate(
    tables: Players,
    count: int,
    library: Clips,
    scratch: Scratch,
    nodes: Nodes,
    meshes: Array,
    weights: Floats,
    dt: float,
) -> int:
    """Poses the nodes of the first `count` players, and returns how many of those were playing."""
    playing = 0
    for player in tables.players[:count]:
        if player["track_count"] == 0:
            continue
        playing += 1
        tracks = tables.tracks[player["tracks"] : player["tracks"] + player["track_count"]]
        for track in tracks:
            advance(track, library.clips[track["clip"]], 0.0 if player["paused"] else dt)

        only, layer = tracks[0], tables.layers[player["layers"] + tracks[0]["layer"]]
        if len(tracks) == 1 and only["weight"] == layer["weight"] == 1 and layer["mask"] == NONE:
            clip = library.clips[only["clip"]]
            sample(library, clip, only["time"], scratch.pose)
            channels = library.channels[clip["channels"] : clip["channels"] + clip["channel_count"]]
        else:
            # A track's last frame, at weight 0, is what returns its nodes to rest.
            channels = scratch.channels[: blend(tables, library, player, scratch)]
            drop_faded(player, tables.tracks)
        _write_pose(scratch.pose, channels, tables.targets[player["targets"] :], nodes, meshes, weights)
    return playing
