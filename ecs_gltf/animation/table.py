"""The tables behind every `AnimationPlayer`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ecs_gltf.animation.library import Library
from ecs_gltf.animation.player import AnimationPlayer, Track
from ecs_gltf.animation.rig import Rig
from ecs_gltf.arrays import Array
from ecs_gltf.asset.mesh import MeshData
from ecs_gltf.asset.model import ModelAsset, Node
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.clips import check_clip
from ecs_gltf.kernels.animate import animate
from ecs_gltf.kernels.hierarchy import NONE
from ecs_gltf.kernels.playback import LAYER, PLAYER, TRACK, Players
from ecs_gltf.scene.esper_bridge import Components
from ecs_gltf.scene.handle import GONE, already_used
from ecs_gltf.scene.mesh import Mesh
from ecs_gltf.scene.pool import Pool
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.store import Store, rejecting

# Crossfades that interrupt each other pile up tracks; past this many the faintest is merged away.
_MOST_TRACKS = 64


class PlayerTable(Store):
    kinds = (AnimationPlayer,)

    def __init__(self, storage: Storage) -> None:
        self._storage, self.library = storage, Library()
        self.players, self.layers, self.masks = Pool(PLAYER), Pool(LAYER), Pool("f4")
        self._tracks, self._targets = Pool(TRACK), Pool("i4")
        self._handles: dict[int, AnimationPlayer] = {}  # by entity

    def advance(self, dt: float) -> None:
        """Plays `dt` seconds, and writes the poses to the nodes and meshes."""
        if not self._handles:
            return
        library, transforms, meshes = self.library, self._storage.transforms, self._storage.meshes
        tables = Players(
            self.players.data,
            self.layers.data,
            self._tracks.data,
            self._targets.data,
            library.rest.data,
            self.masks.data,
        )
        if animate(
            tables,
            self.players.end,
            library.columns,
            library.scratch,
            transforms.nodes,
            meshes.records.data,
            meshes.weights.data,
            dt,
        ):
            transforms.pending = meshes.pending = True

    def update(self, entity: int, components: Components) -> None:
        player = components.get(AnimationPlayer)
        if player is self._handles.get(entity):
            return
        self._remove(entity, None)
        if player is not None:
            with rejecting(entity, AnimationPlayer):
                if player._table is not None:
                    raise already_used(AnimationPlayer, entity)
                self._add(entity, player)

    def _add(self, entity: int, player: AnimationPlayer) -> None:
        transforms = self._storage.transforms
        if player._rig is None:
            player._rig = self._rig_by_hand(entity, player)
            player._nodes = [player._nodes[node] for node in player._rig.nodes]
        # A node outside the spawned scene, or since despawned, has no row and is skipped.
        rows = np.array([transforms.rows.get(node, NONE) for node in player._nodes], np.int32)
        player._held = tuple(transforms.hold(rows[rows != NONE]))
        player._table, player._row, player._room = self, self.players.allocate(), 1
        layer = self.layers.allocate()
        self.layers.data[layer] = (1, NONE)
        starts = (self._tracks.allocate(), layer, self._targets.add(rows), self.library.acquire(player._rig))
        self.players.data[player._row] = (*starts, 0, False)
        self._handles[entity] = player

    def _rig_by_hand(self, entity: int, player: AnimationPlayer) -> Rig:
        """The nodes' present pose becomes the rest pose, and the clips are checked against them."""
        storage, nodes, meshes = self._storage, list[Node](), list[MeshData]()
        for node in player._nodes:
            position, rotation, scale = storage.transforms.local[storage.row_of(node)].tolist()
            mesh = storage.journal.entities.get(node, {}).get(Mesh)
            morph: dict[str, Any] = {"mesh": len(meshes), "weights": mesh.weights} if mesh else {}
            nodes.append(Node(position=position[:3], rotation=rotation, scale=scale[:3], **morph))
            meshes += [mesh.data] if mesh else []
        log = IssueLog(f"the AnimationPlayer of {storage.describe(entity)}")
        asset = ModelAsset(nodes=nodes, meshes=meshes, source=log.source)
        clips = [check_clip(clip, asset, f"/clips/{i}", log) for i, clip in enumerate(player.clips)]
        log.finish(strict=True)
        return Rig(replace(asset, clips=clips))

    def _remove(self, entity: int, table: object) -> None:
        if (player := self._handles.pop(entity, None)) is None:
            return
        assert player._rig is not None
        record = self.players.data[player._row]
        record["track_count"] = 0
        self._tracks.free(int(record["tracks"]), player._room)
        self.layers.free(int(record["layers"]))
        self._targets.free(int(record["targets"]), len(player._nodes))
        self.players.free(player._row)
        self.library.release(player._rig)
        self._storage.transforms.let_go(player._held)
        player._table, player._current = table, None

    def release(self, entities: Sequence[int]) -> None:
        for entity in self._handles.keys() & entities:
            self._remove(entity, GONE)

    def tracks_of(self, row: int) -> Array:
        """A view of one player's tracks, oldest first."""
        first, _, _, _, count, _ = self.players.data.item(row)
        return self._tracks.data[first : first + count]

    def set_tracks(self, player: AnimationPlayer, tracks: Sequence[tuple[Any, ...]]) -> None:
        record = self.players.data[player._row]
        if len(tracks) > player._room:
            self._tracks.free(int(record["tracks"]), player._room)
            player._room = 1 << (len(tracks) - 1).bit_length()
            record["tracks"] = self._tracks.allocate(player._room)
        record["track_count"] = len(tracks)
        for row, track in enumerate(tracks, int(record["tracks"])):
            self._tracks.data[row] = track

    def fade_to(self, player: AnimationPlayer, fade: float, incoming: Track | None) -> None:
        """Fades every track out, and `incoming` in, from the weights that they have now."""
        tracks = [Track(*track) for track in self.tracks_of(player._row).tolist()]
        # One that has had neither weight nor a step has left no trace to fade.
        tracks = [track._replace(goal=0, fade=fade) for track in tracks if track.started or track.weight]
        heard = sorted((track.weight, index) for index, track in enumerate(tracks) if track.weight)
        if len(heard) >= _MOST_TRACKS:
            (faint, a), (next_faint, b) = heard[:2]
            tracks[a], tracks[b] = (
                tracks[a]._replace(weight=0),
                tracks[b]._replace(weight=faint + next_faint),
            )
        if not fade:
            tracks = [track._replace(weight=0) for track in tracks if track.started]
        self.set_tracks(player, [*tracks, incoming] if incoming else tracks)
        self.players.data["paused"][player._row] = False
