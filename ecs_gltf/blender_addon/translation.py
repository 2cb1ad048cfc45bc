"""The steps that turn Blender's physics settings into extras, in order. They only read Blender's data."""

import bpy
from mathutils import Vector

from ecs_gltf.blender_addon.bodies import add_body, is_hidden
from ecs_gltf.blender_addon.bones import add_ragdoll, copy_pose_tags
from ecs_gltf.blender_addon.constraints import add_constraint
from ecs_gltf.blender_addon.document import EPSILON, Document, Node, Untranslatable
from ecs_gltf.blender_addon.joints import add_object_limit
from ecs_gltf.blender_addon.tags import Json

_MAX_GROUPS = 15


def translate(gltf: Json) -> list[str]:
    """Add physics extras to an exported glTF document, and return notes on what is left out."""
    document = Document(gltf)
    objects = [node for node in document.nodes if not node.bone]
    bones = [node for node in document.nodes if node.bone]
    # Each step reads the tags that the steps before it have written.
    steps = (
        (bones, copy_pose_tags),
        (objects, add_body),
        (objects, add_constraint),
        (objects, add_object_limit),
    )
    for nodes, step in steps:
        for node in nodes:
            try:
                step(document, node)
            except Untranslatable as reason:
                document.note(node, str(reason))
    for rig in (node for node in objects if node.obj.type == "ARMATURE"):
        add_ragdoll(document, [node for node in bones if node.obj == rig.obj and rig in node.ancestors()])
    _note_losses(document, objects)
    for node in document.nodes:
        if not node.extras:
            del node.json["extras"]
    return document.notes


def _note_losses(document: Document, objects: list[Node]) -> None:
    """Note the settings of the objects and the scene that the export leaves out."""
    scene = bpy.context.scene
    excluded = set(scene.objects) - set(bpy.context.view_layer.objects)
    for node in objects:
        if node.obj in excluded and not node.parent:
            document.note(node, "is exported, although its collection is excluded")
        for modifier in node.obj.modifiers:
            if modifier.type != "ARMATURE" and modifier.show_render:
                document.note(node, f"modifier {modifier.name!r} is left out; apply it first")
        if node.mesh and is_hidden(node.obj) and "visible" not in node.physics:
            document.note(node, "is hidden or wire, but has no rigid body, so the game draws it")
        if node.obj.field and node.obj.field.type != "NONE":
            document.note(node, "its force field is left out")
    exported = {node.obj for node in objects}
    if world := scene.rigidbody_world:
        for collection in filter(None, (world.collection, world.constraints)):
            for obj in collection.all_objects:
                if obj not in exported:
                    document.note(f"object {obj.name!r}", "is not exported, so its physics is left out")
        if not scene.use_gravity or (scene.gravity - Vector((0, 0, -9.81))).length > EPSILON:
            document.note(f"scene {scene.name!r}", "its gravity is left out; the game sets its own")
    if len(document.groups | {"world"}) > _MAX_GROUPS:
        names = ", ".join(sorted(document.groups))
        document.note("collision collections", f"a game can have only {_MAX_GROUPS} of {names}")
