"""`Rig`: clips, and the pose that they share."""

from collections.abc import Sequence

import numpy as np

from ecs_gltf.animation.packing import PackedClip, pack
from ecs_gltf.arrays import Floats
from ecs_gltf.asset.clip import Clip
from ecs_gltf.asset.model import ModelAsset
from ecs_gltf.asset.validation.numbers import in_range
from ecs_gltf.errors import NotFoundError, suggest


class Rig:
    """The part of a player that all instances of a prefab share.

    Only the nodes that some clip animates have slots in its pose: three each for position,
    rotation and scale, then one for every four morph weights.
    """

    def __init__(self, asset: ModelAsset) -> None:
        self.clips: Sequence[Clip] = asset.clips
        self.nodes = sorted({channel.node for clip in asset.clips for channel in clip.channels})
        self._source = asset.source
        self._indices = {
            clip.name: index for index, clip in reversed(list(enumerate(asset.clips))) if clip.name
        }
        self._packed: dict[int, PackedClip] = {}
        self._slots: dict[int, tuple[int, int]] = {}  # by node: its place in `nodes`, and its first slot
        rest: list[float] = []
        for place, index in enumerate(self.nodes):
            node = asset.nodes[index]
            self._slots[index] = place, len(rest) // 4
            weights = () if node.mesh is None else node.weights or asset.meshes[node.mesh].weights
            rest += [*node.position, 0, *node.rotation, *node.scale, 0, *weights, *[0] * (-len(weights) % 4)]
        self.rest: Floats = np.array(rest, np.float32).reshape(-1, 4)

    def index_of(self, clip: str | int) -> int:
        if isinstance(clip, str):
            if clip in self._indices:
                return self._indices[clip]
            names = [known.name for known in self.clips]
            hint = (
                suggest(clip, names) if any(names) else f"Its {len(names)} clips have only numbers, from 0."
            )
            raise NotFoundError(f"{self._source} has no clip {clip!r}. {hint}")
        if not in_range(clip, self.clips):
            raise NotFoundError(f"{self._source} has {len(self.clips)} clips, so no clip {clip!r}")
        return int(clip)

    def label_of(self, clip: Clip) -> str | int:
        """What `index_of` takes to find `clip`: its name if that will do."""
        named = self._indices.get(clip.name)
        return clip.name if named is not None and self.clips[named] is clip else self.clips.index(clip)

    def packed(self, index: int) -> PackedClip:
        """Packed when first played: a game uses a handful of a character's dozens of clips."""
        if index not in self._packed:
            self._packed[index] = pack(self.clips[index], self._slots)
        return self._packed[index]
