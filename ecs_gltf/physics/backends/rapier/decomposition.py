"""Convex decomposition, by Rapier's V-HACD (Mamou, 2016)."""

from contextlib import suppress

import numpy as np
import rapier3d as rapier

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.physics.polyhedra import signed_volumes

_FLAT = 1e-3  # of its width
_CONVEX = 0.99  # of its hull's volume


def decompose(points: Doubles, triangles: Array) -> list[tuple[Doubles, Array]]:
    """Return the points and triangles of convex pieces that fill a mesh. A flat or convex one stays whole."""
    middle = points.mean(axis=0)
    spreads = np.linalg.svd(points - middle, compute_uv=False)
    pieces = []
    if len(triangles) > 1 and spreads[2] > _FLAT * spreads[0]:
        size = np.ptp(points, axis=0).max()
        unit = np.ascontiguousarray((points - middle) / size, np.float32)
        with suppress(rapier.MeshConversionError):
            hull = rapier.SharedShape.convex_hull(unit).mass_properties(1).mass
            if (
                not _CONVEX
                < abs(signed_volumes(unit[triangles].astype(np.float64)).sum()) / hull
                < 1 / _CONVEX
            ):
                shape = rapier.SharedShape.convex_decomposition(
                    unit, np.ascontiguousarray(triangles, np.uint32)
                )
                compound = shape.as_compound()
                hulls = [part.as_convex_polyhedron() for _, part in compound.shapes()] if compound else []
                meshes = (hull.to_trimesh() for hull in hulls if hull)
                pieces = [(corners * size + middle, faces) for corners, faces in meshes]
    return pieces or [(points, triangles)]
