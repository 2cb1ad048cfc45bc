"""Fits a capsule or a box to the points that a bone moves."""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.components import Collider

_OUTLIERS = 0.02  # of the points, at each end of an axis, may lie outside
_STRAYS = 0.002  # and these may lie further outside than the slack
_ROUND_COVERAGE = 0.75  # of the points lie within a capsule's radius
_BOX_PENALTY = 1.3  # A limb with a flat end props a body up.
_PROPPED = 4  # slacks: a shape whose corners stand further off is chosen by how it lies instead
_DIRECTIONS = np.array([d for d in product((-1, 0, 1), repeat=3) if any(d)], float)
_DIRECTIONS /= np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)


class BodyFit(NamedTuple):
    """A collider for a bone's vertices, in the joint's space."""

    collider: Collider
    volume: float
    error: float  # the mean distance from a vertex to the collider's surface, with a box's penalty


def fit_body(points: Doubles, slack: float) -> BodyFit:
    """Return the capsule or box whose surface lies closest to `(N, 3)` points in a joint's space.

    Next to none of them is more than `slack` outside it, since that is how far skin sinks into a floor.
    """
    centred = points - points.mean(axis=0)
    longest = np.linalg.eigh(centred.T @ centred)[1][:, 2]
    axes = [*np.eye(3)[[1, 0, 2]], longest * math.copysign(1, longest[1])]
    min_size = 0.08 * float(np.ptp(points, axis=0).max())
    fits = []
    for axis in axes:
        rotation = quat.between((0, 1, 0), axis)
        local = quat.rotate(quat.inverse(rotation), points)
        low, high = np.quantile(local, [_OUTLIERS, 1 - _OUTLIERS], axis=0)
        least, most = np.quantile(local, [_STRAYS, 1 - _STRAYS], axis=0)
        low, high = np.minimum(low, least + slack / 2), np.maximum(high, most - slack / 2)
        offsets = abs(local - (low + high) / 2)
        place = {"center": tidy(quat.rotate(rotation, (low + high) / 2), min_size), "axis": tidy(axis, 1)}
        fits.append(_fit_box(offsets, np.maximum((high - low) / 2, min_size), min_size, place))
        fits.append(_fit_capsule(offsets, float(np.ptp(local[:, 1])), min_size, slack, place))
    best = min(fits, key=lambda fit: fit.error)
    if _gaps(best.collider, points).max() <= _PROPPED * slack:
        return best
    return min(fits, key=lambda fit: (_gaps(fit.collider, points) ** 2).mean())


def _gaps(collider: Collider, points: Doubles) -> Doubles:
    """Return how high a body holds its points above a floor, for each of many ways up."""
    local = quat.rotate(quat.inverse(quat.between((0, 1, 0), collider.axis)), _DIRECTIONS)
    half = np.divide(collider.size or (0, collider.height or 0, 0), 2)
    reach = abs(local) @ half + (collider.radius or 0)
    gaps: Doubles = reach - ((points - np.array(collider.center)) @ _DIRECTIONS.T).max(axis=0)
    return gaps.clip(0)


def _fit_box(offsets: Doubles, half: Doubles, min_size: float, place: dict[str, Any]) -> BodyFit:
    beyond = offsets - half
    error = abs(np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0))
    box = Collider("box", size=tidy(2 * half, min_size), **place)
    return BodyFit(box, 8 * half.prod(), error.mean() * _BOX_PENALTY)


def _fit_capsule(
    offsets: Doubles, length: float, min_size: float, slack: float, place: dict[str, Any]
) -> BodyFit:
    radial = np.hypot(offsets[:, 0], offsets[:, 2])
    radius = max(float(np.quantile(radial, _ROUND_COVERAGE)), min_size)
    height = max(length - 2 * radius, 0)
    distances = np.hypot(radial, np.maximum(offsets[:, 1] - height / 2, 0))
    radius = max(radius, float(np.quantile(distances, 1 - _STRAYS)) - slack)
    error = abs(distances - radius).mean()
    radius, height = tidy([radius, height], min_size)
    volume = math.pi * radius**2 * (height + 4 / 3 * radius)
    return BodyFit(Collider("capsule", radius=radius, height=height, **place), volume, error)


def tidy(numbers: Any, size: float) -> Any:
    """Return numbers rounded to a hundredth of `size` or finer, so that an artist can read and edit them."""
    return tuple((np.round(numbers, 2 - math.floor(math.log10(size))) + 0.0).tolist())
