"""The export operator, and its entry in Blender's File > Export menu."""

from pathlib import Path
from typing import Any

import bpy

from ecs_gltf.blender_addon.exporter import ExportError, export


class EXPORT_SCENE_OT_ecs_gltf(bpy.types.Operator):  # type: ignore[misc]
    """Export a GLB with rigid bodies, rotation limits and pose-bone tags in its extras"""

    bl_idname = "export_scene.ecs_gltf"
    bl_label = "Export glTF for ecs_gltf"

    filepath: bpy.props.StringProperty(subtype="FILE_PATH")  # type: ignore[valid-type]
    filter_glob: bpy.props.StringProperty(default="*.glb", options={"HIDDEN"})  # type: ignore[valid-type]
    check_existing: bpy.props.BoolProperty(default=True, options={"HIDDEN"})  # type: ignore[valid-type]

    @staticmethod
    def menu_entry(menu: Any, context: Any) -> None:
        menu.layout.operator(EXPORT_SCENE_OT_ecs_gltf.bl_idname, text="glTF for ecs_gltf")

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.filepath = self.filepath or str(Path(bpy.data.filepath or "untitled").with_suffix(".glb"))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Any) -> bool:
        typed = self.filepath
        self.filepath = bpy.path.ensure_ext(typed, ".glb")
        return bool(self.filepath != typed)

    def execute(self, context: Any) -> set[str]:
        try:
            notes = export(bpy.path.ensure_ext(self.filepath, ".glb"))
        except ExportError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for note in notes:
            self.report({"WARNING"}, note)
        if len(notes) > 1:  # The status bar shows only the last report.
            self.report({"WARNING"}, f"Exported with {len(notes)} warnings: see the Info editor")
        return {"FINISHED"}


def register() -> None:
    """Add the operator and its menu entry, replacing those of an earlier run."""
    unregister()  # The Text Editor can run the script many times.
    bpy.utils.register_class(EXPORT_SCENE_OT_ecs_gltf)
    bpy.types.TOPBAR_MT_file_export.append(EXPORT_SCENE_OT_ecs_gltf.menu_entry)


def unregister() -> None:
    """Remove the operator and its menu entry, if they are registered."""
    if operator := getattr(bpy.types, EXPORT_SCENE_OT_ecs_gltf.__name__, None):
        bpy.types.TOPBAR_MT_file_export.remove(operator.menu_entry)
        bpy.utils.unregister_class(operator)
