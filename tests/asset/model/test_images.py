"""PNG, as the glTF specification's section on images wants it read."""

import struct
import zlib

import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.asset.model.images import decode, pixel_count

GREY, RGB, PALETTE, GREY_ALPHA = 0, 2, 3, 4


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def two_pixels(kind, depth, row, before=b"", after=b""):
    header = chunk(b"IHDR", struct.pack(">IIBBxxx", 2, 1, depth, kind))
    pixels = chunk(b"IDAT", zlib.compress(bytes.fromhex(f"00{row}")))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + chunk(b"IEND", b"")


def rgba(data):
    return np.asarray(decode(eg.TextureSource(data=data)))[0].tolist()


@pytest.mark.parametrize(
    ("kind", "depth", "row", "key", "clear", "solid"),
    [
        (GREY, 1, "80", "0001", [255] * 3, [0] * 3),
        (GREY, 2, "60", "0001", [85] * 3, [170] * 3),
        (GREY, 4, "12", "0001", [17] * 3, [34] * 3),
        (GREY, 8, "0102", "0001", [1] * 3, [2] * 3),
        (GREY, 16, "1010 2020", "1010", [16] * 3, [32] * 3),
        (RGB, 8, "010203 010204", "0001 0002 0003", [1, 2, 3], [1, 2, 4]),
        (RGB, 16, "010002000300 000000000000", "0100 0200 0300", [1, 2, 3], [0, 0, 0]),
        (PALETTE, 2, "10", "00", [1, 2, 3], [4, 5, 6]),
    ],
)
def test_a_trns_chunk_gives_the_alpha(kind, depth, row, key, clear, solid):
    palette = chunk(b"PLTE", bytes(range(1, 7))) if kind == PALETTE else b""
    data = two_pixels(kind, depth, row, palette + chunk(b"tRNS", bytes.fromhex(key)))
    assert rgba(data) == [[*clear, 0], [*solid, 255]]


def test_grey_fills_all_three_channels():
    assert rgba(two_pixels(GREY_ALPHA, 16, "1010 2020 3030 4040")) == [[16, 16, 16, 32], [48, 48, 48, 64]]


@pytest.mark.parametrize(("kind", "place"), [(b"iCCP", "before"), (b"zTXt", "before"), (b"zTXt", "after")])
def test_profiles_and_text_are_ignored_however_large(tmp_path, kind, place):
    extra = chunk(kind, b"name\0\0" + zlib.compress(bytes(3_000_000)))
    (path := tmp_path / "a.png").write_bytes(two_pixels(GREY, 8, "0102", **{place: extra}))
    assert rgba(path.read_bytes()) == [[1, 1, 1, 255], [2, 2, 2, 255]]
    assert pixel_count(eg.TextureSource(path=path)) == 2  # What can be decoded must count against the limits.


def test_a_png_cut_short_is_refused():
    data = two_pixels(GREY, 8, "0102", chunk(b"tRNS", b"\0\1"))
    for length in range(data.index(b"IDAT") + 7):
        with pytest.raises(ValueError, match=r"cannot be read|not an image"):
            rgba(data[:length])
