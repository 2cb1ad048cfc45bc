"""Rotations as unit quaternions `(x, y, z, w)`.

Every function takes one value or an array of them, and broadcasts as numpy does.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Doubles

__all__ = ["between", "from_axis_angle", "from_matrix", "inverse", "multiply", "rotate", "slerp", "to_matrix"]

_NUMBERS = (float, int)


def from_axis_angle(axis: ArrayLike, angle: ArrayLike) -> Doubles:
    """Return the right-handed rotation of `angle` radians about `axis`, which may have any length but 0."""
    x, y, z = _parts(axis, 3)
    length = (x * x + y * y + z * z) ** 0.5
    if type(length) is float and length and isinstance(angle, _NUMBERS) and math.isfinite(angle):
        scale = math.sin(angle / 2) / length  # One rotation is much quicker without numpy.
        return np.array((x * scale, y * scale, z * scale, math.cos(angle / 2)))
    if not np.all(length):
        raise ValueError("an axis cannot have zero length")
    half = _doubles(angle) / 2
    scales = np.sin(half) / length
    return _pack(x * scales, y * scales, z * scales, np.cos(half))


def between(start: ArrayLike, end: ArrayLike) -> Doubles:
    """Return the shortest rotation that takes the direction `start` to the direction `end`."""
    a, b = np.broadcast_arrays(_unit(start), _unit(end))
    w = 1 + _dot(a, b)
    # Opposite directions leave the axis open: any perpendicular will do.
    perpendicular = np.cross(a, np.eye(3)[np.argmin(abs(a), axis=-1)])
    opposite = w < 1e-12
    axis = np.where(opposite, perpendicular, np.cross(a, b))
    return _unit(np.concatenate([axis, np.where(opposite, 0, w)], axis=-1))


def multiply(a: ArrayLike, b: ArrayLike) -> Doubles:
    """Return the rotation `b` followed by the rotation `a`."""
    ax, ay, az, aw = _parts(a, 4)
    bx, by, bz, bw = _parts(b, 4)
    return _pack(
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def inverse(rotation: ArrayLike) -> Doubles:
    """Return the rotation that undoes `rotation`."""
    x, y, z, w = _parts(rotation, 4)
    return _pack(-x, -y, -z, w)


def rotate(rotation: ArrayLike, vector: ArrayLike) -> Doubles:
    """Return `vector` rotated by `rotation`."""
    qx, qy, qz, w = _parts(rotation, 4)
    x, y, z = _parts(vector, 3)
    tx = 2 * (qy * z - qz * y)
    ty = 2 * (qz * x - qx * z)
    tz = 2 * (qx * y - qy * x)
    return _pack(
        x + w * tx + qy * tz - qz * ty, y + w * ty + qz * tx - qx * tz, z + w * tz + qx * ty - qy * tx
    )


def slerp(a: ArrayLike, b: ArrayLike, fraction: ArrayLike) -> Doubles:
    """Return the rotation `fraction` of the way from `a` to `b`, at constant speed, the short way."""
    p = _unit(a)
    q = _unit(b)
    t = _doubles(fraction)[..., None]
    cosine = _dot(p, q)
    turns = np.arccos(np.minimum(abs(cosine), 1)) / np.pi
    # sinc keeps the weights finite as the angle vanishes.
    from_p = (1 - t) * np.sinc((1 - t) * turns)
    from_q = t * np.sinc(t * turns)
    return _unit(from_p * p + np.where(cosine < 0, -from_q, from_q) * q)


def to_matrix(rotation: ArrayLike) -> Doubles:
    """Return the `(3, 3)` matrix of a rotation, acting on column vectors."""
    x, y, z, w = _parts(rotation, 4)
    rows = _pack(
        *(1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)),
        *(2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)),
        *(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)),
    )
    return rows.reshape(*rows.shape[:-1], 3, 3)


def from_matrix(matrix: ArrayLike) -> Doubles:
    """Return the quaternion, with `w >= 0`, of the rotation nearest to a `(3, 3)` column-vector matrix."""
    m = _doubles(matrix)
    trace = np.trace(m, axis1=-2, axis2=-1)
    k = np.zeros((*m.shape[:-2], 4, 4))
    k[..., :3, :3] = m + m.swapaxes(-1, -2) - trace[..., None, None] * np.eye(3)
    k[..., 3, :3] = m[..., [2, 0, 1], [1, 2, 0]] - m[..., [1, 2, 0], [2, 0, 1]]
    k[..., 3, 3] = trace
    q = np.linalg.eigh(k, UPLO="L")[1][..., -1]
    return np.where(q[..., 3:] < 0, -q, q)


def _doubles(value: ArrayLike) -> Doubles:
    return np.asarray(value, np.float64)


def _dot(a: Doubles, b: Doubles) -> Doubles:
    return _doubles((a * b).sum(axis=-1, keepdims=True))


def _unit(value: ArrayLike) -> Doubles:
    vector = _doubles(value)
    length = np.sqrt(_dot(vector, vector))
    if not length.all():
        raise ValueError("a direction or rotation cannot have zero length")
    return _doubles(vector / length)


def _parts(value: ArrayLike, size: int) -> Any:
    """Return a value's `size` components: arrays for a batch, or for one value floats, which are faster."""
    if isinstance(value, np.ndarray) and value.ndim == 1 and len(value) == size:
        return value.tolist()
    if isinstance(value, tuple) and len(value) == size and type(value[0]) in _NUMBERS:
        return value
    array = _doubles(value)
    if array.shape[-1:] != (size,):
        raise ValueError(f"expected {size} numbers, or rows of {size}, not an array of shape {array.shape}")
    return array.tolist() if array.ndim == 1 else [array[..., index] for index in range(size)]


def _pack(*parts: Any) -> Doubles:
    """Stack components along a last axis, undoing `_parts`. All must broadcast to the first's shape."""
    if type(parts[0]) is float:
        return np.array(parts)
    if not isinstance(parts[0], np.ndarray):
        return np.array(parts, np.float64)
    packed = np.empty((*parts[0].shape, len(parts)))
    for index, part in enumerate(parts):
        packed[..., index] = part
    return packed
