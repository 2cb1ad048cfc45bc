"""A straight stretch of a path: its last corner, and the part of a portal that is in sight from there."""

from typing import Any, NamedTuple

from ecs_gltf.kernels.jit import inline, routine
from ecs_gltf.kernels.navigation.mesh import distance_2d, leftness


class Sight(NamedTuple):
    """A corner, what it costs to get there, and the ends of what it sees."""

    x: float
    z: float
    cost: float
    left_x: float
    left_z: float
    right_x: float
    right_z: float


@inline
def all_around(x: float, z: float, cost: float) -> Sight:
    """Return the sight from a point in a polygon, which is of all that polygon."""
    return Sight(x, z, cost, x, z, x, z)


@routine
def cost_to(sight: Sight, weight: float, x: float, z: float) -> float:
    """Return the cost of a point in the next polygon, around an end of what is in sight if need be."""
    bend_x, bend_z = sight.x, sight.z
    if leftness(sight.x, sight.z, sight.left_x, sight.left_z, x, z) > 0:
        bend_x, bend_z = sight.left_x, sight.left_z
    elif leftness(sight.x, sight.z, sight.right_x, sight.right_z, x, z) < 0:
        bend_x, bend_z = sight.right_x, sight.right_z
    return sight.cost + weight * (
        distance_2d(sight.x, sight.z, bend_x, bend_z) + distance_2d(bend_x, bend_z, x, z)
    )


@inline
def seen_part(sight: Sight, portal: Any) -> tuple[float, float]:
    """Return how far along a portal from its left end the part in sight starts and stops, as shares.

    The first is above 0 if some is hidden on the left, and the second below 1 if some is on the right.
    """
    x, z, _, left_x, left_z, right_x, right_z = sight
    near = leftness(x, z, left_x, left_z, portal["left_x"], portal["left_z"])
    far = leftness(x, z, left_x, left_z, portal["right_x"], portal["right_z"])
    start = 2.0 if far > 0 else near / (near - far) if near > 0 else 0.0
    far = leftness(x, z, right_x, right_z, portal["left_x"], portal["left_z"])
    near = leftness(x, z, right_x, right_z, portal["right_x"], portal["right_z"])
    return start, -1.0 if far < 0 else far / (far - near) if near < 0 else 1.0


@inline
def looking_at(x: float, z: float, cost: float, portal: Any, start: float, stop: float) -> Sight:
    """Return the sight from a corner of a part of a portal, as `seen_part` gives it."""
    across = portal["right_x"] - portal["left_x"]
    along = portal["right_z"] - portal["left_z"]
    left_x, left_z = portal["left_x"] + across * start, portal["left_z"] + along * start
    right_x, right_z = portal["right_x"] - across * (1 - stop), portal["right_z"] - along * (1 - stop)
    return Sight(x, z, cost, left_x, left_z, right_x, right_z)


@inline
def best_crossing(sight: Sight, x: float, z: float) -> tuple[float, float]:
    """Return the point of what is in sight that is on the shortest way from the corner to a place."""
    is_across = sight.left_x == sight.right_x  # Every portal runs along X or along Z.
    before = abs(sight.x - sight.left_x if is_across else sight.z - sight.left_z)
    after = abs(x - sight.left_x if is_across else z - sight.left_z)
    share = before / (before + after) if before else 0.0
    x = max(sight.x + (x - sight.x) * share, min(sight.left_x, sight.right_x))
    z = max(sight.z + (z - sight.z) * share, min(sight.left_z, sight.right_z))
    return min(x, max(sight.left_x, sight.right_x)), min(z, max(sight.left_z, sight.right_z))
