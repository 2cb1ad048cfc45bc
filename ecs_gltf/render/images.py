"""Decodes the images of textures."""

import io
import warnings

import numpy as np
from PIL import Image, UnidentifiedImageError

from ecs_gltf.asset.material import TextureSource

# Not all that Pillow knows: a model may be a stranger's, and some formats run other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TGA")


def decode(source: TextureSource) -> Image.Image:
    """RGBA, with the top row first. Raises `ValueError` with the cause."""
    if source.data is None and source.path is None:
        raise ValueError("it has neither a path nor data")
    try:
        data = source.path.read_bytes() if source.path and source.data is None else source.data or b""
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=_FORMATS) as image,
        ):
            if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
                return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGBA")
            return image.convert("RGBA")
    except UnidentifiedImageError:
        raise ValueError(f"it is not an image of a known kind ({', '.join(_FORMATS)})") from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise ValueError(f"it cannot be read ({error})") from None
