"""Tells when bodies begin and cease to touch."""

from dataclasses import dataclass, replace

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.assemblies import Assemblies
from ecs_gltf.physics.backend import Touch
from ecs_gltf.physics.body import Body

_PARTED = 0.01  # metres. A contact begins at 0, so a body at rest does not flicker.


@dataclass(frozen=True, eq=False)
class Contact:
    """Two colliders `began` to touch, or else ceased to. `a` is dynamic, and `normal` points at it from `b`.

    `impulse` (N·s) is how hard they met. When they part it is 0, and `point` and `normal` are as they met.
    """

    a: int
    b: int
    began: bool
    point: Doubles
    normal: Doubles
    impulse: float
    surface_a: str | None
    surface_b: str | None


class Contacts:
    def __init__(self, assemblies: Assemblies) -> None:
        self._assemblies = assemblies
        self.listening = False  # Asking the engine costs about a tenth of a step.
        self.events: list[Contact] = []
        self._touching: dict[frozenset[Body], Contact] = {}

    def begin_frame(self) -> None:
        if self.events:
            self.events = []

    def after_step(self) -> None:
        assemblies = self._assemblies
        if not self.listening or not (assemblies.dynamic or self._touching):
            return
        near: dict[frozenset[Body], list[tuple[Body, Body, Touch]]] = {}
        for touch in assemblies.backend.touches() if assemblies.dynamic else ():
            a, b = (assemblies.by_id[assembly].bodies[link] for assembly, link in touch[:2])
            if a and b and (touch.distance < _PARTED or touch.impulse > 0):
                near.setdefault(frozenset((a, b)), []).append((a, b, touch))
        for pair in [pair for pair in self._touching if pair not in near and not self._resting(pair)]:
            self.events.append(replace(self._touching.pop(pair), began=False, impulse=0.0))
        for pair, points in near.items():
            if pair not in self._touching and (impulse := sum(touch.impulse for *_, touch in points)) > 0:
                a, b, touch = max(points, key=lambda point: point[2].impulse)
                point, normal = np.array(touch.point), np.array(touch.normal)
                if not a.simulated or a.sleeper:
                    a, b, normal = b, a, -normal
                contact = Contact(
                    a.entity, b.entity, True, point, normal, impulse, a.collider.surface, b.collider.surface
                )
                self.events.append(self._touching.setdefault(pair, contact))

    def _resting(self, pair: frozenset[Body]) -> bool:
        """A sleeper still touches what it lies on, though the engine no longer says so."""
        known = self._assemblies.table.by_entity
        unmoved = all(
            known.get(body.entity) is body and (body.sleeper or not body.simulated) for body in pair
        )
        return unmoved and any(body.sleeper for body in pair)
