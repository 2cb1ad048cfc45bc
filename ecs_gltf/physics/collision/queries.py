"""Rays, casts and overlaps against the body table, at the poses that nodes show."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.kernels.physics import queries as kernels
from ecs_gltf.kernels.physics.bodies import CENTRE, SOLID, TRIGGER
from ecs_gltf.kernels.physics.queries import DIRECTION, DISTANCE, NORMAL, ORIGIN, POINT, QUERY_ROWS
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.physics.body import Body
from ecs_gltf.physics.body_table import BodyTable
from ecs_gltf.physics.collision.groups import ALL
from ecs_gltf.physics.collision.hit import Hit
from ecs_gltf.scene.transform.table import TransformTable

_Vector = Doubles | Sequence[float]


class Filter(NamedTuple):
    """Which bodies a query sees."""

    mask: int = ALL
    skipped: int = 0  # bits of `traits`
    ignored: Ints = np.zeros(0, np.int32)  # rows of the transform table, with all below them


class Queries:
    """Collision queries in world space. A direction is a unit vector, and `reach` a length in metres."""

    def __init__(self, table: BodyTable, transforms: TransformTable) -> None:
        self._table = table
        self._transforms = transforms
        self._query = np.zeros((QUERY_ROWS, 3))

    def cast(
        self, start: _Vector, unit: _Vector, reach: float, radius: float, among: Filter | Body
    ) -> Hit | None:
        """Return where a ray, or a ball with a `radius`, first meets one body or any that a filter passes."""
        table = self._table
        first = 0
        end = table.pool.end
        if isinstance(among, Body):
            first = among.row
            end = among.row + 1
            among = Filter(skipped=SOLID * (among.layer == TRIGGER))
        mask, skipped, ignored = among
        self._aim(start, unit)
        nodes = self._transforms.nodes
        path = (float(reach), float(radius))
        row = kernels.cast(table.columns, first, end, nodes, self._query, *path, mask, skipped, ignored)
        return None if row == NONE else self._hit(table.by_row[row])

    def along(self, start: _Vector, unit: _Vector, reach: float, radius: float, seen: Filter) -> list[Body]:
        """Return the bodies whose bounds a moving ball may touch, of those that the filter `seen` passes."""
        table = self._table
        self._aim(start, unit)
        path = self._query, float(reach), float(radius)
        found = table.listed(kernels.find_along, table.pool.end, self._transforms.links, *path, *seen)
        return [table.by_row[row] for row in found[:, 0].tolist()]

    def penetration(
        self, centre: _Vector, axis: _Vector, length: float, radius: float, body: Body
    ) -> Hit | None:
        """Return where a capsule is deepest in a body, or None. `distance` is minus the depth.

        `length` is between the centres of the capsule's caps, along `axis`.
        """
        self._aim(centre, axis)
        world = self._transforms.nodes.world
        overlaps = kernels.penetration(
            self._table.columns, body.row, world, self._query, length / 2, float(radius)
        )
        return self._hit(body) if overlaps else None

    def shift(self, body: Body, move: Doubles) -> None:
        """Move a body's centre for the queries that come before its node is next observed."""
        self._table.columns.marks[body.row, CENTRE, :3] += move

    def _aim(self, start: _Vector, unit: _Vector) -> None:
        self._query[ORIGIN] = start
        self._query[DIRECTION] = unit

    def _hit(self, body: Body) -> Hit:
        query = self._query
        return Hit(
            body.entity, query[POINT].copy(), query[NORMAL].copy(), query.item(DISTANCE, 0), body.surface
        )
