"""`world.environment`: the sky, ambient light, default sun, fog, shadows and exposure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ecs_gltf.asset.model.panorama import Panorama
from ecs_gltf.scene.checked_fields import Checked, checked, not_negative, optional, positive
from ecs_gltf.scene.values import Color, as_color, as_number, as_vector

MAX_SHADOWED_LAMPS = 32


def _direction(value: Any, what: str) -> tuple[float, ...]:
    if not any(numbers := as_vector(value, 3, what)):
        raise ValueError(f"{what} cannot be (0, 0, 0)")
    return tuple(numbers)


def _panorama(value: Any, what: str) -> Panorama:
    if not isinstance(value, Panorama):
        raise TypeError(f"{what} must be a Panorama, from load_panorama(path), not {value!r}")
    return value


def _lamp_count(value: Any, what: str) -> int:
    if not isinstance(value, int) or not 0 <= value <= MAX_SHADOWED_LAMPS:
        raise ValueError(f"{what} must be a whole number from 0 to {MAX_SHADOWED_LAMPS}, not {value!r}")
    return value


@dataclass(slots=True, kw_only=True)
class Environment(Checked):
    """A world's sky and global lighting settings.

    Colours are linear, and 1 is the screen's white. Every field can be set at any time.
    """

    sky: Color = checked(as_color, (0.26, 0.43, 0.76))
    """The sky's colour straight up."""
    horizon: Color = checked(as_color, (0.8, 0.8, 0.8))
    ground: Color = checked(as_color, (0.25, 0.23, 0.2))
    """The sky's colour straight down."""
    panorama: Panorama | None = checked(optional(_panorama), None)
    """A picture that takes the place of those three colours, and of the default sun."""
    panorama_yaw: float = checked(as_number, 0)
    """Its turn about the vertical, in radians."""
    ambient: float = checked(not_negative, 0.7)
    """The strength of the ambient light from the sky."""
    background: Color | None = checked(optional(as_color), None)
    """A flat colour to show in place of the sky."""
    fog: float | None = checked(optional(positive), None)
    """The distance in metres at which fog has blended a surface 95% into the background."""
    sun_direction: Sequence[float] = checked(_direction, (-0.45, 0.75, 0.6))
    """The world-space direction to the default sun, which shines if there is no directional `Light`."""
    sun_color: Color = checked(as_color, (1.0, 0.95, 0.86))
    """The default sun's colour. Black switches that sun off."""
    shadows: bool = True
    shadowed_lamps: int = checked(_lamp_count, 8)
    """How many lamps cast shadows at once: those that matter most on screen."""
    shadow_distance: float | None = checked(optional(positive), None)
    """How far from the camera the sun's shadows reach, in metres. A shorter distance gives sharper shadows.

    By default they cover a depth of 100 m, or 1,000 times the camera's `near` if that is more.
    """
    exposure: float | None = checked(optional(positive), None)
    """The factor on every `Light` intensity. With None, it is chosen from the first visible lights."""
    bloom: float = checked(not_negative, 0.2)
    """The share of any light well beyond white that spreads as a glow."""
    tone_mapping: bool = True
    """Whether highlights roll off towards white instead of clipping."""
