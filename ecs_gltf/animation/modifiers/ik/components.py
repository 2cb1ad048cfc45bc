"""`TwoBoneIK`, `LookAt`, `ChainIK` and `FootIK`.

They run at the start of the POSE stage, on the pose that clips have made. Their fields can be set
at any time. A target is an entity or a point in the world, and with None a solver does nothing,
as is also the case once its target is despawned.
"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from ecs_gltf.arrays import Array
from ecs_gltf.asset.text import split_words
from ecs_gltf.scene.checked_fields import (
    Listened,
    checked,
    entity_id,
    fraction,
    not_negative,
    optional,
    vector,
)

Target: TypeAlias = int | Sequence[float] | Array | None  # an entity, or a point


def as_target(value: Any, what: str) -> Target:
    if value is None:
        return None
    return vector(3)(value, what) if hasattr(value, "__len__") else entity_id(value, what)


def _direction(value: Any, what: str) -> Any:
    if not any(direction := vector(3)(value, what)):
        raise ValueError(f"{what} must be a direction, not {value!r}")
    return direction


def _count(value: Any, what: str) -> int:
    if not hasattr(value, "__index__") or value < 1:
        raise ValueError(f"{what} must be a whole number of at least 1, not {value!r}")
    return int(value)


def _entities(value: Any, what: str) -> tuple[int, ...]:
    if not isinstance(value, Sequence) or not value:
        raise TypeError(f"{what} must be a list of entity ids, not {value!r}")
    return tuple(entity_id(item, what) for item in value)


def _names(value: Any, what: str) -> tuple[str, ...]:
    if (names := split_words(value)) is None:
        raise TypeError(f"{what} must be the names of collision groups, not {value!r}")
    return names


class Solver(Listened):
    """The base of the IK components."""

    __slots__ = ()
    weight: float


@dataclass(slots=True, eq=False)
class TwoBoneIK(Solver):
    """IK for a hand or a foot: the two bones above bend to reach `target`, or point at it if too far."""

    target: Target = checked(as_target, None)
    _: KW_ONLY
    pole: Target = checked(as_target, None)
    """What the elbow or knee points towards. With None, the joint stays on the clip's side."""
    weight: float = checked(fraction, 1)
    align: bool = False
    """Whether the hand or foot also takes the rotation of `target`, if that is an entity."""
    upper: int | None = checked(optional(entity_id), None)
    """`upper` and `lower` are the bones that bend: by default, the entity's grandparent and parent."""
    lower: int | None = checked(optional(entity_id), None)


@dataclass(slots=True, eq=False)
class LookAt(Solver):
    """A constraint that turns a head, an eye or a turret to face `target`."""

    target: Target = checked(as_target, None)
    _: KW_ONLY
    weight: float = checked(fraction, 1)
    max_yaw: float = checked(not_negative, math.radians(80))
    """The limit on turning, in radians either way from the direction that the clip gives."""
    max_pitch: float = checked(not_negative, math.radians(50))
    bones: int = checked(_count, 1)
    """How many bones share the turn: 2 for a head and its neck."""
    forward: Sequence[float] | None = checked(optional(_direction), None)
    """The facing axis, in the bone's space. By default this and `up` are the model's +Z and +Y, at rest."""
    up: Sequence[float] | None = checked(optional(_direction), None)


@dataclass(slots=True, eq=False)
class ChainIK(Solver):
    """IK for the tip of a tail or a crane, which turns the `bones` above, each within its `JointLimit`."""

    target: Target = checked(as_target, None)
    _: KW_ONLY
    bones: int = checked(_count, 3)
    weight: float = checked(fraction, 1)


@dataclass(slots=True, eq=False, kw_only=True)
class FootIK(Solver):
    """IK for a character's root, which fits the feet to the ground and lowers the pelvis to let them reach.

    Clips are taken to walk on level ground through the entity's origin.
    """

    feet: Sequence[int] | None = checked(optional(_entities), None)
    """The foot entities, each ending a two-bone leg. By default they are those of the prefab's `humanoid`."""
    weight: float = checked(fraction, 1)
    reach: float = checked(not_negative, 0.5)
    """How far up and down a foot follows the ground, as a fraction of a leg's length."""
    mask: Sequence[str] | None = checked(optional(_names), None)
    """The collision groups that count as ground. The feet never stand on a character."""
