"""`Connection`: what a world keeps for one `Constraint` component."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.constraint import Constraint
from ecs_gltf.physics.body import Body


@dataclass(frozen=True, eq=False)
class ConstraintBreak:
    """An event: the `Constraint` of `entity` has broken, under `force` newtons and `torque` N·m."""

    entity: int
    constraint: Constraint
    force: float
    torque: float


@dataclass(slots=True)
class End:
    """One side of a connection: a frame in an entity's own space, or with no entity, in the world's."""

    entity: int | None
    anchor: Sequence[float] | None  # These two are None until they are taken from the other end.
    rotation: Sequence[float] | None


class Owner(Protocol):
    """The store of connections, which answers for them."""

    def is_active(self, connection: "Connection") -> bool: ...
    def load_of(self, connection: "Connection") -> Doubles: ...
    def displacement_of(self, connection: "Connection") -> Doubles: ...
    def send_drives(self, connection: "Connection") -> None: ...


@dataclass(eq=False, slots=True)
class Connection:
    """A `Constraint` with its ends worked out. While it is attached, the engine has it."""

    entity: int  # that has the component
    constraint: Constraint
    first: End  # its `other`
    second: End  # its `body`
    instance: int | None  # the root whose scale its lengths follow, if it came from a file
    owner: Owner | None  # None once it is over
    named: tuple[int, ...]  # the entities that it lasts no longer than
    is_settled: bool = False  # Its ends have been completed from the poses that they first had.
    span: float = 0  # between its anchors at that time, in its own units of length
    is_broken: bool = False
    units: Doubles = field(default_factory=lambda: np.ones(6))  # to the engine's, on each axis

    # While it is attached. The first number is its own, and the rest only keep pairs from colliding.
    numbers: list[int] = field(default_factory=list)
    bodies: list[Body] = field(default_factory=list)  # all that those name
    stand_ins: list[Body] = field(default_factory=list)  # shapeless bodies for the ends that are not dynamic

    def _abandon(self) -> None:
        self.owner = None

    def is_active(self) -> bool:
        return self.owner is not None and self.owner.is_active(self)

    def load(self) -> Doubles:
        return self.owner.load_of(self) if self.owner else np.zeros(6)

    def displacement(self) -> Doubles:
        return self.owner.displacement_of(self) if self.owner else np.zeros(6)

    def drives_changed(self) -> None:
        if self.owner:
            self.owner.send_drives(self)

    @property
    def is_running(self) -> bool:
        """Whether a drive is to keep it moving, however slowly."""
        return any(drive.velocity and drive.max_force != 0 for drive in self.constraint.drives)
