"""Resolves the node, material or morph target that an animation channel animates."""

from dataclasses import replace

from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS, Channel
from ecs_gltf.asset.animation.properties import is_facial, property_of, read_property
from ecs_gltf.asset.model.scene_graph import ModelAsset
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.numbers import check_index
from ecs_gltf.errors import suggest


def owner_of(asset: ModelAsset, index: int, target: str) -> object:
    """Return the node, material, light or camera whose property a channel animates, or None."""
    if target.startswith("material."):
        return asset.materials[index]
    node = asset.nodes[index]
    if target.startswith("node.") or is_facial(target):
        return node
    if target.startswith("light."):
        return None if node.light is None else asset.lights[node.light]
    return None if node.camera is None else asset.cameras[node.camera]


def check_target(
    channel: Channel, asset: ModelAsset, pointer: str, log: IssueLog
) -> tuple[Channel, int] | None:
    """Return the channel with names resolved to indices, and its floats per value; None if dropped."""
    kind = "material" if channel.target.startswith("material.") else "node"
    table = asset.materials if kind == "material" else asset.nodes
    if isinstance(channel.node, str):
        names = [part.name for part in table]
        if channel.node not in names:
            message = f"there is no {kind} {channel.node!r}, so the channel is dropped."
            log.dropped("unknown-name", f"{pointer}/target/node", f"{message} {suggest(channel.node, names)}")
            return None
        # A bone and the mesh on it often share a name.
        named = [index for index, name in enumerate(names) if name == channel.node]
        channel = replace(
            channel, node=max(named, key=lambda index: _fits_target(asset, index, channel.target))
        )
    if not check_index(channel.node, table, kind, f"{pointer}/target/node", log):
        return None
    if channel.target in TRANSFORM_WIDTHS:
        return channel, TRANSFORM_WIDTHS[channel.target]
    if channel.target == "weights":
        return _check_morph(channel, asset, pointer, log)
    if not (kind_of := property_of(channel.target)) or not _fits_target(asset, channel.node, channel.target):
        message = f"{kind} {channel.node} has no {channel.target} to animate; the channel is dropped"
        log.dropped("no-such-property", pointer, message)
        return None
    return channel, kind_of.width


def _fits_target(asset: ModelAsset, index: int, target: str) -> bool:
    """Return whether the node or material at `index` has `target`. Only joints count for a transform."""
    if target in TRANSFORM_WIDTHS:
        return index in asset._joints
    if target == "weights":
        return asset.nodes[index].mesh is not None
    return read_property(owner_of(asset, index, target), target) is not None


def _check_morph(
    channel: Channel, asset: ModelAsset, pointer: str, log: IssueLog
) -> tuple[Channel, int] | None:
    index = asset.nodes[channel.node].mesh
    if index is None or not (mesh := asset.meshes[index]).target_count:
        message = f"node {channel.node} has no morph targets; the channel is dropped"
        log.dropped("no-morph-targets", pointer, message)
        return None
    if channel.morph is None:
        return channel, mesh.target_count
    try:
        return replace(channel, morph=mesh.target_index(channel.morph)), 1
    except KeyError as error:
        log.dropped("no-morph-targets", pointer, f"the channel is dropped: {error}")
        return None
