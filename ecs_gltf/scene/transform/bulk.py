"""`world.transforms`: many entities' transforms as one array."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.errors import suggest
from ecs_gltf.kernels.scene.hierarchy import POSITION, ROTATION, SCALE
from ecs_gltf.scene.storage.storage import Storage

LocalField = Literal["position", "rotation", "scale"]
Field = Literal[LocalField, "world_position", "world_matrix"]
_LOCAL = {"position": (POSITION, 3), "rotation": (ROTATION, 4), "scale": (SCALE, 3)}


class Transforms:
    """Bulk access to the fields of many entities' `Transform` components, as arrays."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        # The last lookup's key and rows: systems mostly use the same entities frame after frame.
        self._cached_key: object = None
        self._cached_rows: Array = np.zeros(0, np.intp)

    def read(self, entities: Sequence[int] | Array, field: Field) -> Floats:
        """Return a field as a new array with one row for each entity. World values are current."""
        rows = self._rows(entities)
        table = self._storage.transforms
        if field in _LOCAL:
            part, width = _LOCAL[field]
            return np.ascontiguousarray(table.local.reshape(-1, 4).take(3 * rows + part, axis=0)[:, :width])
        if field not in get_args(Field):
            raise ValueError(f"a Transform has no field {field!r}. {suggest(str(field), get_args(Field))}")
        table.propagate()
        world = table.nodes.world
        return world[rows, 3, :3] if field == "world_position" else world[rows].swapaxes(1, 2).copy()

    def write(self, entities: Sequence[int] | Array, field: LocalField, values: ArrayLike) -> None:
        """Set a local field from one row of `values` for each entity, or from one value for all.

        Rotations are normalized. If any value is invalid, raise `ValueError` and write nothing.
        """
        rows = self._rows(entities)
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
        table.touch(rows)

    def _rows(self, entities: Sequence[int] | Array) -> Array:
        """Return the entities' rows in the transform table."""
        self._storage.enter()
        table = self._storage.transforms
        ids = entities.tolist() if isinstance(entities, np.ndarray) else list(entities)
        if self._cached_key != (table.generation, ids):
            try:
                rows = np.fromiter(map(table.rows.__getitem__, ids), np.intp, len(ids))
            except (KeyError, TypeError):  # Go again slowly, for an error that names the entity.
                rows = np.array([self._storage.row_of(entity, despawned=True) for entity in ids])
            self._cached_key = (table.generation, ids)
            self._cached_rows = rows
        return self._cached_rows
