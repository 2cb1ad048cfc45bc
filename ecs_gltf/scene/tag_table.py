"""The index that finds entities by their `Tags`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.text import fold
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in
from ecs_gltf.scene.tags import Tags


class TagTable(Store):
    """The store that maps each tag to the entities that have it."""

    kinds = (Tags,)

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._tags: dict[int, Tags] = {}
        self._members = defaultdict[str, set[int]](set)
        self._arrays: dict[str, tuple[Array, Array]] = {}  # for the tags that have been asked for

    def update(self, entity: int, components: Components) -> None:
        if (tags := components.get(Tags)) is not self._tags.get(entity):
            for tag in self._tags.pop(entity, ()):
                self._members[tag].remove(entity)
                self._arrays.pop(tag, None)
                if not self._members[tag]:
                    del self._members[tag]
            if tags is not None:
                self._tags[entity] = tags
                for tag in tags:
                    self._members[tag].add(entity)
                    self._arrays.pop(tag, None)

    def retire(self, entities: Sequence[int]) -> None:
        for entity in keys_in(self._tags, entities):
            self.update(entity, {})

    def find(self, tag: str, near: Sequence[float] | None, within: float, below: int | None) -> list[int]:
        """Return the entities that have `tag`, in order of id, optionally only in the subtree of `below`.

        With `near`, a world-space point, return only the entities `within` that many metres, nearest first.
        """
        table = self._storage.transforms
        entities, rows = self._sorted(fold(tag))
        if below is not None:
            is_below = np.isin(entities, table.subtree(self._storage.row_of(below)))
            entities, rows = entities[is_below], rows[is_below]
        if near is not None:
            table.propagate()
            offsets = table.nodes.world[rows, 3, :3] - near
            distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
            (close,) = (distances <= within).nonzero()
            entities = entities[close[distances[close].argsort(kind="stable")]]
        found: list[int] = entities.tolist()
        return found

    def _sorted(self, tag: str) -> tuple[Array, Array]:
        """Return the entities that have a tag, in order, and their transform rows."""
        if tag not in self._members:
            return np.zeros(0, int), np.zeros(0, int)
        if tag not in self._arrays:
            entities = sorted(self._members[tag])
            self._arrays[tag] = (
                np.array(entities),
                np.array([*map(self._storage.transforms.rows.get, entities)]),
            )
        return self._arrays[tag]
