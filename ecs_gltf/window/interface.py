"""A game's own pyglet widgets and drawings, over its picture."""

from collections.abc import Sequence
from functools import partial
from typing import Any

_POINTED = ("on_mouse_press", "on_mouse_scroll")
_RELEASES = ("on_mouse_release", "on_key_release")  # The game hears these always, or a key could stick.
_OTHERS = ("on_mouse_motion", "on_mouse_drag", "on_mouse_enter", "on_mouse_leave", "on_resize")
_TYPED = ("on_key_press", "on_text", "on_text_motion", "on_text_motion_select")


class Interface:
    """Draws some items in order, and offers them each event, from the last, before the game has it."""

    def __init__(self, window: Any, items: Any) -> None:
        """`items` is one item, or a list that the game may go on changing."""
        self._items: Sequence[Any] = items if isinstance(items, list | tuple) else [items]
        for item in self._items:
            if not (_drawings_of(item) or any(name.startswith("on_") for name in dir(item))):
                raise TypeError(
                    f"interface= must return batches, widgets or things with a draw(), not {item!r}"
                )
        events = *_POINTED, *_RELEASES, *_OTHERS, *_TYPED
        window.push_handlers(**{event: partial(self._offer, event) for event in events})

    def draw(self) -> None:
        for drawing in dict.fromkeys(one for item in self._items for one in _drawings_of(item)):
            drawing.draw()

    def _offer(self, event: str, *arguments: Any) -> bool:
        """Return whether the event is to be kept from the game."""
        is_taken = False
        for item in [*reversed(self._items)]:
            if _widget_takes(item, event, arguments):
                if is_taken:  # Another lies over it.
                    continue
                is_taken = True
            if (handler := getattr(item, event, None)) and handler(*arguments) and event not in _RELEASES:
                return True
        return is_taken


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
