"""Finds what touches what, and which models sleep and wake together. pybullet tells of neither."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ecs_gltf.physics.backend import SLEEP_DELAY, TIME_STEP, Pair, StepEvents, Touch
from ecs_gltf.physics.backends.bullet.client import Client
from ecs_gltf.physics.backends.bullet.model import Model

_Shapes = tuple[Pair, Pair]


class Islands:
    """The contact graph of the models, and their sleep timers."""

    def __init__(self) -> None:
        self.awake: dict[Model, float] = {}  # the dynamic ones, and for how long each has been slow enough
        self.speeds: dict[Model, float] = {}  # below which each may sleep
        self._near = defaultdict[Model, dict[_Shapes, Model]](dict)  # both ways
        self._touching: dict[_Shapes, Touch] = {}

    def remove(self, model: Model) -> None:
        self.awake.pop(model, None)
        self.speeds.pop(model, None)
        for shapes, other in self._near.pop(model, {}).items():
            del self._near[other][shapes]
            self._touching.pop(shapes, None)

    def around(self, models: Iterable[Model]) -> dict[Model, None]:
        """Return the dynamic models that touch any of `models`, directly or through each other."""
        found: dict[Model, None] = {}
        waiting = list(models)
        while waiting:
            for other in self._near[waiting.pop()].values():
                if other.dynamic and other not in found:
                    found[other] = None
                    waiting.append(other)
        return found

    def collect(
        self, client: Client, active: Collection[Model], models: Mapping[int, Model], events: StepEvents
    ) -> Mapping[tuple[int, ...], list[Any]]:
        """Update the `active` models' contacts, adding changes to `events`. `models` is by Bullet's id.

        Return Bullet's contact points, by the ids of their two models and then of their two links.
        """
        ids = {model.id for model in active}
        if 8 * len(ids) > len(self._touching):
            points = client.getContactPoints()
        else:  # Bullet would list those of all the sleepers too.
            points = [
                p for a in sorted(ids) for p in client.getContactPoints(a) if p[2] > a or p[2] not in ids
            ]
        by_links = defaultdict[tuple[int, ...], list[Any]](list)
        for point in points:
            if point[1] != point[2] and (point[1] in ids or point[2] in ids):
                by_links[point[1:5]].append(point)
        found = set()
        for (a, b, link_a, link_b), pair_points in by_links.items():
            model_a = models[a]
            model_b = models[b]
            if model_a.dynamic or model_b.dynamic:
                first = _shape_of(model_a, link_a)
                second = _shape_of(model_b, link_b)
                found.add(shapes := (min(first, second), max(first, second)))
                self._near[model_a][shapes] = model_b
                self._near[model_b][shapes] = model_a
                if shapes not in self._touching and (force := sum(point[9] for point in pair_points)) > 0:
                    at, normal = max(pair_points, key=lambda point: point[9])[6:8]
                    events.touches.append(Touch(first, second, at, normal, force * TIME_STEP))
                    self._touching[shapes] = events.touches[-1]
        for model in active:
            for shapes in [shapes for shapes in self._near[model] if shapes not in found]:
                del self._near[self._near[model].pop(shapes)][shapes]
                if touch := self._touching.pop(shapes, None):
                    events.partings.append(touch)
        return by_links

    def find_sleepers(self, moving: Iterable[Model]) -> list[Model]:
        """Advance the rest timers a step, and return the slow models whose islands touch nothing moving."""
        for model in self.awake:
            self.awake[model] = self.awake[model] + TIME_STEP if self._is_slow(model) else 0
        ready = [model for model, seconds in self.awake.items() if seconds >= SLEEP_DELAY]
        busy = [model for model, seconds in self.awake.items() if seconds < SLEEP_DELAY]
        kept_up = self.around([*busy, *moving]) if ready else {}
        return [model for model in ready if model not in kept_up]

    def _is_slow(self, model: Model) -> bool:
        speed = self.speeds[model]
        return speed > 0 and all(
            max(math.hypot(*velocity[:3]), math.hypot(*velocity[3:]) / 20) < speed
            for velocity in model.velocities()
        )


def _shape_of(model: Model, link: int) -> Pair:
    place, shapes = model.shapes[link]
    return model.tree.bodies[place].id, shapes[0].source
