"""The visibility of each mesh, and the boxes around the visible meshes."""

from typing import NamedTuple

import numpy as np

from ecs_gltf.asset.model.bounds import Bounds
from ecs_gltf.kernels.render.visibility import MeshVisibility, measure_visible
from ecs_gltf.scene.storage.storage import Storage


class VisibleBounds(NamedTuple):
    """World-space boxes around the visible meshes. A box is None if it would hold nothing."""

    shown: Bounds | None
    casters: Bounds | None  # the meshes that cast shadows
    subject: Bounds | None  # all but the ground, which is whatever is solid and casts no shadow


class VisibleMeshes:
    """The per-mesh buffers, `visibility`, and the pass that fills them."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.visibility = _allocate_buffers(0)

    def take(self) -> VisibleBounds:
        """Refresh the meshes, record each mesh's visibility, overrides and tint, and return the bounds."""
        storage = self._storage
        meshes = self._storage.meshes
        storage.enter()
        meshes.refresh()
        records, bounds = meshes.records.columns
        if len(self.visibility.shown) < len(records):
            self.visibility = _allocate_buffers(len(records))
        boxes = np.empty((3, 2, 4), np.float32)
        parts = meshes.parts.columns
        appearances = storage.appearances.columns
        measure_visible(
            records[: meshes.records.end],
            bounds,
            parts,
            appearances,
            storage.transforms.links,
            self.visibility,
            boxes,
        )
        return VisibleBounds(
            *(Bounds(low, high) if low[0] <= high[0] else None for low, high in boxes[..., :3])
        )


def _allocate_buffers(count: int) -> MeshVisibility:
    """Return zeroed visibility buffers for `count` meshes."""
    return MeshVisibility(*(np.zeros(count, kind) for kind in ("?", "i4", "4f4", "i4")))
