"""Pairs the bones of two skeletons, and works out how their rest poses differ."""

import math
from collections.abc import Mapping

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.humanoid.mapping import bone_named, humanoid_of
from ecs_gltf.asset.humanoid.rest_pose import RestPose
from ecs_gltf.asset.humanoid.roles import ESSENTIAL, PARENT_ROLES
from ecs_gltf.asset.model.scene_graph import ModelAsset

_ON_THE_GROUND = ("foot", "toes")  # Both stand flat at rest, however the legs lie.
_UNSWUNG = (
    "root",
    "hips",
    "spine",
    "mid_spine",
    "chest",
    "neck",
    "head",
    "shoulder",
    "hand",
    "thumb",
    "eye",
    "jaw",
)


def _are_vrm(*assets: ModelAsset) -> bool:
    return all(humanoid_of(asset).origin == "stated" and "VRM" in asset.custom for asset in assets)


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
        if _are_vrm(source, target):
            self.swings = dict.fromkeys(self.sources, np.eye(3))  # VRM has every model rest in one pose.
        for node in self.sources:
            self._swing(node)

    def _pair(self, given: Mapping[str, str | None]) -> dict[int, int]:
        """Return the source bone of each target bone: from the names in `given`, or else by role.

        A skeleton that lacks an essential role gains the roles of its `given` counterparts.
        """
        source = self.source
        target = self.target
        named = {
            bone_named(source.asset, a): None if b is None else bone_named(target.asset, b)
            for a, b in given.items()
        }
        chosen = {
            target_node: source_node for source_node, target_node in named.items() if target_node is not None
        }
        for skeleton, other, pairs in (
            (target, source, chosen),
            (source, target, {a: b for b, a in chosen.items()}),
        ):
            if not all(role in skeleton.roles for role in ESSENTIAL):  # Copy roles across the given pairs.
                skeleton.roles |= {
                    role: node
                    for node, peer in pairs.items()
                    for role in other.roles
                    if other.roles[role] == peer
                }
        if not chosen:
            for skeleton in (source, target):
                if missing := [role for role in ESSENTIAL if role not in skeleton.roles]:
                    listed = ", ".join(missing)
                    raise ValueError(
                        f"no bone of {skeleton.asset.source} is placed or named like a humanoid's {listed}: "
                        'pair the bones with bones={"source bone": "target bone", ...}'
                    )
        if (
            _are_vrm(source.asset, target.asset)
            and "mid_spine" not in source.roles
            and "mid_spine" in target.roles
        ):
            target.roles["chest"] = target.roles.pop("mid_spine")  # VRM's chest is below its upper chest.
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
        if ratio := self.target.size_over(self.source):
            return ratio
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
            if not directions and not tips and role.startswith(("upper_arm", "forearm")):
                directions = self._stump_directions(node, role)
            if directions:
                swing = quat.to_matrix(quat.between(swing @ directions[0], directions[1])) @ swing
            self.swings[node] = swing
        return self.swings[node]

    def _stump_directions(self, node: int, role: str) -> tuple[Doubles, Doubles] | None:
        """Return the directions of an arm that ends early in either: to its next bone, or its skin."""
        following = next(child for child, parent in PARENT_ROLES.items() if parent == role)
        directions = []
        for skeleton, bone in ((self.target, node), (self.source, self.sources[node])):
            ahead = skeleton.roles.get(following)
            points = skeleton.vertices_of(bone) if ahead is None else skeleton.position(ahead)[None]
            if not len(points) or not (along := points.mean(axis=0) - skeleton.position(bone)).any():
                return None
            directions.append(along)
        return directions[0], self.frame @ directions[1]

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
