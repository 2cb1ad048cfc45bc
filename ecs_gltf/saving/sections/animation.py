"""The section of what every player is playing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import esper

from ecs_gltf.animation.runtime.bulk import AnimationParameters
from ecs_gltf.animation.runtime.events import AnimationEvent
from ecs_gltf.animation.runtime.hooks import has_player
from ecs_gltf.animation.runtime.layer import Playback, wrap_or_clamp
from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.animation.runtime.rebinding import declare
from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.errors import NotFoundError
from ecs_gltf.saving.file.catalogue import UnmatchedError
from ecs_gltf.saving.file.reader import Reader, number
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section
from ecs_gltf.saving.sections.transforms import entry_of, take_entry
from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.storage import Storage

_ANY = -1e30, 1e30
_TRACK = {"time": _ANY, "speed": _ANY, "weight": (0, 1.001), "goal": (0, 1), "fade": _ANY}
_TRACK |= {"blend_weight": (-0.001, 1e30)}
_TRACK_FLAGS = ("started", "fresh", "ended", "finish_reported")
_MOST_LAYERS = 1000


class AnimationSection(Section):
    name = "animation"
    saves = (PlayerTable,)
    derives = (AnimationParameters,)

    def __init__(self, storage: Storage, instances: Instances, players: PlayerTable) -> None:
        self._storage = storage
        self._instances = instances
        self._table = players

    def write(self, writer: Writer) -> Any:
        entries: dict[str, Any] = {}
        for entity in writer.living:
            if player := self._table.player_of(entity):
                with writer.about(entity, AnimationPlayer):
                    entry = self._describe(player, writer)
                if entry:
                    entries[str(entity)] = entry
            elif self._instances.is_root(entity) and has_player(self._instances.layout_of(entity)):
                entries[str(entity)] = None
        return entries

    def _describe(self, player: AnimationPlayer, writer: Writer) -> dict[str, Any]:
        table = self._table
        warp = table.warps.get(player._entity)
        entry = {
            "by_hand": _describe_rig(player, writer) if player._bound_rig().by_hand else None,
            "paused": player.paused,
            "events": [
                [event.name, _number_of(event, player), event.clip, event.layer, event.weight]
                for event in player.events
            ],
            "parameters": {
                name: [value, player._parameters[name]] for name, value in player.parameters.items()
            },
            "triggers": _triggers_in(player, table.players.data["triggers"][player._row]),
            "layers": [self._describe_layer(name, layer, writer) for name, layer in player._layers.items()],
            "playing": self._describe_playback(player, writer),
            "warp": warp
            and {
                "position": warp.position.tolist(),
                "facing": None if warp.facing is None else warp.facing.tolist(),
                "until": warp.end,
                "turned": warp.turned,
            },
        }
        return {key: value for key, value in entry.items() if value}

    def _describe_layer(self, name: str, layer: Any, writer: Writer) -> dict[str, Any]:
        record = self._table.layers.data[layer._place()[1]]
        options = dict(zip(("mask", "additive", "reference"), writer.argument(layer._options), strict=True))
        fade = {field: float(record[field]) for field in ("weight", "goal", "fade")}
        return {"name": name, **options, **fade, "playing": self._describe_playback(layer, writer)}

    def _describe_playback(self, layer: Playback, writer: Writer) -> dict[str, Any] | None:
        """Return a layer's states, oldest first: those that are fading out, and then any that it is in."""
        player, row = layer._place()
        tracks = self._table.tracks_of(row)
        record = self._table.layers.data[row]
        rows = []
        while len(tracks):
            size = self._table.library.graphs.states.data["member_count"][tracks[0]["state"]]
            rows.append((tracks[0]["state"], tracks[:size]))
            tracks = tracks[size:]
        if layer._graph and not layer._current():  # Its state has no clips.
            rows.append((record["state"], tracks))
        states = []
        rig = player._bound_rig()
        for state, some in rows:
            request, name = self._table.library.request_at(rig, int(state))
            motion = rig.label_of(request.motion) if isinstance(request.motion, int) else request.motion
            options = {"loop": request.loop, "root_motion": request.root_motion, "mirror": request.mirror}
            clocks = [{field: track[field].item() for field in (*_TRACK, *_TRACK_FLAGS)} for track in some]
            states.append({"motion": writer.argument(motion), "state": name, **options, "tracks": clocks})
        awaited = [name for name, is_set in _triggers_in(player, record["awaited"]).items() if is_set]
        entry = {
            "states": states,
            "stopped": not layer._graph,
            "speed": float(record["speed"]),
            "awaited": awaited,
        }
        return entry if states else None

    def read(self, data: Any, reader: Reader) -> None:
        reader.each(data, "/animation", lambda entity, entry: self._resume(entity, entry, reader))

    def _resume(self, entity: int, entry: Any, reader: Reader) -> None:
        if entry is None:
            esper.try_remove_component(entity, AnimationPlayer)
            return
        if "by_hand" in entry:
            self._add_by_hand(entity, entry["by_hand"], reader)
        if (player := self._table.player_of(entity)) is None:
            raise UnmatchedError(f"{self._storage.describe(entity)} no longer has any clips")
        parameters = entry.get("parameters", {})
        starts = {name: None if start is None else number(start) for name, (_, start) in parameters.items()}
        declare(player, starts, entry.get("triggers", ()))
        if len(layers := entry.get("layers", ())) > _MOST_LAYERS:
            raise ValueError(f"a player can have {_MOST_LAYERS:,} layers")
        playing = [
            (player, entry.get("playing")),
            *((_add_layer(player, one, reader), one["playing"]) for one in layers),
        ]
        for layer, states in playing:
            with reader.at(f"/animation/{entity}"):
                self._play(layer, states, reader)
        for name, (value, _) in parameters.items():
            player.parameters[name] = value
        for name in (name for name, is_set in entry.get("triggers", {}).items() if is_set):
            player.trigger(name)
        if (warp := entry.get("warp")) and player.clip is not None:
            with reader.tolerating(f"/animation/{entity}/warp"):
                player.warp(warp["position"], warp["facing"], until=warp["until"])
            if entity in self._table.warps:
                self._table.warps[entity].turned = number(warp["turned"])
        if entry.get("paused"):
            player.pause()
        if "events" in entry:
            self._table.events[entity] = tuple(
                AnimationEvent(
                    entity,
                    str(name),
                    _data_of(player, clip, int(number(index, -1))),
                    clip,
                    layer,
                    number(weight),
                )
                for name, index, clip, layer, weight in entry["events"]
            )

    def _add_by_hand(self, entity: int, entry: Any, reader: Reader) -> None:
        """Add a player while its nodes are in their rest pose, which it takes from them."""
        table = self._storage.transforms
        nodes = [reader.stand_in_for(reader.entity(node)) for node in entry["nodes"]]
        self._storage.sync()
        rows = [table.rows[node] for node in nodes]
        shown = table.local[rows]
        for row, rest in zip(rows, entry["rest"], strict=True):
            take_entry(rest, table.local[row])
        esper.add_component(entity, AnimationPlayer(reader.value(entry["clips"], is_argument=True), nodes))
        with reader.tolerating(f"/animation/{entity}"):
            self._storage.sync()
        table.local[rows] = shown

    def _play(self, layer: Playback, entry: Any, reader: Reader) -> None:
        if not entry:
            return
        player, row = layer._place()
        clocks: list[Any] = []
        for state in entry["states"]:
            options = {name: state[name] for name in ("loop", "root_motion", "mirror", "state")}
            kept = len(self._table.tracks_of(row))
            try:
                layer.play(
                    reader.value(state["motion"], is_argument=True), speed=entry["speed"], fade=1, **options
                )
            except (NotFoundError, UnmatchedError) as error:
                layer.stop()
                raise UnmatchedError(str(error)) from None
            tracks = self._table.tracks_of(row)
            tracks["started"] = True  # so that the next `play` keeps them
            if len(tracks) - kept != len(state["tracks"]):  # The state has other clips now.
                clocks += [{}] * (len(tracks) - kept)
            else:
                clocks += state["tracks"]
        if entry["stopped"]:
            layer.stop(fade=1)
        for track, saved in zip(self._table.tracks_of(row), clocks, strict=True):
            for field in _TRACK if saved else ():
                track[field] = number(saved[field], *_TRACK[field])
            for flag in _TRACK_FLAGS if saved else ():
                track[flag] = bool(saved[flag])
            clip = player._clips[self._table.library.clip_index_at[track["clip"]]]
            track["time"] = wrap_or_clamp(track["time"], clip, track["loop"])
        self._table.layers.data["awaited"][row] = sum({player._triggers[name] for name in entry["awaited"]})

    def essence(self) -> Iterable[Any]:
        return self._table.essence()


def _triggers_in(player: Any, bits: int) -> dict[str, bool]:
    return {name: bool(bits & bit) for name, bit in player._triggers.items()}


def _describe_rig(player: AnimationPlayer, writer: Writer) -> dict[str, Any]:
    """Return what a player that was made by hand can be made from again."""
    rig = player._bound_rig()

    def renumbered(clip: Any) -> Iterator[Any]:
        for channel in clip.channels:
            is_material = channel.target.startswith("material.")
            yield replace(
                channel,
                node=rig.asset.materials[channel.node].name or channel.node
                if is_material
                else rig.node_indices[channel.node],
            )

    nodes = [rig.asset.nodes[node] for node in rig.nodes]
    return {
        "clips": writer.argument([replace(clip, channels=[*renumbered(clip)]) for clip in rig.clips]),
        "nodes": [*player._nodes],
        "rest": [entry_of([[*node.position], [*node.rotation], [*node.scale]]) for node in nodes],
    }


def _add_layer(player: AnimationPlayer, entry: Any, reader: Reader) -> Playback:
    mask, reference = (reader.value(entry[name], is_argument=True) for name in ("mask", "reference"))
    options = {"weight": entry["weight"], "additive": bool(entry["additive"])}
    if mask:
        names = {node.name for node in player._bound_rig().asset.nodes}
        mask = {bone: weight for bone, weight in mask.items() if bone in names}
    try:
        reference = tuple(reference) if isinstance(reference, list) else reference
        layer = player.add_layer(entry["name"], mask=mask, reference=reference, **options)
    except NotFoundError as error:
        reader.log.dropped("unmatched", f"/animation/{player._entity}/layers", str(error))
        layer = player.add_layer(entry["name"], mask=mask, **options)
    layer.fade_to(entry["goal"], max(number(entry["fade"]), 0))
    return layer


def _events_in(player: AnimationPlayer, label: str | int) -> Sequence[tuple[float, str, Any]]:
    rig = player._bound_rig()
    return next((clip.events for index, clip in enumerate(rig.clips) if rig.label_of(index) == label), ())


def _number_of(event: AnimationEvent, player: AnimationPlayer) -> int:
    """Return an event's place among its clip's, or -1. Its data may be of any type, and so stays there."""
    given = enumerate(_events_in(player, event.clip))
    return next((index for index, (_, name, data) in given if name == event.name and data is event.data), -1)


def _data_of(player: AnimationPlayer, label: str | int, index: int) -> Any:
    events = _events_in(player, label)
    return events[index][2] if 0 <= index < len(events) else None
