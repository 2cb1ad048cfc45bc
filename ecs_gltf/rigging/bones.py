"""Chooses the joints that get a body. It goes by shape, and for a humanoid, by its limbs too."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.model.scene_graph import ancestors_of

_MAX_BONES = 20
# A negligible bone is merged into its parent. Lengths are fractions of the model's size.
_SHORTEST = 0.075
_THINNEST = 0.012
# A finger is one of several branches, shorter than this and with less than this share of the surface.
_FINGER_LENGTH = 0.15
_FINGER_SHARE = 0.03
# A link, such as a collarbone, is shorter than this, and this many times shorter than what it carries.
_LINK_LENGTH = 0.09
_LINK_RATIO = 3.5
_STUBBY = 1.2  # a link that is no longer than this many times its radius
_MIRROR_TOLERANCE = 0.03
_STRAIGHT = 1.05  # times the shortest way


class Bones:
    """The joints chosen to get a body. `vertices` has their points, with those of joints merged in."""

    def __init__(
        self,
        vertices: dict[int, Doubles],
        parents: dict[int, int],
        world: Doubles,
        tagged: Collection[int],
        limbs: Mapping[int, int | None],
    ) -> None:
        """`limbs` has a humanoid's upper and lower limb bones, each with the bone at its far end."""
        self._limbs = limbs
        self.vertices = dict(vertices)
        self._parents = parents
        self._origins = world[:, :3, 3]
        points = np.concatenate(list(vertices.values()))
        self._size = float(np.linalg.norm(np.ptp(points, axis=0)))
        self._count = len(points)
        self._middle = float(points[:, 0].mean())
        self.vertices |= {joint: self._origins[[joint]] for joint in tagged if joint not in vertices}
        self._children = defaultdict[int | None, list[int]](list)
        for joint in self.vertices:
            self._children[self.parent_of(joint)].append(joint)
        for joint in [joint for joint in self.vertices if joint not in tagged and self._is_twist(joint)]:
            self._merge(joint)
        self._twins = self._find_twins()
        self._fingers: set[int] = set()
        for top in self.children_of(None):
            for joint in self.tree_of(top):
                if self._is_finger(joint):
                    self._fingers.add(joint)
        count = 0
        while count != len(self.vertices):  # until a pass merges nothing
            count = len(self.vertices)
            for joint in sorted(
                self.vertices.keys() - tagged, key=lambda joint: (len(self.vertices[joint]), joint)
            ):
                if joint in self.vertices and self._is_negligible(joint):
                    for merged in [joint, self.twin_of(joint)]:
                        self._merge(None if merged in tagged else merged)

    def parent_of(self, joint: int) -> int | None:
        """Return a joint's nearest chosen ancestor."""
        return next((above for above in ancestors_of(joint, self._parents) if above in self.vertices), None)

    def children_of(self, joint: int | None) -> list[int]:
        """Return the chosen joints whose parent is `joint`, or for None, those with no parent."""
        return self._children[joint]

    def tree_of(self, joint: int) -> list[int]:
        """Return a joint and all the chosen joints below it, parents first."""
        tree = [joint]
        for member in tree:
            tree += self._children[member]
        return tree

    def twin_of(self, joint: int) -> int | None:
        """Return the joint that mirrors `joint` on the model's other side, if that is chosen."""
        twin = self._twins.get(joint)
        return twin if twin in self.vertices else None

    def _find_twins(self) -> dict[int, int]:
        joints = list(self.vertices)
        twins = {}
        places = self._origins[joints] - (self._middle, 0, 0)
        depths = np.array([len(ancestors_of(joint, self._parents)) for joint in joints])
        for joint, place, depth in zip(joints, places, depths, strict=True):
            # A rest pose may be in mid-stride, so the front-to-back distance counts for little.
            errors = np.linalg.norm((places - place * (-1, 1, 1)) * (1, 0.5, 0.25), axis=1)
            errors[(depths != depth) | (places[:, 0] * place[0] >= 0)] = np.inf
            if abs(place[0]) > _THINNEST * self._size and errors.min() < _MIRROR_TOLERANCE * self._size:
                twins[joint] = joints[errors.argmin()]
        return twins

    def _merge(self, joint: int | None) -> None:
        if joint is not None and len(self.vertices) > 1:
            points = self.vertices.pop(joint)
            parent = self.parent_of(joint)
            self._children[parent].remove(joint)
            self._children[parent] += self._children.pop(joint, [])
            if parent is not None:
                self.vertices[parent] = np.concatenate([self.vertices[parent], points])

    def _is_twist(self, joint: int) -> bool:
        """Return whether a joint lies along a limb's bone, whose skin it only shares."""
        limb = next((above for above in ancestors_of(joint, self._parents) if above in self._limbs), None)
        if limb not in self.vertices or joint in self._limbs or (end := self._limbs[limb]) is None:
            return False
        if end in (joint, *ancestors_of(joint, self._parents)):
            return False
        start, middle, stop = self._origins[[limb, joint, end]]
        return math.dist(start, middle) + math.dist(middle, stop) < _STRAIGHT * math.dist(start, stop)

    def _is_negligible(self, joint: int) -> bool:
        parent = self.parent_of(joint)
        children = self.children_of(joint)
        if len(self.vertices) == 1 or (children and parent is None):
            return False
        _, width, length = _extents(self.vertices[joint]) / self._size
        if (
            (len(self.vertices) > _MAX_BONES and joint not in self._limbs)
            or length < _SHORTEST
            or width < _THINNEST
            or joint in self._fingers
        ):
            return True
        if len(children) != 1:
            return False
        along = self._origins[children[0]] - self._origins[joint]
        link = float(np.linalg.norm(along))
        centred = self.vertices[joint] - self.vertices[joint].mean(axis=0)
        radius = np.median(np.linalg.norm(np.cross(centred, along), axis=1)) / (link or 1)
        short = link < min(_LINK_LENGTH * self._size, _extents(self._branch(joint))[2] / (1 + _LINK_RATIO))
        return bool(link <= _STUBBY * radius or (short and self._parents[joint] == parent))

    def _is_finger(self, joint: int) -> bool:
        """Return whether a joint is part of a small branch, one of several at the end of a limb."""
        parent = self.parent_of(joint)
        branch = self._branch(joint)
        small = (
            _extents(branch)[2] < _FINGER_LENGTH * self._size and len(branch) < _FINGER_SHARE * self._count
        )
        if parent is None or not small:
            return False
        return (
            len(self.children_of(parent)) > 1 and self.twin_of(parent) is not None
        ) or parent in self._fingers

    def _branch(self, joint: int) -> Doubles:
        return np.concatenate([self.vertices[below] for below in self.tree_of(joint)])


def _extents(points: Doubles) -> Doubles:
    """Return the size of a point cloud along its principal axes, from the least spread to the most."""
    centred = points - points.mean(axis=0)
    extents: Doubles = np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1], axis=0)
    return extents
