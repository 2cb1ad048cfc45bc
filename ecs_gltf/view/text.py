"""The `Text` component."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike, fspath
from typing import Literal, get_args

from ecs_gltf.scene.checked_fields import Checked, checked, one_of, optional, positive, vector
from ecs_gltf.scene.values import Color, as_color

Anchor = Literal[
    "top_left", "top", "top_right", "left", "center", "right", "bottom_left", "bottom", "bottom_right"
]


@dataclass(slots=True, eq=False)
class Text(Checked):
    """Screen-space text, drawn over everything else. Every field can be set at any time."""

    text: str = checked(lambda value, _: str(value), "")
    _: KW_ONLY
    anchor: Anchor = checked(one_of(get_args(Anchor)), "top_left")
    """The corner, edge or middle of the screen that the text is aligned to, with a small margin."""
    offset: Sequence[float] = checked(vector(2), (0, 0))
    """The offset from the anchor, in pixels to the right and down."""
    size: float = checked(positive, 18)
    """The font size, in pixels."""
    color: Color = checked(as_color, (1, 1, 1))
    background: Color | None = checked(optional(as_color), None)
    """The colour of a panel behind the text. With None, the letters have a dark outline."""
    font: str | PathLike[str] | None = checked(optional(lambda value, _: fspath(value)), None)
    """The path of a TrueType or OpenType file."""
