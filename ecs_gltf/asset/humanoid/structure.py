"""Finds a humanoid's roles with no help from names: by how its skeleton branches, and where its skin is.

The model must stand upright along +Y, and face along Z or X.
"""

from collections.abc import Mapping
from itertools import pairwise, product

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.humanoid.roles import ARM, LEG, spine_roles
from ecs_gltf.asset.model.scene_graph import ModelAsset, ancestors_of, parents_of, roots_of, walk

# Fractions of the body's height.
_OFF_CENTRE = 0.025
_MIRRORED = 0.06
_LOW = 0.12
_NEAR_THIGHS = 0.2
_LOWER_BONE = 0.55  # of an upper bone's length: the least that a shin or a forearm has
_ELBOW = 0.45  # of the way along a limb
_ALIKE = 0.5  # of the longest branch's reach: the least that one like it has
_STRAIGHT = 1.05  # times the shortest way
_ONE_SIDED = 0.9  # of a limb's skin is on its own side
_CROWN = 0.8  # of the height: the skin above it is the head's


def roles_by_structure(asset: ModelAsset, rest: Doubles, skin: Mapping[int, Doubles]) -> dict[str, int]:
    """Return the roles of a skeleton's trunk and limbs, or none. `skin` has the points that bones move."""
    found = (_Body(asset, rest, skin, across).roles() for across in (0, 2))
    return next(filter(None, found), {})


class _Body:
    """A skeleton, as if its sides lay along one axis."""

    def __init__(self, asset: ModelAsset, rest: Doubles, skin: Mapping[int, Doubles], across: int) -> None:
        self._across = across
        self._origins = rest[:, :3, 3]
        self._parents = parents_of(asset.nodes)
        order = [
            node for node in walk(asset.nodes, roots_of(asset.nodes)) if node in (asset._joints or [node])
        ]
        self._skin = skin or {node: self._origins[[node]] for node in order}
        self._children: dict[int | None, list[int]] = {}
        self._flesh: dict[int, Doubles] = {}  # the skin at and below each bone that has any
        bones = set(order)
        for node in reversed(order):
            parts = [self._flesh[child] for child in self._children.get(node, ())]
            if parts := parts + ([self._skin[node]] if node in self._skin else []):
                self._flesh[node] = np.concatenate(parts)
                parent = next((above for above in ancestors_of(node, self._parents) if above in bones), None)
                self._children.setdefault(parent, []).append(node)
        points = np.concatenate(
            [self._flesh[top] for top in self._children.get(None, ())] or [np.zeros((1, 3))]
        )
        self._ground = points[:, 1].min()
        self._height = np.ptp(points[:, 1])
        self._middle = np.median(points[:, self._across])
        self._trunk: list[int] = []

    def roles(self) -> dict[str, int]:
        pairs = self._mirrored(self._branches(None))
        standing = [pair for pair in pairs if self._bottom(pair[0]) < _LOW]
        chains = [[self._leg(bone) for bone in pair] for pair in standing]
        legs = min(
            (both for both in chains if self._level(both[0][0]) > _LOW),
            key=lambda both: self._bottom(both[0][0]),
            default=None,
        )
        if legs is None or not self._trunk:
            return {}
        for both in chains:  # Feet that IK moved hang from the root.
            if self._level(both[0][0]) <= _LOW and len(legs[0]) == 2:
                legs = [leg + foot[:2] for leg, foot in zip(legs, both, strict=True)]
        hips = self._hips([leg[0] for leg in legs])
        head = self._head(hips)
        high = [pair for pair in pairs if self._level(pair[0]) > self._level(legs[0][0]) + _MIRRORED]
        free = [pair for pair in high if head not in ancestors_of(pair[0], self._parents)]
        if not high:
            return {}
        arms = self._arms_among(free or high)
        roles = self._spine(hips, head if free else None, self._level(arms[0]))
        for side, leg, arm in zip(self._sides(legs[0]), legs, arms, strict=True):
            roles |= {
                f"{role}_{side}": bone
                for role, bone in (*zip(LEG, leg, strict=False), *self._arm(arm).items())
            }
        return roles

    def _arms_among(self, pairs: list[tuple[int, int]]) -> tuple[int, int]:
        """Return the longest pair that ends in fingers, as wings do not, or else the longest."""
        longest = max(self._reach(pair[0]) for pair in pairs)
        long = [pair for pair in pairs if self._reach(pair[0]) >= _ALIKE * longest]
        return max(long, key=lambda pair: (self._chain(pair[0])[-1] in self._children, self._reach(pair[0])))

    def _level(self, bone: int) -> float:
        return float((self._origins[bone, 1] - self._ground) / self._height)

    def _bottom(self, bone: int) -> float:
        return float((self._flesh[bone][:, 1].min() - self._ground) / self._height)

    def _reach(self, bone: int) -> float:
        return float(np.linalg.norm(self._flesh[bone] - self._origins[bone], axis=1).max())

    def _length(self, bone: int, other: int) -> float:
        return float(np.linalg.norm(self._origins[bone] - self._origins[other]))

    def _branches(self, bone: int | None) -> list[int]:
        """Return the highest bones below one whose skin is all to one side, and note the others as trunk."""
        found = []
        for child in self._children.get(bone, ()):
            aside = self._flesh[child][:, self._across] - self._middle
            if (
                abs(aside.mean()) > _OFF_CENTRE * self._height
                and (aside * aside.mean() > 0).mean() > _ONE_SIDED
            ):
                found.append(child)
            else:
                self._trunk.append(child)
                found += self._branches(child)
        return found

    def _mirrored(self, branches: list[int]) -> list[tuple[int, int]]:
        """Return the pairs of branches that mirror each other, with the positive side first."""
        places = {bone: self._origins[bone] - np.eye(3)[self._across] * self._middle for bone in branches}
        flip = 1 - 2 * np.eye(3)[self._across]
        sides = {bone: self._flesh[bone][:, self._across].mean() - self._middle for bone in branches}
        errors = sorted(
            (np.linalg.norm(places[a] - places[b] * flip) + abs(self._reach(a) - self._reach(b)) / 4, a, b)
            for a, b in product(branches, branches)
            if sides[a] > 0 > sides[b]
        )
        pairs: list[tuple[int, int]] = []
        for error, a, b in errors:
            if error < 2 * _MIRRORED * self._height and not any(a in pair or b in pair for pair in pairs):
                pairs.append((a, b))
        return pairs

    def _chain(self, bone: int) -> list[int]:
        """Return a limb's main line. Past the wrist or ankle, it ends where it parts into several alike."""
        chain = [bone]
        while children := self._children.get(chain[-1]):
            reaches = {child: self._length(chain[-1], child) + self._reach(child) for child in children}
            main = max(children, key=lambda child: (reaches[child], child))
            rivals = [
                child
                for child in children
                if child != main
                and reaches[child] > _ALIKE * reaches[main]
                and not self._is_twist(child, chain[-1], main)
            ]
            if rivals and len(chain) >= len(ARM):
                break
            chain.append(main)
        return chain

    def _is_twist(self, leaf: int, bone: int, next_bone: int) -> bool:
        """Return whether a bone ends its branch, and lies on the way from its parent to the next."""
        way = self._length(bone, leaf) + self._length(leaf, next_bone)
        is_beside = next_bone in self._children and len(self._children[bone]) == 2
        return leaf not in self._children and (is_beside or way < _STRAIGHT * self._length(bone, next_bone))

    def _limb(self, chain: list[int]) -> list[int]:
        """Return a chain's upper bone, lower bone and end, and what follows. Twist bones are left out."""
        if len(chain) <= 3:
            return chain
        along = np.cumsum([0, *(self._length(a, b) for a, b in pairwise(chain))])
        middle = 1 + int(abs(along[1:-1] - _ELBOW * along[-1]).argmin())
        ends = [at for at in range(middle + 1, len(chain)) if along[at] >= (1 + _LOWER_BONE) * along[middle]]
        return [chain[0], chain[middle], *chain[min(ends, default=len(chain) - 1) :]]

    def _leg(self, bone: int) -> list[int]:
        chain = self._chain(bone)
        while (
            len(chain) > 1
            and self._level(chain[0]) - self._level(chain[1]) < self._length(*chain[:2]) / self._height / 2
        ):
            if self._level(chain[0]) <= _LOW and chain[0] in self._skin:
                break  # It is a foot.
            chain.pop(0)  # It only leads out to the hip joint.
        return self._limb(chain)

    def _arm(self, bone: int) -> dict[str, int]:
        chain = self._chain(bone)
        lengths = [self._length(a, b) for a, b in pairwise(chain)]
        aside = abs(self._origins[chain[:2], self._across] - self._middle)
        # A collarbone is much shorter than the next bone, or a little short and near the middle.
        is_long = len(chain) > len(ARM)
        is_stub = len(chain) > 2 and lengths[0] < lengths[1] / 2 and (is_long or bone in self._skin)
        is_short = is_long and lengths[0] < max(0.8 * max(lengths), sum(lengths) / 4)
        if is_stub or (is_short and aside[0] < aside[1] / 2):
            return {"shoulder": bone, **dict(zip(ARM, self._limb(chain[1:]), strict=False))}
        return dict(zip(ARM, self._limb(chain), strict=False))

    def _hips(self, thighs: list[int]) -> int:
        """Return the bone where the legs meet if that is near them, or else the trunk's nearest."""
        between = self._origins[thighs].mean(axis=0)
        distances = {bone: np.linalg.norm(self._origins[bone] - between) for bone in self._trunk}
        above = [bone for bone in ancestors_of(thighs[0], self._parents) if bone in distances]
        if above and distances[above[0]] < _NEAR_THIGHS * self._height and self._level(above[0]) > _LOW:
            return above[0]
        return min(self._trunk, key=lambda bone: (bone not in self._skin, distances[bone]))

    def _head(self, hips: int) -> int | None:
        """Return the trunk's bone with the most skin in the top fifth, or else the highest."""
        top = self._ground + _CROWN * self._height
        upper = [bone for bone in self._trunk if bone in self._skin and self._level(bone) > self._level(hips)]
        return max(
            upper,
            key=lambda bone: (
                (self._skin[bone][:, 1] > top).sum(),
                bone in self._children,
                self._level(bone),
            ),
            default=None,
        )

    def _spine(self, hips: int, head: int | None, arm_level: float) -> dict[str, int]:
        last = (
            max(self._trunk, key=lambda bone: (bone in self._skin, self._level(bone)))
            if head is None
            else head
        )
        line = [bone for bone in [last, *ancestors_of(last, self._parents)] if bone in self._trunk][::-1]
        line = (
            line[line.index(hips) + 1 :]
            if hips in line
            else [bone for bone in line if self._level(bone) > self._level(hips)]
        )
        roles = {"hips": hips}
        if head in line and self._level(line[-1]) > arm_level - _OFF_CENTRE:
            roles["head"] = line.pop()
        necks = [bone for bone in line[1:] if self._level(bone) > arm_level + _OFF_CENTRE / 2]
        return roles | spine_roles(line[: len(line) - len(necks)]) | ({"neck": necks[0]} if necks else {})

    def _sides(self, leg: list[int]) -> str:
        """Return the names of the positive side and the negative. Feet point forwards, and else +Z does."""
        ahead = 2 - self._across
        foot = leg[2] if len(leg) > 2 else None
        forward = 1.0 if foot is None else self._flesh[foot][:, ahead].mean() - self._origins[foot, ahead]
        return "lr" if (forward > -_OFF_CENTRE / 5 * self._height) == (self._across == 0) else "rl"
