"""The creation of windows and OpenGL contexts. pyglet is not imported until one is needed."""

import os
import sys
import warnings
from contextlib import suppress
from typing import Any

from ecs_gltf.errors import GraphicsError

_PACKAGES = "on Debian or Ubuntu: sudo apt-get install libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri"
# NVIDIA gives the version that is asked for, and macOS has nothing after 4.1.
_VERSIONS = ((4, 3), (3, 3))
_connections: dict[str | None, Any] = {}  # by DISPLAY
# pyglet shuts EGL down when it collects a display, which would end every other context too.
_displays: set[Any] = set()


def has_display() -> bool:
    """Return whether there is a display to show a window on."""
    import pyglet

    if pyglet.options["headless"]:
        return False
    if sys.platform in ("darwin", "win32") or "pyglet.window" in sys.modules:
        return True
    try:
        from pyglet.libs.x11 import xlib
    except ImportError:
        return False
    # An X server resets when its last client leaves, and meanwhile refuses the next. So stay connected.
    name = os.environ.get("DISPLAY")
    if name not in _connections and (display := xlib.XOpenDisplay(None)):
        _connections[name] = display
    return name in _connections


def open_window(**options: Any) -> Any:
    """Open a pyglet window with an OpenGL 4.3 context, or else 3.3. With no display, use headless EGL."""
    import pyglet

    if "pyglet.gl" not in sys.modules:  # pyglet reads these once, when pyglet.gl is imported.
        pyglet.options["headless"] = not has_display()
        pyglet.options["debug_gl"] &= "PYGLET_DEBUG_GL" in os.environ  # It doubles the cost of a call.
        pyglet.options["shadow_window"] = False
    for major, minor in _VERSIONS:
        window = None
        try:
            config = pyglet.gl.Config(
                double_buffer=True, major_version=major, minor_version=minor, forward_compatible=True
            )
            with warnings.catch_warnings(action="ignore"):  # If it finds no device, the error says more.
                _displays.add(pyglet.display.get_display())
            # Two steps, so that a failed window can be closed: Windows shows it before the driver fails.
            window = object.__new__(pyglet.window.Window)
            window.__init__(config=config, **options)
            return window
        except Exception as error:  # A missing library, driver or version each raises its own kind.
            cause = error
            if window:
                with suppress(Exception):
                    window.close()
    advice = (
        f"Install Mesa or your graphics driver ({_PACKAGES})"
        if sys.platform == "linux"
        else "Update the graphics driver"
    )
    raise GraphicsError(
        f"OpenGL 3.3 is not available ({str(cause).rstrip('.') or type(cause).__name__}). {advice}."
    ) from cause


class Offscreen:
    """A hidden window, kept out of pyglet's event loop so that the loop neither draws it nor waits for it."""

    def __init__(self) -> None:
        import pyglet

        self.window = open_window(width=1, height=1, visible=False)
        pyglet.app.windows.remove(self.window)

    def close(self) -> None:
        import pyglet

        pyglet.app.windows.add(self.window)
        self.window.close()


def current_context() -> Any:
    """Return pyglet's current OpenGL context, or None, without importing pyglet."""
    return getattr(sys.modules.get("pyglet.gl"), "current_context", None)
