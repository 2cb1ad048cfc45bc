"""Fits a collider that was added to an entity by hand."""

from functools import partial

import esper

from ecs_gltf.asset.fit import fit_collider, is_fitted, joint_geometry, with_meshes
from ecs_gltf.asset.mesh import MeshData
from ecs_gltf.asset.physics import Collider
from ecs_gltf.kernels.hierarchy import POSITION
from ecs_gltf.scene.labels import Joint
from ecs_gltf.scene.mesh import Mesh, validated
from ecs_gltf.scene.skin import Skin
from ecs_gltf.scene.storage import Storage


def fitted(storage: Storage, entity: int, collider: Collider) -> Collider:
    collider = with_meshes(collider, validated)
    if is_fitted(collider):
        return collider
    table, child_joints = storage.transforms, None
    if esper.has_component(entity, Joint):
        children = [
            child for child in table.children_of(table.rows[entity]) if esper.try_component(child, Joint)
        ]
        child_joints = [table.local[table.rows[child], POSITION, :3].tolist() for child in children]
    try:
        return fit_collider(collider, partial(_geometry, entity), child_joints)
    except ValueError as error:
        raise ValueError(f"the Collider of {storage.describe(entity)} cannot be used: {error}") from None


def _geometry(entity: int) -> MeshData:
    if own := esper.try_component(entity, Mesh):
        return own.data
    return joint_geometry(
        (mesh.data, skin.joints.index(entity), skin.inverse_binds[skin.joints.index(entity)])
        for _, (mesh, skin) in esper.get_components(Mesh, Skin)
        if entity in skin.joints
    )
