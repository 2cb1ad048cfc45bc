"""KTX2 images with Basis Universal data, through the optional opengl-basisu."""

import struct
from importlib.util import find_spec

import numpy as np

from ecs_gltf.arrays import Array

SIGNATURE = b"\xabKTX 20\xbb\r\n\x1a\n"
HEADER_BYTES = 104  # with the entry of the largest level
ADVICE = "a KTX2 image needs a decoder: pip install opengl-basisu"


def is_supported() -> bool:
    return find_spec("opengl_basisu") is not None


def pixel_count(header: bytes) -> int:
    """Return the pixels of the largest level, or as many as its stated size unpacked could hold."""
    width, height = struct.unpack_from("<2I", header, 20)
    (unpacked,) = struct.unpack_from("<Q", header, 96)
    count: int = max(width * height, unpacked // 16)
    return count


def decode(data: bytes) -> Array:
    """Return the largest level as `(height, width, 4)` bytes."""
    if not is_supported():
        raise ValueError(ADVICE)
    import opengl_basisu

    image = opengl_basisu.open(data).transcode("rgba8")
    return np.asarray(image.data).view(np.uint8).reshape(image.height, image.width, 4)
