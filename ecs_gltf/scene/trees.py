"""Makes the bounding volume hierarchies of `kernels/spatial`."""

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.kernels.spatial.bvh import NODE_VECTORS, build_tree


def boxes_between(low: Array, high: Array) -> Floats:
    """Return boxes for `tree_over` from `(N, 3)` least and greatest corners, with indices for items."""
    boxes = np.zeros((len(low), 2, 4), np.float32)
    boxes[:, 0, :3] = low
    boxes[:, 1, :3] = high
    boxes[:, 0, 3] = np.arange(len(low))
    return boxes


def tree_over(boxes: Floats) -> Floats:
    """Return the nodes of a tree over `(N, 2, 4)` boxes as `build_tree` takes them, which are reordered."""
    nodes = np.empty((max(len(boxes), 1), NODE_VECTORS, 4), np.float32)
    return nodes[: build_tree(boxes, nodes)]
