"""The `Ragdoll` component."""

from typing import Any

from ecs_gltf.scene.esper_bridge import sync_current
from ecs_gltf.scene.handle import Handle, not_in_world
from ecs_gltf.scene.values import as_number


class Ragdoll(Handle):
    """Switches the joints with colliders at and below its entity between animation and physics.

    `World.spawn` puts one on the root of a model that has such joints.
    """

    __slots__ = ("_entity", "_table")

    def __init__(self) -> None:
        self._table: Any = None
        self._entity = 0

    def activate(self) -> None:
        """Goes limp, from the pose and velocities that the bones have now. If limp, does nothing."""
        self._bound().activate(self._entity)

    def deactivate(self, *, fade: float = 0) -> None:
        """Moves the entity to where the body lies, and blends back to animation in `fade` seconds."""
        self._bound().deactivate(self._entity, as_number(fade, "fade", 0))

    @property
    def active(self) -> bool:
        """Whether physics has the bones."""
        return bool(self._bound().is_active(self._entity))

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
