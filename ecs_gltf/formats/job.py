"""The state of one call of `load`: its options, its memory budget and the files that it has read."""

import os
import stat
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ecs_gltf.asset.report import IssueLog
from ecs_gltf.files import Stamp, stamp_of
from ecs_gltf.formats.limits import Budget, Limits
from ecs_gltf.formats.uris import data_of, path_of


@dataclass
class LoadState:
    """The state of one load, which its nested prefabs share."""

    budget: Budget = field(default_factory=lambda: Budget(Limits()))
    root: Path | None = None  # No file outside this folder is read.
    handlers: Sequence[Callable[[], Any]] = ()  # handler factories
    on_progress: Callable[[float], None] | None = None
    stamps: dict[Path, Stamp] = field(default_factory=dict)  # of each file looked for, found or not
    open_files: list[str] = field(default_factory=list)  # the model, and the nested ones being read
    nested: dict[str, Any] = field(default_factory=dict)  # prefabs, or their errors, by real path

    def find(self, uri: str, folder: Path | None, suffixes: Collection[str]) -> bytes | Path:
        """Return the bytes of a data URI, or the path of an existing file. Raise `ValueError` otherwise.

        The file's stamp is recorded in `stamps`, even if the file is missing.
        """
        if (data := data_of(uri)) is not None:
            return data
        path = path_of(uri, folder, self.root, suffixes)
        self.stamps.setdefault(path, stamp_of(path))
        if not os.path.isfile(path):
            raise ValueError(f"there is no file {uri!r} beside the model")
        return path

    def size_of(self, path: Path) -> int:
        """Return the size in bytes that a file had when `find` found it."""
        return (self.stamps[path] or (0,))[-1]

    def read(self, path: Path, pointer: str, log: IssueLog) -> bytes:
        """Return a file's bytes. Reject the load if the file is unreadable or too large."""
        try:
            self.stamps.setdefault(path.absolute(), stamp_of(path))
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):  # A pipe or a device may never end.
                log.reject("unreadable", pointer, "cannot be read: it is not a file")
            self.budget.check("file_size", status.st_size, "the file has {} bytes", pointer, log)
            with path.open("rb") as file:
                return file.read(status.st_size)
        except (OSError, ValueError) as error:
            log.reject("unreadable", pointer, f"cannot be read: {getattr(error, 'strerror', None) or error}")
