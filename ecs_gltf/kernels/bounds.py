"""World-space boxes that contain posed meshes, without touching a vertex.

A skinned vertex is a weighted mean of points, each inside the box of one joint's vertices as that
joint moves it. So the box around all of those boxes contains the skin in any pose.
"""

from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.kernels.hierarchy import NONE, Nodes
from ecs_gltf.kernels.jit import kernel
from ecs_gltf.kernels.matrix import load_matrix, map_direction, map_point
from ecs_gltf.kernels.simd import load, maximum, minimum, store
from ecs_gltf.kernels.skin import Skins
from ecs_gltf.kernels.vector import absolute, splat

MESH = np.dtype(
    [
        ("stamp", "i8"),  # the newest stamp of its node and skin when its bounds were made
        ("row", "i4"),  # in the transform table
        ("skin", "i4"),  # or NONE
        ("boxes", "i4"),  # where its rows begin in each table of `Meshes`
        ("weights", "i4"),
        ("reach", "i4"),
        ("parts", "i4"),  # and in the part table
        ("part_count", "i4"),
        ("box_count", "i4"),
        ("weight_count", "i4"),
        ("stale", "?"),  # its morph weights have changed since its bounds were made
        ("live", "?"),  # False for a free row
        ("visible", "?"),  # False also from the moment of a despawn
    ],
    align=True,
)


class Meshes(NamedTuple):
    meshes: Array  # MESH
    bounds: Floats  # (N, 2, 4) per mesh: the lowest and highest corner, in world space
    boxes: Floats  # (N, 2, 4) centre and half size, in mesh space
    box_joints: Ints  # the joint that moves each box, or NONE for the mesh's own node
    weights: Floats  # (N, 4) morph weights, four to a row
    reach: Floats  # (N, 4) per morph target: the furthest that it moves a vertex along each axis


@kernel
def update_bounds(tables: Meshes, count: int, skins: Skins, nodes: Nodes) -> None:
    """Remakes the bounds of those of the first `count` meshes that moved or morphed."""
    for index in range(count):
        mesh = tables.meshes[index]
        if not mesh["live"]:
            continue
        stamp, joints = nodes.stamp[mesh["row"]], 0
        if mesh["skin"] != NONE:
            skin = skins.skins[mesh["skin"]]
            stamp, joints = max(stamp, skin["stamp"]), skin["joints"]
        if stamp == mesh["stamp"] and not mesh["stale"]:
            continue
        mesh["stamp"], mesh["stale"] = stamp, False

        morphed = splat(0)
        for target in range(mesh["weight_count"]):
            weight = tables.weights[mesh["weights"] + target // 4, target % 4]
            morphed = morphed + load(tables.reach, mesh["reach"] + target) * abs(weight)

        low, high = splat(np.inf), splat(-np.inf)
        for box in range(mesh["boxes"], mesh["boxes"] + mesh["box_count"]):
            if mesh["skin"] == NONE or tables.box_joints[box] == NONE:
                m = load_matrix(nodes.world, mesh["row"])
            else:
                m = load_matrix(skins.joint_matrices, joints + tables.box_joints[box])
            centre = map_point(m, load(tables.boxes, 2 * box))
            spread = absolute(m[0]), absolute(m[1]), absolute(m[2]), m[3]
            half = map_direction(spread, load(tables.boxes, 2 * box + 1) + morphed)
            low, high = minimum(low, centre - half), maximum(high, centre + half)
        store(tables.bounds, 2 * index, low)
        store(tables.bounds, 2 * index + 1, high)
