"""`Body` and `Articulation`. What changes in a frame is not here, but in `BodyTable`'s columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ecs_gltf.arrays import Doubles, Ints
from ecs_gltf.asset.physics.components import Collider, JointLimit, RigidBody
from ecs_gltf.kernels.physics.bodies import BONE, DYNAMIC, GHOST, STATIC
from ecs_gltf.physics.backend import NO_TURN
from ecs_gltf.physics.collision.solid import Solid


@dataclass(eq=False, slots=True)
class Body:
    """An entity's collider, or its dynamic `RigidBody` that takes its shapes from the colliders below.

    A body has one material and one filter. So a compound whose parts differ is a main body and *satellites*,
    which go wherever that goes. A trigger is always a satellite.
    """

    entity: int
    node: int  # its row in the transform table
    row: int  # and in the body table, which is also its number in the engine

    # From its components.
    given: tuple[object, ...]  # the components themselves, to tell when they change
    collider: Collider | None  # fitted
    rigid: RigidBody
    limit: JointLimit | None
    traits: int
    groups: int  # as bits
    mask: int
    rest_rotation: Sequence[float] = NO_TURN  # local; what its limit is measured from
    is_satellite: bool = False

    # From its past.
    launched: object = None  # the starting velocities that it has been given
    rescales: int = 0
    was_moved: bool = False  # which makes a static body kinematic
    falling: bool = False  # it has been built as part of the fallen ragdoll that it is in
    refused: bool = False  # The engine cannot simulate it.

    # From its place in the tree, worked out whenever that changes.
    depth: int = 0
    present: bool = False  # not if it is scaled to nothing, or is the hull of a fallen ragdoll
    motion: int = STATIC
    layer: int = GHOST
    tie: "Body | None" = None  # the body that it hangs from
    welded: bool = False  # to `tie`, rather than jointed
    apart: Doubles | None = None  # if `tie` is not above it: from its space to `tie`'s, at rest
    ragdoll: int | None = None  # the entity of the ragdoll that has given it to physics
    owner: int = 0  # the entity that triggers name for it

    solid: Solid | None = None  # as last built
    articulation: "Articulation | None" = None
    welds: Sequence["Body"] = ()  # the bodies that are welded to it, whose shapes it carries

    @property
    def dynamic(self) -> bool:
        return self.motion == DYNAMIC

    @property
    def is_trigger(self) -> bool:
        return bool(self.collider and self.collider.trigger)

    @property
    def is_loose(self) -> bool:
        """Whether the body's components make it a prop that falls freely."""
        return self.present and self.rigid.motion == "dynamic" and not self.limit and not self.traits & BONE

    @property
    def carrier(self) -> "Body":
        """The body that has this body's shapes in the engine: itself, unless it is welded."""
        return self.tie.carrier if self.welded and self.tie else self

    @property
    def surface(self) -> str | None:
        return self.collider.surface if self.collider else None


@dataclass(eq=False, slots=True)
class Articulation:
    """Dynamic bodies that are built together: a crate, a door, a chain or a ragdoll."""

    members: list[Body] = field(repr=False)  # parents first, with those that are welded
    bodies: list[Body] = field(repr=False)  # the members that the engine has
    rows: Ints  # of `bodies`
    constraints: Ints  # rows of the constraint table
    anchor: Body | None  # the static or kinematic body that it hangs from
    length: float = 0  # metres from end to end, with every joint at rest
    stopped: bool = False  # The budget has forced it to sleep before it was at rest.
    pinned: bool = False  # to its animation, which the budget must not stop
    awake_since: float = 0

    @property
    def jointed(self) -> list[Body]:
        """The second body of each constraint."""
        return self.bodies[len(self.bodies) - len(self.constraints) :]

    @property
    def fallen(self) -> bool:
        """Whether the articulation is a whole ragdoll, which hangs from nothing."""
        return self.bodies[0].ragdoll is not None and self.anchor is None

    def loads(self, masses: Mapping[Body, float]) -> dict[Body, float]:
        """Return each body's mass plus the mass of all the bodies that hang from it."""
        loads = {body: masses[body] for body in self.bodies}
        for body in reversed(self.bodies[1:]):
            loads[body.tie.carrier if body.tie else body] += loads[body]
        return loads
