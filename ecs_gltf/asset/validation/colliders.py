"""Completes each node's collider and body."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ecs_gltf.asset.clip import TRANSFORM_WIDTHS
from ecs_gltf.asset.fit import NodeGeometry, fit_collider, with_meshes
from ecs_gltf.asset.model import ModelAsset, Node, parents_of, walk
from ecs_gltf.asset.physics import MAX_GROUPS, USUAL_GROUPS, Collider, RigidBody
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.meshes import check_mesh


def check_colliders(asset: ModelAsset, log: IssueLog) -> list[Node]:
    nodes = list(asset.nodes)
    if not any(node.collider or node.joint_limit for node in nodes):
        return nodes
    joints = asset._joints
    animated = {c.node for clip in asset.clips for c in clip.channels if c.target in TRANSFORM_WIDTHS}
    moving = set(walk(nodes, list(joints | animated)))
    names = {node.name: index for index, node in reversed(list(enumerate(nodes)))}
    parents, geometry, groups = parents_of(nodes), NodeGeometry(asset), set(USUAL_GROUPS)
    for index, node in enumerate(asset.nodes):
        pointer, collider = f"/nodes/{index}/extras", node.collider
        if collider is None:
            if node.joint_limit:
                log.note("unused-limit", pointer, f"node {node.name!r} has a joint limit but no collider")
            continue
        collider = with_meshes(collider, partial(check_mesh, pointer=f"{pointer}/mesh", log=log))
        collider = _check_groups(collider, groups, node.name, pointer, log)
        _check_parent(nodes, index, index in joints, names, parents, log)
        children = [nodes[child].position for child in node.children if child in joints]
        try:
            collider = fit_collider(
                collider, partial(geometry.of, index), children if index in joints else None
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


def _check_groups(collider: Collider, known: set[str], name: str, pointer: str, log: IssueLog) -> Collider:
    named = {*collider.groups, *(collider.mask or ())}
    if len(known | named) <= MAX_GROUPS:
        known |= named
        return collider
    message = f"node {name!r} names more than the {MAX_GROUPS} collision groups that a world can have"
    log.dropped("bad-physics", pointer, f"{message}; its group and mask are dropped")
    return replace(collider, groups=(), mask=None)


def _check_parent(
    nodes: Sequence[Node],
    index: int,
    is_bone: bool,
    names: Mapping[str, int],
    parents: Mapping[int, int],
    log: IssueLog,
) -> None:
    node, pointer = nodes[index], f"/nodes/{index}/extras"
    if not node.joint_limit or not (parent := node.joint_limit.parent):
        return
    if parent not in names:
        message = f"node {node.name!r}: its parent {parent!r} does not exist. {log.suggest(parent, names)}"
        log.repaired("unknown-parent", pointer, message)
        return
    while index != names[parent] and index in parents:
        index = parents[index]
    if not is_bone and index != names[parent]:
        message = f"node {node.name!r} is not a bone, so it hangs from {parent!r} only if it is below it"
        log.repaired("unknown-parent", pointer, message)
