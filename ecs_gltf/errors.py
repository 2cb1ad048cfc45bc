"""Errors for misuse of a running world, and the wording that they share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

_MOST_LISTED = 12
_MOST_COMPARED = 2000
_LONGEST = 80
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class NotFoundError(KeyError):
    """A `KeyError` whose message prints as a sentence, not as a quoted key."""

    def __str__(self) -> str:
        return str(self.args[0])


class DespawnedError(RuntimeError):
    """A component was used after the step that removed its entity."""


class GraphicsError(RuntimeError):
    """There is no OpenGL or no display to draw with, or a shader cannot be used."""


def printable(text: str) -> str:
    """With escapes for whatever a terminal would act on or could not encode, since names are a stranger's."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def suggest(wanted: str, known: Iterable[str]) -> str:
    """A sentence that names the near matches of `wanted`, or else what there is."""
    names = list(dict.fromkeys(name for name in islice(known, _MOST_COMPARED) if name))
    folded = {name[:_LONGEST].casefold(): name for name in names}
    key = wanted[:_LONGEST].casefold()
    near = get_close_matches(key, folded) or [name for name in folded if key and key in name][:3]
    if near:
        return f"Did you mean {' or '.join(repr(folded[name]) for name in near)}?"
    if not names:
        return "There is none to choose from."
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"Choose from {', '.join(map(repr, names[:_MOST_LISTED]))}{more}."
