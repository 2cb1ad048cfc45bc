"""Fits a capsule or a box to the points that a bone moves."""

import math
from typing import Any

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.components import Collider

_STRAYS = 0.02  # of the points, at each end of an axis, may lie outside
_ROUND_COVERAGE = 0.75
_BOX_HANDICAP = 1.3  # A limb with a flat end props a body up.


def fit_body(points: Doubles) -> tuple[Collider, float]:
    """Whichever lies closer to the points, and its volume. All are in the joint's space."""
    centred = points - points.mean(axis=0)
    longest = np.linalg.eigh(centred.T @ centred)[1][:, 2]
    axes = [*np.eye(3)[[1, 0, 2]], longest * math.copysign(1, longest[1])]
    least = 0.08 * float(np.ptp(points, axis=0).max())
    fits = []
    for axis in axes:
        turn = quat.between((0, 1, 0), axis)
        local = quat.rotate(quat.inverse(turn), points)
        low, high = np.quantile(local, [_STRAYS, 1 - _STRAYS], axis=0)
        offsets = abs(local - (low + high) / 2)
        half = np.maximum((high - low) / 2, least)
        place = {"center": tidy(quat.rotate(turn, (low + high) / 2), least), "axis": tidy(axis, 1)}

        beyond = offsets - half
        error = abs(np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0))
        fits.append(
            (
                error.mean() * _BOX_HANDICAP,
                Collider("box", size=tidy(2 * half, least), **place),
                8 * half.prod(),
            )
        )

        aside = np.hypot(offsets[:, 0], offsets[:, 2])
        radius = max(float(np.quantile(aside, _ROUND_COVERAGE)), least)
        height = max(2 * (np.ptp(local[:, 1]) / 2 - radius), 0)
        error = abs(np.hypot(aside, np.maximum(offsets[:, 1] - height / 2, 0)) - radius)
        radius, height = tidy([radius, height], least)
        volume = math.pi * radius**2 * (height + 4 / 3 * radius)
        fits.append((error.mean(), Collider("capsule", radius=radius, height=height, **place), volume))
    _, collider, volume = min(fits, key=lambda fit: fit[0])
    return collider, volume


def tidy(numbers: Any, size: float) -> Any:
    """Rounded to a hundredth of `size` or finer, so that an artist can read and edit them."""
    return tuple((np.round(numbers, 2 - math.floor(math.log10(size))) + 0.0).tolist())
