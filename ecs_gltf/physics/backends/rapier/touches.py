"""Finds, among the pairs that Rapier says are near, those that really press on each other."""

from collections.abc import Collection, Iterator

import rapier3d as rapier

from ecs_gltf.physics.backend import Pair, StepEvents, Touch
from ecs_gltf.physics.backends.rapier.scene import Scene

_Colliders = tuple[rapier.ColliderHandle, rapier.ColliderHandle]


class Touches:
    """Turns Rapier's collision events into the touches and partings of `StepEvents`."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.owners: dict[rapier.ColliderHandle, Pair] = {}  # each collider's body and source
        self.groups: dict[int, int] = {}  # by body: the first of those that constraints connect it to
        self._near: dict[_Colliders, Pair] = {}  # that have not touched yet, with their bodies
        self._touching: dict[_Colliders, Touch] = {}
        self._ended: list[Touch] = []

    def forget(self, bodies: Collection[int]) -> None:
        """End the touches of bodies that are about to get new colliders."""
        for pair, touch in list(self._touching.items()):
            if touch.first[0] in bodies or touch.second[0] in bodies:
                self._ended.append(self._touching.pop(pair))

    def drop(self, bodies: Collection[int]) -> None:
        """Discard the pending partings of bodies that have been removed."""
        self._ended = [touch for touch in self._ended if {touch.first[0], touch.second[0]}.isdisjoint(bodies)]

    @property
    def touching(self) -> Collection[Touch]:
        """The contacts that have not ended, as they began."""
        return self._touching.values()

    def pairs(self) -> Iterator[Pair]:
        """Yield the pairs of bodies that touch or are about to."""
        yield from (
            (self.owners[a][0], self.owners[b][0])
            for a, b in (*self._near, *self._touching)
            if a in self.owners and b in self.owners
        )

    def collect(self, events: StepEvents, awake: Collection[int]) -> None:
        """Add the touches and partings of the last step to `events`."""
        events.partings += self._ended
        self._ended = []
        owners = self.owners
        groups = self.groups
        near = self._near
        for event in self._scene.collector.drain_collision_events():
            first, second = pair = event.collider1, event.collider2
            if not event.started:
                # The event of a removal may name the two the other way round.
                touch = self._touching.pop(pair, None) or self._touching.pop((second, first), None)
                if touch and first in owners and second in owners:
                    events.partings.append(touch)
                elif near.pop(pair, None) is None:
                    near.pop((second, first), None)
            elif groups[a := owners[first][0]] != groups[b := owners[second][0]]:
                near[pair] = a, b
        contact_of = self._scene.world.narrow_phase.contact_pair
        for pair in [pair for pair, (a, b) in near.items() if a in awake or b in awake]:
            if (contact := contact_of(*pair)) and (impulse := contact.total_impulse_magnitude()):
                del near[pair]
                self._touching[pair] = touch = self._describe(contact, impulse)
                events.touches.append(touch)

    def _describe(self, contact: rapier.ContactPair, impulse: float) -> Touch:
        hardest = -1.0
        for manifold in contact.manifolds:
            for point in manifold.points:
                if point.impulse > hardest:
                    hardest = point.impulse
                    best = manifold, point
        manifold, point = best
        at = self._scene.world.colliders[contact.collider2].position.transform_point(point.local_p2)
        owners = self.owners[contact.collider1], self.owners[contact.collider2]
        return Touch(*owners, at.to_tuple(), (-manifold.data.normal).to_tuple(), impulse)
