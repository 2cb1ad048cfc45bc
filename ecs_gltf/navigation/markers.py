"""The store of `NavArea`, `NavLink` and `NavSurface` components."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ecs_gltf.asset.navigation import NavArea, NavLink, NavSurface
from ecs_gltf.navigation.assembly import Link
from ecs_gltf.scene.storage.esper_bridge import Components
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.storage.store import Store, keys_in, rejecting
from ecs_gltf.scene.values import as_vector

_PLAIN = NavArea()


class Markers(Store):
    """What a level says about navigation, by entity."""

    kinds = (NavArea, NavLink, NavSurface)

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._areas: dict[int, NavArea] = {}
        self._links: dict[int, NavLink] = {}
        self.surfaces: dict[int, NavSurface] = {}
        self.restyled: dict[int, None] = {}  # entities at and below which the area may have changed
        self._ends: tuple[Any, Any] | None = None  # of all links: their transform rows, and points there
        self._seen = np.zeros((0, 2, 3), np.float32)
        self._placed: list[Link] = []
        self._linked: set[int] = set()  # the entities at their ends

    def update(self, entity: int, components: Components) -> None:
        link = components.get(NavLink)
        if link and not isinstance(link.to, int | np.integer):
            with rejecting(entity, NavLink):
                as_vector(
                    link.to, 3, f"the NavLink of {self._storage.describe(entity)} leads to no entity, so `to`"
                )
        if _replace(self._links, entity, link):
            self._ends = None
        if _replace(self._areas, entity, components.get(NavArea)):
            self.restyled[entity] = None
        _replace(self.surfaces, entity, components.get(NavSurface))

    def reparented(self, entity: int) -> None:
        if self._areas:
            self.restyled[entity] = None

    def retire(self, entities: Sequence[int]) -> None:
        tables: tuple[dict[int, Any], ...] = self._areas, self._links, self.surfaces, self.restyled
        if self._links and not self._linked.isdisjoint(entities):
            self._ends = None
        for table in tables:
            for entity in keys_in(table, entities):
                del table[entity]

    def area_of(self, entity: int) -> NavArea:
        """Return the nearest area at or above an entity."""
        transforms = self._storage.transforms
        above = [entity, *transforms.entities_above(transforms.rows[entity])] if self._areas else ()
        return next((self._areas[owner] for owner in above if owner in self._areas), _PLAIN)

    def links(self) -> list[Link]:
        """Return the links whose ends exist. It is the same list as long as none has changed or moved."""
        if self._ends is None:
            self._list_ends()
        assert self._ends is not None
        rows, points = self._ends
        if len(rows):
            ends = np.einsum("nei,neij->nej", points, self._storage.transforms.nodes.world[rows])[:, :, :3]
            if not np.array_equal(ends, self._seen):
                self._seen = ends
                self._placed = [
                    link._replace(ends=pair) for link, pair in zip(self._placed, ends.tolist(), strict=True)
                ]
        return self._placed

    def _list_ends(self) -> None:
        transforms = self._storage.transforms
        self._placed = []
        self._linked = set()
        rows = []
        points = []
        for entity, link in self._links.items():
            other, point = (
                (int(link.to), (0, 0, 0)) if isinstance(link.to, int | np.integer) else (entity, link.to)
            )
            if other in transforms.rows and other not in transforms.despawned:
                self._placed.append(Link(entity, (), link.two_way, link.cost))
                self._linked |= {entity, other}
                rows.append((transforms.rows[entity], transforms.rows[other]))
                points.append([(0, 0, 0, 1), (*point, 1)])
        self._ends = np.array(rows, int), np.array(points, np.float64)
        self._seen = self._seen[:0]


def _replace(table: dict[int, Any], entity: int, component: object) -> bool:
    """Put a component or None in place of an entity's, and return whether that is a change."""
    if table.get(entity) == component:
        return False
    table.pop(entity, None)
    if component is not None:
        table[entity] = component
    return True
