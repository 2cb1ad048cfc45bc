"""The `Ragdoll` component."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Floats
from ecs_gltf.scene.checked_fields import fraction, positive
from ecs_gltf.scene.storage.esper_bridge import sync_current
from ecs_gltf.scene.storage.handle import Handle, not_in_world
from ecs_gltf.scene.values import as_number, as_vector, snapshot


class Ragdoll(Handle):
    """Switches the joints with colliders at and below its entity between animation and physics.

    `World.spawn` puts one on the root of a model that has such joints. A `strength` is how hard the
    joints pull towards the playing clip: 0 is limp, and 1 follows it closely.
    """

    _if_missing = " A model with no tagged bones gets one from auto_ragdoll()."
    __slots__ = ("_entity", "_table")

    def __init__(self) -> None:
        self._table: Any = None
        self._entity = 0

    def activate(self, *, strength: float = 0) -> None:
        """Hand the whole body to physics, from its current pose and velocities, unless already active."""
        self._bound().activate(self._entity, fraction(strength, "strength"))

    def pin(self, strength: float = 1, *, break_impulse: float | None = None) -> None:
        """Hand the whole body to physics, but hold it to its animation, so that it sways and stays up.

        The game still moves the entity. Sideways blows of more than `break_impulse` N·s, within about half a
        second, make it fall and go limp. By default that is what would give the whole body 3 m/s.
        """
        most = (
            break_impulse if break_impulse in (None, math.inf) else positive(break_impulse, "break_impulse")
        )
        self._bound().pin(self._entity, fraction(strength, "strength"), most)

    def loosen(self, bone: int, strength: float = 0) -> None:
        """Let a bone and the bones below it hang from the animated body, until `deactivate`.

        `bone` is one of `bones`. With the top bone, the whole body falls.
        """
        self._bound().loosen(self._entity, bone, fraction(strength, "strength"))

    def flinch(
        self, bone: int, impulse: ArrayLike, point: ArrayLike | None = None, *, recover: float = 0.5
    ) -> None:
        """Apply an impulse (N·s) to a bone. The limb gives way, and recovers in `recover` seconds.

        `impulse` and `point` are in world space. An `active` ragdoll only takes the impulse.
        """
        world_point = None if point is None else np.array(as_vector(point, 3, "point"))
        world_impulse = np.array(as_vector(impulse, 3, "impulse"))
        self._bound().flinch(self._entity, bone, world_impulse, world_point, as_number(recover, "recover", 0))

    def power(self, strength: float, *, fade: float = 0) -> None:
        """Bring the bones that physics already has, if any, to a new strength over `fade` seconds."""
        self._bound().power(self._entity, fraction(strength, "strength"), as_number(fade, "fade", 0))

    def deactivate(self, *, fade: float = 0) -> None:
        """Blend back to animation over `fade` seconds.

        If the whole body has fallen, the entity is first moved to the body, and turned to face its head, or
        if `face_up`, its feet.
        """
        self._bound().deactivate(self._entity, as_number(fade, "fade", 0))

    @property
    def active(self) -> bool:
        """Whether the whole body has fallen, awake or asleep."""
        return bool(self._bound().is_active(self._entity))

    @property
    def pinned(self) -> bool:
        """Whether the body is held up by `pin`. Once it has lost its balance, it is `active` instead."""
        return bool(self._bound().is_pinned(self._entity))

    @property
    def asleep(self) -> bool:
        """Whether the fallen body sleeps: it is `at_rest`, or `max_awake_ragdolls` has stopped it."""
        return bool(self._bound().is_asleep(self._entity, still=False))

    @property
    def at_rest(self) -> bool:
        """Whether the body has finished falling, and lies asleep until something disturbs it."""
        return bool(self._bound().is_asleep(self._entity, still=True))

    @property
    def strength(self) -> float:
        """The strength of the strongest simulated bone, from 0 to 1."""
        return float(self._bound().strength_of(self._entity))

    @property
    def position(self) -> Floats:
        """The world-space position of the body's top bone, such as the hips."""
        return snapshot(self._bound().position_of(self._entity))

    @property
    def face_up(self) -> bool:
        """Whether the model's front, +Z, points more up than down at its top bone."""
        return bool(self._bound().is_face_up(self._entity))

    @property
    def bones(self) -> tuple[int, ...]:
        """The entities that have a body, parents first."""
        return tuple(self._bound().bones_of(self._entity))

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragdoll, ()

    def _bound(self) -> Any:
        sync_current()
        if self._table is None:
            raise not_in_world(Ragdoll)
        return self._table
