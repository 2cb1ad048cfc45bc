"""Measures and decodes the images of textures. Pillow is imported only if there is one."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from ecs_gltf.asset.model import png
from ecs_gltf.asset.model.material import TextureSource

if TYPE_CHECKING:
    from PIL.Image import Image

# Not all that Pillow knows: a model may be a stranger's, and some formats run other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TGA")


def decode(source: TextureSource) -> "Image":
    """RGBA, with the top row first. Raises `ValueError` with the cause."""
    from PIL import Image, UnidentifiedImageError

    if source.pixels is not None:
        return Image.fromarray(source.pixels).convert("RGBA")
    if source.data is None and source.path is None:
        raise ValueError("it has neither a path nor data")
    try:
        with _opened(source, header_only=False) as (image, clear):
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
                image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
            image = image.convert("RGBA")
            if clear:
                image.putalpha(Image.fromarray((np.asarray(image)[..., :3] != clear).any(axis=2)))
            return image
    except UnidentifiedImageError:
        raise ValueError(f"it is not an image of a known kind ({', '.join(_FORMATS)})") from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise ValueError(f"it cannot be read ({error})") from None


def pixel_count(source: TextureSource) -> int:
    """From its header alone; 0 if that cannot be read, since it will then never be decoded."""
    if source.pixels is not None:
        return int(source.pixels.shape[0] * source.pixels.shape[1])
    if source.is_empty:
        return 0
    from PIL import Image

    try:
        with _opened(source, header_only=True) as (image, _):
            return image.width * image.height
    except Image.DecompressionBombError as error:  # Pillow's own limit: only its message has the size.
        return int(str(error).partition("(")[2].split()[0])
    except Exception:
        return 0


@contextmanager
def _opened(source: TextureSource, *, header_only: bool) -> Iterator[tuple["Image", list[int] | None]]:
    """With the colour that is transparent in it, if any."""
    from PIL import Image

    with (
        source.path.open("rb")
        if source.path and source.data is None
        else io.BytesIO(source.data or b"") as file
    ):
        plain, clear = png.stripped(file, header_only=header_only)
        with warnings.catch_warnings(action="ignore"), Image.open(plain, formats=_FORMATS) as image:
            yield image, clear
