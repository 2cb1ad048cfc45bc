"""The TRANSFORM stage."""

import esper

from ecs_gltf.scene.storage import Storage


class TransformSystem(esper.Processor):
    """Propagates local transforms to world transforms, for what has moved."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def process(self, dt: float) -> None:
        self._storage.sync()
        self._storage.transforms.propagate()
