"""The translation of an armature's pose-bone tags and rotation limits into a ragdoll."""

import json
from typing import Any

import bpy

from ecs_gltf.asset.text import fold
from ecs_gltf.blender_addon.bodies import shape_type_for
from ecs_gltf.blender_addon.document import Document, Node, rounded
from ecs_gltf.blender_addon.joints import joint_limit_for, rotation_ranges
from ecs_gltf.blender_addon.tags import TYPE_KEYS, Json, find_tags
from ecs_gltf.formats.extras.tags import LIMIT

_BONE_AXES = ((1, 0, 0), (0, 1, 0), (0, 0, 1))


def copy_pose_tags(document: Document, node: Node) -> None:
    """Copy a pose bone's custom properties into the node's extras, replacing bone tags of the same kind."""
    posed = {}
    for key, value in node.bone.items():
        try:
            posed[key] = json.loads(json.dumps(value, default=_property_to_json, allow_nan=False))
        except (TypeError, ValueError):
            document.note(node, f"property {key!r} is left out, as JSON cannot hold it")
    old = find_tags(node.extras)
    new = find_tags(posed)
    stale = {key for kind in old.keys() & new.keys() for key in old[kind].properties}
    kept = {}
    for kind in old.keys() - new.keys():
        if old[kind].properties & stale:  # One property held both tags.
            stale |= old[kind].properties
            kept[kind] = old[kind].entries
    stale |= {key for key in node.extras if fold(key) in map(fold, posed)}
    rest = {key: value for key, value in node.extras.items() if key not in stale}
    node.json["extras"] = rest | {kind: entries for kind, entries in kept.items() if entries} | posed


def add_ragdoll(document: Document, bones: list[Node]) -> None:
    """Give one armature's bones their joint limits, and the colliders that the limits need."""
    limbs = []
    for node in bones:
        ranges = rotation_ranges(document, node, ("LOCAL",))
        if ranges and not (node.bone.bone.use_deform or node.collides):
            document.note(node, "Limit Rotation makes no joint, as the bone does not deform")
        elif ranges:
            node.extras["joint_limit"] = joint_limit_for(ranges, _BONE_AXES)
            limbs.append(node)
        elif node.is_joint and not node.physics.keys() & TYPE_KEYS:
            limbs.append(node)
        ik = [f"{prefix}_{axis}" for prefix in ("use_ik_limit", "lock_ik") for axis in "xyz"]
        if not node.tags(LIMIT) and any(getattr(node.bone, name) for name in ik):
            document.note(node, "its IK limits are left out; use Limit Rotation")
    if not limbs:
        return
    skinned = _skinned_bones(limbs[0].obj)
    # A bone at the feet that only moves the whole figure has Deform on too, but no skin.
    trunk = {n for n in bones if n.bone.bone.use_deform and (n.bone.name in skinned or not skinned)}
    roots = [root for node in limbs for root in [n for n in node.ancestors() if n in trunk][-1:]]
    for node in (*limbs, *roots):
        if not node.is_readable:
            document.note(node, "gets no capsule, as this script cannot read its physics tag")
        elif not node.physics.keys() & TYPE_KEYS:
            shape: Json = {"type": shape_type_for(node.physics, "capsule")}
            if node.bone.name not in skinned and shape["type"] == "capsule":
                length = node.bone.bone.length
                shape |= {"radius": rounded(length / 5), "height": rounded(length)}
                if "radius" not in node.physics:
                    document.note(node, "has no skin to fit a capsule to, so its radius is a guess")
            node.add_physics(shape)


def _skinned_bones(rig: Any) -> set[str]:
    """Return the names of the bones that have the largest weight on some vertex, as shape fitting needs."""
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
    skinned = set()
    for obj in bpy.data.objects:
        if obj.type == "MESH" and any(m.type == "ARMATURE" and m.object == rig for m in obj.modifiers):
            names = {group.index: group.name for group in obj.vertex_groups if group.name in deforming}
            for vertex in obj.data.vertices:
                weights = {names[g.group]: g.weight for g in vertex.groups if g.group in names and g.weight}
                most = max(weights.values(), default=0)
                skinned |= {name for name, weight in weights.items() if weight == most}
    return skinned


def _property_to_json(value: Any) -> Any:
    """Convert a custom property to what Blender's exporter would write."""
    if isinstance(value, bpy.types.ID):
        return {"name": value.name, "type": type(value).__name__}
    for method in ("to_dict", "to_list"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(type(value).__name__)
