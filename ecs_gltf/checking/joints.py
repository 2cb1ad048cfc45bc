"""Finds jointed nodes that have no body to hang from."""

from collections import Counter

from ecs_gltf.asset.model.scene_graph import ModelAsset, parents_of, roots_of, walk
from ecs_gltf.asset.report import IssueLog


def bodies_above(asset: ModelAsset) -> dict[int, int | None]:
    """Return each node's nearest ancestor with a collider, or None."""
    nodes = asset.nodes
    parents = parents_of(asset.nodes)
    above = dict[int, int | None]()
    for index in walk(nodes, roots_of(nodes)):
        parent = parents.get(index)
        above[index] = parent if parent is None or nodes[parent].collider else above[parent]
    return above


def lint_parents(asset: ModelAsset, log: IssueLog) -> None:
    """Log nodes with no collider above them or on their named parent, and bones not tied to a ragdoll."""
    nodes = asset.nodes
    above = bodies_above(asset)
    joints = asset._joints
    names = {node.name for node in nodes}
    solid = {node.name for node in nodes if node.collider}
    tops: dict[int, int] = {}  # of each bone with a body: the highest body that it hangs from
    faults: dict[int, str] = {}
    for index, body in above.items():
        node = nodes[index]
        named = node.joint_limit and node.joint_limit.parent
        if node.collider and body is None and named in names and named not in solid:
            faults[index] = f"its parent {named!r} has no collider, and nor has any node above it"
        if node.collider and index in joints and not (node.rigid_body and node.rigid_body.independent):
            tops[index] = tops.get(-1 if body is None else body, index)

    sizes = Counter(tops.values())
    for skin in asset.skins:
        loose = [
            bone for bone in dict.fromkeys(skin.joints) if bone in sizes and not _names_parent(asset, bone)
        ]
        for bone in sorted(loose, key=lambda bone: -sizes[bone])[1:]:
            faults.setdefault(bone, "no bone above it has a collider, so it falls apart from the ragdoll")
    for index, fault in faults.items():
        message = f"node {nodes[index].name!r}: {fault}. Give one a collider, or name a `parent` that has one"
        log.repaired("missing-parent-body", f"/nodes/{index}/extras", message)


def _names_parent(asset: ModelAsset, bone: int) -> bool:
    limit = asset.nodes[bone].joint_limit
    return bool(limit and limit.parent)
