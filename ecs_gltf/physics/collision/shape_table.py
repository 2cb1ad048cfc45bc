"""The shapes of all bodies as kernels read them, with a bounding volume hierarchy for each mesh."""

from collections.abc import Sequence

import numpy as np

from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.kernels.physics.bodies import SHAPE_COLUMNS
from ecs_gltf.kernels.physics.distance import CYLINDER
from ecs_gltf.kernels.physics.shapes import LEAF
from ecs_gltf.kernels.physics.tree import morton_codes, refit
from ecs_gltf.physics.backend import NO_TURN, Geometry
from ecs_gltf.physics.collision.solid import Part, Solid
from ecs_gltf.physics.poses import composed
from ecs_gltf.scene.storage.pool import Pool, SharedPool


def power_of_two(count: int) -> int:
    """Return the smallest power of two that is at least `count`."""
    return 1 << max(count - 1, 0).bit_length()


def morton_order(points: Floats) -> Array:
    """Return an order of `(N, 4)` points in which neighbours are mostly neighbours in space."""
    codes = np.empty(len(points), np.int64)
    morton_codes(points, codes)
    return codes.argsort(kind="stable")


class ShapeTable:
    """The shape rows of all solids. Bodies share a solid's rows, and solids share a geometry's points."""

    def __init__(self) -> None:
        self.shapes = Pool(("f8", (SHAPE_COLUMNS,)))
        self.points = SharedPool(("f8", (3,)))
        self._first_rows: dict[Solid, int] = {}
        self._users: dict[Solid, int] = {}

    def acquire(self, solid: Solid) -> int:
        """Add a reference to a solid, and return its first row. The rows last until the last `release`."""
        if solid not in self._users:
            rows = [self._row(part) for part in solid.parts]
            self._first_rows[solid] = first = self.shapes.allocate(len(rows))
            for offset, row in enumerate(rows):
                self.shapes.data[first + offset] = row
        self._users[solid] = self._users.get(solid, 0) + 1
        return self._first_rows[solid]

    def release(self, solid: Solid) -> None:
        self._users[solid] -= 1
        if not self._users[solid]:
            del self._users[solid]
            self.shapes.free(self._first_rows.pop(solid), len(solid.parts))
            for part in solid.parts:
                if part.geometry.points is not None:
                    self.points.release(part.geometry)

    def _row(self, part: Part) -> Sequence[float]:
        geometry = part.geometry
        if geometry.type == "box":
            return (*part.pose, *geometry.sizes, 0, 0, 0, 0)
        if geometry.type == "plane":
            below = composed(np.array(part.pose), np.array([0, -geometry.sizes[1], 0, *NO_TURN]))
            return (*below, *geometry.sizes, 0, 0, 0, 0)
        if geometry.type == "cylinder":
            bottom, height, top = geometry.sizes
            return (*part.pose, bottom, height / 2, top, 0, 0, CYLINDER, 0)
        if geometry.points is None:
            return (*part.pose, 0, sum(geometry.sizes[1:]) / 2, 0, geometry.sizes[0], 0, 0, 0)
        start = self.points.acquire(geometry, lambda: [_packed(geometry)])
        if geometry.triangles is None:
            return (*part.pose, 0, 0, 0, 0, start, start + len(geometry.points), 0)
        count = len(geometry.triangles)
        return (*part.pose, 0, 0, 0, 0, start, start + 3 * count, power_of_two(-(-count // LEAF)))


def _packed(geometry: Geometry) -> Doubles:
    """Return a hull's points, or a mesh's corners and then its tree, padded so that blocks can be reused."""
    assert geometry.points is not None
    rows = geometry.points
    if geometry.triangles is not None:
        corners = np.pad(rows, ((0, 0), (0, 1)))[geometry.triangles]
        corners = corners[morton_order(corners.mean(axis=1).astype(np.float32))].reshape(-1, 4)
        starts = np.arange(0, len(corners), 3 * LEAF)
        leaves = power_of_two(len(starts))
        tree = np.tile(np.array([[np.inf] * 4, [-np.inf] * 4], np.float32), (2 * leaves, 1, 1))
        tree[leaves : leaves + len(starts), 0] = np.minimum.reduceat(corners, starts)
        tree[leaves : leaves + len(starts), 1] = np.maximum.reduceat(corners, starts)
        refit(tree)
        rows = np.concatenate([corners, tree.reshape(-1, 4)])[:, :3]
    return np.pad(rows, ((0, power_of_two(len(rows)) - len(rows)), (0, 0)))
