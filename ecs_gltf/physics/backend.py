"""The records that describe bodies, shapes and constraints, and all that an engine has to do with them.

Everything is in metres and kilograms, with scale applied. A body's frame is at its centre of mass. A *pose*
is seven numbers, position then quaternion; a *velocity* is six, linear then angular, in world space.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles, Floats
from ecs_gltf.asset.physics.components import Motion, ShapeType

TIME_STEP = 1 / 120
DRIVE_GAIN = 0.25  # the share of its error that a drive makes up in a step
SLEEP_DELAY = 0.1  # seconds that a body must be slow enough before it sleeps
WORLD = -1  # in place of a constraint's first body
Vector = Sequence[float]
Range = tuple[float, float]
Pair = tuple[int, int]
LOCKED = (0.0, 0.0)
FREE = (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class Geometry:
    """A collision shape in metres, centred on its origin. Capsules lie along Y."""

    type: ShapeType
    sizes: tuple[float, ...] = ()  # sphere: radius; capsule: radius, height; box: half extents
    points: Array | None = None  # convex and mesh
    triangles: Array | None = None  # mesh

    @cached_property
    def extents(self) -> Doubles:
        """The `(3,)` full size of the bounding box."""
        if self.points is not None:
            return np.asarray(np.ptp(self.points, axis=0))
        if self.type == "box":
            return np.array([2 * half for half in self.sizes])
        width = 2 * self.sizes[0]
        return np.array([width, width + sum(self.sizes[1:]), width])

    @cached_property
    def thickness(self) -> float:
        return float(self.extents.min())


class Shape(NamedTuple):
    """Geometry on a body. Two shapes collide if the `groups` of each have a bit of the other's `mask`."""

    geometry: Geometry
    pose: Vector  # in the body's frame
    friction: float  # A contact has the geometric mean of two.
    restitution: float  # A contact has the product of two.
    groups: int
    mask: int
    source: int = 0  # which of the body's colliders it came from
    exposed: Geometry | None = None  # if it is flush with others: a mesh of the faces that they do not hide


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

    def principal_inertia(self) -> tuple[list[float], list[float]]:
        """Return a dynamic body's principal moments of inertia, and the quaternion of their axes."""
        moments, axes = np.linalg.eigh(np.asarray(self.inertia))
        axes[:, 0] *= np.sign(np.linalg.det(axes))
        return moments.tolist(), quat.from_matrix(axes).tolist()


@dataclass(frozen=True, eq=False)
class ConstraintSettings:
    """A six-axis constraint between two frames: each axis is LOCKED, FREE or has a range."""

    translation: tuple[Range, Range, Range]
    rotation: tuple[Range, Range, Range]  # radians: the twist about X, and the swings about Y and Z
    cone: bool = False  # The two swings are equal, and bound one round cone.
    stops: Sequence[Vector] = ()  # planes (x, y, z, c): the second's X keeps X . (x, y, z) >= c
    friction: float = 0  # N·m for each m/s² of gravity

    @property
    def twist_middle(self) -> float:
        return 0.0 if self.rotation[0] == FREE else sum(self.rotation[0]) / 2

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
    """A constraint to add, with a frame local to each body. The two never collide; removing one ends it."""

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
    """What happened in a step. Bodies that constraints connect have no touches with each other."""

    touches: list[Touch] = field(default_factory=list)
    partings: list[Touch] = field(default_factory=list)  # earlier touches, but for those of removed bodies
    slept: list[int] = field(default_factory=list)
    woken: list[int] = field(default_factory=list)  # by a touch, or by losing what they lay on


class Backend(Protocol):
    """An engine that steps by TIME_STEP. The caller gives bodies and constraints their numbers."""

    def set_gravity(self, gravity: Vector) -> None: ...

    def add(
        self, bodies: Sequence[NewBody], constraints: Sequence[NewConstraint], ignored: Sequence[Pair]
    ) -> None:
        """Add awake bodies and their constraints. The pairs of bodies in `ignored` never collide.

        It raises `NotImplementedError` for what it cannot do. After any error, the bodies are to be removed.
        """

    def remove(self, bodies: Sequence[int]) -> None:
        """Remove bodies, and wake whatever they touch. Unknown numbers are ignored."""

    def place(self, bodies: Sequence[int], poses: Array, velocities: Array) -> None:
        """Teleport and wake bodies, together with all that their constraints connect them to."""

    def drive(self, bodies: Sequence[int], poses: Array, velocities: Array) -> None:
        """Put kinematic bodies at `poses`, from where each step moves them at `velocities`."""

    def set_drives(self, constraints: Sequence[int], targets: Array, torques: Sequence[float]) -> None:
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
