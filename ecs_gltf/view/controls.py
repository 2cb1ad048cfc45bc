"""The names of keys, buttons and axes, and what a game asks of a keyboard or a gamepad."""

import math
from dataclasses import dataclass, field
from string import ascii_lowercase, digits
from typing import TypeAlias

from ecs_gltf.errors import suggest

MOUSE_BUTTONS = ("mouse_left", "mouse_middle", "mouse_right")
KEYS = (
    *ascii_lowercase,
    *digits,
    *"`-=[]\\;',./",
    *(f"f{number}" for number in range(1, 13)),
    *(f"num_{digit}" for digit in digits),
    *("left", "right", "up", "down", "space", "enter", "escape", "tab", "backspace", "delete", "insert"),
    *("home", "end", "page_up", "page_down", "shift", "ctrl", "alt"),
)
SIDES = ("left", "right")
DIRECTIONS = ("left", "right", "up", "down")
PAD_BUTTONS = (
    *(f"pad_{name}" for name in ("a", "b", "x", "y", "start", "back", "guide", *DIRECTIONS)),
    *(f"{side}_{part}" for side in SIDES for part in ("shoulder", "trigger", "stick")),
    *(f"{side}_stick_{direction}" for side in SIDES for direction in DIRECTIONS),
)
BUTTONS = frozenset((*KEYS, *MOUSE_BUTTONS, "wheel_up", "wheel_down", *PAD_BUTTONS))
STICK_AXES = {
    f"{side}_stick_{axis}": (f"{side}_stick_{negative}", f"{side}_stick_{positive}")
    for side in SIDES
    for axis, negative, positive in (("x", "left", "right"), ("y", "up", "down"))
}
AXES = (*STICK_AXES, "mouse_x", "mouse_y")
# A stick or a trigger counts as down from the first strength, until it is back under the second.
_PRESS_AT = 0.5
_RELEASE_AT = 0.4

Source: TypeAlias = str | tuple[str, str]  # an axis, perhaps with a minus sign, or two buttons


@dataclass(slots=True)
class Bindings:
    """What a world's keyboard and gamepads have in common."""

    actions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    axes: dict[str, tuple[Source, ...]] = field(default_factory=dict)
    dead_zone: float = 0.2

    def button(self, name: str) -> str:
        """Return the name of an action, or that of a key or a button in lower case, or else raise."""
        if not isinstance(name, str):
            raise TypeError(f"keys and buttons go by name, such as 'w' or 'mouse_left', not {name!r}")
        if name in self.actions:
            return name
        if name.lower() not in BUTTONS:
            hint = "It is an axis." if name in self.axes else suggest(name, [*self.actions, *sorted(BUTTONS)])
            raise ValueError(
                f"there is no key or button {name!r}, and no action was bound to that name. {hint}"
            )
        return name.lower()


@dataclass(slots=True)
class Events:
    """What has happened within some time."""

    pressed: dict[str, None] = field(default_factory=dict)
    released: set[str] = field(default_factory=set)
    motions: dict[str | None, complex] = field(default_factory=dict)  # by the button that was down, or None
    wheel: float = 0


class Controls:
    """The state of keys and buttons, and of the actions and axes that are bound to them.

    Events since the last step stay visible for the whole of the next step.
    """

    __slots__ = ("_bindings", "_fresh", "_held", "_seen", "_strengths")

    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings
        self._strengths: dict[str, float] = {}  # of the buttons that are not at rest
        self._held: set[str] = set()
        self._seen = Events()  # before this step began
        self._fresh = Events()  # since then

    def held(self, name: str) -> bool:
        """Return whether a key, a button or an action is down."""
        return self._bindings.button(name) in self._held

    def pressed(self, name: str) -> bool:
        """Return whether a key, a button or an action went down since the last step."""
        name = self._bindings.button(name)
        return name in self._seen.pressed or name in self._fresh.pressed

    def released(self, name: str) -> bool:
        """Return whether a key, a button or an action came up since the last step."""
        name = self._bindings.button(name)
        return name in self._seen.released or name in self._fresh.released

    @property
    def presses(self) -> list[str]:
        """The keys and buttons that went down since the last step, for a player who is choosing one."""
        return [name for name in self._seen.pressed | self._fresh.pressed if name in BUTTONS]

    def strength(self, name: str) -> float:
        """Return how far a trigger, a stick's direction or an action is pushed, from 0 to 1."""
        name = self._bindings.button(name)
        return max(map(self._strength, (name, *self._bindings.actions.get(name, ()))))

    def axis(self, negative: str, positive: str | None = None) -> float:
        """Return an axis by name, or the strength of the button `positive` less that of `negative`.

        Of an axis's sources, the one that is pushed furthest counts.
        """
        if positive is not None:
            return self.strength(positive) - self.strength(negative)
        if negative not in self._bindings.axes and negative not in AXES:
            hint = suggest(str(negative), [*self._bindings.axes, *AXES])
            raise ValueError(f"there is no axis {negative!r}: give two keys, or call bind_axis first. {hint}")
        return max(map(self._value_of, self._bindings.axes.get(negative, [negative])), key=abs, default=0)

    def vector(self, x: str, y: str) -> tuple[float, float]:
        """Return two axes as a vector no longer than 1, so that a diagonal is no quicker."""
        across, down = self.axis(x), self.axis(y)
        length = max(math.hypot(across, down), 1)
        return across / length, down / length

    def press(self, name: str) -> None:
        """Hold a key, a button or an action down until `release`."""
        self._strengths[self._bindings.button(name)] = 1
        self._note_changes()

    def release(self, name: str) -> None:
        """Release a key, a button or an action, if it is held."""
        if self._strengths.pop(self._bindings.button(name), 0):
            self._note_changes()

    def _value_of(self, source: Source) -> float:
        if not isinstance(source, str):
            return self.axis(*source)
        if source.startswith("-"):
            return -self._value_of(source[1:])
        return self.axis(*STICK_AXES[source]) if source in STICK_AXES else self._mouse_axis(source)

    def _mouse_axis(self, name: str) -> float:
        return 0

    def _strength(self, button: str) -> float:
        return self._strengths.get(button, 0)

    def _pushed(self) -> list[str]:
        return [*self._strengths]

    def _now_held(self) -> list[str]:
        names = dict.fromkeys((*self._pushed(), *self._bindings.actions))
        return [
            name
            for name in names
            if self.strength(name) >= (_RELEASE_AT if name in self._held else _PRESS_AT)
        ]

    def _note_changes(self) -> None:
        held = self._now_held()
        self._fresh.pressed.update((name, None) for name in held if name not in self._held)
        self._fresh.released |= self._held.difference(held)
        self._held = set(held)

    def _begin_step(self) -> None:
        """Drop what an earlier step has seen. There is any only if a system raised in that step."""
        self._seen, self._fresh = self._fresh, Events()

    def _end_step(self) -> None:
        self._seen = Events()
        self._fresh = Events()
