"""The `NavAgent` component."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.asset.model.templates import Entity
from ecs_gltf.kernels.navigation.crowd.tables import AGENT, GOAL, VECTOR_COLUMNS, VELOCITY
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.scene.checked_fields import Check, Checked, checked, not_negative, optional, positive
from ecs_gltf.scene.storage.handle import Tabled
from ecs_gltf.scene.values import as_vector, snapshot

# The fields of a row that hold what the game has set.
SETTINGS = ("speed", "radius", "acceleration", "turn_speed", "stop_distance", "has_goal", "target")


def blank_row() -> Array:
    """Return the record of an agent that is nowhere, and has nothing set."""
    row = np.zeros(1, AGENT)
    for name in ("target", "node", "target_node", "controller", "parameter", "link", "polygon", "clip_speed"):
        row[name] = NONE
    row["free_for"] = np.inf
    return row


class AgentRows(Protocol):
    """The table that holds an agent's state."""

    rows: Array
    vectors: Doubles

    def node_of(self, entity: int) -> int: ...
    def note_parameter(self, row: int) -> None: ...
    def path_of(self, row: int) -> Doubles | None: ...


class DetachedAgent:
    """A one-row stand-in for the table, behind an agent that is in no World."""

    def __init__(self) -> None:
        self.rows = _BLANK.copy()
        self.vectors = np.zeros((1, VECTOR_COLUMNS))

    def node_of(self, entity: int) -> int:
        return NONE

    def note_parameter(self, row: int) -> None:
        pass

    def path_of(self, row: int) -> Doubles | None:
        return None


_BLANK = blank_row()


class _Number:
    """A field that lives in the table, where 0 stands for a default of None."""

    def __init__(self, check: Check, default: float | None) -> None:
        self._check = check
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, agent: Any, owner: type) -> Any:
        if agent is None:
            return self._default
        value = agent._table.rows[self._name].item(agent._row)
        return value or None if self._default is None else value

    def __set__(self, agent: Any, value: Any) -> None:
        agent._table.rows[self._name][agent._row] = self._check(value, f"NavAgent.{self._name}") or 0


class _Goal:
    """The `goal` field."""

    def __get__(self, agent: Any, owner: type) -> Any:
        if agent is None or not (row := agent._table.rows[agent._row])["has_goal"]:
            return None
        point = agent._table.vectors[agent._row, GOAL : GOAL + 3]
        return tuple(point.tolist()) if row["target"] == NONE else int(row["target"])

    def __set__(self, agent: Any, goal: Any) -> None:
        set_goals(
            agent._table,
            agent._row,
            goal if goal is None or is_entity(goal) else np.array(as_vector(goal, 3, "NavAgent.goal")),
        )


def is_entity(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def set_goals(table: AgentRows, rows: Any, goal: Any) -> None:
    """Give one row or many a goal: None, an entity, or an array of one point or of one for each."""
    records = table.rows
    is_point = isinstance(goal, np.ndarray)
    target = NONE if is_point or goal is None else goal
    records["target_node"][rows] = NONE if is_point or goal is None else table.node_of(goal)
    is_same = (records["target"][rows] == target) & (records["has_goal"][rows] == (goal is not None))
    if is_point:
        is_same &= (table.vectors[rows, GOAL : GOAL + 3] == goal).all(axis=-1)
        table.vectors[rows, GOAL : GOAL + 3] = goal
    records["target"][rows] = target
    records["has_goal"][rows] = goal is not None
    for name in ("arrived", "unreachable", "is_aimed"):
        records[name][rows] &= is_same


def _name(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be the name of an animation parameter, not {value!r}")
    return value


@dataclass(eq=False, kw_only=True)
class NavAgent(Checked, Tabled):
    """Walks its entity to `goal` over the navigation mesh, around other agents and moving obstacles.

    The entity's origin is its feet, and its +Z its front. Sizes are in metres, whatever the entity's scale.
    """

    speed: float = _Number(not_negative, 3.5)  # type: ignore[assignment]
    """Its top speed in m/s."""
    goal: Entity | Sequence[float] | None = _Goal()  # type: ignore[assignment]
    """A point, an entity to chase, or None to stand. It becomes None when that entity is despawned."""
    stop_distance: float = _Number(not_negative, 0.1)  # type: ignore[assignment]
    """How near to its goal it stops, once the way there is straight."""
    radius: float | None = _Number(optional(positive), None)  # type: ignore[assignment]
    """The room that it keeps from others: by default the mesh's radius, or a little over its controller's."""
    acceleration: float = _Number(positive, 20)  # type: ignore[assignment]
    turn_speed: float = _Number(not_negative, 10)  # type: ignore[assignment]
    """In radians a second. With 0, turning the entity is left to the game."""
    speed_parameter: str | None = checked(optional(_name), None)
    """An animation parameter that is to be given its speed in each frame."""

    _row = 0

    @cached_property
    def _table(self) -> AgentRows:
        return DetachedAgent()

    def _bind(self, table: AgentRows, row: int) -> None:
        """Move its settings and its goal to a row of a table."""
        self._copy_to(table, row)
        self.__dict__.update(_table=table, _row=row)

    def _copy_to(self, table: AgentRows, row: int) -> None:
        table.rows[row] = _BLANK[0]
        for name in SETTINGS:
            table.rows[name][row] = self._table.rows[name][self._row]
        table.vectors[row] = 0
        table.vectors[row, GOAL : GOAL + 3] = self._table.vectors[self._row, GOAL : GOAL + 3]

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "speed_parameter":
            self._table.note_parameter(self._row)

    def _is_bound(self) -> bool:
        return not isinstance(self._table, DetachedAgent)

    def _abandon(self) -> None:
        self._bind(DetachedAgent(), 0)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy has the settings and the goal, and starts afresh.
        return partial(type(self), **{part.name: getattr(self, part.name) for part in fields(self)}), ()

    def __deepcopy__(self, memo: Any) -> "NavAgent":
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _table=DetachedAgent(), _row=0)
        self._copy_to(twin._table, 0)
        return twin

    @property
    def arrived(self) -> bool:
        """Whether it is at the entity that it chases, or has reached its point or the crowd on that.

        At a point, it stays so if it is pushed aside.
        """
        return bool(self._table.rows["arrived"][self._row])

    @property
    def unreachable(self) -> bool:
        """Whether its last search found no way to its goal. It then goes as near as it can."""
        return bool(self._table.rows["unreachable"][self._row])

    @property
    def velocity(self) -> Floats:
        """Its actual world-space velocity in the last frame, in m/s."""
        return snapshot(self._table.vectors[self._row, VELOCITY : VELOCITY + 3].astype(np.float32))

    @property
    def link(self) -> int | None:
        """The entity of the `NavLink` that it is crossing, if any: the time for a jump or a climb to play."""
        entity: int = self._table.rows["link"].item(self._row)
        return None if entity == NONE else entity

    @property
    def path(self) -> Doubles | None:
        """The `(N, 3)` corners that lie ahead of it, from where it stands; None if it has no route yet."""
        return self._table.path_of(self._row)
