"""`Gamepad`: one connected gamepad."""

import math
from collections.abc import Callable

from ecs_gltf.scene.checked_fields import fraction, one_of
from ecs_gltf.scene.values import as_vector
from ecs_gltf.view.controls import DIRECTIONS, SIDES, Bindings, Controls


class Gamepad(Controls):
    """One of `world.input.gamepads`. It answers as `world.input` does, but for its own player alone."""

    __slots__ = ("_on_change", "connected", "name")

    def __init__(self, name: str, bindings: Bindings, on_change: Callable[[], None]) -> None:
        super().__init__(bindings)
        self._on_change = on_change
        self.name = name  # as the system gives it
        self.connected = True  # until it is pulled out

    def __repr__(self) -> str:
        return f"<Gamepad {self.name!r}>"

    def move_stick(self, side: str, x: float, y: float) -> None:
        """Push the "left" or the "right" stick: each way from -1 to 1, to the right and down."""
        one_of(SIDES)(side, "a stick's side")
        x, y = as_vector((x, y), 2, "a stick's position")
        length = math.hypot(x, y)
        scale = self._past_dead_zone(length) / (length or 1)  # The zone is round, so directions are kept.
        for direction, push in zip(DIRECTIONS, (-x, x, -y, y), strict=True):
            self._strengths[f"{side}_stick_{direction}"] = max(push * scale, 0)
        self._note_changes()

    def pull_trigger(self, side: str, amount: float) -> None:
        """Pull the "left" or the "right" trigger, from 0 to 1."""
        one_of(SIDES)(side, "a trigger's side")
        self._strengths[f"{side}_trigger"] = self._past_dead_zone(fraction(amount, "a trigger's amount"))
        self._note_changes()

    def disconnect(self) -> None:
        """Release all its buttons, and take it out of `world.input.gamepads`."""
        self.connected = False
        self._strengths.clear()
        self._note_changes()

    def _past_dead_zone(self, push: float) -> float:
        zone = self._bindings.dead_zone
        return min(max(push - zone, 0) / (1 - zone), 1)

    def _note_changes(self) -> None:
        super()._note_changes()
        self._on_change()
