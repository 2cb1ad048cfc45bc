"""`Expression`: one look of a face, as in VRMC_vrm."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

import numpy as np

from ecs_gltf.arrays import FLOAT32_MAX
from ecs_gltf.asset.animation.properties import PROPERTIES
from ecs_gltf.asset.model.material import Material
from ecs_gltf.asset.modifiers.references import Referring, is_entity
from ecs_gltf.errors import suggest

Override = Literal["none", "block", "blend"]
LOOKS = ("lookLeft", "lookRight", "lookDown", "lookUp")
# The expressions that each field of an `Expression` overrides.
OVERRIDDEN = {
    "blink": ("blink", "blinkLeft", "blinkRight"),
    "look": LOOKS,
    "mouth": ("aa", "ih", "ou", "ee", "oh"),
}


@dataclass(frozen=True)
class Expression(Referring):
    """What an expression does at its full weight. Those that are shown together add up."""

    morphs: Sequence[tuple[int, int | str, float]] = ()
    """Each is an entity with a mesh, the name or index of a morph target, and its weight."""
    _: KW_ONLY
    materials: Sequence[tuple[Material | int | str, str, Sequence[float] | float]] = ()
    """Each is a material, or its name or index; a property such as "base_color"; and its value."""
    binary: bool = False
    """Whether it shows wholly at a weight above one half, and otherwise not at all."""
    blink: Override = "none"
    """Whether it switches off blinking ("block"), or weakens it by its own weight ("blend")."""
    look: Override = "none"
    mouth: Override = "none"

    def __post_init__(self) -> None:
        for name in OVERRIDDEN:
            self._check_choice(name, get_args(Override))
        try:
            morphs = tuple((node, morph, float(weight)) for node, morph, weight in self.morphs)
        except (TypeError, ValueError):
            self._fail("morphs", "a list of (entity, morph target, weight)")
        if not all(is_entity(node) and abs(weight) <= FLOAT32_MAX for node, _, weight in morphs):
            self._fail("morphs", "a list of (entity, morph target, finite weight)")
        try:
            materials = tuple(
                (material, name, tuple(np.ravel(value).astype(float).tolist()))
                for material, name, value in self.materials
            )
        except (TypeError, ValueError):
            self._fail("materials", "a list of (material, property, value)")
        for _, name, value in materials:
            _check_property(name, value)
        self._set(morphs=morphs, materials=materials)


def _check_property(name: str, value: tuple[float, ...]) -> None:
    if (known := PROPERTIES.get(f"material.{name}")) is None:
        names = [target.partition(".")[2] for target in PROPERTIES if target.startswith("material.")]
        raise ValueError(f"an Expression cannot change a material's {name!r}. {suggest(str(name), names)}")
    if len(value) != known.width or not all(abs(number) <= FLOAT32_MAX for number in value):
        raise ValueError(f"an Expression's {name} must be {known.width} finite numbers, not {value}")
