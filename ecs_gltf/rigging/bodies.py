"""Fits a capsule or a box to the points that a bone moves."""

import math
from typing import Any, NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.components import Collider

_OUTLIERS = 0.02  # of the points, at each end of an axis, may lie outside
_ROUND_COVERAGE = 0.75  # of the points lie within a capsule's radius
_BOX_PENALTY = 1.3  # A limb with a flat end props a body up.


class BodyFit(NamedTuple):
    """A collider for a bone's vertices, in the joint's space."""

    collider: Collider
    volume: float
    error: float  # the mean distance from a vertex to the collider's surface, with a box's penalty


def fit_body(points: Doubles) -> BodyFit:
    """Return the capsule or box whose surface lies closest to `(N, 3)` points in a joint's space."""
    centred = points - points.mean(axis=0)
    longest = np.linalg.eigh(centred.T @ centred)[1][:, 2]
    axes = [*np.eye(3)[[1, 0, 2]], longest * math.copysign(1, longest[1])]
    min_size = 0.08 * float(np.ptp(points, axis=0).max())
    fits = []
    for axis in axes:
        rotation = quat.between((0, 1, 0), axis)
        local = quat.rotate(quat.inverse(rotation), points)
        low, high = np.quantile(local, [_OUTLIERS, 1 - _OUTLIERS], axis=0)
        offsets = abs(local - (low + high) / 2)
        half = np.maximum((high - low) / 2, min_size)
        place = {"center": tidy(quat.rotate(rotation, (low + high) / 2), min_size), "axis": tidy(axis, 1)}

        beyond = offsets - half
        error = abs(np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0))
        box = Collider("box", size=tidy(2 * half, min_size), **place)
        fits.append(BodyFit(box, 8 * half.prod(), error.mean() * _BOX_PENALTY))

        radial = np.hypot(offsets[:, 0], offsets[:, 2])
        radius = max(float(np.quantile(radial, _ROUND_COVERAGE)), min_size)
        height = max(2 * (np.ptp(local[:, 1]) / 2 - radius), 0)
        error = abs(np.hypot(radial, np.maximum(offsets[:, 1] - height / 2, 0)) - radius)
        radius, height = tidy([radius, height], min_size)
        volume = math.pi * radius**2 * (height + 4 / 3 * radius)
        capsule = Collider("capsule", radius=radius, height=height, **place)
        fits.append(BodyFit(capsule, volume, error.mean()))
    return min(fits, key=lambda fit: fit.error)


def tidy(numbers: Any, size: float) -> Any:
    """Return numbers rounded to a hundredth of `size` or finer, so that an artist can read and edit them."""
    return tuple((np.round(numbers, 2 - math.floor(math.log10(size))) + 0.0).tolist())
