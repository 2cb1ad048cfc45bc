"""Moves a point over the mesh in a straight line, through portals and along walls."""

import math
from typing import Any, NamedTuple

from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.simd import widen
from ecs_gltf.kernels.navigation.mesh import EAST, NORTH, SOUTH, WEST, Mesh, nearest_in, portals_of
from ecs_gltf.kernels.scene.hierarchy import NONE

_NEAR = 1e-7  # metres
_MAX_SLIDES = 4


class Crossing(NamedTuple):
    """Where a move ends, or first leaves its polygon."""

    x: float
    z: float
    way: int  # by which it leaves, or NONE
    next_polygon: int  # NONE at a wall


@inline
def _outwards(polygon: Any, way: int) -> tuple[float, float, float]:
    """Return the line of a polygon's edge as `(x, z, d)`, such that inside it `x * X + z * Z <= d`."""
    if way == SOUTH:
        return 0.0, -1.0, -polygon["south"]
    if way == NORTH:
        return 0.0, 1.0, polygon["north"]
    south_x = polygon["south_west"] if way == WEST else polygon["south_east"]
    north_x = polygon["north_west"] if way == WEST else polygon["north_east"]
    slope = (north_x - south_x) / (polygon["north"] - polygon["south"])
    sign = -1.0 if way == WEST else 1.0
    return sign, -sign * slope, sign * (south_x - slope * polygon["south"])


@routine
def cross_polygon(mesh: Mesh, polygon: int, x: float, z: float, to_x: float, to_z: float) -> Crossing:
    """Go from a point in a polygon towards another, as far as the polygon's edge."""
    share = 1.0
    way = widen(NONE)
    for edge in range(4):
        normal_x, normal_z, limit = _outwards(mesh.polygons[polygon], edge)
        room = limit - normal_x * x - normal_z * z
        travel = normal_x * (to_x - x) + normal_z * (to_z - z)
        if travel > room + _NEAR and travel > 0 and max(room, 0.0) / travel < share:
            share = max(room, 0.0) / travel
            way = edge
    x += (to_x - x) * share
    z += (to_z - z) * share
    place = z if way <= EAST else x
    for index in portals_of(mesh, polygon):
        portal = mesh.portals[index]
        left, right = (
            (portal["left_z"], portal["right_z"]) if way <= EAST else (portal["left_x"], portal["right_x"])
        )
        if portal["way"] == way and min(left, right) - _NEAR <= place <= max(left, right) + _NEAR:
            return Crossing(x, z, way, widen(portal["target"]))
    return Crossing(x, z, way, widen(NONE))


@routine
def slide(
    mesh: Mesh, polygon: int, x: float, z: float, to_x: float, to_z: float, trail: Any
) -> tuple[int, float, float]:
    """Move towards a point, sliding along walls. Return how many polygons it entered, and where it ends.

    It writes those polygons to column 0 of `trail`, and stops if that is full.
    """
    count = slides = 0
    while slides < _MAX_SLIDES and count < len(trail):
        x, z, way, following = cross_polygon(mesh, polygon, x, z, to_x, to_z)
        if way == NONE:
            break
        if following != NONE:
            polygon = following
            trail[count, 0] = polygon
            count += 1
        else:
            normal_x, normal_z, _ = _outwards(mesh.polygons[polygon], way)
            into = (normal_x * (to_x - x) + normal_z * (to_z - z)) / (normal_x**2 + normal_z**2)
            to_x -= normal_x * into
            to_z -= normal_z * into
            slides += 1
    x, z = nearest_in(mesh.polygons[polygon], x, z)
    return count, x, z


@table_kernel
def walk_straight(
    mesh: Mesh, polygon: int, x: float, z: float, to_x: float, to_z: float
) -> tuple[int, float]:
    """Return the polygon in which a straight walk ends or meets a wall, and the metres that are left."""
    for _ in range(len(mesh.polygons)):
        x, z, way, following = cross_polygon(mesh, polygon, x, z, to_x, to_z)
        if way == NONE or following == NONE:
            break
        polygon = following
    return polygon, math.hypot(to_x - x, to_z - z)
