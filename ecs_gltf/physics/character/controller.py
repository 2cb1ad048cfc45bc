"""The `CharacterController` component."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ecs_gltf.arrays import Doubles, Floats
from ecs_gltf.asset.physics.components import Collider
from ecs_gltf.physics.collision.hit import Hit
from ecs_gltf.scene.checked_fields import Checked, checked, not_negative, optional, positive, vector
from ecs_gltf.scene.values import as_number, snapshot


def _names(value: Any, what: str) -> Sequence[str]:
    return Collider("sphere", groups=value).groups


@dataclass(slots=True)
class Momentum:
    """What a controller carries from one frame to the next."""

    velocity: Doubles = field(default_factory=lambda: np.zeros(3))
    speed: float = 0  # horizontal m/s, without `platform_velocity`
    walk_velocity: Doubles = field(default_factory=lambda: np.zeros(3))  # accelerating towards `walk`
    vertical_speed: float = 0  # m/s against gravity
    platform_velocity: Doubles = field(default_factory=lambda: np.zeros(3))  # m/s, of the last ground
    platform_lift: float = 0  # the upward part of that, which a jump adds to
    root_motion_height: float = 0  # metres that root motion has lifted it from the ground
    sinking: float = 0  # m/s at which it would go down if its jointed ground gave way
    ground: Hit | None = None
    ground_pose: list[float] | None = None  # of the ground's body, when it was last stood on
    last_feet: Doubles | None = None  # where it was left, to tell when something else has moved it


@dataclass(slots=True, eq=False, kw_only=True)
class CharacterController(Checked):
    """Walks its entity through the world as an upright capsule, whose foot is the entity's origin.

    Set `walk`, and call `jump`. It falls, climbs steps and slopes, slides along walls, rides
    platforms and pushes props. Sizes follow the entity's scale, and can be set at any time.
    """

    radius: float = checked(positive, 0.3)
    height: float = checked(positive, 1.8)
    """The capsule's full height, from foot to crown."""
    step_height: float = checked(not_negative, 0.3)
    max_slope: float = checked(not_negative, math.radians(46))
    push_force: float = checked(not_negative, 400)
    """The most force, in newtons, that the character pushes a prop with."""
    walk: Sequence[float] = checked(vector(3), (0, 0, 0))
    """The velocity to walk at, in world space, until it is set again. Its upward part is ignored."""
    acceleration: float | None = checked(optional(positive), None)
    """The m/s² at which the character takes up a new `walk`. By default it does so at once."""
    groups: Sequence[str] = checked(_names, ())
    """The capsule's collision groups, as for a `Collider`. By default it is in "character"."""
    mask: Sequence[str] | None = checked(optional(_names), None)
    mass: float = checked(not_negative, 70)
    """The kilograms with which it weighs on a jointed body, such as a plank of a bridge."""
    _momentum: Momentum = field(default_factory=Momentum, init=False, repr=False)

    def jump(self, speed: float) -> None:
        """Jump upwards at `speed` m/s, even in mid-air. Check `ground` first to forbid that."""
        momentum = self._momentum
        lift = momentum.platform_lift if momentum.ground else 0
        momentum.vertical_speed = as_number(speed, "speed", 0) + lift
        momentum.ground = None

    @property
    def ground(self) -> Hit | None:
        """What the character stands on, with its `surface`; None in the air and on too steep a slope."""
        return self._momentum.ground

    @property
    def velocity(self) -> Floats:
        """The actual world-space velocity of the last frame in m/s, less that of any platform stood on."""
        return snapshot(self._momentum.velocity.astype(np.float32))

    @property
    def speed(self) -> float:
        """The actual horizontal speed in m/s, without a platform's motion: what to blend gaits by."""
        return self._momentum.speed

    def _collider(self) -> Collider:
        radius = min(self.radius, self.height / 2)
        sizes = {"radius": radius, "height": self.height - 2 * radius, "center": (0, self.height / 2, 0)}
        return Collider("capsule", **sizes, friction=0, groups=self.groups, mask=self.mask)  # type: ignore[arg-type]
