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

_RATE = 30  # keys a second, at the least
_MOST_LIFT = 0.2  # of a leg's length


def retarget(
    source: Prefab,
    target: Prefab,
    clips: ClipKey | Iterable[ClipKey] | None = None,
    *,
    bones: Mapping[str, str | None] | None = None,
) -> list[Clip]:
    """Some or all of `source`'s clips, made over for `target`. Give them to `target.with_clips`.

    The bones of humanoids are paired by guessing from their names. `bones` adds to that or corrects
    it: it maps a source bone's name to a target bone's, or to None for no bone.
    """
    if not isinstance(source, Prefab) or not isinstance(target, Prefab):
        raise TypeError("retarget() takes the prefab that has the clips, and then the one to play them")
    known = source.asset.clips
    clips = known if clips is None else clips
    keys = clips if isinstance(clips, Iterable) and not isinstance(clips, str) else [clips]
    chosen = [known[find_clip(known, key, source.asset.source)] for key in keys]
    pairs = BoneMap(source.asset, target.asset, bones or {})
    return [_Baker(pairs, clip).bake() for clip in chosen]


class _Baker:
    def __init__(self, pairs: BoneMap, clip: Clip) -> None:
        self._pairs = pairs
        self._clip = clip
        times = baking_times(
            clip, (channel for channel in clip.channels if channel.target in TRANSFORM_WIDTHS)
        )
        parts = np.maximum(np.floor(np.diff(times) * _RATE + 0.5), 1).astype(int).clip(max=1000)
        self._times = subdivided(times, parts)
        self._theirs = Poses(pairs.source.asset, clip, self._times)
        self._rests = Poses(pairs.target.asset, Clip([]), self._times)

    def bake(self) -> Clip:
        pairs = self._pairs
        target = self._pairs.target
        lift = self._lift(self._pose(np.zeros(3)))
        ours = self._pose(lift)
        channels = []
        for node in pairs.sources:
            local = np.linalg.pinv(ours[target.parents.get(node)]) @ ours[node]
            positions, rotations = local_keys(local, self._rests.local(node, "scale"))
            channels.append(Channel(node, "rotation", self._times, rotations))
            if node in pairs.travellers or node in pairs.followers:
                channels.append(Channel(node, "position", self._times, positions))
        return replace(self._clip, channels=channels, root_motion=bool(self._clip.root_motion))

    def _turn(self, node: int) -> Doubles:
        """How far a target bone's counterpart has turned from rest, in the target's space."""
        pairs = self._pairs
        theirs = self._pairs.sources[node]
        turn = rotations_in(self._theirs.matrices(theirs)) @ rotations_in(pairs.source.rest[theirs]).T
        return np.asarray(pairs.frame @ turn @ pairs.frame.T)

    def _pose(self, lift: Doubles) -> dict[int | None, Doubles]:
        """The target's matrices, in its model's space."""
        pairs = self._pairs
        target = self._pairs.target
        ours: dict[int | None, Doubles] = {None: self._rests.matrices(None)}

        def place(node: int | None) -> Doubles:
            if node is not None and node not in ours:
                local = affine.compose(
                    *(getattr(target.asset.nodes[node], part) for part in TRANSFORM_WIDTHS)
                )
                matrix = ours[node] = place(target.parents.get(node)) @ local
                if node in pairs.sources:
                    matrix[:, :3, :3] = self._turn(node) @ pairs.swings[node] @ target.rest[node, :3, :3]
                if node in pairs.followers:
                    leader = pairs.followers[node]
                    matrix[:, :, 3] = (
                        place(leader) @ np.linalg.pinv(target.rest[leader]) @ target.rest[node, :, 3]
                    )
                elif node in pairs.travellers:
                    matrix[:, :3, 3] = self._travel(node) + (lift if node == pairs.top else 0)
            return ours[node]

        for node in walk(target.asset.nodes, list(pairs.sources)):
            place(node)
        return ours

    def _travel(self, node: int) -> Doubles:
        """Hips carry the point between the thighs as the source's do, in proportion to the legs."""
        pairs = self._pairs
        theirs = self._pairs.sources[node]
        their_pivot, our_pivot = (
            body.pivot(bone) if node == pairs.top else body.place(bone)
            for body, bone in ((pairs.source, theirs), (pairs.target, node))
        )
        moved = (
            self._carried(self._theirs.matrices(theirs), pairs.source.rest[theirs], their_pivot) - their_pivot
        )
        arm = self._turn(node) @ (pairs.target.place(node) - our_pivot)
        return np.asarray(our_pivot + moved @ pairs.frame.T * pairs.ratio + arm)

    @staticmethod
    def _carried(matrices: Doubles, rest: Doubles, point: Doubles) -> Doubles:
        """Where a point of the model at rest is, if it goes with a bone."""
        return affine.map_points(matrices @ np.linalg.pinv(rest), point)

    def _lift(self, ours: dict[int | None, Doubles]) -> Doubles:
        """Legs of other proportions would bend to another height. This keeps the lower sole where it was."""
        pairs = self._pairs
        heights = []
        feet = [pairs.target.roles.get(f"foot_{side}") for side in SIDES]
        feet = [foot for foot in feet if foot in pairs.sources]
        if not feet or not pairs.target.leg or not pairs.source.leg:
            return np.zeros(3)
        theirs = {
            pairs.sources[foot]: self._theirs.matrices(pairs.sources[foot])
            for foot in feet
            if foot is not None
        }
        for body, posed in (
            (pairs.source, theirs),
            (pairs.target, {foot: ours[foot] for foot in feet if foot is not None}),
        ):
            soles = [
                (self._carried(matrices, body.rest[foot], point) - point) @ body.up
                for foot, matrices in posed.items()
                for point in body.sole(foot)
            ]
            heights.append(np.min(soles, axis=0))
        most = _MOST_LIFT * pairs.target.leg
        return np.outer(np.clip(heights[0] * pairs.ratio - heights[1], -most, most), pairs.target.up)
