"""PyInstaller's hook for this package."""

from pathlib import Path

from PyInstaller.config import CONF
from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from ecs_gltf.packaging.contents import compile_kernels

datas = collect_data_files("ecs_gltf", includes=["**/*.glsl", "**/*.glb"])
datas.append(compile_kernels(Path(CONF["workpath"], "ecs_gltf_kernels")))
# pyglet imports its own modules by name, and miniaudio's compiled part imports cffi's.
hiddenimports = [*collect_submodules("ecs_gltf.kernels"), *collect_submodules("pyglet", on_error="ignore")]
hiddenimports.append("_cffi_backend")
