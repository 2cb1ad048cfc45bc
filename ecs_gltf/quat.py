"""Rotations as unit quaternions `(x, y, z, w)`.

Every function takes one value or an array of them, and broadcasts as numpy does.
"""

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import Doubles

__all__ = ["between", "from_axis_angle", "from_matrix", "inverse", "multiply", "rotate", "slerp", "to_matrix"]


def from_axis_angle(axis: ArrayLike, angle: ArrayLike) -> Doubles:
    """A right-handed turn of `angle` radians about `axis`, which may have any length but 0."""
    half = _doubles(angle)[..., None] / 2
    return _join(_unit(axis) * np.sin(half), np.cos(half))


def between(start: ArrayLike, end: ArrayLike) -> Doubles:
    """The shortest turn that takes the direction `start` to the direction `end`."""
    a, b = np.broadcast_arrays(_unit(start), _unit(end))
    w = 1 + _dot(a, b)
    # Opposite directions leave the axis open: any perpendicular will do.
    perpendicular = _cross(a, np.eye(3)[np.argmin(abs(a), axis=-1)])
    opposite = w < 1e-12
    return _unit(_join(np.where(opposite, perpendicular, _cross(a, b)), np.where(opposite, 0, w)))


def multiply(a: ArrayLike, b: ArrayLike) -> Doubles:
    """The turn `b` followed by the turn `a`."""
    p, q = _doubles(a), _doubles(b)
    pv, pw, qv, qw = p[..., :3], p[..., 3:], q[..., :3], q[..., 3:]
    return _join(pw * qv + qw * pv + _cross(pv, qv), pw * qw - _dot(pv, qv))


def inverse(rotation: ArrayLike) -> Doubles:
    """The turn that undoes `rotation`."""
    return _doubles(rotation) * np.array([-1.0, -1.0, -1.0, 1.0])


def rotate(rotation: ArrayLike, vector: ArrayLike) -> Doubles:
    """`vector` turned by `rotation`."""
    q, v = _doubles(rotation), _doubles(vector)
    twice = 2 * _cross(q[..., :3], v)
    return _doubles(v + q[..., 3:] * twice + _cross(q[..., :3], twice))


def slerp(a: ArrayLike, b: ArrayLike, fraction: ArrayLike) -> Doubles:
    """The rotation `fraction` of the way from `a` to `b`, at constant speed, the short way."""
    p, q, t = _unit(a), _unit(b), _doubles(fraction)[..., None]
    cosine = _dot(p, q)
    turns = np.arccos(np.minimum(abs(cosine), 1)) / np.pi
    # sinc keeps the weights finite as the angle vanishes.
    from_p, from_q = (1 - t) * np.sinc((1 - t) * turns), t * np.sinc(t * turns)
    return _unit(from_p * p + np.where(cosine < 0, -from_q, from_q) * q)


def to_matrix(rotation: ArrayLike) -> Doubles:
    """The `(3, 3)` matrix of a rotation, acting on column vectors."""
    return rotate(_doubles(rotation)[..., None, :], np.eye(3)).swapaxes(-1, -2)


def from_matrix(matrix: ArrayLike) -> Doubles:
    """The rotation nearest to a `(3, 3)` matrix (Bar-Itzhack's eigenvector method)."""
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


def _cross(a: Doubles, b: Doubles) -> Doubles:
    # Several times faster than np.cross on short arrays.
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


def _unit(value: ArrayLike) -> Doubles:
    vector = _doubles(value)
    length = np.sqrt(_dot(vector, vector))
    if not length.all():
        raise ValueError("a direction or rotation cannot have zero length")
    return _doubles(vector / length)


def _join(xyz: Doubles, w: Doubles) -> Doubles:
    result = np.empty((*xyz.shape[:-1], 4))
    result[..., :3], result[..., 3:] = xyz, w
    return result
