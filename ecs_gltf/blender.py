"""The script that starts the Blender add-on in `blender_addon/`. docs/blender.md is the artist's page.

In the add-on's zip, this file is the `__init__.py`. It also runs where it is: from Blender's Text Editor, as
a module whose `export(path)` a script calls, or from a shell:

    blender scene.blend --background --python blender.py -- out.glb
"""

import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType

import bpy

bl_info = {
    "name": "glTF for ecs_gltf",
    "description": "Exports glTF with colliders, bodies, joints and constraints in extras",
    "location": "File > Export",
    "category": "Import-Export",
    "blender": (4, 2, 0),
}


def _shell_arguments() -> list[str] | None:
    """Return the arguments after `--`, or None unless Blender is running this file as a shell command."""
    if __name__ == "__main__" and bpy.app.background and "--" in sys.argv:
        return sys.argv[sys.argv.index("--") + 1 :]
    return None


def _package_folder() -> Path:
    """Return the folder that holds this file, the add-on's modules and the extras parser."""
    script = Path(__file__)
    # The Text Editor sets `__file__` to the .blend's path followed by the name of the text.
    if not script.is_file() and (text := bpy.data.texts.get(script.name)):
        script = Path(bpy.path.abspath(text.filepath, library=text.library))
    folder = script.resolve().parent
    if not (folder / "blender_addon").is_dir():
        message = (
            "ecs_gltf: blender.py needs the folders beside it. Run it from the ecs_gltf folder, "
            "or install the zip that `ecs-gltf blender-addon` writes"
        )
        # In a shell, Blender would print an exception and then exit with 0.
        raise ImportError(message) if _shell_arguments() is None else SystemExit(message)
    return folder


def _import_modules(*names: str) -> list[ModuleType]:
    """Import modules of `ecs_gltf` without its `__init__.py`, which needs numba and esper.

    An empty package stands in for `ecs_gltf` meanwhile. `sys.modules` is then put back, so the stand-in
    never hides the real package, and an updated add-on needs no restart.
    """
    package = ModuleType("ecs_gltf")
    package.__path__ = [str(_package_folder())]
    hidden = _pop_engine_modules()
    sys.modules["ecs_gltf"] = package
    try:
        return [importlib.import_module(f"ecs_gltf.{name}") for name in names]
    finally:
        _pop_engine_modules()
        sys.modules.update(hidden)


def _pop_engine_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] == "ecs_gltf"}


_exporter, _menu = _import_modules("blender_addon.exporter", "blender_addon.menu")
export = _exporter.export
ExportError = _exporter.ExportError
register = _menu.register
unregister = _menu.unregister


def _main() -> None:
    arguments = _shell_arguments()
    if arguments is None:
        register()
    elif len(arguments) != 1:
        sys.exit("usage: blender scene.blend --background --python blender.py -- out.glb")
    else:
        try:
            export(arguments[0])
        except Exception as error:  # Blender would print it and then exit with 0.
            sys.exit(f"ecs_gltf: {error if isinstance(error, ExportError) else traceback.format_exc()}")


if __name__ == "__main__":
    _main()
