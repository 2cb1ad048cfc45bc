"""Splits a clip into a path for its entity, and a pose that stays in place on that path."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.animation.posing import Poses, local_keys, rotations_in
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.clip import Channel, Clip
from ecs_gltf.asset.model import ModelAsset, parents_of, rest_matrices, walk
from ecs_gltf.asset.sampling import baking_times

_MOVES = ("position", "rotation")
_GROUND, _STILL = 0.1, 1e-4  # shares of the skeleton's size: how low a root bone is, and what is no move
_STRAIGHT = 0.005  # radians: a cycle that turns less is meant to go straight
_MOST_PARTS, _SMALL_TURN = 64, 0.03  # radians between keys, across which a chord may stand for the arc


class Path(NamedTuple):
    times: Doubles
    places: Doubles  # (K, 4): x, y, z and yaw of the model's origin, from where it starts


def split_motion(asset: ModelAsset, clip: Clip) -> tuple[Sequence[Channel], Path | None]:
    """A root bone on the ground gives up all its travel and yaw. Hips keep their bob and their wiggle."""
    rest, parents = rest_matrices(asset), parents_of(asset.nodes)
    keyed = {channel.node for channel in clip.channels if channel.target in _MOVES}
    for node in _candidates(asset, clip, keyed):
        below = rest[walk(asset.nodes, [node]), :3, 3]
        size = float(np.linalg.norm(np.ptp(below, axis=0)))
        grounded = bool(
            abs(below[0, 1]) <= _GROUND * size or below[0, 1] <= below[:, 1].min() + _GROUND * size
        )
        own = [channel for channel in clip.channels if channel.node == node and channel.target in _MOVES]
        poses = Poses(asset, clip, _times(asset, clip, node, own))
        matrices, yaws = poses.matrices(node), _yaws(poses.matrices(node))
        places = matrices[:, :3, 3]
        if np.ptp(places, axis=0).max() <= _STILL * size and np.ptp(yaws) <= _STRAIGHT:
            continue
        if not grounded:
            net = yaws[-1] if abs(yaws[-1]) > _STRAIGHT else 0
            yaws = net * (poses.times - clip.start) / clip.duration
        turns = quat.from_axis_angle((0, 1, 0), yaws)
        origins = places - quat.rotate(turns, below[0] if grounded else places[0])
        origins[:, 1] *= grounded
        to_parent = np.linalg.pinv(
            affine.compose(origins, turns, (1, 1, 1)) @ poses.matrices(parents.get(node))
        )
        keys = local_keys(to_parent @ matrices, poses.local(node, "scale"))
        in_place = [
            Channel(node, target, poses.times, values) for target, values in zip(_MOVES, keys, strict=True)
        ]
        others = [channel for channel in clip.channels if channel not in own]
        return [*others, *in_place], Path(poses.times, np.column_stack([origins - origins[0], yaws]))
    return clip.channels, None


def _candidates(asset: ModelAsset, clip: Clip, keyed: set[int]) -> Iterator[int]:
    """The keyed nodes that carry most of the skeleton, highest first."""
    nodes, parents = asset.nodes, parents_of(asset.nodes)
    if isinstance(clip.root_motion, str):
        yield from (node for node in sorted(keyed) if nodes[node].name == clip.root_motion)
        return
    bones = {joint for skin in asset.skins for joint in skin.joints} or keyed
    level = [node for node in range(len(nodes)) if node not in parents]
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
    spans = [
        np.linspace(start, end, count, False)
        for start, end, count in zip(times, times[1:], parts, strict=False)
    ]
    return np.unique(np.concatenate([*spans, times[-1:]]).astype(np.float32)).astype(np.float64)


def _yaws(matrices: Doubles) -> Doubles:
    """The twist about +Y since the first, counted on through whole turns."""
    rotations = rotations_in(matrices)
    m = rotations @ rotations[0].T
    return np.asarray(np.unwrap(np.arctan2(m[:, 0, 2] - m[:, 2, 0], m[:, 0, 0] + m[:, 2, 2])))
