"""Friction and restitution on pybullet, which knows one rule: it multiplies the two sides' numbers."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ecs_gltf.physics.backends.bullet.trees import unsupported
from ecs_gltf.physics.materials import Material, Mismatches, agree, combined

if TYPE_CHECKING:
    from ecs_gltf.physics.backends.bullet.model import Model

_FORCE = 9  # the place of the normal force in a contact point
_LEAST_FACTOR = 1e-4  # so that the other side's factor can still make up any friction


def friction_factor(material: Material) -> float:
    """Return a material's number in Bullet's product of frictions."""
    factor = material.friction if material.friction_combine == "multiply" else math.sqrt(material.friction)
    return max(factor, _LEAST_FACTOR * bool(material.friction_combine))


def _is_right(a: Material, b: Material) -> bool:
    """Return whether Bullet's friction is right for a pair. Raise if no correction could make the pair so."""
    friction, restitution = combined(a, b)
    factors = friction_factor(a) * friction_factor(b)
    if not agree((0, a.bounce * b.bounce), (0, restitution)) or (friction and not factors):
        raise unsupported("this combine rule with these materials")
    return agree((factors, 0), (friction, 0))


class Materials:
    """Gives each dynamic link the friction that makes the product right for what it presses hardest on."""

    def __init__(self) -> None:
        self._mismatches = Mismatches(_is_right)
        self._is_needed = False

    def check(self, materials: Iterable[Material]) -> None:
        """Note materials that are about to be used, or raise `NotImplementedError`."""
        for material in materials:
            self._is_needed |= self._mismatches.add(material)

    def match_friction(
        self, contacts: Mapping[tuple[int, ...], list[Any]], models: Mapping[int, "Model"]
    ) -> None:
        """Set frictions for the next step, from the last one's contact points, by models and links."""
        if not self._is_needed:
            return
        hardest: dict[tuple[int, int], tuple[int, int]] = {}
        for a, b, link_a, link_b in sorted(
            contacts, key=lambda key: sum(point[_FORCE] for point in contacts[key])
        ):
            hardest[a, link_a] = b, link_b
            hardest[b, link_b] = a, link_a
        materials = {(body, link): models[body].shapes[link][1][0].material for body, link in hardest}
        factors: dict[tuple[int, int], float] = {}
        # Each makes up for the other's factor, so those that lie on something fixed go first.
        for own in sorted(hardest, key=lambda link: not materials[hardest[link]].fixed):
            other = hardest[own]
            factor = factors.setdefault(other, friction_factor(materials[other]))
            wanted = combined(materials[own], materials[other])[0] / (factor or 1)
            if not materials[own].fixed:
                models[own[0]].client.changeDynamics(*own, lateralFriction=factors.setdefault(own, wanted))
