"""Atomic file writes, and the stamps that show when a file has changed."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

Stamp: TypeAlias = tuple[int, int, int] | None  # None for no file


def write_atomically(path: Path, data: bytes) -> None:
    """Write a file whole or not at all. On failure keep any old file, and raise `OSError` naming `path`."""
    target = path.resolve()  # A link stays a link.
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        partial.write_bytes(data)
        partial.replace(target)
    except OSError as error:
        raise OSError(f"{path} cannot be written: {error.strerror}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def stamp_of(path: Path) -> Stamp:
    """Return a file's modification time, change time (both in ns) and size, or None if `stat` fails."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
