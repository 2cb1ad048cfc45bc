"""Dataclass fields that are checked whenever they are set."""

from collections.abc import Callable
from dataclasses import MISSING, field, fields
from functools import partial
from typing import Any, TypeAlias

from ecs_gltf.errors import suggest
from ecs_gltf.scene.values import as_number, as_vector

# A validator. It takes a value and its name for error messages, and returns the value to store.
Check: TypeAlias = Callable[[Any, str], Any]


class Checked:
    """The base of dataclasses whose `checked` fields are validated on every assignment."""

    __slots__ = ()

    def __setattr__(self, name: str, value: Any) -> None:
        known = self.__dataclass_fields__  # type: ignore[attr-defined]
        what = f"{type(self).__name__}.{name}"
        if name not in known:
            settable = [other for other in known if not other.startswith("_")]
            if hasattr(type(self), name):
                raise AttributeError(f"{what} can only be read. These can be set: {', '.join(settable)}.")
            raise AttributeError(f"there is no {what}. {suggest(name, settable)}")
        check = known[name].metadata.get("check")
        object.__setattr__(self, name, check(value, what) if check else value)


class Listened(Checked):
    """The base of those that report each change to their table, so that no frame polls them all."""

    __slots__ = ("_listener",)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if listener := getattr(self, "_listener", None):
            listener(name)

    def _listen(self, listener: Callable[[str], None] | None) -> None:
        object.__setattr__(self, "_listener", listener)

    def _abandon(self) -> None:
        self._listen(None)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **{part.name: getattr(self, part.name) for part in fields(self)}), ()  # type: ignore[arg-type]


def checked(check: Check, default: Any = MISSING) -> Any:
    """Declare a dataclass field whose values pass through `check`."""
    return field(default=default, metadata={"check": check})


def optional(check: Check) -> Check:
    """Return a validator that accepts None, and passes any other value to `check`."""
    return lambda value, what: None if value is None else check(value, what)


def vector(size: int) -> Check:
    """Return a validator that makes a tuple of `size` finite numbers."""
    return lambda value, what: tuple(as_vector(value, size, what))


def one_of(choices: tuple[str, ...]) -> Check:
    """Return a validator that accepts only the strings in `choices`."""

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
    """Return `value` as a float, or raise `ValueError` unless it is from 0 to 1."""
    if not 0 <= as_number(value, what) <= 1:
        raise ValueError(f"{what} must be from 0 to 1, not {value!r}")
    return float(value)


def entity_id(value: Any, what: str) -> int:
    """Return `value` as an int, or raise `TypeError` unless it is an integer. The entity need not exist."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{what} must be an entity id, not {value!r}")
    return int(value)
