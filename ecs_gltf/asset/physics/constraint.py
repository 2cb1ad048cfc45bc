"""`Constraint`, which joins two bodies, and the limits and drives of its six axes.

The description is that of KHR_physics_rigid_bodies: two frames, and limits on one, two or three axes at once.
"""

import math
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Protocol, Self, get_args

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.frozen import Frozen, replaced_whole
from ecs_gltf.asset.physics.components import Quaternion, Vector3
from ecs_gltf.marks import copied

AXES = ("x", "y", "z", "rx", "ry", "rz")  # Those that begin with "r" turn, and the others slide.
DriveMode = Literal["force", "acceleration"]


def axes_named(indices: Sequence[int]) -> str:
    """Return the name of some indices into `AXES`, which must all slide or all turn."""
    return "r" * (indices[0] >= 3) + "".join("xyz"[index % 3] for index in indices)


@dataclass(frozen=True)
class AxisLimit(Frozen):
    """Keeps a measure of a constraint from `min` to `max`, in metres or radians. By default it locks.

    `axes` is "x", "y" or "z" for the offset along one axis, and "rx", "ry" or "rz" for the turn about one.
    Several make one round limit: "yz" is the distance from the X axis, "xyz" the distance between the frames,
    "ryz" the swing of the X axis, and "rxyz" the whole turn. An end of a distance that is None is the
    distance at which the bodies are first joined.

    With a `stiffness` (N/m or N·m/rad) the limit is soft: beyond it, a spring with `damping` pushes back.
    """

    axes: str
    min: float | None = 0.0
    max: float | None = 0.0
    _: KW_ONLY
    stiffness: float | None = None
    damping: float = 0.0

    def __post_init__(self) -> None:
        letters = sorted(self.axes.removeprefix("r")) if isinstance(self.axes, str) else []
        if "".join(letters) not in ("x", "y", "z", "xy", "xz", "yz", "xyz"):
            self._fail("axes", 'some of "xyz", after an "r" if they turn')
        self._set(axes="r" * self._is_angular + "".join(letters))
        for name, open_end in (("min", -math.inf), ("max", math.inf)):
            if getattr(self, name) is None and self.axes != "xyz":
                self._fail(name, "a number")
            if getattr(self, name) != open_end:
                self._check_numbers(name)
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"a limit's min, {self.min:g}, must not be above its max, {self.max:g}")
        if len(letters) > 1:
            self._check_numbers(*["max"] * (self.max != math.inf), least=0)
        self._check_numbers("stiffness", "damping", least=0)
        self._check_given("damping")

    @property
    def _is_angular(self) -> bool:
        """Whether it limits a turn, and not an offset."""
        return self.axes.startswith("r")

    @property
    def _indices(self) -> tuple[int, ...]:
        """The places of its axes in `AXES`."""
        return tuple("xyz".index(letter) + 3 * self._is_angular for letter in self.axes.removeprefix("r"))

    @property
    def _is_lock(self) -> bool:
        """Whether it holds its axes rigidly at 0."""
        if self.stiffness is not None or self.max != 0:
            return False
        return self.min == 0 or len(self._indices) > 1


@dataclass(frozen=True)
class Drive(Frozen):
    """A motor on one axis of a constraint: "x", "y" or "z" to slide, or "rx", "ry" or "rz" to turn.

    Its force, or torque, is `stiffness * (position - now) + damping * (velocity - now)`, up to `max_force`.
    With neither coefficient it holds its `velocity` as firmly as `max_force` lets it, or goes to its
    `position` and stops there, at no more than `velocity` if that is given. In the mode "acceleration" the
    coefficients are multiplied by the mass that is driven.
    """

    axis: str
    _: KW_ONLY
    position: float | None = None
    velocity: float = 0.0
    stiffness: float | None = None
    damping: float | None = None
    max_force: float | None = None
    mode: DriveMode = "force"

    def __post_init__(self) -> None:
        self._check_choice("axis", AXES)
        self._check_choice("mode", get_args(DriveMode))
        self._check_numbers("position", "velocity")
        self._check_given("velocity")
        self._set(max_force=None if self.max_force == math.inf else self.max_force)
        self._check_numbers("stiffness", "damping", "max_force", least=0)


class Connected(Protocol):
    """What a world knows of one of its constraints."""

    is_broken: bool

    def is_active(self) -> bool: ...
    def load(self) -> Doubles: ...
    def displacement(self) -> Doubles: ...
    def drives_changed(self) -> None: ...


@copied
@replaced_whole
@dataclass(frozen=True, eq=False)
class Constraint(Frozen):
    """Joins `body` to `other`, or to the world. Put it on any entity, which is also the `body` by default.

    Each end has a frame: an `anchor` and a `rotation` in its entity's own space. What `other` leaves out is
    taken from where the body's frame is at the next step or query. `limits` and `drives` measure the body's
    frame along and about the axes of the other's, and an axis with no limit is free.

    An end holds the body at or above its entity, or on an instance's root, the nearest body below. With
    none, it follows the entity. The two bodies pass through each other unless they are to `collide`.
    It breaks for good once it has to bear more than `break_force` (N) or `break_torque` (N·m).
    """

    body: int | None = None
    other: int | None = None
    _: KW_ONLY
    limits: Sequence[AxisLimit] = ()
    drives: Sequence[Drive] = ()
    anchor: Vector3 = (0.0, 0.0, 0.0)
    rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)
    other_anchor: Vector3 | None = None
    other_rotation: Quaternion | None = None
    collide: bool = False
    break_force: float | None = None
    break_torque: float | None = None

    def __post_init__(self) -> None:
        for name in ("body", "other"):
            end = getattr(self, name)
            if end is not None and (isinstance(end, bool) or not isinstance(end, int | np.integer)):
                raise TypeError(f"Constraint.{name} must be an entity id or None, not {end!r}")
        if self.body is not None and self.body == self.other:
            raise ValueError(f"a Constraint cannot join {self.body} to itself")
        for name, kind in (("limits", AxisLimit), ("drives", Drive)):
            items = getattr(self, name)
            if not isinstance(items, Sequence) or not all(isinstance(item, kind) for item in items):
                raise TypeError(f"Constraint.{name} must be a list of {kind.__name__}, not {items!r}")
            self._set(**{name: tuple(items)})
        if len({drive.axis for drive in self.drives}) < len(self.drives):
            raise ValueError("a Constraint has at most one Drive on each axis")
        self._check_given("anchor", "rotation")
        for prefix in ("", "other_"):
            self._check_vector(f"{prefix}anchor", 3)
            self._check_rotation(f"{prefix}rotation")
        self._set(
            **{name: None for name in ("break_force", "break_torque") if getattr(self, name) == math.inf}
        )
        self._check_numbers("break_force", "break_torque", positive=True)
        if not isinstance(self.collide, int | np.bool_):
            raise TypeError(f"Constraint.collide must be True or False, not {self.collide!r}")

    @classmethod
    def fixed(cls, body: int | None = None, other: int | None = None, **options: Any) -> Self:
        """Weld two bodies together. Here and below, `options` are the constructor's keywords."""
        return cls(body, other, limits=[AxisLimit("xyz"), AxisLimit("rxyz")], **options)

    @classmethod
    def ball(
        cls,
        body: int | None = None,
        other: int | None = None,
        *,
        axis: Vector3 = (0, 1, 0),
        swing: float = math.inf,
        twist: float | tuple[float, float] = math.inf,
        **options: Any,
    ) -> Self:
        """Join two bodies at a point. The body's `axis` may `swing` and `twist` so many radians."""
        least, most = twist if isinstance(twist, Iterable) else (-twist, twist)
        limits = [AxisLimit("xyz"), AxisLimit("ryz", 0, swing), AxisLimit("rx", least, most)]
        return cls(body, other, limits=_bounded(limits), rotation=_along(axis), **options)

    @classmethod
    def hinge(
        cls,
        body: int | None = None,
        other: int | None = None,
        *,
        axis: Vector3 = (0, 0, 1),
        min: float = -math.inf,
        max: float = math.inf,
        **options: Any,
    ) -> Self:
        """Let a body turn about its `axis`, from `min` to `max` radians."""
        limits = [AxisLimit("xyz"), AxisLimit("ryz"), AxisLimit("rx", min, max)]
        return cls(body, other, limits=_bounded(limits), rotation=_along(axis), **options)

    @classmethod
    def slider(
        cls,
        body: int | None = None,
        other: int | None = None,
        *,
        axis: Vector3 = (1, 0, 0),
        min: float = -math.inf,
        max: float = math.inf,
        **options: Any,
    ) -> Self:
        """Let a body slide along its `axis`, from `min` to `max` metres."""
        limits = [AxisLimit("yz"), AxisLimit("rxyz"), AxisLimit("x", min, max)]
        return cls(body, other, limits=_bounded(limits), rotation=_along(axis), **options)

    @classmethod
    def distance(
        cls,
        body: int | None = None,
        other: int | None = None,
        *,
        min: float | None = None,
        max: float | None = None,
        **options: Any,
    ) -> Self:
        """Keep two anchors from `min` to `max` metres apart. With neither, it is a rod of their distance.

        For this, a rope and a spring, `other_anchor` is the other's origin by default, and the two collide.
        """
        if min is not None or max is not None:
            min = min or 0
            max = math.inf if max is None else max
        return cls._spanning(body, other, AxisLimit("xyz", min, max), options)

    @classmethod
    def rope(
        cls, body: int | None = None, other: int | None = None, *, length: float | None = None, **options: Any
    ) -> Self:
        """Keep two anchors at most `length` metres apart, which by default is their distance."""
        return cls._spanning(body, other, AxisLimit("xyz", 0, length), options)

    @classmethod
    def spring(
        cls,
        body: int | None = None,
        other: int | None = None,
        *,
        stiffness: float,
        damping: float = 0,
        length: float | None = None,
        **options: Any,
    ) -> Self:
        """Join two anchors by a spring of `stiffness` N/m and `damping` N·s/m, at rest at `length` metres."""
        if stiffness is None:
            raise ValueError("a spring needs a stiffness: for a rod, use Constraint.distance")
        limit = AxisLimit("xyz", length, length, stiffness=stiffness, damping=damping)
        return cls._spanning(body, other, limit, options)

    @classmethod
    def _spanning(
        cls, body: int | None, other: int | None, limit: AxisLimit, options: dict[str, Any]
    ) -> Self:
        if other is None and options.get("other_anchor") is None:
            raise ValueError("a rope, rod or spring that is tied to the world needs an other_anchor")
        return cls(body, other, limits=[limit], **{"other_anchor": (0, 0, 0), "collide": True, **options})

    def drive(self, axis: str | None = None, **changes: Any) -> None:
        """Change some fields of the `Drive` on an axis, or add one. It is cheap enough for every frame.

        A hinge, a slider and a constraint with one drive need no `axis`. A `max_force` of 0 lets go.
        """
        axis = axis or self._only_axis()
        drives = {drive.axis: drive for drive in self.drives}
        if axis not in drives and axis in AXES and axis not in self._free_axes:
            free = ", ".join(self._free_axes) or "none"
            raise ValueError(
                f"{axis} is locked, and this Constraint can move in {free}: its `axis` is its own X"
            )
        changed = replace(drives[axis], **changes) if axis in drives else Drive(axis, **changes)
        if changed != drives.get(axis):
            self._set(drives=tuple((drives | {axis: changed}).values()))
            if self._connection:
                self._connection.drives_changed()

    def _only_axis(self) -> str:
        axes = [drive.axis for drive in self.drives] if len(self.drives) == 1 else self._free_axes
        if len(axes) != 1:
            raise ValueError(
                f"say which axis to drive: this Constraint can move in {', '.join(axes) or 'none'}"
            )
        return axes[0]

    @property
    def _free_axes(self) -> tuple[str, ...]:
        """The axes that are not locked."""
        locked = {index for limit in self.limits if limit._is_lock for index in limit._indices}
        return tuple(axis for index, axis in enumerate(AXES) if index not in locked)

    @property
    def active(self) -> bool:
        """Whether it holds anything: it is whole, both ends exist, and one of them is being simulated."""
        return bool(self._connection and self._connection.is_active())

    @property
    def broken(self) -> bool:
        """Whether its load has passed `break_force` or `break_torque`."""
        return bool(self._connection and self._connection.is_broken)

    @property
    def force(self) -> Doubles:
        """The world-space force (N) that it last put on `body`, with that of its drives."""
        return self._connection.load()[:3] if self._connection else np.zeros(3)

    @property
    def torque(self) -> Doubles:
        """The world-space torque (N·m) that it last put on `body`, about the anchor."""
        return self._connection.load()[3:] if self._connection else np.zeros(3)

    @property
    def offset(self) -> Doubles:
        """Where the body's anchor is in the other's frame, in metres. A slider moves along its X."""
        return self._connection.displacement()[:3] if self._connection else np.zeros(3)

    @property
    def angle(self) -> float:
        """The radians that the body has turned about the first axis that can turn, such as a hinge's."""
        axis = next((axis for axis in self._free_axes if axis.startswith("r")), "rx")
        angle = float(self._connection.displacement()[AXES.index(axis)]) if self._connection else 0.0
        ranges = [(limit.min or 0, limit.max or 0) for limit in self.limits if limit.axes == axis]
        middle = next((sum(ends) / 2 for ends in ranges if math.isfinite(sum(ends))), 0)
        return middle + math.remainder(angle - middle, math.tau)

    @property
    def _connection(self) -> Connected | None:
        connection: Connected | None = self.__dict__.get("_bound")
        return connection

    def __deepcopy__(self, memo: Any) -> Self:
        # Each instance of a prefab gets its own, with entities in place of nodes.
        return replace(self, body=deepcopy(self.body, memo), other=deepcopy(self.other, memo))


def _along(axis: Vector3) -> Quaternion:
    """Return the rotation of a frame whose X is `axis`."""
    if np.shape(axis) != (3,) or not 1e-12 < math.hypot(*axis) < math.inf:
        raise ValueError(f"a Constraint's axis must be a direction, not {axis!r}")
    x, y, z, w = quat.between((1, 0, 0), axis).tolist()
    return x, y, z, w


def _bounded(limits: list[AxisLimit]) -> list[AxisLimit]:
    """Leave out the limits that allow everything."""
    return [limit for limit in limits if not is_open(limit)]


def is_open(limit: AxisLimit) -> bool:
    """Return whether a limit allows every position."""
    if limit.min is None or limit.max is None:
        return False
    if len(limit._indices) > 1:
        return limit.min <= 0 and limit.max >= (math.pi if limit._is_angular else math.inf)
    if limit._is_angular and math.isfinite(limit.max - limit.min):
        return limit.max - limit.min >= math.tau - 1e-6
    return limit.min == -math.inf and limit.max == math.inf
