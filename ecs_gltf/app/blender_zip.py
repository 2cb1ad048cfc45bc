"""The `blender-addon` command, which zips the Blender add-on with the modules that it imports."""

import ast
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

from ecs_gltf.files import write_atomically

_PACKAGE = Path(__file__).parents[1]
_MODULE_NAME = "blender"  # the same as the script's, so that `from blender import export` works for both


def write_addon(output: Path) -> None:
    """Write the zip that Blender's Install from Disk takes."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.write(_PACKAGE / "blender.py", f"{_MODULE_NAME}/__init__.py")
        for path in sorted(_addon_sources()):
            archive.write(path, f"{_MODULE_NAME}/{path.relative_to(_PACKAGE).as_posix()}")
    write_atomically(output, data.getvalue())
    print(f"Wrote {output}")


def _addon_sources() -> set[Path]:
    """Return the add-on's source files, and all the files of the package that they import in turn."""
    found = set()
    pending = list((_PACKAGE / "blender_addon").glob("*.py"))
    while pending:
        path = pending.pop()
        if path.is_file() and path not in found:
            found.add(path)
            for name in _imported_names(path):
                pending += _candidate_files(name)
    return found


def _imported_names(path: Path) -> Iterator[str]:
    """Yield the dotted name of each module, class or function that a source file imports."""
    for statement in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from (f"{statement.module}.{alias.name}" for alias in statement.names)


def _candidate_files(name: str) -> Iterator[Path]:
    """Yield the paths that importing an `ecs_gltf.*` name could run, whether or not they exist.

    The package's own top-level `__init__.py` is left out.
    """
    package, *parts = name.split(".")
    if package == "ecs_gltf":
        path = _PACKAGE
        for part in parts:
            path /= part
            yield path / "__init__.py"
            yield path.with_suffix(".py")
