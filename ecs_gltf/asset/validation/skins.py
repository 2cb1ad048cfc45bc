"""Checks skins, and that each mesh fits the skin that moves it."""

from dataclasses import replace

import numpy as np

from ecs_gltf.asset.model.mesh import MeshData, Primitive
from ecs_gltf.asset.model.scene_graph import ModelAsset, SkinData
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.meshes import set_influences
from ecs_gltf.asset.validation.numbers import check_finite, check_index


def check_skins(asset: ModelAsset, log: IssueLog) -> list[SkinData]:
    """Return the repaired skins. A skin with a missing joint is emptied, as its indices would shift."""
    return [_check_skin(skin, asset, f"/skins/{i}", log) for i, skin in enumerate(asset.skins)]


def _check_skin(skin: SkinData, asset: ModelAsset, pointer: str, log: IssueLog) -> SkinData:
    found = [
        check_index(joint, asset.nodes, "node", f"{pointer}/joints/{i}", log)
        for i, joint in enumerate(skin.joints)
    ]
    if not all(found) or not found:
        return replace(skin, joints=(), inverse_binds=None)

    binds = skin.inverse_binds
    count = len(skin.joints)
    place = f"{pointer}/inverseBindMatrices"
    if binds.shape[1:] != (4, 4):
        log.dropped("wrong-type", place, f"they have shape {binds.shape}, not (J, 4, 4); identities are used")
        return replace(skin, inverse_binds=None)
    if len(binds) < count:
        message = f"there are {len(binds)} matrices for {count} joints; the others are identities"
        log.repaired("length-mismatch", place, message, count - len(binds))
        binds = np.concatenate([binds, np.tile(np.eye(4), (count - len(binds), 1, 1))])
    return replace(skin, inverse_binds=check_finite(binds[:count], np.eye(4), place, log))


def check_skinned_meshes(asset: ModelAsset, log: IssueLog) -> ModelAsset:
    """Drop influences beyond the largest skin used with each mesh; unskin nodes whose skin is too small."""
    largest: dict[int, int] = {}
    for node in asset.nodes:
        if node.mesh is not None and node.skin is not None:
            largest[node.mesh] = max(largest.get(node.mesh, 0), len(asset.skins[node.skin].joints))
    meshes = [
        limit_joints(mesh, largest.get(index, 2**31 - 1), f"/meshes/{index}", log)
        for index, mesh in enumerate(asset.meshes)
    ]
    nodes = list(asset.nodes)
    for index, node in enumerate(nodes):
        if node.mesh is None or node.skin is None:
            continue
        needed = meshes[node.mesh].joint_count
        given = len(asset.skins[node.skin].joints)
        if needed > given:
            message = (
                f"mesh {node.mesh} needs {needed} joints but skin {node.skin} has {given}; it is left rigid"
            )
            log.dropped("index-out-of-range", f"/nodes/{index}/skin", message)
            nodes[index] = replace(node, skin=None)
    return replace(asset, meshes=meshes, nodes=nodes)


def limit_joints(mesh: MeshData, count: int, pointer: str, log: IssueLog) -> MeshData:
    """Return `mesh` without the influences of joints outside `range(count)`."""
    primitives = tuple(
        _limit_primitive(primitive, count, f"{pointer}/primitives/{i}/attributes/JOINTS_0", log)
        for i, primitive in enumerate(mesh.primitives)
    )
    return mesh if primitives == mesh.primitives else replace(mesh, primitives=primitives)


def _limit_primitive(primitive: Primitive, count: int, pointer: str, log: IssueLog) -> Primitive:
    if not primitive.influences:
        return primitive
    joints, weights = primitive.influences
    wrong = (joints < 0) | (joints >= count)
    if not wrong.any():
        return primitive
    message = (
        f"{wrong.sum()} influences, the first on vertex {wrong.any(axis=1).argmax()}, name a joint "
        "that the skin does not have; they are dropped"
    )
    log.dropped("index-out-of-range", pointer, message, int(wrong.sum()))
    attributes = dict(primitive.attributes)
    set_influences(attributes, np.where(wrong, 0, joints), np.where(wrong, 0, weights))
    return replace(primitive, attributes=attributes)
