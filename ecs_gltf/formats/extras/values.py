"""Numbers, vectors, flags and words, however they were typed. Each raises `ValueError` with what it wants."""

import math
import re
from collections.abc import Callable, Mapping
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


def reads(read: Callable[[Any], Any], value: Any) -> bool:
    """Whether a reader takes a value."""
    try:
        read(value)
    except ValueError:
        return False
    return True


def unpacked(value: Any) -> Any:
    """The data in a string that holds an object or a list; anything else as it is."""
    if isinstance(value, str) and re.search(r"[{\[:=]", value):
        return parse(value)
    return value


def number(value: Any, unit: str = "") -> float:
    """`unit` is a pattern for what may follow it."""
    if isinstance(value, str):
        text = normalize("NFKC", value).strip().lower().replace("\u2212", "-")
        text = re.sub(f"({unit})$", "", text).strip() if len(text) < _LONGEST_NUMBER else ""
        text = text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
        value = float(text) if _NUMBER.fullmatch(text) else None
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not abs(value) < LARGEST:
        raise ValueError("must be a number")
    return float(value)


def kilograms(value: Any) -> float:
    return number(value, "kg")


def angle(value: Any) -> float:
    """Radians, from degrees."""
    return math.radians(number(value, "\u00b0|deg|degrees?"))


def angle_range(value: Any) -> tuple[float, ...]:
    """From a least and a most, or from one angle for either way."""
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
    """Three lengths, or one for a cube."""
    parts = items(value, ("x", "y", "z"))
    return vector(parts * 3 if len(parts) == 1 else parts)


def direction(value: Any) -> tuple[float, ...]:
    """A vector, or an axis by its letter."""
    if isinstance(value, str) and (
        found := re.fullmatch(r"([-+]?)([xyz])([-+]?)", "".join(value.lower().split()))
    ):
        return tuple((letter == found[2]) * (-1.0 if "-" in found[0] else 1.0) + 0.0 for letter in "xyz")
    try:
        return vector(value)
    except ValueError:
        raise ValueError("must be three numbers, or an axis such as X or -Z") from None


def flag(value: Any) -> bool:
    if (meaning := as_flag(value)) is None:
        raise ValueError("must be true or false")
    return meaning


def name(value: Any) -> str:
    """Blender writes a reference to an object as its name and type."""
    value = value.get("name") if isinstance(value, Mapping) else value
    if not isinstance(value, str):
        raise ValueError("must be a name")
    return value.strip()


def names(value: Any) -> tuple[str, ...]:
    items = split_words(unpacked(value))
    if items is None:
        raise ValueError("must be a name, or several with commas between")
    return items


def word(meanings: Mapping[str, tuple[str, ...]]) -> Callable[[Any], str]:
    """Reads one of the keys of `meanings`, or one of the other spellings that each has."""
    known = {
        fold(spelling): meaning for meaning, others in meanings.items() for spelling in (meaning, *others)
    }

    def read(value: Any) -> str:
        if not isinstance(value, str) or fold(value) not in known:
            raise ValueError(f"is not known. {suggest(str(value).strip(), meanings)}")
        return known[fold(value)]

    return read


def items(value: Any, keys: tuple[str, ...]) -> list[Any]:
    """The parts of a list, of an object with `keys`, or of text such as "1, 0, 0" or "Vector((1, 0, 0))"."""
    if isinstance(value, str) and re.search("[:=]", value):
        value = parse(value)
    if isinstance(value, list):
        return list(value)
    if isinstance(value, Mapping):
        members = {fold(key): item for key, item in value.items()}
        return [members[key] for key in keys] if members.keys() == set(keys) else []
    if not isinstance(value, str):
        return [value]
    text = re.sub(r"(?i)vector|[()\[\]{}<>\"']", " ", value).strip(" ,;")
    if len(keys) == 3 and _DECIMAL_COMMA.fullmatch(text):
        return [text]
    if re.fullmatch("[0-9]+,[0-9]+", value.strip()):
        raise ValueError("could be one number or two: write a decimal point, or [least, most]")
    between = ";" if ";" in text else r"\.\.+|[,x\u00d7]" if re.search(r"\.\.|[,x\u00d7]", text) else r"\s+"
    return re.split(between, text)
