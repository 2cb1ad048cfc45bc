"""Moves a player to the rig of a new export, and has it go on as it was."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ecs_gltf.animation.runtime.layer import Playback
from ecs_gltf.animation.runtime.player import AnimationPlayer
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.animation.runtime.table import PlayerTable
from ecs_gltf.animation.runtime.update_rate import UpdateRate
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.errors import NotFoundError


class _Playing(NamedTuple):
    motion: Any
    options: dict[str, Any]
    clip: str | int | None
    time: float
    finished: bool


def rebind(table: PlayerTable, player: AnimationPlayer, rig: Rig, nodes: Sequence[int]) -> list[str]:
    """Crossfades end at once. What names a clip that is gone stops, and it returns why."""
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

    for name in declared:
        rig.parameter(name)
    player._parameters, player._triggers = declared, {name: rig.trigger(name) for name in triggers}
    table.parameters_of(player, grow=True)
    for name, value in parameters.items():
        player.parameters[name] = value
    for (name, layer), (weight, goal, fade) in zip(layers.items(), fades, strict=True):
        mask, additive, reference = layer._options
        mask = mask and {
            bone: share for bone, share in mask.items() if any(node.name == bone for node in rig.asset.nodes)
        }
        try:
            made = player.add_layer(name, mask=mask, weight=weight, additive=additive, reference=reference)
        except NotFoundError:
            made = player.add_layer(name, mask=mask, weight=weight, additive=additive)
        layer._mask = made._mask
        layer._reference = made._reference
        layer._graph = None
        player._layers = {**player._layers, name: layer}  # Whoever holds it can go on using it.
        layer.fade_to(goal, fade)
    stopped = []
    for each, was in zip((player, *layers.values()), playing, strict=True):
        if was:
            try:
                _resume(each, was, player)
            except NotFoundError as error:
                stopped.append(str(error))
    if paused:
        player.pause()
    return stopped


def _snapshot(layer: Playback, player: AnimationPlayer) -> _Playing | None:
    if layer._graph is None:
        return None
    motion, loop, root_motion = layer._asked
    if isinstance(motion, int | Clip):
        motion = player._bound_rig().label_of(player._bound_rig().index_of(motion))
    options = {"loop": loop, "root_motion": root_motion, "speed": layer.speed, "state": layer.state}
    return _Playing(motion, options, layer.clip, layer.time, layer.finished)


def _resume(layer: Playback, was: _Playing, player: AnimationPlayer) -> None:
    try:
        layer.play(was.motion, **was.options)
    except NotFoundError:
        was.options["state"] = None
        layer.play(was.motion, **was.options)
    if (current := layer._current()) and layer.clip == was.clip:
        clip = player.clips[current.clip]
        layer.seek((clip.end if layer.speed >= 0 else clip.start) if was.finished else was.time)
        current.tracks["fresh"] = False
        current.tracks["ended"] = was.finished
        current.tracks["told"] = was.finished
