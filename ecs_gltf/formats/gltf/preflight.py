"""Checks a glTF document's version, size and extensions, and collects its extras, before any part is read."""

from functools import reduce
from itertools import chain, repeat
from typing import Any

from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.formats.gltf.container import Document
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.gltf.sizes import check_tables

# A model that requires one of these still loads without it, since only its appearance changes.
_COSMETIC_PREFIXES = ("KHR_materials_", "KHR_texture_", "EXT_texture_", "EXT_lights_", "MSFT_texture_")


def preflight(document: Document, supported: set[str]) -> dict[str, Any]:
    """Check that a document can be read, and return the extras of every object by JSON pointer."""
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
    min_version = asset.text("minVersion", "2.0")
    if version.partition(".")[0] != "2":
        root.log.reject(
            "unsupported-version", asset.at("version"), f"this is glTF {version!r}; only 2 is supported"
        )
    if min_version != "2.0":
        root.log.reject(
            "unsupported-version",
            asset.at("minVersion"),
            f"it needs glTF {min_version!r}; only 2.0 is supported",
        )


def _check_extensions(root: Element, supported: set[str]) -> None:
    required = dict.fromkeys(root.texts("extensionsRequired"))
    for index, name in enumerate(root.texts("extensionsRequired")):
        pointer = f"/extensionsRequired/{index}"
        message = f"the model requires {name!r}, which is not supported"
        if name in supported:
            continue
        if not name.startswith(_COSMETIC_PREFIXES):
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


def _collect_extras(
    value: Any, path: list[Any], found: dict[str, Any], max_depth: int, log: IssueLog
) -> None:
    """Add all extras under `value` to `found`, and reject nesting too deep for later recursion."""
    if len(path) > max_depth:
        log.reject("too-deep", _pointer(path[:4]), f"the JSON nests more than {max_depth} deep")
    if type(value) is dict and "extras" in value and "extras" not in path:
        found[_pointer(path)] = value["extras"]
    if len(path) == 1 and _is_shallow_without_extras(value, max_depth - 1):
        return
    for key, item in value.items() if type(value) is dict else enumerate(value):
        if type(item) is dict or type(item) is list:
            path.append(key)
            _collect_extras(item, path, found, max_depth, log)
            path.pop()


def _is_shallow_without_extras(table: Any, depth: int) -> bool:
    """Return whether a table is within `depth` and has no extras: a fast, breadth-first check."""
    level = [table]
    for _ in range(depth):
        kinds = {*map(type, level)}
        if dict not in kinds and list not in kinds:
            return True
        objects = _of_type(dict, level, kinds)
        lists = _of_type(list, level, kinds)
        if any(map(dict.__contains__, objects, repeat("extras"))):
            break
        level = [*chain.from_iterable(map(dict.values, objects)), *chain.from_iterable(lists)]
    return False


def _of_type(kind: type, items: list[Any], kinds: set[type]) -> list[Any]:
    """Return the items of type `kind`. `kinds` holds the types of all items, which often spares a pass."""
    if kind not in kinds:
        return []
    return items if len(kinds) == 1 else [item for item in items if type(item) is kind]


def _pointer(path: list[Any]) -> str:
    return reduce(pointer_to, path, "")
