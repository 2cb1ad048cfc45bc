"""`world.debug`: what to draw for the developer."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import FLOAT32_MAX, Floats
from ecs_gltf.scene.checked_fields import Checked, checked, entity_id, optional
from ecs_gltf.scene.values import as_color


def colored(segments: ArrayLike, color: ArrayLike) -> Floats:
    """`(N, 10)` rows of start, end and RGBA, from `(N, 2, 3)` segments."""
    ends = np.reshape(segments, (-1, 6))
    return np.hstack([ends, np.broadcast_to(color, (len(ends), 4))]).astype(np.float32)


@dataclass(slots=True, kw_only=True, eq=False)
class Debug(Checked):
    """Switches for the built-in views, and lines of your own. Lines show faintly through surfaces."""

    skeletons: bool = False
    colliders: bool = False
    """Grey: static. Blue: kinematic. Green: dynamic. Orange: ragdoll. Violet: asleep. Yellow: trigger."""
    limits: bool = False
    """The arc or cone of each `JointLimit`, with a needle where the joint is."""
    bounds: bool = False
    weights: int | None = checked(optional(entity_id), None)
    """A joint entity. Skins are painted by its weight, from blue for 0 through green to red for 1."""
    _lines: list[Floats] = field(default_factory=list, init=False, repr=False)
    _spent: int = field(default=0, init=False, repr=False)  # how many of them have had their frame
    _drawn: bool = field(default=False, init=False, repr=False)

    def line(self, start: ArrayLike, end: ArrayLike, color: ArrayLike = (1, 1, 0)) -> None:
        """Shows a line in world space for one frame. `(N, 3)` arrays give N lines."""
        try:
            ends = np.stack(np.broadcast_arrays(np.asarray(start, float), np.asarray(end, float)), axis=-2)
        except (TypeError, ValueError):
            ends = np.zeros(0)
        if ends.shape[-1] != 3 or not (abs(ends) <= FLOAT32_MAX).all():
            raise ValueError(
                f"a line's ends must be finite points, or rows of them, not {start!r} and {end!r}"
            )
        if self._drawn:  # This loop draws without stepping.
            self._begin_step()
        self._lines.append(colored(ends, as_color(color, "color")))

    def _show(self) -> list[Floats]:
        self._drawn = True
        return self._spend()

    def _begin_step(self) -> None:
        if self._spent or self._drawn:
            del self._lines[: self._spent]
            self._spent = 0
            self._drawn = False

    def _spend(self) -> list[Floats]:
        """The lines so far, which then last until the next step begins."""
        if self._lines:
            self._spent = len(self._lines)
        return self._lines
