"""Which meshes are shown, and the box around them."""

from typing import NamedTuple

import numpy as np

from ecs_gltf.asset.model.bounds import Bounds
from ecs_gltf.kernels.render.draws import Frusta, measure_visible
from ecs_gltf.scene.storage.storage import Storage


class Extent(NamedTuple):
    shown: Bounds | None
    casters: Bounds | None  # of shadows
    subject: Bounds | None  # all but the ground, which is whatever is solid and casts no shadow


class VisibleMeshes:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self.sights = _room_for(0)

    def take(self) -> Extent:
        """Brings the tables up to date, and fills the first three of `sights`."""
        storage = self._storage
        meshes = self._storage.meshes
        storage.enter()
        meshes.refresh()
        records, bounds = meshes.records.columns
        if len(self.sights.shown) < len(records):
            self.sights = _room_for(len(records))
        boxes = np.empty((3, 2, 4), np.float32)
        parts = meshes.parts.columns
        looks = storage.appearances.columns
        measure_visible(
            records[: meshes.records.end], bounds, parts, looks, storage.transforms.links, self.sights, boxes
        )
        return Extent(*(Bounds(low, high) if low[0] <= high[0] else None for low, high in boxes[..., :3]))


def _room_for(count: int) -> Frusta:
    return Frusta(*(np.zeros(count, kind) for kind in ("?", "i4", "4f4", "i4", "4i4")))
