"""The box around each joint's vertices, computed once for each mesh, for the bounds kernel."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf.arrays import Floats, Ints
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.kernels.scene.hierarchy import NONE


class JointBounds(NamedTuple):
    """One mesh's rows for the `Meshes` columns of the same names."""

    boxes: Floats  # (B, 2, 4) centre and half size, in mesh space
    box_joints: Ints  # (B,) the joint that moves each box, or NONE for the mesh's own node
    reach: Floats  # (T, 4) the furthest that each morph target moves a vertex along each axis


_cache = WeakKeyDictionary[MeshData, JointBounds]()


def joint_bounds_of(mesh: MeshData) -> JointBounds:
    """Return a mesh's per-joint boxes, computing them on first use."""
    if mesh not in _cache:
        _cache[mesh] = _measure(mesh)
    return _cache[mesh]


def _measure(mesh: MeshData) -> JointBounds:
    points = [np.zeros((0, 3), np.float32)]
    point_joints = [np.zeros(0, np.int32)]
    reach = np.zeros((mesh.target_count, 4), np.float32)
    for primitive in mesh.primitives:
        if primitive.influences:
            joints, weights = primitive.influences
            points.append(primitive.positions[np.nonzero(weights)[0]])
            point_joints.append(joints[weights > 0])
        elif primitive.bounds:
            points.append(np.array(primitive.bounds))
            point_joints.append(np.full(2, NONE, np.int32))
        for furthest, target in zip(reach, primitive.targets, strict=True):
            if "POSITION" in target:
                furthest[:3] = np.maximum(furthest[:3], abs(target["POSITION"]).max(axis=0, initial=0))

    order = np.argsort(np.concatenate(point_joints), kind="stable")
    box_joints, starts = np.unique(np.concatenate(point_joints)[order], return_index=True)
    boxes = np.zeros((len(starts), 2, 4), np.float32)
    if len(starts):
        grouped = np.concatenate(points)[order]
        low = np.minimum.reduceat(grouped, starts) / 2
        high = np.maximum.reduceat(grouped, starts) / 2
        boxes[:, 0, :3] = high + low
        boxes[:, 1, :3] = high - low
    return JointBounds(boxes, box_joints, reach)
