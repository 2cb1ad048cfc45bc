"""What a packaged game needs of this package, besides what PyInstaller finds by following imports."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

_PROGRAM = "import sys; from ecs_gltf.kernels.compiling.loader import ship; ship(sys.argv[1])"
# The first CPU of the architecture. It also makes every player's arithmetic the same.
_ANY_CPU = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_BOUNDSCHECK": "0"}


def compile_kernels(folder: Path) -> tuple[str, str]:
    """Compile every kernel into a folder, and return it with its place in the game."""
    for stale in folder.glob("*.kernel"):
        stale.unlink()
    subprocess.run([sys.executable, "-P", "-c", _PROGRAM, folder], env=os.environ | _ANY_CPU, check=True)
    return str(folder), "ecs_gltf/kernels/shipped"


def parent_folder(package: str) -> str:
    """Return the folder that a package's own is in, also if it is installed as editable."""
    spec = find_spec(package)
    if not (spec and spec.origin):
        raise ModuleNotFoundError(package)
    return str(Path(spec.origin).parents[1])
