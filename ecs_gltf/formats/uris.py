"""Resolves data URIs and relative URIs. Nothing is fetched, and no absolute path is read."""

import base64
import os
import posixpath
import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from unicodedata import normalize
from urllib.parse import unquote, unquote_to_bytes

BUFFERS = (".bin", ".glbin", ".glbuf", ".buf")
IMAGES: tuple[str, ...] = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".gif", ".tga", ".tif", ".tiff")
IMAGES += (".ktx", ".ktx2", ".basis", ".dds", ".avif", ".exr", ".hdr")  # for handlers to decode
MODELS = (".glb", ".gltf", ".vrm", ".vrma", ".lua", ".json")
_MAX_URI_LENGTH = 4096  # characters
# On Windows, a drive letter in any part would start the path afresh.
_ABSOLUTE = "^/|(^|/)[A-Za-z]:" if os.name == "nt" else "^/|^[A-Za-z]:/"
_CONTROLS_AND_SPACE = "".join(map(chr, range(33)))


def trimmed(uri: str) -> str:
    """Return a URI without the stray characters that the specification advises a reader to remove."""
    return uri.strip(_CONTROLS_AND_SPACE).replace("\t", "").replace("\n", "").replace("\r", "")


def is_relative(uri: str) -> bool:
    """Return whether a URI has neither a scheme, such as `data:`, nor a leading slash."""
    return not re.match(r"/|[A-Za-z][A-Za-z0-9+.-]*:", trimmed(uri))


def data_of(uri: str) -> bytes | None:
    """Return the bytes of a data URI, or None for any other URI. Raise `ValueError` if it is malformed."""
    if (uri := trimmed(uri))[:5].lower() != "data:":
        return None
    header, comma, payload = uri.partition(",")
    if not comma:
        raise ValueError("the data URI has no comma")
    try:
        data = unquote_to_bytes(payload)
        return base64.b64decode(data + b"==") if header.lower().endswith(";base64") else data
    except ValueError:
        raise ValueError("the data URI is not valid base64") from None


def path_of(uri: str, folder: Path | None, root: Path | None, suffixes: Collection[str]) -> Path:
    """Resolve a relative URI to a path, which may not exist. Raise `ValueError` if it may not be read."""
    if not uri or len(uri) > _MAX_URI_LENGTH or not re.fullmatch("[^\0\ud800-\udfff]*", uri + unquote(uri)):
        raise ValueError(f"{uri[:60]!r} is not the name of a file")
    # Exporters are meant to percent-encode, but many write the file's name as it is.
    spellings = unquote(uri), uri, unquote(trimmed(uri)), unquote(re.split("[?#]", trimmed(uri))[0])
    names = [name.replace("\\", "/") for name in spellings]
    names += map(posixpath.normpath, names.copy())  # A URI's `..` needs no folder to come back from.
    if not is_relative(uri) or any(re.search(_ABSOLUTE, name) for name in names):
        raise ValueError(f"{uri!r} is a URL or an absolute path; only relative paths are read")
    if folder is None:
        raise ValueError(
            f"{uri!r} is a separate file, which bytes cannot lead to: load the model by its path"
        )
    allowed = [name for name in map(PurePosixPath, names) if _is_allowed(name, suffixes)]
    if not allowed:
        raise ValueError(f"{uri!r} is not read, since its name does not end in one of {' '.join(suffixes)}")
    paths = [_find_ignoring_case(folder, name) for name in dict.fromkeys(allowed)]
    path = next(filter(os.path.isfile, paths), paths[0])
    if not is_within(path, root):
        raise ValueError(f"{uri!r} leads out of {root}, which the model is confined to")
    return path


def is_within(path: Path, root: Path | None) -> bool:
    """Return whether `path` is inside `root` after following links. With no root, every path is."""
    return root is None or Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))


def _is_allowed(name: PurePosixPath, suffixes: Collection[str]) -> bool:
    """Return whether a name has an allowed suffix, or is a bare name (often a hash) beside the model."""
    if name.suffix:
        return name.suffix.lower() in suffixes
    return len(name.parts) == 1 and not name.name.startswith(".")


def _find_ignoring_case(folder: Path, name: PurePosixPath) -> Path:
    """Find a file ignoring case and Unicode normalization, as Windows and macOS authors expect."""
    if os.path.exists(path := folder / name):
        return path
    for part in name.parts:
        if not os.path.exists(folder / part):
            try:
                part = min(other for other in os.listdir(folder) if _folded(other) == _folded(part))
            except (OSError, ValueError):
                return path
        folder /= part
    return folder


def _folded(name: str) -> str:
    return normalize("NFC", name).casefold()
