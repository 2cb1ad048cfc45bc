"""A primitive's triangles, reordered for the vertex cache, or thinned for shadows."""

from dataclasses import replace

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


def shadow_proxy(primitive: Primitive, cells: int) -> Primitive:
    """Return a skinned primitive with fewer triangles, for a shadow whose texels could not show them.

    Vertices that lie in one cell of a grid and follow the same joint become one. There are `cells` along the
    diagonal of its box.
    """
    if not (primitive.influences and primitive.bounds):
        return primitive
    joints, weights = primitive.influences
    low, high = np.array(primitive.bounds, float)
    places = ((primitive.positions - low) * (cells / (np.linalg.norm(high - low) or 1))).astype(np.int64)
    strongest = joints[np.arange(len(joints)), weights.argmax(axis=1)].astype(np.int64)
    keys = strongest << 27 | places @ (1 << 18, 1 << 9, 1)
    _, firsts, clusters = np.unique(keys, return_index=True, return_inverse=True)
    triangles = firsts[clusters][primitive.triangles]
    kept = triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]
    return replace(primitive, indices=kept, mode="triangles")
