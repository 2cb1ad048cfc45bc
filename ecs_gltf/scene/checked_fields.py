"""Dataclass fields that are checked whenever they are set."""

from collections.abc import Callable
from dataclasses import MISSING, field
from typing import Any, TypeAlias

from ecs_gltf.errors import suggest
from ecs_gltf.scene.values import as_number, as_vector

# Takes a value and what to call it, and returns what to store.
Check: TypeAlias = Callable[[Any, str], Any]


class Checked:
    """Base of dataclasses whose fields come from `checked`. A mistake raises on the line that makes it."""

    __slots__ = ()

    def __setattr__(self, name: str, value: Any) -> None:
        fields, what = self.__dataclass_fields__, f"{type(self).__name__}.{name}"  # type: ignore[attr-defined]
        if name not in fields:
            settable = [other for other in fields if not other.startswith("_")]
            if hasattr(type(self), name):
                raise AttributeError(f"{what} can only be read. These can be set: {', '.join(settable)}.")
            raise AttributeError(f"there is no {what}. {suggest(name, settable)}")
        check = fields[name].metadata.get("check")
        object.__setattr__(self, name, check(value, what) if check else value)


def checked(check: Check, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"check": check})


def optional(check: Check) -> Check:
    return lambda value, what: None if value is None else check(value, what)


def vector(size: int) -> Check:
    return lambda value, what: tuple(as_vector(value, size, what))


def one_of(choices: tuple[str, ...]) -> Check:
    def check(value: Any, what: str) -> Any:
        if value not in choices:
            raise ValueError(f"{what} cannot be {value!r}. {suggest(str(value), choices)}")
        return value

    return check


def not_negative(value: Any, what: str) -> float:
    return as_number(value, what, 0)


def positive(value: Any, what: str) -> float:
    if as_number(value, what) <= 0:
        raise ValueError(f"{what} must be above 0, not {value!r}")
    return float(value)


def fraction(value: Any, what: str) -> float:
    if not 0 <= as_number(value, what) <= 1:
        raise ValueError(f"{what} must be from 0 to 1, not {value!r}")
    return float(value)


def entity_id(value: Any, what: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{what} must be an entity id, not {value!r}")
    return int(value)
