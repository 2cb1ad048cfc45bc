"""The tables behind every `AnimationPlayer`."""

import math
from collections.abc import Sequence

import numpy as np

from ecs_gltf.animation.by_hand import rig_by_hand
from ecs_gltf.animation.events import AnimationEvent, passed
from ecs_gltf.animation.library import Library
from ecs_gltf.animation.painting import paint
from ecs_gltf.animation.player import AnimationPlayer
from ecs_gltf.animation.rig import Mask
from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.kernels.animate import animate
from ecs_gltf.kernels.hierarchy import NONE
from ecs_gltf.kernels.playback import (
    CROSSED,
    CROSSING,
    LAYER,
    MOVED,
    PLAYER,
    POSED,
    REPAINTED,
    TRACK,
    Outcome,
    Players,
)
from ecs_gltf.kernels.states import start_state
from ecs_gltf.kernels.travel import move_roots
from ecs_gltf.scene.esper_bridge import Components
from ecs_gltf.scene.handle import GONE, already_used
from ecs_gltf.scene.pool import VEC4, Pool, SharedPool
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.store import Store, rejecting


class PlayerTable(Store):
    kinds = (AnimationPlayer,)

    def __init__(self, storage: Storage) -> None:
        self._storage, self.library = storage, Library(self._states_in_use)
        # The later columns are room for a step's `Outcome`: at most one entry for each row.
        self.players, self._tracks = Pool(PLAYER, "i4", VEC4, "i8"), Pool(TRACK, CROSSING)
        self.layers, self._masks, self._mask_sets = Pool(LAYER), SharedPool("f4"), SharedPool("i8")
        self._targets, self._parameters, self._properties = Pool("i4"), Pool("f8"), Pool(VEC4)
        self._counts = np.zeros(4, np.int64)
        self._handles: dict[int, AnimationPlayer] = {}  # by entity
        self._painted: dict[int, dict[type, tuple[int, object]]] = {}  # lights and cameras, and by whom
        self._events: dict[int, tuple[AnimationEvent, ...]] | None = None

    def advance(self, dt: float) -> None:
        """Plays `dt` seconds, and writes the poses to the nodes, meshes, lights and cameras."""
        self._counts[:], self._events = 0, None
        if not self._handles:
            return
        row = 0
        while (row := self._animate(row, dt)) < self.players.end:
            player = self._handles[int(self.players.data["entity"][row])]
            for index, layer in enumerate([player, *player._layers.values()]):
                self._make_room(player._base + index, max(layer._graph.sizes) if layer._graph else 0)
        counts = self._counts.tolist()
        if counts[POSED]:
            self._storage.transforms.pending = self._storage.meshes.pending = True
        for entity in self.players.columns[3][: counts[REPAINTED]].tolist():
            player = self._handles[entity]
            for node, component in paint(self._storage, player, self._properties_of(player)):
                self._painted.setdefault(node, {})[type(component)] = entity, component

    def _properties_of(self, player: AnimationPlayer) -> Floats:
        first = self.players.data["properties"][player._row]
        return self._properties.data[first : first + len(player._bound_rig().properties)]

    def _animate(self, first: int, dt: float) -> int:
        library, meshes = self.library, self._storage.meshes
        (players, *outputs), (tracks, crossings) = self.players.columns, self._tracks.columns
        slots, rest = library.slots.columns
        own = self.layers.data, tracks, self._parameters.data, self._targets.data, self._properties.data
        return animate(
            Players(players, *own, slots, rest, self._masks.data, self._mask_sets.data),
            first,
            self.players.end,
            library.graphs.columns,
            library.columns,
            library.scratch,
            self._storage.transforms.nodes,
            meshes.records.data,
            meshes.weights.data,
            dt,
            Outcome(self._counts, crossings, *outputs),
        )

    @property
    def travelling(self) -> bool:
        """Whether the last `advance` left any root motion for `move_roots`."""
        return bool(self._counts[MOVED])

    def move_roots(self, walkers: Sequence[int], fallen: Sequence[int]) -> Floats:
        """Applies root motion, but not to the `fallen`. Returns how far each of `walkers` is to go."""
        transforms, count, shifts = (
            self._storage.transforms,
            self._counts[MOVED],
            np.zeros((len(walkers), 4), np.float32),
        )
        rows = (
            np.array([transforms.rows[entity] for entity in some], np.int32) for some in (walkers, fallen)
        )
        _, movers, motions, _ = self.players.columns
        move_roots(transforms.nodes, movers[:count], motions, next(rows), next(rows), shifts)
        transforms.pending = True
        return shifts[:, :3]

    @property
    def events(self) -> dict[int, tuple[AnimationEvent, ...]]:
        """By entity. They become objects only if someone asks."""
        if self._events is None:
            self._events = {}
            crossings = self._tracks.columns[1][: self._counts[CROSSED]].tolist()
            for entity, first, count, weight, layer, row, finished in crossings:
                if player := self._handles.get(entity):
                    rig, index = player._bound_rig(), self.library.clip_at[row]
                    source = rig.label_of(index), [None, *player._layers][layer], weight
                    met = passed(rig.clips[index], first, count, finished)
                    found = (AnimationEvent(entity, name, data, *source) for name, data in met)
                    self._events[entity] = (*self._events.get(entity, ()), *found)
        return self._events

    def update(self, entity: int, components: Components) -> None:
        for kind, (owner, painted) in self._painted.get(entity, {}).items() if self._painted else ():
            if components.get(kind) is not painted and (painter := self._handles.get(owner)):
                self._properties_of(painter)[:], painter._shown = np.nan, None  # Its clips will write again.
        player = components.get(AnimationPlayer)
        if player is self._handles.get(entity):
            return
        if entity in self._handles:
            self.events.pop(entity, None)  # They could not be read with another player's clips.
            self._remove(entity, None)
        if player is not None:
            with rejecting(entity, AnimationPlayer):
                if player._table is not None:
                    raise already_used(AnimationPlayer, entity)
                self._add(entity, player)

    def _add(self, entity: int, player: AnimationPlayer) -> None:
        transforms = self._storage.transforms
        if player._rig is None:
            player._rig = rig_by_hand(self._storage, entity, player.clips, player._nodes)
            player._clips, player._nodes = (
                player._rig.clips,
                [player._nodes[node] for node in player._rig.nodes],
            )
        # A node outside the spawned scene, or since despawned, has no row and is skipped.
        rig, rows = (
            player._rig,
            np.array([transforms.rows.get(node, NONE) for node in player._nodes], np.int32),
        )
        player._held = tuple(transforms.hold(rows[rows != NONE]))
        player._table, player._entity, player._row, player._base = (
            self,
            entity,
            self.players.allocate(),
            self.layers.allocate(),
        )
        self.layers.data[player._base] = self._new_layer(1, (NONE, NONE), False)
        # NaN differs from whatever is first written.
        properties = self._properties.add(np.full((len(rig.properties), 4), np.nan)) if rig.properties else 0
        starts = player._base, self._targets.add(rows), self.library.acquire(rig), 0, properties
        self.players.data[player._row] = (
            entity,
            0,
            transforms.rows[entity],
            *starts,
            1,
            len(rig.rest),
            rig.words,
            rig.rotation_count,
            False,
        )
        self._handles[entity] = player

    def _remove(self, entity: int, table: object) -> None:
        player = self._handles.pop(entity)
        rig, record, block = player._bound_rig(), self.players.data[player._row], player._parameter_block
        for row in range(player._base, player._base + record["layer_count"]):
            layer = self.layers.data[row]
            self._tracks.free(int(layer["tracks"]), int(layer["room"]))
        for mask in filter(None, (layer._mask for layer in player._layers.values())):
            self._masks.release(mask)
            self._mask_sets.release(mask)
        if player._materials:
            self._storage.appearances.set_animated(int(record["row"]), {})
        self.layers.free(player._base, int(record["layer_count"]))
        self._targets.free(int(record["targets"]), len(player._nodes))
        self._parameters.free(block.start, block.stop - block.start)
        self._properties.free(int(record["properties"]), len(rig.properties))
        record["layer_count"] = 0
        self.players.free(player._row)
        self.library.release(rig)
        self._storage.transforms.let_go(player._held)
        player._set_up(player._clips, player._nodes, rig)._table = table

    def release(self, entities: Sequence[int]) -> None:
        for entity in self._painted.keys() & entities if self._painted else ():
            del self._painted[entity]
        for entity in self._handles.keys() & entities:
            self._remove(entity, GONE)

    def add_layer(self, player: AnimationPlayer, weight: float, mask: Mask | None, *, additive: bool) -> None:
        masks = NONE, NONE
        if mask:
            masks = (
                self._masks.acquire(mask, lambda: [mask.factors]),
                self._mask_sets.acquire(mask, lambda: [mask.words]),
            )
        old, count = player._base, len(player._layers) + 1
        new = player._base = self.layers.allocate(count + 1)
        self.layers.data[new : new + count] = self.layers.data[old : old + count]
        self.layers.data[new + count] = self._new_layer(weight, masks, additive)
        self.layers.free(old, count)
        record = self.players.data[player._row]
        record["layers"], record["layer_count"] = new, count + 1

    def _new_layer(self, weight: float, masks: tuple[int, int], additive: bool) -> tuple[float, ...]:
        return weight, weight, 0, 1, self._tracks.allocate(), 0, 1, NONE, *masks, additive, False, 0, 0, 0

    def parameters_of(self, player: AnimationPlayer, *, grow: bool = False) -> Doubles:
        """A view. With `grow`, it is as long as the rig has names."""
        old = player._parameter_block
        if grow and (count := len(player._bound_rig().parameters)) > old.stop - old.start:
            values = np.zeros(count)
            values[: old.stop - old.start] = self._parameters.data[old]
            self._parameters.free(old.start, old.stop - old.start)
            first = self.players.data["parameters"][player._row] = self._parameters.add(values)
            player._parameter_block = slice(first, first + count)
        return self._parameters.data[player._parameter_block]

    def tracks_of(self, row: int) -> Array:
        """A view of one layer's tracks, oldest first."""
        first, count = self.layers.data.item(row)[4:6]
        return self._tracks.data[first : first + count]

    def start(
        self, player: AnimationPlayer, row: int, state: int, size: int, fade: float, speed: float
    ) -> None:
        """Crossfades a layer to a state of `size` tracks, or to NONE, from the weights that it has now."""
        self._make_room(row, size)
        self.layers.data[row]["speed"] = speed
        graphs, parameters = self.library.graphs, self._parameters.data[player._parameter_block]
        shared = graphs.states.data, graphs.members.data, graphs.cells.data, self.library.clips.data
        start_state(self.layers.data, self._tracks.data, *shared, parameters, row, state, fade, math.nan)
        if row == player._base:
            self.players.data[player._row]["paused"] = False

    def _make_room(self, row: int, more: int) -> None:
        first, count, room = self.layers.data.item(row)[4:7]
        if count + more > room:
            layer, larger = self.layers.data[row], 1 << (count + more - 1).bit_length()
            new = self._tracks.allocate(larger)
            self._tracks.data[new : new + count] = self._tracks.data[first : first + count]
            self._tracks.free(first, room)
            layer["tracks"], layer["room"] = new, larger

    def _states_in_use(self) -> Array:
        """With some that free rows once had."""
        return np.concatenate([self.layers.data["state"], self._tracks.data["state"]])
