"""Errors for misuse of a running world, and the wording that they share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_MAX_LISTED = 12
_MAX_COMPARED = 2000
_MAX_COMPARED_LENGTH = 80
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class NotFoundError(KeyError):
    """A `KeyError` whose message prints as a sentence, not as a quoted key."""

    def __str__(self) -> str:
        return str(self.args[0])


class DespawnedError(RuntimeError):
    """The error for using a component after the step that removed its entity."""


class GraphicsError(RuntimeError):
    """The error for having no OpenGL or no display to draw with, or a shader that cannot be used."""


def printable(text: str) -> str:
    """Escape the characters that a terminal would act on or could not encode, in untrusted text."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def suggest(wanted: str, known: Iterable[str]) -> str:
    """Return a sentence that names the near matches of `wanted` in `known`, or else lists the choices."""
    names = list(dict.fromkeys(name for name in islice(known, _MAX_COMPARED) if name))
    folded = {name[:_MAX_COMPARED_LENGTH].casefold(): name for name in names}
    key = wanted[:_MAX_COMPARED_LENGTH].casefold()
    near = get_close_matches(key, folded) or [name for name in folded if key and key in name][:3]
    if near:
        return f"Did you mean {' or '.join(repr(folded[name]) for name in near)}?"
    if not names:
        return "There is none to choose from."
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return f"Choose from {', '.join(map(repr, names[:_MAX_LISTED]))}{more}."
