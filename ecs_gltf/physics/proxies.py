"""Keeps animated bones out of the engine until a dynamic body or a ray comes near them.

In the engine, each bone costs a millisecond to add and several calls in every frame. *Parked*, it
is only a row that kernels keep up to date.
"""

from ecs_gltf.arrays import Array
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
        table = self._table
        rows = dict.fromkeys(table.near(table.pool.data["proxy"], spheres, dt)[:, 0].tolist())
        return [row for row in rows if self.wake(table.by_row[row])]

    def wake(self, body: Body) -> bool:
        """Whether it had to be added."""
        self._wanted[body] = self._clock
        if body.assembly:
            return False
        self._assemblies.unpark(body)
        return True
