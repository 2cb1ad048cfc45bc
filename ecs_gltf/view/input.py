"""`world.input`: the keyboard, the mouse and the gamepads, as systems see them."""

from collections.abc import Mapping, Sequence
from typing import Any

from ecs_gltf.errors import suggest
from ecs_gltf.scene.values import as_number, as_vector
from ecs_gltf.view.controls import AXES, BUTTONS, Bindings, Controls, Source
from ecs_gltf.view.gamepad import Gamepad

_FULL_MOUSE_SPEED = 500  # pixels a second, which count as much as a stick pushed all the way


class Input(Controls):
    """All the player's controls, by name: `"w"`, `"mouse_left"`, `"pad_a"`, or an action such as `"jump"`.

    A window feeds them in through `press`, `release`, `move_mouse`, `turn_wheel` and `connect_gamepad`, and
    so can a test.
    """

    __slots__ = ("_gamepads", "_mouse", "_seconds", "captured")

    def __init__(self) -> None:
        super().__init__(Bindings())
        self._gamepads: list[Gamepad] = []
        self._mouse = (0.0, 0.0)
        self._seconds = 0.0  # of this step, by the real clock
        self.captured = False
        """Whether the pointer is hidden and locked to the window. Set this for mouse look."""

    def bind(self, action: str, *buttons: str) -> None:
        """Make an action of some keys and buttons, in place of any that it had."""
        self._bindings.actions[_new_name(action)] = tuple(map(_button, buttons))
        self._settle()

    def bind_axis(self, axis: str, *sources: Source) -> None:
        """Make an axis of some sources, in place of any that it had.

        A source is a pair of buttons such as `("a", "d")`, or an axis: `"left_stick_x"`, `"-mouse_y"`.
        """
        self._bindings.axes[_new_name(axis)] = tuple(map(_source, sources))

    @property
    def bindings(self) -> dict[str, dict[str, list[Any]]]:
        """A copy of the "actions" and the "axes", as data for JSON. Setting it rebinds those given."""
        tables: dict[str, Any] = {"actions": self._bindings.actions, "axes": self._bindings.axes}
        return {key: {name: [*bound] for name, bound in table.items()} for key, table in tables.items()}

    @bindings.setter
    def bindings(self, data: Mapping[str, Mapping[str, Sequence[Any]]]) -> None:
        actions = {name: tuple(map(_button, bound)) for name, bound in _table(data, "actions").items()}
        axes = {name: tuple(map(_source, bound)) for name, bound in _table(data, "axes").items()}
        self._bindings.actions |= actions
        self._bindings.axes |= axes
        self._settle()

    @property
    def dead_zone(self) -> float:
        """The part of a stick's or a trigger's travel that counts as none."""
        return self._bindings.dead_zone

    @dead_zone.setter
    def dead_zone(self, value: float) -> None:
        if as_number(value, "dead_zone", 0) >= 1:
            raise ValueError(f"dead_zone must be under 1, not {value!r}")
        self._bindings.dead_zone = float(value)

    @property
    def gamepads(self) -> list[Gamepad]:
        """The gamepads that are connected, oldest first."""
        return [pad for pad in self._gamepads if pad.connected]

    def connect_gamepad(self, name: str = "") -> Gamepad:
        """Add a gamepad, and return it to be fed."""
        self._gamepads.append(Gamepad(name, self._bindings, self._note_changes))
        return self._gamepads[-1]

    @property
    def mouse(self) -> tuple[float, float]:
        """The pointer's position, in pixels from the top left corner."""
        return self._mouse

    @property
    def mouse_motion(self) -> tuple[float, float]:
        """The mouse's motion since the last step, in pixels to the right and down."""
        return self._motion(None)

    def dragged(self, name: str) -> tuple[float, float]:
        """Return the part of `mouse_motion` that was made while a button or key was down."""
        return self._motion(self._bindings.button(name))

    @property
    def wheel(self) -> float:
        """The wheel's motion since the last step, in notches away from the player."""
        return self._seen.wheel + self._fresh.wheel

    def move_mouse(self, x: float, y: float, motion: tuple[float, float] | None = None) -> None:
        """Move the pointer to a pixel. `motion` defaults to the change in position, in pixels."""
        x, y = as_vector((x, y), 2, "the mouse's position")
        way = (x - self._mouse[0], y - self._mouse[1]) if motion is None else as_vector(motion, 2, "motion")
        self._mouse = (x, y)
        for name in (None, *self._held):
            self._fresh.motions[name] = self._fresh.motions.get(name, 0j) + complex(*way)

    def turn_wheel(self, notches: float) -> None:
        """Add a number of notches to `wheel`, which also taps "wheel_up" or "wheel_down"."""
        self._fresh.wheel += as_number(notches, "notches")
        if notches:
            self.press(button := "wheel_up" if notches > 0 else "wheel_down")
            self.release(button)

    def _motion(self, button: str | None) -> tuple[float, float]:
        total = self._seen.motions.get(button, 0j) + self._fresh.motions.get(button, 0j)
        return total.real, total.imag

    def _mouse_axis(self, name: str) -> float:
        return self._seconds and self.mouse_motion[name == "mouse_y"] / self._seconds / _FULL_MOUSE_SPEED

    def _strength(self, button: str) -> float:
        strength = self._strengths.get(button, 0)
        for gamepad in self._gamepads:
            strength = max(strength, gamepad._strengths.get(button, 0))
        return strength

    def _pushed(self) -> list[str]:
        return [name for device in (self, *self.gamepads) for name in device._strengths]

    def _settle(self) -> None:
        """Take new bindings, with no press for a button that is down already."""
        for device in (self, *self._gamepads):
            device._held = set(device._now_held())

    def _release_all(self) -> None:
        self._strengths.clear()
        self._note_changes()

    def _begin_step(self, seconds: float = 0) -> None:
        super()._begin_step()
        self._seconds = seconds
        for pad in self._gamepads:
            pad._begin_step()

    def _end_step(self) -> None:
        super()._end_step()
        for pad in self._gamepads:
            pad._end_step()
        self._gamepads = self.gamepads


def _new_name(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"an action or an axis needs a name, not {name!r}")
    if name.lower() in BUTTONS or name.lower() in AXES:
        raise ValueError(f"{name!r} is the name of a key, a button or an axis: call yours 'go_{name}', say")
    return name


def _button(name: str) -> str:
    if isinstance(name, str) and name.lower() not in BUTTONS:
        raise ValueError(f"there is no key or button {name!r}. {suggest(name, sorted(BUTTONS))}")
    return Bindings().button(name)


def _source(source: Any) -> Source:
    if isinstance(source, tuple | list) and len(source) == 2:
        return _button(source[0]), _button(source[1])
    if not isinstance(source, str) or source.removeprefix("-") not in AXES:
        raise ValueError(f"{source!r} is not a pair of buttons, or an axis. {suggest(str(source), AXES)}")
    return source


def _table(data: Any, key: str) -> dict[str, Sequence[Any]]:
    """Return the "actions" or the "axes" of some stored bindings."""
    table = data.get(key, {}) if isinstance(data, Mapping) and data.keys() <= {"actions", "axes"} else None
    if not isinstance(table, Mapping) or not all(isinstance(one, list | tuple) for one in table.values()):
        raise ValueError(
            f'bindings are {{"actions": {{name: [...]}}, "axes": {{name: [...]}}}}, not {data!r:.80}'
        )
    return {_new_name(name): bound for name, bound in table.items()}
