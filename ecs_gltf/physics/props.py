"""Lets the root of an instance that is one loose body stand for it, wherever that has rolled."""

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.hierarchy import POSITION, ROTATION, SCALE
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.table import BodyTable
from ecs_gltf.scene.instances import Instances
from ecs_gltf.scene.storage import Storage


class Props:
    def __init__(self, storage: Storage, instances: Instances, table: BodyTable) -> None:
        self._transforms, self._instances, self._table = storage.transforms, instances, table

    def recall(self, root: int, *, turned: bool, grip: int | None = None) -> None:
        """Brings the body back to its place below the root, unless a `grip` went along with it."""
        table, body = self._transforms, self._lone_body(root)
        if body is None or grip in table.subtree(body.node):
            return
        if (rest := self._instances.rest_of(body.entity)) is None:
            return
        local = table.local[body.node]
        table.touch(body.node)  # First, or `world_of` would not see what follows.
        local[POSITION] = rest[POSITION]
        if turned:
            size = self._size(body)
            local[ROTATION] = rest[ROTATION]
            # Below an uneven scale, a turn alone would change its size.
            now = self._size(body)
            local[SCALE, :3] *= np.divide(size, now, out=np.ones(3), where=now > 0)

    def _size(self, body: Body) -> Doubles:
        size: Doubles = np.linalg.norm(self._transforms.world_of(body.node)[:3, :3].astype(float), axis=0)
        return size

    def _lone_body(self, root: int) -> Body | None:
        """The instance's own dynamic body that any others are below. A level has none."""
        if not self._instances.is_root(root):
            return None
        table, known = self._transforms, self._table.by_entity
        bodies = [entity for entity in table.subtree(table.rows[root]) if entity in known]
        if not bodies or bodies[0] not in self._instances.entities_of(root)[1:]:
            return None
        top = known[bodies[0]]
        loose = top.rigid.motion == "dynamic" and not top.limit and not top.is_bone
        return top if loose and set(bodies) <= set(table.subtree(top.node)) else None
