"""Extra shapes that let things lie still on a hull's broad faces, such as the ends of a barrel.

Rapier makes contacts from only four neighbouring corners of a face. With more corners, those span a sliver at
one side, and what rests on the face rocks for ever. The extra shapes lie within the hull, flush with it.
"""

from collections.abc import Iterator

import numpy as np
import rapier3d as rapier

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.physics.polyhedra import area_vectors

_BROAD = 0.04  # of the hull's whole area
_COPLANAR = 1 - 3.5e-4  # the cosine from which Rapier makes one face of two triangles
_BOX_CORNERS = 8


def supports_for(shape: rapier.SharedShape, *, is_dynamic: bool) -> list[rapier.SharedShape]:
    """Return the shapes to add to `shape`: a foot below each broad face, or for scenery, a mesh of them."""
    hull = shape.as_convex_polyhedron()
    if hull is None or hull.num_points() <= _BOX_CORNERS:
        return []
    points, triangles = hull.to_trimesh()
    faces = list(_broad_faces(np.asarray(points, np.float64), np.asarray(triangles)))
    if is_dynamic:
        centre = points.mean(axis=0)
        feet = [np.vstack([_widest_four(points[np.unique(face)]), centre]) for face in faces]
        return [rapier.SharedShape.convex_hull(foot.astype(np.float32)) for foot in feet]
    flags = rapier.TriMeshFlags.FIX_INTERNAL_EDGES
    return [rapier.SharedShape.trimesh(points, np.concatenate(faces), flags)] if faces else []


def _broad_faces(points: Doubles, triangles: Array) -> Iterator[Array]:
    """Yield the triangles of each broad face that has more than four corners."""
    vectors = area_vectors(points[triangles])
    areas = np.linalg.norm(vectors, axis=1)
    normals = vectors / np.maximum(areas, 1e-300)[:, None]
    _, bins = np.unique(np.round(normals * 50) @ (1, 128, 128**2), return_inverse=True)
    left = areas.copy()
    for candidate in np.flatnonzero(np.bincount(bins, areas) > _BROAD / 4 * areas.sum()):
        largest = np.where(bins == candidate, areas, 0).argmax()
        members = (normals @ normals[largest] > _COPLANAR) & (left > 0)
        left[members] = 0
        if members.sum() > 2 and areas[members].sum() > _BROAD * areas.sum():
            yield triangles[members]


def _widest_four(corners: Array) -> Array:
    """Return the ends of a polygon's longest diagonal, and the corner that is furthest off on each side."""
    first = corners[np.linalg.norm(corners - corners.mean(axis=0), axis=1).argmax()]
    second = corners[np.linalg.norm(corners - first, axis=1).argmax()]
    turns = np.cross(second - first, corners - first)
    sides = turns @ turns[np.linalg.norm(turns, axis=1).argmax()]
    return np.array([first, second, corners[sides.argmax()], corners[sides.argmin()]])
