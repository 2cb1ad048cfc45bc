"""Checks each node's transform and what it refers to."""

import math
from dataclasses import replace
from typing import Any

from ecs_gltf.arrays import FLOAT32_MAX
from ecs_gltf.asset.model.scene_graph import ModelAsset, Node
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.asset.validation.numbers import ROUNDING, check_index, check_morph_weights

_IDENTITY = Node()
_GLTF_NAMES = {"position": "translation", "rotation": "rotation", "scale": "scale"}


def check_nodes(asset: ModelAsset, log: IssueLog) -> list[Node]:
    """Return the nodes with their transforms repaired and their bad references dropped."""
    return [_check_node(node, asset, f"/nodes/{i}", log) for i, node in enumerate(asset.nodes)]


def _check_node(node: Node, asset: ModelAsset, pointer: str, log: IssueLog) -> Node:
    changes = _check_transform(node, pointer, log)
    if node.prefab is not None and not isinstance(getattr(node.prefab, "asset", None), ModelAsset):
        raise TypeError(f"Node.prefab must be a Prefab, from load(), not {node.prefab!r}")
    tables = {"mesh": asset.meshes, "skin": asset.skins, "camera": asset.cameras, "light": asset.lights}
    for field, table in tables.items():
        index = getattr(node, field)
        key = "extensions/KHR_lights_punctual/light" if field == "light" else field
        if index is not None and not check_index(index, table, field, f"{pointer}/{key}", log):
            changes[field] = None

    if node.constraint:
        ends = (end for end in (node.constraint.body, node.constraint.other) if end is not None)
        if not all(check_index(end, asset.nodes, "node", f"{pointer}/constraint", log) for end in ends):
            changes["constraint"] = None

    skin = changes.get("skin", node.skin)
    mesh = changes.get("mesh", node.mesh)
    if skin is not None and not asset.skins[skin].joints:
        log.dropped(
            "empty-skin", f"{pointer}/skin", f"skin {skin} has no usable joints; the mesh is left rigid"
        )
        changes["skin"] = None
    if node.weights:
        count = 0 if mesh is None else asset.meshes[mesh].target_count
        changes["weights"] = check_morph_weights(node.weights, count, f"{pointer}/weights", log)
    return replace(node, **changes) if changes else node


def _check_transform(node: Node, pointer: str, log: IssueLog) -> dict[str, Any]:
    """Return the field changes that make a node's transform finite and its rotation a unit quaternion."""
    changes: dict[str, Any] = {}
    for field, key in _GLTF_NAMES.items():
        value = getattr(node, field)
        if math.hypot(*value) <= FLOAT32_MAX:  # the usual case, and quicker than counting
            continue
        count = sum(not abs(number) <= FLOAT32_MAX for number in value)
        if count:
            log.repaired("non-finite", f"{pointer}/{key}", f"{list(value)} is not finite; it is reset", count)
            changes[field] = getattr(_IDENTITY, field)

    length = math.hypot(*changes.get("rotation", node.rotation))
    if abs(length - 1) > ROUNDING:
        message = f"the quaternion has length {length:g}; it is {'normalized' if length else 'reset'}"
        log.repaired("rotation-not-unit", f"{pointer}/rotation", message)
    if abs(length - 1) > 1e-7:
        changes["rotation"] = [number / length for number in node.rotation] if length else _IDENTITY.rotation
    return changes
