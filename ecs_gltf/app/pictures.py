"""Writes still and animated pictures."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ecs_gltf.arrays import Array
from ecs_gltf.files import write_atomically

STILL = (".png", ".jpg", ".jpeg", ".webp")
ANIMATED = (".gif", ".webp", ".png")


def save(path: Path, frames: Sequence[Array], seconds_each: float = 0) -> None:
    """Write RGB frames in the format of the path's suffix, as a looping animation if there are several.

    A failure leaves any old file intact.
    """
    images = [Image.fromarray(frame) for frame in frames]
    data = io.BytesIO()
    kind = Image.registered_extensions()[path.suffix.lower()]
    if kind == "GIF":  # One palette and no dither, so that what stands still is stored once.
        palette = _palette(frames[:: len(frames) // 8 + 1])
        images = [image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images]
    timing = {"save_all": True, "append_images": images[1:], "duration": round(1e3 * seconds_each), "loop": 0}
    images[0].save(data, kind, quality=90, **(timing if images[1:] else {}))
    write_atomically(path, data.getvalue())


def _palette(frames: Sequence[Array]) -> Image.Image:
    """Return a GIF palette, weighting colours by the square root of their area so that small things show."""
    packed, counts = np.unique(np.reshape(frames, (-1, 3)) @ (1 << 16, 1 << 8, 1), return_counts=True)
    colors = (packed[:, None] >> (16, 8, 0)).astype(np.uint8).repeat(np.sqrt(counts).astype(int), axis=0)
    return Image.fromarray(colors[None]).quantize(255, kmeans=4)
