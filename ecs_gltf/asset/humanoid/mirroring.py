"""Swaps a clip's left and right."""

from dataclasses import replace

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS, Channel, Clip
from ecs_gltf.asset.animation.pose_sampling import rotations_in
from ecs_gltf.asset.humanoid.rest_pose import RestPose
from ecs_gltf.asset.humanoid.roles import other_side
from ecs_gltf.asset.model.scene_graph import ModelAsset, roots_of

MAX_NODES = 1000  # More is a level, and no character.
_ALIKE = 0.03  # of the skeleton's size: how far a bone may be from its twin's mirror image


class Mirror:
    """A skeleton's twins. Each bone moves from rest as the mirror image of how its twin does."""

    def __init__(self, asset: ModelAsset) -> None:
        if len(asset.nodes) > MAX_NODES:
            raise ValueError(f"{asset.source} has over {MAX_NODES:,} nodes, which is too many to mirror")
        self._asset = asset
        self._pose = pose = RestPose(asset)
        pose.measure()
        left = pose.axes[:, 0]
        self._flip = np.eye(3) - 2 * np.outer(left, left)
        self._middle = left * (pose.position(pose.roles["hips"]) @ left if "hips" in pose.roles else 0)
        self._size = float(np.linalg.norm(np.ptp(pose.rest[:, :3, 3], axis=0))) if asset.nodes else 0
        roles = pose.roles
        self._stated = {
            node: roles[other_side(role)] for role, node in roles.items() if other_side(role) in roles
        }
        # What a role hangs from is the twin of what its twin hangs from, wherever those two stand.
        for node, twin in list(self._stated.items()):
            self._stated |= {
                a: b
                for a, b in zip(pose.above(node), pose.above(twin), strict=False)
                if a not in self._stated
            }
        self.twins: dict[int, int] = {}
        """The twin of each node that has one. A node on the middle is its own."""
        self._pair(roots_of(asset.nodes), roots_of(asset.nodes))

    def _pair(self, some: list[int], others: list[int]) -> None:
        """Pair the children of two twins, and so on down."""
        waiting = [(some, others)]
        for nodes, candidates in waiting:
            for node in nodes:
                if node not in self.twins and (twin := self._twin_among(node, candidates)) is not None:
                    self.twins |= {node: twin, twin: node}
                    waiting.append(([*self._asset.nodes[node].children], [*self._asset.nodes[twin].children]))

    def _twin_among(self, node: int, candidates: list[int]) -> int | None:
        free = [other for other in candidates if other not in self.twins]
        if self._stated.get(node) in free:
            return self._stated[node]
        image = self._flip @ (self._pose.position(node) - self._middle) + self._middle
        errors = {other: float(np.linalg.norm(self._pose.position(other) - image)) for other in free}
        best = min(
            errors,
            key=lambda other: (round(errors[other] / (self._size or 1), 4), other != node),
            default=None,
        )
        return best if best is not None and errors[best] <= _ALIKE * self._size else None

    def _to_own(self, node: int | None) -> Doubles:
        """Return the `(3, 3)` reflection from a node's twin's space to its own, or for None, the model's."""
        if node is None:
            return self._flip
        own, twin = rotations_in(self._pose.rest[[node, self.twins[node]]])
        return np.asarray(own.T @ self._flip @ twin)

    def clip(self, clip: Clip) -> Clip:
        """Return a clip's mirror image. A bone with no twin keeps its keys, as does all else."""
        return replace(clip, channels=[*map(self._channel, clip.channels)])

    def _channel(self, channel: Channel) -> Channel:
        """Return a channel for its node's twin. Each map is linear, so splines stay right."""
        if channel.target == "gaze":
            return replace(channel, values=channel.values * (-1, 1))
        if channel.target not in TRANSFORM_WIDTHS or channel.node not in self.twins:
            return channel
        node = self._asset.nodes[channel.node]
        twin = self._asset.nodes[self.twins[channel.node]]
        inner = self._to_own(channel.node)
        outer = self._to_own(self._pose.parents.get(channel.node))
        keys = np.array(channel.values, np.float64)
        values = slice(channel.rows_per_key // 2, None, channel.rows_per_key)
        if channel.target == "rotation":  # A reflection's negative is a rotation, and the two signs cancel.
            before, after = (quat.from_matrix(matrix * np.linalg.det(matrix)) for matrix in (outer.T, inner))
            keys = quat.multiply(quat.multiply(before, keys), after)
        elif channel.target == "position":
            keys[values] -= node.position
            keys = keys @ outer
            keys[values] += twin.position
        else:
            keys = (keys / np.where(np.equal(node.scale, 0), 1, node.scale)) @ inner**2 * twin.scale
        return replace(channel, node=self.twins[channel.node], values=keys)
