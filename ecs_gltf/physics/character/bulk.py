"""`world.controllers`: many character controllers as one array."""

from typing import Literal, get_args

from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array
from ecs_gltf.errors import suggest
from ecs_gltf.kernels.physics.character.tables import VELOCITY, WALK
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.physics.character.table import ControllerTable
from ecs_gltf.scene.storage.row_cache import Entities
from ecs_gltf.scene.values import as_rows

Field = Literal["walk", "velocity", "speed", "grounded"]
_VECTORS = {"walk": WALK, "velocity": VELOCITY}


class Controllers:
    """Bulk access to many entities' `CharacterController` components, as arrays."""

    def __init__(self, table: ControllerTable) -> None:
        self._table = table

    def read(self, entities: Entities, field: Field) -> Array:
        """Return a field as a new array with one row for each entity. "grounded" is a bool for `ground`."""
        rows = self._table.lookup.rows_of(entities)
        if field in _VECTORS:
            return self._table.vectors[rows, _VECTORS[field] : _VECTORS[field] + 3]
        if field not in get_args(Field):
            raise ValueError(f"controllers have no field {field!r}. {suggest(str(field), get_args(Field))}")
        return (
            self._table.rows["speed"][rows] if field == "speed" else self._table.rows["floor"][rows] != NONE
        )

    def write(self, entities: Entities, field: Literal["walk"], values: ArrayLike) -> None:
        """Set `walk` from one row of `values` for each entity, or from one for all.

        If any value is invalid, raise `ValueError` and write nothing.
        """
        rows = self._table.lookup.rows_of(entities)
        if field != "walk":
            raise ValueError(f"{field!r} cannot be written for many controllers: only 'walk' can")
        self._table.vectors[rows, WALK : WALK + 3] = as_rows(values, len(rows), 3, "walk")
