"""Animations."""

from collections.abc import Callable, Sequence

from ecs_gltf.arrays import Array
from ecs_gltf.asset.clip import Channel, Clip, Interpolation
from ecs_gltf.asset.validation.clips import PLACEHOLDER
from ecs_gltf.formats.extras.clips import read_clip_settings
from ecs_gltf.formats.gltf.element import Element

NODE_TARGETS = {"translation": "position", "rotation": "rotation", "scale": "scale", "weights": "weights"}
_INTERPOLATIONS: dict[str, Interpolation] = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}
_Read = Callable[[Element, str], Array]


def read_clip(animation: Element, read: _Read) -> Clip:
    samplers = animation.children("samplers")
    channels = [_read_channel(channel, samplers, read) for channel in animation.children("channels")]
    settings = read_clip_settings(animation.name, animation.extras, animation.at("extras"), animation.log)
    return Clip(channels, name=animation.name, extras=animation.extras, **settings)


def read_keys(sampler: Element, read: _Read) -> tuple[Array, Array, Interpolation]:
    return (
        read(sampler, "input"),
        read(sampler, "output"),
        sampler.choice("interpolation", _INTERPOLATIONS, "LINEAR"),
    )


def _read_channel(channel: Element, samplers: Sequence[Element], read: _Read) -> Channel:
    target = channel.child("target")
    node, path = target.integer("node", None), target.text("path")
    if node is not None and path in NODE_TARGETS:
        return Channel(
            node, NODE_TARGETS[path], *read_keys(channel.lookup("sampler", samplers, "sampler"), read)
        )
    if target.get("extensions"):  # The specification leaves such a channel to them.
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
