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
_KNOWN = frozenset(KEYS + MOUSE_BUTTONS)


class Input:
    """Keys and mouse buttons go by name: `"w"`, `"space"`, `"left"`, `"f1"`, `"mouse_left"`.

    What happened since the last step stays true for the whole of the next. A window feeds it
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
        """Set it to hide the pointer and keep it in the window, for looking around with the mouse."""

    def held(self, name: str) -> bool:
        """Whether it is down."""
        return _known(name) in self._held

    def pressed(self, name: str) -> bool:
        """Whether it went down since the last step."""
        return _known(name) in self._pressed

    def released(self, name: str) -> bool:
        """Whether it came up since the last step."""
        return _known(name) in self._released

    def axis(self, negative: str, positive: str) -> int:
        """-1, 0 or 1, from which of two keys is held."""
        return self.held(positive) - self.held(negative)

    @property
    def mouse(self) -> tuple[float, float]:
        """Pixels from the top left corner."""
        return self._mouse

    @property
    def mouse_motion(self) -> tuple[float, float]:
        """Pixels to the right and down, since the last step."""
        return self._motion

    def dragged(self, name: str) -> tuple[float, float]:
        """The part of `mouse_motion` that was made while a button or key was down."""
        return self._drags.get(_known(name), (0.0, 0.0))

    @property
    def wheel(self) -> float:
        """Notches away from the player, since the last step."""
        return self._wheel

    def press(self, name: str) -> None:
        """Puts it down, until `release`."""
        if not self.held(name):
            self._held.add(_known(name))
            self._pressed.add(_known(name))

    def release(self, name: str) -> None:
        """Lets it up."""
        if self.held(name):
            self._held.remove(_known(name))
            self._released.add(_known(name))

    def move_mouse(self, x: float, y: float, motion: tuple[float, float] | None = None) -> None:
        """Puts the pointer at a pixel. `motion` is how far the mouse went, if that is not the difference."""
        x, y = as_vector((x, y), 2, "the mouse's position")
        dx, dy = (
            (x - self._mouse[0], y - self._mouse[1]) if motion is None else as_vector(motion, 2, "motion")
        )
        self._mouse, self._motion = (x, y), (self._motion[0] + dx, self._motion[1] + dy)
        for name in self._held:
            across, down = self.dragged(name)
            self._drags[name] = across + dx, down + dy

    def turn_wheel(self, notches: float) -> None:
        """Adds to `wheel`."""
        self._wheel += as_number(notches, "notches")

    def _end_step(self) -> None:
        self._pressed.clear()
        self._released.clear()
        self._drags.clear()
        self._motion = (0.0, 0.0)
        self._wheel = 0.0


def _known(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"keys and buttons go by name, such as 'w' or 'mouse_left', not {name!r}")
    if name.lower() not in _KNOWN:
        raise ValueError(f"there is no key or button {name!r}. {suggest(name, KEYS + MOUSE_BUTTONS)}")
    return name.lower()
