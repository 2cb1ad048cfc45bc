"""Bakes the clips of one skeleton for another, of other names, proportions, bone axes and rest pose.

Each bone turns, in the model's space, as its counterpart has turned from rest. Before that the
target's limbs are swung to lie as the source's do at rest, which is what reconciles an A with a T.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ecs_gltf.animation.baking.bone_map import BoneMap
from ecs_gltf.animation.baking.pose_sampling import Poses, local_keys, rotations_in, subdivided
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS, Channel, Clip, ClipKey, find_clip
from ecs_gltf.asset.animation.humanoid import SIDES
from ecs_gltf.asset.animation.sampling import baking_times
from ecs_gltf.asset.model.scene_graph import walk
from ecs_gltf.scene.prefab.prefab import Prefab

_MIN_KEY_RATE = 30  # keys a second, at the least
_MAX_LIFT = 0.2  # of a leg's length


def retarget(
    source: Prefab,
    target: Prefab,
    clips: ClipKey | Iterable[ClipKey] | None = None,
    *,
    bones: Mapping[str, str | None] | None = None,
) -> list[Clip]:
    """Return some or all of `source`'s clips, retargeted to `target`. Give them to `target.with_clips`.

    The bones of humanoids are paired by guessing from their names. `bones` adds to that or corrects
    it: it maps a source bone's name to a target bone's, or to None for no bone.
    """
    if not isinstance(source, Prefab) or not isinstance(target, Prefab):
        raise TypeError("retarget() takes the prefab that has the clips, and then the one to play them")
    known = source.asset.clips
    clips = known if clips is None else clips
    keys = clips if isinstance(clips, Iterable) and not isinstance(clips, str) else [clips]
    chosen = [known[find_clip(known, key, source.asset.source)] for key in keys]
    bone_map = BoneMap(source.asset, target.asset, bones or {})
    return [_Baker(bone_map, clip).bake() for clip in chosen]


class _Baker:
    """The retargeter of one clip. Its arrays have a row for each of the K baked times."""

    def __init__(self, bone_map: BoneMap, clip: Clip) -> None:
        self._bone_map = bone_map
        self._clip = clip
        times = baking_times(
            clip, (channel for channel in clip.channels if channel.target in TRANSFORM_WIDTHS)
        )
        parts = np.maximum(np.floor(np.diff(times) * _MIN_KEY_RATE + 0.5), 1).astype(int).clip(max=1000)
        self._times = subdivided(times, parts)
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
        moved = (
            self._carried(
                self._source_poses.matrices(source_node), bone_map.source.rest[source_node], source_pivot
            )
            - source_pivot
        )
        offset = self._rotation_from_rest(node) @ (bone_map.target.position(node) - target_pivot)
        return np.asarray(target_pivot + moved @ bone_map.frame.T * bone_map.ratio + offset)

    @staticmethod
    def _carried(matrices: Doubles, rest: Doubles, point: Doubles) -> Doubles:
        """Return where a model-space point of the rest pose goes when it moves rigidly with a bone."""
        return affine.map_points(matrices @ np.linalg.pinv(rest), point)

    def _hip_lift(self, pose: dict[int | None, Doubles]) -> Doubles:
        """Return the model-space offsets of the hips that keep the lower sole at the source's scaled height.

        They are `(K, 3)`, or `(3,)` zeros if legs or feet are missing. Without them, legs of other
        proportions would bend to another height.
        """
        bone_map = self._bone_map
        heights = []
        feet = [bone_map.target.roles.get(f"foot_{side}") for side in SIDES]
        feet = [foot for foot in feet if foot in bone_map.sources]
        if not feet or not bone_map.target.leg_length or not bone_map.source.leg_length:
            return np.zeros(3)
        source_feet = {
            bone_map.sources[foot]: self._source_poses.matrices(bone_map.sources[foot])
            for foot in feet
            if foot is not None
        }
        for skeleton, posed in (
            (bone_map.source, source_feet),
            (bone_map.target, {foot: pose[foot] for foot in feet if foot is not None}),
        ):
            soles = [
                (self._carried(matrices, skeleton.rest[foot], point) - point) @ skeleton.up
                for foot, matrices in posed.items()
                for point in skeleton.sole(foot)
            ]
            heights.append(np.min(soles, axis=0))
        limit = _MAX_LIFT * bone_map.target.leg_length
        return np.outer(np.clip(heights[0] * bone_map.ratio - heights[1], -limit, limit), bone_map.target.up)
