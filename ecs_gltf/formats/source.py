"""Opens the source given to `load`: a path, bytes or a `pygltflib.GLTF2`."""

import codecs
import dataclasses
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

from ecs_gltf.asset.report import IssueLog
from ecs_gltf.formats.job import LoadState
from ecs_gltf.formats.uris import is_within

if TYPE_CHECKING:
    from pygltflib import GLTF2

Source: TypeAlias = Union[str, os.PathLike[str], bytes, bytearray, memoryview, "GLTF2"]


class Opened(NamedTuple):
    """A source that has been read into memory but not yet parsed."""

    data: bytes  # the file's contents, or a GLTF2's binary buffer
    log: IssueLog
    folder: Path | None = None  # where relative URIs start
    path: Path | None = None
    members: dict[str, Any] | None = None  # a GLTF2's JSON data


def open_source(source: Source, job: LoadState, path: Path | None = None) -> Opened:
    """Read a source into memory. `path` is the source's absolute path, if that is already known."""
    # A caller who holds a GLTF2 has imported pygltflib, which is too slow to import for nothing.
    pygltflib = sys.modules.get("pygltflib")
    if pygltflib and isinstance(source, pygltflib.GLTF2):
        folder = getattr(source, "_path", None)
        name = getattr(source, "_name", None)
        blob = bytes(source.binary_blob() or b"")
        log = IssueLog(name or "<GLTF2>")
        return Opened(blob, log, Path(folder or ".").absolute(), None, _to_json_data(source))
    if isinstance(source, bytes | bytearray | memoryview):
        log = IssueLog("<bytes>")
        job.budget.check("file_size", memoryview(source).nbytes, "it has {} bytes", "", log)
        return Opened(bytes(source), log)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"load() takes a path, bytes or a pygltflib.GLTF2, not {type(source).__name__}")
    path = path or Path(source).absolute()
    log = IssueLog(os.fspath(source))
    if "\0" not in log.source and not is_within(path, job.root):
        log.reject("unreadable", "", f"it is outside {job.root}, which this load is confined to")
    return Opened(job.read(path, "", log), log, path.parent, path)


def text_of(data: bytes, job: LoadState, log: IssueLog) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a BOM, and fall back to Windows-1252.

    Reject the load if the data is binary, or has more values than `Limits.values`.
    """
    count = len(data) - len(data.translate(None, b",{[;"))
    job.budget.check("values", count, "its text has {} values", "", log)
    try:
        return codecs.decode(data, json.detect_encoding(data), "surrogatepass")
    except UnicodeDecodeError as error:
        if b"\0" in data or (not data.isascii() and any(byte in data for byte in b"\1\2\3\4\x1a")):
            log.reject("not-gltf", "", f"not GLB, and not {error.encoding} text at byte {error.start}")
        log.repaired("not-utf-8", "", f"it is not UTF-8 at byte {error.start}, so it is read as Windows-1252")
        return data.decode("cp1252", "replace")


def _to_json_data(value: Any) -> Any:
    """Convert pygltflib's objects to JSON data. Its own `to_json` deletes empty values from extras."""
    if isinstance(value, dict):
        return {key: _to_json_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_data(item) for item in value]
    if hasattr(value, "tolist"):  # a numpy array or scalar
        return value.tolist()
    if dataclasses.is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "__dict__"):  # Attributes, which takes any name
        members = vars(value)
    else:
        return value
    return {
        key: _to_json_data(item)
        for key, item in members.items()
        if item is not None and not _is_empty_dict(item)
    }


def _is_empty_dict(value: Any) -> bool:
    return isinstance(value, dict) and not value
