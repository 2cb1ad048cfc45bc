"""Text parsing for names and flags as people type them."""

import re
from functools import lru_cache
from typing import Any
from unicodedata import normalize

_FLAGS = {"true": True, "yes": True, "on": True, "1": True, "1.0": True}
_FLAGS |= {"false": False, "no": False, "off": False, "0": False, "0.0": False}
_LONGEST_CACHED = 100  # characters


def fold(word: str) -> str:
    """Return a word without case, spaces or punctuation, so `Joint Limit` equals `joint_limit`."""
    return _cached_fold(word) if len(word) <= _LONGEST_CACHED else _fold(word)


def _fold(word: str) -> str:
    return re.sub(r"[\W_]+", "", normalize("NFKC", word)).casefold()


_cached_fold = lru_cache(maxsize=4096)(_fold)  # A level has the same few keys on thousands of nodes.


def as_flag(value: Any) -> bool | None:
    """Parse a value such as `1` or "yes" as a boolean, or return None if it is neither true nor false."""
    return _FLAGS.get(str(value).strip().lower()) if isinstance(value, int | float | str) else None


def split_words(value: Any) -> tuple[str, ...] | None:
    """Return the names in a list or in text split at `,`, `;` or `|`, or None for any other value."""
    items = re.split(r"[,;|]", value) if isinstance(value, str) else value
    if not isinstance(items, list | tuple | set | frozenset) or not all(
        isinstance(item, str) for item in items
    ):
        return None
    return tuple(item.strip() for item in items if item.strip())
