"""The base of immutable components that name other entities."""

from numbers import Integral
from typing import Any, Self

from ecs_gltf.asset.frozen import Frozen
from ecs_gltf.asset.model.templates import NodeReference

ABSENT = -1  # the entity of a node that is not in the spawned scene


class Referring(Frozen):
    """As a template, it becomes a copy with entities for its nodes. That skips checks, so it is quick."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self._with(**{name: _resolved(value, memo) for name, value in self.__dict__.items()})

    def _check_entity(self, name: str) -> None:
        value = getattr(self, name)
        if value is not None and not is_entity(value):
            self._fail(name, "an entity id")

    def _check_direction(self, name: str) -> None:
        """Convert a field to a unit vector unless it is None."""
        self._check_vector(name, 3)
        if (value := getattr(self, name)) is not None:
            if not (size := sum(part * part for part in value) ** 0.5):
                self._fail(name, "a direction")
            self._set(**{name: tuple(part / size for part in value)})

    def _check_fraction(self, name: str) -> None:
        self._check_given(name)
        self._check_numbers(name)
        if not 0 <= getattr(self, name) <= 1:
            self._fail(name, "from 0 to 1")


def is_entity(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _resolved(value: Any, memo: Any) -> Any:
    if type(value) is NodeReference:
        entity = value.__deepcopy__(memo)
        return ABSENT if entity is None else entity
    if type(value) is tuple and value and type(value[0]) is not float:
        return tuple([_resolved(item, memo) for item in value])
    return value.__deepcopy__(memo) if isinstance(value, Referring) else value
