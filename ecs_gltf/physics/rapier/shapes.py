"""Shapes and poses, as Rapier takes them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np
import rapier3d as rapier

from ecs_gltf.arrays import Array
from ecs_gltf.physics.backend import Link, Shape
from ecs_gltf.physics.distances import CUBE, Distances

_made = WeakKeyDictionary[Shape, rapier.SharedShape]()
_THINNEST = 1e-4  # of a hull's width


def isometry(pose: Sequence[float]) -> rapier.Isometry3:
    x, y, z, i, j, k, w = pose
    return rapier.Isometry3((x, y, z), rapier.Rotation3(w, i, j, k))


def offset_of(shape: Shape) -> rapier.Isometry3:
    return isometry((*shape.position, *shape.rotation.tolist()))


def shared(shape: Shape) -> rapier.SharedShape:
    if (found := _made.get(shape)) is None:
        found = _made[shape] = _make(shape)
    return found


def overlapping(
    links: Sequence[Link], places: Sequence[rapier.Isometry3], distances: Distances
) -> Iterator[tuple[int, int]]:
    """Pairs of links, the earlier first."""
    owners = np.array([index for index, link in enumerate(links) for _ in link.shapes])
    shapes = [
        (one, at * offset_of(one)) for link, at in zip(links, places, strict=True) for one in link.shapes
    ]
    boxes = [shared(shape).compute_aabb(at) for shape, at in shapes]
    low, high = np.array([(box.mins.to_tuple(), box.maxs.to_tuple()) for box in boxes]).swapaxes(0, 1)
    posed = [(shape, at.translation.to_tuple() + at.rotation.to_tuple()) for shape, at in shapes]
    for a, owner in enumerate(owners.tolist()):
        for b in np.flatnonzero((owners > owner) & ((low[a] <= high) & (low <= high[a])).all(axis=1)):
            if distances.gaps(*posed[b], *posed[a], 0):
                yield owner, int(owners[b])


def _make(shape: Shape) -> rapier.SharedShape:
    if shape.type == "sphere":
        return rapier.SharedShape.ball(shape.sizes[0])
    if shape.type == "capsule":
        return rapier.SharedShape.capsule_z(shape.sizes[1] / 2, shape.sizes[0])
    if shape.type == "box":
        return rapier.SharedShape.cuboid(*shape.sizes)
    assert shape.points is not None
    if shape.triangles is None:
        with suppress(rapier.MeshConversionError):
            return rapier.SharedShape.convex_hull(
                np.ascontiguousarray(_with_volume(shape.points), np.float32)
            )
        return rapier.SharedShape.cuboid(*abs(shape.points).max(axis=0).tolist())  # It is beyond float32.
    points, triangles = np.ascontiguousarray(shape.points, np.float32), shape.triangles.astype(np.uint32)
    flags = rapier.TriMeshFlags.FIX_INTERNAL_EDGES_TWO_SIDED  # so that nothing catches on a seam
    return rapier.SharedShape.trimesh(points, triangles, flags)


def _with_volume(points: Array) -> Array:
    """Rapier has no hull for points in a plane."""
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    if len(points) > 3 and spreads[2] > _THINNEST * spreads[0]:
        return points
    return np.reshape(points[:, None] + CUBE * _THINNEST * np.ptp(points, axis=0).max(), (-1, 3))
