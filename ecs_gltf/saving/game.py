"""The writing and the reading of a whole saved game."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from ecs_gltf.asset.report import ImportReport, IssueLog
from ecs_gltf.files import write_atomically
from ecs_gltf.saving.file.catalogue import Catalogue, Media, types_by_name
from ecs_gltf.saving.file.reader import Reader
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section
from ecs_gltf.scene.prefab.prefab import Prefab
from ecs_gltf.scene.storage.storage import Storage

FORMAT = "ecs_gltf saved game"
VERSION = 1
MAX_BYTES = 1 << 28


def write_game(
    path: Path, storage: Storage, sections: Sequence[Section], prefabs: Mapping[str, Prefab | Media]
) -> None:
    writer = Writer(storage, Catalogue(prefabs))
    document = {"format": FORMAT, "version": VERSION, **{one.name: one.write(writer) for one in sections}}
    try:
        data = writer.text(document).encode()
    except ValueError as error:
        raise ValueError(f"{path} cannot be saved: {error}") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path} would have {len(data):,} bytes, and a saved game can have {MAX_BYTES:,}")
    write_atomically(path, data)


def read_game(
    path: Path,
    storage: Storage,
    sections: Sequence[Section],
    prefabs: Mapping[str, Prefab | Media],
    components: Iterable[type],
) -> ImportReport:
    """Read a file into an empty world, or raise `AssetError` and leave that world half made."""
    catalogue = Catalogue(prefabs)
    types = types_by_name(components, catalogue.component_types())
    log = IssueLog(str(path))
    document = _parse(path, log)
    reader = Reader(storage, catalogue, types, document.get("shared", []), log)
    for section in sections:
        with reader.at(f"/{section.name}"):
            section.read(document[section.name], reader)
    with reader.at(""):
        storage.despawn(*reader.doomed)
        storage.begin_step()
    for section in sections:
        with reader.at(f"/{section.name}"):
            section.finish(document[section.name], reader)
    counts = Counter((issue.code, issue.message) for issue in log.issues)
    first = {(issue.code, issue.message): issue for issue in reversed(log.issues)}
    return ImportReport(tuple(replace(first[key], count=first[key].count * n) for key, n in counts.items()))


def _parse(path: Path, log: IssueLog) -> dict[str, Any]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not JSON")

    try:
        if not path.is_file():
            log.reject("unreadable", "", "there is no such file")
        if (size := path.stat().st_size) > MAX_BYTES:
            log.reject("too-large", "", f"it has {size:,} bytes, and a saved game can have {MAX_BYTES:,}")
        document = json.loads(path.read_bytes(), parse_constant=refuse)
    except OSError as error:
        log.reject("unreadable", "", f"it cannot be read: {error.strerror}")
    except (ValueError, RecursionError) as error:
        log.reject("bad-save", "", f"it is cut short or damaged, or is not a saved game: {error}")
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        log.reject("bad-save", "/format", "it is JSON, but not a saved game of ecs_gltf")
    if type(version := document.get("version")) is not int or version < 1:
        log.reject("bad-save", "/version", f"{version!r:.60} is not a format's version")
    if version > VERSION:
        log.reject(
            "newer-save",
            "/version",
            f"a newer release saved it, in format {version}: this one reads {VERSION}",
        )
    return document
