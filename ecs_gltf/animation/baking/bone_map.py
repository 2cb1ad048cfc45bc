"""Pairs the bones of two skeletons, and works out how their rest poses differ."""

import math
from collections.abc import Mapping

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.animation.humanoid import PARENT_ROLES, SIDES, guess_roles
from ecs_gltf.asset.model.scene_graph import ModelAsset, ancestors_of, parents_of, rest_matrices
from ecs_gltf.asset.physics.fit import joint_geometry
from ecs_gltf.errors import NotFoundError, suggest

_FOOT_LENGTH = 0.17  # of a leg's length: ankle to ball, if neither a bone nor a mesh says
_ESSENTIAL = ("hips", *(f"{limb}_{side}" for limb in ("thigh", "upper_arm") for side in SIDES))
_ON_THE_GROUND = ("foot", "toes")  # Both stand flat at rest, however the legs lie.
_UNSWUNG = ("root", "hips", "spine", "mid_spine", "chest", "neck", "head", "shoulder", "hand", "thumb")


class RestPose:
    """A skeleton at rest, in its model's space."""

    def __init__(self, asset: ModelAsset) -> None:
        self.asset = asset
        self.rest = rest_matrices(asset)
        self.parents = parents_of(asset.nodes)
        self.roles = guess_roles(asset)
        self.up = np.array([0.0, 1, 0])
        self.forward = np.array([0.0, 0, 1])
        self.leg_length = 0.0
        self._soles = dict[int, Doubles]()

    def measure(self) -> None:
        """Find the leg length and the up and forward axes. Call this once `roles` is final.

        Models stand square to the axes, though not always to glTF's.
        """
        legs = [[self.roles.get(f"{bone}_{side}") for bone in ("thigh", "shin", "foot")] for side in SIDES]
        if any(None in leg for leg in legs):
            return
        points = self.rest[np.array(legs), :3, 3]
        self.leg_length = float(np.linalg.norm(np.diff(points, axis=1), axis=2).sum() / 2)
        up = _nearest_axis((points[:, 0] - points[:, 2]).sum(axis=0))
        left = _nearest_axis(points[0, 0] - points[1, 0])
        if np.cross(left, up).any():
            self.up = up
            self.forward = np.cross(left, up)

    @property
    def axes(self) -> Doubles:
        """The `(3, 3)` matrix whose columns are the skeleton's left, up and forward."""
        return np.column_stack([np.cross(self.up, self.forward), self.up, self.forward])

    def named(self, name: str) -> int:
        """Return the node of this name, preferring a skin's joint."""
        names = [node.name for node in self.asset.nodes]
        if name not in names:
            raise NotFoundError(f"{self.asset.source} has no bone {name!r}. {suggest(str(name), names)}")
        joints = [joint for skin in self.asset.skins for joint in skin.joints if names[joint] == name]
        return joints[0] if joints else names.index(name)

    def position(self, node: int) -> Doubles:
        return self.rest[node, :3, 3]

    def above(self, node: int) -> list[int]:
        """Return a node's ancestors, nearest first."""
        return ancestors_of(node, self.parents)

    def pivot(self, hips: int) -> Doubles:
        """Return the model-space midpoint of the thighs, or the position of `hips` if there are no legs."""
        thighs = [self.roles[f"thigh_{side}"] for side in SIDES] if self.leg_length else [hips]
        return np.asarray(self.rest[thighs, :3, 3].mean(axis=0))

    def sole(self, foot: int) -> Doubles:
        """Return `(2, 3)` model-space ground points under a foot: its heel, and its ball or else its tip."""
        if foot not in self._soles:
            ankle = self.position(foot)
            toes = [self.roles.get(f"toes_{side}") for side in SIDES]
            ball = next((toe for toe in toes if toe is not None and foot in self.above(toe)), None)
            shoe = (self._vertices_of(foot) - ankle) @ self.forward
            back, front = (shoe.min(), shoe.max()) if len(shoe) else (0, _FOOT_LENGTH * self.leg_length)
            front = front if ball is None else (self.position(ball) - ankle) @ self.forward
            # The ground is at the model's origin, unless that is far from the ankle or above it.
            height = ankle @ self.up if 0 <= ankle @ self.up < self.leg_length / 2 else 0
            self._soles[foot] = ankle - self.up * height + np.outer((back, front), self.forward)
        return self._soles[foot]

    def _vertices_of(self, bone: int) -> Doubles:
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


class BoneMap:
    """The pairing of a source skeleton's bones with a target's. Its tables are keyed by target node."""

    def __init__(self, source: ModelAsset, target: ModelAsset, given: Mapping[str, str | None]) -> None:
        self.source = RestPose(source)
        self.target = RestPose(target)
        self.sources = self._pair(given)  # the source bone of each target bone
        self.source.measure()
        self.target.measure()
        self.frame = self.target.axes @ self.source.axes.T  # from the source's space to the target's
        self._role = {node: role for role, node in self.target.roles.items() if node in self.sources}
        self._leaders = {node: self._leader_of(node) for node in self.sources}
        root = self.target.roles.get("root")
        self.top = self.target.roles.get("hips", -1)
        if self.top not in self.sources:
            self.top = min(self.sources, key=lambda node: (node == root, len(self.target.above(node))))
        self.translated = {self.top, root} & self.sources.keys()  # the bones whose positions are copied
        # Bones that hang from elsewhere, as feet that IK moved do, have to be carried along.
        self.followers = {
            node: leader
            for node, leader in self._leaders.items()
            if leader is not None and node not in self.translated and leader not in self.target.above(node)
        }
        self.ratio = self._ratio()
        self.swings: dict[int, Doubles] = {}
        for node in self.sources:
            self._swing(node)

    def _pair(self, given: Mapping[str, str | None]) -> dict[int, int]:
        """Return the source bone of each target bone: from the names in `given`, or else by role.

        A skeleton that lacks an essential role gains the roles of its `given` counterparts.
        """
        source = self.source
        target = self.target
        named = {source.named(a): None if b is None else target.named(b) for a, b in given.items()}
        chosen = {
            target_node: source_node for source_node, target_node in named.items() if target_node is not None
        }
        for skeleton, other, pairs in (
            (target, source, chosen),
            (source, target, {a: b for b, a in chosen.items()}),
        ):
            if not all(role in skeleton.roles for role in _ESSENTIAL):  # Copy roles across the given pairs.
                skeleton.roles |= {
                    role: node
                    for node, peer in pairs.items()
                    for role in other.roles
                    if other.roles[role] == peer
                }
        if not chosen:
            for skeleton in (source, target):
                if missing := [role for role in _ESSENTIAL if role not in skeleton.roles]:
                    listed = ", ".join(missing)
                    raise ValueError(
                        f"no bone of {skeleton.asset.source} is named like a humanoid's {listed}: "
                        'pair the bones with bones={"source bone": "target bone", ...}'
                    )
        guessed = {
            node: source.roles[role]
            for role, node in target.roles.items()
            if role in source.roles and source.roles[role] not in named
        }
        return guessed | chosen

    def _leader_of(self, node: int) -> int | None:
        """Return a bone's logical parent among the paired bones: by role, or else by the hierarchy."""
        role = self._role.get(node)
        while role in PARENT_ROLES:
            role = PARENT_ROLES[role]
            leader = self.target.roles.get(role)
            if (
                leader is not None
                and leader in self.sources
                and node not in [leader, *self.target.above(leader)]
            ):
                return leader
        return next((ancestor for ancestor in self.target.above(node) if ancestor in self.sources), None)

    def _ratio(self) -> float:
        """Return the target's size over the source's: by leg length, or else by the paired bones' bounds."""
        if self.source.leg_length and self.target.leg_length:
            return self.target.leg_length / self.source.leg_length
        source_size, target_size = (
            float(np.linalg.norm(np.ptp(skeleton.rest[list(nodes), :3, 3], axis=0)))
            for skeleton, nodes in ((self.source, self.sources.values()), (self.target, self.sources))
        )
        return target_size / source_size if source_size and target_size else 1.0

    def _swing(self, node: int) -> Doubles:
        """Return the `(3, 3)` model-space rotation that aligns a bone with its counterpart at rest.

        The rotation starts from that of the bone's logical parent.
        """
        if node not in self.swings:
            leader = self._leaders[node]
            role = self._role.get(node, "")
            swing = np.eye(3) if leader is None or role.startswith(_ON_THE_GROUND) else self._swing(leader)
            tips = [tip for tip, its_leader in self._leaders.items() if its_leader == node]
            if role.startswith(("hand", "forearm")) and len(tips) != 1:
                directions = self._hand_directions(node, role)
            elif len(tips) == 1 and not role.startswith(_UNSWUNG + _ON_THE_GROUND) and node != self.top:
                directions = self._directions(node, tips[0], self.sources[tips[0]])
            else:
                directions = None
            if directions:
                swing = quat.to_matrix(quat.between(swing @ directions[0], directions[1])) @ swing
            self.swings[node] = swing
        return self.swings[node]

    def _hand_directions(self, node: int, role: str) -> tuple[Doubles, Doubles] | None:
        """Return `_directions` towards the wrist or the middle finger, whichever each skeleton has."""
        parts = ("hand", "middle_1") if role.startswith("forearm") else ("middle_1",)
        target_tip, source_tip = (
            next(
                (skeleton.roles[name] for part in parts if (name := f"{part}_{role[-1]}") in skeleton.roles),
                None,
            )
            for skeleton in (self.target, self.source)
        )
        return (
            None
            if target_tip is None or source_tip is None
            else self._directions(node, target_tip, source_tip)
        )

    def _directions(self, node: int, target_tip: int, source_tip: int) -> tuple[Doubles, Doubles] | None:
        """Return the target's and the source's bone-to-tip vectors in target space; None if either is 0."""
        in_target = self.target.position(target_tip) - self.target.position(node)
        in_source = self.frame @ (self.source.position(source_tip) - self.source.position(self.sources[node]))
        return (in_target, in_source) if min(math.hypot(*in_target), math.hypot(*in_source)) > 1e-9 else None


def _nearest_axis(direction: Doubles) -> Doubles:
    index = abs(direction).argmax()
    return np.asarray(np.eye(3)[index] * np.sign(direction[index]))
