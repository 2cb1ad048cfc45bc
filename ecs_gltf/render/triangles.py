"""The order in which a primitive's triangles go to the GPU."""

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.mesh import Primitive
from ecs_gltf.kernels.render.vertex_cache import order_by_fans

_FEW = 64  # triangles: no order makes a difference


def drawing_order(primitive: Primitive) -> Array:
    """Its triangles, reordered for speed. Transparent ones keep the artist's order, which shows."""
    triangles = primitive.triangles
    material = primitive.material
    if len(triangles) <= _FEW or (material and material.alpha_mode == "blend"):
        return triangles
    corners = triangles.reshape(-1).astype(np.int32)
    count = len(primitive.positions)
    starts = np.concatenate([[0], np.bincount(corners, minlength=count).cumsum()]).astype(np.int32)
    fans = (corners.argsort(kind="stable") // 3).astype(np.int32)
    state = np.zeros((max(count, len(corners)), 3), np.int32)
    ordered = np.empty_like(corners)
    order_by_fans(corners, starts, fans, state, np.zeros(len(triangles), bool), ordered)
    return ordered.reshape(-1, 3)
