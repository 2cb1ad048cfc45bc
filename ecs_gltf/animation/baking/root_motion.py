"""Splits a clip into a path for its entity, and a pose that stays in place on that path."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.animation.runtime.rig import Rig
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.animation.clip import Channel, Clip
from ecs_gltf.asset.animation.pose_sampling import Poses, local_keys, rotations_in, subdivided
from ecs_gltf.asset.animation.sampling import baking_times
from ecs_gltf.asset.model.scene_graph import (
    ModelAsset,
    ancestors_of,
    parents_of,
    rest_matrices,
    roots_of,
    walk,
)

_ROOT_TARGETS = ("position", "rotation")
_GROUND = 0.1  # of the skeleton's size: a bone that is lower is on the ground
_STILL = 1e-4  # of the skeleton's size: a bone that moves less stays in place
_STRAIGHT = 0.005  # radians: a cycle that turns less is meant to go straight
_MAX_SUBDIVISIONS = 64  # into which the interval between two keys is cut
_SMALL_TURN = 0.03  # radians between keys, across which a chord may stand for the arc


class Path(NamedTuple):
    """The root motion of a clip."""

    node: int  # the bone that the motion was taken from
    times: Doubles  # (K,) seconds
    keys: Doubles  # (K, 4): x, y, z and yaw in radians of the model's origin, relative to the first key


def split_motion(rig: Rig, clip: Clip) -> tuple[Sequence[Channel], Path | None]:
    """Return a clip's in-place channels and its root motion; if it has none, its own channels and None.

    A root bone on the ground gives up all its translation and yaw. Hips keep their vertical bob and their
    sway in yaw.
    """
    asset = rig.asset
    keyed = {channel.node for channel in clip.channels if channel.target in _ROOT_TARGETS}
    rest = rest_matrices(asset)[:, :3, 3]
    for node in _candidates(asset, clip, keyed):
        skeleton = {joint for skin in asset.skins if node in skin.joints for joint in skin.joints}
        body = rest[[*skeleton, *walk(asset.nodes, [node])]]
        size = float(np.linalg.norm(np.ptp(body, axis=0)))
        grounded = bool(min(abs(rest[node, 1]), rest[node, 1] - body[:, 1].min()) <= _GROUND * size)
        tops = [node, *_bones_beside(rig, node, skeleton)]
        root_channels = [
            channel for channel in clip.channels if channel.node in tops and channel.target in _ROOT_TARGETS
        ]
        poses = Poses(asset, clip, _key_times(asset, clip, node, root_channels))
        positions = poses.matrices(node)[:, :3, 3]
        yaws = _yaws(poses.matrices(node))
        if np.ptp(positions, axis=0).max() <= _STILL * size and np.ptp(yaws) <= _STRAIGHT:
            continue
        if not grounded:
            net_yaw = yaws[-1] if abs(yaws[-1]) > _STRAIGHT else 0
            yaws = net_yaw * (poses.times - clip.start) / clip.duration
        rotations = quat.from_axis_angle((0, 1, 0), yaws)
        origins = positions - quat.rotate(rotations, rest[node] if grounded else positions[0])
        origins[:, 1] *= grounded
        path = affine.compose(origins, rotations, (1, 1, 1))
        channels = [channel for channel in clip.channels if channel not in root_channels]
        for top in tops:
            to_parent = np.linalg.pinv(path @ poses.matrices(poses.parents.get(top)))
            keys = local_keys(to_parent @ poses.matrices(top), poses.local(top, "scale"))
            channels += [
                Channel(top, target, poses.times, part)
                for target, part in zip(_ROOT_TARGETS, keys, strict=True)
            ]
        return channels, Path(node, poses.times, np.column_stack([origins - origins[0], yaws]))
    return clip.channels, None


def _bones_beside(rig: Rig, root: int, skeleton: set[int]) -> list[int]:
    """Return the highest animated bones neither above nor below `root`, such as feet that IK has moved."""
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
    """Yield the root bone that the clip names, or else the keyed nodes above most bones, highest first."""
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


def _key_times(asset: ModelAsset, clip: Clip, node: int, channels: list[Channel]) -> Doubles:
    """Return the seconds at which to bake `channels`, with more keys where `node` turns fast."""
    times = baking_times(clip, channels)
    turned = abs(np.diff(_yaws(Poses(asset, clip, times).matrices(node))))
    parts = np.clip(np.ceil(turned / _SMALL_TURN), 1, _MAX_SUBDIVISIONS).astype(int)
    return np.unique(subdivided(times, parts).astype(np.float32)).astype(np.float64)


def _yaws(matrices: Doubles) -> Doubles:
    """Return the unwrapped twist about +Y of `(K, 4, 4)` matrices, in radians from the first matrix."""
    rotations = rotations_in(matrices)
    m = rotations @ rotations[0].T
    return np.asarray(np.unwrap(np.arctan2(m[:, 0, 2] - m[:, 2, 0], m[:, 0, 0] + m[:, 2, 2])))
