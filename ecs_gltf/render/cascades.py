"""Fits the sun's shadow maps to what the camera sees."""

import math
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.model.bounds import Bounds
from ecs_gltf.view.viewpoint import Viewpoint, axes_of, corners_of

MAP_SIDE = 2048
_ENDS = (0.1, 0.33, 1.0)  # of the depth that is shadowed
CASCADES = len(_ENDS)
_REACH = 100.0
_REACH_IN_NEARS = 1000.0
_BORDER = 1.1  # Shadows fade out in it.
_RUNG = 2**0.25


class Cascade(NamedTuple):
    to_clip: Doubles
    texel_size: float


def fit_cascades(
    eye: Viewpoint, shown: Bounds, casters: Bounds, to_sun: Doubles, reach: float | None
) -> list[Cascade]:
    """Nearest first. One that holds every caster is the last, so a lone model has a whole map."""
    depths = (eye.position - corners_of(shown)) @ eye.axes[:, 2]
    near = max(float(depths.min()), eye.near)
    far = min(float(depths.max()), eye.far, reach or near + max(_REACH, _REACH_IN_NEARS * eye.near))
    if far < near:
        return []
    up = (0, 1, 0) if abs(to_sun[1]) < 0.999 else (1, 0, 0)
    axes = axes_of(np.array([up, up, to_sun]).T)
    corners = corners_of(casters) @ axes
    low = corners.min(axis=0)
    high = corners.max(axis=0)
    widest = float((high - low)[:2].max()) / 2
    if not widest:
        return []

    cascades = []
    start = near
    for share in _ENDS if eye.perspective else _ENDS[-1:]:
        end = near + (far - near) * share
        depth, radius = _sphere(eye, start, end)
        whole = widest <= radius
        centre = (low + high) / 2 if whole else (eye.position - eye.axes[:, 2] * depth) @ axes
        cascades.append(_cascade(axes, centre, min(radius, widest), low[2], high[2]))
        if whole:
            break
        start = end
    return cascades


def _sphere(eye: Viewpoint, start: float, end: float) -> tuple[float, float]:
    """The depth and radius of the sphere around a slice of the view. Turning does not change its size."""
    spread = eye.half[0] ** 2 + eye.half[1] ** 2 if eye.perspective else 0
    depth = min((start + end) / 2 * (1 + spread), end)
    return depth, math.hypot(end - depth, *eye.half_at(end))


def _cascade(axes: Doubles, centre: Doubles, radius: float, low: float, high: float) -> Cascade:
    """Its size goes by a ladder and its place by whole texels, so that edges do not crawl."""
    radius = _RUNG ** math.ceil(math.log(radius * _BORDER, _RUNG))
    texel = 2 * radius / MAP_SIDE
    scale = np.array([1 / radius, 1 / radius, -1 / ((high - low) / 2 + 8 * texel)])
    middle = round(centre[0] / texel) * texel, round(centre[1] / texel) * texel, (low + high) / 2
    to_clip = np.eye(4)
    to_clip[:3, :3] = axes.T * scale[:, None]
    to_clip[:3, 3] = -scale * middle
    return Cascade(to_clip, texel)
