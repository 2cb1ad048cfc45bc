"""The forwarding of a pyglet window's events to `world.input`."""

import sys
from typing import Any

from ecs_gltf.view.controls import KEYS, MOUSE_BUTTONS
from ecs_gltf.window.gamepads import Gamepads
from ecs_gltf.world import World

# pyglet's names for keys, where they are not just our name in upper case.
_PYGLET_NAMES = {
    **{digit: [f"_{digit}"] for digit in "0123456789"},
    **{name: [f"L{name.upper()}", f"R{name.upper()}"] for name in ("shift", "ctrl")},
    "alt": ["LALT", "RALT", "LOPTION", "ROPTION"],
    "enter": ["ENTER", "NUM_ENTER"],
    "page_up": ["PAGEUP"],
    "page_down": ["PAGEDOWN"],
}
# The keypad's digits, with Num Lock off.
_KEYPAD = ("INSERT", "END", "DOWN", "PAGE_DOWN", "LEFT", "BEGIN", "RIGHT", "HOME", "UP", "PAGE_UP")
_PYGLET_NAMES |= {f"num_{digit}": [f"NUM_{digit}", f"NUM_{other}"] for digit, other in enumerate(_KEYPAD)}
# While Shift is down, X11 and macOS name a digit or punctuation key by what it then types.
_SHIFTED = dict(zip('~!@#$%^&*()_+{}|:"<>?', "`1234567890-=[]\\;',./", strict=True))
_NOT_TYPED = range(0xFF0A, 0x10000)  # the symbols of modifiers, locks, arrows and function keys
_CHANGED_BY_SHIFT = (*_SHIFTED.values(), "tab")
_MODIFIERS = ("shift", "ctrl", "alt")


def feed_input(world: World, window: Any) -> None:
    """Forward the events of your own pyglet window to `world.input`, from now on. Call this once.

    The window's other handlers still get every event. Gamepads are heard too, while `pyglet.app.run` runs.
    """
    # pyglet holds a handler's object weakly, but a plain function strongly.
    handlers = _InputHandlers(world, window)
    window.push_handlers(
        **{name: _strong_ref(getattr(handlers, name)) for name in dir(handlers) if name.startswith("on_")}
    )


def _strong_ref(method: Any) -> Any:
    """Wrap a bound method in a plain function, which keeps the method's object alive."""
    return lambda *arguments: method(*arguments)


class _InputHandlers:
    """A window's input handlers. Each `on_` method handles the pyglet event of the same name."""

    def __init__(self, world: World, window: Any) -> None:
        from pyglet.window import key, mouse

        self._input = world.input
        self._window = window
        self._gamepads = Gamepads(world.input)  # pyglet holds it only weakly.
        self._down = set[int]()
        self._buttons = dict(zip((mouse.LEFT, mouse.MIDDLE, mouse.RIGHT), MOUSE_BUTTONS, strict=True))
        # Punctuation's symbols are its character codes.
        self._keys: dict[int, str] = {
            getattr(key, spelling, ord(name[0])): name
            for name in KEYS
            for spelling in _PYGLET_NAMES.get(name, [name.upper()])
        }
        self._keys |= {ord(typed): name for typed, name in _SHIFTED.items()}
        if sys.platform == "linux":
            self._keys |= {0xFE20: "tab", key.user_key(23): "tab"}  # with Shift
        self._commands = key.LCOMMAND, key.RCOMMAND

    def on_key_press(self, symbol: int, modifiers: int) -> None:
        if symbol in self._keys:
            self._down.add(symbol)
            self._input.press(self._keys[symbol])

    def on_key_release(self, symbol: int, modifiers: int) -> None:
        if symbol in self._down:
            self._release_symbols({symbol})
        elif symbol in self._commands:  # macOS reports no key release while Command is down.
            self._release_symbols({other for other in self._down if self._keys[other] not in _MODIFIERS})
        elif symbol not in _NOT_TYPED:  # Shift changed the key's symbol since it went down.
            self._release_symbols({other for other in self._down if self._keys[other] in _CHANGED_BY_SHIFT})

    def _release_symbols(self, symbols: set[int]) -> None:
        """Mark key symbols as up, and release each key that has no other symbol still down."""
        self._down -= symbols
        # On X11, pyglet drops as a repeat the next press of a symbol that it did not see come up.
        getattr(self._window, "pressed_keys", set()).difference_update(symbols)
        for name in {self._keys[other] for other in symbols} - {self._keys[other] for other in self._down}:
            self._input.release(name)

    def on_mouse_motion(self, x: float, y: float, dx: float, dy: float) -> None:
        height = self._window.get_size()[1]
        scale = 1.0
        if sys.platform == "darwin":  # Motion is in the framebuffer's pixels, even if the size is in points.
            scale = height / max(self._window.get_framebuffer_size()[1], 1)
        self._input.move_mouse(x, height - y, (dx * scale, -dy * scale))

    def on_mouse_drag(self, x: float, y: float, dx: float, dy: float, buttons: int, modifiers: int) -> None:
        # On a dense screen, pyglet scales only one of a drag and a motion.
        scale = 1.0
        if sys.platform == "darwin":
            scale = self._window.scale
        elif sys.platform == "win32" and self._input.captured:
            scale = 1 / self._window.scale
        self.on_mouse_motion(x, y, dx * scale, dy * scale)

    def on_mouse_press(self, x: float, y: float, button: int, modifiers: int) -> None:
        self.on_mouse_motion(x, y, 0, 0)
        if button in self._buttons:
            self._input.press(self._buttons[button])

    def on_mouse_release(self, x: float, y: float, button: int, modifiers: int) -> None:
        if button in self._buttons:
            self._input.release(self._buttons[button])

    def on_mouse_scroll(self, x: float, y: float, scroll_x: float, scroll_y: float) -> None:
        self._input.turn_wheel(scroll_y)

    def on_close(self) -> None:
        self._gamepads.close()

    def on_deactivate(self) -> None:
        """Release every key and button, since a window without focus gets no release events."""
        self._release_symbols(self._down.copy())
        self._input._release_all()
