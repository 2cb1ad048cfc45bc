"""The Blender add-on, which exports a GLB with its physics in extras. `ecs_gltf/blender.py` starts it.

It runs inside Blender, so it may use only `bpy`, numpy, and the parts of `formats/extras/` and `asset/` that
need nothing more. `app/blender_zip.py` zips it together with the modules that it imports.
"""
