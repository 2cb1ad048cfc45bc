"""How a table hears of its components."""

from collections.abc import Sequence
from typing import ClassVar

from ecs_gltf.scene.esper_bridge import Components


class Store:
    """Keeps rows in step with the components of `kinds`, however those were added or removed."""

    kinds: ClassVar[tuple[type, ...]] = ()

    def update(self, entity: int, components: Components) -> None:
        """`entity` now has `components`. Raising ValueError leaves the faulty one without effect."""

    def reparented(self, entity: int) -> None:
        """`entity` has a new parent."""

    def retire(self, entities: Sequence[int]) -> None:
        """They have been despawned: they must stop showing, but their handles must still work."""

    def release(self, entities: Sequence[int]) -> None:
        """The step after `retire` has begun: their rows are to be given back."""
