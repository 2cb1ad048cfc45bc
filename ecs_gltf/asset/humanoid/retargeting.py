"""Bakes the clips of one skeleton for another, of other names, proportions, bone axes and rest pose.

Each bone turns, in the model's space, as its counterpart has turned from rest. Before that the
target's limbs are swung to lie as the source's do at rest, which is what reconciles an A with a T.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS, Channel, Clip
from ecs_gltf.asset.animation.pose_sampling import Poses, local_keys, rotations_in, subdivided
from ecs_gltf.asset.animation.properties import is_facial
from ecs_gltf.asset.animation.sampling import baking_times
from ecs_gltf.asset.humanoid.bone_map import BoneMap
from ecs_gltf.asset.humanoid.rest_pose import RestPose
from ecs_gltf.asset.model.scene_graph import walk

_MIN_KEY_RATE = 30  # keys a second, at the least
# Fractions of a leg's length.
_MAX_LIFT = 0.5
_LEAST_LIFT = 0.002
_ELSEWHERE = 0.3
_SLOPPY = 0.25  # A sole that goes no deeper into the floor is not meant to.


def retargeted(bone_map: BoneMap, clip: Clip) -> Clip:
    """Return a clip of a map's source, baked for its target."""
    return _Baker(bone_map, clip).bake()


def with_feet_down(clip: Clip, source: RestPose, original: Clip, target: RestPose) -> Clip:
    """Return a copy of the clip `original`, with its hips at the height that the target's legs need."""
    hips = target.roles.get("hips", -1)
    moved = {channel.node for channel in clip.channels if channel.target in TRANSFORM_WIDTHS}
    lineages = [{foot, *target.above(foot)} for foot in target.feet]
    ratio = target.size_over(source)
    if not ratio or not all(hips in lineage and moved & lineage for lineage in lineages):
        return clip
    times = _times_of(clip)
    poses = Poses(target.asset, clip, times)
    lift = _lift(
        source.clearance(Poses(source.asset, original, times).matrices) * ratio, target, poses.matrices
    )
    if abs(lift).max() < _LEAST_LIFT * target.leg_length:
        return clip
    to_parent = np.linalg.pinv(poses.matrices(target.parents.get(hips))[:, :3, :3])
    positions = poses.local(hips, "position") + np.einsum("kij,kj->ki", to_parent, lift)
    others = [channel for channel in clip.channels if (channel.node, channel.target) != (hips, "position")]
    return replace(clip, channels=[*others, Channel(hips, "position", times, positions)])


def _times_of(clip: Clip) -> Doubles:
    times = baking_times(clip, (channel for channel in clip.channels if channel.target in TRANSFORM_WIDTHS))
    parts = np.maximum(np.floor(np.diff(times) * _MIN_KEY_RATE + 0.5), 1).astype(int).clip(max=1000)
    return subdivided(times, parts)


def _lift(wanted: Doubles, target: RestPose, matrices_of: Callable[[int], Doubles]) -> Doubles:
    """Return the `(K, 3)` model-space offsets of the hips that give the lower sole a clearance.

    Without them, legs of other proportions would bend to another height.
    """
    limit = _MAX_LIFT * target.leg_length
    return np.outer(np.clip(wanted - target.clearance(matrices_of), -limit, limit), target.up)


class _Baker:
    """The retargeter of one clip. Its arrays have a row for each of the K baked times."""

    def __init__(self, bone_map: BoneMap, clip: Clip) -> None:
        self._bone_map = bone_map
        self._clip = clip
        self._times = _times_of(clip)
        self._source_poses = Poses(bone_map.source.asset, clip, self._times)
        self._target_rest = Poses(bone_map.target.asset, Clip([]), self._times)

    def bake(self) -> Clip:
        bone_map = self._bone_map
        target = self._bone_map.target
        lift = self._hip_lift(self._pose(np.zeros(3)))
        pose = self._pose(lift)
        channels = []
        for node in bone_map.sources:
            local = np.linalg.pinv(pose[target.parents.get(node)]) @ pose[node]
            positions, rotations = local_keys(local, self._target_rest.local(node, "scale"))
            channels.append(Channel(node, "rotation", self._times, rotations))
            if node in bone_map.translated or node in bone_map.followers:
                channels.append(Channel(node, "position", self._times, positions))
        if (head := target.roles.get("head")) is not None:
            channels += [
                replace(channel, node=head) for channel in self._clip.channels if is_facial(channel.target)
            ]
        return replace(self._clip, channels=channels, root_motion=bool(self._clip.root_motion))

    def _rotation_from_rest(self, node: int) -> Doubles:
        """Return the `(K, 3, 3)` rotation from rest of a target bone's counterpart, in the target's space."""
        bone_map = self._bone_map
        source_node = bone_map.sources[node]
        turn = (
            rotations_in(self._source_poses.matrices(source_node))
            @ rotations_in(bone_map.source.rest[source_node]).T
        )
        return np.asarray(bone_map.frame @ turn @ bone_map.frame.T)

    def _pose(self, lift: Doubles) -> dict[int | None, Doubles]:
        """Return the target's `(K, 4, 4)` model-space matrices by node, with the hips raised by `lift`."""
        bone_map = self._bone_map
        target = self._bone_map.target
        pose: dict[int | None, Doubles] = {None: self._target_rest.matrices(None)}

        def place(node: int | None) -> Doubles:
            if node is not None and node not in pose:
                local = affine.compose(
                    *(getattr(target.asset.nodes[node], part) for part in TRANSFORM_WIDTHS)
                )
                matrix = pose[node] = place(target.parents.get(node)) @ local
                if node in bone_map.sources:
                    matrix[:, :3, :3] = (
                        self._rotation_from_rest(node) @ bone_map.swings[node] @ target.rest[node, :3, :3]
                    )
                if node in bone_map.followers:
                    leader = bone_map.followers[node]
                    matrix[:, :, 3] = (
                        place(leader) @ np.linalg.pinv(target.rest[leader]) @ target.rest[node, :, 3]
                    )
                elif node in bone_map.translated:
                    matrix[:, :3, 3] = self._root_positions(node) + (lift if node == bone_map.top else 0)
            return pose[node]

        for node in walk(target.asset.nodes, list(bone_map.sources)):
            place(node)
        return pose

    def _root_positions(self, node: int) -> Doubles:
        """Return the `(K, 3)` model-space positions of the target's hips or root.

        Hips carry the point between the thighs as the source's do, in proportion to the legs.
        """
        bone_map = self._bone_map
        source_node = self._bone_map.sources[node]
        is_hips = node == bone_map.top
        source_pivot = (
            bone_map.source.pivot(source_node) if is_hips else bone_map.source.position(source_node)
        )
        target_pivot = bone_map.target.pivot(node) if is_hips else bone_map.target.position(node)
        carried = bone_map.source.carried(source_node, self._source_poses.matrices(source_node), source_pivot)
        moved = carried - source_pivot + self._misplacement()
        offset = self._rotation_from_rest(node) @ (bone_map.target.position(node) - target_pivot)
        return np.asarray(target_pivot + moved @ bone_map.frame.T * bone_map.ratio + offset)

    def _misplacement(self) -> Doubles:
        """Return how far from the origin the source rests, if the clip starts nearer to that than to rest.

        A file of clips often rests wherever its last frame left it.
        """
        source = self._bone_map.source
        hips = self._bone_map.sources[self._bone_map.top]
        level = np.eye(3) - np.outer(source.up, source.up)
        resting = level @ source.position(hips)
        start = level @ self._source_poses.matrices(hips)[0, :3, 3]
        is_far = np.linalg.norm(resting) > _ELSEWHERE * source.leg_length > 0
        return resting if is_far and np.linalg.norm(start) < np.linalg.norm(start - resting) else np.zeros(3)

    def _hip_lift(self, pose: dict[int | None, Doubles]) -> Doubles:
        source = self._bone_map.source
        target = self._bone_map.target
        if not target.size_over(source) or not all(foot in self._bone_map.sources for foot in target.feet):
            return np.zeros(3)
        clearance = source.clearance(self._source_poses.matrices)
        if clearance.min() > -_SLOPPY * source.hip_height:  # Longer legs would take such a dip deeper.
            clearance = clearance.clip(0)
        return _lift(clearance * self._bone_map.ratio, target, pose.__getitem__)
