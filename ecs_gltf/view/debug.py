"""`world.debug`: the built-in debug views and user-drawn debug lines."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf.arrays import FLOAT32_MAX, Floats
from ecs_gltf.scene.checked_fields import Checked, checked, entity_id, optional
from ecs_gltf.scene.values import as_color


def colored(segments: ArrayLike, color: ArrayLike) -> Floats:
    """Return `(N, 10)` rows of start, end and RGBA colour for `(N, 2, 3)` line segments."""
    ends = np.reshape(segments, (-1, 6))
    return np.hstack([ends, np.broadcast_to(color, (len(ends), 4))]).astype(np.float32)


@dataclass(slots=True, kw_only=True, eq=False)
class Debug(Checked):
    """Switches for the built-in debug views, and your own lines. Lines show faintly through surfaces."""

    skeletons: bool = False
    colliders: bool = False
    """Shows each collider's outline, coloured by its state.

    Grey: static. Blue: kinematic. Green: dynamic. Orange: ragdoll. Violet: asleep. Yellow: trigger.
    """
    limits: bool = False
    """Shows the arc or cone of each `JointLimit`, with a needle at the joint's current angle."""
    constraints: bool = False
    """Shows each `Constraint` that holds: its frame, its limits, and lines between its anchors and bodies."""
    bounds: bool = False
    navigation: bool = False
    """Shows the navigation mesh, bright at its border and orange where costly, and agents' paths."""
    weights: int | None = checked(optional(entity_id), None)
    """A joint entity whose skin weights show as a heat map, from blue at 0 through green to red at 1."""
    _lines: list[Floats] = field(default_factory=list, init=False, repr=False)
    _expired_count: int = field(default=0, init=False, repr=False)  # how many lines have had their frame
    _drawn: bool = field(default=False, init=False, repr=False)

    def line(self, start: ArrayLike, end: ArrayLike, color: ArrayLike = (1, 1, 0)) -> None:
        """Show a world-space line for one frame. `(N, 3)` arrays give N lines."""
        try:
            ends = np.stack(np.broadcast_arrays(np.asarray(start, float), np.asarray(end, float)), axis=-2)
        except (TypeError, ValueError):
            ends = np.zeros(0)
        if ends.shape[-1] != 3 or not (abs(ends) <= FLOAT32_MAX).all():
            raise ValueError(
                f"a line's ends must be finite points, or rows of them, not {start!r} and {end!r}"
            )
        if self._drawn:  # The caller's loop draws without stepping, so expire the old lines here.
            self._begin_step()
        self._lines.append(colored(ends, as_color(color, "color")))

    def _lines_to_draw(self) -> list[Floats]:
        """Return the lines for the renderer to draw. The next step, or the next `line` call, deletes them."""
        self._drawn = True
        return self._expire_lines()

    def _begin_step(self) -> None:
        """Delete the expired lines."""
        if self._expired_count or self._drawn:
            del self._lines[: self._expired_count]
            self._expired_count = 0
            self._drawn = False

    def _expire_lines(self) -> list[Floats]:
        """Mark all lines so far as expired and return them. They last until the next step begins."""
        if self._lines:
            self._expired_count = len(self._lines)
        return self._lines
