"""`Hit`: what a query found."""

from dataclasses import dataclass

from ecs_gltf.arrays import Doubles


@dataclass(frozen=True, eq=False)
class Hit:
    """Where a query met a collider, in world space. `surface` is the collider's tag, if it has one."""

    entity: int
    point: Doubles
    normal: Doubles
    distance: float
    surface: str | None
