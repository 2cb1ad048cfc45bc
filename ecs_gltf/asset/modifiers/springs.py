"""`SpringBone` and `SpringCollider`, with the meanings that VRMC_springBone gives their numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ecs_gltf.asset.frozen import replaced_whole
from ecs_gltf.asset.model.templates import Entity
from ecs_gltf.asset.modifiers.references import Referring, is_entity
from ecs_gltf.asset.physics.components import Collider, Vector3


@dataclass(frozen=True)
class SpringCollider(Referring):
    """A shape that springs keep out of: a sphere, with `end` a capsule, or with `normal` a plane.

    Its points are in the space of `node`, or of the world, and its radius is in the units of the node's
    model. With neither a `radius` nor a `normal`, it is the sphere or capsule of the node's own `Collider`.
    """

    node: Entity | None = None
    _: KW_ONLY
    radius: float | None = None
    center: Vector3 = (0.0, 0.0, 0.0)
    end: Vector3 | None = None
    """The centre of a capsule's other cap."""
    normal: Vector3 | None = None
    inside: bool = False
    """Whether springs are kept inside the sphere or the capsule instead."""

    def __post_init__(self) -> None:
        self._check_entity("node")
        self._check_numbers("radius", least=0)
        self._check_given("center")
        self._check_vector("center", 3)
        self._check_vector("end", 3)
        self._check_direction("normal")
        if self.normal and (self.radius is not None or self.end or self.inside):
            raise ValueError("a SpringCollider with a normal is a plane, which has no radius, end or inside")
        if self._borrows_shape and (self.node is None or self.end or any(self.center)):
            raise ValueError(
                "a SpringCollider needs a radius or a normal, or only a node that has a Collider"
            )

    @property
    def _borrows_shape(self) -> bool:
        return self.radius is None and self.normal is None

    def _shaped(self, collider: Collider | None) -> "SpringCollider | None":
        """Return it with its shape filled in from its node's `collider`, or None if that gives none."""
        if not self._borrows_shape:
            return self
        if collider is None or collider.shape not in ("sphere", "capsule") or collider.radius is None:
            return None
        half = (collider.height or 0) / 2 / sum(part * part for part in collider.axis) ** 0.5
        middle = collider.center or (0, 0, 0)
        center, end = (
            tuple(at + along * reach for at, along in zip(middle, collider.axis, strict=True))
            for reach in (-half, half)
        )
        return self._with(radius=collider.radius, center=center, end=end)


@replaced_whole
@dataclass(frozen=True)
class SpringBone(Referring):
    """Makes a bone and those below it trail behind their motion and swing back, as hair or a tail does.

    Lengths are in the model's units, so they follow the scale that it is spawned with. A bone below that has
    a `SpringBone` of its own goes by that.
    """

    stiffness: float = 1
    """The pull towards the animated pose, in units a second."""
    drag: float = 0.4
    """The share of its speed that a bone loses in a sixtieth of a second."""
    gravity: float = 0
    """The pull along `gravity_direction`, in the units of `stiffness`."""
    _: KW_ONLY
    gravity_direction: Vector3 = (0.0, -1.0, 0.0)
    """In the world's space. Tilt it for wind."""
    radius: float = 0
    """Of the ball at each bone's tip, which meets the colliders."""
    colliders: Sequence[SpringCollider] = ()
    """An entity among them stands for `SpringCollider(entity)`."""
    tail: Entity | Vector3 | None = None
    """The bone's tip: an entity below it, or a point in its space. With one, this bone alone swings."""
    center: Entity | None = None
    """An entity whose own motion does not stir the bones, such as the root of a runner."""

    def __post_init__(self) -> None:
        self._check_given("stiffness", "gravity", "radius", "gravity_direction")
        self._check_numbers("stiffness", "radius", least=0)
        self._check_numbers("gravity")
        self._check_fraction("drag")
        self._check_direction("gravity_direction")
        self._check_entity("center")
        if not is_entity(self.tail):
            self._check_vector("tail", 3)
        given: list[Any] = [*self.colliders] if isinstance(self.colliders, Iterable) else [self.colliders]
        if not all(isinstance(item, SpringCollider) or is_entity(item) for item in given):
            self._fail("colliders", "a list of SpringColliders or entity ids")
        self._set(colliders=tuple(SpringCollider(item) if is_entity(item) else item for item in given))
