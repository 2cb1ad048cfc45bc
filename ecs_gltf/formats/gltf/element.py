"""Typed access to a JSON document, with errors that say where."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, TypeVar

from ecs_gltf.arrays import FLOAT32_MAX
from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.asset.validation.numbers import check_index

_Value = TypeVar("_Value")
_Default = TypeVar("_Default")


class Element:
    """One JSON object of a file. `data` is the plain dict, and `pointer` is where it stands.

    The typed readers give their default for a member that is missing or null. For one of the wrong
    type they raise `AssetError`, which names the file and the place.
    """

    __slots__ = ("data", "log", "pointer")

    def __init__(self, data: Any, pointer: str, log: IssueLog) -> None:
        if not isinstance(data, dict):
            log.reject("wrong-type", pointer, f"expected an object, found {reprlib.repr(data)}")
        self.data: dict[str, Any] = data  # the plain dict
        self.pointer = pointer  # its place in the file
        self.log = log  # where its faults are reported

    def __contains__(self, key: str) -> bool:
        return self.data.get(key) is not None

    def __getitem__(self, key: str) -> Any:
        if key not in self:
            self._wrong(key, "a value")
        return self.data[key]

    def __repr__(self) -> str:
        return f"<Element {self.pointer!r}: {reprlib.repr(self.data)}>"

    def get(self, key: str, default: Any = None) -> Any:
        """Return a member's raw value, or `default` if it is missing or null."""
        return self.data[key] if key in self else default

    @property
    def index(self) -> int:
        """The object's index in its list, such as a node's index."""
        return int(self.pointer.rpartition("/")[2])

    @property
    def extras(self) -> Any:
        """The object's raw custom properties, or None."""
        return self.data.get("extras")

    @property
    def name(self) -> str:
        """The object's name, or "" if it has none."""
        name = self.data.get("name")
        return "" if name is None or isinstance(name, dict | list) else str(name)

    def at(self, key: str) -> str:
        """Return the JSON pointer of a member."""
        return pointer_to(self.pointer, key)

    def child(self, key: str) -> "Element":
        """Return a member that is an object. A missing member gives an empty element."""
        value = self.data.get(key)
        return Element({} if value is None else value, f"{self.pointer}/{key}", self.log)

    def extension(self, name: str) -> "Element":
        """Return the object's data for an extension, or an empty element if it has none."""
        return self.child("extensions").child(name)

    def children(self, key: str) -> list["Element"]:
        """Return a member that is a list of objects."""
        table = f"{self.pointer}/{key}"
        log = self.log
        return [Element(item, f"{table}/{i}", log) for i, item in enumerate(self._list(key))]

    def integer(self, key: str, default: _Default) -> int | _Default:
        """Return a member that is a whole number."""
        value = self.data.get(key)
        if type(value) is int:
            return value
        return default if value is None else self._as_integer(value, key)

    def size(self, key: str, default: int | None = None) -> int:
        """Return a member that is a whole number of at least 0. With no default, the member is required."""
        value = self.data.get(key, default)
        if type(value) is not int:
            value = self.integer(key, default)
        if value is None or value < 0:
            self._wrong(key, "a whole number of at least 0")
        return value

    def integers(self, key: str) -> list[int]:
        """Return a member that is a list of whole numbers."""
        return [self._as_integer(item, key) for item in self._list(key)]

    def lookup(self, key: str, table: Sequence[_Value], what: str) -> _Value:
        """Return the entry of `table` that a required member indexes. `what` names the entry in errors."""
        index = self.data.get(key)
        if type(index) is not int or index < 0:
            index = self.size(key)
        if index >= len(table):
            self.log.reject(
                "index-out-of-range", self.at(key), f"{what} {index} does not exist (there are {len(table)})"
            )
        return table[index]

    def optional(self, key: str, table: Sequence[_Value], what: str) -> _Value | None:
        """Return the entry of `table` that an optional member indexes, or None. Report a bad index."""
        index = self.integer(key, None)
        if index is None or not check_index(index, table, what, self.at(key), self.log):
            return None
        return table[index]

    def raw_numbers(self, key: str, size: int | None = None) -> list[float] | None:
        """Return a member that is a list of numbers, finite or not, or None if it is missing."""
        if key not in self:
            return None
        numbers = [self._as_number(item, key) for item in self._list(key)]
        if size is not None and len(numbers) != size:
            self._wrong(key, f"{size} numbers")
        return numbers

    def numbers(self, key: str, default: tuple[float, ...]) -> Any:
        """Return a list member as a tuple, or `default` if it is missing or any number is not finite.

        Raise `AssetError` if its length is not that of `default`.
        """
        numbers = self.raw_numbers(key, len(default))
        return tuple(numbers) if numbers is not None and self._finite(numbers, key) else default

    def number(self, key: str, default: _Default) -> float | _Default:
        """Return a member that is a number, or `default` if it is not finite."""
        if key not in self:
            return default
        number = self._as_number(self.data[key], key)
        return number if self._finite([number], key) else default

    def flag(self, key: str, default: bool = False) -> bool:
        """Return a member that is true or false."""
        if self.data.get(key) not in (None, True, False):
            self._wrong(key, "true or false")
        return bool(self.get(key, default))

    def text(self, key: str, default: str = "") -> str:
        """Return a member that is a string."""
        value = self.data.get(key)
        if value is not None and not isinstance(value, str):
            self._wrong(key, "a string")
        return default if value is None else value

    def texts(self, key: str) -> list[str]:
        """Return a member that is a list of strings."""
        if not all(isinstance(item, str) for item in self._list(key)):
            self._wrong(key, "a list of strings")
        return self._list(key)

    def choice(self, key: str, options: Mapping[Any, _Value], default: object = None) -> _Value:
        """Return `options[member]`, or `options[default]` if it is missing. Else raise `AssetError`."""
        value = self.data.get(key)
        try:
            return options[default if value is None else value]
        except (KeyError, TypeError):
            self._wrong(key, f"one of {', '.join(map(str, options))}")

    def _list(self, key: str) -> list[Any]:
        value = self.data.get(key)
        if value is not None and not isinstance(value, list):
            self._wrong(key, "a list")
        return value or []

    def _as_integer(self, value: Any, key: str) -> int:
        # JSON has one kind of number, and some writers print 3 as 3.0.
        if type(value) is not int and not (type(value) is float and value.is_integer()):
            self._wrong(key, "whole numbers")
        return int(value)

    def _as_number(self, value: Any, key: str) -> float:
        if value is None:  # JavaScript writes NaN and infinity as null.
            return math.nan
        if type(value) not in (int, float):
            self._wrong(key, "numbers")
        return math.inf if abs(value) > FLOAT32_MAX else float(value)

    def _finite(self, numbers: list[float], key: str) -> bool:
        count = sum(not math.isfinite(number) for number in numbers)
        if count:
            self.log.repaired("non-finite", self.at(key), "it is not finite; the default is used", count)
        return not count

    def _wrong(self, key: str, expected: str) -> NoReturn:
        found = reprlib.repr(self.data[key]) if key in self else "nothing"
        self.log.reject("wrong-type", self.at(key), f"expected {expected}, found {found}")
