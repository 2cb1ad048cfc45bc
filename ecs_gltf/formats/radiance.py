"""Reads panoramas from Radiance `.hdr` files."""

import os
import re
from pathlib import Path

import numpy as np

from ecs_gltf.arrays import Array, Floats
from ecs_gltf.asset.model.panorama import MAX_WIDTH, Panorama
from ecs_gltf.asset.report import IssueLog
from ecs_gltf.formats.limits import Budget, Limits
from ecs_gltf.kernels.codecs.radiance import decode_scanlines

_HEADER = re.compile(rb"#\?(.*?)\n\r?\n([-+])Y +(\d{1,9}) +([-+])X +(\d{1,9}) *\r?\n", re.S)
_LONGEST_HEADER = 1 << 16
_MOST_PIXELS_IN_A_BYTE = 16  # Runs take two bytes for 127 of each of four channels.


def load_panorama(path: str | os.PathLike[str], *, limits: Limits | None = None) -> Panorama:
    """Read an equirectangular `.hdr` picture for `world.environment.panorama`, or raise `AssetError`."""
    path = Path(path)
    log = IssueLog(str(path))
    budget = Budget(limits or Limits())
    try:
        if not path.is_file():
            log.reject("unreadable", "", "there is no such file")
        budget.check("file_size", path.stat().st_size, "it has {} bytes", "", log)
        data = path.read_bytes()
    except OSError as error:
        log.reject("unreadable", "", f"it cannot be read: {error.strerror}")
    header = _HEADER.match(data, 0, _LONGEST_HEADER)
    if not header or b"xyze" in header[1].lower() or not int(header[3]) * int(header[5]):
        log.reject("bad-image", "", "it is not a Radiance .hdr picture in RGB, stored row by row")
    height, width = int(header[3]), int(header[5])
    budget.check("image_pixels", width * height, "it has {} pixels", "", log)
    stream = np.frombuffer(data, np.uint8, offset=header.end())
    encoded = np.empty((min(height, len(stream) * _MOST_PIXELS_IN_A_BYTE // width), 4 * width), np.uint8)
    if (rows := decode_scanlines(stream, encoded)) < height:
        log.reject("bad-image", "", f"it is cut short or damaged in row {rows + 1:,} of {height:,}")
    pixels = _shrunk(encoded.reshape(height, width, 4))
    return Panorama(
        pixels[:: 1 if header[2] == b"-" else -1, :: 1 if header[4] == b"+" else -1], name=path.name
    )


def _shrunk(encoded: Array) -> Floats:
    """Return RGBE bytes as floats, averaged down a band at a time so that a huge picture is never whole."""
    height, width, _ = encoded.shape
    across = -(-width // MAX_WIDTH)
    down = -(-height // MAX_WIDTH) if height > width else min(across, height)
    rows = []
    for band in np.split(encoded[: height - height % down, : width - width % across], height // down):
        exponents = np.minimum(band[..., 3:].astype(np.int32), 200) - 136  # Brighter ones would overflow.
        light = np.ldexp(band[..., :3] + np.float32(0.5), exponents) * (band[..., 3:] > 0)
        rows.append(light.reshape(down, -1, across, 3).mean(axis=(0, 2)))
    return np.array(rows)
