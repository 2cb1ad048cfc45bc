"""Measures and decodes the images of textures. Pillow is imported only if there is one."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from ecs_gltf.asset.model import ktx2, png
from ecs_gltf.asset.model.material import TextureSource

if TYPE_CHECKING:
    from PIL.Image import Image

# A model may be untrusted, and some of Pillow's other formats run external programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TGA")


def decode(source: TextureSource) -> "Image":
    """Decode a texture's image to RGBA, top row first. Raise `ValueError` with the cause on failure."""
    from PIL import Image, UnidentifiedImageError

    if source.pixels is not None:
        return Image.fromarray(source.pixels).convert("RGBA")
    if source.data is None and source.path is None:
        raise ValueError("it has neither a path nor data")
    try:
        if _start_of(source, len(ktx2.SIGNATURE)) == ktx2.SIGNATURE:
            return Image.fromarray(ktx2.decode(_start_of(source, -1)))
        with _open_image(source, header_only=False) as (image, color_key):
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = image.convert("RGBA")
            if color_key:
                image.putalpha(Image.fromarray((np.asarray(image)[..., :3] != color_key).any(axis=2)))
            return image
    except UnidentifiedImageError:
        raise ValueError(f"it is not an image of a known kind ({', '.join(_FORMATS)}, KTX2)") from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise ValueError(f"it cannot be read ({error})") from None


def pixel_count(source: TextureSource) -> int:
    """Return an image's pixel count from its header, or 0 if it is unreadable and so never decoded."""
    if source.pixels is not None:
        return int(source.pixels.shape[0] * source.pixels.shape[1])
    if source.is_empty:
        return 0
    from PIL import Image

    try:
        if (header := _start_of(source, ktx2.HEADER_BYTES)).startswith(ktx2.SIGNATURE):
            return ktx2.pixel_count(header)
        with _open_image(source, header_only=True) as (image, _):
            return image.width * image.height
    except Image.DecompressionBombError as error:  # Pillow's own limit: only its message has the size.
        return int(str(error).partition("(")[2].split()[0])
    except Exception:
        return 0


def _open_file(source: TextureSource) -> BinaryIO:
    return source.path.open("rb") if source.path and source.data is None else io.BytesIO(source.data or b"")


def _start_of(source: TextureSource, size: int) -> bytes:
    with _open_file(source) as file:
        return file.read(size)


@contextmanager
def _open_image(source: TextureSource, *, header_only: bool) -> Iterator[tuple["Image", list[int] | None]]:
    """Open an encoded image, and yield it with its transparent colour key, if any."""
    from PIL import Image

    with _open_file(source) as file:
        stripped, color_key = png.stripped(file, header_only=header_only)
        with warnings.catch_warnings(action="ignore"), Image.open(stripped, formats=_FORMATS) as image:
            yield image, color_key
