"""Checks on indices and numbers that every kind of part needs."""

from collections.abc import Sequence, Sized

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array
from ecs_gltf.asset.frozen import freeze_array
from ecs_gltf.asset.report import IssueLog

# Rounded and quantized quaternions and weights are this near to 1, and are no fault.
ROUNDING = 0.02


def in_range(index: object, table: Sized) -> bool:
    return (type(index) is int or isinstance(index, int | np.integer)) and 0 <= int(index) < len(table)


def check_index(index: object, table: Sized, what: str, pointer: str, log: IssueLog) -> bool:
    """Whether `index` is good. If it is not, logs that the reference is dropped."""
    if in_range(index, table):
        return True
    message = f"{what} {index!r} does not exist (there are {len(table)}); the reference is dropped"
    log.dropped("index-out-of-range", pointer, message)
    return False


def check_finite(values: Array, fallback: ArrayLike, pointer: str, log: IssueLog) -> Array:
    """`values`, with `fallback` wherever they are NaN or infinite."""
    finite = np.isfinite(values)
    if finite.all():
        return values
    count = int((~finite).sum())
    first = int(np.argwhere(~finite)[0][0])
    message = f"{count} numbers are NaN or infinite, the first in element {first}; they are reset"
    log.repaired("non-finite", pointer, message, count)
    return np.where(finite, values, fallback).astype(values.dtype)


def check_morph_weights(weights: Sequence[float], count: int, pointer: str, log: IssueLog) -> list[float]:
    """Exactly `count` finite weights."""
    if weights and len(weights) != count:
        message = f"there are {len(weights)} weights for {count} morph targets; missing ones are 0"
        log.repaired("length-mismatch", pointer, message)
    padded = freeze_array([*weights, *[0.0] * count][:count], np.float32)
    checked: list[float] = check_finite(padded, 0, pointer, log).tolist()
    return checked
