"""Animations."""

from collections.abc import Sequence

from ecs_gltf.asset.clip import Channel, Clip, Interpolation
from ecs_gltf.asset.model import Node
from ecs_gltf.asset.validation.clips import PLACEHOLDER
from ecs_gltf.formats.extras.clips import read_clip_settings
from ecs_gltf.formats.gltf.accessors import Accessors
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.gltf.pointers import NODE_TARGETS, Pointee, resolve_pointer

_INTERPOLATIONS: dict[str, Interpolation] = {"STEP": "step", "LINEAR": "linear", "CUBICSPLINE": "cubic"}


def read_clip(animation: Element, accessors: Accessors, nodes: Sequence[Node]) -> Clip:
    samplers, channels, further = animation.children("samplers"), list[Channel](), list[Channel]()
    for channel in animation.children("channels"):
        pointee = _pointee(channel.child("target"), nodes)
        first, *others = (
            pointee and _channels(pointee, channel.lookup("sampler", samplers, "sampler"), accessors)
        ) or [PLACEHOLDER]
        channels.append(first)
        further += others  # They go last, so that a report's channel numbers are the file's.
    settings = read_clip_settings(animation.name, animation.extras, animation.at("extras"), animation.log)
    return Clip(channels + further, name=animation.name, extras=animation.extras, **settings)


def _pointee(target: Element, nodes: Sequence[Node]) -> Pointee | None:
    node, path = target.integer("node", None), target.text("path")
    if path == "pointer":
        extension = target.extension("KHR_animation_pointer")
        if not (found := resolve_pointer(pointer := extension.text("pointer"), nodes)):
            target.log.note("unsupported-channel", extension.pointer, f"{pointer!r} is not animated")
        elif not found.owners:
            message = f"no node uses what {pointer!r} leads to; the channel is dropped"
            target.log.note("unused-channel", extension.pointer, message)
        return found
    if node is None:  # The specification leaves such a channel to extensions.
        target.log.note(
            "unsupported-channel", target.pointer, f"the {path!r} channel has no node, and is ignored"
        )
    elif path not in NODE_TARGETS:
        target.log.dropped(
            "unknown-value", target.at("path"), f"{path!r} cannot be animated; the channel is dropped"
        )
    else:
        return Pointee([node], NODE_TARGETS[path], None, 1)
    return None


def _channels(pointee: Pointee, sampler: Element, accessors: Accessors) -> list[Channel]:
    times, values = accessors.read(sampler, "input"), accessors.read(sampler, "output")
    interpolation = sampler.choice("interpolation", _INTERPOLATIONS, "LINEAR")
    if pointee.factor != 1:
        values = values.astype(float) * pointee.factor
    return [
        Channel(owner, pointee.target, times, values, interpolation, morph=pointee.morph)
        for owner in pointee.owners
    ]
