"""Containers, arrays and a base class that keep asset data deeply read-only, also through pickling."""

import math
from collections.abc import Mapping
from dataclasses import FrozenInstanceError, fields
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ecs_gltf.arrays import FLOAT32_MAX, Array
from ecs_gltf.errors import suggest
from ecs_gltf.marks import shared

_Type = TypeVar("_Type", bound=type)


def replaced_whole(kind: _Type) -> _Type:
    """Have a frozen dataclass that serves as a component say how to change one."""

    def refuse(self: object, name: str, value: object) -> NoReturn:
        raise FrozenInstanceError(
            f"a {kind.__name__} cannot be changed. Put another in its place: "
            f"esper.add_component(entity, dataclasses.replace(old, {name}=...))"
        )

    kind.__setattr__ = refuse  # type: ignore[assignment]
    return kind


def _refuse(self: object, *args: object, **kwargs: object) -> NoReturn:
    raise TypeError("asset data is read-only, because instances share it: change a copy instead")


@shared
class FrozenDict(dict[str, Any]):
    """A read-only dict, which `==` and `json` treat as a plain one."""

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


@shared
class FrozenList(list[Any]):
    """A read-only list, which `==` and `json` treat as a plain one."""

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


NO_EXTRAS = FrozenDict()
_SCALARS = frozenset({str, int, float, bool})


def freeze_json(value: Any) -> Any:
    """Return a deeply read-only copy of JSON-like data."""
    if type(value) in _SCALARS or isinstance(value, (FrozenDict, FrozenList)):
        return value
    if type(value) is list and _SCALARS.issuperset(map(type, value)):
        return FrozenList(value)
    if isinstance(value, (list, tuple)):
        return FrozenList(map(freeze_json, value))
    if isinstance(value, (dict, Mapping)):  # Asking about a dict first is much quicker.
        return FrozenDict({key: freeze_json(item) for key, item in value.items()})
    return value


def freeze_array(value: ArrayLike, dtype: DTypeLike) -> Array:
    """Return a read-only, contiguous array that no later write to `value` can change."""
    if isinstance(value, np.ndarray) and value.dtype == dtype:
        flags = value.flags
        if not flags.writeable and flags.c_contiguous and flags.aligned and _is_sealed(value):
            return value
    # Overflow becomes infinity, which validation then finds and locates.
    with np.errstate(over="ignore", invalid="ignore"):
        array = np.array(value, dtype, order="C")
    array.flags.writeable = False
    return array


def _is_sealed(array: Array) -> bool:
    """Return whether no writable array or buffer underlies a read-only array."""
    base: object = array.base
    while isinstance(base, np.ndarray) and not base.flags.writeable:
        base = base.base
    return base is None or isinstance(base, bytes) or (isinstance(base, memoryview) and base.readonly)


@shared
class Frozen:
    """Base of frozen dataclasses that convert what they are given in `__post_init__`."""

    def __post_init__(self) -> None:
        extras = self.__dict__.get("extras", NO_EXTRAS)
        if extras is not NO_EXTRAS:
            self._set(extras=NO_EXTRAS if extras is None else freeze_json(extras))

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, because pickled arrays come back writable.
        given = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        return _construct, (type(self), given)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _set(self, **values: object) -> None:
        self.__dict__.update(values)

    def _with(self, **values: object) -> Self:
        """Return a copy with some fields replaced, skipping the checks and conversions of the constructor.

        The values must be valid as they are, and no cached property may depend on them.
        """
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, **values)
        return copy

    def _fail(self, field: str, expected: str) -> NoReturn:
        raise ValueError(f"{type(self).__name__}.{field} must be {expected}, not {getattr(self, field)!r}")

    def _check_choice(self, field: str, choices: tuple[str, ...]) -> None:
        value = getattr(self, field)
        if value not in choices:
            raise ValueError(
                f"{type(self).__name__}.{field} cannot be {value!r}. {suggest(str(value), choices)}"
            )

    def _check_numbers(self, *names: str, least: float = -FLOAT32_MAX, positive: bool = False) -> None:
        """Convert each named field to float unless it is None. Raise if it is not finite or is too low."""
        for name in names:
            value = getattr(self, name)
            if value is None:
                continue
            try:
                number = float(value)
            except (TypeError, ValueError, OverflowError):
                number = math.nan
            if not least <= number <= FLOAT32_MAX or (positive and number <= 0):
                floor = f" of at least {least:g}" if least > -FLOAT32_MAX else ""
                self._fail(name, "a number above 0" if positive else f"a finite number{floor}")
            self.__dict__[name] = number

    def _check_vector(self, name: str, size: int, *, finite: bool = True) -> None:
        """Convert a field to a tuple of `size` floats unless it is None. Raise if it cannot be one."""
        value = getattr(self, name)
        if value is None:
            return
        try:
            vector = tuple(map(float, value))
        except (TypeError, ValueError, OverflowError):
            vector = ()
        if len(vector) != size or (finite and not all(abs(x) <= FLOAT32_MAX for x in vector)):
            self._fail(name, f"{size} finite numbers")
        self.__dict__[name] = vector

    def _check_rotation(self, name: str) -> None:
        """Convert a field to a unit quaternion unless it is None. Raise if it cannot be one."""
        self._check_vector(name, 4)
        if (value := getattr(self, name)) is None:
            return
        if (length := math.hypot(*value)) < 1e-12:
            self._fail(name, "a quaternion")
        if abs(length - 1) > 1e-12:
            self.__dict__[name] = tuple(part / length for part in value)

    def _check_given(self, *names: str) -> None:
        for name in names:
            if getattr(self, name) is None:
                self._fail(name, "given")


def _construct(kind: type[Frozen], given: dict[str, Any]) -> Frozen:
    return kind(**given)
