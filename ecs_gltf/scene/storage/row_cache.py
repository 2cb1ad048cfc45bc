"""Finds the rows of many entities, quickly if they are those that were asked about last."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ecs_gltf.arrays import Array, Ints
from ecs_gltf.scene.storage.storage import Storage

Entities: TypeAlias = Sequence[int] | Array
_KEPT = 4  # lists of entities: a game has a few, such as its enemies and its allies


class RowCache:
    """The last few lists of entities, with their rows. Systems mostly use the same ones frame after frame."""

    def __init__(self, storage: Storage, find: Callable[[int], int] | None = None) -> None:
        """`find` returns an entity's row, or raises. By default the rows are those of the transform table."""
        self._storage = storage
        self._find = find
        self._known: list[tuple[object, Ints]] = []
        self._generation = -1

    def clear(self) -> None:
        """Forget all rows. That also happens whenever entities give up their transform rows."""
        self._known.clear()

    def rows_of(self, entities: Entities) -> Ints:
        """Return the rows of some entities. The array is shared: do not edit it."""
        self._storage.enter()
        transforms = self._storage.transforms
        if self._generation != transforms.generation:
            self._generation = transforms.generation
            self.clear()
        if isinstance(entities, int | np.integer):
            raise TypeError(f"expected several entities, such as [{entities}], not one")
        is_array = isinstance(entities, np.ndarray)
        key = (entities.dtype, entities.shape, entities.tobytes()) if is_array else list(entities)  # type: ignore[union-attr]
        for known, rows in self._known:
            if known == key:
                return rows
        rows = self._look_up(entities.tolist() if is_array else key)  # type: ignore[union-attr, arg-type]
        self._known = [(key, rows), *self._known[: _KEPT - 1]]
        return rows

    def _look_up(self, entities: list[int]) -> Ints:
        if entities and isinstance(entities[0], bool | np.bool_):
            raise TypeError("expected entities, not a mask: index an array of the entities with it")
        try:
            return np.fromiter(
                map(self._find or self._storage.transforms.rows.__getitem__, entities), np.int32
            )
        except (KeyError, TypeError):  # Go again slowly, for an error that names the entity.
            for entity in entities:
                self._storage.row_of(entity, despawned=True)
            raise
