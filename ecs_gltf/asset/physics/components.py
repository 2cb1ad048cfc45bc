"""The components that say how a node collides, moves and is jointed. All are immutable."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, get_args

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.frozen import Frozen
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.text import fold, split_words

ShapeType = Literal["capsule", "box", "sphere", "convex", "mesh", "compound"]
Motion = Literal["static", "kinematic", "dynamic"]
LimitType = Literal["hinge", "ball_socket"]
UNUSED_ANGLES = {"hinge": ("swing", "swing_x", "swing_z", "twist"), "ball_socket": ("min", "max")}
DENSITY = 1000.0  # kg/m³, of a body with no mass given: water, and near enough flesh
MAX_GROUPS = 15
USUAL_GROUPS = ("world", "props", "character")
Vector3 = tuple[float, float, float]


@dataclass(frozen=True)
class Collider(Frozen):
    """A shape in its node's own units, which follows the node's world scale.

    What is left as None is fitted to the node's mesh, or to the vertices that its joint moves.
    A capsule on a joint runs from the joint along `axis`; other shapes of a given size are centred
    on the node. A collider with no `RigidBody` is static.

    Two colliders meet if each is in a group that the other's `mask` names. With no `groups`, a bone
    is in "character" and all else in "world", and a dynamic prop also in "props".
    """

    shape: ShapeType
    _: KW_ONLY
    radius: float | None = None  # capsule, sphere
    height: float | None = None  # capsule: between the centres of its caps
    size: Vector3 | None = None  # box: full extents
    mesh: MeshData | None = field(default=None, repr=False)  # convex, mesh
    parts: Sequence["Collider"] | None = None  # compound: its shapes, each placed in the node's space
    center: Vector3 | None = None
    axis: Vector3 = (0.0, 1.0, 0.0)  # where the shape's own +Y points
    friction: float = 0.8
    restitution: float = 0.0
    trigger: bool = False  # a volume that nothing collides with
    surface: str | None = None
    groups: Sequence[str] = ()
    mask: Sequence[str] | None = None  # None for every group

    def __post_init__(self) -> None:
        self._check_choice("shape", get_args(ShapeType))
        self._check_numbers("radius", positive=True)
        self._check_numbers("height", "friction", "restitution", least=0)
        if self.restitution > 1:
            self._fail("restitution", "from 0 to 1")
        for name in ("size", "center", "axis"):
            self._check_vector(name, 3)
        if self.size is not None and (min(self.size) < 0 or sorted(self.size)[1] == 0):
            self._fail("size", "three lengths, of which at most one is 0")
        if math.hypot(*self.axis) < 1e-12:
            self._fail("axis", "a direction")
        if self.mesh is not None and not (isinstance(self.mesh, MeshData) and self.mesh.primitives):
            self._fail("mesh", "MeshData with a primitive")
        for name in ("groups", *(["mask"] if self.mask is not None else [])):
            if (words := split_words(getattr(self, name))) is None:
                self._fail(name, "names")
            self._set(**{name: tuple(sorted(set(map(fold, words))))})
        if self.shape == "compound":
            self._set(parts=tuple(self.parts or ()))
            if not self.parts or not all(
                isinstance(part, Collider) and not part.parts for part in self.parts
            ):
                self._fail("parts", "one or more simple colliders")
            if any(self.center or ()) or self.axis != (0, 1, 0):
                raise ValueError("a compound collider has no center or axis: give them to its parts")
        for name, shapes in _USED_BY.items():
            if getattr(self, name) is not None and self.shape not in shapes:
                raise ValueError(f"a {self.shape} collider has no {name}")


_USED_BY = {
    "radius": ("capsule", "sphere"),
    "height": ("capsule",),
    "size": ("box",),
    "mesh": ("convex", "mesh"),
    "parts": ("compound",),
}


@dataclass(frozen=True)
class RigidBody(Frozen):
    """Says what moves a `Collider`: nothing, its `Transform`, or the simulation.

    A static body that is moved becomes kinematic. A joint follows its animation whatever `motion` says,
    until its `Ragdoll` is activated. With no `mass` (kg), a body weighs as much as water. Damping and
    `gravity_factor` act only while the body is simulated.
    """

    motion: Motion = "dynamic"
    _: KW_ONLY
    mass: float | None = None
    linear_damping: float = 0.0  # per second
    angular_damping: float | None = None  # per second; None for the engine's usual light damping
    gravity_factor: float = 1.0  # times the world's gravity

    # A tag gave neither mass nor motion, so validation chooses between static and kinematic. Not a field.
    _motion_is_open = False

    def __post_init__(self) -> None:
        self._check_choice("motion", get_args(Motion))
        self._check_numbers("mass", positive=True)
        self._check_numbers("linear_damping", "angular_damping", least=0)
        self._check_numbers("gravity_factor")
        for name in ("linear_damping", "gravity_factor"):
            if getattr(self, name) is None:
                self._fail(name, "a number")


@dataclass(frozen=True)
class JointLimit(Frozen):
    """Ties a body, at its node's origin, to its nearest ancestor with a collider, or to the world.

    Angles are radians from the rest pose, right-handed about `axis` in the node's own frame.
    A `hinge` turns from `min` to `max`. A `ball_socket` keeps `axis` within `swing` of where it
    rests, and twists by up to `twist` either way, or within a `(least, most)`. A half turn is no limit.

    `swing_x` and `swing_z` are each a `(least, most)` about one of the other two axes. The one with the
    larger angle is applied first, and the other is limited to a quarter turn either way.
    `parent` names the bone to hang from, for a bone with no collider above it, such as an IK foot.
    """

    type: LimitType
    _: KW_ONLY
    axis: Vector3 | None = None  # +Z for a hinge, +Y for a ball and socket
    min: float = -math.pi
    max: float = math.pi
    swing: float = math.pi
    twist: float | tuple[float, float] = math.pi
    swing_x: tuple[float, float] | None = None
    swing_z: tuple[float, float] | None = None
    parent: str | None = None

    def __post_init__(self) -> None:
        self._check_choice("type", get_args(LimitType))
        if self.axis is None:
            self._set(axis=(0, 0, 1) if self.type == "hinge" else (0, 1, 0))
        self._check_vector("axis", 3)
        if math.hypot(*self.axis or ()) < 1e-12:
            self._fail("axis", "a direction")
        self._check_numbers("min", "max")
        ranges = ["swing_x", "swing_z", *(["twist"] if np.ndim(self.twist) else [])]
        self._check_numbers(*(name for name in ("swing", "twist") if name not in ranges), least=0)
        for name in ranges:
            self._check_vector(name, 2)
            if (pair := getattr(self, name)) and pair[0] > pair[1]:
                raise ValueError(f"JointLimit.{name} must be a least and then a most")
        for name in UNUSED_ANGLES[self.type]:
            if getattr(self, name) not in (None, math.pi, -math.pi):
                raise ValueError(f"a {self.type} has no {name}")
        if self.min > self.max:
            raise ValueError("JointLimit.min must not be above max")
        for name in ("min", "max", *UNUSED_ANGLES["hinge"]):
            if np.abs(getattr(self, name) or 0).max() > math.tau + 1e-6:
                self._fail(name, "within a full turn (2 pi radians in code, 360 degrees in extras)")

    @property
    def _unit_axis(self) -> Doubles:
        axis: Doubles = np.divide(self.axis or 0, math.hypot(*self.axis or ()))
        return axis

    @property
    def twist_range(self) -> tuple[float, float]:
        """`twist` as a `(least, most)` in radians."""
        return self.twist if isinstance(self.twist, tuple) else (-self.twist, self.twist)
