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
    """Words on the screen, over everything else. Every field can be set at any time."""

    text: str = checked(lambda value, _: str(value), "")
    _: KW_ONLY
    anchor: Anchor = checked(one_of(get_args(Anchor)), "top_left")
    """The corner, edge or middle of the screen that it keeps to, a little way in."""
    offset: Sequence[float] = checked(vector(2), (0, 0))
    """Pixels to the right and down from there."""
    size: float = checked(positive, 18)
    """The height of its letters, in pixels."""
    color: Color = checked(as_color, (1, 1, 1))
    background: Color | None = checked(optional(as_color), None)
    """A panel behind it. With none, the letters have a dark edge."""
    font: str | PathLike[str] | None = checked(optional(lambda value, _: fspath(value)), None)
    """A TrueType or OpenType file."""
