"""The `Ragdoll` component."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Floats
from ecs_gltf.scene.checked_fields import fraction
from ecs_gltf.scene.storage.esper_bridge import sync_current
from ecs_gltf.scene.storage.handle import Handle, not_in_world
from ecs_gltf.scene.values import as_number, as_vector, snapshot


class Ragdoll(Handle):
    """Switches the joints with colliders at and below its entity between animation and physics.

    `World.spawn` puts one on the root of a model that has such joints. A `strength` is how hard the
    joints pull towards the playing clip: 0 is limp, and 1 follows it closely.
    """

    __slots__ = ("_entity", "_table")

    def __init__(self) -> None:
        self._table: Any = None
        self._entity = 0

    def activate(self, *, strength: float = 0) -> None:
        """Falls, from the pose and velocities that the bones have now. If active, does nothing."""
        self._bound().activate(self._entity, fraction(strength, "strength"))

    def loosen(self, bone: int, strength: float = 0) -> None:
        """Lets a bone and those below it hang from the animated body, until `deactivate`."""
        self._bound().loosen(self._entity, bone, fraction(strength, "strength"))

    def flinch(
        self, bone: int, impulse: ArrayLike, point: ArrayLike | None = None, *, recover: float = 0.5
    ) -> None:
        """Strikes a bone. The limb gives, and is back with its animation after `recover` seconds."""
        at = None if point is None else np.array(as_vector(point, 3, "point"))
        blow = np.array(as_vector(impulse, 3, "impulse"))
        self._bound().flinch(self._entity, bone, blow, at, as_number(recover, "recover", 0))

    def power(self, strength: float, *, fade: float = 0) -> None:
        """Takes all the bones that physics has to a new strength, over `fade` seconds."""
        self._bound().power(self._entity, fraction(strength, "strength"), as_number(fade, "fade", 0))

    def deactivate(self, *, fade: float = 0) -> None:
        """Blends back to animation in `fade` seconds. If it has fallen, the entity first goes to the body.

        It is turned to face the body's head, or if `face_up`, its feet.
        """
        self._bound().deactivate(self._entity, as_number(fade, "fade", 0))

    @property
    def active(self) -> bool:
        """Whether physics has the whole body, awake or asleep."""
        return bool(self._bound().is_active(self._entity))

    @property
    def asleep(self) -> bool:
        """Whether it has stopped, and costs next to nothing: it is `at_rest`, or it waits for the budget."""
        return bool(self._bound().is_asleep(self._entity, still=False))

    @property
    def at_rest(self) -> bool:
        """Whether it has finished falling, and lies asleep until something disturbs it."""
        return bool(self._bound().is_asleep(self._entity, still=True))

    @property
    def strength(self) -> float:
        """Of the strongest bone that physics has."""
        return float(self._bound().strength_of(self._entity))

    @property
    def position(self) -> Floats:
        """Where the body is, in world space: its top bone, such as the hips."""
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
