"""`world.physics`: what game code asks of the simulation."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.errors import NotFoundError
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.impulses import Blow
from ecs_gltf.physics.rays import Hit, Rays
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.values import as_number, as_vector

_FURTHEST = 1e5  # metres: engines lose precision on longer rays


class Physics:
    """Impulses and queries. Both see every spawn, despawn and move so far, with no step needed."""

    def __init__(self, storage: Storage, assemblies: Assemblies, simulation: Simulation) -> None:
        self._storage, self._assemblies, self._simulation = storage, assemblies, simulation
        self._rays = Rays(assemblies, simulation)

    def apply_impulse(self, entity: int, impulse: ArrayLike, point: ArrayLike | None = None) -> None:
        """Strikes a body with `impulse` (N·s), at `point` or at its centre of mass, in world space.

        An entity with no collider, such as an instance's root, stands for the bodies below it:
        the one nearest `point` takes the blow, or else all gain the same velocity. With none below,
        it stands for the one above. Static and kinematic bodies do not respond.
        """
        self._storage.enter()
        blow = np.array(as_vector(impulse, 3, "impulse"))
        at = None if point is None else np.array(as_vector(point, 3, "point"))
        self._simulation.blows.append(Blow(self._bodies_for(entity), blow, at))

    def _bodies_for(self, entity: int) -> list[Body]:
        table, known = self._storage.transforms, self._assemblies.table.by_entity
        row = self._storage.row_of(entity, despawned=True)
        if entity in known or entity in table.despawned:
            return [known[entity]] if entity in known else []
        below = [known[other] for other in table.subtree(row) if other in known]
        above = [
            known[table.entities[other]] for other in table.ancestors(row) if table.entities[other] in known
        ]
        if not below and not above:
            raise NotFoundError(
                f"{self._storage.describe(entity)} has no solid Collider, nor has anything above or below it"
            )
        return below or above[:1]

    def raycast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        max_distance: float,
        *,
        ignore: int | Iterable[int] | None = None,
    ) -> Hit | None:
        """The first collider along a ray, passing through the entities in `ignore` and all below them.

        `direction` may have any length but 0. A ray does not hit a solid shape that it starts inside.
        """
        self._storage.enter()
        start, heading = np.array(as_vector(origin, 3, "origin")), as_vector(direction, 3, "direction")
        if not any(heading):
            raise ValueError("a ray's direction cannot be (0, 0, 0)")
        reach = as_number(min(max_distance, _FURTHEST), "max_distance", 0)
        table = self._storage.transforms
        tops = () if ignore is None else ignore if isinstance(ignore, Iterable) else [ignore]
        ignored = {
            entity for top in tops for entity in table.subtree(self._storage.row_of(top, despawned=True))
        }
        return self._rays.cast(start, np.array(heading) / math.hypot(*heading), reach, ignored)
