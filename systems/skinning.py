"""The SKINNING stage."""

import esper

from ecs_gltf.scene.storage import Storage


class SkinningSystem(esper.Processor):
    """Makes joint matrices, once per skin, and the bounds of meshes, for what has moved."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def process(self, dt: float) -> None:
        self._storage.sync()
        self._storage.meshes.refresh()
