"""Animations."""

from ecs_gltf.asset.clip import Channel, Clip, Interpolation, Target
from ecs_gltf.asset.validation.clips import PLACEHOLDER
from ecs_gltf.formats.gltf.accessors import Accessors
from ecs_gltf.formats.gltf.element import Element

_TARGETS: dict[str, Target] = {
    "translation": "position",
    "rotation": "rotation",
    "scale": "scale",
    "weights": "weights",
}
_INTERPOLATIONS: dict[str, Interpolation] = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}


def read_clip(animation: Element, accessors: Accessors) -> Clip:
    samplers = animation.children("samplers")
    channels = [_read_channel(channel, samplers, accessors) for channel in animation.children("channels")]
    return Clip(channels, name=animation.name, extras=animation.extras)


def _read_channel(channel: Element, samplers: list[Element], accessors: Accessors) -> Channel:
    target = channel.child("target")
    node, path = target.integer("node", None), target.text("path")
    if node is None:  # The specification leaves such a channel to extensions.
        channel.log.note(
            "unsupported-channel", target.pointer, f"the {path!r} channel has no node, and is ignored"
        )
        return PLACEHOLDER
    if path not in _TARGETS:
        channel.log.dropped(
            "unknown-value", target.at("path"), f"{path!r} cannot be animated; the channel is dropped"
        )
        return PLACEHOLDER
    sampler = channel.lookup("sampler", samplers, "sampler")
    return Channel(
        node,
        _TARGETS[path],
        accessors.read(sampler, "input"),
        accessors.read(sampler, "output"),
        sampler.choice("interpolation", _INTERPOLATIONS, "LINEAR"),
    )
