"""The export: Blender's own glTF exporter runs on a copy, and physics is added to the GLB that it writes."""

import json
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import bpy

from ecs_gltf.blender_addon.document import SOURCE_KEY
from ecs_gltf.blender_addon.tags import Json
from ecs_gltf.blender_addon.translation import translate

# Blender's exporter leaves Pose Mode and resets unkeyed bones, and restores nothing if it fails.
# So it runs in a second Blender, on a copy.
_EXPORT_COPY = """
import bpy
bpy.ops.wm.open_mainfile(filepath={blend!r}, use_scripts={scripts!r})
if bpy.app.autoexec_fail:
    print("WARNING: not run, as Auto Run Python Scripts is off:", bpy.app.autoexec_fail_message)
for armature in bpy.data.armatures:
    for bone in armature.bones:
        bone[{mark!r}] = "bone:" + bone.name
for obj in bpy.data.objects:
    obj[{mark!r}] = "object:" + obj.name_full
# What has been disabled since the file was opened has no world matrix, and would land at the origin.
for item in (*bpy.data.objects, *bpy.data.collections):
    item.hide_viewport = False
for scene in bpy.data.scenes:
    layers = [layer for view in scene.view_layers for layer in view.layer_collection.children]
    for layer in layers:
        layer.exclude = False
        layers += layer.children
    if scene.rigidbody_world:  # Bodies start where they were put, not where a cached run left them.
        scene.rigidbody_world.enabled = False
bpy.ops.export_scene.gltf(
    filepath={glb!r}, export_format="GLB", export_extras=True, export_lights=True, export_cameras=True
)
"""


class ExportError(Exception):
    """The export failed, and nothing was written."""


def export(path: str | Path) -> list[str]:
    """Export the open file to `path`, a .glb, and print and return what could not be translated."""
    target = Path(bpy.path.abspath(str(path))).resolve()
    if target.suffix.lower() != ".glb":
        raise ExportError(f"the output's name must end in .glb, not {target.name!r}")
    try:
        # Beside the target, so that the last step is a rename, which happens whole or not at all.
        with tempfile.TemporaryDirectory(prefix=".export-", dir=target.parent) as folder:
            draft = Path(folder, "draft.glb")
            notes = _export_copy(draft)
            data = draft.read_bytes()
            end = 20 + struct.unpack_from("<I", data, 12)[0]
            document = json.loads(data[20:end])
            notes += translate(document)
            draft.write_bytes(_pack_glb(document, data[end:]))
            draft.replace(target)
    except OSError as error:
        raise ExportError(f"cannot write {target}: {error.strerror}") from error
    notes = list(dict.fromkeys(notes))  # Instances repeat their object's notes.
    for note in notes:
        print(f"ecs_gltf: {note}", file=sys.stderr)
    return notes


def _export_copy(glb: Path) -> list[str]:
    """Run Blender's own exporter on a copy of the open file, and return its warnings."""
    notes = [
        f"image {image.name!r}: save it, or its latest changes may be missing"
        for image in bpy.data.images
        if image.is_dirty
    ]
    scripts = bpy.context.preferences.filepaths.use_scripts_auto_execute and not bpy.app.autoexec_fail
    # The bpy module has no binary.
    blender = [bpy.app.binary_path, "--background", "--python-exit-code", "1", "--python-expr"]
    command = blender if bpy.app.binary_path else [sys.executable, "-c"]
    with tempfile.TemporaryDirectory() as folder:
        blend = str(Path(folder, "copy.blend"))
        try:
            bpy.ops.wm.save_as_mainfile(filepath=blend, copy=True, compress=False)
        except RuntimeError as error:
            raise ExportError(f"cannot save a copy to export from: {error}") from error
        code = _EXPORT_COPY.format(blend=blend, glb=str(glb), scripts=scripts, mark=SOURCE_KEY)
        done = subprocess.run([*command, code], capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode or not glb.exists():
        cause = "\n".join((done.stderr.strip() or done.stdout.strip()).splitlines()[-5:])
        raise ExportError(f"Blender's glTF exporter failed:\n{cause}")
    warnings = re.findall(r"(?:WARNING|ERROR): (.+)", done.stdout + done.stderr)
    return notes + [f"glTF exporter: {warning}" for warning in warnings]


def _pack_glb(document: Json, binary_chunk: bytes) -> bytes:
    text = json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
    text += b" " * (-len(text) % 4)
    size = 20 + len(text) + len(binary_chunk)
    return struct.pack("<4sIII4s", b"glTF", 2, size, len(text), b"JSON") + text + binary_chunk
