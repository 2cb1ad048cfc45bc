"""Keeps a `Body` for each entity with a `Collider`, and notes which need building."""

from collections.abc import Callable, Sequence

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.asset.physics import Collider, JointLimit, RigidBody
from ecs_gltf.kernels.bodies import BODY, NOTHING, STATE_VECTORS, VELOCITY, Bodies
from ecs_gltf.kernels.hierarchy import ROTATION
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.fitting import fitted
from ecs_gltf.scene.esper_bridge import Components
from ecs_gltf.scene.instances import Instances
from ecs_gltf.scene.labels import Joint
from ecs_gltf.scene.pool import Pool
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.store import Store, rejecting

_STATIC = RigidBody("static")


class BodyTable(Store):
    kinds = (Collider, RigidBody, JointLimit)

    def __init__(self, storage: Storage, instances: Instances, leaving: Callable[[Body], None]) -> None:
        """`leaving` is told of each body just before it is removed."""
        self._storage, self._instances, self._leaving = storage, instances, leaving
        self.pool = Pool(BODY, ("f4", (STATE_VECTORS, 4)), ("i4", (2,)))
        self.by_entity: dict[int, Body] = {}
        self.by_row: dict[int, Body] = {}
        self.stale: dict[int, None] = {}  # entities at and below which bodies must be built anew

    @property
    def columns(self) -> Bodies:
        return Bodies(*self.pool.columns[:2])

    @property
    def found(self) -> Ints:
        """Room for a kernel to list every body."""
        return self.pool.columns[2]

    def read(self, rows: Array | Sequence[int], pair: int) -> Doubles:
        """A pair of `state` vectors as poses `(N, 7)`, or as velocities `(N, 6)`."""
        both = self.pool.columns[1][rows, pair : pair + 2].astype(np.float64)
        return np.hstack([both[:, 0, :3], both[:, 1, : 3 if pair == VELOCITY else 4]])

    def write(self, rows: Array | Sequence[int], pair: int, values: Doubles) -> None:
        state = self.pool.columns[1]
        state[rows, pair, :3], state[rows, pair + 1, : values.shape[1] - 3] = (values[:, :3], values[:, 3:])

    def watch(self, body: Body, reach: float, writes: int = NOTHING, *, proxy: bool = False) -> None:
        """Has the kernels follow a body's node, starting from where it is now."""
        stamp, kinematic = self._storage.transforms.nodes.stamp[body.node], body.motion == "kinematic"
        self.pool.data[body.row] = (stamp, body.node, reach, writes, 0, True, kinematic, False, proxy, proxy)

    def update(self, entity: int, components: Components) -> None:
        collider, body = components.get(Collider), self.by_entity.get(entity)
        if collider is None and body is None:
            return
        rigid, limit = components.get(RigidBody, _STATIC), components.get(JointLimit)
        is_bone = Joint in components
        given = collider, rigid, limit, is_bone
        if body and body.given == given:
            return
        self.stale[entity] = None
        if collider is None or collider.trigger:
            self.retire([entity])
            return
        with rejecting(entity, Collider):
            collider = fitted(self._storage, entity, collider)
        if body is None:
            node, row = self._storage.transforms.rows[entity], self.pool.allocate()
            self.pool.columns[1][row] = 0
            rest = self._rest_rotation(entity, is_bone)
            body = Body(entity, node, row, given, collider, rigid, limit, is_bone, rest)
            self.by_entity[entity] = self.by_row[row] = body
            return
        if body.limit is None and not body.is_bone:
            body.rest_rotation = self._rest_rotation(entity, is_bone)
        body.given, body.collider, body.rigid = given, collider, rigid
        body.limit, body.is_bone = limit, is_bone

    def _rest_rotation(self, entity: int, is_bone: bool) -> Doubles:
        """A spawned bone's is the file's, even in mid-clip. Anything else rests as it is now."""
        table = self._storage.transforms
        rest = self._instances.rest_of(entity) if is_bone else None
        return np.array((table.local[table.rows[entity]] if rest is None else rest)[ROTATION], np.float64)

    def reparented(self, entity: int) -> None:
        if self.by_entity:
            self.stale[entity] = None
        if body := self.by_entity.get(entity):
            body.rest_rotation = self._rest_rotation(entity, is_bone=False)

    def retire(self, entities: Sequence[int]) -> None:
        if not self.by_entity:
            return
        for entity in entities:
            if body := self.by_entity.get(entity):
                self._leaving(body)
                self.pool.data[body.row] = 0
                self.pool.free(body.row)
                del self.by_entity[entity], self.by_row[body.row]

    def release(self, entities: Sequence[int]) -> None:
        if self.stale:
            for entity in entities:
                self.stale.pop(entity, None)
