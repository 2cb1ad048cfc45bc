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
_EDGE = (0, 0, 0, 150)
# Pillow's own font has little beyond ASCII. One of these is on nearly every system.
_WIDER_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "segoeui.ttf", "NotoSans-Regular.ttf")


class Style(NamedTuple):
    """All that the picture depends on."""

    text: str
    size: int
    align: str
    color: Color
    background: Color | None
    font: str | None


def style_of(text: Text, scale: float) -> Style:
    align = ("left", "center", "right")[_sides(text)[0]]
    size, font = min(max(round(text.size * scale), 1), _LARGEST), text.font and os.fspath(text.font)
    return Style(text.text, size, align, text.color, text.background, font or None)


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


def letter(style: Style, max_side: int) -> Image.Image:
    """A tab starts a second column."""
    font = _font(style.font, style.size, style.text.isascii())
    rows = [line.split("\t") for line in style.text.splitlines()]
    gap, pitch = style.size, round(1.35 * style.size)
    stop = max((font.getlength(row[0]) + gap for row in rows if len(row) > 1), default=0)
    cells = [[(0, row[0]), (stop, "  ".join(row[1:]))][: len(row)] for row in rows]
    widths = [row[-1][0] + font.getlength(row[-1][1]) for row in cells]
    edge = 0 if style.background else max(round(style.size / 16), 1)
    pad = edge + (style.size // 2 if style.background else 1)
    size = math.ceil(max(widths)) + 2 * pad, pitch * len(rows) + 2 * pad

    # Coverage first, then colour: drawing colour onto transparent pixels would darken its edges.
    image = Image.new("RGBA", (min(size[0], max_side), min(size[1], max_side)), _bytes(style.background))
    for color, stroke in ([(_EDGE, edge)] if edge else []) + [(_bytes(style.color), 0)]:
        coverage = Image.new("L", image.size)
        pen, alpha = (
            ImageDraw.Draw(coverage),
            color[3] * _bytes(style.color)[3] // 255 if stroke else color[3],
        )
        for number, (row, width) in enumerate(zip(cells, widths, strict=True)):
            slack = 0 if stop else (max(widths) - width) * ("left", "center", "right").index(style.align) / 2
            for at, words in row:
                place = pad + round(slack + at), pad + pitch * number + pitch // 2
                pen.text(place, words, alpha, font, "lm", stroke_width=stroke)
        layer = Image.new("RGBA", image.size, color)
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
