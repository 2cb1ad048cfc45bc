"""Cascaded shadow maps: fitting the sun's shadow maps to the camera's view."""

import math
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.model.bounds import Bounds
from ecs_gltf.view.viewpoint import Viewpoint, axes_of, corners_of

MAP_SIDE = 2048
_SPLITS = (0.1, 0.33, 1.0)  # where each cascade ends, as a fraction of the shadowed depth
CASCADES = len(_SPLITS)
_DEFAULT_DISTANCE = 100.0  # metres
_DEFAULT_DISTANCE_IN_NEARS = 1000.0
_BORDER = 1.1  # enlarges each cascade, to leave a border in which shadows fade out
_RADIUS_STEP = 2**0.25


class Cascade(NamedTuple):
    """One shadow map's `(4, 4)` world-to-clip matrix, and the size of its texels in metres."""

    to_clip: Doubles
    texel_size: float


def fit_cascades(
    viewpoint: Viewpoint, shown: Bounds, casters: Bounds, to_sun: Doubles, shadow_distance: float | None
) -> list[Cascade]:
    """Return the shadow cascades for a view, nearest first, or none if nothing is within shadow range.

    `shown` and `casters` are the world-space bounds of the visible meshes and of the shadow casters.
    A cascade that contains every caster is the last, so a lone model gets a whole map.
    """
    depths = (viewpoint.position - corners_of(shown)) @ viewpoint.axes[:, 2]
    near = max(float(depths.min()), viewpoint.near)
    far = min(
        float(depths.max()),
        viewpoint.far,
        shadow_distance or near + max(_DEFAULT_DISTANCE, _DEFAULT_DISTANCE_IN_NEARS * viewpoint.near),
    )
    if far < near:
        return []
    up = (0, 1, 0) if abs(to_sun[1]) < 0.999 else (1, 0, 0)
    axes = axes_of(np.array([up, up, to_sun]).T)
    corners = corners_of(casters) @ axes
    low = corners.min(axis=0)
    high = corners.max(axis=0)
    caster_radius = float((high - low)[:2].max()) / 2
    if not caster_radius:
        return []

    cascades = []
    start = near
    for split in _SPLITS if viewpoint.perspective else _SPLITS[-1:]:
        end = near + (far - near) * split
        depth, radius = _bounding_sphere(viewpoint, start, end)
        holds_all_casters = caster_radius <= radius
        centre = (
            (low + high) / 2
            if holds_all_casters
            else (viewpoint.position - viewpoint.axes[:, 2] * depth) @ axes
        )
        cascades.append(_cascade(axes, centre, min(radius, caster_radius), low[2], high[2]))
        if holds_all_casters:
            break
        start = end
    return cascades


def _bounding_sphere(viewpoint: Viewpoint, start: float, end: float) -> tuple[float, float]:
    """Return the centre depth and radius of the sphere around a slice of the view frustum.

    A sphere keeps the same size however the camera turns.
    """
    spread = viewpoint.half[0] ** 2 + viewpoint.half[1] ** 2 if viewpoint.perspective else 0
    depth = min((start + end) / 2 * (1 + spread), end)
    return depth, math.hypot(end - depth, *viewpoint.half_at(end))


def _cascade(axes: Doubles, centre: Doubles, radius: float, low: float, high: float) -> Cascade:
    """Return the cascade around `centre`, between the depths `low` and `high`, all in light space.

    Its size snaps to fixed steps and its position to whole texels, so that shadow edges do not shimmer.
    """
    radius = _RADIUS_STEP ** math.ceil(math.log(radius * _BORDER, _RADIUS_STEP))
    texel = 2 * radius / MAP_SIDE
    scale = np.array([1 / radius, 1 / radius, -1 / ((high - low) / 2 + 8 * texel)])
    middle = round(centre[0] / texel) * texel, round(centre[1] / texel) * texel, (low + high) / 2
    to_clip = np.eye(4)
    to_clip[:3, :3] = axes.T * scale[:, None]
    to_clip[:3, 3] = -scale * middle
    return Cascade(to_clip, texel)
