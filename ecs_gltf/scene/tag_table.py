"""The index that finds entities by their `Tags`."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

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

    def update(self, entity: int, components: Components) -> None:
        if (tags := components.get(Tags)) is not self._tags.get(entity):
            for tag in self._tags.pop(entity, ()):
                self._members[tag].remove(entity)
                if not self._members[tag]:
                    del self._members[tag]
            if tags is not None:
                self._tags[entity] = tags
                for tag in tags:
                    self._members[tag].add(entity)

    def retire(self, entities: Sequence[int]) -> None:
        for entity in keys_in(self._tags, entities):
            self.update(entity, {})

    def find(self, tag: str, near: Sequence[float] | None, within: float, below: int | None) -> list[int]:
        """Return the entities that have `tag`, in order of id, optionally only in the subtree of `below`.

        With `near`, a world-space point, return only the entities `within` that many metres, nearest first.
        """
        table = self._storage.transforms
        found = self._members.get(fold(tag), set())
        entities = sorted(
            found if below is None else found.intersection(table.subtree(self._storage.row_of(below)))
        )
        if near is None:
            return entities
        table.propagate()
        distances = np.linalg.norm(table.nodes.world[[table.rows[e] for e in entities], 3, :3] - near, axis=1)
        return [entities[index] for index in distances.argsort(kind="stable") if distances[index] <= within]
