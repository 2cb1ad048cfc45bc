"""The table behind every `Mesh`: its skin, morph weights and posed bounds."""

from collections.abc import Sequence
from copy import copy
from functools import partial

import numpy as np

from ecs_gltf.arrays import Floats
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.kernels.scene.bounds import MESH, Meshes, update_bounds
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.mesh.joint_bounds import joint_bounds_of
from ecs_gltf.scene.mesh.primitive_table import PrimitiveTable
from ecs_gltf.scene.mesh.skin import Skin, SkinTable
from ecs_gltf.scene.storage.backlog import Backlog
from ecs_gltf.scene.storage.esper_bridge import Components, substitute
from ecs_gltf.scene.storage.handle import GONE
from ecs_gltf.scene.storage.pool import VEC4, Pool, SharedPool
from ecs_gltf.scene.storage.store import Store, keys_in, rejecting
from ecs_gltf.scene.transform.table import TransformTable

_BOX = np.dtype((np.float32, (2, 4)))


def _weight_rows(count: int) -> int:
    """Return the number of four-wide rows that hold `count` morph weights."""
    return -(-count // 4)


class MeshTable(Store):
    """The store behind every `Mesh` and `Skin`, with one record for each entity that has a mesh."""

    kinds = (Mesh, Skin)

    def __init__(self, transforms: TransformTable, backlog: Backlog) -> None:
        self._backlog = backlog
        self._transforms = transforms
        self.skin_table = SkinTable(transforms, backlog)
        self.parts = PrimitiveTable()
        self.meshes: dict[int, Mesh] = {}  # by entity
        self.skins: dict[int, Skin] = {}
        self.records = Pool(MESH, _BOX)
        self.weights = Pool(VEC4)
        self._boxes = SharedPool(_BOX, "i4")
        self._reach = SharedPool(VEC4)
        self.pending = False  # whether any mesh may be stale
        self._seen = 0  # `transforms.recomputed` at the last refresh

    @property
    def columns(self) -> Meshes:
        records, bounds = self.records.columns
        boxes, box_joints = self._boxes.columns
        return Meshes(records, bounds, boxes, box_joints, self.weights.data, self._reach.data)

    def update(self, entity: int, components: Components) -> None:
        mesh = components.get(Mesh)
        skin = components.get(Skin)
        if mesh is self.meshes.get(entity) and skin is self.skins.get(entity):
            return
        if mesh and skin and mesh.data.joint_count > len(skin.joints):
            with rejecting(entity, Mesh if skin is self.skins.get(entity) else Skin):
                raise ValueError(
                    f"the Mesh of entity {entity} needs {mesh.data.joint_count} joints, "
                    f"but its Skin has {len(skin.joints)}"
                )
        skin_row = NONE
        if skin:  # Acquire before releasing the old skin, which may be the same object.
            with rejecting(entity, Skin):
                skin_row = self.skin_table.acquire(skin, entity)
        self._remove(entity)
        if skin:
            self.skins[entity] = skin
        if mesh and mesh._table is not None:
            # One Mesh given to several entities: each needs its own weights and bounds.
            mesh = substitute(components, Mesh(mesh.data) if mesh._table is GONE else copy(mesh))
        if mesh:
            self._add(entity, mesh, skin_row)

    def _add(self, entity: int, mesh: Mesh, skin_row: int) -> None:
        data = mesh.data
        node = self._transforms.rows[entity]
        boxes = joint_bounds_of(data)
        row = self.records.allocate()
        self.records.data[row] = (
            -1,  # stamp
            node,
            skin_row,
            self._boxes.acquire(data, lambda: (boxes.boxes, boxes.box_joints)),
            self.weights.allocate(_weight_rows(data.target_count)),
            self._reach.acquire(data, lambda: (boxes.reach,)),
            self.parts.acquire(data),
            len(data._levels),
            len(boxes.boxes),
            data.target_count,
            True,  # stale
            True,  # live
            True,  # visible
        )
        if data.target_count:
            self.set_weights(row, mesh._detached_weights)
        mesh._table = self
        mesh._row = row
        self.meshes[entity] = mesh
        self._transforms.nodes.mesh[node] = row
        self._transforms.nodes.unsettled[node] = True
        self.pending = True

    def _remove(self, entity: int) -> None:
        if skin := self.skins.pop(entity, None):
            self.skin_table.release(skin, despawned=False)
        if mesh := self.meshes.get(entity):
            mesh._detached_weights = mesh.weights.tolist()
            self._switch_off([entity])
            self._free(mesh._row, mesh._data)
            self.meshes.pop(entity)._table = None

    def _switch_off(self, entities: list[int]) -> None:
        rows = [self.meshes[entity]._row for entity in entities]
        self.records.data["live"][rows] = self.records.data["visible"][rows] = False
        self._transforms.nodes.mesh[[*map(self._transforms.rows.__getitem__, entities)]] = NONE

    def _free(self, row: int, data: MeshData) -> None:
        if data.target_count:
            self.weights.free(self.records.data["weights"].item(row), _weight_rows(data.target_count))
        self._boxes.release(data)
        self._reach.release(data)
        self.parts.release(data)
        self.records.free(row)

    def retire(self, entities: Sequence[int]) -> None:
        if rows := [self.meshes[entity]._row for entity in keys_in(self.meshes, entities)]:
            self.records.data["visible"][rows] = False

    def release(self, entities: Sequence[int]) -> None:
        self._switch_off(shown := keys_in(self.meshes, entities))
        for mesh in map(self.meshes.pop, shown):
            mesh._table = GONE
            self._backlog.add(partial(self._free, mesh._row, mesh._data))
        for skin in map(self.skins.pop, keys_in(self.skins, entities)):
            self.skin_table.release(skin, despawned=True)

    def refresh(self) -> None:
        """Bring world matrices, joint matrices and bounds up to date."""
        transforms = self._transforms
        self.skin_table.refresh()
        if self.meshes and (self.pending or self._seen != transforms.recomputed):
            args = self.columns, self.skin_table.columns, transforms.nodes
            transforms.thread_pool.share(
                update_bounds, args, transforms.end, transforms.recomputed - self._seen
            )
        self.pending = False
        self._seen = transforms.recomputed

    def bounds_of(self, row: int) -> Floats:
        """Refresh, and return a `(2, 3)` view of the min and max corners of a mesh's world-space box."""
        self.refresh()
        return self.records.columns[1][row, :, :3]

    def weights_of(self, row: int) -> Floats:
        """Return a view of one mesh's morph weights."""
        record = self.records.data[row]
        return self.weights.data[record["weights"] :].reshape(-1)[: record["weight_count"]]

    def set_weights(self, row: int, weights: Sequence[float]) -> None:
        self.weights_of(row)[:] = weights
        self.records.data["stale"][row] = True
        self.pending = True
