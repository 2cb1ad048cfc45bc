"""What the physics layer knows of one entity with a `Collider`."""

import math
from dataclasses import dataclass, field
from typing import Any

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics import Collider, JointLimit, Motion, RigidBody
from ecs_gltf.physics.backend import Link
from ecs_gltf.physics.solids import Solid


@dataclass(eq=False, slots=True)
class Body:
    entity: int
    node: int  # its row in the transform table
    row: int  # and in the body table

    # From its components.
    given: tuple[object, ...]  # the components themselves, to tell when they change
    collider: Collider  # fitted
    rigid: RigidBody
    limit: JointLimit | None
    is_bone: bool
    rest_rotation: Doubles  # local; what its limit is measured from
    groups: int = 0  # as bits
    mask: int = 0
    see_through: bool = False  # a controller's capsule, around bones that rays are meant for
    rescales: int = 0
    falling: bool = False  # it has been built as part of the ragdoll that it is in
    was_moved: bool = False  # which makes a static body kinematic

    # From its place in the tree, worked out whenever that changes.
    depth: int = 0
    present: bool = False  # not if it is scaled to nothing, or is the hull of an active ragdoll
    motion: Motion = "static"
    tie: "Body | None" = None  # the body that it hangs from
    welded: bool = False  # to `tie`, rather than jointed
    apart: Doubles | None = None  # if `tie` is not above it: from its space to that one's, at rest
    riding: bool = False  # it is carried, and touches nothing
    intangible: bool = False  # it rides, and not even a controller or a foot meets it
    ragdoll: int | None = None  # the entity of the active ragdoll that it is a bone of

    assembly: "Assembly | None" = None  # None also while it is a parked proxy
    link: int = 0
    solid: Solid | None = None  # as last built
    placed: tuple[int, Solid, Any] | None = field(default=None, repr=False)  # its shapes, at a stamp
    walks: bool = False  # it has a controller
    sleeper: "Sleeper | None" = None

    @property
    def simulated(self) -> bool:
        return self.motion == "dynamic"


@dataclass(eq=False, slots=True)
class Assembly:
    """Bodies that the engine holds as one tree."""

    id: int
    links: list[Link]
    bodies: list[Body | None] = field(repr=False)  # by link; None for an anchor to the world
    length: float = 0  # of its moving parts, end to end
    # For a ragdoll: its poses when it last stirred, how long ago that was, and how far it is from them.
    stirred: Doubles | None = field(default=None, repr=False)
    calm_for: float = 0
    awake_for: float = 0
    slow_for: float = 0  # since it last moved at more than a creep
    unrest: float = math.inf
    turns: Doubles | None = field(default=None, repr=False)  # what its motors last aimed at

    @property
    def ragdoll(self) -> int | None:
        """The ragdoll that it is the whole of, falling freely."""
        return self.bodies[0].ragdoll if self.bodies[0] else None

    @property
    def members(self) -> list[Body]:
        return [body for body in self.bodies if body]


@dataclass(eq=False, slots=True)
class Sleeper:
    """A ragdoll that has left the engine. Its bodies are proxies that stay where they lie."""

    members: list[Body] = field(repr=False)
    velocities: Doubles | None  # to go on with, if the budget stopped it before it was still
