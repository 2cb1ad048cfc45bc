"""The components with which a level tells navigation more than its colliders do."""

from dataclasses import dataclass
from numbers import Real

from ecs_gltf.asset.frozen import replaced_whole
from ecs_gltf.asset.model.templates import Entity

MAX_COST = 1e6


@replaced_whole
@dataclass(frozen=True)
class NavArea:
    """Makes the floors of the colliders at and below its entity costly, or forbids them.

    On a trigger it applies to the floors inside that. Of those above a collider, the nearest counts.
    """

    cost: float = 1
    """How many metres of plain floor an agent would walk to avoid one metre of this."""
    walkable: bool = True

    def __post_init__(self) -> None:
        _check(self, "walkable")


@replaced_whole
@dataclass(frozen=True)
class NavLink:
    """A way that cannot be walked, such as a jump or a ladder, from its entity's origin."""

    to: Entity | tuple[float, float, float]
    """The entity at the other end, or a point in this entity's own space."""
    two_way: bool = True
    cost: float = 1
    """Of each metre, as for a `NavArea`."""

    def __post_init__(self) -> None:
        _check(self, "two_way")


@dataclass(frozen=True)
class NavSurface:
    """Says that the meshes at and below its entity are where agents' feet may go.

    If a world has any, they alone are baked, and are not shrunk by the agents' radius.
    """


def _check(component: NavArea | NavLink, flag: str) -> None:
    name = type(component).__name__
    if not isinstance(cost := component.cost, Real) or not 1 <= cost <= MAX_COST:
        raise ValueError(f"{name}.cost must be from 1 to {MAX_COST:,.0f}, not {cost!r}")
    if getattr(component, flag) not in (True, False):
        raise ValueError(f"{name}.{flag} must be True or False, not {getattr(component, flag)!r}")
