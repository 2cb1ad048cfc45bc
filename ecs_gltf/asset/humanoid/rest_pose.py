"""A skeleton at rest: its axes, its legs and its soles."""

import math
from collections.abc import Callable

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.humanoid.mapping import humanoid_of
from ecs_gltf.asset.humanoid.roles import LEG, SIDES
from ecs_gltf.asset.model.scene_graph import ModelAsset, ancestors_of, parents_of, rest_matrices
from ecs_gltf.asset.physics.fit import joint_geometry

_FOOT_LENGTH = 0.17  # of a leg's length: ankle to ball, if neither a bone nor a mesh says
# Directions all around a foot, mostly from heel to toe, in which its furthest points stand for it.
_OUTWARDS = np.array(
    [(x, -math.cos(a), math.sin(a)) for a in np.arange(24) * math.tau / 24 for x in (-0.3, 0.3)]
).T


class RestPose:
    """A skeleton at rest, in its model's space."""

    def __init__(self, asset: ModelAsset) -> None:
        self.asset = asset
        self.rest = rest_matrices(asset)
        self.parents = parents_of(asset.nodes)
        self.roles = dict(humanoid_of(asset).nodes)
        self.up = np.array([0.0, 1, 0])
        self.forward = np.array([0.0, 0, 1])
        self.leg_length = self.hip_height = 0.0
        self.has_feet = False
        self.feet: list[int] = []  # or the lowest bones of legs that have none
        self._soles = dict[int, dict[int, Doubles]]()

    def measure(self) -> None:
        """Find the leg length and the up and forward axes. Call this once `roles` is final.

        Models stand square to the axes, though not always to glTF's.
        """
        legs = [
            [self.roles[role] for bone in LEG[:3] if (role := f"{bone}_{side}") in self.roles]
            for side in SIDES
        ]
        if any(f"thigh_{side}" not in self.roles for side in SIDES) or len(legs[0]) != len(legs[1]):
            return
        points = self.rest[np.array(legs), :3, 3]
        up = _nearest_axis((points[:, 0] - points[:, -1]).sum(axis=0)) if len(legs[0]) > 1 else self.up
        left = _nearest_axis(points[0, 0] - points[1, 0])
        if np.cross(left, up).any():
            self.up = up
            self.forward = np.cross(left, up)
        self.has_feet = len(legs[0]) == 3
        self.feet = [leg[-1] for leg in legs]
        self.hip_height = max(float(points[:, 0].mean(axis=0) @ self.up), 0)
        to_ankles = float(np.linalg.norm(np.diff(points, axis=1), axis=2).sum() / 2)
        self.leg_length = to_ankles if self.has_feet else self.hip_height

    def size_over(self, other: "RestPose") -> float | None:
        """Return how many times as long as another's its legs are, or None if either has none."""
        if self.has_feet and other.has_feet and self.leg_length and other.leg_length:
            return self.leg_length / other.leg_length
        return self.hip_height / other.hip_height if self.hip_height and other.hip_height else None

    @property
    def axes(self) -> Doubles:
        """The `(3, 3)` matrix whose columns are the skeleton's left, up and forward."""
        return np.column_stack([np.cross(self.up, self.forward), self.up, self.forward])

    def position(self, node: int) -> Doubles:
        return self.rest[node, :3, 3]

    def above(self, node: int) -> list[int]:
        """Return a node's ancestors, nearest first."""
        return ancestors_of(node, self.parents)

    def pivot(self, hips: int) -> Doubles:
        """Return the model-space midpoint of the thighs, or the position of `hips` if there are no legs."""
        thighs = [self.roles[f"thigh_{side}"] for side in SIDES] if self.leg_length else [hips]
        return np.asarray(self.rest[thighs, :3, 3].mean(axis=0))

    def _sole(self, foot: int) -> dict[int, Doubles]:
        """Return, by bone, the model-space points on which a foot may stand: of its skin, or else guessed."""
        if foot not in self._soles:
            toes = [toe for side in SIDES if foot in self.above(toe := self.roles.get(f"toes_{side}", -1))]
            shoe = {bone: points for bone in (foot, *toes) if len(points := self.vertices_of(bone))}
            self._soles[foot] = {
                bone: points[np.unique((points @ self.axes @ _OUTWARDS).argmax(axis=0))]
                for bone, points in shoe.items()
            } or {foot: self._heel_and_ball(foot, toes)}
        return self._soles[foot]

    def _heel_and_ball(self, foot: int, toes: list[int]) -> Doubles:
        ankle = self.position(foot)
        front = (self.position(toes[0]) - ankle) @ self.forward if toes else _FOOT_LENGTH * self.leg_length
        # The ground is at the model's origin, unless that is far from the ankle or above it.
        is_near = 0 <= ankle @ self.up < self.leg_length / 2 or not self.has_feet
        return np.asarray(ankle - self.up * (ankle @ self.up) * is_near + np.outer((0, front), self.forward))

    def carried(self, node: int, matrices: Doubles, point: Doubles) -> Doubles:
        """Return where a model-space point of the rest pose goes with a bone of `(K, 4, 4)` matrices."""
        return affine.map_points(matrices @ np.linalg.pinv(self.rest[node]), point)

    def clearance(self, matrices_of: Callable[[int], Doubles]) -> Doubles:
        """Return the `(K,)` heights of the lower sole above where it rests, given its bones' matrices."""
        heights = []
        for sole in map(self._sole, self.feet):
            resting = min((points @ self.up).min() for points in sole.values())
            for bone, points in sole.items():
                heights += [
                    self.carried(bone, matrices_of(bone), point) @ self.up - resting for point in points
                ]
        return np.asarray(np.min(heights, axis=0))

    def vertices_of(self, bone: int) -> Doubles:
        """Return the `(N, 3)` model-space rest vertices skinned to a bone, or in rigid meshes below it."""
        asset = self.asset
        skinned = []
        parts = []
        for index, node in enumerate(asset.nodes):
            if node.mesh is not None and node.skin is None and bone in (index, *self.above(index)):
                parts.append((index, asset.meshes[node.mesh]))
            elif (
                node.mesh is not None
                and node.skin is not None
                and bone in (skin := asset.skins[node.skin]).joints
            ):
                joint = list(skin.joints).index(bone)
                skinned.append((asset.meshes[node.mesh], joint, skin.inverse_binds[joint]))
        points = [
            affine.map_points(self.rest[node], primitive.positions)
            for node, mesh in [*parts, (bone, joint_geometry(skinned))]
            for primitive in mesh.primitives
        ]
        return np.concatenate([np.zeros((0, 3)), *points])


def _nearest_axis(direction: Doubles) -> Doubles:
    index = abs(direction).argmax()
    return np.asarray(np.eye(3)[index] * np.sign(direction[index]))
