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

APPEARANCE = np.dtype(
    [("overrides", "i4"), ("override_count", "i4"), ("hidden", "?"), ("shadowless", "?")], align=True
)


class Appearances(NamedTuple):
    """The columns of the appearance table: each node's visibility, tint and material overrides."""

    by_node: Ints2  # (N, 2) for each transform row, rows of `appearances` or NONE: GIVEN and ANIMATED
    appearances: Annotated[Array, APPEARANCE]
    tints: Floats2  # (N, 4)
    overrides: Ints2  # (N, 2) a material, or ANY, and the one to use in its place


@inline
def inherited(tables: Appearances, links: Ints, node: int) -> tuple[bool, bool, bool, Vec4]:
    """Return whether a node is visible, may cast shadows and may have overridden materials, and its tint."""
    shown = True
    may_cast = True
    overridden = False
    tint = splat(1)
    while node != NONE:
        row = tables.by_node[node, GIVEN]
        overridden = overridden or tables.by_node[node, ANIMATED] != NONE
        if row != NONE:
            shown = shown and not tables.appearances[row]["hidden"]
            may_cast = may_cast and not tables.appearances[row]["shadowless"]
            overridden = overridden or tables.appearances[row]["override_count"] > 0
            tint = tint * load(tables.tints, row)
        node = links[node, PARENT]
    return shown, may_cast, overridden, tint


@inline
def _override(tables: Appearances, links: Ints, node: int, material: int, source: int) -> int:
    """Return the nearest override of a material at or above a node, from GIVEN or ANIMATED, or NONE."""
    while node != NONE:
        if tables.by_node[node, source] != NONE:
            appearance = tables.appearances[tables.by_node[node, source]]
            for at in range(appearance["overrides"], appearance["overrides"] + appearance["override_count"]):
                if tables.overrides[at, 0] == ANY or tables.overrides[at, 0] == material:
                    found: int = tables.overrides[at, 1]
                    return found
        node = links[node, PARENT]
    return NONE


@inline
def material_at(tables: Appearances, links: Ints, node: int, material: int) -> int:
    """Return the material to draw at a node: the nearest override, else a clip's, else `material` itself."""
    for source in range(2):
        found = _override(tables, links, node, material, source)
        if found != NONE:
            return found
    return material


@kernel
def find_shown(tables: Appearances, links: Ints2, nodes: Ints1, shown: Bools1) -> None:
    """Write to `shown` whether each transform row in `nodes` is neither hidden nor below a hidden one."""
    for index in range(len(nodes)):
        shown[index] = inherited(tables, links, nodes[index])[0]
