"""Mannequins that walk to and fro, fall, and start again."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import esper
import numpy as np

import ecs_gltf as eg

_PACE = 1.2  # m/s, which the Walk clip's stride suits
_TURNING = 4.0  # radians a second
_CLIMBING = 2.5  # m/s
_SHOVE = 170  # N·s
_LONGEST_FALL, _FADE = 12.0, 2.0  # seconds


@dataclass
class Walker:
    errand: str
    start: tuple[float, float, float]
    heading: tuple[float, float, float]
    length: float  # metres, before it turns back
    struck_at: float  # seconds after it sets off
    tint: tuple[float, float, float]
    age: float = 0
    walked: float = 0
    turned: float = 0  # radians
    limp_for: float = 0
    at_rest: bool = False


CAST = (
    Walker("to the stairs", (-4, 1.08, -4.1), (0, 0, 1), 5, 1.0, (1, 1, 1)),
    Walker("up the ramp", (3.3, 0, 1), (0, 0, -1), 4.4, 3.0, (1.15, 0.5, 0.55)),
    Walker("into the crates", (-1.7, 0, 4), (0, 0, -1), 3.2, 2.6, (0.45, 0.95, 1.9)),
    Walker("through the door", (0.1, 0, -1), (0, 0, -1), 6, 3.8, (1.15, 1.25, 0.4)),
    Walker("across the grass", (-3, 0, 6.5), (1, 0, 0), 7, 4.5, (1.1, 1.45, 2.1)),
)


class Stroll(esper.Processor):
    """Walks each mannequin along the ground, strikes it when its time comes, and tells where it lies.

    With `again`, one that has come to rest fades away and sets off anew.
    """

    def __init__(
        self, world: eg.World, mannequin: eg.Prefab, say: Callable[[str], None], *, again: bool
    ) -> None:
        self._world, self._mannequin, self._say, self._again = world, mannequin, say, again
        self.at_rest = 0
        self.on_start: Callable[[int, Walker], None] = lambda root, walker: None

    def set_off(self, walker: Walker) -> int:
        fresh = replace(walker, age=0, walked=0, turned=0, limp_for=0, at_rest=False)
        look = eg.Appearance(tint=walker.tint)
        root = self._world.spawn(self._mannequin, fresh, look, position=walker.start, rotation=_facing(fresh))
        self._world.get(root, eg.AnimationPlayer).play("Walk", start=walker.length % 1)
        self.on_start(root, fresh)
        return root

    def process(self, dt: float) -> None:
        for entity, (walker, ragdoll) in esper.get_components(Walker, eg.Ragdoll):
            if not esper.entity_exists(entity):
                continue
            walker.age += dt
            if walker.at_rest or (self._again and walker.limp_for > _LONGEST_FALL):
                self._fade(entity, walker, dt)
            elif ragdoll.active:
                self._watch(entity, walker, ragdoll, dt)
            elif walker.age < walker.struck_at:
                self._walk(entity, walker, dt)
            else:
                self.strike(entity)

    def strike(self, entity: int) -> None:
        walker = self._world.get(entity, Walker)
        self.disturb(entity)
        shove = eg.quat.rotate(_facing(walker), (0, 0, _SHOVE))
        self._world.physics.apply_impulse(self._world.find(entity, "chest"), shove)
        self._say(f"The one walking {walker.errand} is struck in the back and goes limp.")

    def _walk(self, entity: int, walker: Walker, dt: float) -> None:
        transform, laps = self._world.get(entity, eg.Transform), walker.walked // walker.length
        if walker.turned < laps * math.pi:
            walker.turned = min(walker.turned + _TURNING * dt, laps * math.pi)
            transform.rotation = _facing(walker)
            return
        walker.walked += _PACE * dt
        along = abs(math.remainder(walker.walked, 2 * walker.length))
        (x, _, z), y = np.add(walker.start, np.multiply(walker.heading, along)), transform.position[1]
        ground = self._world.physics.raycast((x, y + 0.45, z), (0, -1, 0), 2, mask="world")
        # It steps on the level, and not on props.
        if ground and self._world.get(ground.entity, eg.RigidBody).motion != "dynamic":
            y += np.clip(ground.point[1] - y, -_CLIMBING * dt, _CLIMBING * dt)
        transform.position = x, y, z

    def _watch(self, entity: int, walker: Walker, ragdoll: eg.Ragdoll, dt: float) -> None:
        walker.limp_for, walker.at_rest = walker.limp_for + dt, ragdoll.at_rest
        if walker.at_rest:
            self.at_rest += 1
            ground = self._world.physics.raycast(ragdoll.position, (0, -1, 0), 5, ignore=entity)
            place = ", ".join(f"{x:.2f}" for x in ragdoll.position)
            surface = ground and ground.surface
            self._say(f"The one walking {walker.errand} lies still on {surface}, hips at ({place}).")

    def _fade(self, entity: int, walker: Walker, dt: float) -> None:
        if self._again:
            look = self._world.get(entity, eg.Appearance)
            look.tint = (*walker.tint, max(look.tint[3] - dt / _FADE, 0))
            if not look.tint[3]:
                self._world.despawn(entity)
                self.set_off(walker)

    def disturb(self, entity: int) -> None:
        """Makes a mannequin limp, and keeps it from fading for now."""
        walker = self._world.get(entity, Walker)
        walker.limp_for, walker.at_rest = 0, False
        self._world.get(entity, eg.Appearance).tint = walker.tint
        self._world.get(entity, eg.Ragdoll).activate()


def _facing(walker: Walker) -> np.ndarray:
    return eg.quat.from_axis_angle(
        (0, 1, 0), math.atan2(walker.heading[0], walker.heading[2]) + walker.turned
    )
