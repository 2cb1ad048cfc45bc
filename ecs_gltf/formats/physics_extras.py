"""Reads colliders, bodies and joint limits from extras. docs/physics.md lists the keys."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from ecs_gltf.asset.physics import UNUSED_ANGLES, Collider, JointLimit, RigidBody
from ecs_gltf.asset.report import IssueLog, pointer_to
from ecs_gltf.errors import suggest

_Result = TypeVar("_Result")
# Each spelling of a key: the field that it sets, and how its value is read.
_Keys = Mapping[str, tuple[str, Callable[[Any], Any]]]


class Tags(NamedTuple):
    """The extras of one object, and the pointer to them."""

    extras: Any
    pointer: str


class NodePhysics(NamedTuple):
    collider: Collider | None
    rigid_body: RigidBody | None
    joint_limit: JointLimit | None


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("must be a number")
    return float(value)


def _vector(value: Any) -> list[float]:
    if not isinstance(value, list) or len(value) != 3:
        raise ValueError("must be three numbers")
    return [_number(item) for item in value]


def _word(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a word")
    return value.strip().lower()


def _flag(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("must be true or false")
    return bool(value)


def _degrees(value: Any) -> float:
    return math.radians(_number(value))


_COLLIDER_KEYS: _Keys = {
    **dict.fromkeys(("type", "shape", "collider"), ("shape", _word)),
    **{key: (key, _number) for key in ("radius", "height", "mass", "friction", "restitution")},
    **{key: (key, _vector) for key in ("size", "center", "axis")},
    "half_height": ("height", lambda value: 2 * _number(value)),
    "box_half_extents": ("size", lambda value: [2 * half for half in _vector(value)]),
    "trigger": ("trigger", _flag),
}
_LIMIT_KEYS: _Keys = {
    "type": ("type", _word),
    **dict.fromkeys(("axis", "hinge_axis"), ("axis", _vector)),
    **dict.fromkeys(("min", "limit_min_deg", "hinge_min_deg"), ("min", _degrees)),
    **dict.fromkeys(("max", "limit_max_deg", "hinge_max_deg"), ("max", _degrees)),
    **dict.fromkeys(("swing", "swing_limit_deg"), ("swing", _degrees)),
    **dict.fromkeys(("twist", "twist_limit_deg"), ("twist", _degrees)),
}
_COLLIDER_BLOCKS, _LIMIT_BLOCKS = ("physics", "collider"), ("joint_limit", "constraint")
_UNSUPPORTED = ("collision_group", "collision_mask")
# A joint always ties to the nearest ancestor with a collider, which is what `parent_bone` names.
_READ_ELSEWHERE = ("parent_bone", *_LIMIT_BLOCKS)


def read_physics(
    name: str, places: list[Tags], surface: Callable[[], str | None], log: IssueLog
) -> NodePhysics:
    """What the first of `places` to have a collider, and the first to have a limit, say."""
    reader = _Reader(name, log)
    shape_block = reader.find(places, _COLLIDER_BLOCKS)
    limit_block = reader.find([*places, *([shape_block] if shape_block else [])], _LIMIT_BLOCKS)

    def make_collider(mass: float = 0, **given: Any) -> tuple[Collider, RigidBody | None]:
        return Collider(**given, surface=surface()), RigidBody(mass=mass) if mass else None

    def make_limit(**given: Any) -> JointLimit | None:
        for angle in UNUSED_ANGLES.get(given["type"], ()):
            if limit_block and given.pop(angle, None) is not None:
                message = f"node {name!r}: a {given['type']} has no {angle}; it is ignored"
                log.repaired("unknown-key", limit_block.pointer, message)
        return None if given["type"] == "none" else JointLimit(**given)

    collider, body = reader.build(shape_block, _COLLIDER_KEYS, make_collider) or (None, None)
    return NodePhysics(collider, body, reader.build(limit_block, _LIMIT_KEYS, make_limit))


class _Reader:
    def __init__(self, name: str, log: IssueLog) -> None:
        self.name, self.log = name, log

    def find(self, places: list[Tags], keys: tuple[str, ...]) -> Tags | None:
        for extras, parent in places:
            for key in keys:
                block = extras.get(key) if isinstance(extras, Mapping) else None
                if block is None:
                    continue
                if isinstance(block, str):
                    block = _parse_json(block)
                if isinstance(block, Mapping):
                    return Tags(block, pointer_to(parent, key))
                self._drop(pointer_to(parent, key), f"{key!r} must be a JSON object, not {extras[key]!r}")
        return None

    def build(self, block: Tags | None, keys: _Keys, make: Callable[..., _Result]) -> _Result | None:
        if block is None:
            return None
        given = {}
        for key, value in block.extras.items():
            pointer = pointer_to(block.pointer, key)
            if key in keys:
                field, convert = keys[key]
                try:
                    given[field] = convert(value)
                except (ValueError, OverflowError) as error:
                    self._drop(pointer, f"{key!r} {error}, not {value!r}")
                    return None
            elif key in _UNSUPPORTED:
                self.log.repaired(
                    "unsupported-key", pointer, f"node {self.name!r}: {key!r} is not supported and is ignored"
                )
            elif key not in _READ_ELSEWHERE:
                self.log.repaired(
                    "unknown-key", pointer, f"node {self.name!r}: {key!r} is ignored. {suggest(key, keys)}"
                )
        try:
            if keys["type"][0] not in given:
                raise ValueError("there is no 'type'")
            return make(**given)
        except ValueError as error:
            self._drop(block.pointer, str(error))
            return None

    def _drop(self, pointer: str, cause: str) -> None:
        self.log.dropped("bad-physics", pointer, f"node {self.name!r} loses this tag: {cause}")


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
