"""`world.agents`: many navigation agents as one array."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array
from ecs_gltf.errors import suggest
from ecs_gltf.kernels.navigation.crowd.tables import GOAL, VELOCITY
from ecs_gltf.navigation.agent import is_entity, set_goals
from ecs_gltf.navigation.table import AgentTable
from ecs_gltf.scene.storage.row_cache import Entities
from ecs_gltf.scene.values import as_rows

Field = Literal["goal", "speed", "stop_distance", "velocity", "arrived", "unreachable"]
Setting = Literal["goal", "speed", "stop_distance"]


class NavAgents:
    """Bulk access to many entities' `NavAgent` components, as arrays."""

    def __init__(self, table: AgentTable) -> None:
        self._table = table

    def read(self, entities: Entities, field: Field) -> Array:
        """Return a field as a new array with one row for each entity.

        A goal is a point: where a chased entity was in the last step, or NaN if there is none.
        """
        table = self._table
        rows = table.lookup.rows_of(entities)
        if field not in get_args(Field):
            raise ValueError(f"agents have no field {field!r}. {suggest(str(field), get_args(Field))}")
        if field == "goal":
            return np.where(table.rows["has_goal"][rows, None], table.vectors[rows, GOAL : GOAL + 3], np.nan)
        return (
            table.vectors[rows, VELOCITY : VELOCITY + 3] if field == "velocity" else table.rows[field][rows]
        )

    def write(self, entities: Entities, field: Setting, values: ArrayLike | None) -> None:
        """Set a field from one row of `values` for each entity, or from one for all.

        One goal for all may also be an entity, or None. If any value is invalid, raise and write nothing.
        """
        rows = self._table.lookup.rows_of(entities)
        if field not in get_args(Setting):
            raise ValueError(
                f"{field!r} cannot be written for many agents. {suggest(str(field), get_args(Setting))}"
            )
        if field != "goal":
            self._table.rows[field][rows] = as_rows(
                np.nan if values is None else values, len(rows), None, field, least=0
            )
        elif values is None or is_entity(values):
            set_goals(self._table, rows, values)
        else:
            set_goals(self._table, rows, as_rows(values, len(rows), 3, "goal"))
