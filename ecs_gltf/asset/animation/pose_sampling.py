"""Samples a model's pose at many times of a clip, in float64, for baking."""

from itertools import pairwise

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS, Clip
from ecs_gltf.asset.animation.sampling import sample_channel
from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of


class Poses:
    """A clip's pose at each of K `times`, in seconds. Whatever the clip does not animate is at rest."""

    def __init__(self, asset: ModelAsset, clip: Clip, times: Doubles) -> None:
        self._asset = asset
        self.times = times
        self.parents = parents_of(asset.nodes)
        self._channels = {(c.node, c.target): c for c in clip.channels if c.target in TRANSFORM_WIDTHS}
        self._matrices: dict[int | None, Doubles] = {None: np.tile(np.eye(4), (len(times), 1, 1))}

    def local(self, node: int, target: str) -> Doubles:
        """Return a node's local "position", "rotation" or "scale", as `(K, 3)` or `(K, 4)`."""
        if channel := self._channels.get((node, target)):
            return sample_channel(channel, self.times)
        return np.tile(np.array(getattr(self._asset.nodes[node], target), np.float64), (len(self.times), 1))

    def matrices(self, node: int | None) -> Doubles:
        """Return the `(K, 4, 4)` matrices from a node's space to model space; for None, identities."""
        missing = []
        ancestor = node
        while ancestor is not None and ancestor not in self._matrices:
            missing.append(ancestor)
            ancestor = self.parents.get(ancestor)
        for uncached in reversed(missing):
            local = affine.compose(*(self.local(uncached, target) for target in TRANSFORM_WIDTHS))
            self._matrices[uncached] = self._matrices[self.parents.get(uncached)] @ local
        return self._matrices[node]


def subdivided(times: Doubles, parts: Array) -> Doubles:
    """Return `times` with each interval cut into as many equal pieces as its entry of `parts` says."""
    spans = (np.linspace(a, b, count, False) for (a, b), count in zip(pairwise(times), parts, strict=True))
    return np.concatenate([*spans, times[-1:]])


def rotations_in(matrices: Doubles) -> Doubles:
    """Return the `(..., 3, 3)` rotations of matrices, with scale removed but any mirroring kept."""
    left, _, right = np.linalg.svd(matrices[..., :3, :3])
    return np.asarray(left @ right)


def local_keys(matrices: Doubles, scale: Doubles) -> tuple[Doubles, Doubles]:
    """Return the `(K, 3)` positions and `(K, 4)` rotations of `(K, 4, 4)` local matrices of known scale."""
    signs = np.where(scale < 0, -1, 1)[..., None, :]
    return matrices[:, :3, 3], quat.from_matrix(rotations_in(matrices) * signs)
