"""The components that say how a node collides, moves and is jointed. All are immutable."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, get_args

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.frozen import Frozen, replaced_whole
from ecs_gltf.asset.model.mesh import MeshData
from ecs_gltf.asset.physics.height_grid import HeightGrid
from ecs_gltf.asset.text import fold, split_words

ShapeType = Literal[
    "capsule",
    "box",
    "sphere",
    "cylinder",
    "cone",
    "plane",
    "heightfield",
    "convex",
    "mesh",
    "concave",
    "compound",
]
Motion = Literal["static", "kinematic", "dynamic"]
LimitType = Literal["hinge", "ball_socket"]
# Of the rules of two colliders, the one that comes first here applies.
Combine = Literal["average", "minimum", "maximum", "multiply", "default_average"]
UNUSED_ANGLES = {"hinge": ("swing", "swing_x", "swing_z", "twist"), "ball_socket": ("min", "max")}
MESH_SHAPES = ("convex", "mesh", "concave")
DENSITY = 1000.0  # kg/m³, of a body with no mass given: water, and near enough flesh
MAX_GROUPS = 15
USUAL_GROUPS = ("world", "props", "character")
Vector3 = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]


class Default(float):
    """A number that was not given, so that a part can tell it from the same number given outright."""


USUAL_FRICTION = Default(0.8)
_NO_BOUNCE = Default(0.0)


@replaced_whole
@dataclass(frozen=True)
class Collider(Frozen):
    """A shape in its node's own units, which follows the node's world scale.

    What is left as None is fitted to the node's mesh, or to the vertices that its joint moves.
    A shape with a `height` on a joint runs from the joint along `axis`; other shapes of a given size are
    centred on the node. A collider with no `RigidBody` is static.

    Two colliders meet if each is in a group that the other's `mask` names. With no `groups`, a bone
    is in "character" and all else in "world", and a dynamic prop also in "props". A part of a compound takes
    the material, the filter and the trigger flag of the whole, except for what it gives itself.
    """

    shape: ShapeType
    _: KW_ONLY
    radius: float | None = None  # sphere; capsule, cylinder and cone: at the bottom
    top_radius: float | None = None  # capsule, cylinder: if it tapers
    height: float | None = None  # cylinder, cone; capsule: between the centres of its caps
    size: Vector3 | None = None  # box: full extents; heightfield: its width, the unit of `heights`, its depth
    mesh: MeshData | None = field(default=None, repr=False)  # convex, mesh, concave
    heights: Any = field(default=None, repr=False)  # heightfield: a grid with rows along Z
    parts: Sequence["Collider"] | None = None  # compound: its shapes, each placed in the node's space
    center: Vector3 | None = None
    axis: Vector3 = (0.0, 1.0, 0.0)  # where the shape's own +Y points
    friction: float = USUAL_FRICTION
    restitution: float = _NO_BOUNCE
    friction_combine: Combine | None = None  # With no rule on either side, it is the geometric mean.
    restitution_combine: Combine | None = None  # With none on either side, it is the product.
    trigger: bool = False  # a volume that nothing collides with
    surface: str | None = None
    groups: Sequence[str] = ()
    mask: Sequence[str] | None = None  # None for every group
    exclude: Sequence[str] = ()  # groups to leave out of the mask

    def __post_init__(self) -> None:
        self._check_choice("shape", get_args(ShapeType))
        self._check_numbers("radius", positive=True)
        self._check_numbers("top_radius", "height", least=0)
        self._check_material()
        for name in ("size", "center", "axis"):
            self._check_vector(name, 3)
        if self.size is not None and (min(self.size) < 0 or sorted(self.size)[1] == 0):
            self._fail("size", "three lengths, of which at most one is 0")
        if self.height == 0 and self.shape in ("cylinder", "cone"):
            self._fail("height", "a number above 0")
        if math.hypot(*self.axis) < 1e-12:
            self._fail("axis", "a direction")
        if self.mesh is not None and not (isinstance(self.mesh, MeshData) and self.mesh.primitives):
            self._fail("mesh", "MeshData with a primitive")
        for name in ("groups", "exclude", *(["mask"] if self.mask is not None else [])):
            if (words := split_words(getattr(self, name))) is None:
                self._fail(name, "names")
            self._set(**{name: tuple(sorted(set(map(fold, words))))})
        if self.shape == "compound":
            self._check_parts()
        if self.shape == "heightfield":
            if self.heights is None or self.size is None or not all(self.size):
                raise ValueError("a heightfield collider needs heights, and a size with no 0 in it")
            if not isinstance(self.heights, HeightGrid):
                self._set(heights=HeightGrid(self.heights))
        for name, shapes in _USED_BY.items():
            if getattr(self, name) is not None and self.shape not in shapes:
                raise ValueError(f"a {self.shape} collider has no {name}")

    def _check_material(self) -> None:
        for name in ("friction", "restitution"):
            if not isinstance(getattr(self, name), Default):
                self._check_given(name)
                self._check_numbers(name, least=0)
            if getattr(self, f"{name}_combine") is not None:
                self._check_choice(f"{name}_combine", get_args(Combine))
        if self.restitution > 1:
            self._fail("restitution", "from 0 to 1")

    def _check_parts(self) -> None:
        self._set(parts=tuple(self.parts or ()))
        if not self.parts or not all(isinstance(part, Collider) and not part.parts for part in self.parts):
            self._fail("parts", "one or more simple colliders")
        if any(self.center or ()) or self.axis != (0, 1, 0):
            raise ValueError("a compound collider has no center or axis: give them to its parts")
        self._set(trigger=self.trigger or all(part.trigger for part in self.parts))

    @property
    def _group_names(self) -> tuple[str, ...]:
        """Every collision group that it or a part names."""
        inner = (name for part in self.parts or () for name in part._group_names)
        return (*self.groups, *(self.mask or ()), *self.exclude, *inner)


_USED_BY = {
    "radius": ("capsule", "sphere", "cylinder", "cone"),
    "top_radius": ("capsule", "cylinder"),
    "height": ("capsule", "cylinder", "cone"),
    "size": ("box", "heightfield"),
    "mesh": MESH_SHAPES,
    "heights": ("heightfield",),
    "parts": ("compound",),
}


@replaced_whole
@dataclass(frozen=True)
class RigidBody(Frozen):
    """Says what moves a `Collider`: nothing, its `Transform`, or the simulation.

    A static body that is moved becomes kinematic. A joint follows its animation whatever `motion` says,
    until its `Ragdoll` is activated. With no `mass` (kg), a body weighs as much as water. Damping and
    `gravity_factor` act only while the body is simulated. The velocities are along the node's own axes: a
    dynamic body starts with them, and a kinematic one keeps them.

    An `independent` body goes by glTF's rules. It is dynamic also as a joint, below one, or with no collider,
    and its mass is spread over its own collider and those below alike.
    """

    motion: Motion = "dynamic"
    _: KW_ONLY
    mass: float | None = None
    linear_damping: float = 0.0  # per second
    angular_damping: float | None = None  # per second; None for the engine's usual light damping
    gravity_factor: float = 1.0  # times the world's gravity
    linear_velocity: Vector3 = (0.0, 0.0, 0.0)  # m/s
    angular_velocity: Vector3 = (0.0, 0.0, 0.0)  # rad/s
    center_of_mass: Vector3 | None = None  # in the node's space
    inertia: Sequence[float | None] | None = None  # 3 principal moments in kg·m²; any may be infinite
    inertia_rotation: Quaternion = (0.0, 0.0, 0.0, 1.0)  # from their axes to the node's
    lock_position: str = ""  # the world's axes that it cannot move along, such as "z"
    lock_rotation: str = ""  # and that it cannot turn about
    independent: bool = False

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
        self._check_given("linear_velocity", "angular_velocity", "inertia_rotation")
        for name in ("linear_velocity", "angular_velocity", "center_of_mass"):
            self._check_vector(name, 3)
        self._check_rotation("inertia_rotation")
        if self.inertia is not None:
            self._check_inertia()
        for name in ("lock_position", "lock_rotation"):
            if not isinstance(axes := getattr(self, name), str) or set(axes.lower()) - set("xyz"):
                self._fail(name, 'some of the letters "xyz"')
            self._set(**{name: "".join(sorted(set(axes.lower())))})

    def _check_inertia(self) -> None:
        try:
            moments = tuple(None if moment is None else float(moment) for moment in self.inertia or ())
        except (TypeError, ValueError, OverflowError):
            moments = ()
        if len(moments) != 3 or not all(moment is None or moment > 0 for moment in moments):
            self._fail("inertia", "3 numbers above 0")
        self._set(inertia=moments)

    @property
    def _has_velocity(self) -> bool:
        return any(self.linear_velocity) or any(self.angular_velocity)


@dataclass(frozen=True)
class CompoundTrigger:
    """Makes an entity's trigger part of a larger one, whose events all name the entity `whole`."""

    whole: int


@dataclass(frozen=True)
class StartsLimp:
    """A mark on a scene whose `Ragdoll` is active from the moment that it spawns."""


@replaced_whole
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
