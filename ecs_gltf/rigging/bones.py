"""Chooses the joints that get a body. It goes by shape alone, so names and species make no difference."""

from collections.abc import Collection

import numpy as np

from ecs_gltf.arrays import Doubles

_MOST = 20
# A part is merged into the one above it if it is slight. These are shares of the model's size.
_SHORTEST, _THINNEST = 0.075, 0.012
_FINGER, _FINGER_SHARE = 0.15, 0.03  # one of several branches, and its share of the surface
_LINK, _LINK_RATIO = 0.09, 3.5  # a collarbone: short, and this many times shorter than what it carries
_STUBBY = 1.2  # a link that is no longer than this many times its radius
_MIRRORED = 0.03


class Bones:
    """`flesh` ends up with the chosen joints only, each with the points of those merged into it."""

    def __init__(
        self, flesh: dict[int, Doubles], parents: dict[int, int], world: Doubles, tagged: Collection[int]
    ) -> None:
        self.flesh, self._parents, self._origins = dict(flesh), parents, world[:, :3, 3]
        points = np.concatenate(list(flesh.values()))
        self._size, self._count = float(np.linalg.norm(np.ptp(points, axis=0))), len(points)
        self._middle = float(points[:, 0].mean())
        self.flesh |= {joint: self._origins[[joint]] for joint in tagged if joint not in flesh}
        self._fingers = set(filter(self._is_finger, self.flesh))
        while candidates := [joint for joint in self.flesh if joint not in tagged and self._is_slight(joint)]:
            joint = min(candidates, key=lambda joint: len(self.flesh[joint]))
            for merged in {joint, self.twin_of(joint)} - {None, *tagged}:
                self._merge(merged)

    def parent_of(self, joint: int) -> int | None:
        while joint in self._parents:
            if (joint := self._parents[joint]) in self.flesh:
                return joint
        return None

    def children_of(self, joint: int | None) -> list[int]:
        return [other for other in self.flesh if self.parent_of(other) == joint]

    def tree_of(self, joint: int) -> list[int]:
        return [joint, *(below for child in self.children_of(joint) for below in self.tree_of(child))]

    def twin_of(self, joint: int) -> int | None:
        """The same joint on the model's other side, at the same depth in its tree."""
        image = self._origins[joint] * (-1, 1, 1) + (2 * self._middle, 0, 0)
        sides = np.sign(self._origins[:, 0] - self._middle)
        others = [o for o in self.flesh if sides[o] != sides[joint] and self._depth(o) == self._depth(joint)]
        # A rest pose may be in mid-stride, so the front-to-back distance counts for little.
        errors = {other: np.linalg.norm((self._origins[other] - image) * (1, 0.5, 0.25)) for other in others}
        twin = min(errors, key=errors.__getitem__, default=None)
        aside = abs(self._origins[joint, 0] - self._middle) > _THINNEST * self._size
        return twin if twin is not None and aside and errors[twin] < _MIRRORED * self._size else None

    def _depth(self, joint: int) -> int:
        depth = 0
        while joint in self._parents:
            joint, depth = self._parents[joint], depth + 1
        return depth

    def _merge(self, joint: int | None) -> None:
        if joint is not None and len(self.flesh) > 1:
            points, parent = self.flesh.pop(joint), self.parent_of(joint)
            if parent is not None:
                self.flesh[parent] = np.concatenate([self.flesh[parent], points])

    def _is_slight(self, joint: int) -> bool:
        parent, children = self.parent_of(joint), self.children_of(joint)
        if len(self.flesh) == 1 or (children and parent is None):
            return False
        _, width, length = _extents(self.flesh[joint]) / self._size
        if len(self.flesh) > _MOST or length < _SHORTEST or width < _THINNEST or joint in self._fingers:
            return True
        if len(children) != 1:
            return False
        along = self._origins[children[0]] - self._origins[joint]
        link, centred = float(np.linalg.norm(along)), self.flesh[joint] - self.flesh[joint].mean(axis=0)
        radius = np.median(np.linalg.norm(np.cross(centred, along), axis=1)) / (link or 1)
        short = link < min(_LINK * self._size, _extents(self._branch(joint))[2] / (1 + _LINK_RATIO))
        return bool(link <= _STUBBY * radius or (short and self._parents[joint] == parent))

    def _is_finger(self, joint: int) -> bool:
        """Part of a small branch, of several at the end of a limb."""
        parent, branch = self.parent_of(joint), self._branch(joint)
        small = _extents(branch)[2] < _FINGER * self._size and len(branch) < _FINGER_SHARE * self._count
        if parent is None or not small:
            return False
        return (len(self.children_of(parent)) > 1 and self.twin_of(parent) is not None) or self._is_finger(
            parent
        )

    def _branch(self, joint: int) -> Doubles:
        return np.concatenate([self.flesh[below] for below in self.tree_of(joint)])


def _extents(points: Doubles) -> Doubles:
    """Along its principal axes, from the least to the most."""
    centred = points - points.mean(axis=0)
    extents: Doubles = np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1], axis=0)
    return extents
