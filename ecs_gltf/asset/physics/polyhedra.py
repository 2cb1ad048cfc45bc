"""The hull, the volume and the inertia of triangle meshes, in float64."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Doubles

THINNEST = 1e-4  # of its width: the depth that a flat box or hull is given, so that it has a volume
CUBE_CORNERS = np.array([*product((-1.0, 1.0), repeat=3)])
_CUBE_FACES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
CUBE_TRIANGLES = _CUBE_FACES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)  # facing outwards
_CREASED = 1.02  # A corner is at a crease if it must move this far to sink its faces by 1.


class MassProperties(NamedTuple):
    """The volume, centre of mass and inertia of a solid of even density."""

    volume: float
    center: Doubles
    inertia: Doubles  # (3, 3) about the centre, per kilogram


def box_inertia(half: Array) -> Doubles:
    """Return the `(3, 3)` inertia per kilogram of a box with these half extents."""
    return np.diag((half @ half - half**2) / 3)


def area_vectors(corners: Doubles) -> Doubles:
    """Return the normals of `(T, 3, 3)` triangles, each as long as twice its area."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def signed_volumes(corners: Doubles) -> Doubles:
    """Return the volume of each triangle's tetrahedron with the origin; negative if it faces the origin."""
    volumes: Doubles = np.einsum("ti,ti->t", area_vectors(corners), corners[:, 0]) / 6
    return volumes


def mass_properties(points: Doubles, triangles: Array) -> MassProperties:
    """Return the mass properties of a closed mesh, or for an open or flat mesh, of its bounding box."""
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    half = np.ptp(points, axis=0) / 2
    half = np.maximum(half, THINNEST * half.max())
    corners = (points - middle)[triangles]
    areas = area_vectors(corners)
    volumes = signed_volumes(corners)
    volume = volumes.sum()
    closed = np.linalg.norm(areas.sum(axis=0)) <= 1e-3 * np.linalg.norm(areas, axis=1).sum()
    if closed and abs(volume) > 0.01 * 8 * half.prod():
        sums = corners.sum(axis=1)
        center = volumes @ sums / (4 * volume)
        second = np.einsum("t,tki,tkj->ij", volumes, corners, corners)
        second += np.einsum("t,ti,tj->ij", volumes, sums, sums)
        spread = second / (20 * volume) - np.outer(center, center)
        if np.linalg.eigvalsh(spread).min() > 0:
            return MassProperties(abs(volume), middle + center, np.trace(spread) * np.eye(3) - spread)
    return MassProperties(8 * half.prod(), middle, box_inertia(half))


def planes_of(corners: Doubles) -> Doubles:
    """Return the `(T, 4)` planes `(n, d)` of triangles, with unit `n` and `n . p = d`; zeros if no area."""
    normals = area_vectors(corners)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    return np.column_stack([normals, np.einsum("ti,ti->t", normals, corners[:, 0])])


def hull_faces(points: Doubles, most_corners: int) -> Doubles | None:
    """Return the points' convex hull as `(T, 3, 3)` outward triangles, or None if flat or too complex.

    It starts from the two sides of a triangle, and keeps adding the point that is furthest outside. It gives
    up on reaching `most_corners` added points.
    """
    noise = 1e-6 * np.ptp(points, axis=0).max()
    a = int(np.linalg.norm(points - points[0], axis=1).argmax())
    b = int(np.linalg.norm(points - points[a], axis=1).argmax())
    c = int(np.linalg.norm(np.cross(points - points[a], points[b] - points[a]), axis=1).argmax())
    faces = np.array([(a, b, c), (a, c, b)])
    for _ in range(most_corners):
        planes = planes_of(points[faces])
        heights = points @ planes[:, :3].T - planes[:, 3]
        apex = int(heights.max(axis=1).argmax())
        visible = heights[apex] > noise
        if not visible.any():
            return points[faces] if len(faces) > 2 else None
        edges = {(face[at - 1], face[at]) for face in faces[visible].tolist() for at in range(3)}
        horizon = [(tail, head, apex) for tail, head in sorted(edges) if (head, tail) not in edges]
        faces = np.vstack([faces[~visible], horizon])
    return None


def sink_creases(points: Doubles, triangles: Array, depth: float, margin: float) -> Doubles:
    """Return the `(T, 3, 3)` corners of a mesh whose triangles at creases have been sunk by `depth`.

    Over each large triangle lies a copy at the old level, which stops `margin` short of the crease.
    """
    corners = points[triangles]
    normals = planes_of(corners)[:, None, :3]
    outer = np.zeros((len(points), 3, 3))
    total = np.zeros((len(points), 3, 1))
    np.add.at(outer, triangles, (normals.mT @ normals)[:, None])
    np.add.at(total, triangles, normals.mT[:, None])
    outwards = (np.linalg.pinv(outer, rtol=0.01, hermitian=True) @ total)[triangles, :, 0]
    creased = (np.linalg.norm(outwards, axis=2) > _CREASED).any(axis=1)
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    large = np.linalg.norm(area_vectors(corners), axis=1) > 4 * margin * longest
    covers = corners - margin * (outwards - outwards @ normals.mT * normals)
    return np.concatenate([corners[~creased], (corners - depth * outwards)[creased], covers[creased & large]])
