"""Finds where on a tile's spans an agent can stand and step, and keeps it a radius from where it cannot."""

import math
from typing import NamedTuple

from ecs_gltf.kernels.array_types import Floats2, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.simd import load, store, vec, widen
from ecs_gltf.kernels.navigation.baking.voxels import COST, FLOOR, HIGH, LOW, Columns, Settings, width_of
from ecs_gltf.kernels.navigation.mesh import EAST, NORTH, SOUTH, WEST
from ecs_gltf.kernels.scene.hierarchy import NONE

# The lanes of a floor. Its COST is where a span's is.
HEIGHT = 0
CEILING = 1
ROOM = 2  # cells from its nearest side to a wall or a ledge
_DIAGONAL = math.sqrt(2)


class Floors(NamedTuple):
    """The places in a square of columns that have room to stand, column by column from the bottom up."""

    starts: Ints1  # by column, and one more for the end
    values: Floats2
    neighbours: Ints2  # by floor and way: the floor that is a step away, or NONE


@inline
def _list_floors(columns: Columns, settings: Settings, floors: Floors) -> None:
    count = 0
    for column in range(width_of(settings) ** 2):
        floors.starts[column] = count
        at = columns.heads[column]
        footing = vec(0, 0, -math.inf, 1)  # the highest span so far with a floor
        while at != NONE:
            span = load(columns.spans, at)
            at = columns.above[at]
            footing = span if span[FLOOR] > -math.inf else footing
            ceiling = math.inf if at == NONE else columns.spans[at, LOW]
            # Whatever lies less than a step above a floor is stepped on, whatever its shape.
            above_floor = span[HIGH] - footing[FLOOR]
            height = footing[FLOOR] if above_floor <= settings.cell else span[HIGH]
            if (
                above_floor <= settings.step
                and ceiling - height >= settings.height
                and footing[COST] < math.inf
            ):
                store(floors.values, count, vec(height, ceiling, math.inf, footing[COST]))
                count += 1
    floors.starts[width_of(settings) ** 2] = count


@inline
def _step_into(floors: Floors, settings: Settings, floor: int, column: int) -> int:
    """Return the floor in another column that an agent can step onto, or NONE."""
    here = load(floors.values, floor)
    for other in range(floors.starts[column], floors.starts[column + 1]):
        there = load(floors.values, other)
        headroom = min(here[CEILING], there[CEILING]) - max(here[HEIGHT], there[HEIGHT])
        if abs(there[HEIGHT] - here[HEIGHT]) <= settings.step and headroom >= settings.height:
            return widen(other)
    return widen(NONE)


@inline
def _is_drop(columns: Columns, settings: Settings, column: int, height: float) -> bool:
    """Return whether a column is empty from a step below a height to a head above it."""
    at = columns.heads[column]
    while at != NONE and columns.spans[at, HIGH] < height - settings.step:
        at = columns.above[at]
    return bool(at == NONE or columns.spans[at, LOW] > height + settings.height)


@inline
def _link_floors(columns: Columns, settings: Settings, floors: Floors) -> None:
    """Find each floor's neighbours, and give its ROOM to one that lacks any."""
    width = width_of(settings)
    for z in range(width):
        for x in range(width):
            column = z * width + x
            ways = (
                (x > 0, column - 1),
                (x < width - 1, column + 1),
                (z > 0, column - width),
                (z < width - 1, column + width),
            )
            for floor in range(widen(floors.starts[column]), floors.starts[column + 1]):
                for way in range(4):
                    is_inside, other = ways[way]
                    floors.neighbours[floor, way] = (
                        _step_into(floors, settings, floor, other) if is_inside else NONE
                    )
                    if is_inside and floors.neighbours[floor, way] == NONE:
                        # A wall is somewhere in the next cell, but a ledge is somewhere in this one.
                        room = -1 if _is_drop(columns, settings, other, floors.values[floor, HEIGHT]) else 0
                        floors.values[floor, ROOM] = min(floors.values[floor, ROOM], room)


@inline
def _spread_room(floors: Floors, floor: int, across: int, along: int) -> None:
    """Limit a floor's ROOM by that of its neighbours in two ways, and of those diagonally beyond them."""
    room = floors.values[floor, ROOM] + 0.0
    for way, turn in ((across, along), (along, across ^ 1)):
        other = floors.neighbours[floor, way]
        if other != NONE:
            room = min(room, floors.values[other, ROOM] + 1)
            other = floors.neighbours[other, turn]
            room = room if other == NONE else min(room, floors.values[other, ROOM] + _DIAGONAL)
    floors.values[floor, ROOM] = room


@inline
def has_room(floors: Floors, settings: Settings, floor: int) -> bool:
    """Return whether a floor exists, and all of it is an agent's radius from every wall and ledge."""
    return bool(floor != NONE and floors.values[floor, ROOM] >= settings.radius / settings.cell - 1e-3)


@table_kernel
def find_floors(columns: Columns, settings: Settings, floors: Floors) -> None:
    """Fill `floors`, which needs as many rows as there are spans."""
    _list_floors(columns, settings, floors)
    _link_floors(columns, settings, floors)
    count = floors.starts[width_of(settings) ** 2]
    for floor in range(count):
        _spread_room(floors, widen(floor), widen(WEST), widen(SOUTH))
    for floor in range(count - 1, -1, -1):
        _spread_room(floors, widen(floor), widen(EAST), widen(NORTH))
