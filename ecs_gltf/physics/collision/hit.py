"""`Hit` and `Hits`: what a query found."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.spatial.rays import BODY, DISTANCE, ENTITY, NORMAL, POINT
from ecs_gltf.physics.body import Body


@dataclass(frozen=True, eq=False)
class Hit:
    """Where a query met a collider, in world space. `surface` is the collider's tag, if it has one."""

    entity: int
    point: Doubles
    normal: Doubles
    distance: float
    surface: str | None


class Hits:
    """What `raycast_many` found, as arrays with a row for each ray. `hits[index]` is a `Hit`, or None."""

    def __init__(self, rows: Doubles, bodies: Mapping[int, Body]) -> None:
        self._rows = rows
        self._bodies = bodies

    @property
    def hit(self) -> Array:
        """Whether each ray met anything."""
        return np.not_equal(self._rows[:, ENTITY], NONE)

    @property
    def entity(self) -> Array:
        """The entity that each ray met, or -1."""
        return self._rows[:, ENTITY].astype(np.int64)

    @property
    def point(self) -> Doubles:
        """The `(N, 3)` points that were met, with zeros for a miss."""
        return self._rows[:, POINT : POINT + 3]

    @property
    def normal(self) -> Doubles:
        """The `(N, 3)` normals there, with zeros for a miss."""
        return self._rows[:, NORMAL : NORMAL + 3]

    @property
    def distance(self) -> Doubles:
        """The metres that each ray went, which are infinite for a miss."""
        return self._rows[:, DISTANCE]

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<Hits of {self.hit.sum()} of {len(self)} rays>"

    def __getitem__(self, index: int) -> Hit | None:
        entity = int(self._rows[operator.index(index), ENTITY])
        if entity == NONE:
            return None
        body = self._bodies.get(int(self._rows[index, BODY]))
        surface = body.surface if body and body.entity == entity else None
        return Hit(entity, self.point[index], self.normal[index], self.distance.item(index), surface)
