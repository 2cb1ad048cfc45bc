"""Turns triangles into columns of solid spans, as in Mononen's Recast, but with heights that are not rounded.

A tile is baked on a square of columns, which is the tile and a margin. X and Z are in cells from that
square's corner, and Y is in metres.
"""

import math
from typing import NamedTuple

from ecs_gltf.arrays import Floats
from ecs_gltf.kernels.array_types import Doubles2, Floats2, Floats3, Ints1
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.scratch import scratch_vectors
from ecs_gltf.kernels.math.simd import Vec4, load, maximum, minimum, store, unsigned, vec, widen
from ecs_gltf.kernels.math.vector import cross, lerp, normalize_or, splat
from ecs_gltf.kernels.scene.hierarchy import NONE

# The lanes of a span.
LOW = 0
HIGH = 1
FLOOR = 2  # the height of its highest surface that is level enough to stand on, or minus infinity
COST = 3  # of walking on that; infinite where it is forbidden
# The columns of a batch of triangles, and its kinds.
END, KIND, BATCH_COST = range(3)
SURFACE = 0  # They are only a skin.
SOLID = 1  # They enclose a convex solid.
VOLUME = 2  # They enclose a convex space whose floors take its cost. These come last.

_EDGE = 1e-3  # cells: a triangle that only touches a cell is not in it
_FLUSH = 0.01  # metres: of two floors this near, the dearer counts


class Settings(NamedTuple):
    """What a mesh is baked for, in metres."""

    cell: float
    radius: float
    height: float
    step: float  # the most that two neighbouring floors may differ by
    min_upness: float  # the cosine of the steepest slope
    tile: int  # cells across a tile
    margin: int  # cells around it


class Columns(NamedTuple):
    """The spans of a square of columns, each of which is a list from the bottom up."""

    heads: Ints1  # by column; the last counts the spans that have been made, also those with no room
    spans: Floats2
    above: Ints1  # by span: the next, or NONE
    sheet: Floats2  # by column: the one span of the convex shape that is being drawn


@inline
def width_of(settings: Settings) -> int:
    return settings.tile + 2 * settings.margin


@inline
def _no_span() -> Vec4:
    return vec(math.inf, -math.inf, -math.inf, 1)


@inline
def _merged(a: Vec4, b: Vec4) -> Vec4:
    cost = a[COST] if a[FLOOR] > b[FLOOR] else b[COST]
    cost = max(a[COST], b[COST]) if abs(a[FLOOR] - b[FLOOR]) <= _FLUSH else cost
    return vec(min(a[LOW], b[LOW]), max(a[HIGH], b[HIGH]), max(a[FLOOR], b[FLOOR]), cost)


@inline
def _add_span(columns: Columns, column: int, span: Vec4) -> None:
    """Put a span into a column, merged with those that it touches."""
    below = widen(NONE)
    at = widen(columns.heads[unsigned(column)])
    while at != NONE and columns.spans[unsigned(at), HIGH] < span[LOW] - _FLUSH:
        below = at
        at = widen(columns.above[unsigned(at)])
    row = widen(NONE)
    while at != NONE and columns.spans[unsigned(at), LOW] <= span[HIGH] + _FLUSH:
        span = _merged(span, load(columns.spans, at))
        row = at
        at = widen(columns.above[unsigned(at)])
    if row == NONE:
        row = widen(columns.heads[-1])
        columns.heads[-1] += 1
    if row < len(columns.above):
        store(columns.spans, row, span)
        columns.above[unsigned(row)] = at
        if below == NONE:
            columns.heads[unsigned(column)] = row
        else:
            columns.above[unsigned(below)] = row


@inline
def _cells_between(least: float, most: float, width: int) -> range:
    if most - least > 2 * _EDGE:
        least += _EDGE
        most -= _EDGE
    return range(int(min(max(least, 0), width)), int(min(max(most + 1, 0), width)))


@inline
def _clip(source: Floats, count: int, z: float, side: float, target: Floats) -> int:
    """Write the part of a polygon that is on one side of a line of constant Z, and return its corners."""
    kept = 0
    tail = load(source, count - 1 if count else 0)
    for index in range(count):
        head = load(source, index)
        before = (tail[2] - z) * side
        after = (head[2] - z) * side
        if (before < 0) != (after < 0):
            store(target, kept, lerp(tail, head, before / (before - after)))
            kept += 1
        if after >= 0:
            store(target, kept, head)
            kept += 1
        tail = head
    return kept


@inline
def _heights_over(polygon: Floats, count: int, x: float) -> tuple[float, float]:
    """Return the least and the greatest Y of a convex polygon from `x` to one cell further."""
    low = math.inf
    high = -math.inf
    tail = load(polygon, count - 1)
    for index in range(count):
        head = load(polygon, index)
        if max(tail[0], head[0]) >= x and min(tail[0], head[0]) <= x + 1:
            run = head[0] - tail[0]
            first = min(max((x - tail[0]) / run, 0.0), 1.0) if run else 0.0
            last = min(max((x + 1 - tail[0]) / run, 0.0), 1.0) if run else 1.0
            for share in (first, last):
                low = min(low, tail[1] + (head[1] - tail[1]) * share)
                high = max(high, tail[1] + (head[1] - tail[1]) * share)
        tail = head
    return low, high


@routine
def _draw(columns: Columns, settings: Settings, corners: Floats, cost: float, is_convex: bool) -> None:
    """Add a triangle to the columns that it crosses, or if it is of a convex shape, to their sheet."""
    width = width_of(settings)
    a, b, c = load(corners, 0), load(corners, 1), load(corners, 2)
    metres = vec(settings.cell, 1, settings.cell, 0)
    normal = normalize_or(cross((b - a) * metres, (c - a) * metres), splat(0))
    is_level = abs(normal[1]) >= settings.min_upness
    for index in range(3):  # A face that lies on the line between two cells belongs to the one behind it.
        store(corners, index, load(corners, index) - normal * vec(_EDGE / 2, 0, _EDGE / 2, 0))
    least = minimum(minimum(load(corners, 0), load(corners, 1)), load(corners, 2))
    most = maximum(maximum(load(corners, 0), load(corners, 1)), load(corners, 2))
    half_clipped = scratch_vectors(4)
    strip = scratch_vectors(6)
    for z in _cells_between(least[2], most[2], width):
        count = _clip(half_clipped, _clip(corners, 3, z + 0.0, 1.0, half_clipped), z + 1.0, -1.0, strip)
        left = math.inf
        right = -math.inf
        for index in range(count):
            left = min(left, strip[index, 0])
            right = max(right, strip[index, 0])
        for x in _cells_between(left, right, width):
            low, high = (
                (least[1] + 0.0, most[1] + 0.0)
                if least[1] == most[1]
                else _heights_over(strip, count, x + 0.0)
            )
            floor = -math.inf
            if is_level:
                aside = (vec(x + 0.5, 0, z + 0.5, 0) - a) * metres * normal
                floor = min(max(a[1] - (aside[0] + aside[2]) / normal[1], low), high)
            span = vec(low, high, floor, cost)
            if is_convex:
                store(columns.sheet, z * width + x, _merged(span, load(columns.sheet, z * width + x)))
            elif low <= high:
                _add_span(columns, z * width + x, span)


@inline
def _lay_sheet(columns: Columns, settings: Settings, least: Vec4, most: Vec4, kind: int, cost: float) -> None:
    """Move a convex shape from the sheet into the columns."""
    width = width_of(settings)
    for z in _cells_between(least[2] - 1.0, most[2] + 1.0, width):
        for x in _cells_between(least[0] - 1.0, most[0] + 1.0, width):
            span = load(columns.sheet, z * width + x)
            store(columns.sheet, z * width + x, _no_span())
            if span[LOW] <= span[HIGH] and kind == SOLID:
                _add_span(columns, z * width + x, span)
            at = columns.heads[z * width + x] if kind == VOLUME else NONE
            while at != NONE:
                if span[LOW] - settings.step <= columns.spans[at, FLOOR] <= span[HIGH]:
                    columns.spans[at, COST] = max(columns.spans[at, COST], cost)
                at = columns.above[at]


@table_kernel
def voxelize(
    columns: Columns, settings: Settings, x: int, z: int, triangles: Floats3, batches: Doubles2
) -> int:
    """Fill the columns around the tile `(x, z)` from `(T, 3, 3)` world-space triangles.

    Return the spans that this needs. If there was no room for so many, the result is not to be used.
    """
    width = width_of(settings)
    columns.heads[:] = NONE
    columns.heads[-1] = 0
    for column in range(width * width):
        store(columns.sheet, column, _no_span())
    corners = scratch_vectors(3)
    first = 0
    for batch in range(len(batches)):
        kind = int(batches[batch, KIND])
        least = splat(math.inf)
        most = splat(-math.inf)
        for triangle in range(first, int(batches[batch, END])):
            for index in range(3):
                across = triangles[triangle, index, 0] / settings.cell - (x * settings.tile - settings.margin)
                along = triangles[triangle, index, 2] / settings.cell - (z * settings.tile - settings.margin)
                store(corners, index, vec(across, triangles[triangle, index, 1], along, 0))
            low = minimum(minimum(load(corners, 0), load(corners, 1)), load(corners, 2))
            high = maximum(maximum(load(corners, 0), load(corners, 1)), load(corners, 2))
            if min(high[0], high[2]) >= 0 and max(low[0], low[2]) <= width:
                least = minimum(least, low)
                most = maximum(most, high)
                _draw(columns, settings, corners, batches[batch, BATCH_COST], kind != SURFACE)
        if kind != SURFACE:
            _lay_sheet(columns, settings, least, most, kind, batches[batch, BATCH_COST])
        first = int(batches[batch, END])
    return widen(columns.heads[-1])
