"""Resolves the URIs of buffers and images. Nothing is fetched, and no absolute path is read."""

import base64
import re
from pathlib import Path
from urllib.parse import unquote, unquote_to_bytes


def resolve_uri(uri: str, folder: Path | None) -> bytes | Path:
    """The bytes of a data URI, or the file that a relative URI names. Raises ValueError."""
    if uri[:5].lower() == "data:":
        header, comma, payload = uri.partition(",")
        if not comma:
            raise ValueError("the data URI has no comma")
        data = unquote_to_bytes(payload)
        try:
            return base64.b64decode(data + b"==") if header.lower().endswith(";base64") else data
        except ValueError:
            raise ValueError("the data URI is not valid base64") from None

    # Exporters are meant to percent-encode, but many write the file's name as it is.
    names = [name.replace("\\", "/") for name in (unquote(uri), uri)]
    if any(re.match(r"/|[A-Za-z][A-Za-z0-9+.-]*:", name) for name in names):
        raise ValueError(f"{uri!r} is a URL or an absolute path; only relative paths are read")
    if folder is None:
        raise ValueError(
            f"{uri!r} is a separate file, which bytes cannot lead to: load the model by its path"
        )
    for name in names:
        try:
            if (folder / name).is_file():
                return folder / name
        except OSError as error:
            raise ValueError(f"{uri!r} cannot be read: {error.strerror}") from None
    raise ValueError(f"there is no file {names[0]!r} beside the model")
