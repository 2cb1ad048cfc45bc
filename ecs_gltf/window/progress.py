"""What a window shows while the kernels are compiled."""

from typing import Any

_SIZE = 420, 64
_INK = 220, 225, 235, 255


def draw_progress(window: Any, fraction: float) -> None:
    """Draw a line of text over a bar. Pillow draws them, since it has a font wherever it runs."""
    import pyglet
    from PIL import Image, ImageDraw, ImageFont

    width, height = _SIZE
    picture = Image.new("RGBA", _SIZE, "black")
    pen = ImageDraw.Draw(picture)
    text = f"Getting ready for the first run: {fraction:.0%}"
    pen.text((width / 2, 16), text, _INK, ImageFont.load_default(18), "mm")
    pen.rectangle((0, 44, width - 1, height - 1), outline=_INK)
    pen.rectangle((3, 47, 3 + (width - 7) * fraction, height - 4), _INK)
    image = pyglet.image.ImageData(width, height, "RGBA", picture.tobytes(), pitch=-4 * width)
    sprite = pyglet.sprite.Sprite(image, (window.width - width) // 2, (window.height - height) // 2)
    window.clear()
    sprite.draw()
    sprite.delete()
    image.get_texture().delete()
