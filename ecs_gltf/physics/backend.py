"""The records that describe bodies, shapes and constraints, and all that an engine has to do with them.

Everything is in metres and kilograms, with scale applied. A body's frame is at its centre of mass. A *pose*
is seven numbers, position then quaternion; a *velocity* is six, linear then angular, in world space.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.asset.physics.components import Motion
from ecs_gltf.asset.physics.constraint import AxisLimit, Drive
from ecs_gltf.marks import shared
from ecs_gltf.physics.materials import Material

TIME_STEP = 1 / 120
DRIVE_GAIN = 0.25  # the share of its error that a drive makes up in a step
SLEEP_DELAY = 0.1  # seconds that a body must be slow enough before it sleeps
WORLD = -1  # in place of a constraint's first body
Vector = Sequence[float]
Range = tuple[float, float]
Pair = tuple[int, int]
FREE = (-math.inf, math.inf)
NO_TURN = (0.0, 0.0, 0.0, 1.0)
ORIGIN = (0.0, 0.0, 0.0, *NO_TURN)
# A sheet is thinner than this many metres, and than this share of its width.
_SHEET_DEPTH = 0.01
_SHEET_RATIO = 0.1
PLANE_REACH = 1e4  # metres from its origin, and down, that a plane is solid at least
_RING = np.exp(2j * np.pi * np.arange(48) / 48)


@shared
@dataclass(frozen=True, eq=False)
class Geometry:
    """A collision shape in metres, centred on its origin. Round ones lie along Y, and a plane faces it."""

    type: Literal["sphere", "capsule", "cylinder", "box", "plane", "convex", "mesh"]
    # sphere: radius; capsule: radius, height; cylinder: bottom radius, height, top radius; box: half extents
    sizes: tuple[float, ...] = ()
    points: Array | None = None  # convex and mesh
    triangles: Array | None = None  # mesh

    @cached_property
    def extents(self) -> Doubles:
        """The `(3,)` full size of the bounding box."""
        if self.points is not None:
            return np.asarray(np.ptp(self.points, axis=0))
        if self.type in ("box", "plane"):
            return np.array([2 * half for half in self.sizes])
        width = 2 * max(self.sizes[::2])
        return np.array([width, sum(self.sizes[1:2]) + width * (self.type != "cylinder"), width])

    @cached_property
    def faceted(self) -> "Geometry":
        """A hull in place of a cylinder, for an engine that has none that tapers."""
        bottom, height, top = self.sizes
        rings = [(radius * _RING if radius else np.zeros(1), y) for radius, y in ((bottom, -1), (top, 1))]
        points = [
            np.column_stack([ring.real, np.full(len(ring), y * height / 2), ring.imag]) for ring, y in rings
        ]
        return Geometry("convex", points=np.concatenate(points))

    @cached_property
    def thickened(self) -> "Geometry | None":
        """What a loose body has in place of a sheet, which would slip through a mesh; else None."""
        least = min(_SHEET_DEPTH, _SHEET_RATIO * self.extents.max())
        if self.type == "box" and self.thickness < least:
            return Geometry("box", tuple(max(half, least / 2) for half in self.sizes))
        if self.type == "cylinder" and self.sizes[1] < least:
            return Geometry("cylinder", (self.sizes[0], least, self.sizes[2]))
        if self.type != "convex" or self.points is None:
            return None
        centred = self.points - self.points.mean(axis=0)
        normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
        if (missing := least - np.ptp(centred @ normal)) <= 0:
            return None
        return Geometry(
            "convex", points=np.vstack([self.points + normal * missing * side for side in (0.5, -0.5)])
        )

    @cached_property
    def thickness(self) -> float:
        return float(self.extents.min())


class Shape(NamedTuple):
    """Geometry on a body. Two shapes collide if the `groups` of each have a bit of the other's `mask`."""

    geometry: Geometry
    pose: Vector  # in the body's frame
    material: Material
    groups: int
    mask: int
    source: int = 0  # which of the body's colliders it came from
    exposed: Geometry | None = None  # if it is flush with others: a mesh of the faces that they do not hide


@shared
@dataclass(frozen=True, eq=False)
class BodySettings:
    """A body's properties, without its pose. Instances share these, so an engine can cache by them."""

    motion: Motion
    shapes: Sequence[Shape]
    mass: float = 0
    inertia: Doubles | None = None  # (3, 3) in its own frame
    linear_damping: float = 0  # per second
    angular_damping: float | None = None  # None for as little as keeps the engine stable
    gravity_factor: float = 1
    soft: bool = False  # an animated character's, which may give way if an engine cannot bear its force
    locked: tuple[int, ...] = ()  # the world's axes that it cannot move along (0 to 2) or turn about (3 to 5)

    def principal_inertia(self) -> tuple[list[float], list[float]]:
        """Return a dynamic body's principal moments of inertia, and the quaternion of their axes."""
        moments, axes = np.linalg.eigh(np.asarray(self.inertia))
        axes[:, 0] *= np.sign(np.linalg.det(axes))
        return moments.tolist(), quat.from_matrix(axes).tolist()


@shared
@dataclass(frozen=True, eq=False)
class ConstraintSettings:
    """What holds a second frame to a first. An axis with no limit is free."""

    limits: Sequence[AxisLimit]
    stops: Sequence[Vector] = ()  # planes (x, y, z, c): the second's X keeps X . (x, y, z) >= c
    # N·m for each m/s² of gravity. One that has it is a hinge or a ball about X, and takes pose targets.
    friction: float | None = None
    collide: bool = False
    break_force: float = math.inf
    break_torque: float = math.inf

    def _range_of(self, axes: str) -> Range:
        return next(((limit.min or 0, limit.max or 0) for limit in self.limits if limit.axes == axes), FREE)

    @cached_property
    def twist(self) -> Range:
        """The radians that it may turn about X."""
        return self._range_of("rx")

    @cached_property
    def swing(self) -> float:
        """The radians that its X may swing by, which for a hinge are 0."""
        return self._range_of("ryz")[1]

    @cached_property
    def twist_middle(self) -> float:
        return 0.0 if self.twist == FREE else sum(self.twist) / 2

    def twist_of(self, turn: Vector) -> float:
        """Return a quaternion's twist about X in radians, in the revolution nearest the twist range."""
        middle = self.twist_middle
        return middle + math.remainder(2 * math.atan2(turn[0], turn[3]) - middle, math.tau)


class NewBody(NamedTuple):
    """A body for an engine to add."""

    id: int
    settings: BodySettings
    pose: Vector
    velocity: Vector


class NewConstraint(NamedTuple):
    """A constraint to add, with a frame local to each body."""

    id: int
    settings: ConstraintSettings
    first: int
    second: int
    first_frame: Vector
    second_frame: Vector


class Touch(NamedTuple):
    """A new contact between two shapes, each of which is given as a body and a `source`."""

    first: Pair
    second: Pair
    point: Vector
    normal: Vector  # from the second to the first
    impulse: float


@dataclass(slots=True)
class StepEvents:
    """What happened in a step. Bodies that were added with constraints between them have no touches."""

    touches: list[Touch] = field(default_factory=list)
    partings: list[Touch] = field(default_factory=list)  # earlier touches, but for those of removed bodies
    slept: list[int] = field(default_factory=list)
    woken: list[int] = field(default_factory=list)  # by a touch, or by losing what they lay on
    overloaded: dict[int, Doubles] = field(default_factory=dict)  # the loads of constraints that must break


class Backend(Protocol):
    """An engine that steps by TIME_STEP. The caller gives bodies and constraints their numbers."""

    is_exact: bool  # whether a snapshot can hold all its state

    def set_gravity(self, gravity: Vector) -> None: ...

    def add(
        self, bodies: Sequence[NewBody], constraints: Sequence[NewConstraint], ignored: Sequence[Pair]
    ) -> None:
        """Add awake bodies, with trees of hinges and balls that last as long as they do.

        The pairs of bodies in `ignored` never collide. It raises `NotImplementedError` for what it cannot do.
        After any error, the bodies are to be removed.
        """

    def remove(self, bodies: Sequence[int]) -> None:
        """Remove bodies, and wake whatever they touch. Unknown numbers are ignored."""

    def connect(self, constraint: NewConstraint) -> None:
        """Add a constraint between any two bodies, or raise `NotImplementedError`."""

    def disconnect(self, constraint: int) -> None:
        """Remove a constraint that `connect` added, which must be done before either of its bodies goes."""

    def set_drives(self, constraint: int, drives: Sequence[Drive]) -> None:
        """Set the motors of a constraint that `connect` added."""

    def load_of(self, constraint: int) -> Doubles:
        """Return the `(6,)` force and torque that such a constraint last put on its second body's frame."""

    def place(self, bodies: Sequence[int], poses: Array, velocities: Array) -> None:
        """Teleport and wake bodies, together with all that their constraints connect them to."""

    def drive(self, bodies: Sequence[int], poses: Array, velocities: Array) -> None:
        """Put kinematic bodies at `poses`, from where each step moves them at `velocities`."""

    def set_pose_targets(self, constraints: Sequence[int], targets: Array, torques: Sequence[float]) -> None:
        """Drive second frames to `(N, 4)` turns from the first, with up to `torques` N·m plus friction."""

    def apply_impulses(self, bodies: Sequence[int], impulses: Array) -> None:
        """Give awake bodies `(N, 6)` linear and angular impulses over the step that follows at once."""

    def allow_sleep(self, bodies: Sequence[int], speed: float) -> None:
        """Let whole articulations sleep once they and all that they touch stay below a speed for SLEEP_DELAY.

        A speed of 0 wakes them and forbids sleep. A body that is new, or has been woken, is back at 0.
        """

    def step(self) -> StepEvents: ...

    def poses(self, bodies: Sequence[int]) -> Floats: ...

    def velocities(self, bodies: Sequence[int]) -> Doubles: ...

    def close(self) -> None: ...
