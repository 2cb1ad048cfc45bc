"""Guesses which bone of a skeleton is which part of a body, from names and the hierarchy.

It knows the habits of Mixamo, VRM, Rigify and Unreal, and whatever resembles them. A *role* is such
as "hips", "forearm_l" or "index_2_r".
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ecs_gltf.asset.animation.clip_binding import bare_name
from ecs_gltf.asset.model.scene_graph import (
    ModelAsset,
    ancestors_of,
    parents_of,
    rest_matrices,
    roots_of,
    walk,
)

SIDES = ("l", "r")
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
_LOW = 0.15  # of the hips' height: a root bone is below it
_NEAR_THIGHS = 0.35  # of a leg's length: hips are within it

# Each role's parent. Where a skeleton lacks that role, the next one up stands in.
PARENT_ROLES = {
    "hips": "root",
    "spine": "hips",
    "mid_spine": "spine",
    "chest": "mid_spine",
    "neck": "chest",
    "head": "neck",
}
for _side in SIDES:
    _chains = [
        ["hips", "thigh", "shin", "foot", "toes"],
        ["chest", "shoulder", "upper_arm", "forearm", "hand"],
    ]
    _chains += [[f"hand_{_side}", *(f"{finger}_{part}" for part in (1, 2, 3))] for finger in _FINGERS]
    for _top, *_rest in _chains:
        _roles = [_top, *(f"{role}_{_side}" for role in _rest)]
        PARENT_ROLES |= dict(zip(_roles[1:], _roles, strict=False))


class _Bone(NamedTuple):
    """A bone whose name shows which kind of body part it is."""

    node: int
    kind: str
    side: str
    text: str  # the name in lower case, without its side and separators
    is_half: bool  # such as Rigify's `DEF-thigh.L.001`


def guess_roles(asset: ModelAsset) -> dict[str, int]:
    """Return the node of each humanoid role that a model's skeleton has."""
    return _Guesser(asset).guess()


class _Guesser:
    def __init__(self, asset: ModelAsset) -> None:
        self._parents = parents_of(asset.nodes)
        self._positions = rest_matrices(asset)[:, :3, 3]
        order = walk(asset.nodes, roots_of(asset.nodes))
        self._joints = asset._joints or set(order)
        names = {node: asset.nodes[node].name for node in order if node in self._joints}
        deforming = {node: name for node, name in names.items() if name.upper().startswith("DEF-")}
        self._bones = [bone for node, name in (deforming or names).items() if (bone := _classify(node, name))]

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
        roles |= {kind: nodes[0] for kind in ("foot", "toes") if (nodes := self._nodes_of(kind, side))}
        hands = self._nodes_of("hand", side)
        fingers = [self._finger(finger, side) for finger in _FINGERS]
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

    def _finger(self, finger: str, side: str) -> list[int]:
        nodes = self._nodes_of(finger, side)
        return [
            b.node
            for b in self._bones
            if b.node in nodes and (finger == "thumb" or "metacarpal" not in b.text)
        ]

    def _trunk(self, limbs: dict[str, int]) -> dict[str, int]:
        """Return the roles of the root, hips, spine, neck and head."""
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
        for role, min_bones, index in (("chest", 1, -1), ("spine", 2, 0), ("mid_spine", 3, len(spine) // 2)):
            if len(spine) >= min_bones:
                roles[role] = spine[index]
        size = float(np.linalg.norm(self._positions[hips]))
        above = [node for node in self._lineage(hips)[1:] if node in self._joints]
        roots = [node for node in above if abs(self._positions[node, 1]) <= _LOW * size]
        return roles | ({"root": roots[-1]} if roots else {})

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
