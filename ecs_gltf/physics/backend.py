"""All that a physics engine has to do.

An *assembly* is a tree of links that is added and removed as one: a crate, a door on its post, a
ragdoll. Everything is in metres and kilograms, with scale already applied. A link's frame sits at
its centre of mass. A *pose* is seven numbers, position then quaternion; a *velocity* is six,
linear then angular, both in world space.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.physics import Motion, ShapeType

TIME_STEP = 1 / 120
MOTOR_GAIN = 0.25  # the share of its error that a motor makes up in a step
Pose = Sequence[float]


@dataclass(frozen=True, eq=False)
class Shape:
    """Capsules lie along their own Z. A hull and a mesh are around their own origin."""

    type: ShapeType
    rotation: Doubles  # from the shape's frame to the link's
    sizes: tuple[float, ...] = ()  # sphere: radius; capsule: radius, height; box: half extents
    points: Array | None = None  # convex and mesh
    triangles: Array | None = None  # mesh
    position: Sequence[float] = (0.0, 0.0, 0.0)  # in the link's frame

    @property
    def thickness(self) -> float:
        """About its least width."""
        if self.points is not None:
            return float((self.points.max(axis=0) - self.points.min(axis=0)).min())
        return 2 * (min(self.sizes) if self.type == "box" else self.sizes[0])


@dataclass(frozen=True, eq=False)
class Constraint:
    """How a link hangs from an earlier one. A ball and socket twists about the link's Z."""

    type: Literal["fixed", "hinge", "ball_socket"]
    parent: int
    rest: Doubles  # the link's pose in its parent's frame, at an angle of zero
    pivot: Doubles  # in the link's frame
    axis: Doubles  # a hinge's, in the link's frame
    min: float = 0  # radians, as in `JointLimit`
    max: float = 0
    swing: float = 0
    twist: float = 0
    # Planes (x, y, z, c) at rest: the link's Z keeps Z . (x, y, z) >= c.
    stops: Sequence[Sequence[float]] = ()
    friction: float = 0  # N·m


@dataclass(frozen=True, eq=False)
class Link:
    """Only an assembly's first link has no constraint, and only it can be other than dynamic."""

    motion: Motion
    shapes: Sequence[Shape] = ()
    constraint: Constraint | None = None
    mass: float = 0
    inertia: tuple[float, ...] = (0, 0, 0)  # about the link's axes
    friction: float = 0  # A contact has the geometric mean of two.
    restitution: float = 0
    solid: bool = True  # if not, only rays hit it
    soft: bool = False  # kinematic flesh, which may give way where an engine could not bear its whole force
    groups: int = 1  # `MAX_GROUPS` bits. Two links collide if each is in the other's mask.
    mask: int = -1

    @property
    def bounce(self) -> float:
        """A contact has the product of two. An untagged floor must not deaden a bouncy ball."""
        return self.restitution if self.motion == "dynamic" else self.restitution or 1


class RayHit(NamedTuple):
    assembly: int
    link: int
    fraction: float
    normal: Sequence[float]


class Touch(NamedTuple):
    """A point of contact, as the last step left it. `normal` points from the second link to the first."""

    first: tuple[int, int]  # assembly and link
    second: tuple[int, int]
    point: Sequence[float]
    normal: Sequence[float]
    distance: float
    impulse: float


class Backend(Protocol):
    """An engine, made with a gravity and a fixed time step. Assemblies are known by number."""

    capacity: int
    """Of one assembly. A ball and socket takes 4 of it, and any other joint 1."""

    def add(self, links: Sequence[Link], poses: Doubles, velocities: Doubles) -> int:
        """Links that are jointed, or that overlap at rest or in `poses`, never collide."""

    def remove(self, assembly: int) -> None:
        """Its number may be given out again."""

    def place(self, assembly: int, poses: Doubles, velocities: Doubles) -> None:
        """Teleports every link. The poses agree with the constraints."""

    def drive(self, assemblies: Sequence[int], poses: Doubles, velocities: Doubles) -> None:
        """Puts kinematic first links at `poses`, from where each step moves them at `velocities`."""

    def push(self, assembly: int, link: int, impulse: Doubles, point: Doubles) -> None:
        """Applies an impulse, at a point in world space. A step follows at once."""

    def power(self, assembly: int, turns: Doubles, torques: Sequence[float]) -> None:
        """Has each link's joint pull towards a rotation from rest, with up to a torque; 0 leaves friction."""

    def step(self) -> None: ...

    def poses(self, assemblies: Sequence[int]) -> Doubles:
        """One row for each link of each assembly, in order. A blow may have parted their joints a little."""

    def velocities(self, assembly: int) -> Doubles: ...

    def raycast(self, start: Doubles, end: Doubles, counts: Callable[[int, int], bool]) -> RayHit | None:
        """The first link that `counts`, given its assembly and number. It passes out of what it starts in.

        It sees every `add`, `place`, `drive` and `remove` so far, with or without a step.
        """

    def touches(self) -> Iterable[Touch]:
        """Between different assemblies, of which at least one is dynamic."""

    def close(self) -> None: ...
