"""Errors for misuse of a running world, and the wording that they share."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 12


class NotFoundError(KeyError):
    """A `KeyError` whose message prints as a sentence, not as a quoted key."""

    def __str__(self) -> str:
        return str(self.args[0])


class DespawnedError(RuntimeError):
    """A component was used after the step that removed its entity."""


class GraphicsError(RuntimeError):
    """There is no OpenGL or no display to draw with, or a shader cannot be used."""


def suggest(wanted: str, known: Iterable[str]) -> str:
    """A sentence that names the near matches of `wanted`, or else what there is."""
    names = list(dict.fromkeys(name for name in known if name))
    folded = {name.casefold(): name for name in names}
    key = wanted.casefold()
    near = get_close_matches(key, folded) or [name for name in folded if key and key in name][:3]
    if near:
        return f"Did you mean {' or '.join(repr(folded[name]) for name in near)}?"
    if not names:
        return "There is none to choose from."
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"Choose from {', '.join(map(repr, names[:_MOST_LISTED]))}{more}."
