"""Rasterisation of `Text` with Pillow, whose bundled font gives the same result on any machine."""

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
_MAX_FONT_SIZE = 1024
_MAX_LINE_LENGTH = 1000  # characters in a line, which is more than a screen holds
_LINE_HEIGHT = 1.35  # as a multiple of the font size
_OUTLINE_OPACITY = 0.6
# Pillow's own font has little beyond ASCII. One of these is on nearly every system.
_FALLBACK_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "segoeui.ttf", "NotoSans-Regular.ttf")


class Style(NamedTuple):
    """Everything that a text's image depends on, which makes it the image's cache key."""

    text: str
    size: int
    align: int  # 0 for left, 1 for centre, 2 for right
    color: Color
    background: Color | None
    font: str | None


def style_of(text: Text, scale: float) -> Style:
    """Return the style of a `Text`, at `scale` framebuffer pixels per window pixel."""
    size = min(max(round(text.size * scale), 1), _MAX_FONT_SIZE)
    font = text.font or None
    return Style(text.text, size, _alignment(text)[0], text.color, text.background, font and os.fspath(font))


def corner_of(text: Text, size: tuple[int, int], screen: tuple[int, int], scale: float) -> tuple[int, int]:
    """Return the screen pixel for the top left corner of a text's image, which is `size` pixels large."""
    left, top = (
        round((screen_length - length) * side / 2 + (_MARGIN * (1 - side) + offset) * scale)
        for screen_length, length, side, offset in zip(
            screen, size, _alignment(text), text.offset, strict=True
        )
    )
    return left, top


def _alignment(text: Text) -> tuple[int, int]:
    """Return a text's horizontal and vertical alignment: 0 for start, 1 for middle and 2 for end."""
    anchor = text.anchor
    return 1 - ("left" in anchor) + ("right" in anchor), 1 - ("top" in anchor) + ("bottom" in anchor)


def rasterize_text(style: Style, max_side: int) -> Image.Image:
    """Draw text into an RGBA image of at most `max_side` pixels a side. A tab starts a second column."""
    rows = [
        [_rasterize_run(cell, style._replace(text="")) for cell in line.split("\t", 1)]
        for line in style.text.splitlines()
    ]
    tab_stop = max((row[0].width + style.size for row in rows if len(row) > 1), default=0)
    widths = [(len(row) - 1) * tab_stop + row[-1].width for row in rows]
    line_height = round(_LINE_HEIGHT * style.size)
    pad = style.size // 2 if style.background else 0
    size = (max(widths) + 2 * pad, line_height * (len(rows) - 1) + rows[0][0].height + 2 * pad)
    image = Image.new("RGBA", (min(size[0], max_side), min(size[1], max_side)), _srgb_bytes(style.background))
    for number, (row, width) in enumerate(zip(rows, widths, strict=True)):
        indent = 0 if tab_stop else (max(widths) - width) * style.align // 2
        for left, run in zip((indent, tab_stop), row, strict=False):
            image.alpha_composite(run, (pad + left, pad + line_height * number))
    return image


@lru_cache(maxsize=256)
def _rasterize_run(text: str, style: Style) -> Image.Image:
    """Draw one line of one column. Lines are cached, since glyphs are slow to draw and few lines change."""
    text = text.replace("\t", "  ")[:_MAX_LINE_LENGTH]
    font = _font(style.font, style.size, text.isascii())
    outline = 0 if style.background else max(round(style.size / 16), 1)
    size = math.ceil(font.getlength(text)) + 2 * outline + 2, round(_LINE_HEIGHT * style.size) + 2 * outline
    image = Image.new("RGBA", size)
    ink = _srgb_bytes(style.color)
    strokes = [(ink, 0)]
    if outline:
        strokes.insert(0, ((0, 0, 0, round(_OUTLINE_OPACITY * ink[3])), outline))
    # Coverage first, then colour: drawing colour onto transparent pixels would darken its edges.
    for color, stroke in strokes:
        coverage = Image.new("L", size)
        layer = Image.new("RGBA", size, color)
        ImageDraw.Draw(coverage).text(
            (outline + 1, size[1] // 2), text, color[3], font, "lm", stroke_width=stroke
        )
        layer.putalpha(coverage)
        image.alpha_composite(layer)
    return image


@lru_cache(maxsize=32)
def _font(path: str | None, size: int, is_ascii: bool) -> Any:
    """Load the font at `path`, or else Pillow's own for ASCII text and a system font for other text."""
    if path:
        try:
            return ImageFont.truetype(path, size)
        except OSError as error:
            raise GraphicsError(f"the font of a Text, {path}, cannot be read: {error}") from None
    for name in () if is_ascii else _FALLBACK_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def _srgb_bytes(color: Color | None) -> tuple[int, ...]:
    """Convert a linear RGBA colour to sRGB bytes. None is transparent."""
    *rgb, alpha = (min(channel, 1) for channel in color or (0, 0, 0, 0))
    encoded = (
        12.92 * channel if channel < 0.0031308 else 1.055 * channel ** (1 / 2.4) - 0.055 for channel in rgb
    )
    return tuple(round(255 * channel) for channel in (*encoded, alpha))
