"""Finds a humanoid's roles by its bones' names, where the hierarchy bears those out.

It knows the habits of Mixamo, VRM, Rigify and Unreal, and whatever resembles them.
"""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from ecs_gltf.asset.animation.clip_binding import bare_name
from ecs_gltf.asset.humanoid.roles import SIDES, spine_roles
from ecs_gltf.asset.model.scene_graph import (
    ModelAsset,
    ancestors_of,
    parents_of,
    rest_matrices,
    roots_of,
    walk,
)

_SIDE_WORDS = {"l": "l", "left": "l", "r": "r", "right": "r"}
_FINGERS = {"thumb": "thumb", "index": "index", "middle": "middle", "ring": "ring", "little": "pinky|little"}
# Controls, helpers, and the halves of a limb that only spread its twist.
_HELPERS = {"ik", "fk", "mch", "org", "vis", "ctrl", "control", "pole", "target", "twist", "roll", "tweak"}
_HELPERS |= {"end", "tip", "nub", "top", "parent", "socket", "slot", "handslot", "sec", "adj"}
_HELPERS |= {"corrective", "correctiveroot"}
_KINDS = {  # The first that is found in a name wins.
    **_FINGERS,
    "toes": "toe|ball",
    "foot": "foot|ankle",
    "hand": "hand|wrist|palm",
    "shoulder": "shoulder|clavicle|collar",
    "arm": "arm(?!ature|ou?r)|elbow",
    "leg": "leg|thigh|shin|calf|knee",
    "hips": "hip|pelvis",
    "neck": "neck",
    "head": "(?<!fore)head",
    "spine": "spine|chest|torso|abdomen",
}
_NEAR_THIGHS = 0.35  # of a leg's length: hips are within it


class _Bone(NamedTuple):
    """A bone whose name shows which kind of body part it is."""

    node: int
    kind: str
    side: str
    text: str  # the name in lower case, without its side and separators
    is_half: bool  # such as Rigify's `DEF-thigh.L.001`


def roles_by_name(asset: ModelAsset, fleshed: Collection[int]) -> dict[str, int]:
    """Return the node of each role that is found. If any bones are `fleshed` with skin, limbs need that."""
    return _Guesser(asset, fleshed).guess()


class _Guesser:
    def __init__(self, asset: ModelAsset, fleshed: Collection[int]) -> None:
        self._parents = parents_of(asset.nodes)
        self._positions = rest_matrices(asset)[:, :3, 3]
        order = walk(asset.nodes, roots_of(asset.nodes))
        self._joints = asset._joints or set(order)
        names = {node: asset.nodes[node].name for node in order if node in self._joints}
        deforming = {node: name for node, name in names.items() if name.upper().startswith("DEF-")}
        self._bones = [bone for node, name in (deforming or names).items() if (bone := _classify(node, name))]
        limbs = [bone for bone in self._bones if bone.kind in ("arm", "leg")]
        self._bones = [
            bone for bone in self._bones if bone not in limbs or self._is_limb(bone, limbs, fleshed)
        ]

    def _is_limb(self, bone: _Bone, limbs: list[_Bone], fleshed: Collection[int]) -> bool:
        """Return whether a bone is in a limb, and not a pole beside it, which has no skin or is alone."""
        alike = [other.node for other in limbs if (other.kind, other.side) == (bone.kind, bone.side)]
        if not set(alike).isdisjoint(fleshed) and bone.node not in fleshed:
            return any(
                above in alike and above in fleshed for above in self._lineage(bone.node)
            ) and not re.search("elbow|knee", bone.text)
        linked = {
            node for low in alike for high in self._lineage(low)[1:] if high in alike for node in (low, high)
        }
        return bone.node in linked or not linked

    def guess(self) -> dict[str, int]:
        roles: dict[str, int] = {}
        for side in SIDES:
            roles |= {f"{role}_{side}": node for role, node in self._limbs(side).items()}
        return self._trunk(roles) | roles

    def _nodes_of(self, kind: str, side: str) -> list[int]:
        """Return the nodes of one kind and side, parents first."""
        return [
            bone.node for bone in self._bones if (bone.kind, bone.side) == (kind, side) and not bone.is_half
        ]

    def _limb(self, kind: str, side: str, lower: str) -> list[int]:
        """Return a limb's bones in order. A bone named like `lower` is second, whatever lies between."""
        nodes = self._nodes_of(kind, side)
        plain = [bone.node for bone in self._bones if bone.node in nodes[1:] and re.search(lower, bone.text)]
        return [nodes[0], plain[0]] if plain else nodes

    def _limbs(self, side: str) -> dict[str, int]:
        """Return the roles of one side's leg, arm and fingers, without the side's suffix."""
        legs = self._limb("leg", side, "shin|calf|lower|knee")
        arms = self._limb("arm", side, "fore|lower|elbow")
        if len(legs) == 1:  # Some call a thigh a hip, and an upper arm a shoulder.
            legs = self._nodes_of("hips", side)[-1:] + legs
        shoulders = self._nodes_of("shoulder", side)
        if len(arms) == 1 and shoulders:
            arms = [shoulders.pop(), *arms]
        roles = dict(zip(("thigh", "shin", "foot", "toes"), legs, strict=False))
        roles |= zip(("upper_arm", "forearm", "hand"), arms, strict=False)
        if shoulders:
            roles["shoulder"] = shoulders[0]
        for kind, above in (("foot", "shin"), ("toes", "foot")):
            nodes = self._nodes_of(kind, side)
            below = [node for node in nodes if roles.get(above) in self._lineage(node)[1:]]
            # A foot may hang from the root, for IK to move it, but toes are on a foot.
            if found := below or nodes * (kind == "foot"):
                roles[kind] = found[0]
        hands = self._nodes_of("hand", side)
        fingers = [self._finger(finger, side, roles.get("upper_arm")) for finger in _FINGERS]
        knuckles = [chain[0] for chain in fingers[1:] if chain]
        # One palm bone of several is no hand.
        hands = [hand for hand in hands if all(hand in self._lineage(node) for node in knuckles)] or [
            bone.node for bone in self._bones if bone.node in hands and "palm" not in bone.text
        ]
        if hands:
            roles["hand"] = hands[0]
        for finger, chain in zip(_FINGERS, fingers, strict=True):
            roles |= {f"{finger}_{part}": node for part, node in enumerate(chain[:3], 1)}
        return roles

    def _finger(self, finger: str, side: str, arm: int | None) -> list[int]:
        """Return a finger's bones. An earring or a lock of hair "in the middle" is not on the arm."""
        hands = {arm, *self._nodes_of("hand", side)}
        nodes = [node for node in self._nodes_of(finger, side) if not hands.isdisjoint(self._lineage(node))]
        return [
            b.node
            for b in self._bones
            if b.node in nodes and (finger == "thumb" or "metacarpal" not in b.text)
        ]

    def _trunk(self, limbs: dict[str, int]) -> dict[str, int]:
        """Return the roles of the hips, spine, neck and head."""
        spine = self._nodes_of("spine", "")
        necks = self._nodes_of("neck", "")
        heads = self._nodes_of("head", "")
        thighs = [limbs[role] for role in ("thigh_l", "thigh_r") if role in limbs]
        arms = [limbs[role] for role in ("upper_arm_l", "upper_arm_r") if role in limbs]
        hips = self._hips([*self._nodes_of("hips", ""), *spine], thighs, [*spine, *necks, *heads], limbs)
        if hips is None:
            return {}
        spine = sorted(set(spine) - {hips}, key=lambda node: self._distance(node, [hips]))
        if arms and not heads and not necks:  # Rigify numbers its spine on up to the head.
            level = self._distance(hips, arms)
            necks = [node for node in spine if self._distance(node, [hips]) > level]
            spine = spine[: len(spine) - len(necks)]
        if not heads and len(necks) > 1:
            heads = [necks.pop()]
        roles = {"hips": hips} | {
            role: nodes[0] for role, nodes in (("neck", necks), ("head", heads)) if nodes
        }
        return roles | spine_roles(spine)

    def _hips(
        self, named: list[int], thighs: list[int], trunk: list[int], limbs: dict[str, int]
    ) -> int | None:
        """Return the bone where legs and trunk meet, if near the thighs, or else the first of `named`."""
        if thighs and trunk and "shin_l" in limbs and "thigh_l" in limbs:
            lineages = [self._lineage(node) for node in (*thighs, trunk[0])]
            shared = [node for node in lineages[0] if all(node in lineage for lineage in lineages)]
            leg = 2 * self._distance(limbs["shin_l"], [limbs["thigh_l"]])
            if (
                shared
                and shared[0] in self._joints
                and self._distance(shared[0], thighs) < _NEAR_THIGHS * leg
            ):
                return shared[0]
        return named[0] if named else None

    def _lineage(self, node: int) -> list[int]:
        return [node, *ancestors_of(node, self._parents)]

    def _distance(self, node: int, others: Iterable[int]) -> float:
        """Return the distance at rest from a node to the centroid of `others`."""
        return float(np.linalg.norm(self._positions[node] - self._positions[list(others)].mean(axis=0)))


def _classify(node: int, name: str) -> _Bone | None:
    """Classify a bone by its name. Return None for a helper bone, or a name that is not recognized."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", bare_name(name))]
    side = next((_SIDE_WORDS[word] for word in words if word in _SIDE_WORDS), "")
    text = "".join(word for word in words if word not in _SIDE_WORDS)
    kind = next((kind for kind, pattern in _KINDS.items() if re.search(pattern, text)), None)
    if kind is None or not _HELPERS.isdisjoint(words):
        return None
    return _Bone(node, kind, side, text, bool(re.search(r"\.[LR]\.\d+$", name)))
