"""Finds the JSON and the binary chunk of a .gltf, a .glb or a `GLTF2`, by content."""

import json
import struct
from pathlib import Path
from typing import NamedTuple

from ecs_gltf.asset.report import IssueLog
from ecs_gltf.formats.gltf.element import Element
from ecs_gltf.formats.job import LoadState
from ecs_gltf.formats.source import Opened, text_of

_MAX_CHUNKS = 64


class Document(NamedTuple):
    """A parsed glTF file, with what is needed to read the data that it refers to."""

    root: Element
    binary: memoryview | None  # a GLB's own buffer
    folder: Path | None  # where relative URIs start
    log: IssueLog
    job: LoadState


def document_of(opened: Opened, job: LoadState) -> Document:
    """Parse an opened source into a `Document`. Reject the load if it is neither GLB nor JSON."""
    data = opened.data
    log = opened.log
    if opened.members is not None:
        return Document(
            Element(opened.members, "", log), memoryview(data) if data else None, opened.folder, log, job
        )
    text, binary = _split_glb(data, log) if data.startswith(b"glTF") else (data, None)
    try:
        # A hook, though it does nothing, lets the game's thread run between objects.
        parsed = json.loads(
            text_of(text, job, log), object_hook=job.on_progress and (lambda members: members)
        )
    except json.JSONDecodeError as error:
        if text.startswith(b"version https://git-lfs"):
            log.reject("not-gltf", "", "this is a Git LFS pointer, not the model: run `git lfs pull`")
        log.reject(
            "not-gltf", "", f"not GLB, and not JSON at line {error.lineno}, column {error.colno}: {error.msg}"
        )
    except RecursionError:
        log.reject("too-deep", "", f"the JSON nests more than {job.budget.limits.nesting} deep")
    except ValueError as error:
        log.reject("not-gltf", "", f"the JSON cannot be read: {error}")
    return Document(Element(parsed, "", log), binary, opened.folder, log, job)


def _split_glb(data: bytes, log: IssueLog) -> tuple[bytes, memoryview | None]:
    """Return a GLB's JSON chunk and its binary chunk, if any (section 4.4 of the specification)."""
    if len(data) < 20:
        log.reject("truncated", "", f"the GLB ends after {len(data)} bytes, inside its header")
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        log.reject("unsupported-version", "", f"this is GLB version {version}; only version 2 is supported")
    if length > len(data):
        log.reject("truncated", "", f"the GLB declares {length} bytes but has {len(data)}")
    chunks: dict[bytes, memoryview] = {}
    offset = 12
    for _ in range(_MAX_CHUNKS):
        if offset + 8 > length:
            break
        size, kind = struct.unpack_from("<I4s", data, offset)
        if offset + 8 + size > length:
            log.reject(
                "truncated",
                "",
                f"the GLB chunk at byte {offset} declares {size} bytes but has {length - offset - 8}",
            )
        chunks.setdefault(kind, memoryview(data)[offset + 8 : offset + 8 + size])
        offset += 8 + size
    if b"JSON" not in chunks:
        log.reject("not-gltf", "", "the GLB has no JSON chunk")
    return bytes(chunks[b"JSON"]).rstrip(b"\0"), chunks.get(b"BIN\0")
