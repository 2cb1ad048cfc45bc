"""Fits a collider that was added to an entity in code."""

from collections.abc import Iterator
from functools import partial
from weakref import WeakKeyDictionary, ref

import esper
import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.physics.components import Collider, RigidBody
from ecs_gltf.asset.physics.fit import fit_collider, is_fitted, joint_geometry, with_meshes
from ecs_gltf.kernels.scene.hierarchy import POSITION
from ecs_gltf.scene.mesh.component import Mesh, validated
from ecs_gltf.scene.mesh.deform import posed_positions
from ecs_gltf.scene.mesh.skin import Skin
from ecs_gltf.scene.prefab.labels import Joint
from ecs_gltf.scene.storage.storage import Storage

# By the first of their meshes. The instances of a kit piece share one fit, and so one set of shapes.
_fits = WeakKeyDictionary[MeshData, dict[object, Collider]]()
_CACHE_SIZE = 16


def fitted(storage: Storage, entity: int, collider: Collider) -> Collider:
    """Return a collider with its sizes filled in from the entity's mesh, its bone, or the meshes below it."""
    collider = with_meshes(collider, validated)
    if is_fitted(collider):
        return collider
    try:
        return _fit(storage, entity, collider)
    except ValueError as error:
        raise ValueError(f"the Collider of {storage.describe(entity)} cannot be used: {error}") from None


def _fit(storage: Storage, entity: int, collider: Collider) -> Collider:
    table = storage.transforms
    own = esper.try_component(entity, Mesh)
    if esper.has_component(entity, Joint):
        children = [
            node for node in table.children_of(table.rows[entity]) if esper.has_component(node, Joint)
        ]
        places = [table.local[table.rows[child], POSITION, :3].tolist() for child in children]
        return fit_collider(collider, lambda: own.data if own else _bone_vertices(entity), places)
    holders = [(entity, np.eye(4))] if own else list(_meshes_below(storage, entity, np.eye(4)))
    merged = partial(_merged, storage, entity, holders)
    if not holders or (not own and any(holder in storage.meshes.skins for holder, _ in holders)):
        return fit_collider(collider, merged, None)
    first, *others = (esper.component_for_entity(holder, Mesh).data for holder, _ in holders)
    fits = _fits.setdefault(first, {})
    key = collider, *map(ref, others), *(matrix.tobytes() for _, matrix in holders)
    if key not in fits:
        if len(fits) > _CACHE_SIZE:
            fits.clear()
        fits[key] = fit_collider(collider, merged, None)
    return fits[key]


def _meshes_below(storage: Storage, entity: int, matrix: Doubles) -> Iterator[tuple[int, Doubles]]:
    """Yield each mesh entity below `entity` with its matrix to the top's space, skipping dynamic bodies."""
    table = storage.transforms
    for child in table.children_of(table.rows[entity]):
        rigid = esper.try_component(child, RigidBody)
        if not (rigid and rigid.motion == "dynamic" and esper.has_component(child, Collider)):
            position, rotation, scale = table.local[table.rows[child]]
            placed = matrix @ affine.compose(position[:3], rotation, scale[:3])
            if esper.has_component(child, Mesh):
                yield child, placed
            yield from _meshes_below(storage, child, placed)


def _merged(storage: Storage, top: int, holders: list[tuple[int, Doubles]]) -> MeshData:
    primitives = []
    for entity, matrix in holders:
        for index, primitive in enumerate(esper.component_for_entity(entity, Mesh).primitives):
            points = affine.map_points(matrix, primitive.positions)
            if entity != top and entity in storage.meshes.skins:
                to_top = np.linalg.pinv(storage.transforms.world_of(storage.transforms.rows[top]))
                points = affine.map_points(to_top, posed_positions(storage, entity, index))
            triangles = primitive.triangles[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
            indices = triangles.ravel() if len(triangles) else None
            primitives.append(
                Primitive({"POSITION": points}, indices, mode="points" if indices is None else "triangles")
            )
    return MeshData(primitives)


def _bone_vertices(joint: int) -> MeshData:
    return joint_geometry(
        (mesh.data, skin.joints.index(joint), skin.inverse_binds[skin.joints.index(joint)])
        for _, (mesh, skin) in esper.get_components(Mesh, Skin)
        if joint in skin.joints
    )
