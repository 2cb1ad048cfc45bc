"""`world.environment`: the sky, and the light that needs no entity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ecs_gltf.scene.checked_fields import Checked, checked, not_negative, optional, positive
from ecs_gltf.scene.values import Color, as_color, as_vector


def _direction(value: Any, what: str) -> tuple[float, ...]:
    if not any(numbers := as_vector(value, 3, what)):
        raise ValueError(f"{what} cannot be (0, 0, 0)")
    return tuple(numbers)


@dataclass(slots=True, kw_only=True)
class Environment(Checked):
    """Colours are linear, and 1 is the screen's white. Every field can be set at any time."""

    sky: Color = checked(as_color, (0.26, 0.43, 0.76))
    """Straight up."""
    horizon: Color = checked(as_color, (0.8, 0.8, 0.8))
    ground: Color = checked(as_color, (0.25, 0.23, 0.2))
    """Straight down."""
    ambient: float = checked(not_negative, 0.7)
    """How strongly those three light the scene."""
    background: Color | None = checked(optional(as_color), None)
    """A flat colour to show in place of the sky."""
    fog: float | None = checked(optional(positive), None)
    """The distance at which things are 95% lost in the background."""
    sun_direction: Sequence[float] = checked(_direction, (-0.45, 0.75, 0.6))
    """Towards the default sun, which shines while there is no directional `Light`."""
    sun_color: Color = checked(as_color, (1.0, 0.95, 0.86))
    """Of the default sun. Black switches it off."""
    shadows: bool = True
    shadow_distance: float | None = checked(optional(positive), None)
    """From the camera. Nearer is sharper. By default 100 m, or 1,000 times the camera's `near`."""
    exposure: float | None = checked(optional(positive), None)
    """What `Light` intensities are multiplied by. By default, what makes the first sun daylight."""
    tone_mapping: bool = True
    """Rolls highlights off towards white, where they would clip."""
