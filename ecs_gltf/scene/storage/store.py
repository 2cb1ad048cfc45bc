"""How a table hears of its components."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import ClassVar

import esper

from ecs_gltf.asset.report import AssetError
from ecs_gltf.errors import NotFoundError
from ecs_gltf.scene.storage.esper_bridge import Components

# What a component that cannot work raises.
FAULTS = (ValueError, NotFoundError, AssetError)


@contextmanager
def rejecting(entity: int, kind: type) -> Iterator[None]:
    """Takes a component off its entity if it proves faulty, so that it raises only once."""
    try:
        yield
    except FAULTS:
        esper.remove_component(entity, kind)
        raise


def among(table: Mapping[int, object], entities: Collection[int]) -> list[int]:
    """Those of `entities` that a table has."""
    return [entity for entity in entities if entity in table] if table else []


class Store:
    """Keeps rows in step with the components of `kinds`, however those were added or removed."""

    kinds: ClassVar[tuple[type, ...]] = ()

    def update(self, entity: int, components: Components) -> None:
        """`entity` now has `components`. A faulty one is rejected, and this is then called again."""

    def reparented(self, entity: int) -> None:
        """`entity` has a new parent."""

    def retire(self, entities: Sequence[int]) -> None:
        """They have been despawned: they must stop showing, but their handles must still work."""

    def release(self, entities: Sequence[int]) -> None:
        """The step after `retire` has begun: their rows are to be given back."""
