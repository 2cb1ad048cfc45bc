"""What the bounds kernel needs to know of a mesh, worked out once."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf.arrays import Floats, Ints
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.kernels.scene.hierarchy import NONE


class JointBounds(NamedTuple):
    """Rows for the `Meshes` tables of the same names."""

    boxes: Floats
    box_joints: Ints
    reach: Floats


_known = WeakKeyDictionary[MeshData, JointBounds]()


def joint_bounds_of(mesh: MeshData) -> JointBounds:
    if mesh not in _known:
        _known[mesh] = _measure(mesh)
    return _known[mesh]


def _measure(mesh: MeshData) -> JointBounds:
    points = [np.zeros((0, 3), np.float32)]
    owners = [np.zeros(0, np.int32)]
    reach = np.zeros((mesh.target_count, 4), np.float32)
    for primitive in mesh.primitives:
        if primitive.influences:
            joints, weights = primitive.influences
            points.append(primitive.positions[np.nonzero(weights)[0]])
            owners.append(joints[weights > 0])
        elif primitive.bounds:
            points.append(np.array(primitive.bounds))
            owners.append(np.full(2, NONE, np.int32))
        for furthest, target in zip(reach, primitive.targets, strict=True):
            if "POSITION" in target:
                furthest[:3] = np.maximum(furthest[:3], abs(target["POSITION"]).max(axis=0, initial=0))

    order = np.argsort(np.concatenate(owners), kind="stable")
    box_joints, starts = np.unique(np.concatenate(owners)[order], return_index=True)
    boxes = np.zeros((len(starts), 2, 4), np.float32)
    if len(starts):
        grouped = np.concatenate(points)[order]
        low = np.minimum.reduceat(grouped, starts) / 2
        high = np.maximum.reduceat(grouped, starts) / 2
        boxes[:, 0, :3] = high + low
        boxes[:, 1, :3] = high - low
    return JointBounds(boxes, box_joints, reach)
