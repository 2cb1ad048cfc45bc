"""Completes each node's collider and body."""

from dataclasses import replace
from functools import partial

from ecs_gltf.asset.clip import TRANSFORM_WIDTHS
from ecs_gltf.asset.fit import fit_collider, joint_geometry, with_meshes
from ecs_gltf.asset.mesh import MeshData
from ecs_gltf.asset.model import ModelAsset, Node, walk
from ecs_gltf.asset.physics import RigidBody
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.meshes import check_mesh
from ecs_gltf.errors import suggest


def check_colliders(asset: ModelAsset, log: IssueLog) -> list[Node]:
    nodes = list(asset.nodes)
    if not any(node.collider or node.joint_limit for node in nodes):
        return nodes
    joints = {joint for skin in asset.skins for joint in skin.joints}
    animated = {c.node for clip in asset.clips for c in clip.channels if c.target in TRANSFORM_WIDTHS}
    moving = set(walk(nodes, list(joints | animated)))
    for index, node in enumerate(asset.nodes):
        pointer, collider = f"/nodes/{index}/extras", node.collider
        if collider is None:
            if node.joint_limit:
                log.note("unused-limit", pointer, f"node {node.name!r} has a joint limit but no collider")
            continue
        collider = with_meshes(collider, partial(check_mesh, pointer=f"{pointer}/mesh", log=log))
        _check_parent(asset, index, joints, log)
        children = [nodes[child].position for child in node.children if child in joints]
        try:
            collider = fit_collider(
                collider, partial(geometry_of, asset, index), children if index in joints else None
            )
        except ValueError as error:
            log.dropped("bad-collider", pointer, f"node {node.name!r}: {error}; the collider is dropped")
            nodes[index] = replace(node, collider=None, rigid_body=None)
            continue
        body = node.rigid_body or RigidBody("kinematic" if index in moving else "static")
        if index in joints:
            body = replace(body, motion="kinematic")
        elif node.joint_limit and body.motion != "dynamic":
            log.note(
                "unused-limit",
                pointer,
                f"node {node.name!r} has a joint limit but no mass, so it will not swing",
            )
        if collider.trigger and body.motion == "dynamic":
            log.note(
                "unused-mass", pointer, f"node {node.name!r} is a trigger, so its mass will not make it fall"
            )
        nodes[index] = replace(node, collider=collider, rigid_body=body)
    return nodes


def _check_parent(asset: ModelAsset, index: int, joints: set[int], log: IssueLog) -> None:
    node = asset.nodes[index]
    if node.joint_limit and (parent := node.joint_limit.parent):
        names = [other.name for other in asset.nodes]
        if parent not in names:
            message = f"node {node.name!r}: its parent {parent!r} does not exist. {suggest(parent, names)}"
            log.repaired("unknown-parent", f"/nodes/{index}/extras", message)
        elif index not in joints and index not in walk(asset.nodes, [names.index(parent)]):
            message = f"node {node.name!r} is not a bone, so it hangs from {parent!r} only if it is below it"
            log.repaired("unknown-parent", f"/nodes/{index}/extras", message)


def geometry_of(asset: ModelAsset, index: int) -> MeshData | None:
    """What a node's collider stands for: its mesh, or the vertices that it moves."""
    own = asset.nodes[index].mesh
    if own is not None:
        return asset.meshes[own]
    skinned = []
    for node in asset.nodes:
        if node.mesh is not None and node.skin is not None:
            skin = asset.skins[node.skin]
            if index in skin.joints:
                joint = skin.joints.index(index)
                skinned.append((asset.meshes[node.mesh], joint, skin.inverse_binds[joint]))
    return joint_geometry(skinned)
