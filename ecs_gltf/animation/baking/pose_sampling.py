"""A model's nodes at many moments of a clip, in float64, for work that is done once."""

from itertools import pairwise

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.animation.clip import TRANSFORM_WIDTHS, Clip
from ecs_gltf.asset.animation.sampling import sample_channel
from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of


class Poses:
    """Every result has a row for each of `times`. What the clip leaves alone is at rest."""

    def __init__(self, asset: ModelAsset, clip: Clip, times: Doubles) -> None:
        self._asset = asset
        self.times = times
        self.parents = parents_of(asset.nodes)
        self._channels = {(c.node, c.target): c for c in clip.channels if c.target in TRANSFORM_WIDTHS}
        self._matrices: dict[int | None, Doubles] = {None: np.tile(np.eye(4), (len(times), 1, 1))}

    def local(self, node: int, target: str) -> Doubles:
        if channel := self._channels.get((node, target)):
            return sample_channel(channel, self.times)
        return np.tile(np.array(getattr(self._asset.nodes[node], target), np.float64), (len(self.times), 1))

    def matrices(self, node: int | None) -> Doubles:
        """From a node's space to the model's."""
        missing = []
        above = node
        while above is not None and above not in self._matrices:
            missing.append(above)
            above = self.parents.get(above)
        for each in reversed(missing):
            local = affine.compose(*(self.local(each, target) for target in TRANSFORM_WIDTHS))
            self._matrices[each] = self._matrices[self.parents.get(each)] @ local
        return self._matrices[node]


def subdivided(times: Doubles, parts: Array) -> Doubles:
    """With each gap between `times` cut into its number of equal `parts`."""
    spans = (np.linspace(a, b, count, False) for (a, b), count in zip(pairwise(times), parts, strict=True))
    return np.concatenate([*spans, times[-1:]])


def rotations_in(matrices: Doubles) -> Doubles:
    """`(..., 3, 3)` with the scale taken out. A mirror stays."""
    left, _, right = np.linalg.svd(matrices[..., :3, :3])
    return np.asarray(left @ right)


def local_keys(matrices: Doubles, scale: Doubles) -> tuple[Doubles, Doubles]:
    """The positions and rotations of `(K, 4, 4)` local matrices whose scale is known."""
    signs = np.where(scale < 0, -1, 1)[..., None, :]
    return matrices[:, :3, 3], quat.from_matrix(rotations_in(matrices) * signs)
