"""A game's own pyglet widgets and drawings, over its picture."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from weakref import WeakMethod

_POINTED = ("on_mouse_press", "on_mouse_scroll")
_RELEASES = ("on_mouse_release", "on_key_release")  # The game hears these always, or a key could stick.
_OTHERS = ("on_mouse_motion", "on_mouse_drag", "on_mouse_enter", "on_mouse_leave", "on_resize")
_TYPED = ("on_key_press", "on_text", "on_text_motion", "on_text_motion_select")


class Interface:
    """Draws some items in order, and offers them each event, from the last, before the game has it."""

    def __init__(self, window: Any, make: Callable[[Any], Any]) -> None:
        """`make(window)` returns one item, or a list that the game may go on changing."""
        self._window = window
        # This lies below the handlers that the game gives the window itself, and so hears after them.
        window.push_handlers(**{event: partial(self._was_taken, event) for event in (*_POINTED, *_TYPED)})
        window.push_handlers()  # `@window.event` replaces handlers in the top layer.
        items = make(window)
        self._items: Sequence[Any] = items if isinstance(items, list | tuple) else [items]
        for item in self._items:
            if not (_drawings_of(item) or any(name.startswith("on_") for name in dir(item))):
                raise TypeError(
                    f"interface= must return batches, widgets or things with a draw(), not {item!r}"
                )
        events = *_POINTED, *_RELEASES, *_OTHERS, *_TYPED
        window.push_handlers(**{event: partial(self._offer, event) for event in events})

    def draw(self) -> None:
        parts = [part for item in self._items for part in _with_widgets(item)]
        for drawing in dict.fromkeys(one for part in parts for one in _drawings_of(part)):
            drawing.draw()

    def _offer(self, event: str, *arguments: Any) -> bool:
        """Return whether the event is to be kept from the game."""
        is_taken = False
        listeners = self._listeners(event)
        for item in [item for item in reversed(self._items) if id(item) not in listeners]:
            if _widget_takes(item, event, arguments):
                if is_taken:  # Another lies over it.
                    continue
                is_taken = True
            if (handler := getattr(item, event, None)) and handler(*arguments) and event not in _RELEASES:
                return True
        return is_taken

    def _was_taken(self, event: str, *arguments: Any) -> bool:
        return any(_widget_takes(item, event, arguments) for item in self._listeners(event).values())

    def _listeners(self, event: str) -> dict[int, Any]:
        """Return, by id, all that the window itself gives an event to, directly or through a `Frame`."""
        handlers = [level.get(event) for level in self._window._event_stack]
        methods = [handler() if isinstance(handler, WeakMethod) else handler for handler in handlers]
        owners = [getattr(method, "__self__", None) for method in methods]
        return {id(item): item for owner in owners for item in _with_widgets(owner)}


def _with_widgets(item: Any) -> list[Any]:
    """Return an item, and if it is a `pyglet.gui.Frame`, its widgets."""
    cells = getattr(item, "_cells", {}) if hasattr(item, "add_widget") else {}
    return [item, *(widget for cell in cells.values() for widget in cell)]


def _drawings_of(item: Any) -> list[Any]:
    """Return what draws an item. A widget does not draw itself, but has parts that may be in a batch."""
    if hasattr(item, "draw"):
        return [item]
    parts = vars(item).values() if hasattr(item, "aabb") else ()
    return [part.batch or part for part in parts if hasattr(part, "batch") and hasattr(part, "draw")]


def _widget_takes(item: Any, event: str, arguments: Sequence[Any]) -> bool:
    """Return whether an event is for one of pyglet's widgets, which never say so themselves."""
    if not getattr(item, "enabled", False):
        return False
    if event in _POINTED and hasattr(item, "aabb"):
        left, bottom, right, top = item.aabb
        return bool(left <= arguments[0] <= right and bottom <= arguments[1] <= top)
    return event in _TYPED and bool(getattr(item, "focus", False))
