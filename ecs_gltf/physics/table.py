"""Keeps a `Body` for each entity with a `Collider`, and notes which need building."""

from collections.abc import Callable, Sequence

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Ints
from ecs_gltf.asset.physics import Collider, JointLimit, RigidBody
from ecs_gltf.kernels.bodies import BODY, NOTHING, STATE_VECTORS, TRAIL, VELOCITY, Bodies
from ecs_gltf.kernels.hierarchy import ROTATION
from ecs_gltf.kernels.proximity import along_ray, near_spheres
from ecs_gltf.kernels.tracking import catch_up
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.controller import CharacterController
from ecs_gltf.physics.fitting import fitted
from ecs_gltf.physics.groups import Groups
from ecs_gltf.physics.ragdoll import Ragdoll
from ecs_gltf.scene.esper_bridge import Components
from ecs_gltf.scene.instances import Instances
from ecs_gltf.scene.labels import Joint
from ecs_gltf.scene.pool import Pool
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.store import Store, among, rejecting

_STATIC, _KINEMATIC = RigidBody("static"), RigidBody("kinematic")


class BodyTable(Store):
    kinds = (Collider, RigidBody, JointLimit, CharacterController)

    def __init__(self, storage: Storage, instances: Instances, leaving: Callable[[Body], None]) -> None:
        """`leaving` is told of each body just before it is removed."""
        self._storage, self._instances, self._leaving = storage, instances, leaving
        self.pool = Pool(
            BODY, ("f4", (STATE_VECTORS, 4)), ("f4", (3, 4)), ("f4", (TRAIL, 3, 4)), ("i4", (2,))
        )
        self.by_entity: dict[int, Body] = {}
        self.by_row: dict[int, Body] = {}
        self.groups = Groups()
        # Entities that `World.attach` placed, until they get another parent, and whether each is solid.
        self.carried: dict[int, bool] = {}
        self.stale: dict[int, None] = {}  # entities at and below which bodies must be built anew

    @property
    def columns(self) -> Bodies:
        return Bodies(*self.pool.columns[:4])

    @property
    def found(self) -> Ints:
        """Room for a kernel to list every body."""
        return self.pool.columns[4]

    def read(self, rows: Array | Sequence[int], pair: int) -> Doubles:
        """A pair of `state` vectors as poses `(N, 7)`, or as velocities `(N, 6)`."""
        self._catch_up(rows)
        both = self.pool.columns[1][rows, pair : pair + 2].astype(np.float64)
        return np.hstack([both[:, 0, :3], both[:, 1, : 3 if pair == VELOCITY else 4]])

    def write(self, rows: Array | Sequence[int], pair: int, values: Doubles) -> None:
        self._catch_up(rows)
        state = self.pool.columns[1]
        state[rows, pair, :3], state[rows, pair + 1, : values.shape[1] - 3] = (values[:, :3], values[:, 3:])

    def _catch_up(self, rows: Array | Sequence[int]) -> None:
        if self.pool.data["behind"][rows].any():
            catch_up(self.columns, np.array(rows, np.int32), self._storage.transforms.nodes.world)

    def watch(self, body: Body, reach: float, writes: int = NOTHING, *, proxy: bool = False) -> None:
        """Has the kernels follow a body's node, starting from where it is now."""
        stamp = self._storage.transforms.nodes.stamp[body.node]
        roles = True, body.motion == "kinematic", body.simulated, False, proxy, proxy
        self.pool.data[body.row] = (stamp, body.node, reach, 0, 0, 0, 0, False, False, writes, 0, *roles)

    def near(self, wanted: Array, spheres: Array, dt: float = 0) -> Ints:
        """`(N, 2)` the row of each `wanted` body within `dt` of one of `(S, 4)` spheres, and which."""
        order, found = spheres[:, 0].argsort(kind="stable"), self.found
        arguments = self.columns, wanted[: self.pool.end].copy(), spheres[order].astype(np.float32), dt
        if (count := near_spheres(*arguments, found)) > len(found):
            near_spheres(*arguments, found := np.empty((count, 2), np.int32))
        return np.column_stack([found[:count, 0], order[found[:count, 1]]]).astype(np.int32)

    def along(
        self, start: Doubles, unit: Doubles, reach: float, radius: float = 0, *, parked: bool = False
    ) -> list[tuple[float, Body]]:
        """Those that a ball may touch on its way, each with the least distance that it could, in order."""
        ray, distances = np.zeros((2, 4), np.float32), np.empty(self.pool.end, np.float32)
        ray[:, :3] = start, unit
        count = along_ray(
            self.columns, self.pool.end, ray, float(reach), float(radius), parked, self.found, distances
        )
        found = sorted(zip(distances[:count].tolist(), self.found[:count, 0].tolist(), strict=True))
        return [(distance, self.by_row[row]) for distance, row in found]

    def update(self, entity: int, components: Components) -> None:
        collider, body = components.get(Collider), self.by_entity.get(entity)
        controller = components.get(CharacterController)
        if collider is None and body is None and controller is None:
            return
        rigid, limit = components.get(RigidBody, _STATIC), components.get(JointLimit)
        is_bone, see_through = Joint in components, False
        if controller:
            rigid, see_through = _KINEMATIC, collider is None and Ragdoll in components
            collider = controller._collider() if collider is None or collider.trigger else collider
        given = collider, rigid, limit, is_bone, see_through, bool(controller)
        if body and body.given == given:
            return
        self.stale[entity] = None
        if collider is None or collider.trigger:
            self.retire([entity])
            return
        with rejecting(entity, Collider if Collider in components else CharacterController):
            collider = fitted(self._storage, entity, collider)
            groups, mask = self.groups.of(collider, is_bone or bool(controller), rigid.motion == "dynamic")
        if body is None:
            node, row = self._storage.transforms.rows[entity], self.pool.allocate()
            self.pool.columns[1][row] = 0
            rest = self._rest_rotation(entity, is_bone)
            body = Body(entity, node, row, given, collider, rigid, limit, is_bone, rest)
            self.by_entity[entity] = self.by_row[row] = body
        elif body.limit is None and not body.is_bone:
            body.rest_rotation = self._rest_rotation(entity, is_bone)
        body.given, body.collider, body.rigid = given, collider, rigid
        body.limit, body.is_bone, body.see_through = limit, is_bone, see_through
        body.groups, body.mask, body.walks = groups, mask, bool(controller)

    def _rest_rotation(self, entity: int, is_bone: bool) -> Doubles:
        """A spawned bone's is the file's, even in mid-clip. Anything else rests as it is now."""
        table = self._storage.transforms
        rest = self._instances.rest_of(entity) if is_bone else None
        return np.array((table.local[table.rows[entity]] if rest is None else rest)[ROTATION], np.float64)

    def reparented(self, entity: int) -> None:
        self.carried.pop(entity, None)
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
        for table in (self.carried, self.stale):
            for entity in among(table, entities):
                del table[entity]
