"""The player's mouse: a click shoots, and a drag pulls on a spring."""

import math
from dataclasses import dataclass

import esper
import numpy as np

import ecs_gltf as eg
from ecs_gltf.app.demo.walkers import Patrol, Walker

_CLICK = 6  # pixels that the pointer may move during a click
_REACH = 200  # metres
_SHOT_ON_BONE = 18  # N·s
_SHOT_ON_BODY = 130  # N·s
_SHOT_SPEED = 7  # m/s that a prop gains
# The spring's constants are per kilogram of a prop.
_STIFFNESS = 120
_DAMPING = 12
_MAX_PULL = 90
_LIMB_MASS = 16  # kg that a limb counts as, since it has a whole body to lift
_LIMB_DAMPING = 90  # N·s/m: more would shake a light bone, at one push a step


@dataclass
class Grip:
    """The point of a body that the mouse has picked."""

    entity: int
    owner: int | None  # the mannequin that it is a bone of
    local: np.ndarray  # the point that is held, in the entity's space
    distance: float
    pixel: tuple[float, float]
    dragging: bool = False
    last: np.ndarray | None = None  # where that point was a step ago


class MouseGrab(esper.Processor):
    """An UPDATE system that picks, shoots and drags bodies. Add its `spring` to the FIXED stage."""

    def __init__(self, world: eg.World, patrol: Patrol) -> None:
        self.world = world
        self._patrol = patrol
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
                self._patrol.disturb(grip.owner)

    def held_point(self, grip: Grip) -> np.ndarray:
        """Return the gripped point in world space."""
        point: np.ndarray = (self.world.get(grip.entity, eg.Transform).world_matrix @ grip.local)[:3]
        return point

    def mass_of(self, grip: Grip) -> float:
        return _LIMB_MASS if grip.owner else self.world.get(grip.entity, eg.RigidBody).mass or 1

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
            self._patrol.disturb(grip.owner)
            self.world.physics.apply_impulse(grip.owner, direction * (_SHOT_ON_BODY, 0, _SHOT_ON_BODY))
        impulse = _SHOT_ON_BONE if grip.owner else _SHOT_SPEED * self.mass_of(grip)
        self.world.physics.apply_impulse(grip.entity, direction * impulse, self.held_point(grip))


class _Spring(esper.Processor):
    """A FIXED system that pulls the gripped point towards the pointer."""

    def __init__(self, grab: MouseGrab) -> None:
        self._grab = grab

    def process(self, dt: float) -> None:
        grab = self._grab
        grip = self._grab.grip
        if grip and grip.dragging and esper.entity_exists(grip.entity):
            point = grab.held_point(grip)
            mass = grab.mass_of(grip)
            velocity = 0 if grip.last is None else (point - grip.last) / dt
            grip.last = point
            pull = (grab.goal - point) * _STIFFNESS
            pull *= mass * min(_MAX_PULL / (float(np.linalg.norm(pull)) or 1), 1)
            drag = velocity * (_LIMB_DAMPING if grip.owner else _DAMPING * mass)
            grab.world.physics.apply_impulse(grip.entity, (pull - drag) * dt, point)
