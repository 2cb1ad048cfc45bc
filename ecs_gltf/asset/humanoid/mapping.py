"""`Humanoid`: the one map of a model's bones that retargeting, ragdolls, IK and mirroring all go by."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.frozen import FrozenDict
from ecs_gltf.asset.humanoid.bone_vertices import sample_bone_vertices
from ecs_gltf.asset.humanoid.names import roles_by_name
from ecs_gltf.asset.humanoid.roles import ARM, ESSENTIAL, LEG, PARENT_ROLES, ROLES, SIDES, TRUNK, other_side
from ecs_gltf.asset.humanoid.structure import roles_by_structure
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node, ancestors_of, parents_of, rest_matrices
from ecs_gltf.errors import NotFoundError, suggest

_NOT_UPRIGHT = "It does not stand upright along +Y at rest."
_GROUNDED = 0.15  # of the hips' height: a root bone is below it


@dataclass(frozen=True, eq=False)
class Humanoid:
    """Which of a model's nodes is which part of a body."""

    nodes: Mapping[str, int]
    """The node's index for each role that the model has, such as "hips", "forearm_l" or "index_2_r"."""
    names: Mapping[str, str]
    """The same, as the nodes' names."""
    origin: Literal["stated", "guessed"]
    """It is "stated" if a VRM file or `Prefab.with_humanoid` has given the hips and all four limbs."""
    doubts: tuple[str, ...]
    """What may be wrong with it, as sentences."""

    @property
    def _is_whole(self) -> bool:
        """Whether it has hips, two legs and two arms."""
        return all(role in self.nodes for role in ESSENTIAL)

    @property
    def _is_upright(self) -> bool:
        """Whether it stands on two legs, as a fox whose bones are named like a person's does not."""
        return _NOT_UPRIGHT not in self.doubts


# Copies of an asset with other clips have the same nodes, and so need not be looked at again.
_known = WeakKeyDictionary[Node, tuple[tuple[int, ...], object, Humanoid]]()


def humanoid_of(asset: ModelAsset) -> Humanoid:
    """Return a validated asset's map, which for what is no humanoid has few roles or none."""
    if not asset.nodes:
        return Humanoid({}, {}, "guessed", ())
    key = tuple(map(id, (*asset.nodes, *asset.skins))), asset.humanoid
    if _known.get(asset.nodes[0], ())[:2] != key:
        _known[asset.nodes[0]] = *key, _Mapper(asset).humanoid()
    return _known[asset.nodes[0]][2]


def stated_roles(asset: ModelAsset, bones: Mapping[str, str | int | None]) -> dict[str, int | None]:
    """Check roles that are given with their nodes' names or indices, and return them with indices."""
    for role in bones:
        if role not in ROLES:
            raise NotFoundError(f"a humanoid has no {role!r}. {suggest(str(role), ROLES)}")
    return {role: None if bone is None else bone_named(asset, bone) for role, bone in bones.items()}


def bone_named(asset: ModelAsset, bone: str | int) -> int:
    """Return a node by its index or its name, preferring a skin's joint."""
    names = [node.name for node in asset.nodes]
    if isinstance(bone, int) and 0 <= bone < len(names):
        return bone
    if not (found := [index for index, name in enumerate(names) if name == bone]):
        raise NotFoundError(f"{asset.source} has no bone {bone!r}. {suggest(str(bone), names)}")
    return max(found, key=asset._joints.__contains__)


class _Mapper:
    def __init__(self, asset: ModelAsset) -> None:
        self._asset = asset
        self._rest = np.nan_to_num(rest_matrices(asset))
        self._parents = parents_of(asset.nodes)

    def humanoid(self) -> Humanoid:
        stated = self._asset.humanoid
        is_stated = all(stated.get(role) is not None for role in ESSENTIAL)
        guessed, doubts = ({}, {}) if is_stated else self._guess()
        taken = set(stated.values())
        roles = {role: node for role, node in guessed.items() if node not in taken} | dict(stated)
        nodes = {role: node for role in ROLES if (node := roles.get(role)) is not None}
        if "root" not in stated and "hips" in nodes and (root := self._root_above(nodes["hips"])) is not None:
            nodes = {"root": root, **nodes}
        open_doubts = [doubt for role, doubt in doubts.items() if role not in stated]
        open_doubts += self._doubts_of_order(nodes)
        if all(role in nodes for role in ESSENTIAL):
            open_doubts += self._doubts_of_stance(nodes)
        names = {role: self._asset.nodes[node].name for role, node in nodes.items()}
        return Humanoid(
            FrozenDict(nodes), FrozenDict(names), "stated" if is_stated else "guessed", tuple(open_doubts)
        )

    def _guess(self) -> tuple[dict[str, int], dict[str, str]]:
        """Return the roles, and the doubts by role. A part keeps its names' roles if they make sense."""
        asset = self._asset
        skin = sample_bone_vertices(asset, self._rest, asset._joints or range(len(asset.nodes)))
        fleshed = {bone for moved in skin for bone in (moved, *ancestors_of(moved, self._parents))}
        named = roles_by_name(asset, fleshed)
        shaped = roles_by_structure(asset, self._rest, skin)
        if self._sides_disagree(named, shaped):
            shaped = {other_side(role): node for role, node in shaped.items()}
        roles = dict(named)
        doubts = {}
        for top, *rest in ([f"{role}_{side}" for role in limb] for limb in (LEG, ARM) for side in SIDES):
            if top not in shaped:
                continue
            if top not in named or not self._goes_down(named, top):
                roles = {role: node for role, node in roles.items() if role not in (top, *rest)}
                roles |= {
                    role: shaped[role] for role in (top, *rest, f"shoulder_{top[-1]}") if role in shaped
                }
            elif not self._in_line(named[top], shaped[top]):
                by_name, by_place = self._name(named[top]), self._name(shaped[top])
                doubts[top] = f"{top} is {by_name} by its name, but {by_place} by its place."
        for role in TRUNK:
            if (
                role in shaped
                and role not in roles
                and shaped[role] not in roles.values()
                and self._trunk_lacks(named, role)
            ):
                roles[role] = shaped[role]
        if shaped and not any(role in named for role in ESSENTIAL):
            doubts["hips"] = "No bone is named like a part of a body, so all are matched by their places."
        return roles, doubts

    @staticmethod
    def _trunk_lacks(named: Mapping[str, int], role: str) -> bool:
        return role in ("hips", "head") or ("head" if role == "neck" else "chest") not in named

    def _sides_disagree(self, named: Mapping[str, int], shaped: Mapping[str, int]) -> bool:
        """Return whether names call the other side left. They know better, since feet can mislead."""
        both = (role for role in ESSENTIAL[1:] if role in named and role in shaped)
        return any(self._in_line(named[role], shaped[other_side(role)]) for role in both)

    def _goes_down(self, named: Mapping[str, int], top: str) -> bool:
        shin = named.get(top.replace("thigh", "shin"), named[top])
        along = self._rest[shin, :3, 3] - self._rest[named[top], :3, 3]
        return bool(-along[1] >= np.linalg.norm(along) / 2)

    def _in_line(self, a: int, b: int) -> bool:
        return a == b or a in ancestors_of(b, self._parents) or b in ancestors_of(a, self._parents)

    def _name(self, node: int) -> str:
        return repr(self._asset.nodes[node].name or node)

    def _root_above(self, hips: int) -> int | None:
        """Return the highest bone above the hips that lies on the ground."""
        above = [
            node for node in ancestors_of(hips, self._parents) if node in (self._asset._joints or [node])
        ]
        size = np.linalg.norm(self._rest[hips, :3, 3])
        return next(
            (node for node in reversed(above) if abs(self._rest[node, 1, 3]) <= _GROUNDED * size), None
        )

    def _doubts_of_order(self, nodes: Mapping[str, int]) -> Iterator[str]:
        """Yield what hangs from the wrong bone. Hands, feet and whole limbs may hang from anywhere."""
        for role, node in nodes.items():
            above = PARENT_ROLES.get(role, "")
            if above not in nodes or nodes[above] in ancestors_of(node, self._parents):
                continue
            if self._in_line(node, nodes[above]) or role.startswith(("shin", "forearm")):
                yield f"{role} is {self._name(node)}, which is not below {above}, {self._name(nodes[above])}."

    def _doubts_of_stance(self, nodes: Mapping[str, int]) -> Iterator[str]:
        thighs, arms = (
            self._rest[[nodes[f"{role}_{side}"] for side in SIDES], :3, 3] for role in ("thigh", "upper_arm")
        )
        spine: Doubles = arms.mean(axis=0) - thighs.mean(axis=0)
        if spine[1] < np.linalg.norm(spine) / 2:
            yield _NOT_UPRIGHT
        elif (facing := _facing(arms[0] - arms[1])) != "+z":
            yield f'It faces {facing.upper()}, and not +Z: turn it with prefab.facing("{facing}").'


def _facing(left: Doubles) -> str:
    if abs(left[0]) >= abs(left[2]):
        return "+z" if left[0] >= 0 else "-z"
    return "-x" if left[2] > 0 else "+x"
