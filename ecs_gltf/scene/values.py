"""Read-only snapshots of the vectors that components return, and validators for the values they take."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import FLOAT32_MAX, Array, Doubles, Floats

Color: TypeAlias = tuple[float, ...]


def _out_of_place(name: str) -> Callable[[Array, Any], Any]:
    """Return an in-place operator that makes a new array if its own is read-only.

    This lets `t.position += v` hand a new value to the setter.
    """
    in_place = getattr(np.ndarray, f"__i{name}__")
    fresh = getattr(np.ndarray, f"__{name}__")
    return lambda self, other: (
        in_place(self, other) if self.flags.writeable else fresh(np.asarray(self), other)
    )


class Snapshot(np.ndarray[Any, np.dtype[np.float32]]):
    """A read-only copy of a component's value. Its copies, and results of arithmetic, are writable."""

    __iadd__ = _out_of_place("add")
    __isub__ = _out_of_place("sub")
    __imul__ = _out_of_place("mul")
    __itruediv__ = _out_of_place("truediv")
    __imod__ = _out_of_place("mod")
    __imatmul__ = _out_of_place("matmul")

    def __setitem__(self, key: Any, value: Any) -> None:
        if not self.flags.writeable:
            raise ValueError(
                "this array is a read-only snapshot, so writing to it would change nothing. Assign "
                "the whole value: `t.position += (0, 1, 0)`, or `p = t.position.copy(); p[1] += 1; "
                "t.position = p`"
            )
        super().__setitem__(key, value)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class RotationSnapshot(Snapshot):
    """A quaternion snapshot that refuses `*` with another quaternion, which numpy would do elementwise."""

    def __mul__(self, other: Any) -> Any:
        if self.shape == np.shape(other) == (4,):
            raise TypeError(
                "* does not combine rotations: write `t.rotation = eg.quat.multiply(turn, t.rotation)`"
            )
        return super().__mul__(other)

    def __imul__(self, other: Any) -> Any:
        return self * other


def snapshot(values: Array, kind: type[Snapshot] = Snapshot) -> Floats:
    """Return a read-only copy of a float32 array."""
    result = values.view(kind).copy()
    result.setflags(write=False)
    return result


def as_vector(value: Any, size: int, what: str) -> list[float]:
    """Return `value` as `size` floats that are finite in float32. `what` names it in the `ValueError`."""
    try:
        numbers: list[float] = value.tolist() if isinstance(value, np.ndarray) else [*value]
        if len(numbers) == size and math.hypot(*numbers) <= FLOAT32_MAX:
            for number in numbers:
                if type(number) is not float:
                    return [*map(float, numbers)]
            return numbers
    except (TypeError, OverflowError):
        pass
    raise ValueError(f"{what} must be {size} finite numbers, not {value!r}")


def as_rows(value: ArrayLike, count: int, size: int | None, what: str, least: float = -math.inf) -> Doubles:
    """Return `value` as `count` vectors of `size` finite numbers, or one for all. No size means numbers."""
    one = () if size is None else (size,)
    try:
        rows = np.asarray(value, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{what} must be an array of numbers, of shape {(count, *one)}") from None
    if not count and not rows.size:
        return rows.reshape(0, *one)
    if rows.shape not in ((count, *one), one):
        raise ValueError(f"{what} must have shape {(count, *one)}, or be one for all, not {rows.shape}")
    if not (rows.min() >= max(least, -FLOAT32_MAX) and rows.max() <= FLOAT32_MAX):
        each = rows.reshape(-1, size or 1)
        index = ((each >= least) & (abs(each) <= FLOAT32_MAX)).all(axis=1).argmin()
        floor = f" and at least {least:g}" if least > -math.inf else ""
        raise ValueError(
            f"{what} must be finite{floor}, but number {index} is {each[index].squeeze().tolist()}"
        )
    return rows


def as_rotation(value: ArrayLike) -> list[float]:
    """Return `value` as a normalized quaternion `(x, y, z, w)`."""
    x, y, z, w = as_vector(value, 4, "rotation (a quaternion x, y, z, w)")
    length = math.hypot(x, y, z, w)
    if not length:
        raise ValueError("rotation cannot be all zeros: no rotation is (0, 0, 0, 1)")
    return [x / length, y / length, z / length, w / length]


def as_scale(value: ArrayLike) -> list[float]:
    """Return three scale factors, given either three or a single uniform factor."""
    return as_vector([value] * 3 if isinstance(value, int | float | np.number) else value, 3, "scale")


def as_color(value: Any, what: str) -> Color:
    """Return an RGBA colour, given four numbers, or three for an alpha of 1."""
    for size in (4, 3):
        with suppress(ValueError):
            if min(numbers := as_vector(value, size, what)) >= 0:
                return (*numbers, 1.0)[:4]
    raise ValueError(f"{what} must be 3 or 4 numbers, from 0 for none to 1 for full, not {value!r}")


def as_size(value: Any) -> tuple[int, int]:
    """Return `value` as a width and a height in whole pixels."""
    with suppress(ValueError):
        width, height = as_vector(value, 2, "size")
        if min(width, height) >= 1 and width.is_integer() and height.is_integer():
            return int(width), int(height)
    raise ValueError(f"size must be a width and a height in whole pixels, not {value!r}")


def as_number(value: float, what: str, least: float = -math.inf) -> float:
    """Return `value` as a finite float no less than `least`. `what` names it in the `ValueError`."""
    try:
        if math.isfinite(value) and value >= least:
            return float(value)
    except TypeError:
        pass
    floor = f" of at least {least:g}" if least > -math.inf else ""
    raise ValueError(f"{what} must be a finite number{floor}, not {value!r}")
