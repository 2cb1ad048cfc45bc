"""`world.transforms`: many entities' transforms as one array."""

import math
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import FLOAT32_MAX, Array, Floats, Ints
from ecs_gltf.errors import suggest
from ecs_gltf.kernels.scene.facing import face_many
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, SCALE
from ecs_gltf.kernels.spatial.pairs import find_pairs
from ecs_gltf.scene.storage.row_cache import Entities, RowCache
from ecs_gltf.scene.storage.storage import Storage
from ecs_gltf.scene.trees import boxes_between, tree_over
from ecs_gltf.scene.values import as_number, as_rows

LocalField = Literal["position", "rotation", "scale"]
Field = Literal[LocalField, "world_position", "world_matrix", "front"]
_USUAL_NEIGHBOURS = 16
_LOCAL = {"position": (POSITION, 3), "rotation": (ROTATION, 4), "scale": (SCALE, 3)}


class Transforms:
    """Bulk access to the fields of many entities' `Transform` components, as arrays."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._lookup = RowCache(storage)

    def read(self, entities: Entities, field: Field) -> Floats:
        """Return a field as a new array with one row for each entity. World values are current."""
        rows = self._lookup.rows_of(entities)
        table = self._storage.transforms
        if field in _LOCAL:
            part, width = _LOCAL[field]
            return np.ascontiguousarray(table.local.reshape(-1, 4).take(3 * rows + part, axis=0)[:, :width])
        if field not in get_args(Field):
            raise ValueError(f"a Transform has no field {field!r}. {suggest(str(field), get_args(Field))}")
        if field == "world_position":
            return np.ascontiguousarray(self._world_column(rows, 3)[:, :3])
        if field == "front":
            axes = self._world_column(rows, 2)[:, :3].astype(np.float64)
            lengths = np.linalg.norm(axes, axis=1, keepdims=True)
            return (axes / np.where(lengths, lengths, 1)).astype(np.float32)
        table.propagate()
        return table.nodes.world[rows].swapaxes(1, 2).copy()

    def write(self, entities: Entities, field: LocalField, values: ArrayLike) -> None:
        """Set a local field from one row of `values` for each entity, or from one value for all.

        Rotations are normalized. If any value is invalid, raise `ValueError` and write nothing.
        """
        rows = self._lookup.rows_of(entities)
        table = self._storage.transforms
        if field not in _LOCAL:
            raise ValueError(f"{field!r} cannot be written. {suggest(str(field), _LOCAL)}")
        part, width = _LOCAL[field]
        with np.errstate(over="ignore"):
            given = np.asarray(values, np.float32)
        uniform = [(), (len(rows), 1)] if field == "scale" else []
        if given.shape not in [(len(rows), width), (width,), *uniform] and (len(rows) or given.size):
            raise ValueError(
                f"{field} for {len(rows)} entities must have shape ({len(rows)}, {width}), not {given.shape}"
            )
        if not len(rows):
            return
        given = np.broadcast_to(given, (len(rows), width))
        if field == "rotation":
            with np.errstate(all="ignore"):
                given = given / np.linalg.norm(given.astype(np.float64), axis=1, keepdims=True)
        if not np.isfinite(given).all():
            entity = table.entities[rows[np.isfinite(given).all(axis=1).argmin()]]
            wanted = "finite and not all zeros" if field == "rotation" else "finite"
            raise ValueError(f"the {field} for {self._storage.describe(entity)} must be {wanted}")
        table.local[rows, part, :width] = given
        table.touch_many(rows)

    def face(self, entities: Entities, directions: ArrayLike, max_turn: ArrayLike | None = None) -> None:
        """Turn each entity as `Transform.face` does. Either array may be one value for all."""
        rows = self._lookup.rows_of(entities)
        turns = np.empty((len(rows), 4))
        turns[:, :3] = as_rows(directions, len(rows), 3, "directions")
        turns[:, 3] = math.pi if max_turn is None else as_rows(max_turn, len(rows), None, "max_turn", least=0)
        face_many(self._storage.transforms.hierarchy, rows, turns)
        self._storage.transforms.pending = True

    def pairs_within(
        self, entities: Entities, radius: float, others: Entities | None = None
    ) -> tuple[Array, Array]:
        """Return two arrays of indices: each entity, and each of `others` within `radius` metres of it.

        With no `others`, those are the rest of `entities`, so each pair comes both ways round. The first
        array is sorted.
        """
        reach = min(as_number(radius, "radius", 0), FLOAT32_MAX / 4)
        points = self._points(entities)
        targets = points if others is None else self._points(others)
        tree = tree_over(boxes_between(targets[:, :3], targets[:, :3]))
        found = np.empty((_USUAL_NEIGHBOURS * len(points), 2), np.int32)
        while (count := find_pairs(points, targets, tree, reach, found)) > len(found):
            found = np.empty((count, 2), np.int32)
        first, second = found[:count].T.astype(np.intp)
        return (first, second) if others is not None else (first[first != second], second[first != second])

    def _points(self, entities: Entities) -> Floats:
        """Return `(N, 4)` world positions, with a last lane of 0."""
        points = self._world_column(self._lookup.rows_of(entities), 3)
        points[:, 3] = 0
        return points

    def _world_column(self, rows: Ints, column: int) -> Floats:
        table = self._storage.transforms
        table.propagate()
        return table.nodes.world.reshape(-1, 4).take(4 * rows + column, axis=0)
