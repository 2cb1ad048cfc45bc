"""Makes a picture of a `Text`. Pillow carries a font, so the result is the same on any machine."""

import math
import os
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont

from ecs_gltf.errors import GraphicsError
from ecs_gltf.scene.values import Color
from ecs_gltf.view.text import Text

_MARGIN = 12  # pixels from the screen's edge
_LARGEST = 1024
_LONGEST = 1000  # characters in a line, which is more than a screen holds
# the distance between lines, in sizes; the opacity of the dark edge
_LINE = 1.35
_EDGE = 0.6
# Pillow's own font has little beyond ASCII. One of these is on nearly every system.
_WIDER_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "segoeui.ttf", "NotoSans-Regular.ttf")


class Style(NamedTuple):
    """All that the picture depends on."""

    text: str
    size: int
    align: int  # 0 for left, 1 for centre, 2 for right
    color: Color
    background: Color | None
    font: str | None


def style_of(text: Text, scale: float) -> Style:
    size = min(max(round(text.size * scale), 1), _LARGEST)
    font = text.font or None
    return Style(text.text, size, _sides(text)[0], text.color, text.background, font and os.fspath(font))


def corner_of(text: Text, size: tuple[int, int], screen: tuple[int, int], scale: float) -> tuple[int, int]:
    """The pixel at the top left of its picture."""
    left, top = (
        round((room - own) * side / 2 + (_MARGIN * (1 - side) + offset) * scale)
        for room, own, side, offset in zip(screen, size, _sides(text), text.offset, strict=True)
    )
    return left, top


def _sides(text: Text) -> tuple[int, int]:
    """0, 1 or 2 for the start, middle or end, across and down."""
    anchor = text.anchor
    return 1 - ("left" in anchor) + ("right" in anchor), 1 - ("top" in anchor) + ("bottom" in anchor)


def rasterize_text(style: Style, max_side: int) -> Image.Image:
    """A tab starts a second column."""
    rows = [
        [_run(cell, style._replace(text="")) for cell in line.split("\t", 1)]
        for line in style.text.splitlines()
    ]
    stop = max((row[0].width + style.size for row in rows if len(row) > 1), default=0)
    widths = [(len(row) - 1) * stop + row[-1].width for row in rows]
    pitch = round(_LINE * style.size)
    pad = style.size // 2 if style.background else 0
    size = max(widths) + 2 * pad, pitch * (len(rows) - 1) + rows[0][0].height + 2 * pad
    image = Image.new("RGBA", (min(size[0], max_side), min(size[1], max_side)), _bytes(style.background))
    for number, (row, width) in enumerate(zip(rows, widths, strict=True)):
        slack = 0 if stop else (max(widths) - width) * style.align // 2
        for at, run in zip((slack, stop), row, strict=False):
            image.alpha_composite(run, (pad + at, pad + pitch * number))
    return image


@lru_cache(maxsize=256)
def _run(words: str, style: Style) -> Image.Image:
    """One line of one column. Glyphs are slow to draw, and most lines outlast a change to their text."""
    words = words.replace("\t", "  ")[:_LONGEST]
    font = _font(style.font, style.size, words.isascii())
    edge = 0 if style.background else max(round(style.size / 16), 1)
    size = math.ceil(font.getlength(words)) + 2 * edge + 2, round(_LINE * style.size) + 2 * edge
    image = Image.new("RGBA", size)
    ink = _bytes(style.color)
    # Coverage first, then colour: drawing colour onto transparent pixels would darken its edges.
    for color, stroke in [*([((0, 0, 0, round(_EDGE * ink[3])), edge)] if edge else []), (ink, 0)]:
        coverage = Image.new("L", size)
        layer = Image.new("RGBA", size, color)
        ImageDraw.Draw(coverage).text(
            (edge + 1, size[1] // 2), words, color[3], font, "lm", stroke_width=stroke
        )
        layer.putalpha(coverage)
        image.alpha_composite(layer)
    return image


@lru_cache(maxsize=32)
def _font(path: str | None, size: int, plain: bool) -> Any:
    if path:
        try:
            return ImageFont.truetype(path, size)
        except OSError as error:
            raise GraphicsError(f"the font of a Text, {path}, cannot be read: {error}") from None
    for name in () if plain else _WIDER_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def _bytes(color: Color | None) -> tuple[int, ...]:
    """sRGB, from linear."""
    *light, alpha = (min(part, 1) for part in color or (0, 0, 0, 0))
    encoded = (12.92 * part if part < 0.0031308 else 1.055 * part ** (1 / 2.4) - 0.055 for part in light)
    return tuple(round(255 * part) for part in (*encoded, alpha))
