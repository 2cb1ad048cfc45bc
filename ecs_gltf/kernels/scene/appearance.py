"""What a mesh inherits from the `Appearance` of its node and of the nodes above it."""

from typing import Annotated, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Ints
from ecs_gltf.kernels.array_types import Bools1, Floats2, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.simd import Vec4, load
from ecs_gltf.kernels.math.vector import splat
from ecs_gltf.kernels.scene.hierarchy import NONE, PARENT

ANY = -2  # in `overrides`: whatever the material is

GIVEN, ANIMATED = range(2)  # by an `Appearance`, and by the clips of a player

APPEARANCE = np.dtype([("overrides", "i4"), ("override_count", "i4"), ("hidden", "?")], align=True)


class Appearances(NamedTuple):
    by_node: Ints2  # (N, 2) for each transform row, rows of `appearances` or NONE: GIVEN and ANIMATED
    appearances: Annotated[Array, APPEARANCE]
    tints: Floats2  # (N, 4)
    overrides: Ints2  # (N, 2) a material, or ANY, and the one to use in its place


@inline
def inherited(looks: Appearances, links: Ints, node: int) -> tuple[bool, bool, Vec4]:
    """Whether a node is shown, whether any of its materials may be overridden, and its tint."""
    shown = True
    overridden = False
    tint = splat(1)
    while node != NONE:
        row = looks.by_node[node, GIVEN]
        overridden = overridden or looks.by_node[node, ANIMATED] != NONE
        if row != NONE:
            shown = shown and not looks.appearances[row]["hidden"]
            overridden = overridden or looks.appearances[row]["override_count"] > 0
            tint = tint * load(looks.tints, row)
        node = links[node, PARENT]
    return shown, overridden, tint


@inline
def _override(looks: Appearances, links: Ints, node: int, material: int, source: int) -> int:
    while node != NONE:
        if looks.by_node[node, source] != NONE:
            look = looks.appearances[looks.by_node[node, source]]
            for at in range(look["overrides"], look["overrides"] + look["override_count"]):
                if looks.overrides[at, 0] == ANY or looks.overrides[at, 0] == material:
                    found: int = looks.overrides[at, 1]
                    return found
        node = links[node, PARENT]
    return NONE


@inline
def material_at(looks: Appearances, links: Ints, node: int, material: int) -> int:
    """What the nearest override at or above a node makes of a material; or else what a clip does."""
    for source in range(2):
        found = _override(looks, links, node, material, source)
        if found != NONE:
            return found
    return material


@kernel
def find_shown(looks: Appearances, links: Ints2, nodes: Ints1, shown: Bools1) -> None:
    for index in range(len(nodes)):
        shown[index] = inherited(looks, links, nodes[index])[0]
