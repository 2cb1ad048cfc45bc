"""Turns the engine's touches into the events that a game hears."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import Pair, StepEvents, Vector
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.events import EventQueue

# Seconds that two colliders must be apart before their contact ends. A landing may rock or hop that
# long, and a body that is built anew must find its contacts again.
_GRACE = 0.2


@dataclass(frozen=True, eq=False)
class Contact:
    """An event: two colliders `began` to touch, or else ceased to.

    `a` is dynamic, and `normal` points at it from `b`. `impulse` (N·s) is how hard they met. When they part
    it is 0, and `point` and `normal` are as they met.
    """

    a: int
    b: int
    began: bool
    point: Doubles
    normal: Doubles
    impulse: float
    surface_a: str | None
    surface_b: str | None


@dataclass(eq=False, slots=True)
class _Touching:
    """A pair of colliders whose contact has begun and not yet ended."""

    a: Body
    b: Body
    contact: Contact
    count: int = 0  # of the pairs of their shapes that touch


class Contacts:
    """The pairs of colliders that touch, and the queue of their `Contact` events."""

    def __init__(self) -> None:
        self.events = EventQueue[Contact]()
        self._touching = defaultdict[Body, dict[Body, _Touching]](dict)  # both ways
        self._parted: dict[_Touching, float] = {}  # when each is to end
        self._clock = 0.0

    def is_touching(self, body: Body) -> bool:
        return any(touching.count for touching in self._touching.get(body, {}).values())

    def take(self, events: StepEvents, bodies: Mapping[int, Body]) -> None:
        """Record the touches and partings of a step. `bodies` is by row."""

        def collider_of(shape: Pair) -> Body:
            row, source = shape
            return bodies[row].welds[source - 1] if source else bodies[row]

        for first, second, point, normal, impulse in events.touches:
            self.touch(collider_of(first), collider_of(second), point, normal, impulse)
        for touch in events.partings:
            self.part(collider_of(touch.first), collider_of(touch.second))

    def touch(self, a: Body, b: Body, point: Vector, normal: Vector, impulse: float) -> None:
        """Note that two shapes have met. `normal` points at `a`."""
        if (touching := self._touching[a].get(b)) is None:
            towards = np.array(normal)
            if not a.dynamic:
                a, b, towards = b, a, -towards
            met = Contact(a.entity, b.entity, True, np.array(point), towards, impulse, a.surface, b.surface)
            touching = self._touching[a][b] = self._touching[b][a] = _Touching(a, b, met)
            self.events.send(met)
        touching.count += 1
        self._parted.pop(touching, None)

    def current(self) -> list[Contact]:
        """Return the contacts that have begun and not yet ended."""
        each = (touching for others in self._touching.values() for touching in others.values())
        return [touching.contact for touching in dict.fromkeys(each)]

    def expect(self, a: Body, b: Body, point: Vector, normal: Vector) -> None:
        """Note a contact that began in a saved game. It ends unless the engine soon finds it again."""
        met = Contact(a.entity, b.entity, True, np.array(point), np.array(normal), 0.0, a.surface, b.surface)
        touching = self._touching[a][b] = self._touching[b][a] = _Touching(a, b, met)
        self._parted[touching] = self._clock + _GRACE

    def part(self, a: Body, b: Body) -> None:
        if (touching := self._touching.get(a, {}).get(b)) and touching.count:
            touching.count -= 1
            if not touching.count:
                self._parted[touching] = self._clock + _GRACE

    def detach(self, bodies: Iterable[Body]) -> None:
        """Note that bodies have left the engine, which they may soon enter again."""
        for body in bodies:
            for touching in self._touching.get(body, {}).values():
                touching.count = 0
                self._parted.setdefault(touching, self._clock + _GRACE)

    def end(self, bodies: Iterable[Body]) -> None:
        """End the contacts of bodies that are gone, at the next `advance`."""
        for body in bodies:
            for other, touching in self._touching.pop(body, {}).items():
                del self._touching[other][body]
                self._parted[touching] = self._clock

    def advance(self, seconds: float) -> None:
        """Advance the clock, and end the contacts whose grace period is over."""
        self._clock += seconds
        for touching in [touching for touching, when in self._parted.items() if when <= self._clock]:
            del self._parted[touching]
            self._touching.get(touching.a, {}).pop(touching.b, None)
            self._touching.get(touching.b, {}).pop(touching.a, None)
            met = touching.contact
            self.events.send(
                Contact(met.a, met.b, False, met.point, met.normal, 0.0, met.surface_a, met.surface_b)
            )
