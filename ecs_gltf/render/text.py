"""Lays out a `Text` as quads of an atlas, into which Pillow draws each character once."""

import math
import os
import re
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple
from unicodedata import bidirectional

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ecs_gltf.arrays import Floats
from ecs_gltf.errors import GraphicsError
from ecs_gltf.scene.values import Color
from ecs_gltf.view.text import Text

_ATLAS_SIDE = 512
_LARGEST_ATLAS = 4096
# Latin, Greek, Cyrillic, symbols and CJK can be set letter by letter. Other words are shaped as a whole.
_UNJOINED = r"\0-\u02ff\u0370-\u0482\u048a-\u058f\u1e00-\u1fff\u2010-\u20cf\u2100-\u2bff\u3000-\ud7a3"
_PIECES = re.compile(rf".[^{_UNJOINED}]*", re.S)
_LETTERS = re.compile(rf"[{_UNJOINED}]*")
_MARGIN = 12  # pixels from the screen's edge
_MAX_FONT_SIZE = 1024
_MAX_LINE_LENGTH = 1000  # characters in a line, which is more than a screen holds
_LINE_HEIGHT = 1.35  # as a multiple of the font size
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


class Piece(NamedTuple):
    """A character, or a stretch of text that must be shaped as a whole, and its picture in the atlas."""

    advance: float
    box: tuple[int, int, int, int]  # the left and the top from its pen; its width and its height
    corner: tuple[int, int]  # in the atlas


class Typeface(NamedTuple):
    """All that a piece's picture depends on."""

    font: str | None
    size: int
    outline: int
    is_ascii: bool


class Atlas:
    """The pictures of pieces of text, on shelves. Its two channels are the letters, and their outlines."""

    def __init__(self, max_side: int) -> None:
        self._max_side = max_side
        self._start(min(_ATLAS_SIDE, max_side))

    def _start(self, side: int) -> None:
        self.pixels = np.zeros((side, side, 2), np.uint8)
        self.changed = slice(0, side)  # the rows that the GPU does not have
        self.pieces = defaultdict[Typeface, dict[str, Piece]](dict)
        self.kernings = defaultdict[Typeface, dict[str, float]](dict)
        self.run_of = lru_cache(256)(partial(_run_of, self))
        self.is_full = False
        self._x = self._y = self._shelf = 0

    def make_room(self) -> None:
        """Start again, with more room if that can be had."""
        self._start(min(2 * len(self.pixels), self._max_side, _LARGEST_ATLAS))

    def add(self, face: Typeface, text: str) -> Piece:
        """Draw a piece. If there is no room it gets no picture, and `is_full` is set."""
        font = _font(face.font, face.size, face.is_ascii)
        left, top, right, bottom = map(int, font.getbbox(text, anchor="lm", stroke_width=face.outline))
        side = len(self.pixels)
        width, height = min(right - left, side), bottom - top
        if self._x + width > side:
            self._x, self._y, self._shelf = 0, self._y + self._shelf, 0
        if self._y + height > side or width < right - left:
            self.is_full = True
            left = right - width  # Only a line from right to left is so long, and this is its start.
            height *= self._y + height <= side
        place = self.pixels[self._y : self._y + height, self._x : self._x + width]
        for channel, stroke in enumerate((0, face.outline) if place.size else ()):
            picture = Image.new("L", (width, height))
            ImageDraw.Draw(picture).text((-left, -top), text, 255, font, "lm", stroke_width=stroke)
            place[..., channel] = np.asarray(picture)
        piece = Piece(font.getlength(text), (left, top, width, height), (self._x, self._y))
        self.pieces[face][text] = piece
        self.changed = slice(min(self.changed.start, self._y), max(self.changed.stop, self._y + height))
        self._x += width
        self._shelf = max(self._shelf, height)
        return piece


class Layout(NamedTuple):
    """A text's size in pixels, and its quads: left, top, width, height, and the corner in the atlas."""

    size: tuple[int, int]
    quads: Floats


def lay_out(style: Style, atlas: Atlas) -> Layout:
    """Lay a text out, with a second column after the first tab of each line."""
    outline = 0 if style.background else max(round(style.size / 16), 1)
    face = Typeface(style.font, style.size, outline, style.text.isascii())
    rows = [[atlas.run_of(cell, face) for cell in line.split("\t", 1)] for line in style.text.splitlines()]
    tab_stop = max((row[0][0] + style.size for row in rows if len(row) > 1), default=0)
    widths = [(len(row) - 1) * tab_stop + row[-1][0] for row in rows]
    widest = max(widths)
    line_height = round(_LINE_HEIGHT * style.size)
    pad = style.size // 2 if style.background else 0
    quads: list[int] = []
    for number, (row, width) in enumerate(zip(rows, widths, strict=True)):
        indent = 0 if tab_stop else (widest - width) * style.align // 2
        middle = pad + outline + line_height * number + line_height // 2
        for left, (_, run) in zip((indent, tab_stop), row, strict=False):
            for x, y, w, h, u, v in run:
                quads += (x + pad + left, y + middle, w, h, u, v)
    return Layout(
        (widest + 2 * pad, line_height * len(rows) + 2 * (outline + pad)),
        np.array(quads, np.float32).reshape(-1, 6),
    )


def _run_of(atlas: Atlas, text: str, face: Typeface) -> tuple[int, list[tuple[int, ...]]]:
    """Return the width and the quads of text with no line ends."""
    text = text.replace("\t", "  ")[:_MAX_LINE_LENGTH]
    known = atlas.pieces[face]
    kernings = atlas.kernings[face]
    pen = face.outline + 1.0
    previous = ""
    quads: list[tuple[int, ...]] = []
    for part in text if face.is_ascii else _pieces_of(text):
        advance, (left, top, width, height), corner = known.get(part) or atlas.add(face, part)
        if (pair := previous[-1:] + part[0]) not in kernings:
            kernings[pair] = _kerning(face, pair)
        pen += kernings[pair]
        quads.append((round(pen) + left, top, width, height, *corner))
        pen += advance
        previous = part
    return math.ceil(pen) + face.outline + 1, quads


def _pieces_of(text: str) -> list[str]:
    """Split a line into pieces, unless some of it runs from right to left, which may reorder it all."""
    return [text] if {"R", "AL"} & set(map(bidirectional, text)) else _PIECES.findall(text)


def _kerning(face: Typeface, pair: str) -> float:
    font = _font(face.font, face.size, face.is_ascii)
    return float(font.getlength(pair) - sum(map(font.getlength, pair))) if _LETTERS.fullmatch(pair) else 0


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


@lru_cache(maxsize=256)
def srgb_of(color: Color | None) -> tuple[float, ...]:
    """Return a linear colour as sRGB, with its alpha."""
    *rgb, alpha = (min(channel, 1) for channel in color or (0, 0, 0, 0))
    encoded = (
        12.92 * channel if channel < 0.0031308 else 1.055 * channel ** (1 / 2.4) - 0.055 for channel in rgb
    )
    return (*encoded, alpha)
