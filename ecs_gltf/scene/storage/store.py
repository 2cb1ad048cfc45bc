"""`Store`: the interface through which a table is told of changes to its components."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import ClassVar

import esper

from ecs_gltf.asset.report import AssetError
from ecs_gltf.errors import NotFoundError
from ecs_gltf.scene.storage.esper_bridge import Components

# The exceptions that an invalid component raises.
FAULTS = (ValueError, NotFoundError, AssetError)


@contextmanager
def rejecting(entity: int, kind: type) -> Iterator[None]:
    """Remove an entity's `kind` component if the block raises one of `FAULTS`, so it raises only once."""
    try:
        yield
    except FAULTS:
        esper.remove_component(entity, kind)
        raise


def keys_in(table: Mapping[int, object], entities: Collection[int]) -> list[int]:
    """Return the entities that are keys of `table`."""
    return [*filter(table.__contains__, entities)] if table else []


class Store:
    """The base of tables that mirror the component types in `kinds`, however they are added or removed."""

    kinds: ClassVar[tuple[type, ...]] = ()

    def update(self, entity: int, components: Components) -> None:
        """Bring an entity's rows into line with its current `components`.

        They are empty if it has lost its `Transform`, or the world is closing. Reject an invalid component
        with `rejecting`: this method is then called again without it.
        """

    def add_twin(self, entity: int, components: Components, twin: int) -> None:
        """As `update`, for a new entity that is just like `twin`, which was added a moment ago."""
        self.update(entity, components)

    def reparented(self, entity: int) -> None:
        """Respond to `entity` having been given a new parent."""

    def retire(self, entities: Sequence[int]) -> None:
        """Hide entities that have just been despawned. Their handles must keep working until `release`."""

    def release(self, entities: Sequence[int]) -> None:
        """Free the rows of despawned entities, at the start of the step after `retire`."""
