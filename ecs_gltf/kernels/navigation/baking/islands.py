"""Finds the islands of a mesh that are too small to be meant."""

from ecs_gltf.kernels.array_types import Ints1
from ecs_gltf.kernels.jit import table_kernel
from ecs_gltf.kernels.math.simd import widen
from ecs_gltf.kernels.navigation.mesh import LINK, Mesh, portals_of

_LEAST = 10.0  # square radii


@table_kernel
def mark_specks(mesh: Mesh, queue: Ints1, is_seen: Ints1) -> None:
    """Set each polygon's `is_speck`. An island with a link is meant. `is_seen` starts as zeros."""
    for first in range(len(mesh.polygons)):
        if is_seen[first]:
            continue
        queue[0] = first
        is_seen[first] = count = 1
        area = 0.0
        has_link = False
        at = 0
        while at < count:
            polygon = mesh.polygons[queue[at]]
            widths = (
                polygon["south_east"] - polygon["south_west"] + polygon["north_east"] - polygon["north_west"]
            )
            area += widths / 2 * (polygon["north"] - polygon["south"])
            for index in portals_of(mesh, widen(queue[at])):
                portal = mesh.portals[index]
                has_link = has_link or portal["way"] == LINK
                if not is_seen[portal["target"]]:
                    is_seen[portal["target"]] = 1
                    queue[count] = portal["target"]
                    count += 1
            at += 1
        for polygon_row in queue[:count]:
            mesh.polygons[polygon_row]["is_speck"] = area < _LEAST * mesh.radius**2 and not has_link
