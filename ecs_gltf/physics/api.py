"""`world.physics`: what game code asks of the simulation."""

import math
from collections.abc import Callable, Iterable

import esper
import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Doubles
from ecs_gltf.errors import NotFoundError
from ecs_gltf.physics import motion
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.contacts import Contact
from ecs_gltf.physics.geometry import Probe, hit_on, nearest_first
from ecs_gltf.physics.hit import Hit
from ecs_gltf.physics.impulses import Blow
from ecs_gltf.physics.props import Props
from ecs_gltf.physics.ragdoll import Ragdoll
from ecs_gltf.physics.rays import Rays
from ecs_gltf.physics.simulation import Simulation
from ecs_gltf.physics.triggers import TriggerEvent
from ecs_gltf.scene.checked import positive
from ecs_gltf.scene.storage import Storage
from ecs_gltf.scene.values import as_number, as_rotation, as_vector

_FURTHEST = 1e5  # metres: engines lose precision on longer rays
_Entities = int | Iterable[int] | None
_Groups = str | Iterable[str] | None


class Physics:
    """All of it is in world space, and sees every spawn, despawn and move so far, with no step needed.

    An entity with no collider, such as an instance's root, stands for the bodies below it, or with
    none below, for the one above. Static and kinematic bodies do not respond to being pushed.
    Queries pass through triggers, and through the entities in `ignore` and all below them; with a
    `mask`, they see only the collision groups that it names.
    """

    __slots__ = ("_assemblies", "_engine", "_props", "_rays", "_simulation", "_storage")

    def __init__(
        self, storage: Storage, assemblies: Assemblies, simulation: Simulation, props: Props, engine: str
    ) -> None:
        self._storage, self._assemblies, self._simulation = storage, assemblies, simulation
        self._rays, self._props, self._engine = Rays(assemblies, simulation), props, engine

    @property
    def engine(self) -> str:
        """The name of the one in use: "bullet" or "rapier"."""
        return self._engine

    @property
    def max_awake_ragdolls(self) -> int:
        """Beyond this many, the calmest stop until there is room. The default suits the engine."""
        return self._simulation.sleep.budget

    @max_awake_ragdolls.setter
    def max_awake_ragdolls(self, count: int) -> None:
        self._simulation.sleep.budget = int(as_number(count, "max_awake_ragdolls", 1))

    @property
    def contacts(self) -> list[Contact]:
        """What began or ceased to touch in the last PHYSICS stage. They are kept from the first read on."""
        self._simulation.contacts.listening = True
        return list(self._simulation.contacts.events)

    @property
    def triggers(self) -> list[TriggerEvent]:
        """What entered or left a trigger in the last PHYSICS stage. They are kept from the first read on."""
        self._simulation.triggers.listening = True
        return list(self._simulation.triggers.events)

    def apply_impulse(self, entity: int, impulse: ArrayLike, point: ArrayLike | None = None) -> None:
        """Strikes a body with `impulse` (N·s), at `point` or at its centre of mass.

        Of several bodies, the one nearest `point` takes the blow, or else all gain the same velocity.
        """
        self._simulation.blows.append(self._blow(entity, as_vector(impulse, 3, "impulse"), point))

    def apply_force(self, entity: int, force: ArrayLike, point: ArrayLike | None = None) -> None:
        """As `apply_impulse`, with newtons that act for this frame, or in a FIXED system, for this step."""
        self._simulation.forces.append(self._blow(entity, as_vector(force, 3, "force"), point))

    def velocity(self, entity: int) -> Doubles:
        """Of the centre of mass, in m/s. Impulses count from the next step."""
        return motion.velocity_of(self._assemblies, self._prepared(entity))[:3]

    def angular_velocity(self, entity: int) -> Doubles:
        """An axis times radians a second. Of several bodies, it is the first one's."""
        return motion.velocity_of(self._assemblies, self._prepared(entity))[3:]

    def set_velocity(
        self, entity: int, linear: ArrayLike | None = None, angular: ArrayLike | None = None
    ) -> None:
        """Sets either or both at once, for a body and all that it is jointed to."""
        parts = (("linear", linear), ("angular", angular))
        given = [None if part is None else np.array(as_vector(part, 3, name)) for name, part in parts]
        motion.set_velocity(self._assemblies, self._prepared(entity), *given)

    def teleport(self, entity: int, position: ArrayLike, rotation: ArrayLike | None = None) -> None:
        """Puts an entity somewhere, with all below it at rest. A fallen body goes by `Ragdoll.position`.

        If it is the root of an instance that is one loose body, that goes back to its place below it.
        """
        place, turn = as_vector(position, 3, "position"), None if rotation is None else as_rotation(rotation)
        self._storage.enter()
        self._storage.row_of(entity)
        self._simulation.prepare()
        self._simulation.repose()
        self._props.recall(entity, turned=turn is not None)
        moved = motion.teleport(self._storage, self._assemblies, entity, np.array(place), turn)
        for waiting in (self._simulation.blows, self._simulation.forces):
            waiting[:] = [blow for blow in waiting if moved.isdisjoint(blow.bodies)]

    def raycast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        max_distance: float,
        *,
        ignore: _Entities = None,
        mask: _Groups = None,
    ) -> Hit | None:
        """The first collider along a ray, which does not hit a solid shape that it starts inside.

        `direction` may have any length but 0.
        """
        wanted = self._filter(ignore, mask)
        return self._rays.cast(*_path(origin, direction, max_distance), wanted)

    def spherecast(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        max_distance: float,
        radius: float,
        *,
        ignore: _Entities = None,
        mask: _Groups = None,
    ) -> Hit | None:
        """The first collider that a moving ball touches. `distance` is how far its centre has gone."""
        wanted, size, best = self._filter(ignore, mask), positive(radius, "radius"), None
        (start, unit, reach), geometry = _path(origin, direction, max_distance), self._assemblies.geometry
        self._simulation.prepare()
        for soonest, body in self._assemblies.table.along(start, unit, reach, size):
            if soonest > reach:
                break
            if wanted(body) and (hit := geometry.sweep(size, start, unit, reach, geometry.obstacle(body))):
                best, reach = hit, hit.distance
        return best

    def overlap(
        self, center: ArrayLike, radius: float, *, ignore: _Entities = None, mask: _Groups = None
    ) -> list[Hit]:
        """The nearest point of each collider that is within `radius` of a point, nearest first."""
        wanted, probe = self._filter(ignore, mask), Probe(positive(radius, "radius"))
        point, geometry, hits = np.array(as_vector(center, 3, "center")), self._assemblies.geometry, []
        self._simulation.prepare()
        for obstacle in geometry.around(point, probe.radius, wanted):
            if (gap := min(geometry.gaps(probe, point, obstacle), default=None)) and gap.distance <= 0:
                hits.append(hit_on(obstacle.body, gap, max(gap.distance + probe.radius, 0)))
        return nearest_first(hits)

    def _ground_ray(
        self, entity: int, mask: _Groups
    ) -> Callable[[Doubles, Doubles, float], tuple[float, Doubles] | None]:
        """Casts rays for a character's feet, which stand on no character and on nothing that it carries."""
        wanted = self._filter(entity, mask)

        def firm(body: Body) -> bool:
            return not (body.is_bone or body.walks or body.intangible) and wanted(body)

        def cast(start: Doubles, unit: Doubles, reach: float) -> tuple[float, Doubles] | None:
            hit = self._rays.cast(start, unit, reach, firm)
            return (hit.distance, hit.normal) if hit else None

        return cast

    def _filter(self, ignore: _Entities, mask: _Groups) -> Callable[[Body], bool]:
        self._storage.enter()
        table, bits = self._storage.transforms, self._assemblies.table.groups.mask(mask)
        tops = () if ignore is None else ignore if isinstance(ignore, Iterable) else [ignore]
        ignored = {
            entity for top in tops for entity in table.subtree(self._storage.row_of(top, despawned=True))
        }
        return lambda body: bool(body.groups & bits) and not body.see_through and body.entity not in ignored

    def _blow(self, entity: int, amount: list[float], point: ArrayLike | None) -> Blow:
        at = None if point is None else np.array(as_vector(point, 3, "point"))
        return Blow(self._bodies_for(entity), np.array(amount), at)

    def _prepared(self, entity: int) -> list[Body]:
        bodies = self._bodies_for(entity)
        self._simulation.prepare()
        return bodies

    def _bodies_for(self, entity: int) -> list[Body]:
        self._storage.enter()
        table, known = self._storage.transforms, self._assemblies.table.by_entity
        row = self._storage.row_of(entity, despawned=True)
        if entity in table.despawned:
            return []
        if entity in known and not esper.has_component(entity, Ragdoll):
            return [known[entity]]
        below = [known[other] for other in table.subtree(row) if other in known]
        above = [known[other] for other in table.entities_above(row) if other in known]
        if not below and not above:
            raise NotFoundError(
                f"{self._storage.describe(entity)} has no solid Collider, nor has anything above or below it"
            )
        return below or above[:1]


def _path(origin: ArrayLike, direction: ArrayLike, max_distance: float) -> tuple[Doubles, Doubles, float]:
    start, heading = np.array(as_vector(origin, 3, "origin")), as_vector(direction, 3, "direction")
    if not any(heading):
        raise ValueError("a ray's direction cannot be (0, 0, 0)")
    reach = as_number(min(max_distance, _FURTHEST), "max_distance", 0)
    return start, np.array(heading) / math.hypot(*heading), reach
