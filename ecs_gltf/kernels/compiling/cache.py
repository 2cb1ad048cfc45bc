"""The files that hold kernels' machine code.

Each is named after all that went into it, so any number of installs and processes can share a folder.
"""

import atexit
import hashlib
import os
import re
import shutil
import sys
import tempfile
import time
import zlib
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path

from ecs_gltf.files import write_atomically
from ecs_gltf.kernels.compiling.pipeline import toolchain

SOURCE = Path(__file__).parents[1]
SHIPPED = SOURCE / "shipped"  # Only a packaged game has it, and has no source.
IS_FROZEN = getattr(sys, "frozen", False)
_chosen: list[Path] = []
_temporary: list[Path] = []  # a folder for this run alone, if the user's cannot be written
_UNUSED_FOR = 30 * 24 * 3600  # seconds, after which a version is deleted


def read(name: str) -> bytes | None:
    """Return a kernel's machine code, or None if there is none, or it is damaged."""
    for path in _paths_of(name):
        with suppress(OSError):
            data = path.read_bytes()
            if len(data) > 4 and data[:4] == _checksum(data[4:]):
                return data[4:]
    return None


def write(name: str, code: bytes) -> None:
    """Keep a kernel's machine code, if that is possible."""
    if folder := writable_folder():
        with suppress(OSError):
            (folder / _version_of(name)).mkdir(exist_ok=True)
            write_into(folder / _version_of(name), name, code)


def write_into(folder: Path, name: str, code: bytes) -> None:
    write_atomically(folder / f"{name}.kernel", _checksum(code) + code)


def _checksum(code: bytes) -> bytes:
    return zlib.crc32(code).to_bytes(4)


def lock(name: str, *, waits: bool = True) -> AbstractContextManager[object]:
    """Return a lock among processes. Unless it `waits`, entering it raises `TimeoutError` if it is taken."""
    import filelock

    folder = writable_folder()
    return filelock.FileLock(folder / f"{name}.lock", blocking=waits) if folder else nullcontext()


def _paths_of(name: str) -> list[Path]:
    if IS_FROZEN:
        return [SHIPPED / f"{name}.kernel"]
    return [folder / _version_of(name) / f"{name}.kernel" for folder in (users_folder(), *_temporary)]


def use_folder(folder: Path) -> None:
    """Use a folder in place of the user's. A worker is given that of its game."""
    _chosen.append(folder)


@cache
def users_folder() -> Path:
    if _chosen:
        return _chosen[0]
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "ecs_gltf").absolute()
    import platformdirs

    return platformdirs.user_cache_path("ecs_gltf", appauthor=False)


@cache
def writable_folder() -> Path | None:
    """Return the user's cache folder, or if that cannot be written a temporary one, or else None."""
    if IS_FROZEN:
        return None
    with suppress(OSError):
        users_folder().mkdir(parents=True, exist_ok=True)
        write_atomically(users_folder() / "README", b"ecs_gltf's compiled kernels. They can be deleted.\n")
        _delete_unused(users_folder())
        return users_folder()
    with suppress(OSError):
        _temporary.append(Path(tempfile.mkdtemp()))
        atexit.register(shutil.rmtree, _temporary[0], ignore_errors=True)
        return _temporary[0]
    return None


def _delete_unused(folder: Path) -> None:
    for version in folder.iterdir():
        with suppress(OSError):
            is_ours = re.fullmatch(r"[a-z]+-[0-9a-f]{16}", version.name)
            if is_ours and version.stat().st_mtime < time.time() - _UNUSED_FOR:
                shutil.rmtree(version)


def _version_of(name: str) -> str:
    return _version(name.partition(".")[0])


@cache
def _version(subfolder: str) -> str:
    """Return the folder name for a subfolder's kernels, and note that it is still in use."""
    source = b"".join(map(Path.read_bytes, sorted(_sources(subfolder))))
    digest = hashlib.sha256(source + f"{sys.implementation.cache_tag} {toolchain()}".encode()).hexdigest()
    version = f"{subfolder}-{digest[:16]}"
    with suppress(OSError):
        os.utime(users_folder() / version)
    return version


def _sources(subfolder: str) -> set[Path]:
    """Return the files of a subfolder, of the subfolders that it imports, and those that all kernels use."""
    found = {*SOURCE.glob("*.py"), SOURCE / "compiling/pipeline.py", SOURCE.with_name("arrays.py")}
    waiting = list((SOURCE / subfolder).rglob("*.py"))
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            for name in re.findall(r"from ecs_gltf\.kernels\.(\w+)", file.read_text("utf-8")):
                waiting += (SOURCE / name).rglob("*.py")
    return found
