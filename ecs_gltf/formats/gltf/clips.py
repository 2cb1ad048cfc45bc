"""Reads glTF animations as clips."""

from collections.abc import Callable, Sequence
from typing import Any

from ecs_gltf.arrays import Array
from ecs_gltf.asset.animation.clip import Channel, Clip, Interpolation
from ecs_gltf.asset.validation.clips import PLACEHOLDER
from ecs_gltf.formats.extras.clips import read_clip_settings
from ecs_gltf.formats.gltf.accessors import Accessors
from ecs_gltf.formats.gltf.element import Element

NODE_TARGETS = {"translation": "position", "rotation": "rotation", "scale": "scale", "weights": "weights"}
_INTERPOLATIONS: dict[str, Interpolation] = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}
_Read = Callable[[Element, str], Array]


def read_clip(animation: Element, accessors: Accessors) -> Clip:
    if (channels := _plain_channels(animation.data, accessors)) is None:
        samplers = animation.children("samplers")
        channels = [
            _read_channel(channel, samplers, accessors.read) for channel in animation.children("channels")
        ]
    settings = read_clip_settings(animation.name, animation.extras, animation.at("extras"), animation.log)
    return Clip(channels, name=animation.name, extras=animation.extras, **settings)


def _plain_channels(animation: dict[str, Any], accessors: Accessors) -> list[Channel] | None:
    """Read typical exporter output by a fast path. Return None to defer to the checking reader."""
    channels = []
    floats = accessors.packed_floats
    try:
        samplers = animation["samplers"]
        if (
            type(samplers) is not list
            or type(animation["channels"]) is not list
            or {*map(type, samplers)} != {dict}
        ):
            return None
        for channel in animation["channels"]:
            sampler_index = channel["sampler"]
            node = channel["target"]["node"]
            path = channel["target"]["path"]
            if type(sampler_index) is not int or sampler_index < 0 or type(node) is not int:
                return None
            target = NODE_TARGETS[path]
            sampler = samplers[sampler_index]
            if (times := floats(sampler["input"])) is None or (values := floats(sampler["output"])) is None:
                return None
            interpolation = _INTERPOLATIONS[sampler.get("interpolation", "LINEAR")]
            channels.append(Channel._of_checked(node, target, times, values, interpolation))
    except (LookupError, TypeError):
        return None
    return channels


def read_keys(sampler: Element, read: _Read) -> tuple[Array, Array, Interpolation]:
    """Return an animation sampler's key times in seconds, its key values and its interpolation."""
    return (
        read(sampler, "input"),
        read(sampler, "output"),
        sampler.choice("interpolation", _INTERPOLATIONS, "LINEAR"),
    )


def _read_channel(channel: Element, samplers: Sequence[Element], read: _Read) -> Channel:
    target = channel.child("target")
    node = target.integer("node", None)
    path = target.text("path")
    if node is not None and path in NODE_TARGETS:
        return Channel(
            node, NODE_TARGETS[path], *read_keys(channel.lookup("sampler", samplers, "sampler"), read)
        )
    if target.get("extensions"):  # The specification leaves such a channel to its extensions.
        return PLACEHOLDER
    if node is None:
        target.log.note(
            "unsupported-channel", target.pointer, f"the {path!r} channel has no node, and is ignored"
        )
    else:
        target.log.dropped(
            "unknown-value", target.at("path"), f"{path!r} cannot be animated; the channel is dropped"
        )
    return PLACEHOLDER
