"""The navigation mesh's tables, and where points are on it. All is in world space and metres."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Doubles2, Floats1, Ints1, Ints3
from ecs_gltf.kernels.jit import inline, routine, table_kernel
from ecs_gltf.kernels.math.simd import widen
from ecs_gltf.kernels.physics.collision.points import Point, dot3, load_point, store_point, subtract
from ecs_gltf.kernels.scene.hierarchy import NONE

POLYGON = np.dtype(
    [
        ("south", "f8"),  # the Z of its two parallel edges
        ("north", "f8"),
        ("south_west", "f8"),  # the X of its corners
        ("south_east", "f8"),
        ("north_west", "f8"),
        ("north_east", "f8"),
        ("low", "f4"),  # the range of its heights
        ("high", "f4"),
        ("cost", "f4"),  # of a metre
        (
            "patch",
            "i4",
        ),  # the first of its `rows` by `columns` heights, one for each cell; NONE if it is flat
        ("column", "i4"),  # the X of that patch, in cells
        ("columns", "i4"),
        ("rows", "i4"),
        ("open", "i4"),  # a bit for each of WEST and EAST that is not a wall
        ("first_portal", "i4"),
        ("portal_count", "i4"),
        ("is_speck", "?"),  # It is of an island too small to be meant, such as the inside of a hollow pillar.
    ],
    align=True,
)
# The ways out of a cell or a polygon. A way's opposite is `way ^ 1`.
WEST, EAST, SOUTH, NORTH = range(4)  # to -X, +X, -Z and +Z
LINK = 4  # in place of a portal's way
MAX_AROUND = 4  # polygons that meet at a point
PORTAL = np.dtype(
    [
        ("left_x", "f8"),  # its ends, as seen on the way out; they are one point for a link
        ("left_z", "f8"),
        ("right_x", "f8"),
        ("right_z", "f8"),
        ("toll", "f8"),  # the cost of taking a link
        ("source", "i4"),  # polygons
        ("target", "i4"),
        ("twin", "i4"),  # the portal back
        ("way", "i4"),
        ("entity", "i4"),  # of a link
        ("is_barred", "?"),  # It is a one-way link's twin.
        ("is_left_open", "?"),  # There is floor of one cost all around that end, so no path need turn there.
        ("is_right_open", "?"),
    ],
    align=True,
)


class Mesh(NamedTuple):
    """Convex polygons, and the portals between them."""

    polygons: Annotated[Array, POLYGON]
    portals: Annotated[Array, PORTAL]
    heights: Floats1
    tiles: Ints3  # (X, Z, 2) each tile's first polygon, and the one after its last
    first_x: int  # the tile at the corner of `tiles`
    first_z: int
    cell: float
    tile_size: float
    radius: float  # of the agents that it is for
    height: float
    step: float


# In place of a distance, these ask `locate_many` for `usual_reach` and `boarding_reach`.
USUAL = 0.0
BOARDING = -1.0


class Reach(NamedTuple):
    """How far from a point the mesh may be."""

    across: float
    below: float
    above: float


@inline
def usual_reach(mesh: Mesh) -> Reach:
    """Return the reach within which is all floor up to the walls and into corners, also from a jump."""
    return Reach(1.5 * (mesh.radius + 2 * mesh.cell), 1.5 * mesh.height, mesh.height / 2)


@inline
def boarding_reach(mesh: Mesh) -> Reach:
    """Return the reach within which an agent that is off the mesh is put on it."""
    return Reach(mesh.height, 2 * mesh.height, mesh.height / 2)


@inline
def _shares_of(reach: Reach, point: Point, found: Point) -> tuple[float, float]:
    """Return the squares of how much of a reach a point uses, across and up or down."""
    x, y, z = subtract(found, point)
    return (x * x + z * z) / reach.across**2, (y / (reach.above if y > 0 else reach.below)) ** 2


@inline
def is_within(reach: Reach, point: Point, found: Point) -> bool:
    return max(_shares_of(reach, point, found)) <= 1


@inline
def portals_of(mesh: Mesh, polygon: int) -> range:
    first = widen(mesh.polygons[polygon]["first_portal"])
    return range(first, first + mesh.polygons[polygon]["portal_count"])


@routine
def next_around(mesh: Mesh, portal: int, x: float, z: float) -> int:
    """Return the other portal out of a portal's source that has an end at a point, or NONE."""
    for index in portals_of(mesh, widen(mesh.portals[portal]["source"])):
        other = mesh.portals[index]
        from_left = abs(other["left_x"] - x) + abs(other["left_z"] - z)
        from_right = abs(other["right_x"] - x) + abs(other["right_z"] - z)
        if index != portal and other["way"] != LINK and min(from_left, from_right) < mesh.cell / 4:
            return index
    return widen(NONE)


@inline
def distance_2d(x: float, z: float, other_x: float, other_z: float) -> float:
    return math.sqrt((x - other_x) ** 2 + (z - other_z) ** 2)


@inline
def leftness(x: float, z: float, ahead_x: float, ahead_z: float, point_x: float, point_z: float) -> float:
    """Return a number that is above 0 if a point is left of the line from one place through another."""
    return (ahead_z - z) * (point_x - x) - (ahead_x - x) * (point_z - z)


@routine
def height_in(polygon: Any, heights: Array, cell: float, x: float, z: float) -> float:
    """Return the height of a polygon's floor, interpolated between the middles of its cells."""
    if polygon["patch"] == NONE:
        return float(polygon["high"]) + 0.0
    width = polygon["columns"]
    across = min(max(x / cell - polygon["column"] - 0.5, 0.0), width - 1.0)
    along = min(max((z - polygon["south"]) / cell - 0.5, 0.0), polygon["rows"] - 1.0)
    at = polygon["patch"] + int(along) * width + int(across)
    east = 1 if across > int(across) else 0
    north = width if along > int(along) else 0
    near = heights[at] + (heights[at + east] - heights[at]) * (across - int(across))
    far = heights[at + north] + (heights[at + north + east] - heights[at + north]) * (across - int(across))
    height: float = near + (far - near) * (along - int(along))
    return height


@inline
def point_on(mesh: Mesh, polygon: int, x: float, z: float) -> Point:
    return x, height_in(mesh.polygons[polygon], mesh.heights, mesh.cell, x, z), z


@inline
def _nearest_on_side(polygon: Any, south_x: float, north_x: float, x: float, z: float) -> tuple[float, float]:
    run = north_x - south_x
    depth = polygon["north"] - polygon["south"]
    share = ((x - south_x) * run + (z - polygon["south"]) * depth) / (run * run + depth * depth)
    share = min(max(share, 0.0), 1.0)
    return south_x + run * share, polygon["south"] + depth * share


@routine
def nearest_in(polygon: Any, x: float, z: float) -> tuple[float, float]:
    """Return a polygon's nearest point, as seen from above."""
    inside_z = min(max(z, polygon["south"]), polygon["north"])
    share = (inside_z - polygon["south"]) / (polygon["north"] - polygon["south"])
    if x < polygon["south_west"] + (polygon["north_west"] - polygon["south_west"]) * share:
        return _nearest_on_side(polygon, polygon["south_west"], polygon["north_west"], x, z)
    if x > polygon["south_east"] + (polygon["north_east"] - polygon["south_east"]) * share:
        return _nearest_on_side(polygon, polygon["south_east"], polygon["north_east"], x, z)
    return x, inside_z


@inline
def nearest_on(mesh: Mesh, polygon: int, point: Point) -> tuple[Point, float]:
    """Return a polygon's point that is nearest from above, and the square of its distance."""
    x, z = nearest_in(mesh.polygons[polygon], point[0], point[2])
    nearest = point_on(mesh, polygon, x, z)
    return nearest, dot3(subtract(nearest, point), subtract(nearest, point))


@inline
def _tiles_within(place: float, reach: float, size: float, first: int, count: int) -> range:
    least = min(max((place - reach) / size - first, 0.0), count)
    return range(int(least), int(min(max((place + reach) / size - first + 1, 0.0), count)))


@routine
def locate(mesh: Mesh, point: Point, reach: Reach) -> tuple[int, Point]:
    """Return the nearest polygon within reach of a point, or NONE, and its nearest point."""
    found = widen(NONE)
    nearest = point
    least = math.inf
    for x in _tiles_within(point[0], reach.across, mesh.tile_size, mesh.first_x, mesh.tiles.shape[0]):
        for z in _tiles_within(point[2], reach.across, mesh.tile_size, mesh.first_z, mesh.tiles.shape[1]):
            for polygon in range(widen(mesh.tiles[x, z, 0]), mesh.tiles[x, z, 1]):
                candidate, _ = nearest_on(mesh, polygon, point)
                across, up = _shares_of(reach, point, candidate)
                if max(across, up) <= 1 and across + up < least and not mesh.polygons[polygon]["is_speck"]:
                    found = polygon
                    nearest = candidate
                    least = across + up
    return found, nearest


@table_kernel
def locate_many(mesh: Mesh, points: Doubles2, distance: float, polygons: Ints1) -> None:
    """Move points to the nearest on the mesh, and write their polygons, or NONE.

    It looks `distance` metres each way, or as far as the reach that `USUAL` or `BOARDING` names.
    """
    if distance == USUAL:
        reach = usual_reach(mesh)
    elif distance == BOARDING:
        reach = boarding_reach(mesh)
    else:
        reach = Reach(distance, distance, distance)
    for index in range(len(points)):
        polygons[index], nearest = locate(mesh, load_point(points, index), reach)
        store_point(points, index, nearest)


@table_kernel
def drop_onto(mesh: Mesh, polygons: Ints1, points: Doubles2) -> None:
    """Give each of some points the height of its polygon."""
    for index in range(len(points)):
        points[index, 1] = point_on(mesh, widen(polygons[index]), points[index, 0], points[index, 2])[1]
