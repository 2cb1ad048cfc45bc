"""The shapes of all bodies as kernels read them, with a bounding volume hierarchy for each mesh."""

from collections.abc import Sequence

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.kernels.physics.bodies import SHAPE_COLUMNS, Shapes
from ecs_gltf.kernels.physics.collision.distance import CYLINDER
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.spatial.bvh import MAX_ITEMS, NODE_VECTORS
from ecs_gltf.physics.backend import NO_TURN
from ecs_gltf.physics.collision.solid import Part, Solid
from ecs_gltf.physics.poses import composed
from ecs_gltf.scene.storage.pool import Pool, SharedPool, padded
from ecs_gltf.scene.trees import boxes_between, tree_over


class ShapeTable:
    """The shape rows of all solids. Bodies share a solid's rows, and solids share a geometry's points."""

    def __init__(self) -> None:
        self._rows = Pool(("f8", (SHAPE_COLUMNS,)))
        self.points = SharedPool(("f8", (3,)))
        self.trees = SharedPool(("f4", (NODE_VECTORS, 4)))  # The broad phase has blocks here too.
        self._first_rows: dict[Solid, int] = {}
        self._users: dict[Solid, int] = {}

    @property
    def columns(self) -> Shapes:
        return Shapes(self._rows.data, self.points.data, self.trees.data)

    def acquire(self, solid: Solid) -> int:
        """Add a reference to a solid, and return its first row. The rows last until the last `release`."""
        if solid not in self._users:
            rows = [self._row(part) for part in solid.parts]
            self._first_rows[solid] = first = self._rows.allocate(len(rows))
            for offset, row in enumerate(rows):
                self._rows.data[first + offset] = row
        self._users[solid] = self._users.get(solid, 0) + 1
        return self._first_rows[solid]

    def release(self, solid: Solid) -> None:
        self._users[solid] -= 1
        if not self._users[solid]:
            del self._users[solid]
            self._rows.free(self._first_rows.pop(solid), len(solid.parts))
            for part in solid.parts:
                if part.geometry.points is not None:
                    self.points.release(part.geometry)
                if part.geometry.triangles is not None:
                    self.trees.release(part.geometry)

    def _row(self, part: Part) -> Sequence[float]:
        geometry = part.geometry
        if geometry.type == "box":
            return (*part.pose, *geometry.sizes, 0, 0, 0, NONE)
        if geometry.type == "plane":
            below = composed(np.array(part.pose), np.array([0, -geometry.sizes[1], 0, *NO_TURN]))
            return (*below, *geometry.sizes, 0, 0, 0, NONE)
        if geometry.type == "cylinder":
            bottom, height, top = geometry.sizes
            return (*part.pose, bottom, height / 2, top, 0, 0, CYLINDER, NONE)
        if geometry.points is None:
            return (*part.pose, 0, sum(geometry.sizes[1:]) / 2, 0, geometry.sizes[0], 0, 0, NONE)
        points = geometry.points
        triangles = geometry.triangles
        if triangles is None:
            start = self.points.acquire(geometry, lambda: [padded(points)])
            return (*part.pose, 0, 0, 0, 0, start, start + len(points), NONE)
        if len(triangles) > MAX_ITEMS:
            raise ValueError(
                f"a mesh collider can have {MAX_ITEMS:,} triangles, not {len(triangles):,}: split it"
            )
        start = self.points.acquire(geometry, lambda: [padded(points[triangles].reshape(-1, 3))])
        root = self.trees.acquire(geometry, lambda: [padded(_triangle_tree(points[triangles]))])
        return (*part.pose, 0, 0, 0, 0, start, start + 3 * len(triangles), root)


def _triangle_tree(corners: Array) -> Floats:
    return tree_over(boxes_between(corners.min(axis=1), corners.max(axis=1)))
