"""Strips from a PNG the chunks that glTF ignores or Pillow gets wrong.

Pillow refuses an image with over a megabyte of profile or text, and finds the transparent colour of a `tRNS`
chunk only at some bit depths.
"""

import io
import struct
from typing import BinaryIO

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ESSENTIAL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_GREY = 0
_RGB = 2


def stripped(file: BinaryIO, *, header_only: bool) -> tuple[BinaryIO, list[int] | None]:
    """Return a PNG with only its essential chunks, and its `tRNS` colour key as 8-bit samples, if any.

    Other formats are returned unchanged. With `header_only`, the pixel data is left out.
    """
    if file.read(len(_SIGNATURE)) != _SIGNATURE:
        file.seek(0)
        return file, None
    kept = [_SIGNATURE]
    bit_depth = 8
    color_type = None
    color_key = None
    while len(head := file.read(8)) == 8:
        size, kind = struct.unpack(">I4s", head)
        if kind == b"IEND" or (kind == b"IDAT" and header_only):
            kept.append(head)
            break
        if kind not in _ESSENTIAL_CHUNKS:
            file.seek(size + 4, io.SEEK_CUR)
            continue
        body = file.read(size + 4)  # with its checksum
        if kind == b"IHDR":
            bit_depth, color_type = body[8:10]
        if kind == b"tRNS" and color_type in (_GREY, _RGB):
            samples = struct.unpack_from(">H" if color_type == _GREY else ">3H", body)
            color_key = [
                sample >> 8 if bit_depth == 16 else sample * 255 // (2**bit_depth - 1) for sample in samples
            ]
        else:
            kept += head, body
    return io.BytesIO(b"".join(kept)), color_key
