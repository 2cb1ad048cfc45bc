"""The game's components. `Gate` and `Weapon` come from extras in the kit."""

from dataclasses import dataclass

import ecs_gltf as eg

FULL_HEALTH = 100  # of the hero


@dataclass
class Weapon:
    damage: float
    reach: float  # metres


@dataclass
class Gate:
    """What the enemies that come out of it are like."""

    health: float
    speed: float
    weapon: Weapon
    tint: tuple[float, float, float]


@dataclass
class Fighter:
    health: float
    weapon: Weapon
    ready_at: float = 0  # the time of its next blow


@dataclass
class Fallen:
    """An enemy that lies on the floor, or is getting up."""

    until: float


@dataclass
class Round:
    reserve: int = 400  # enemies that are still to come
    crowd: int = 300  # the most that are out at once
    next_at: float = 5  # the time at which the next one comes
    score: int = 0


@dataclass
class Hero:
    camera: eg.FollowCamera


@dataclass
class Hud:
    status: eg.Text
    banner: eg.Text
    notice: str = ""
    notice_until: float = 0
