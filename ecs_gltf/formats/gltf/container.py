"""Finds the JSON and the binary chunk of a .gltf, a .glb or a `GLTF2`, by content."""

import dataclasses
import json
import os
import struct
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

from ecs_gltf.asset.report import IssueLog
from ecs_gltf.formats.gltf.element import Element

if TYPE_CHECKING:
    from pygltflib import GLTF2

Source: TypeAlias = Union[str, os.PathLike[str], bytes, bytearray, memoryview, "GLTF2"]


class Document(NamedTuple):
    root: Element
    binary: memoryview | None  # a GLB's own buffer
    folder: Path | None  # where relative URIs start
    log: IssueLog


def open_document(source: Source) -> Document:
    # A caller who holds a GLTF2 has imported pygltflib, which is too slow to import for nothing.
    pygltflib = sys.modules.get("pygltflib")
    if pygltflib and isinstance(source, pygltflib.GLTF2):
        return _from_object(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return _from_bytes(bytes(source), None, IssueLog("<bytes>"))
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"load() takes a path, bytes or a pygltflib.GLTF2, not {type(source).__name__}")
    path, log = Path(source), IssueLog(os.fspath(source))
    try:
        data = path.read_bytes()
    except (OSError, ValueError) as error:
        log.reject("unreadable", "", f"cannot be read: {getattr(error, 'strerror', None) or error}")
    return _from_bytes(data, path.absolute().parent, log)


def _from_bytes(data: bytes, folder: Path | None, log: IssueLog) -> Document:
    text, binary = _split_glb(data, log) if data.startswith(b"glTF") else (data, None)
    try:
        parsed = json.loads(text)  # which detects a BOM and UTF-16
    except json.JSONDecodeError as error:
        if text.startswith(b"version https://git-lfs"):
            log.reject("not-gltf", "", "this is a Git LFS pointer, not the model: run `git lfs pull`")
        log.reject(
            "not-gltf", "", f"not GLB, and not JSON at line {error.lineno}, column {error.colno}: {error.msg}"
        )
    except UnicodeDecodeError as error:
        log.reject("not-gltf", "", f"not GLB, and not {error.encoding} text at byte {error.start}")
    except (ValueError, RecursionError) as error:
        log.reject("not-gltf", "", f"the JSON cannot be read: {error}")
    return Document(Element(parsed, "", log), binary, folder, log)


def _split_glb(data: bytes, log: IssueLog) -> tuple[bytes, memoryview | None]:
    """Section 4.4 of the specification."""
    if len(data) < 20:
        log.reject("truncated", "", f"the GLB ends after {len(data)} bytes, inside its header")
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        log.reject("unsupported-version", "", f"this is GLB version {version}; only version 2 is supported")
    if length > len(data):
        log.reject("truncated", "", f"the GLB declares {length} bytes but has {len(data)}")
    chunks: dict[bytes, memoryview] = {}
    at = 12
    while at + 8 <= length:
        size, kind = struct.unpack_from("<I4s", data, at)
        if at + 8 + size > length:
            log.reject(
                "truncated", "", f"the GLB chunk at byte {at} declares {size} bytes but has {length - at - 8}"
            )
        chunks.setdefault(kind, memoryview(data)[at + 8 : at + 8 + size])
        at += 8 + size
    if b"JSON" not in chunks:
        log.reject("not-gltf", "", "the GLB has no JSON chunk")
    return bytes(chunks[b"JSON"]).rstrip(b"\0"), chunks.get(b"BIN\0")


def _from_object(gltf: Any) -> Document:
    folder, name = getattr(gltf, "_path", None), getattr(gltf, "_name", None)
    log, blob = IssueLog(name or "<GLTF2>"), gltf.binary_blob()
    binary = None if blob is None else memoryview(bytes(blob))
    return Document(Element(_plain(gltf), "", log), binary, Path(folder or ".").absolute(), log)


def _plain(value: Any) -> Any:
    """JSON data from pygltflib's objects. Its own `to_json` deletes empty values from extras."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):  # a numpy array or scalar
        return value.tolist()
    if dataclasses.is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "__dict__"):  # Attributes, which takes any name
        members = vars(value)
    else:
        return value
    return {
        key: _plain(item) for key, item in members.items() if item is not None and not _is_empty_dict(item)
    }


def _is_empty_dict(value: Any) -> bool:
    return isinstance(value, dict) and not value
