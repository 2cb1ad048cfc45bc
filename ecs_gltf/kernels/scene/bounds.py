"""World-space boxes that contain posed meshes, without touching a vertex.

A skinned vertex is a weighted mean of points, each inside the box of one joint's vertices as that
joint moves it. So the box around all of those boxes contains the skin in any pose. With dual quaternions
a vertex keeps its distance from the joint, so it may bulge out of that by the radius of a joint's box.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.kernels.array_types import Floats2, Floats3, Ints1
from ecs_gltf.kernels.jit import inline, table_kernel
from ecs_gltf.kernels.math.bitsets import next_flagged
from ecs_gltf.kernels.math.matrix import Matrix, load_matrix
from ecs_gltf.kernels.math.simd import (
    PREFETCH_ROWS,
    Vec4,
    load,
    maximum,
    minimum,
    prefetch,
    store,
    unsigned,
    vec,
)
from ecs_gltf.kernels.math.vec4_pairs import Pair, join, left, load_pair, right, splat_lane
from ecs_gltf.kernels.math.vector import absolute, length, splat
from ecs_gltf.kernels.scene.hierarchy import NONE, Nodes
from ecs_gltf.kernels.scene.skinning import Skins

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
    """The columns of the mesh table, and of the tables in which each mesh has a block of rows."""

    meshes: Annotated[Array, MESH]
    bounds: Floats3  # (N, 2, 4) per mesh: the lowest and highest corner, in world space
    boxes: Floats3  # (N, 2, 4) centre and half size, in mesh space
    box_joints: Ints1  # the joint that moves each box, or NONE for the mesh's own node; those come first
    weights: Floats2  # (N, 4) morph weights, four to a row
    reach: Floats2  # (N, 4) per morph target: the furthest that it moves a vertex along each axis


@inline
def _transform_box(m: Matrix, box: Pair) -> tuple[Vec4, Vec4]:
    """Return the min and max corners of the bounds of a transformed box, given as centre and half size."""
    x = join(m[0], absolute(m[0]))
    y = join(m[1], absolute(m[1]))
    z = join(m[2], absolute(m[2]))
    moved = join(m[3], splat(0)) + x * splat_lane(box, 0) + y * splat_lane(box, 1) + z * splat_lane(box, 2)
    return left(moved) - right(moved), left(moved) + right(moved)


@inline
def _recompute_bounds(tables: Meshes, index: int, skins: Skins, world: Floats) -> None:
    """Recompute one mesh's world bounds from its boxes, joint matrices and morph weights."""
    mesh = tables.meshes[unsigned(index)]
    morphed = splat(0)
    for target in range(mesh["weight_count"]):
        weight = tables.weights[mesh["weights"] + target // 4, target % 4]
        morphed = morphed + load(tables.reach, mesh["reach"] + target) * abs(weight)

    low = splat(np.inf)
    high = splat(-np.inf)
    growth = join(splat(0), morphed)
    box = mesh["boxes"]
    end = mesh["boxes"] + mesh["box_count"]
    while box < end and (mesh["skin"] == NONE or tables.box_joints[unsigned(box)] == NONE):
        box_low, box_high = _transform_box(
            load_matrix(world, mesh["row"]), load_pair(tables.boxes, 2 * box) + growth
        )
        low = minimum(low, box_low)
        high = maximum(high, box_high)
        box = box + 1
    joints = skins.skins[unsigned(mesh["skin"])]["joints"] if box < end else 0
    widest = splat(0)
    for skinned in range(box, end):
        joint = joints + tables.box_joints[unsigned(skinned)]
        prefetch(skins.joint_matrices, joint + PREFETCH_ROWS)
        matrix = load_matrix(skins.joint_matrices, joint)
        box_low, box_high = _transform_box(matrix, load_pair(tables.boxes, 2 * skinned) + growth)
        low = minimum(low, box_low)
        high = maximum(high, box_high)
        widest = maximum(widest, box_high - box_low)
    if box < end and skins.skins[unsigned(mesh["skin"])]["dual_quaternion"]:
        bulge = vec(1, 1, 1, 0) * (length(widest) / 2)
        low = low - bulge
        high = high + bulge
    store(tables.bounds, 2 * index, low)
    store(tables.bounds, 2 * index + 1, high)


@table_kernel
def update_bounds(tables: Meshes, skins: Skins, nodes: Nodes, first: int, end: int) -> None:
    """Recompute the world bounds of the meshes that moved or morphed, in transform rows `first:end`."""
    row = next_flagged(nodes.unsettled, first, end)
    while row < end:
        at = unsigned(row)
        index = nodes.mesh[at]
        stamp = nodes.stamp[at]
        nodes.unsettled[at] = False
        if index != NONE:
            mesh = tables.meshes[unsigned(index)]
            # A skin or a morph can change the bounds while the node stays still.
            nodes.unsettled[at] = mesh["skin"] != NONE or mesh["weight_count"] > 0
            if mesh["skin"] != NONE:
                stamp = max(stamp, skins.skins[unsigned(mesh["skin"])]["stamp"])
            if stamp != mesh["stamp"] or mesh["stale"]:
                mesh["stamp"] = stamp
                mesh["stale"] = False
                _recompute_bounds(tables, index, skins, nodes.world)
        row = next_flagged(nodes.unsettled, row + 1, end)
