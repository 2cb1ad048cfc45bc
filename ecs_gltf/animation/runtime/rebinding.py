"""Moves a player to the rig of a reloaded model, and keeps its playback state."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ecs_gltf.animation.runtime.layer import Playback
from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.animation.runtime.update_rate import UpdateRate
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.errors import NotFoundError


class _Snapshot(NamedTuple):
    """A snapshot of what one layer is playing."""

    motion: Any
    options: dict[str, Any]
    clip: str | int | None
    time: float
    finished: bool


def rebind(table: PlayerTable, player: AnimationPlayer, rig: Rig, nodes: Sequence[int]) -> list[str]:
    """Move a player to a new rig and the entities `nodes`, keeping its layers, parameters and times.

    Crossfades end at once. A layer whose clip is gone stops. Return the reason for each such stop.
    """
    entity = player._entity
    layers = dict(player._layers)
    paused = player.paused
    parameters = dict(player.parameters)
    playing = [_snapshot(layer, player) for layer in (player, *layers.values())]
    fades = [table.layers.data.item(player._base + index)[:3] for index in range(1, len(layers) + 1)]
    declared = player._parameters
    triggers = list(player._triggers)
    rate = table.throttle.rates.get(entity)
    table.update(entity, {})
    table.update(entity, {AnimationPlayer: player._set_up(rig.clips, nodes, rig), UpdateRate: rate})

    declare(player, declared, triggers)
    for name, value in parameters.items():
        player.parameters[name] = value
    for (name, layer), (weight, goal, fade) in zip(layers.items(), fades, strict=True):
        mask, additive, reference = layer._options
        if mask:
            bones = {node.name for node in rig.asset.nodes}
            mask = {bone: bone_weight for bone, bone_weight in mask.items() if bone in bones}
        try:
            added = player.add_layer(name, mask=mask, weight=weight, additive=additive, reference=reference)
        except NotFoundError:
            added = player.add_layer(name, mask=mask, weight=weight, additive=additive)
        layer._mask = added._mask
        layer._reference = added._reference
        layer._graph = None
        player._layers = {**player._layers, name: layer}  # The game may still hold the old object.
        layer.fade_to(goal, fade)
    stopped = []
    for playback, snapshot in zip((player, *layers.values()), playing, strict=True):
        if snapshot:
            try:
                _resume(playback, snapshot, player)
            except NotFoundError as error:
                stopped.append(str(error))
    if paused:
        player.pause()
    return stopped


def declare(player: AnimationPlayer, parameters: Mapping[str, float | None], triggers: Iterable[str]) -> None:
    """Give a new player the parameters, with their starting values, and the triggers that an old one had."""
    rig = player._bound_rig()
    for name in parameters:
        rig.parameter(name)
    player._triggers = {name: rig.trigger(name) for name in triggers}
    player._parameters = parameters
    player._table.parameters_of(player, grow=True)


def _snapshot(layer: Playback, player: AnimationPlayer) -> _Snapshot | None:
    if layer._graph is None:
        return None
    motion, loop, root_motion, mirror = layer._play_arguments
    if isinstance(motion, int | Clip):
        motion = player._bound_rig().label_of(player._bound_rig().index_of(motion))
    options = {"loop": loop, "root_motion": root_motion, "speed": layer.speed, "state": layer.state}
    options["mirror"] = mirror
    return _Snapshot(motion, options, layer.clip, layer.time, layer.finished)


def _resume(layer: Playback, snapshot: _Snapshot, player: AnimationPlayer) -> None:
    try:
        layer.play(snapshot.motion, **snapshot.options)
    except NotFoundError:
        snapshot.options["state"] = None
        layer.play(snapshot.motion, **snapshot.options)
    if (current := layer._current()) and layer.clip == snapshot.clip:
        clip = player.clips[current.clip]
        layer.seek((clip.end if layer.speed >= 0 else clip.start) if snapshot.finished else snapshot.time)
        current.tracks["fresh"] = False
        current.tracks["ended"] = snapshot.finished
        current.tracks["finish_reported"] = snapshot.finished
