"""Looks a glTF document over before any part is read: its version, its extensions and its extras."""

from functools import reduce
from itertools import chain, repeat
from typing import Any

from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.formats.gltf.container import Document
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.gltf.sizes import check_tables

_LOOKS_ONLY = ("KHR_materials_", "KHR_texture_", "EXT_texture_", "EXT_lights_", "MSFT_texture_")


def preflight(document: Document, supported: set[str]) -> dict[str, Any]:
    """Returns the extras of every object, by its pointer."""
    _check_version(document.root)
    check_tables(document)
    extras_at: dict[str, Any] = {}
    _collect_extras(document.root.data, [], extras_at, document.job.budget.limits.nesting, document.log)
    _check_extensions(document.root, supported)
    return extras_at


def _check_version(root: Element) -> None:
    asset = root.child("asset")
    if "version" not in asset:
        root.log.reject("not-gltf", asset.at("version"), "it is missing, so this JSON is not a glTF model")
    version = str(asset.data["version"])
    least = asset.text("minVersion", "2.0")
    if version.partition(".")[0] != "2":
        root.log.reject(
            "unsupported-version", asset.at("version"), f"this is glTF {version!r}; only 2 is supported"
        )
    if least != "2.0":
        root.log.reject(
            "unsupported-version", asset.at("minVersion"), f"it needs glTF {least!r}; only 2.0 is supported"
        )


def _check_extensions(root: Element, supported: set[str]) -> None:
    required = dict.fromkeys(root.texts("extensionsRequired"))
    for index, name in enumerate(root.texts("extensionsRequired")):
        pointer = f"/extensionsRequired/{index}"
        message = f"the model requires {name!r}, which is not supported"
        if name in supported:
            continue
        if not name.startswith(_LOOKS_ONLY):
            root.log.reject(
                "unsupported-extension",
                pointer,
                f"{message}: export it without that extension, or give load() a handler",
            )
        root.log.repaired("unsupported-extension", pointer, f"{message}; it may look different")
    for index, name in enumerate(root.texts("extensionsUsed")):
        if name not in supported and name not in required:
            root.log.note(
                "unsupported-extension",
                f"/extensionsUsed/{index}",
                f"{name!r} is not supported, and is ignored",
            )


def _collect_extras(value: Any, path: list[Any], found: dict[str, Any], deepest: int, log: IssueLog) -> None:
    """Walks the whole document, which also proves it shallow enough for later recursion."""
    if len(path) > deepest:
        log.reject("too-deep", _pointer(path[:4]), f"the JSON nests more than {deepest} deep")
    if type(value) is dict and "extras" in value and "extras" not in path:
        found[_pointer(path)] = value["extras"]
    if len(path) == 1 and _is_bare(value, deepest - 1):
        return
    for key, item in value.items() if type(value) is dict else enumerate(value):
        if type(item) is dict or type(item) is list:
            path.append(key)
            _collect_extras(item, path, found, deepest, log)
            path.pop()


def _is_bare(table: Any, depth: int) -> bool:
    """Whether it is shallow and has no extras. Going level by level is quick, and most tables are bare."""
    level = [table]
    for _ in range(depth):
        kinds = {*map(type, level)}
        if dict not in kinds and list not in kinds:
            return True
        objects = _those(dict, level, kinds)
        lists = _those(list, level, kinds)
        if any(map(dict.__contains__, objects, repeat("extras"))):
            break
        level = [*chain.from_iterable(map(dict.values, objects)), *chain.from_iterable(lists)]
    return False


def _those(kind: type, items: list[Any], kinds: set[type]) -> list[Any]:
    """`kinds` are those of all the items, which mostly spares a pass over them."""
    if kind not in kinds:
        return []
    return items if len(kinds) == 1 else [item for item in items if type(item) is kind]


def _pointer(path: list[Any]) -> str:
    return reduce(pointer_to, path, "")
