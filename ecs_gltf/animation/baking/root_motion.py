"""Splits a clip into a path for its entity, and a pose that stays in place on that path."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.animation.baking.pose_sampling import Poses, local_keys, rotations_in, subdivided
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.animation.clip import Channel, Clip
from ecs_gltf.asset.animation.sampling import baking_times
from ecs_gltf.asset.model.scene_graph import (
    ModelAsset,
    ancestors_of,
    parents_of,
    rest_matrices,
    roots_of,
    walk,
)

_MOVES = ("position", "rotation")
# shares of the skeleton's size: how low a root bone is, and what is no move
_GROUND = 0.1
_STILL = 1e-4
_STRAIGHT = 0.005  # radians: a cycle that turns less is meant to go straight
# radians between keys, across which a chord may stand for the arc
_MOST_PARTS = 64
_SMALL_TURN = 0.03


class Path(NamedTuple):
    node: int  # that it was taken from
    times: Doubles
    places: Doubles  # (K, 4): x, y, z and yaw of the model's origin, from where it starts


def split_motion(rig: Rig, clip: Clip) -> tuple[Sequence[Channel], Path | None]:
    """A root bone on the ground gives up all its travel and yaw. Hips keep their bob and their wiggle."""
    asset = rig.asset
    keyed = {channel.node for channel in clip.channels if channel.target in _MOVES}
    rest = rest_matrices(asset)[:, :3, 3]
    for node in _candidates(asset, clip, keyed):
        skeleton = {joint for skin in asset.skins if node in skin.joints for joint in skin.joints}
        body = rest[[*skeleton, *walk(asset.nodes, [node])]]
        size = float(np.linalg.norm(np.ptp(body, axis=0)))
        grounded = bool(min(abs(rest[node, 1]), rest[node, 1] - body[:, 1].min()) <= _GROUND * size)
        tops = [node, *_beside(rig, node, skeleton)]
        own = [channel for channel in clip.channels if channel.node in tops and channel.target in _MOVES]
        poses = Poses(asset, clip, _times(asset, clip, node, own))
        places = poses.matrices(node)[:, :3, 3]
        yaws = _yaws(poses.matrices(node))
        if np.ptp(places, axis=0).max() <= _STILL * size and np.ptp(yaws) <= _STRAIGHT:
            continue
        if not grounded:
            net = yaws[-1] if abs(yaws[-1]) > _STRAIGHT else 0
            yaws = net * (poses.times - clip.start) / clip.duration
        turns = quat.from_axis_angle((0, 1, 0), yaws)
        origins = places - quat.rotate(turns, rest[node] if grounded else places[0])
        origins[:, 1] *= grounded
        path = affine.compose(origins, turns, (1, 1, 1))
        channels = [channel for channel in clip.channels if channel not in own]
        for top in tops:
            to_parent = np.linalg.pinv(path @ poses.matrices(poses.parents.get(top)))
            keys = local_keys(to_parent @ poses.matrices(top), poses.local(top, "scale"))
            channels += [
                Channel(top, target, poses.times, part) for target, part in zip(_MOVES, keys, strict=True)
            ]
        return channels, Path(node, poses.times, np.column_stack([origins - origins[0], yaws]))
    return clip.channels, None


def _beside(rig: Rig, root: int, skeleton: set[int]) -> list[int]:
    """The highest bones that are neither above nor below the root, such as feet that IK has moved."""
    nodes = rig.asset.nodes
    above = {root, *ancestors_of(root, parents_of(nodes))}
    found = []
    stack = [
        child for node in above if above.intersection(nodes[node].children) for child in nodes[node].children
    ]
    while stack:
        if (node := stack.pop()) in above:
            continue
        if (node, "position", 0) not in rig.slot_of:
            stack += nodes[node].children
        elif node in skeleton:
            found.append(node)
    return found


def _candidates(asset: ModelAsset, clip: Clip, keyed: set[int]) -> Iterator[int]:
    """The keyed nodes that carry most of the skeleton, highest first."""
    nodes = asset.nodes
    parents = parents_of(asset.nodes)
    if isinstance(clip.root_motion, str):
        yield from (node for node in sorted(keyed) if nodes[node].name == clip.root_motion)
        return
    bones = asset._joints or keyed
    level = roots_of(nodes)
    while level:
        count, node = max((len(bones.intersection(walk(nodes, [node]))), node) for node in level)
        if 2 * count < len(bones) and node in bones and parents.get(node) in bones:
            return
        if node in keyed:
            yield node
        level = list(nodes[node].children)


def _times(asset: ModelAsset, clip: Clip, node: int, channels: list[Channel]) -> Doubles:
    times = baking_times(clip, channels)
    turned = abs(np.diff(_yaws(Poses(asset, clip, times).matrices(node))))
    parts = np.clip(np.ceil(turned / _SMALL_TURN), 1, _MOST_PARTS).astype(int)
    return np.unique(subdivided(times, parts).astype(np.float32)).astype(np.float64)


def _yaws(matrices: Doubles) -> Doubles:
    """The twist about +Y since the first, counted on through whole turns."""
    rotations = rotations_in(matrices)
    m = rotations @ rotations[0].T
    return np.asarray(np.unwrap(np.arctan2(m[:, 0, 2] - m[:, 2, 0], m[:, 0, 0] + m[:, 2, 2])))
