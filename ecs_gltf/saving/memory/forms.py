"""How to read an object's state as a tuple of values, and how to write that back into the same object."""

import gc
import random
from array import array
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain
from operator import is_
from types import MemberDescriptorType, SimpleNamespace
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from ecs_gltf.arrays import Array

Values: TypeAlias = tuple[Any, ...]
_PAGE = 1 << 15  # bytes: an array's pages that have not changed are shared with the snapshot before
_SMALL = 1 << 10  # bytes


class Unset:
    """Stands for an attribute that has no value."""


def are_same(values: Values, others: Values) -> bool:
    return len(values) == len(others) and all(map(is_, values, others))


def _addresses(objects: list[Any]) -> bytes:
    return np.fromiter(objects, object, len(objects)).tobytes()


class Form:
    """The way to read and write the objects of one type."""

    is_opaque = False  # Its values are no objects of the world's, and cost as much to read as to write.

    def read(self, target: Any, before: Values = ()) -> Values:
        """Return an object's state. What is unchanged since `before` comes as the very same values."""
        raise NotImplementedError

    def write(self, target: Any, values: Values) -> None:
        raise NotImplementedError

    def can_batch(self, target: Any) -> bool:
        """Return whether `fingerprint` works for an object."""
        return False

    def fingerprint(self, targets: list[Any]) -> object:
        """Return, quickly, something that differs whenever one of many objects has changed.

        It may go by addresses, so the values must be kept alive.
        """
        raise NotImplementedError

    def blank(self, target: Any) -> tuple[Callable[..., Any], Values]:
        """Return a function and its arguments that make an object like this one, to be written into."""
        return _new, (type(target),)


def _new(kind: Any) -> Any:
    if issubclass(kind, WeakKeyDictionary):
        return kind()
    return next((base for base in (*CONTAINERS, SimpleNamespace) if issubclass(kind, base)), object).__new__(
        kind
    )


class Container(NamedTuple):
    """How to empty and refill one of Python's containers, past any methods of a subclass."""

    items: Callable[[Any], Iterable[Any]]
    fill: Callable[[Any, Values], None]


def _mapping(kind: Any) -> Container:
    def fill(target: Any, values: Values) -> None:
        kind.clear(target)
        half = len(values) // 2
        pairs = zip(values[:half], values[half:], strict=True)
        if kind is dict:
            dict.update(target, pairs)
        for key, value in pairs:
            kind.__setitem__(target, key, value)

    return Container(lambda target: chain(kind.keys(target), kind.values(target)), fill)


def _collection(kind: Any, add: Callable[[Any, Values], None]) -> Container:
    def fill(target: Any, values: Values) -> None:
        kind.clear(target)
        add(target, values)

    return Container(kind.__iter__, fill)


CONTAINERS: dict[Any, Container] = {
    WeakKeyDictionary: _mapping(WeakKeyDictionary),
    OrderedDict: _mapping(OrderedDict),
    defaultdict: _mapping(dict),
    dict: _mapping(dict),
    list: _collection(list, list.extend),
    set: _collection(set, set.update),
    deque: Container(
        lambda target: (target.maxlen, *target),
        lambda target, values: deque.__init__(target, values[1:], values[0]),
    ),
}


def attributes_of(target: Any) -> list[str]:
    """Return the names of an object's slots and `__dict__`, or if some are `_derived`, of all others."""
    kind = type(target)
    members = (item for base in kind.__mro__ if "__slots__" in vars(base) for item in vars(base).items())
    names = [name for name, member in members if isinstance(member, MemberDescriptorType)]
    derived = getattr(kind, "_derived", ())
    if kind.__dictoffset__:
        names += vars(target) if derived else ["__dict__"]
    return [name for name in names if name not in derived]


class Plain(Form):
    """An object that has attributes, or is one of Python's containers, or both."""

    def __init__(self, example: Any) -> None:
        kind = type(example)
        self._container = next((CONTAINERS[base] for base in kind.__mro__ if base in CONTAINERS), None)
        self._names = [] if kind is WeakKeyDictionary else attributes_of(example)
        self._names += ["default_factory"] * issubclass(kind, defaultdict)
        self._kind = kind
        self._is_simple = kind in (dict, list, set) or not (self._container or hasattr(kind, "_derived"))

    def read(self, target: Any, before: Values = ()) -> Values:
        attributes = [getattr(target, name, Unset) for name in self._names]
        return (*attributes, *self._container.items(target)) if self._container else tuple(attributes)

    def write(self, target: Any, values: Values) -> None:
        for name, value in zip(self._names, values, strict=False):
            if value is Unset:
                with suppress(AttributeError):
                    object.__delattr__(target, name)
            elif getattr(target, name, Unset) is not value:
                _set(target, name, value)
        if self._container:
            self._container.fill(target, values[len(self._names) :])

    def can_batch(self, target: Any) -> bool:
        return self._is_simple

    def fingerprint(self, targets: list[Any]) -> object:
        held = gc.get_referents(*targets)
        if self._kind is dict:  # The collector does not look at keys that are all text.
            held += chain.from_iterable(targets)
        return _addresses(held), self._container and [*map(len, targets)]


def _set(target: Any, name: str, value: Any) -> None:
    if name == "__dict__" and isinstance(target, SimpleNamespace):  # It cannot be given another.
        vars(target).update(value)
    else:
        object.__setattr__(target, name, value)


class Numbers(Form):
    """An array of numbers that owns its memory."""

    is_opaque = True

    def read(self, target: Array, before: Values = ()) -> Values:
        data = _bytes_of(target)
        pages = [data[start : start + _PAGE] for start in range(0, len(data), _PAGE)]
        if len(before) != len(pages):
            return tuple(map(bytes, pages))
        return tuple(
            [old if old.startswith(page) else bytes(page) for old, page in zip(before, pages, strict=True)]
        )

    def write(self, target: Array, values: Values) -> None:
        if not target.flags.writeable:  # It has been locked since.
            target.flags.writeable = True
        data = _bytes_of(target)
        for start, page in zip(range(0, len(data), _PAGE), values, strict=True):
            data[start : start + _PAGE] = page

    def can_batch(self, target: Array) -> bool:
        return target.nbytes <= _SMALL

    def fingerprint(self, targets: list[Any]) -> object:
        return [*map(np.ndarray.tobytes, targets)]

    def blank(self, target: Array) -> tuple[Callable[..., Any], Values]:
        return _aligned_like, (
            type(target),
            target.shape,
            target.dtype,
            target.strides,
            target.ctypes.data % 64,
        )


def _bytes_of(target: Array) -> memoryview:
    return np.asarray(target).ravel("K").view(np.uint8).data


def _aligned_like(kind: Any, shape: Sequence[int], dtype: Any, strides: Sequence[int], offset: int) -> Any:
    """Return an array at the same place in a cache line, which kernels count on."""
    memory = bytearray(int(np.prod(shape)) * dtype.itemsize + 64)
    start = (offset - np.frombuffer(memory, np.uint8).ctypes.data) % 64
    return np.ndarray.__new__(kind, shape, dtype, memory, start, strides)


class Objects(Form):
    """An array of objects."""

    def read(self, target: Array, before: Values = ()) -> Values:
        return tuple(target.flat)

    def write(self, target: Array, values: Values) -> None:
        target.flat[:] = np.fromiter(values, object, len(values))

    def blank(self, target: Array) -> tuple[Callable[..., Any], Values]:
        return np.empty, (target.shape, object)


class Buffer(Form):
    """A `bytearray`, or an `array` of the standard library."""

    is_opaque = True

    def read(self, target: Any, before: Values = ()) -> Values:
        data = bytes(target)
        return before if before == (data,) else (data,)

    def write(self, target: Any, values: Values) -> None:
        target[:] = array(target.typecode, values[0]) if isinstance(target, array) else values[0]

    def blank(self, target: Any) -> tuple[Callable[..., Any], Values]:
        return type(target), (target.typecode,) if isinstance(target, array) else ()


class Dice(Form):
    """A random generator, of the standard library or of numpy."""

    is_opaque = True

    def read(self, target: Any, before: Values = ()) -> Values:
        if isinstance(target, random.Random):
            return (target.getstate(),)
        return (
            target.bit_generator.state
            if isinstance(target, np.random.Generator)
            else target.get_state(False),
        )

    def write(self, target: Any, values: Values) -> None:
        if isinstance(target, random.Random):
            target.setstate(values[0])
        elif isinstance(target, np.random.Generator):
            target.bit_generator.state = values[0]
        else:
            target.set_state(values[0])

    def blank(self, target: Any) -> tuple[Callable[..., Any], Values]:
        if isinstance(target, np.random.Generator):
            return _generator, (type(target.bit_generator),)
        return type(target), ()


def _generator(bits: Any) -> np.random.Generator:
    return np.random.Generator(bits())


class Exported(Form):
    """An object that gives and takes its own state, with `_export` and `_import`."""

    is_opaque = True

    def read(self, target: Any, before: Values = ()) -> Values:
        values: Values = target._export()
        return values

    def write(self, target: Any, values: Values) -> None:
        target._import(*values)
