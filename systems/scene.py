"""The scene feature: instances and tags, and the TRANSFORM and SKINNING stages."""

import esper

from ecs_gltf.scene.prefab.instances import Instances
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.tag_table import TagTable
from ecs_gltf.scene.transform.bulk import Transforms
from ecs_gltf.scene.transform.pose import PoseBuffer
from ecs_gltf.systems.registry import Registry
from ecs_gltf.systems.schedule import Stage


def install(registry: Registry) -> None:
    storage = registry.storage
    registry.add(Instances(storage))
    registry.add(TagTable(storage))
    registry.add(Transforms(storage))
    registry.add_hooks(registry.add(PoseBuffer(storage.transforms)))
    registry.add_system(TransformSystem(storage), Stage.TRANSFORM)
    registry.add_system(SkinningSystem(storage), Stage.SKINNING)


class TransformSystem(esper.Processor):
    """The system that propagates changed local transforms to world transforms."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def process(self, dt: float) -> None:
        self._storage.sync()
        self._storage.transforms.propagate()


class SkinningSystem(esper.Processor):
    """The system that updates joint matrices, once per skin, and mesh bounds, for whatever has moved."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def process(self, dt: float) -> None:
        self._storage.sync()
        self._storage.meshes.refresh()
