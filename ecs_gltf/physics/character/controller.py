"""The `CharacterController` component."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache, partial
from typing import Any, Protocol

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.asset.physics.components import Collider
from ecs_gltf.kernels.physics.character.tables import (
    CARRIED,
    CONTROLLER_ROW,
    FEET,
    GROUND_NORMAL,
    GROUND_POINT,
    VECTOR_COLUMNS,
    VELOCITY,
    WALK,
)
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.physics.collision.hit import Hit
from ecs_gltf.scene.checked_fields import Checked, checked, not_negative, optional, positive
from ecs_gltf.scene.storage.handle import Tabled
from ecs_gltf.scene.values import as_number, as_vector, snapshot


class ControllerRows(Protocol):
    """The table that holds a controller's state."""

    rows: Array
    vectors: Doubles

    def note_changed(self, row: int) -> None: ...
    def floor_surface(self, row: int) -> str | None: ...


class DetachedController:
    """A one-row stand-in for the table, behind a controller that is in no World."""

    def __init__(self) -> None:
        self.rows = np.zeros(1, CONTROLLER_ROW)
        self.rows["floor"] = NONE
        self.vectors = np.zeros((1, VECTOR_COLUMNS))

    def note_changed(self, row: int) -> None:
        pass

    def floor_surface(self, row: int) -> str | None:
        return None


class _Walk:
    """The `walk` field, which lives in the table so that it can be set for many at once."""

    def __get__(self, controller: Any, owner: type) -> Sequence[float]:
        if controller is None:
            return (0, 0, 0)
        return tuple(controller._table.vectors[controller._row, WALK : WALK + 3].tolist())


def _names(value: Any, what: str) -> Sequence[str]:
    return Collider("sphere", groups=value).groups


@dataclass(eq=False, kw_only=True)
class CharacterController(Checked, Tabled):
    """Walks its entity through the world as an upright capsule, whose foot is the entity's origin.

    Set `walk`, and call `jump`. It falls, climbs steps and slopes, slides along walls and other controllers,
    rides platforms and pushes props. Sizes follow the entity's scale, and can be set at any time.
    """

    radius: float = checked(positive, 0.3)
    height: float = checked(positive, 1.8)
    """The capsule's full height, from foot to crown."""
    step_height: float = checked(not_negative, 0.3)
    max_slope: float = checked(not_negative, math.radians(46))
    push_force: float = checked(not_negative, 400)
    """The most force, in newtons, that the character pushes a prop with."""
    walk: Sequence[float] = _Walk()  # type: ignore[assignment]
    """The velocity to walk at, in world space, until it is set again. Its upward part is ignored."""
    acceleration: float | None = checked(optional(positive), None)
    """The m/s² at which the character takes up a new `walk`. By default it does so at once."""
    groups: Sequence[str] = checked(_names, ())
    """The capsule's collision groups, as for a `Collider`. By default it is in "character"."""
    mask: Sequence[str] | None = checked(optional(_names), None)
    mass: float = checked(not_negative, 70)
    """The kilograms with which it weighs on a jointed body, such as a plank of a bridge."""

    _row = 0

    @cached_property
    def _table(self) -> ControllerRows:
        return DetachedController()

    def _bind(self, table: ControllerRows, row: int) -> None:
        """Move its state to a row of a table. What it stood on stays behind."""
        table.rows[row] = self._table.rows[self._row]
        table.rows["floor"][row] = NONE
        table.vectors[row] = self._table.vectors[self._row]
        self.__dict__.update(_table=table, _row=row)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "walk":
            self._table.vectors[self._row, WALK : WALK + 3] = as_vector(value, 3, "CharacterController.walk")
        else:
            super().__setattr__(name, value)
            self._table.note_changed(self._row)

    def _is_bound(self) -> bool:
        return not isinstance(self._table, DetachedController)

    def _abandon(self) -> None:
        self._bind(DetachedController(), 0)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy has the settings, and starts afresh.
        return partial(type(self), **{part.name: getattr(self, part.name) for part in fields(self)}), ()

    def __deepcopy__(self, memo: Any) -> "CharacterController":
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__, _table=DetachedController(), _row=0)
        twin.walk = self.walk
        return twin

    def jump(self, speed: float) -> None:
        """Jump upwards at `speed` m/s, even in mid-air. Check `ground` first to forbid that."""
        state = self._table.rows[self._row]
        lift = state["platform_lift"] if state["floor"] != NONE else 0
        state["vertical_speed"] = as_number(speed, "speed", 0) + lift
        state["floor"] = NONE

    @property
    def ground(self) -> Hit | None:
        """What the character stands on, with its `surface`; None in the air and on too steep a slope."""
        table = self._table
        row = self._row
        if table.rows["floor"].item(row) == NONE:
            return None
        vectors = table.vectors[row].copy()
        point = vectors[GROUND_POINT : GROUND_POINT + 3]
        normal = vectors[GROUND_NORMAL : GROUND_NORMAL + 3]
        return Hit(table.rows["floor_entity"].item(row), point, normal, 0.0, table.floor_surface(row))

    @property
    def velocity(self) -> Floats:
        """The actual world-space velocity of the last frame in m/s, less that of any platform stood on."""
        return snapshot(self._table.vectors[self._row, VELOCITY : VELOCITY + 3].astype(np.float32))

    @property
    def speed(self) -> float:
        """The actual horizontal speed in m/s, without a platform's motion: what to blend gaits by."""
        speed: float = self._table.rows["speed"].item(self._row)
        return speed

    def _stop(self) -> None:
        """Drop all that it carries from frame to frame."""
        state = self._table.rows[self._row]
        for name in CARRIED:
            state[name] = 0
        state["floor"] = NONE
        self._table.vectors[self._row, FEET:] = 0

    def _collider(self) -> Collider:
        return _capsule(self.radius, self.height, self.groups, self.mask)


@lru_cache(maxsize=64)
def _capsule(radius: float, height: float, groups: Sequence[str], mask: Sequence[str] | None) -> Collider:
    radius = min(radius, height / 2)
    sizes = {"radius": radius, "height": height - 2 * radius, "center": (0, height / 2, 0)}
    return Collider("capsule", **sizes, friction=0, groups=groups, mask=mask)  # type: ignore[arg-type]
