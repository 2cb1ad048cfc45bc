"""Readers of numbers, vectors, flags and names. Each raises `ValueError`, which says what it expected."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from unicodedata import normalize

from ecs_gltf.asset.text import as_flag, fold, split_words
from ecs_gltf.errors import suggest
from ecs_gltf.formats.extras.relaxed import parse

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?")
# "0,5" is a half. "1,500" is one and a half to some people and fifteen hundred to others.
_DECIMAL_COMMA = re.compile(r"[-+]?(0,[0-9]+|[0-9]+,(?![0-9]{3}$)[0-9]+)")
_LONGEST_NUMBER = 400  # characters
LARGEST = 1e38  # No number may reach it, so that each fits a float32.

Readers = Mapping[str, Callable[[Any], Any]]  # the reader of each key of an object


def reads(read: Callable[[Any], Any], value: Any) -> bool:
    """Return whether a reader accepts a value."""
    try:
        read(value)
    except ValueError:
        return False
    return True


def unpacked(value: Any) -> Any:
    """Parse a string that holds an object or a list, and return any other value unchanged."""
    if isinstance(value, str) and re.search(r"[{\[:=]", value):
        return parse(value)
    return value


def properties(extras: Any, keys: Iterable[str] = ()) -> Mapping[str, Any]:
    """Return extras as a mapping, parsing them if they are text, or `{}` if they are not an object.

    Unparsable text raises `ValueError` only if it contains one of `keys`, which must already be folded.
    """
    try:
        extras = unpacked(extras)
    except ValueError:
        if any(key in fold(extras) for key in keys):
            raise
    return extras if isinstance(extras, Mapping) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def number(value: Any, unit: str = "") -> float:
    """Read a number, which may be followed by a unit that matches the pattern `unit`."""
    if isinstance(value, str):
        text = normalize("NFKC", value).strip().lower().replace("\u2212", "-")
        text = re.sub(f"({unit})$", "", text).strip() if len(text) < _LONGEST_NUMBER else ""
        text = text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
        value = float(text) if _NUMBER.fullmatch(text) else None
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not abs(value) < LARGEST:
        raise ValueError("must be a number")
    return float(value)


def angle(value: Any) -> float:
    """Read an angle in degrees, and return it in radians."""
    return math.radians(number(value, "\u00b0|deg|degrees?"))


def angle_range(value: Any) -> tuple[float, ...]:
    """Read `(least, most)` in degrees, or one angle `a` as `(-a, a)`, and return it in radians."""
    parts = items(value, ("min", "max"))
    if len(parts) not in (1, 2):
        raise ValueError("must be one angle, or a least and a most")
    return tuple(map(angle, parts)) if len(parts) == 2 else (-angle(parts[0]), angle(parts[0]))


def vector(value: Any) -> tuple[float, ...]:
    try:
        x, y, z = map(number, items(value, ("x", "y", "z")))
    except ValueError:
        raise ValueError("must be three numbers") from None
    return x, y, z


def extents(value: Any) -> tuple[float, ...]:
    """Read three lengths, or one length for a cube."""
    parts = items(value, ("x", "y", "z"))
    return vector(parts * 3 if len(parts) == 1 else parts)


def direction(value: Any) -> tuple[float, ...]:
    """Read a vector, or an axis by its letter, such as "-Z"."""
    axis = "".join(value.lower().split()) if isinstance(value, str) else ""
    if re.fullmatch(r"[-+]?[xyz][-+]?", axis):
        sign = -1.0 if "-" in axis else 1.0
        return tuple(sign if letter in axis else 0.0 for letter in "xyz")
    try:
        return vector(value)
    except ValueError:
        raise ValueError("must be three numbers, or an axis such as X or -Z") from None


def axis_letters(value: Any) -> str:
    """Read some of the axes, such as "xz" or `["X", "Z"]`. True is all of them, and false none."""
    if (meaning := as_flag(value)) is not None:
        return "xyz" * meaning
    if (words := split_words(unpacked(value))) is None or set(letters := fold("".join(words))) - set("xyz"):
        raise ValueError("must be some of the axes X, Y and Z")
    return "".join(sorted(set(letters)))


def flag(value: Any) -> bool:
    if (meaning := as_flag(value)) is None:
        raise ValueError("must be true or false")
    return meaning


def name(value: Any) -> str:
    """Read a name, or Blender's reference to an object, which has a name and a type."""
    value = value.get("name") if isinstance(value, Mapping) else value
    if not isinstance(value, str):
        raise ValueError("must be a name")
    return value.strip()


def names(value: Any) -> tuple[str, ...]:
    if (words := split_words(unpacked(value))) is None:
        raise ValueError("must be a name, or several with commas between")
    return words


def _either(first: Callable[[Any], Any], second: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: first(value) if reads(first, value) else second(value)


flag_or_name = _either(flag, name)
flag_or_number = _either(flag, number)
number_or_name = _either(number, name)


def spellings(aliases: Mapping[str, str]) -> dict[str, str]:
    """Map each folded word and alias to its word, given each word's aliases with spaces between."""
    return {fold(alias): word for word, others in aliases.items() for alias in (word, *others.split())}


class Choice:
    """A reader of one of a few words. Each keyword is a word, and its value is that word's aliases."""

    def __init__(self, **options: str) -> None:
        self.options = options
        self._spellings = spellings(options)

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, str) and fold(value) in self._spellings

    def __call__(self, value: Any) -> str:
        if value not in self:
            raise ValueError(f"is not known. {suggest(str(value).strip(), self.options)}")
        return self._spellings[fold(value)]


def items(value: Any, keys: tuple[str, ...]) -> list[Any]:
    """Split a list, an object with `keys`, or text such as "1, 0, 0" or "Vector((1, 0, 0))" into items.

    An object gives its values in the order of `keys`, or `[]` unless it has exactly those keys.
    """
    if isinstance(value, str) and re.search("[:=]", value):
        value = parse(value)
    if isinstance(value, Mapping):
        members = {fold(key): item for key, item in value.items()}
        return [members[key] for key in keys] if members.keys() == set(keys) else []
    if not isinstance(value, str):
        return as_list(value)
    text = re.sub(r"(?i)vector|[()\[\]{}<>\"']", " ", value).strip(" ,;")
    if len(keys) == 3 and _DECIMAL_COMMA.fullmatch(text):
        return [text]
    if re.fullmatch("[0-9]+,[0-9]+", value.strip()):
        raise ValueError("could be one number or two: write a decimal point, or [least, most]")
    if ";" in text:
        return text.split(";")
    parts = re.split(r"\.\.+|[,x\u00d7]", text)
    return parts if len(parts) > 1 else re.split(r"\s+", text)
