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
    speed: float = 0  # the level part of that, less `drift`
    pace: Doubles = field(default_factory=lambda: np.zeros(3))  # how far it has got towards `walk`
    rising: float = 0  # m/s against gravity
    drift: Doubles = field(default_factory=lambda: np.zeros(3))  # m/s, from the platform that it last left
    lift: float = 0  # the upward part of that, which a jump adds to
    hoisted: float = 0  # metres that root motion has lifted it from the ground
    ground: Hit | None = None
    ground_pose: list[float] | None = None  # of that body, when it was last stood on
    left_at: Doubles | None = None  # where its feet were put, to tell when something else has moved it


@dataclass(slots=True, eq=False, kw_only=True)
class CharacterController(Checked):
    """Walks its entity through the world as an upright capsule, whose foot is the entity's origin.

    Set `walk`, and call `jump`. It falls, climbs steps and slopes, slides along walls, rides
    platforms and pushes props. Sizes follow the entity's scale, and can be set at any time.
    """

    radius: float = checked(positive, 0.3)
    height: float = checked(positive, 1.8)
    """From foot to crown."""
    step_height: float = checked(not_negative, 0.3)
    max_slope: float = checked(not_negative, math.radians(46))
    push_force: float = checked(not_negative, 400)
    """The newtons that it leans on a prop with."""
    walk: Sequence[float] = checked(vector(3), (0, 0, 0))
    """The velocity to walk at, in world space, until it is set again. Its upward part is ignored."""
    acceleration: float | None = checked(optional(positive), None)
    """The m/s² at which it takes up a new `walk`. By default it does so at once."""
    groups: Sequence[str] = checked(_names, ())
    """As a `Collider`'s. By default it is in "character"."""
    mask: Sequence[str] | None = checked(optional(_names), None)
    _momentum: Momentum = field(default_factory=Momentum, init=False, repr=False)

    def jump(self, speed: float) -> None:
        """Leaves the ground, or the air, upwards at `speed`. Check `ground` first, to forbid the latter."""
        momentum = self._momentum
        momentum.rising = as_number(speed, "speed", 0) + (momentum.lift if momentum.ground else 0)
        momentum.ground = None

    @property
    def ground(self) -> Hit | None:
        """What it stands on, with its `surface`; None in the air and on too steep a slope."""
        return self._momentum.ground

    @property
    def velocity(self) -> Floats:
        """How it really moved in the last step, apart from what a platform did."""
        return snapshot(self._momentum.velocity.astype(np.float32))

    @property
    def speed(self) -> float:
        """How fast it really went on the level, by its own legs: what to blend gaits by."""
        return self._momentum.speed

    def _collider(self) -> Collider:
        radius = min(self.radius, self.height / 2)
        sizes = {"radius": radius, "height": self.height - 2 * radius, "center": (0, self.height / 2, 0)}
        return Collider("capsule", **sizes, friction=0, groups=self.groups, mask=self.mask)  # type: ignore[arg-type]
