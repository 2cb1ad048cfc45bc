"""The friction and restitution of a contact, and the pairs for which an engine's own rule differs."""

import math
from collections.abc import Callable
from typing import NamedTuple, get_args

from ecs_gltf.asset.physics.components import Combine

Coefficients = tuple[float, float]  # friction and restitution
_RULES: dict[Combine, Callable[[float, float], float]] = {
    "average": lambda a, b: (a + b) / 2,
    "minimum": min,
    "maximum": max,
    "multiply": lambda a, b: a * b,
    "default_average": lambda a, b: (a + b) / 2,
}
_PRECEDENCE = (*get_args(Combine), None)
_MAX_KNOWN = 256


class Material(NamedTuple):
    """The surface of a shape."""

    friction: float
    restitution: float
    friction_combine: Combine | None = None
    restitution_combine: Combine | None = None
    fixed: bool = False  # It is on a body that is not dynamic.

    @property
    def bounce(self) -> float:
        """Its factor in a product of restitutions. A floor that says nothing must not deaden a ball."""
        is_silent = self.fixed and not self.restitution and self.restitution_combine is None
        return 1 if is_silent else self.restitution

    @property
    def has_rule(self) -> bool:
        return bool(self.friction_combine or self.restitution_combine)


def combined(a: Material, b: Material) -> Coefficients:
    """Return the friction and the restitution of a contact between two materials."""
    rule = min(a.friction_combine, b.friction_combine, key=_PRECEDENCE.index)
    friction = _RULES[rule](a.friction, b.friction) if rule else math.sqrt(a.friction * b.friction)
    rule = min(a.restitution_combine, b.restitution_combine, key=_PRECEDENCE.index)
    return friction, _RULES[rule](a.restitution, b.restitution) if rule else a.bounce * b.bounce


def agree(a: Coefficients, b: Coefficients) -> bool:
    return math.isclose(a[0], b[0], abs_tol=1e-6) and math.isclose(a[1], b[1], abs_tol=1e-6)


class Mismatches:
    """Finds the materials whose contacts an engine must be corrected for. Of each such pair it names one.

    `is_right` says whether the engine combines two materials as `combined` does. It must for those with
    no rule.
    """

    def __init__(self, is_right: Callable[[Material, Material], bool]) -> None:
        self._is_right = is_right
        self._known: dict[Material, bool] = {}
        self._ruled: list[Material] = []

    def add(self, material: Material) -> bool:
        """Note a material that is now in use, and return whether its contacts need correcting."""
        if (wrong := self._known.get(material)) is None:
            is_full = len(self._known) >= _MAX_KNOWN
            others = [material, *self._known] if material.has_rule else self._ruled
            touching = (other for other in others if not (material.fixed and other.fixed))
            wrong = not all(self._is_right(material, other) for other in touching)
            if is_full:  # One with a rule may now meet those that have not been kept.
                return wrong or material.has_rule
            self._known[material] = wrong
            self._ruled += [material] * material.has_rule
        return wrong
