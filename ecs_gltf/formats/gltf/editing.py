"""Edits a glTF file. It works on plain JSON, since pygltflib would alter more."""

import json
import os
import re
import struct
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from ecs_gltf.asset.report import IssueLog
from ecs_gltf.files import write_atomically
from ecs_gltf.formats.gltf.container import document_of
from ecs_gltf.formats.job import LoadState
from ecs_gltf.formats.source import open_source
from ecs_gltf.formats.uris import is_relative, trimmed

_JSON_OFFSET = 20  # bytes: the GLB header and the first chunk's header


def edit_file(source: Path, target: Path, edit: Callable[[dict[str, Any], IssueLog], None]) -> None:
    """Copy `source` to `target`, after `edit` has changed its JSON in place.

    The container stays GLB or JSON, and relative URIs are rewritten to reach the same files.
    """
    job = LoadState()
    opened = open_source(source, job)
    document = document_of(opened, job)
    original = opened.data
    data = document.root.data
    binary = original.startswith(b"glTF")
    if target.suffix.lower() == (".gltf" if binary else ".glb"):
        document.log.reject(
            "wrong-suffix", "", f"it stays {'GLB' if binary else 'JSON'}, so {target.name} is the wrong name"
        )
    edit(data, document.log)
    _rebase_uris(data, source.resolve().parent, target.resolve().parent)
    write_atomically(target, _encode_glb(data, original) if binary else _encode_json(data, original))


def add_extras(additions: Mapping[int, Mapping[str, Any]], data: dict[str, Any], log: IssueLog) -> None:
    """Merge `additions` into the extras of a document's nodes, by node index."""
    for index, members in additions.items():
        extras = data["nodes"][index].get("extras")
        if extras is not None and not isinstance(extras, dict):
            log.reject("wrong-type", f"/nodes/{index}/extras", "it is not an object, so no tag can be added")
        data["nodes"][index]["extras"] = {**(extras or {}), **members}


def _rebase_uris(data: dict[str, Any], old: Path, new: Path) -> None:
    """Rewrite the relative URIs of buffers and images for a move from folder `old` to folder `new`."""
    if old == new:
        return
    for item in [*(data.get("buffers") or ()), *(data.get("images") or ())]:
        uri = item.get("uri")
        if isinstance(uri, str) and is_relative(uri):
            item["uri"] = quote(Path(os.path.relpath(old / unquote(trimmed(uri)), new)).as_posix())


def _encode_glb(data: dict[str, Any], original: bytes) -> bytes:
    """Return the original GLB with `data` as its JSON chunk."""
    text = json.dumps(data, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    length, old_size = struct.unpack_from("<II", original, 8)
    rest = original[_JSON_OFFSET + old_size : length]
    return (
        struct.pack("<4sIII4s", b"glTF", 2, _JSON_OFFSET + len(text) + len(rest), len(text), b"JSON")
        + text
        + rest
    )


def _encode_json(data: dict[str, Any], original: bytes) -> bytes:
    """Serialize `data` as JSON with the original file's indentation, line endings and escaping."""
    indented = re.search(rb"\{\r?\n([ \t]+)", original[:200])
    text = (
        json.dumps(data, indent=indented[1].decode() if indented else None, ensure_ascii=original.isascii())
        + "\n"
    )
    return text.replace("\n", "\r\n" if b"\r\n" in original[:200] else "\n").encode(errors="backslashreplace")
