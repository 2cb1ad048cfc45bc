"""Keeps bodies that are not in use, to stand in for the next that are like them.

Loading a ragdoll takes a frame's time, and Bullet leaks about 45 KB for each that it has had, 1 KB
for a plain body, and all the shapes of a compound. A joint's frame cannot be changed afterwards,
and it depends on the pose of the untagged bones above it. So one skeleton has several variants,
and once there are enough, the nearest will do.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import Link
from ecs_gltf.physics.bullet.articulation import Pair
from ecs_gltf.physics.bullet.shapes import identity_of

_VARIANTS = 8
# Each has its own room, or a level's scenery would crowd out the bones and props.
_MOST = {"jointed": 64, "single": 512, "scenery": 512}
_SAME_INERTIA = 0.1  # relative; its floor changes with the variant
_SAME_FRAME = math.radians(0.75)  # and the same arc, at the longest lever


@dataclass(eq=False, slots=True)
class Built:
    id: int
    links: Sequence[Link]
    indices: list[int]  # Bullet's, for each link
    helpers: list[Pair]
    kind: object
    overlapping: set[Pair] = field(default_factory=set)  # the links that do at rest

    @property
    def is_multibody(self) -> bool:
        return needs_multibody(self.links)

    @property
    def role(self) -> str:
        if len(self.links) > 1:
            return "jointed"
        return "scenery" if self.links[0].motion == "static" else "single"


def is_plain(links: Sequence[Link]) -> bool:
    """Whether it is one shape, which needs no URDF."""
    return len(links) == len(links[0].shapes) == 1 and not any(links[0].shapes[0].position)


def needs_multibody(links: Sequence[Link]) -> bool:
    """Rigid bodies are cheaper, but do not move without mass, and the seams of their meshes catch."""
    return not is_plain(links) or links[0].motion == "kinematic" or links[0].shapes[0].type == "mesh"


def kind_of(links: Sequence[Link]) -> object:
    """All that must be equal."""

    def rounded(*numbers: float) -> bytes:
        return bytes((np.round(numbers, 4) + 0.0).tobytes())

    return tuple(
        (
            link.motion,
            bool(link.restitution),
            link.soft,
            f"{link.mass:.3e}",
            *((identity_of(shape), rounded(*shape.position)) for shape in link.shapes),
            (j := link.constraint)
            and (
                j.type,
                j.parent,
                rounded(*j.pivot, *j.axis, j.min, j.max, j.swing, j.twist, *np.ravel(j.stops)),
            ),
        )
        for link in links
    )


class Pool:
    def __init__(self) -> None:
        self._kinds: dict[object, list[Built]] = {}
        self._ages: dict[str, dict[Built, None]] = {role: {} for role in _MOST}  # oldest first

    def __len__(self) -> int:
        return sum(map(len, self._ages.values()))

    def take(self, kind: object, links: Sequence[Link]) -> Built | None:
        idle = self._kinds.get(kind)
        if not idle:
            return None
        best = idle[-1]
        if len(links) > 1:
            error, best = min(
                ((_difference(built.links, links), built) for built in idle), key=lambda item: item[0]
            )
            # Only a skeleton can be a little off without it showing: its nodes take no positions.
            if error > 1 and (len(idle) < _VARIANTS or not _is_skeleton(links) or error > _FURTHEST):
                return None
        self._forget(best)
        return best

    def keep(self, built: Built) -> Built | None:
        """Returns one that there is no longer room for."""
        ages = self._ages[built.role]
        self._kinds.setdefault(built.kind, []).append(built)
        ages[built] = None
        if len(ages) <= _MOST[built.role]:
            return None
        self._forget(oldest := next(iter(ages)))
        return oldest

    def _forget(self, built: Built) -> None:
        del self._ages[built.role][built]
        self._kinds[built.kind].remove(built)
        if not self._kinds[built.kind]:
            del self._kinds[built.kind]


_FURTHEST = math.radians(15) / _SAME_FRAME


def _is_skeleton(links: Sequence[Link]) -> bool:
    return sum(bool(link.constraint and link.constraint.type == "ball_socket") for link in links) > 2


def _difference(some: Sequence[Link], others: Sequence[Link]) -> float:
    """In multiples of what cannot be told apart."""
    a, b = _rests(some), _rests(others)
    turned = 2 * np.arccos(np.minimum(abs((a[:, 3:] * b[:, 3:]).sum(axis=1)), 1))
    length = max(float(np.linalg.norm(link.constraint.pivot)) for link in some if link.constraint) or 1
    moved = np.linalg.norm(a[:, :3] - b[:, :3], axis=1) / length
    alike = np.allclose([link.inertia for link in some], [link.inertia for link in others], _SAME_INERTIA, 0)
    return max(turned.max(), moved.max()) / _SAME_FRAME if alike else math.inf


def _rests(links: Sequence[Link]) -> Doubles:
    return np.array([link.constraint.rest for link in links if link.constraint])
