"""Morphing and skinning on the CPU, for `World.vertices` and `World.normals`."""

import numpy as np

from ecs_gltf.arrays import Array, Floats, Ints
from ecs_gltf.asset.frozen import freeze_array
from ecs_gltf.asset.model.mesh import Primitive, morphed, smooth_normals
from ecs_gltf.kernels.scene.dual_quaternions import blend_dual_quaternions
from ecs_gltf.kernels.scene.skinning import skin_normals, skin_positions
from ecs_gltf.scene.mesh.component import Mesh
from ecs_gltf.scene.storage.storage import Storage


def posed_positions(storage: Storage, entity: int, index: int) -> Floats:
    """Return the world-space `(V, 3)` positions of an entity's primitive, morphed and skinned."""
    return _pose(storage, entity, primitive_of(storage, entity, index), "POSITION")


def posed_normals(storage: Storage, entity: int, index: int) -> Floats:
    """Return the world-space `(V, 3)` unit normals of an entity's primitive, morphed and skinned.

    A primitive with no normals gets smooth normals from its posed triangles.
    """
    primitive = primitive_of(storage, entity, index)
    if "NORMAL" in primitive.attributes:
        return _pose(storage, entity, primitive, "NORMAL")
    normals = smooth_normals(_pose(storage, entity, primitive, "POSITION"), primitive.triangles)
    # glTF has a mirrored node's triangles face the other way.
    world = storage.transforms.world_of(storage.transforms.rows[entity])
    return -normals if np.linalg.det(world) < 0 else normals


def primitive_of(storage: Storage, entity: int, index: int) -> Primitive:
    """Return a primitive of an entity's mesh, or raise an error that says why there is none."""
    mesh = storage.meshes.meshes.get(entity)
    if mesh is None:
        storage.row_of(entity, despawned=True)
        raise storage.missing(entity, Mesh)
    if not -len(mesh.primitives) <= index < len(mesh.primitives):
        raise IndexError(
            f"{storage.describe(entity)} has {len(mesh.primitives)} primitives, so no primitive {index}"
        )
    return mesh.primitives[index]


def _pose(storage: Storage, entity: int, primitive: Primitive, attribute: str) -> Floats:
    """Return a primitive's POSITION or NORMAL attribute, morphed and skinned into world space."""
    values = morphed(
        primitive, attribute, storage.meshes.meshes[entity].weights.tolist() if primitive.targets else ()
    )
    skin = storage.meshes.skins.get(entity)
    if skin and primitive.influences:
        matrices = storage.meshes.skin_table.matrices_of(skin._row)
        joints, weights = primitive.influences
        if skin.dual_quaternion:  # Each vertex then has a matrix of its own.
            blended = np.empty((len(values), 4, 4), np.float32)
            blend_dual_quaternions(matrices, joints, weights, blended)
            matrices = blended
            joints, weights = _alone(np.arange(len(values)))
    else:  # A rigid mesh is skinned to a single joint: its own node.
        matrices = storage.transforms.world_of(storage.transforms.rows[entity]).T[None]
        joints, weights = _alone(np.zeros(len(values)))
    kernel = skin_normals if attribute == "NORMAL" else skin_positions
    kernel(matrices, joints, weights, values)
    return values


def _alone(joints: Array) -> tuple[Ints, Floats]:
    """Return the influences that bind each vertex wholly to one of `joints`."""
    return freeze_array(joints[:, None], np.int32), freeze_array(np.ones((len(joints), 1)), np.float32)
