"""The tables behind every `AnimationPlayer`."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import repeat

import numpy as np

from ecs_gltf.animation.runtime.events import AnimationEvent, crossed_events
from ecs_gltf.animation.runtime.library import AnimationLibrary
from ecs_gltf.animation.runtime.manual_rig import manual_rig
from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.animation.runtime.player_state import PlayerState
from ecs_gltf.animation.runtime.property_tracks import apply_property_tracks
from ecs_gltf.animation.runtime.rig import Mask
from ecs_gltf.animation.runtime.stepping import Stepper
from ecs_gltf.animation.runtime.throttling import UpdateThrottle
from ecs_gltf.animation.runtime.update_rate import UpdateRate
from ecs_gltf.animation.runtime.warping import Warp
from ecs_gltf.arrays import Array, Doubles, Floats, Ints
from ecs_gltf.kernels.animation.root_motion import move_roots
from ecs_gltf.kernels.animation.states import start_state
from ecs_gltf.kernels.animation.tables import (
    CROSSED,
    LAYER,
    MEMORY_VECTORS,
    MOVED,
    PLAYER,
    POSED,
    PROPERTIES_CHANGED,
    TRACK,
    Players,
)
from ecs_gltf.kernels.animation.update_rate import THROTTLE
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.handle import GONE, already_used
from ecs_gltf.scene.storage.pool import VEC4, Pool, SharedPool
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in, rejecting


class PlayerTable(Store):
    """The store of a world's players, with their layers, tracks and parameters in the kernels' tables."""

    kinds = (AnimationPlayer, UpdateRate)

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.library = AnimationLibrary(self._states_in_use)
        self.players = Pool(PLAYER, THROTTLE)
        self._tracks = Pool(TRACK)
        self.layers = Pool(LAYER)
        self._masks = SharedPool("f4")
        self._mask_sets = SharedPool("i8")
        self._targets = Pool("i4")
        self._parameters = Pool("f8")
        self.parameter_layout = 0  # counts the times that any player's parameters have moved or gone
        self.on_parameters_moved: Callable[[int], None] | None = None
        self._properties = Pool(VEC4)
        self._memory = Pool(VEC4)
        self._stepper = Stepper(storage.transforms.thread_pool)
        self._handles: dict[int, AnimationPlayer] = {}  # by entity
        self.throttle = UpdateThrottle(storage, self.players)
        self._manual_players: set[int] = set()  # entities whose players may share nodes with other players
        # By entity and type: the player's entity, and the light or camera that its property tracks wrote.
        self._animated_components: dict[int, dict[type, tuple[int, object]]] = {}
        self.warps: dict[int, Warp] = {}  # by entity
        self._events: dict[int, tuple[AnimationEvent, ...]] | None = None

    def advance(self, dt: float) -> None:
        """Advance all players by `dt` seconds, and write their poses to nodes, meshes, lights and cameras."""
        self._events = None
        stepper = self._stepper
        if not self._handles:
            stepper.outcome.counts.fill(0)
            return
        disjoint = not self._manual_players
        stepper.step(
            self._tables, self._sizes, self._reserve_for_player, self.players.end, dt, disjoint=disjoint
        )
        for entity in list(self.warps):
            self._warp(entity)
        counts = stepper.outcome.counts.tolist()
        if counts[POSED]:
            self._storage.transforms.pending = self._storage.meshes.pending = True
        for entity in stepper.outcome.properties_changed[: counts[PROPERTIES_CHANGED]].tolist():
            player = self._handles[entity]
            for node, component in apply_property_tracks(self._storage, player, self._properties_of(player)):
                self._animated_components.setdefault(node, {})[type(component)] = entity, component

    def _warp(self, entity: int) -> None:
        """Replace a player's root motion with that of its warp, which ends with the clip that it is for."""
        warp = self.warps[entity]
        tracks = self.tracks_of(self._handles[entity]._base)
        tracks = tracks[(tracks["clip"] == warp.clip) & (tracks["state"] == warp.state)]
        player = self._handles[entity]
        is_current = len(tracks) and self.layers.data["state"][player._base] == warp.state
        if not is_current or player._speed_of(player._playing("warp")) * (warp.end - warp.time) < 0:
            del self.warps[entity]
            return
        row = self._storage.transforms.rows[entity]
        motion, is_last = warp.advance(tracks[-1], self._storage.transforms.world_of(row))
        self._stepper.set_motion(row, motion)
        if is_last:
            del self.warps[entity]

    def _properties_of(self, player: AnimationPlayer) -> Floats:
        first = self.players.data["properties"][player._row]
        return self._properties.data[first : first + len(player._bound_rig().properties)]

    def _tables(self) -> tuple[object, ...]:
        """Return the tables that the `animate` kernel takes as its first arguments."""
        library = self.library
        meshes = self._storage.meshes
        per_player = (
            self.layers.data,
            self._tracks.data,
            self._parameters.data,
            self._targets.data,
            self._properties.data,
        )
        slots, rest = library.slots.columns
        players = Players(
            self.players.data,
            *per_player,
            slots,
            rest,
            self._masks.data,
            self._mask_sets.data,
            self._memory.data,
        )
        posed = self._storage.transforms.nodes, meshes.records.data, meshes.weights.data
        return players, library.graphs.columns, library.columns, *posed

    def _sizes(self) -> tuple[int, int]:
        return self.library.max_slots, len(self._tracks.data)

    def _reserve_for_player(self, row: int) -> None:
        """Grow each layer of the player in `row` so that the layer can start its largest state."""
        player = self._handles[int(self.players.data["entity"][row])]
        for index, layer in enumerate([player, *player._layers.values()]):
            self._reserve_tracks(player._base + index, max(layer._graph.sizes) if layer._graph else 0)

    @property
    def has_root_motion(self) -> bool:
        """Whether the last `advance` left any root motion for `move_roots`."""
        return bool(self._stepper.outcome.counts[MOVED])

    @property
    def root_motions(self) -> tuple[Ints, Floats]:
        """The transform rows that `move_roots` is to move, and their motions, which may be edited."""
        outcome = self._stepper.outcome
        return outcome.movers[: outcome.counts[MOVED]], outcome.motions

    def move_roots(self, walkers: Ints, fallen: Sequence[int]) -> Floats:
        """Apply the last step's root motion, except to entities at or below the `fallen` ragdolls.

        `walkers` are the transform rows with character controllers, or NONE. They are only turned. Return
        the `(len(walkers), 3)` world-space displacements that their controllers are to make.
        """
        transforms = self._storage.transforms
        shifts = np.zeros((len(walkers), 4), np.float32)
        marks = np.full((2, transforms.end + 1), NONE, np.int32)  # The last place takes what is NONE.
        marks[0, walkers] = np.arange(len(walkers))
        marks[1, [transforms.rows[entity] for entity in fallen]] = 0
        move_roots(transforms.nodes, *self.root_motions, marks[0], marks[1], shifts)
        transforms.pending = True
        return shifts[:, :3]

    @property
    def events(self) -> dict[int, tuple[AnimationEvent, ...]]:
        """The last step's events, by entity. The objects are built on first use."""
        if self._events is None:
            self._events = {}
            outcome = self._stepper.outcome
            crossings = outcome.crossings[: outcome.counts[CROSSED]].tolist()
            for entity, first, count, weight, layer, row, finished in crossings:
                if player := self._handles.get(entity):
                    rig = player._bound_rig()
                    index = self.library.clip_index_at[row]
                    source = rig.label_of(index), [None, *player._layers][layer], weight
                    crossed = crossed_events(rig.clips[index], first, count, finished)
                    found = (AnimationEvent(entity, name, data, *source) for name, data in crossed)
                    self._events[entity] = (*self._events.get(entity, ()), *found)
        return self._events

    def update(self, entity: int, components: Components) -> None:
        for kind, (owner, written) in (
            self._animated_components.get(entity, {}).items() if self._animated_components else ()
        ):
            if components.get(kind) is not written and (writer := self._handles.get(owner)):
                # The component was replaced, so have the property tracks write it again.
                self._properties_of(writer)[:] = np.nan
                writer._applied_properties = None
        if (player := components.get(AnimationPlayer)) is not self._handles.get(entity):
            self._replace(entity, player)
        if player:
            self.throttle.set_rate(player, components.get(UpdateRate))

    def _replace(self, entity: int, player: AnimationPlayer | None) -> None:
        if entity in self._handles:
            self.events.pop(entity, None)  # They could not be read with another player's clips.
            self._switch_off(entity)()
        if player is not None:
            with rejecting(entity, AnimationPlayer):
                if player._table is not None:
                    raise already_used(AnimationPlayer, entity)
                self._add(entity, player)

    def _add(self, entity: int, player: AnimationPlayer) -> None:
        transforms = self._storage.transforms
        if player._rig is None:
            player._rig = manual_rig(self._storage, entity, player.clips, player._nodes)
            player._clips = player._rig.clips
            player._nodes = [player._nodes[node] for node in player._rig.nodes]
        # A node outside the spawned scene, or since despawned, has no row and is skipped.
        rig = player._rig
        rows = list(map(transforms.rows.get, player._nodes, repeat(NONE)))
        player._held = transforms.hold(filter(NONE.__ne__, rows) if NONE in rows else rows)
        player._table = self
        player._entity = entity
        player._row = self.players.allocate()
        player._base = self.layers.allocate()
        self.layers.data[player._base] = self._new_layer(1, (NONE, NONE), False)
        # NaN differs from whatever is first written.
        properties = self._properties.add(np.full((len(rig.properties), 4), np.nan)) if rig.properties else 0
        fields = {
            "entity": entity,
            "row": transforms.rows[entity],
            "layers": player._base,
            "targets": self._targets.add(rows),
            "slots": self.library.acquire(rig),
            "properties": properties,
            "layer_count": 1,
            "slot_count": len(rig.rest),
            "words": rig.word_count,
            "rotation_count": rig.rotation_count,
            "memory": NONE,
        }
        self.players.data[player._row] = tuple(
            fields.get(name, 0) for name in self.players.data.dtype.names or ()
        )
        self._handles[entity] = player
        if rig.by_hand:
            self._manual_players.add(entity)

    def _switch_off(self, entity: int) -> Callable[[], None]:
        """Stop an entity's player from running, and return what will free its rows and reset it."""
        player = self._handles.pop(entity)
        self._note_parameters_moved(entity)
        if player._materials:
            self._storage.appearances.set_animated(self.players.data.item(player._row)[2], "clips", {})
        self.throttle.set_rate(player, None)
        self._manual_players.discard(entity)
        self.warps.pop(entity, None)
        self.players.data["layer_count"][player._row] = 0
        return partial(self._free, player)

    def _free(self, player: AnimationPlayer) -> None:
        rig = player._bound_rig()
        block = player._parameter_block
        base, targets, _, _, properties = self.players.data.item(player._row)[3:8]
        layer_count = 1 + len(player._layers)
        for row in range(base, base + layer_count):
            tracks, _, capacity = self.layers.data.item(row)[4:7]
            self._tracks.free(tracks, capacity)
        for layer in player._layers.values():
            if layer._mask:
                self._masks.release(layer._mask)
                self._mask_sets.release(layer._mask)
        self.layers.free(base, layer_count)
        self._targets.free(targets, len(player._nodes))
        if block.stop or rig.properties:
            self._parameters.free(block.start, block.stop - block.start)
            self._properties.free(properties, len(rig.properties))
        if (memory := self.players.data["memory"].item(player._row)) != NONE:
            self._memory.free(memory, MEMORY_VECTORS * len(rig.rest))
        self.players.free(player._row)
        self.library.release(rig)
        self._storage.transforms.release_blocks(player._held)
        table = GONE if player._table is GONE else None
        player._set_up(player._clips, player._nodes, rig)._table = table

    def release(self, entities: Sequence[int]) -> None:
        for entity in keys_in(self._animated_components, entities):
            del self._animated_components[entity]
        for entity in keys_in(self._events or {}, entities):
            del self.events[entity]
        for entity in keys_in(self._handles, entities):
            player = self._handles[entity]
            self._storage.backlog.add(self._switch_off(entity))
            player._table = GONE

    def add_layer(self, player: AnimationPlayer, weight: float, mask: Mask | None, *, additive: bool) -> None:
        """Append a LAYER row to a player. All its LAYER rows move to a new block, to stay adjacent."""
        masks = NONE, NONE
        if mask:
            masks = (
                self._masks.acquire(mask, lambda: [mask.weights]),
                self._mask_sets.acquire(mask, lambda: [mask.bitset]),
            )
        old = player._base
        count = len(player._layers) + 1
        new = player._base = self.layers.allocate(count + 1)
        self.layers.data[new : new + count] = self.layers.data[old : old + count]
        self.layers.data[new + count] = self._new_layer(weight, masks, additive)
        self.layers.free(old, count)
        record = self.players.data[player._row]
        record["layers"] = new
        record["layer_count"] = count + 1

    def _new_layer(self, weight: float, masks: tuple[int, int], additive: bool) -> tuple[float, ...]:
        """Return a LAYER record that plays nothing."""
        return (
            weight,
            weight,
            0,
            1,
            self._tracks.allocate(),
            0,
            1,
            NONE,
            *masks,
            additive,
            False,
            0,
            0,
            0,
            False,
            0,
        )

    def essence(self) -> Iterator[Array]:
        """Yield the columns that say how far each player has got."""
        yield from (self.players.data[name][: self.players.end] for name in ("paused", "triggers", "elapsed"))
        yield from (self.layers.data[name][: self.layers.end] for name in ("weight", "speed", "state"))
        yield from (self._tracks.data[name][: self._tracks.end] for name in ("time", "speed", "weight"))
        yield self._parameters.data[: self._parameters.end]

    def player_of(self, entity: int) -> AnimationPlayer | None:
        return self._handles.get(entity)

    @property
    def parameter_values(self) -> Doubles:
        """The parameters of all players."""
        return self._parameters.data

    def parameters_of(self, player: PlayerState, *, grow: bool = False) -> Doubles:
        """Return a view of a player's parameters. `grow` first makes room for all that its rig names."""
        old = player._parameter_block
        if grow and (count := len(player._bound_rig().parameters)) > old.stop - old.start:
            self._note_parameters_moved(int(self.players.data["entity"][player._row]))
            values = np.zeros(count)
            values[: old.stop - old.start] = self._parameters.data[old]
            self._parameters.free(old.start, old.stop - old.start)
            first = self.players.data["parameters"][player._row] = self._parameters.add(values)
            player._parameter_block = slice(first, first + count)
        return self._parameters.data[player._parameter_block]

    def _note_parameters_moved(self, entity: int) -> None:
        self.parameter_layout += 1
        if self.on_parameters_moved:
            self.on_parameters_moved(entity)

    def tracks_of(self, row: int) -> Array:
        """Return a view of the tracks of the layer in `row`, oldest first."""
        first, count = self.layers.data.item(row)[4:6]
        return self._tracks.data[first : first + count]

    def start(
        self,
        player: PlayerState,
        row: int,
        state: int,
        size: int,
        fade: float,
        speed: float,
        time: float = math.nan,
    ) -> None:
        """Crossfade the layer in `row` to STATE row `state`, which has `size` tracks, or to NONE to stop.

        `fade` and the starting `time` are seconds; a NaN `time` is the default. The base layer also unpauses.
        """
        self._reserve_tracks(row, size)
        graphs = self.library.graphs
        parameters = self._parameters.data[player._parameter_block]
        shared = graphs.states.data, graphs.members.data, graphs.cells.data, self.library.clips.data
        start_state(self.layers.data, self._tracks.data, *shared, parameters, row, state, fade, speed, time)
        if row == player._base:
            record = self.players.data[player._row]
            record["was_still"] |= record["paused"]
            record["paused"] = False
            self.warps.pop(player._entity, None)
            if not fade:  # A cut shows the new pose at once.
                record["inertia"] = 0
        self.throttle.force_update(player)

    def reserve_memory(self, player: PlayerState) -> None:
        """Give a player the rows that inertial transitions need, unless it has them."""
        if self.players.data["memory"][player._row] == NONE:
            rows = MEMORY_VECTORS * len(player._bound_rig().rest)
            self.players.data["memory"][player._row] = self._memory.allocate(rows)

    def _reserve_tracks(self, row: int, more: int) -> None:
        """Grow the track block of the layer in `row`, if need be, to hold `more` new tracks."""
        first, count, capacity = self.layers.data.item(row)[4:7]
        if count + more > capacity:
            layer = self.layers.data[row]
            larger = 1 << (count + more - 1).bit_length()
            new = self._tracks.allocate(larger)
            self._tracks.data[new : new + count] = self._tracks.data[first : first + count]
            self._tracks.free(first, capacity)
            layer["tracks"] = new
            layer["room"] = larger

    def _states_in_use(self) -> Array:
        """Return the STATE rows that layers and tracks refer to, including stale ones in freed rows."""
        return np.concatenate([self.layers.data["state"], self._tracks.data["state"]])
