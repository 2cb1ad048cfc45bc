"""Removal of the parts of triangles that lie inside convex volumes, after Sutherland and Hodgman (1974)."""

import math

from ecs_gltf.arrays import Doubles
from ecs_gltf.kernels.array_types import Doubles2, Longs1, Longs2
from ecs_gltf.kernels.jit import inline, kernel, routine
from ecs_gltf.kernels.physics.collision.points import (
    Point,
    add_scaled,
    cross3,
    dot3,
    load_point,
    scaled,
    store_point,
)

CORNERS = 24  # the most that a polygon can have
POLYGONS = 512  # the most that can wait to be cut
_OPPOSITE = -0.999  # a cosine


@routine
def _clip(polygons: Doubles, source: int, count: int, target: int, normal: Point, level: float) -> int:
    """Copy a polygon's part with `dot(p, normal) <= level` to slot `target`, and return its corner count."""
    kept = 0
    for corner in range(count):
        a = load_point(polygons, CORNERS * source + corner)
        b = load_point(polygons, CORNERS * source + (corner + 1) % count)
        height_a = dot3(a, normal) - level
        height_b = dot3(b, normal) - level
        if height_a <= 0 and kept < CORNERS:
            store_point(polygons, CORNERS * target + kept, a)
            kept += 1
        if height_a * height_b < 0 and kept < CORNERS:
            crossing = add_scaled(a, add_scaled(b, a, -1.0), height_a / (height_a - height_b))
            store_point(polygons, CORNERS * target + kept, crossing)
            kept += 1
    return kept if kept > 2 else 0


@inline
def _copy(polygons: Doubles, source: int, count: int, target: int) -> None:
    for corner in range(count):
        store_point(polygons, CORNERS * target + corner, load_point(polygons, CORNERS * source + corner))


@kernel
def cut_hidden(
    triangles: Doubles2,
    planes: Doubles2,
    volumes: Longs2,
    tolerance: float,
    polygons: Doubles2,
    waiting: Longs2,
    out: Doubles2,
    hidden: Longs1,
) -> int:
    """Write the visible parts of `triangles` to `out`, three rows each, and return the rows needed.

    A plane is (outward normal, offset). A volume is (first plane, end, whether it hides only faces opposite
    its first plane's normal). A point is hidden if a step of twice the `tolerance` along its normal ends
    within `tolerance` of a volume. So a face against a volume goes, and one that is level with its surface
    stays. Each cut adds 1 to `hidden[0]`. Rows that do not fit in `out` are only counted.
    """
    written = 0
    # Two scratch slots follow the stack of polygons that wait to be cut.
    inside = POLYGONS
    spare = POLYGONS + 1
    for first in range(0, len(triangles), 3):
        a = load_point(triangles, first)
        facing = cross3(
            add_scaled(load_point(triangles, first + 1), a, -1.0),
            add_scaled(load_point(triangles, first + 2), a, -1.0),
        )
        if not dot3(facing, facing):
            continue
        facing = scaled(facing, 1 / math.sqrt(dot3(facing, facing)))
        for corner in range(3):
            store_point(polygons, corner, load_point(triangles, first + corner))
        waiting[0, 0] = 3  # its corners
        waiting[0, 1] = 0  # the next volume to cut it with
        top = 1
        while top:
            top -= 1
            count = waiting[top, 0]
            volume = waiting[top, 1]
            if volume == len(volumes):
                for corner in range(1, count - 1):
                    for source in (0, corner, corner + 1):
                        if written < len(out):
                            store_point(out, written, load_point(polygons, CORNERS * top + source))
                        written += 1
                continue
            start = volumes[volume, 0]
            end = volumes[volume, 1]
            one_sided = volumes[volume, 2]
            # The first pass only tests, so that a polygon which the volume misses is not split.
            remaining = 0 if one_sided and dot3(load_point(planes, start), facing) > _OPPOSITE else count
            remaining = remaining if top + end - start < POLYGONS else 0
            for splitting in (False, True):
                if not remaining:
                    waiting[top, 1] = volume + 1
                    top += 1
                    break
                hidden[0] += splitting
                remaining = count
                _copy(polygons, top, count, inside)
                for plane in range(start, end):
                    normal = load_point(planes, plane)
                    level = planes[plane, 3] + tolerance * (1 - 2 * dot3(normal, facing))
                    if splitting:
                        waiting[top, 0] = _clip(
                            polygons, inside, remaining, top, scaled(normal, -1.0), -level
                        )
                        waiting[top, 1] = volume + 1
                        top += waiting[top, 0] > 0
                    remaining = _clip(polygons, inside, remaining, spare, normal, level)
                    _copy(polygons, spare, remaining, inside)
    return written
