"""The player's mouse: a click shoots, and a drag pulls on a spring."""

import math
from dataclasses import dataclass

import esper
import numpy as np

import ecs_gltf as eg
from ecs_gltf.app.demo.walkers import Patrol, Walker

_CLICK = 6  # pixels that the pointer may move during one
_REACH = 200  # metres
# N·s, N·s, and m/s for a prop
_SHOT_ON_BONE = 18
_SHOT_ON_BODY = 130
_SHOT_SPEED = 7
# For each kilogram of a prop. A limb has a whole body to lift, and counts as `_LIMB`.
_STIFFNESS = 120
_DAMPING = 12
_STRONGEST = 90
_LIMB = 16
_LIMB_DAMPING = 90  # N·s/m: more would shake a light bone, at one push a step


@dataclass
class Grip:
    entity: int
    owner: int | None  # the mannequin that it is a bone of
    local: np.ndarray  # the point that is held, in the entity's space
    distance: float
    pixel: tuple[float, float]
    dragging: bool = False
    last: np.ndarray | None = None  # where that point was a step ago


class MouseGrab(esper.Processor):
    """Runs in UPDATE. `spring` belongs in FIXED."""

    def __init__(self, world: eg.World, stroll: Patrol) -> None:
        self.world = world
        self._stroll = stroll
        self.spring = _Spring(self)
        self.grip: Grip | None = None
        self.goal = np.zeros(3)

    def process(self, dt: float) -> None:
        world = self.world
        keys = self.world.input
        if keys.pressed("mouse_left"):
            self.grip = self._pick()
        grip = self.grip
        if grip is None or not esper.entity_exists(grip.entity):
            self.grip = None
            return
        ray = world.view.ray()
        grip.dragging |= math.dist(keys.mouse, grip.pixel) > _CLICK
        if not keys.held("mouse_left"):
            self.grip = None
            if not grip.dragging:
                self._shoot(grip, ray.direction)
        elif grip.dragging:
            self.goal = ray.origin + ray.direction * grip.distance
            world.debug.line(self.held_point(grip), self.goal)
            if grip.owner:
                self._stroll.disturb(grip.owner)

    def held_point(self, grip: Grip) -> np.ndarray:
        point: np.ndarray = (self.world.get(grip.entity, eg.Transform).world_matrix @ grip.local)[:3]
        return point

    def mass_of(self, grip: Grip) -> float:
        return _LIMB if grip.owner else self.world.get(grip.entity, eg.RigidBody).mass or 1

    def _pick(self) -> Grip | None:
        hit = self.world.physics.raycast(*self.world.view.ray(), _REACH)
        if hit is None:
            return None
        owner: int | None = hit.entity
        while owner is not None and not esper.has_component(owner, Walker):
            owner = self.world.get(owner, eg.Transform).parent
        body = esper.try_component(hit.entity, eg.RigidBody)
        if owner is None and not (body and body.mass):
            return None
        local = np.linalg.solve(self.world.get(hit.entity, eg.Transform).world_matrix, [*hit.point, 1])
        return Grip(hit.entity, owner, local, hit.distance, self.world.input.mouse)

    def _shoot(self, grip: Grip, direction: np.ndarray) -> None:
        if grip.owner:
            self._stroll.disturb(grip.owner)
            self.world.physics.apply_impulse(grip.owner, direction * (_SHOT_ON_BODY, 0, _SHOT_ON_BODY))
        blow = _SHOT_ON_BONE if grip.owner else _SHOT_SPEED * self.mass_of(grip)
        self.world.physics.apply_impulse(grip.entity, direction * blow, self.held_point(grip))


class _Spring(esper.Processor):
    def __init__(self, hand: MouseGrab) -> None:
        self._hand = hand

    def process(self, dt: float) -> None:
        hand = self._hand
        grip = self._hand.grip
        if grip and grip.dragging and esper.entity_exists(grip.entity):
            point = hand.held_point(grip)
            mass = hand.mass_of(grip)
            velocity = 0 if grip.last is None else (point - grip.last) / dt
            grip.last = point
            pull = (hand.goal - point) * _STIFFNESS
            pull *= mass * min(_STRONGEST / (float(np.linalg.norm(pull)) or 1), 1)
            drag = velocity * (_LIMB_DAMPING if grip.owner else _DAMPING * mass)
            hand.world.physics.apply_impulse(grip.entity, (pull - drag) * dt, point)
