"""Keeps animated bones out of the engine until a dynamic body or a ray comes near them.

In the engine, each bone costs a millisecond to add and several calls in every frame. *Parked*, it
is only a row that kernels keep up to date.
"""

from collections.abc import Iterator

import numpy as np

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.kernels.proximity import along_ray, near_spheres
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.body import Body

_LINGER = 1.0  # seconds: a swinging limb is wanted again soon


class Proxies:
    def __init__(self, assemblies: Assemblies) -> None:
        self._assemblies, self._table = assemblies, assemblies.table
        self._clock = 0.0
        self._wanted: dict[Body, float] = {}  # when each that is in the engine last was

    def age(self, dt: float) -> None:
        """Parks those that nothing has come near for a while."""
        self._clock += dt
        for body in [body for body, when in self._wanted.items() if self._clock - when > _LINGER]:
            del self._wanted[body]
            self._assemblies.park(body)

    def wake_near(self, spheres: Array, dt: float) -> list[int]:
        """Adds those that may meet one of `(N, 4)` spheres within `dt`, and returns their rows."""
        table, ordered = self._table, spheres[spheres[:, 0].argsort()].astype(np.float32)
        count = near_spheres(table.columns, table.pool.end, ordered, dt, table.found)
        return [row for row in table.found[:count, 0].tolist() if self.wake(table.by_row[row])]

    def along(self, start: Doubles, direction: Doubles) -> Iterator[tuple[float, Body]]:
        """The parked ones that a ray may hit, each with the least distance that it could, in order."""
        table, ray = self._table, np.zeros((2, 4), np.float32)
        ray[:, :3] = start, direction
        distances = np.empty(table.pool.end, np.float32)
        count = along_ray(table.columns, table.pool.end, ray, table.found, distances)
        found = sorted(zip(distances[:count].tolist(), table.found[:count, 0].tolist(), strict=True))
        return ((distance, table.by_row[row]) for distance, row in found)

    def wake(self, body: Body) -> bool:
        """Whether it had to be added."""
        self._wanted[body] = self._clock
        if body.assembly:
            return False
        self._assemblies.unpark(body)
        return True
