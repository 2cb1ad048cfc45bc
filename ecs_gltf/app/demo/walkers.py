"""Mannequins that walk to and fro, fall, and get up again."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import esper
import numpy as np

import ecs_gltf as eg
from ecs_gltf.app.demo.moves import THROTTLE, machine_for, with_rising

_TURN_SPEED = 4.0  # rad/s
_ACCELERATION = 4.0  # m/s²
_NEAR = 0.3  # metres from an end of a route
_SHOVE = 170  # N·s
_LONGEST_FALL = 5.0  # seconds before a mannequin gets up, though not at rest
_LONGEST_BLOCKED = 1.5  # seconds before a blocked mannequin turns back
_KILL_HEIGHT = -10  # metres: it has fallen off the level


@dataclass
class Walker:
    """A component with a mannequin's route, and its progress along that route."""

    route: str
    start: tuple[float, float, float]
    end: tuple[float, float]  # x and z
    struck_at: float  # seconds after it sets off
    tint: tuple[float, float, float]
    age: float = 0
    returning: bool = False
    blocked_for: float = 0
    limp_for: float = 0

    @property
    def goal(self) -> tuple[float, float]:
        return self.start[::2] if self.returning else self.end


CAST = (
    Walker("to the stairs", (-4, 1.08, -4.1), (-4, 1), 1.0, (1, 1, 1)),
    Walker("up the ramp", (3.3, 0, 1), (3.3, -3.4), 3.0, (1.15, 0.5, 0.55)),
    Walker("into the crates", (-1.7, 0, 4), (-1.7, 0.8), 2.4, (0.45, 0.95, 1.9)),
    Walker("through the door", (0.1, 0, -1), (0.1, -7), 3.8, (1.15, 1.25, 0.4)),
    Walker("across the grass", (-3, 0, 6.5), (4, 6.5), 4.5, (1.1, 1.45, 2.1)),
)


class Patrol(esper.Processor):
    """Steers each mannequin, strikes it when its time comes, and has it get up once it lies still."""

    def __init__(self, world: eg.World, mannequin: eg.Prefab, say: Callable[[str], None]) -> None:
        self._world = world
        self._mannequin = with_rising(mannequin)
        self._say = say
        self._machine = machine_for(self._mannequin)
        self.fell = set[str]()  # the routes of those that have fallen
        self.rose = set[str]()  # and of those that have got up
        self.on_start: Callable[[int, Walker], None] = lambda root, walker: None

    def set_off(self, walker: Walker) -> None:
        """Spawn a mannequin at the start of a route with a reset copy of `walker`, and call `on_start`."""
        fresh = replace(walker, age=0, returning=False, blocked_for=0, limp_for=0)
        x, z = np.subtract(walker.end, walker.start[::2])
        parts = fresh, eg.Appearance(tint=walker.tint), eg.CharacterController(radius=0.2), eg.FootIK()
        root = self._world.spawn(
            self._mannequin, *parts, position=walker.start, rotation=_facing(math.atan2(x, z))
        )
        player = self._world.get(root, eg.AnimationPlayer)
        player.play(self._machine)
        player.parameters["speed"] = THROTTLE
        player.seek(abs(x + z) % 1)  # so that they are out of step
        self.on_start(root, fresh)

    def process(self, dt: float) -> None:
        for entity, (walker, ragdoll) in esper.get_components(Walker, eg.Ragdoll):
            if not esper.entity_exists(entity):
                continue
            walker.age += dt
            if ragdoll.position[1] < _KILL_HEIGHT:
                self._world.despawn(entity)
                self.set_off(walker)
            elif ragdoll.active:
                self._get_up_when_still(entity, walker, ragdoll, dt)
            elif walker.age - dt < walker.struck_at <= walker.age:
                self.strike(entity)
            else:
                self._walk(entity, walker, dt)

    def strike(self, entity: int) -> None:
        """Make a mannequin limp, and shove it in the back."""
        self.disturb(entity)
        shove = eg.quat.rotate(self._world.get(entity, eg.Transform).rotation, (0, 0, _SHOVE))
        self._world.physics.apply_impulse(self._world.find(entity, "chest"), shove)
        self._say(
            f"The one walking {self._world.get(entity, Walker).route} is struck in the back and goes limp."
        )

    def disturb(self, entity: int) -> None:
        """Make a mannequin limp, and restart its wait to get up."""
        walker = self._world.get(entity, Walker)
        walker.limp_for = 0
        self.fell.add(walker.route)
        self._world.get(entity, eg.Ragdoll).activate()

    def _walk(self, entity: int, walker: Walker, dt: float) -> None:
        world = self._world
        player = world.get(entity, eg.AnimationPlayer)
        transform = world.get(entity, eg.Transform)
        controller = world.get(entity, eg.CharacterController)
        feet = world.get(entity, eg.FootIK)
        speed = player.parameters["speed"]
        state = player.state
        wanted = 0.0
        ahead = eg.quat.rotate(transform.rotation, (0, 0, 1))
        if state == "move":
            if walker.limp_for and walker.route not in self.rose:
                self.rose.add(walker.route)
                self._say(f"The one walking {walker.route} is on its feet again.")
            x, z = np.subtract(walker.goal, transform.position[::2])
            yaw = math.atan2(ahead[0], ahead[2])
            off = math.remainder(math.atan2(x, z) - yaw, math.tau)
            transform.rotation = _facing(yaw + min(max(off, -_TURN_SPEED * dt), _TURN_SPEED * dt))
            wanted = THROTTLE * max(math.cos(off), 0.3)
            blocked = math.hypot(*controller.velocity) < speed / 3
            walker.blocked_for = walker.blocked_for + dt if blocked else 0
            if math.hypot(x, z) < _NEAR or walker.blocked_for > _LONGEST_BLOCKED:
                walker.returning = not walker.returning
                walker.blocked_for = 0
                player.trigger("arrive")
        if state in ("move", "wave") and feet.weight < 1:
            feet.weight = min(feet.weight + 4 * dt, 1)
        speed = player.parameters["speed"] = speed + min(
            max(wanted - speed, -_ACCELERATION * dt), _ACCELERATION * dt
        )
        controller.walk = (ahead * speed).tolist()

    def _get_up_when_still(self, entity: int, walker: Walker, ragdoll: eg.Ragdoll, dt: float) -> None:
        world = self._world
        player = self._world.get(entity, eg.AnimationPlayer)
        walker.limp_for += dt
        if not ragdoll.at_rest and walker.limp_for < _LONGEST_FALL:
            return
        ground = world.physics.raycast(ragdoll.position, (0, -1, 0), 5, ignore=entity)
        side = "up" if ragdoll.face_up else "down"
        self._say(f"The one walking {walker.route} lies face {side} on {ground and ground.surface}.")
        player.parameters["face_up"] = ragdoll.face_up
        player.parameters["speed"] = 0
        player.trigger("rise")
        ragdoll.deactivate(fade=0.6)
        world.get(entity, eg.CharacterController).walk = 0, 0, 0
        world.get(entity, eg.FootIK).weight = 0  # A body that is lying down has no use for it.
        walker.returning = True


def _facing(yaw: float) -> np.ndarray:
    return eg.quat.from_axis_angle((0, 1, 0), yaw)
