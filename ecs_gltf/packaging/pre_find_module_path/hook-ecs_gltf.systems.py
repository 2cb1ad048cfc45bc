"""Tells PyInstaller where `ecs_gltf.systems` is, since it cannot follow an editable install."""

from typing import Any

from ecs_gltf.packaging.contents import parent_folder


def pre_find_module_path(api: Any) -> None:
    api.search_dirs = [parent_folder("ecs_gltf.systems")]
