"""Vertex cache optimisation of a primitive's triangle order."""

import numpy as np

from ecs_gltf.arrays import Array
from ecs_gltf.asset.model.mesh import Primitive
from ecs_gltf.kernels.render.vertex_cache import order_by_fans

_FEW_TRIANGLES = 64  # Up to this many triangles, the order makes no difference.


def optimize_vertex_cache(primitive: Primitive) -> Array:
    """Return a primitive's `(T, 3)` triangles, reordered for the GPU's vertex cache.

    An alpha-blended primitive keeps its authored order, which affects how it looks.
    """
    triangles = primitive.triangles
    material = primitive.material
    if len(triangles) <= _FEW_TRIANGLES or (material and material.alpha_mode == "blend"):
        return triangles
    corners = triangles.reshape(-1).astype(np.int32)
    count = len(primitive.positions)
    starts = np.concatenate([[0], np.bincount(corners, minlength=count).cumsum()]).astype(np.int32)
    fans = (corners.argsort(kind="stable") // 3).astype(np.int32)
    state = np.zeros((max(count, len(corners)), 3), np.int32)
    ordered = np.empty_like(corners)
    order_by_fans(corners, starts, fans, state, np.zeros(len(triangles), bool), ordered)
    return ordered.reshape(-1, 3)
