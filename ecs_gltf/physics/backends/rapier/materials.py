"""Gives contacts the friction and restitution that their materials' rules call for.

Rapier has the rules, but ranks them the other way round. Where that matters, a hook corrects the contact.
"""

import math
from collections.abc import Callable

import rapier3d as rapier
from rapier3d import CoefficientCombineRule as Rule

from ecs_gltf.asset.physics.components import USUAL_FRICTION
from ecs_gltf.physics.materials import Material, Mismatches, agree, combined

_NAMED = {"average": Rule.AVERAGE, "minimum": Rule.MIN, "maximum": Rule.MAX, "multiply": Rule.MULTIPLY}
_NAMED["default_average"] = Rule.AVERAGE
_RESULTS: dict[Rule, Callable[[float, float], float]] = {
    Rule.AVERAGE: lambda a, b: (a + b) / 2,
    Rule.MIN: min,
    Rule.MAX: max,
    Rule.MULTIPLY: lambda a, b: a * b,
    Rule.GEOMETRIC_MEAN: lambda a, b: math.sqrt(a * b),
}


def rules_of(material: Material) -> tuple[Rule, Rule]:
    """Return Rapier's rules for a material's friction and restitution."""
    # The usual friction takes the rule that yields to all others. With itself, any mean will do.
    usual = Rule.AVERAGE if material.friction == USUAL_FRICTION else Rule.GEOMETRIC_MEAN
    friction = _NAMED.get(material.friction_combine or "", usual)
    return friction, _NAMED.get(material.restitution_combine or "", Rule.MULTIPLY)


def _is_right(a: Material, b: Material) -> bool:
    friction, restitution = (
        _RESULTS[max(rules, key=int)] for rules in zip(rules_of(a), rules_of(b), strict=True)
    )
    return agree((friction(a.friction, b.friction), restitution(a.bounce, b.bounce)), combined(a, b))


class Materials:
    """The material of each collider, and the hook that corrects their contacts."""

    def __init__(self) -> None:
        self.by_collider: dict[rapier.ColliderHandle, Material] = {}
        self._mismatches = Mismatches(_is_right)

    def add(self, collider: rapier.ColliderHandle, material: Material) -> bool:
        """Record a collider's material, and return whether its contacts need the hook."""
        self.by_collider[collider] = material
        return self._mismatches.add(material)

    def modify_solver_contacts(self, context: rapier.ContactModificationContext) -> None:
        materials = self.by_collider[context.collider1], self.by_collider[context.collider2]
        context.friction, context.restitution = combined(*materials)
