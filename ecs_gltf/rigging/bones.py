"""Chooses the joints that get a body. It goes by shape alone, so names and species make no difference."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.model.scene_graph import ancestors_of

_MOST = 20
# A part is merged into the one above it if it is slight. These are shares of the model's size.
_SHORTEST = 0.075
_THINNEST = 0.012
# one of several branches, and its share of the surface
_FINGER = 0.15
_FINGER_SHARE = 0.03
# a collarbone: short, and this many times shorter than what it carries
_LINK = 0.09
_LINK_RATIO = 3.5
_STUBBY = 1.2  # a link that is no longer than this many times its radius
_MIRRORED = 0.03


class Bones:
    """`flesh` ends up with the chosen joints only, each with the points of those merged into it."""

    def __init__(
        self, flesh: dict[int, Doubles], parents: dict[int, int], world: Doubles, tagged: Collection[int]
    ) -> None:
        self.flesh = dict(flesh)
        self._parents = parents
        self._origins = world[:, :3, 3]
        points = np.concatenate(list(flesh.values()))
        self._size = float(np.linalg.norm(np.ptp(points, axis=0)))
        self._count = len(points)
        self._middle = float(points[:, 0].mean())
        self.flesh |= {joint: self._origins[[joint]] for joint in tagged if joint not in flesh}
        self._below = defaultdict[int | None, list[int]](list)
        for joint in self.flesh:
            self._below[self.parent_of(joint)].append(joint)
        self._twins = self._find_twins()
        self._fingers: set[int] = set()
        for joint in (joint for top in self.children_of(None) for joint in self.tree_of(top)):
            self._fingers |= {joint} if self._is_finger(joint) else set()
        count = 0
        while count != (count := len(self.flesh)):
            for joint in sorted(
                self.flesh.keys() - tagged, key=lambda joint: (len(self.flesh[joint]), joint)
            ):
                if joint in self.flesh and self._is_slight(joint):
                    for merged in [joint, self.twin_of(joint)]:
                        self._merge(None if merged in tagged else merged)

    def parent_of(self, joint: int) -> int | None:
        return next((above for above in ancestors_of(joint, self._parents) if above in self.flesh), None)

    def children_of(self, joint: int | None) -> list[int]:
        return self._below[joint]

    def tree_of(self, joint: int) -> list[int]:
        """Parents first."""
        tree = [joint]
        for member in tree:
            tree += self._below[member]
        return tree

    def twin_of(self, joint: int) -> int | None:
        """The same joint on the model's other side."""
        twin = self._twins.get(joint)
        return twin if twin in self.flesh else None

    def _find_twins(self) -> dict[int, int]:
        joints = list(self.flesh)
        twins = {}
        places = self._origins[joints] - (self._middle, 0, 0)
        depths = np.array([len(ancestors_of(joint, self._parents)) for joint in joints])
        for joint, place, depth in zip(joints, places, depths, strict=True):
            # A rest pose may be in mid-stride, so the front-to-back distance counts for little.
            errors = np.linalg.norm((places - place * (-1, 1, 1)) * (1, 0.5, 0.25), axis=1)
            errors[(depths != depth) | (places[:, 0] * place[0] >= 0)] = np.inf
            if abs(place[0]) > _THINNEST * self._size and errors.min() < _MIRRORED * self._size:
                twins[joint] = joints[errors.argmin()]
        return twins

    def _merge(self, joint: int | None) -> None:
        if joint is not None and len(self.flesh) > 1:
            points = self.flesh.pop(joint)
            parent = self.parent_of(joint)
            self._below[parent].remove(joint)
            self._below[parent] += self._below.pop(joint, [])
            if parent is not None:
                self.flesh[parent] = np.concatenate([self.flesh[parent], points])

    def _is_slight(self, joint: int) -> bool:
        parent = self.parent_of(joint)
        children = self.children_of(joint)
        if len(self.flesh) == 1 or (children and parent is None):
            return False
        _, width, length = _extents(self.flesh[joint]) / self._size
        if len(self.flesh) > _MOST or length < _SHORTEST or width < _THINNEST or joint in self._fingers:
            return True
        if len(children) != 1:
            return False
        along = self._origins[children[0]] - self._origins[joint]
        link = float(np.linalg.norm(along))
        centred = self.flesh[joint] - self.flesh[joint].mean(axis=0)
        radius = np.median(np.linalg.norm(np.cross(centred, along), axis=1)) / (link or 1)
        short = link < min(_LINK * self._size, _extents(self._branch(joint))[2] / (1 + _LINK_RATIO))
        return bool(link <= _STUBBY * radius or (short and self._parents[joint] == parent))

    def _is_finger(self, joint: int) -> bool:
        """Part of a small branch, of several at the end of a limb."""
        parent = self.parent_of(joint)
        branch = self._branch(joint)
        small = _extents(branch)[2] < _FINGER * self._size and len(branch) < _FINGER_SHARE * self._count
        if parent is None or not small:
            return False
        return (
            len(self.children_of(parent)) > 1 and self.twin_of(parent) is not None
        ) or parent in self._fingers

    def _branch(self, joint: int) -> Doubles:
        return np.concatenate([self.flesh[below] for below in self.tree_of(joint)])


def _extents(points: Doubles) -> Doubles:
    """Along its principal axes, from the least to the most."""
    centred = points - points.mean(axis=0)
    extents: Doubles = np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1], axis=0)
    return extents
