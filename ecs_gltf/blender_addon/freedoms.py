"""What a Blender rigid-body constraint allows and drives on each of its six axes.

Everything here is in metres and degrees, on the axes of the constraint's object in Blender, and measures
the second body against the first. Blender measures motors and most turns the other way.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from ecs_gltf.blender_addon.document import EPSILON

Range = tuple[float, float] | None  # from the rest pose; None is free

LOCKED = (0.0, 0.0)


@dataclass(frozen=True)
class Freedom:
    """One axis of a constraint: its limits, and the spring or the motor on it."""

    limits: Range = None
    stiffness: float = 0  # N/m or N·m/rad, towards the rest pose
    damping: float = 0  # N·s/m or N·m·s/rad
    velocity: float = 0  # the motor's target
    max_force: float = 0  # the motor's, in N or N·m

    @property
    def is_locked(self) -> bool:
        return self.limits is not None and max(map(abs, self.limits)) < 1e-6

    @property
    def is_driven(self) -> bool:
        return not self.is_locked and bool(self.stiffness or self.damping or self.max_force)

    def reversed(self) -> Self:
        """Return the same freedom, measured in the opposite direction."""
        return replace(self, limits=negated(self.limits), velocity=-self.velocity)


def read_freedoms(constraint: Any) -> list[Freedom]:
    """Return a constraint's slides along X, Y and Z, and then its turns about them."""
    locked = Freedom(LOCKED)
    match constraint.type:
        case "FIXED":
            return [locked] * 6
        case "POINT":
            return [locked] * 3 + [Freedom()] * 3
        case "HINGE":
            return [locked] * 5 + [_limited(constraint, "ang", "z").reversed()]
        case "SLIDER":
            return [_limited(constraint, "lin", "x")] + [locked] * 5
        case "PISTON":
            slide = _limited(constraint, "lin", "x")
            return [slide, locked, locked, _limited(constraint, "ang", "x"), locked, locked]
        case "MOTOR":
            slide, turn = (_motor(constraint, kind).reversed() for kind in ("lin", "ang"))
            return [slide, Freedom(), Freedom(), turn, Freedom(), Freedom()]
    read = _sprung if constraint.type == "GENERIC_SPRING" else _limited
    slides = [read(constraint, "lin", axis) for axis in "xyz"]
    return slides + [read(constraint, "ang", axis).reversed() for axis in "xyz"]


def _limited(constraint: Any, kind: str, axis: str) -> Freedom:
    name = f"limit_{kind}_{axis}"
    ends = f"{name}_lower", f"{name}_upper"
    if kind == "ang":
        limits = read_angles(constraint, f"use_{name}", *ends)
    elif getattr(constraint, f"use_{name}"):
        limits = getattr(constraint, ends[0]), getattr(constraint, ends[1])
    else:
        limits = None
    return Freedom(limits if limits and limits[0] <= limits[1] else None)  # A reversed range is free.


def _sprung(constraint: Any, kind: str, axis: str) -> Freedom:
    freedom = _limited(constraint, kind, axis)
    name = f"ang_{axis}" if kind == "ang" else axis
    if not getattr(constraint, f"use_spring_{name}"):
        return freedom
    # The older spring's damping is a limit on its speed, which the engine has nothing like.
    damping = getattr(constraint, f"spring_damping_{name}") if constraint.spring_type == "SPRING2" else 0
    return replace(freedom, stiffness=getattr(constraint, f"spring_stiffness_{name}"), damping=damping)


def _motor(constraint: Any, kind: str) -> Freedom:
    if not getattr(constraint, f"use_motor_{kind}"):
        return Freedom()
    velocity = getattr(constraint, f"motor_{kind}_target_velocity")
    force = getattr(constraint, f"motor_{kind}_max_impulse")  # Despite its name, Blender takes it as a force.
    return Freedom(velocity=math.degrees(velocity) if kind == "ang" else velocity, max_force=force)


def read_angles(settings: Any, switch: str, low: str, high: str) -> Range:
    """Return two properties in degrees, or None if `switch` is off or they allow a whole turn."""
    start, end = (math.degrees(getattr(settings, name)) for name in (low, high))
    return (start, end) if getattr(settings, switch) and end - start < 360 - EPSILON else None


def negated(limits: Range) -> Range:
    return limits and (-limits[1], -limits[0])
