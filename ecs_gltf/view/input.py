"""`world.input`: the keyboard and mouse, as systems see them."""

from string import ascii_lowercase, digits

from ecs_gltf.errors import suggest
from ecs_gltf.scene.values import as_number, as_vector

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
_NAMES = frozenset(KEYS + MOUSE_BUTTONS)


class Input:
    """The keyboard and mouse state, by name: `"w"`, `"space"`, `"left"`, `"f1"`, `"mouse_left"`.

    Events since the last step stay visible for the whole of the next step. A window feeds them in
    through `press`, `release`, `move_mouse` and `turn_wheel`, and so can a test.
    """

    __slots__ = ("_drags", "_held", "_motion", "_mouse", "_pressed", "_released", "_wheel", "captured")

    def __init__(self) -> None:
        self._held: set[str] = set()
        self._pressed: set[str] = set()
        self._released: set[str] = set()
        self._mouse = (0.0, 0.0)
        self._motion = (0.0, 0.0)
        self._wheel = 0.0
        self._drags: dict[str, tuple[float, float]] = {}
        self.captured = False
        """Whether the pointer is hidden and locked to the window. Set this for mouse look."""

    def held(self, name: str) -> bool:
        """Return whether a key or button is down."""
        return _checked_name(name) in self._held

    def pressed(self, name: str) -> bool:
        """Return whether a key or button went down since the last step."""
        return _checked_name(name) in self._pressed

    def released(self, name: str) -> bool:
        """Return whether a key or button came up since the last step."""
        return _checked_name(name) in self._released

    def axis(self, negative: str, positive: str) -> int:
        """Return -1 if only the key `negative` is held, 1 if only `positive` is, and otherwise 0."""
        return self.held(positive) - self.held(negative)

    @property
    def mouse(self) -> tuple[float, float]:
        """The pointer's position, in pixels from the top left corner."""
        return self._mouse

    @property
    def mouse_motion(self) -> tuple[float, float]:
        """The mouse's motion since the last step, in pixels to the right and down."""
        return self._motion

    def dragged(self, name: str) -> tuple[float, float]:
        """Return the part of `mouse_motion` that was made while a button or key was down."""
        return self._drags.get(_checked_name(name), (0.0, 0.0))

    @property
    def wheel(self) -> float:
        """The wheel's motion since the last step, in notches away from the player."""
        return self._wheel

    def press(self, name: str) -> None:
        """Hold a key or button down until `release`."""
        if not self.held(name):
            self._held.add(_checked_name(name))
            self._pressed.add(_checked_name(name))

    def release(self, name: str) -> None:
        """Release a key or button, if it is held."""
        if self.held(name):
            self._held.remove(_checked_name(name))
            self._released.add(_checked_name(name))

    def move_mouse(self, x: float, y: float, motion: tuple[float, float] | None = None) -> None:
        """Move the pointer to a pixel. `motion` defaults to the change in position, in pixels."""
        x, y = as_vector((x, y), 2, "the mouse's position")
        dx, dy = (
            (x - self._mouse[0], y - self._mouse[1]) if motion is None else as_vector(motion, 2, "motion")
        )
        self._mouse = (x, y)
        self._motion = (self._motion[0] + dx, self._motion[1] + dy)
        for name in self._held:
            across, down = self.dragged(name)
            self._drags[name] = across + dx, down + dy

    def turn_wheel(self, notches: float) -> None:
        """Add a number of notches to `wheel`."""
        self._wheel += as_number(notches, "notches")

    def _end_step(self) -> None:
        """Clear the presses, releases and motion of the step that has just run."""
        self._pressed.clear()
        self._released.clear()
        self._drags.clear()
        self._motion = (0.0, 0.0)
        self._wheel = 0.0


def _checked_name(name: str) -> str:
    """Return a key or button name in lower case, or raise an error if there is no such name."""
    if not isinstance(name, str):
        raise TypeError(f"keys and buttons go by name, such as 'w' or 'mouse_left', not {name!r}")
    if name.lower() not in _NAMES:
        raise ValueError(f"there is no key or button {name!r}. {suggest(name, KEYS + MOUSE_BUTTONS)}")
    return name.lower()
