"""Checks on indices and numbers that every kind of part needs."""

from collections.abc import Sequence, Sized

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Array
from ecs_gltf.asset.frozen import freeze_array
from ecs_gltf.asset.report import IssueLog

# How far from 1 a quaternion's length or a sum of weights may be, through rounding or quantization.
ROUNDING = 0.02


def in_range(index: object, table: Sized) -> bool:
    """Return whether `index` is an integer that indexes `table` from the front."""
    return (type(index) is int or isinstance(index, int | np.integer)) and 0 <= int(index) < len(table)


def check_index(index: object, table: Sized, what: str, pointer: str, log: IssueLog) -> bool:
    """Return whether `index` is in range for `table`, and log the reference as dropped if not."""
    if in_range(index, table):
        return True
    message = f"{what} {index!r} does not exist (there are {len(table)}); the reference is dropped"
    log.dropped("index-out-of-range", pointer, message)
    return False


def check_finite(values: Array, fallback: ArrayLike, pointer: str, log: IssueLog) -> Array:
    """Return `values` with `fallback` in place of NaN and infinity, and log any repair."""
    finite = np.isfinite(values)
    if finite.all():
        return values
    count = int((~finite).sum())
    first = int(np.argwhere(~finite)[0][0])
    message = f"{count} numbers are NaN or infinite, the first in element {first}; they are reset"
    log.repaired("non-finite", pointer, message, count)
    return np.where(finite, values, fallback).astype(values.dtype)


def check_morph_weights(weights: Sequence[float], count: int, pointer: str, log: IssueLog) -> list[float]:
    """Return exactly `count` finite morph weights, truncated or padded with zeros."""
    if weights and len(weights) != count:
        message = f"there are {len(weights)} weights for {count} morph targets; missing ones are 0"
        log.repaired("length-mismatch", pointer, message)
    padded = freeze_array([*weights, *[0.0] * count][:count], np.float32)
    checked: list[float] = check_finite(padded, 0, pointer, log).tolist()
    return checked
