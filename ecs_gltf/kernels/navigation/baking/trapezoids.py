"""Covers a tile's floors with trapezoids, whose parallel edges run along X.

Floors are joined into *runs* along X. A trapezoid takes one run from each row for as long as a straight line
fits either side. Its first and last runs are kept exactly, so the polygons connect just as the floors do.
"""

import math
from typing import Annotated, Any

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.array_types import Floats1, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.simd import widen
from ecs_gltf.kernels.navigation.baking.floors import HEIGHT, Floors, has_room
from ecs_gltf.kernels.navigation.baking.voxels import COST, Settings, width_of
from ecs_gltf.kernels.navigation.mesh import EAST, NORTH, POLYGON, SOUTH, WEST
from ecs_gltf.kernels.scene.hierarchy import NONE

# The columns of a run.
ROW = 0
START = 1  # its first column, and the one after its last
STOP = 2
FIRST = 3  # its first floor
OPEN = 4  # a bit for each of WEST and EAST where the floor goes on, in another tile or at another cost
BEFORE = 5  # the run in the row before that is in its trapezoid, or NONE
IS_LAST = 6
RUN_COLUMNS = 7

_FIT = 0.55  # cells by which a side may miss the end of a run
_FLAT = 0.005  # metres


@inline
def _list_runs(floors: Floors, settings: Settings, runs: Ints, run_of: Ints) -> int:
    width = width_of(settings)
    stop = settings.margin + settings.tile
    run_of[: floors.starts[width * width]] = NONE
    count = 0
    for z in range(settings.margin, stop):
        for x in range(settings.margin, stop):
            for first in range(widen(floors.starts[z * width + x]), floors.starts[z * width + x + 1]):
                if run_of[first] != NONE or not has_room(floors, settings, first):
                    continue
                floor = first
                end = x
                while (
                    end < stop
                    and has_room(floors, settings, floor)
                    and floors.values[floor, COST] == floors.values[first, COST]
                ):
                    run_of[floor] = count
                    floor = widen(floors.neighbours[floor, EAST])
                    end += 1
                is_open_west = has_room(floors, settings, widen(floors.neighbours[first, WEST]))
                runs[count, ROW] = z
                runs[count, START] = x
                runs[count, STOP] = end
                runs[count, FIRST] = first
                runs[count, OPEN] = is_open_west << WEST | has_room(floors, settings, floor) << EAST
                runs[count, BEFORE] = NONE
                runs[count, IS_LAST] = True
                count += 1
    return count


@inline
def _only_neighbour(floors: Floors, runs: Ints, run_of: Ints, run: int, way: int) -> int:
    """Return the one run that a run touches in the next row, if it does so wherever they overlap, or NONE."""
    found = widen(NONE)
    touches = 0
    floor = runs[run, FIRST]
    for _ in range(runs[run, START], runs[run, STOP]):
        other = floors.neighbours[floor, way]
        if other != NONE and run_of[other] != NONE:
            if touches and found != run_of[other]:
                return widen(NONE)
            found = widen(run_of[other])
            touches += 1
        floor = floors.neighbours[floor, EAST]
    if touches and touches == min(runs[run, STOP], runs[found, STOP]) - max(
        runs[run, START], runs[found, START]
    ):
        return found
    return widen(NONE)


@inline
def _first_run(runs: Ints, run: int) -> int:
    while runs[run, BEFORE] != NONE:
        run = widen(runs[run, BEFORE])
    return run


@inline
def _fits(runs: Ints, before: int, run: int) -> bool:
    """Return whether the trapezoid that ends with the run `before` can take another."""
    first = _first_run(runs, before)
    rows = runs[run, ROW] + 1 - runs[first, ROW]
    fits = bool(runs[run, OPEN] == runs[before, OPEN])
    for way in range(2):
        end = START + way
        slope = (runs[run, end] - runs[first, end]) / rows
        fits = fits and not (runs[run, OPEN] >> way & 1 and slope != 0) and abs(slope) / 2 <= _FIT
        other = before
        while fits and other != NONE:
            fits = (
                abs(runs[first, end] + slope * (runs[other, ROW] - runs[first, ROW] + 0.5) - runs[other, end])
                <= _FIT
            )
            other = widen(runs[other, BEFORE])
    return fits


@inline
def _write_heights(floors: Floors, runs: Ints, last: int, polygon: Any, heights: Floats, used: int) -> int:
    """Write a polygon's patch of heights if there is room, unless it is flat. Return the heights in use."""
    low = math.inf
    high = -math.inf
    width = polygon["columns"]
    size = width * polygon["rows"]
    run = last
    for row in range(polygon["rows"] - 1, -1, -1):
        floor = runs[run, FIRST]
        for column in range(width):
            if runs[run, START] < polygon["column"] + column < runs[run, STOP]:
                floor = floors.neighbours[floor, EAST]
            low = min(low, floors.values[floor, HEIGHT])
            high = max(high, floors.values[floor, HEIGHT])
            if used + size <= len(heights):
                heights[used + row * width + column] = floors.values[floor, HEIGHT]
        run = widen(runs[run, BEFORE])
    polygon["low"] = low
    polygon["high"] = high
    polygon["patch"] = used if high - low > _FLAT else NONE
    return used + widen(size) * (high - low > _FLAT)


@table_kernel
def make_polygons(
    floors: Floors,
    settings: Settings,
    x: int,
    z: int,
    runs: Ints2,
    run_of: Ints1,
    polygons: Annotated[Array, POLYGON],
    heights: Floats1,
) -> tuple[int, int]:
    """Write the polygons of the tile `(x, z)` and their heights, and return how many there are of each.

    `runs`, `run_of` and `polygons` need a row for each floor. Heights that do not fit are only counted.
    """
    run_count = _list_runs(floors, settings, runs, run_of)
    for run in range(run_count):
        before = _only_neighbour(floors, runs, run_of, run, widen(SOUTH))
        if (
            before != NONE
            and _only_neighbour(floors, runs, run_of, before, widen(NORTH)) == run
            and floors.values[runs[run, FIRST], COST] == floors.values[runs[before, FIRST], COST]
            and _fits(runs, before, run)
        ):
            runs[run, BEFORE] = before
            runs[before, IS_LAST] = False
    count = used = 0
    corner_x = x * settings.tile - settings.margin
    corner_z = z * settings.tile - settings.margin
    for last in range(run_count):
        if not runs[last, IS_LAST]:
            continue
        first = _first_run(runs, last)
        polygon = polygons[count]
        count += 1
        polygon["south"] = (corner_z + runs[first, ROW]) * settings.cell
        polygon["north"] = (corner_z + runs[last, ROW] + 1) * settings.cell
        polygon["south_west"] = (corner_x + runs[first, START]) * settings.cell
        polygon["south_east"] = (corner_x + runs[first, STOP]) * settings.cell
        polygon["north_west"] = (corner_x + runs[last, START]) * settings.cell
        polygon["north_east"] = (corner_x + runs[last, STOP]) * settings.cell
        polygon["cost"] = floors.values[runs[last, FIRST], COST]
        polygon["open"] = runs[last, OPEN]
        polygon["column"] = min(runs[first, START], runs[last, START])
        polygon["columns"] = max(runs[first, STOP], runs[last, STOP]) - polygon["column"]
        polygon["rows"] = runs[last, ROW] + 1 - runs[first, ROW]
        used = _write_heights(floors, runs, last, polygon, heights, used)
        polygon["column"] += corner_x
    return count, used
