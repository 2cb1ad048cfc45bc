"""Which meshes are shown, and the box around them."""

import numpy as np

from ecs_gltf.asset.bounds import Bounds
from ecs_gltf.kernels.draws import Sights, survey
from ecs_gltf.scene.storage import Storage


class Survey:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.sights = _room_for(0)

    def take(self) -> tuple[Bounds | None, Bounds | None]:
        """Fills the first three of `sights`. Returns boxes around all shown, and all that cast shadows."""
        storage, meshes = self._storage, self._storage.meshes
        storage.enter()
        meshes.refresh()
        records, bounds = meshes.records.columns
        if len(self.sights.shown) < len(records):
            self.sights = _room_for(len(records))
        boxes, parts, looks = (
            np.empty((2, 2, 4), np.float32),
            meshes.parts.columns,
            storage.appearances.columns,
        )
        survey(
            records[: meshes.records.end], bounds, parts, looks, storage.transforms.links, self.sights, boxes
        )
        shown, casters = (Bounds(low, high) if low[0] <= high[0] else None for low, high in boxes[..., :3])
        return shown, casters


def _room_for(count: int) -> Sights:
    return Sights(*(np.zeros(count, kind) for kind in ("?", "i4", "4f4", "i4", "4i4")))
