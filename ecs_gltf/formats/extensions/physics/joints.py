"""The joint descriptions that KHR_physics_rigid_bodies and OMI_physics_joint share."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ecs_gltf.asset.physics.constraint import AxisLimit, Constraint, Drive, axes_named
from ecs_gltf.formats.extensions.physics.items import at_least_zero, read_table
from ecs_gltf.formats.gltf.handler import Element

_FIRST_AXIS = {"linear": 0, "angular": 3}
_MODES = {mode: mode for mode in ("force", "acceleration")}


def read_description(joint: Element, *, is_omi: bool) -> Constraint:
    """Return a joint's limits and drives, as a constraint with no ends."""
    limits = read_table(joint, "limits", "limit", lambda limit: list(_read_limit(limit, is_omi)))
    drives: dict[str, Drive] = {}
    read_table(joint, "drives", "drive", partial(_add_drive, drives, is_omi))
    return Constraint(limits=[one for limit in limits for one in limit or ()], drives=[*drives.values()])


def _read_limit(limit: Element, is_omi: bool) -> Iterator[AxisLimit]:
    """Yield a limit's parts. Several axes make one round limit for KHR, and one limit each for OMI."""
    span = limit.number("min", -math.inf), limit.number("max", math.inf)
    stiffness = _unless_negative(limit, "stiffness", is_omi)
    damping = at_least_zero(limit, "damping", 0.0)
    if not (limit.integers("linearAxes") or limit.integers("angularAxes")):
        raise ValueError("it has neither linearAxes nor angularAxes")
    for kind, first in _FIRST_AXIS.items():
        axes = sorted(
            {first + _checked_axis(axis, limit, f"{kind}Axes") for axis in limit.integers(f"{kind}Axes")}
        )
        for together in [[axis] for axis in axes] if is_omi else [axes] * bool(axes):
            yield AxisLimit(axes_named(together), *span, stiffness=stiffness, damping=damping)


def _add_drive(drives: dict[str, Drive], is_omi: bool, drive: Element) -> None:
    axis = axes_named([drive.choice("type", _FIRST_AXIS) + _checked_axis(drive.size("axis"), drive, "axis")])
    new = Drive(
        axis,
        position=drive.number("positionTarget", None),
        velocity=drive.number("velocityTarget", 0),
        stiffness=at_least_zero(drive, "stiffness", 0),
        damping=at_least_zero(drive, "damping", 0),
        max_force=_unless_negative(drive, "maxForce", is_omi),
        mode=drive.choice("mode", _MODES),  # type: ignore[arg-type]
    )
    drives[axis] = _summed(drives[axis], new) if axis in drives else new


def _summed(a: Drive, b: Drive) -> Drive:
    """Return the one drive whose force is that of two on an axis."""
    if a.mode != b.mode:
        raise ValueError("an earlier drive on the same axis has another mode")
    springs = [(one.stiffness, one.position) for one in (a, b) if one.stiffness and one.position is not None]
    dampers = [(one.damping, one.velocity) for one in (a, b) if one.damping]
    stiffness, damping = (sum(weight for weight, _ in terms) for terms in (springs, dampers))
    return replace(
        a,
        position=sum(weight * target for weight, target in springs) / stiffness if stiffness else None,
        velocity=sum(weight * target for weight, target in dampers) / damping if damping else 0,
        stiffness=stiffness,
        damping=damping,
        max_force=None if a.max_force is None or b.max_force is None else a.max_force + b.max_force,
    )


def _checked_axis(axis: int, owner: Element, key: str) -> int:
    if axis not in range(3):
        owner.log.reject("bad-physics", owner.at(key), f"an axis is 0, 1 or 2, and not {axis}")
    return axis


def _unless_negative(owner: Element, key: str, is_omi: bool) -> float | None:
    """Return a number that may be infinite, as None if it is. OMI writes that as a negative one."""
    return None if is_omi and owner.number(key, 0) < 0 else at_least_zero(owner, key, None)
