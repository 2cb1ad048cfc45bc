"""Sorts the objects that a world holds by what a snapshot must do with each.

A *node* can change, and has a `Form`. A *holder*, such as a tuple, cannot, but may hold nodes. A *leaf* needs
nothing done.
"""

import datetime
import logging
import random
import re
import weakref
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np

from ecs_gltf import marks
from ecs_gltf.arrays import Array
from ecs_gltf.saving.memory import forms
from ecs_gltf.saving.memory.forms import CONTAINERS, Form, Plain, attributes_of

Role: TypeAlias = Form | Callable[[Any], Iterable[Any]] | None  # of a node, a holder or a leaf

_LEAVES = (
    *(type(None), type(...), str, bytes, Number, range, slice, Enum, np.generic, np.dtype, np.ufunc),
    *(type, FunctionType, ModuleType, weakref.ref, logging.Logger, re.Pattern, PurePath, UUID),
    *(datetime.date, datetime.time, datetime.timedelta, datetime.tzinfo),
)
_HOLDERS: dict[type, Callable[[Any], Iterable[Any]]] = {
    tuple: tuple.__iter__,
    frozenset: frozenset.__iter__,
    partial: lambda held: (held.func, *held.args, *held.keywords.values()),
    MethodType: lambda held: (held.__self__,),
    BuiltinFunctionType: lambda held: (held.__self__,),
    MappingProxyType: lambda held: (*held, *held.values()),
    memoryview: lambda held: (held.obj,),
}
_NUMBERS = forms.Numbers()
_OBJECTS = forms.Objects()
_IMMUTABLE_TYPE = 1 << 8  # a flag that no class written in Python has


class UncopyableError(TypeError):
    """An object has state that Python cannot see."""


def owner_of(view: Array) -> Array:
    """Return the array whose memory an array is, or is a view of."""
    while isinstance(view.base, np.ndarray):
        view = view.base
    return view


def role_of(item: Any) -> Role:
    kind = type(item)
    if kind not in marks.conclusions:
        marks.conclusions[kind] = _role_by_type(item)
    role: Role = marks.conclusions[kind]
    if role is not _NUMBERS:
        return role
    owner = owner_of(item)
    if not owner.flags.writeable:
        return None
    return _viewed if owner is not item else _OBJECTS if item.dtype.hasobject else _NUMBERS


def _viewed(view: Array) -> tuple[Array]:
    return (owner_of(view),)


def _role_by_type(item: Any) -> Role:
    kind = type(item)
    mark = marks.mark_of(kind)
    if mark in ("shared", "transient") or kind is object or isinstance(item, _LEAVES):
        return None
    if holder := next((parts for base, parts in _HOLDERS.items() if isinstance(item, base)), None):
        return holder
    if hasattr(kind, "_export") and hasattr(kind, "_import"):
        return forms.Exported()
    if isinstance(item, np.ndarray) and not hasattr(item, "mask"):
        return _NUMBERS
    if isinstance(item, bytearray | array):
        return forms.Buffer()
    if isinstance(item, random.Random | np.random.Generator | np.random.RandomState):
        return forms.Dice()
    if not all(base in CONTAINERS or base is SimpleNamespace or _is_python(base) for base in kind.__mro__):
        raise UncopyableError(f"a {kind.__module__}.{kind.__qualname__} cannot be copied")
    if mark is None and getattr(getattr(kind, "__dataclass_params__", None), "frozen", False):
        return partial(_fields, attributes_of(item))
    return Plain(item)


def _is_python(kind: type) -> bool:
    """Return whether a class adds nothing to its objects but slots and a `__dict__`."""
    if kind.__basicsize__ == object.__basicsize__:
        return True
    is_native = kind.__flags__ & _IMMUTABLE_TYPE or isinstance(vars(kind).get("__new__"), BuiltinFunctionType)
    return not is_native and ("__slots__" in vars(kind) or kind.__dictoffset__ != 0)


def _fields(names: list[str], frozen: Any) -> Iterator[Any]:
    for name in names:
        yield from vars(frozen).values() if name == "__dict__" else [getattr(frozen, name, None)]


def nodes_in(values: Iterable[Any]) -> dict[int, Any]:
    """Return the nodes among some values and in their holders, by `id`."""
    nodes = {}
    opened = set()
    known = marks.conclusions.get
    waiting = [values]
    while waiting:
        for item in [item for item in waiting.pop() if known(type(item), True) is not None]:
            if isinstance(role := role_of(item), Form):
                nodes[id(item)] = item
            elif role and id(item) not in opened:
                opened.add(id(item))
                waiting.append(role(item))
    return nodes


def form_of(node: Any) -> Form:
    form = role_of(node)
    assert isinstance(form, Form)
    return form


def reach(values: Iterable[Any], stops: Collection[int], *, strict: bool = False) -> Iterator[Any]:
    """Yield the nodes that some values lead to, without passing those whose `id` is in `stops`.

    Unless it is `strict`, it also stops wherever something cannot be copied.
    """
    seen = set()
    waiting = [[value] for value in values]
    while waiting:
        try:
            found = nodes_in(waiting.pop())
        except UncopyableError:
            if strict:
                raise
            continue
        for key, node in found.items():
            if key not in seen and key not in stops:
                seen.add(key)
                yield node
                if not (form := form_of(node)).is_opaque:
                    waiting.append([*form.read(node)])
