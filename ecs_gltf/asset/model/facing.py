"""Turns a model about the vertical so that its front is +Z, as the rest of the engine takes it to be."""

import math
from dataclasses import replace

from ecs_gltf import quat
from ecs_gltf.asset.animation.clip import Clip
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node, roots_of

YAWS = {"+z": 0, "-z": math.pi, "+x": -math.pi / 2, "-x": math.pi / 2}  # that bring each front to +Z


def turned(asset: ModelAsset, yaw: float) -> ModelAsset:
    """Return a model and its clips, turned about its origin."""
    roots = set(roots_of(asset.nodes))
    nodes = [turned_node(node, yaw) if index in roots else node for index, node in enumerate(asset.nodes)]
    clips = [turned_clip(clip, roots, yaw) for clip in asset.clips]
    return replace(asset, nodes=nodes, clips=clips, turned=asset.turned + yaw)


def turned_node(node: Node, yaw: float) -> Node:
    """Return a node with no parent, turned about its model's origin."""
    turn = quat.from_axis_angle((0, 1, 0), yaw).round(15)
    return replace(
        node,
        position=quat.rotate(turn, node.position).tolist(),
        rotation=quat.multiply(turn, node.rotation).tolist(),
    )


def turned_clip(clip: Clip, roots: set[int], yaw: float) -> Clip:
    """Return a clip for a model whose `roots` have been turned. That is linear, so splines stay right."""
    turn = quat.from_axis_angle((0, 1, 0), yaw).round(15)
    channels = list(clip.channels)
    for index, channel in enumerate(channels):
        if channel.node in roots and channel.target == "position" and channel.values.shape[1:] == (3,):
            channels[index] = replace(channel, values=quat.rotate(turn, channel.values))
        elif channel.node in roots and channel.target == "rotation" and channel.values.shape[1:] == (4,):
            channels[index] = replace(channel, values=quat.multiply(turn, channel.values))
    return replace(clip, channels=channels)._copy_of(clip)
