"""The reader of `constraint` tags, which join a node to another. docs/constraints.md lists the keys."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ecs_gltf.asset.physics.constraint import AXES, AxisLimit, Constraint, Drive
from ecs_gltf.asset.text import fold
from ecs_gltf.errors import suggest
from ecs_gltf.formats.extras import values

_TYPES = values.Choice(
    fixed="weld",
    ball="ball_socket ball_and_socket",
    hinge="revolute",
    slider="prismatic",
    distance="rod",
    rope="",
    spring="",
    generic="",
)
_MODES = values.Choice(force="", acceleration="")
_AXES = values.Choice(**dict.fromkeys(AXES, ""))


def _newtons(value: Any) -> float:
    return values.number(value, "n")


_COMMON: values.Readers = {
    "type": _TYPES,
    "to": values.name,
    "body": values.name,
    "anchor": values.vector,
    "to_anchor": values.vector,
    "collide": values.flag,
    "break_force": _newtons,
    "break_torque": values.number,
    "drive": values.unpacked,
}
_OWN: dict[str, values.Readers] = {
    "fixed": {},
    "ball": {"axis": values.direction, "swing": values.angle, "twist": values.angle_range},
    "hinge": {"axis": values.direction, "min": values.angle, "max": values.angle},
    "slider": {"axis": values.direction, "min": values.number, "max": values.number},
    "distance": {"min": values.number, "max": values.number},
    "rope": {"length": values.number},
    "spring": {"length": values.number, "stiffness": values.number, "damping": values.number},
    "generic": {"limits": values.unpacked},
}
_ONLY_AXIS = {"hinge": "rx", "slider": "x"}
_SPRING: values.Readers = {"stiffness": values.number, "damping": values.number}
Ignore = Callable[[str], None]  # takes a message about a key that is not read


@dataclass
class ConstraintTag:
    """A tag's constraint, in the space of the tag's node, and the names of the nodes that it joins."""

    constraint: Constraint
    body: str | None
    to: str


def read_constraint(entries: list[tuple[str, Any]], ignore: Ignore) -> ConstraintTag:
    """Read the keys of a `constraint` tag, or raise `ValueError`, which names the key and the cause."""
    kind = _read_keys(entries, {"type": _TYPES}, _quietly)["type"]
    fields = _read_keys(entries, {**_COMMON, **_OWN[kind]}, ignore)
    del fields["type"]
    to = fields.pop("to")
    body = fields.pop("body", None)
    if kind == "spring" and "stiffness" not in fields:
        raise ValueError("a spring needs a 'stiffness'")
    if "to_anchor" in fields:
        fields["other_anchor"] = fields.pop("to_anchor")
    elif fold(to) == "world" and kind in ("distance", "rope", "spring"):
        raise ValueError(f"a {kind} to the world needs a 'to_anchor'")
    drives = values.as_list(fields.pop("drive", []))
    fields["drives"] = [_read_drive(drive, _ONLY_AXIS.get(kind), ignore) for drive in drives]
    if kind == "generic":
        fields["limits"] = [_read_limit(limit, ignore) for limit in values.as_list(fields.get("limits", []))]
    make = Constraint if kind == "generic" else getattr(Constraint, kind)
    return ConstraintTag(make(None, -1, **fields), body, to)


def _entries_in(value: Any) -> list[tuple[str, Any]]:
    if not isinstance(members := values.unpacked(value), Mapping):
        raise ValueError(f"{value!r} must be an object")
    return list(members.items())


def _quietly(message: str) -> None:
    pass


def _read_keys(entries: Iterable[tuple[str, Any]], readers: values.Readers, ignore: Ignore) -> dict[str, Any]:
    spellings = {fold(name): name for name in readers}
    fields: dict[str, Any] = {}
    for key, value in entries:
        if (name := spellings.get(fold(key))) is None:
            ignore(f"{key!r} is ignored. {suggest(key.strip(), readers)}")
            continue
        try:
            result = readers[name](value)
        except ValueError as error:
            raise ValueError(f"{key!r} is {value!r}, which {error}") from None
        if fields.setdefault(name, result) != result:
            raise ValueError(f"{key!r} is {value!r}, which contradicts another key")
    return fields


def _read_drive(members: Any, usual_axis: str | None, ignore: Ignore) -> Drive:
    entries = _entries_in(members)
    if not (axis := _read_keys(entries, {"axis": _AXES}, _quietly).get("axis", usual_axis)):
        raise ValueError(f"its drive needs an 'axis': one of {', '.join(AXES)}")
    amount = values.angle if axis.startswith("r") else values.number
    readers: values.Readers = {
        "axis": _AXES,
        "position": amount,
        "velocity": amount,
        "max_force": _newtons,
        "mode": _MODES,
    }
    return Drive(**_read_keys(entries, {**readers, **_SPRING}, ignore) | {"axis": axis})


def _read_limit(members: Any, ignore: Ignore) -> AxisLimit:
    entries = _entries_in(members)
    if not (axes := fold(_read_keys(entries, {"axes": values.name}, _quietly).get("axes", ""))):
        raise ValueError("each limit needs its 'axes', such as 'x' or 'ryz'")
    amount = values.angle if axes.startswith("r") else values.number
    fields = _read_keys(entries, {"axes": values.name, "min": amount, "max": amount, **_SPRING}, ignore)
    if "min" in fields or "max" in fields:  # With neither it locks, and with one the other end is open.
        fields = {"min": -math.inf, "max": math.inf} | fields
    fields["axes"] = axes
    return AxisLimit(**fields)
