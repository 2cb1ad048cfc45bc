"""Which meshes show, in which materials, and the boxes around them all."""

from typing import Annotated, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Ints
from ecs_gltf.kernels.array_types import Bools1, Floats2, Floats3, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.matrix import store_matrix
from ecs_gltf.kernels.math.simd import load, maximum, minimum, store
from ecs_gltf.kernels.math.vector import splat
from ecs_gltf.kernels.scene.appearance import Appearances, inherited, material_at
from ecs_gltf.kernels.scene.bounds import MESH
from ecs_gltf.kernels.scene.hierarchy import NONE

PART = np.dtype(
    [
        ("serial", "i8"),  # No other part or material has had it.
        ("least", "f4"),  # the range of screen coverage in which it is drawn
        ("most", "f4"),
        ("material", "i4"),
        *((name, "?") for name in ("skinnable", "surface", "casts_shadow", "is_dense")),
    ],
    align=True,
)
MATERIAL = np.dtype([("serial", "i8"), ("traits", "i4")], align=True)
# The traits of a material. A draw's flags have the first three too.
BLENDED = 1 << 6
ADDED = 1 << 7
TRANSMISSIVE = 1 << 8
SOLID = 1 << 20  # It casts a shadow, unless its part says otherwise.
BILLBOARD = 1 << 21
RESTLESS = 1 << 22  # Its shader may change its shape at any time.
CASTS = 1 << 23  # only among the traits of a mesh


class Parts(NamedTuple):
    """The columns of the table of mesh parts (glTF primitives), and that of their materials."""

    parts: Annotated[Array, PART]
    centres: Floats2  # (N, 4) in mesh space
    materials: Annotated[Array, MATERIAL]


class MeshVisibility(NamedTuple):
    """What each mesh inherits from the nodes above it."""

    shown: Bools1
    override_nodes: Ints1  # its node if any material of it may be overridden, else NONE
    tints: Floats2  # (N, 4)
    traits: Ints1  # of all its materials together


@inline
def resolve_material(
    parts: Parts, appearances: Appearances, links: Ints, row: int, node: int
) -> tuple[int, bool]:
    """Return a part's material under the overrides at and above `node`, and whether it casts a shadow."""
    part = parts.parts[row]
    material = material_at(appearances, links, node, part["material"])
    is_solid = parts.materials[material]["traits"] & SOLID
    if is_solid == parts.materials[part["material"]]["traits"] & SOLID:
        return material, part["casts_shadow"]
    return material, part["surface"] and is_solid != 0


@kernel
def measure_visible(
    meshes: Annotated[Array, MESH],
    bounds: Floats3,
    parts: Parts,
    appearances: Appearances,
    links: Ints2,
    out: MeshVisibility,
    boxes: Floats3,
) -> None:
    """Write each mesh's inherited visibility and tint to `out`, and three world-space bounds to `boxes`.

    Each is `(2, 4)`, min and max. They hold the visible meshes, the shadow casters, and all but the ground,
    which is any mesh whose parts are all opaque surfaces that cast no shadow.
    """
    shown_low = casting_low = subject_low = splat(np.inf)
    shown_high = casting_high = subject_high = splat(-np.inf)
    for index in range(len(meshes)):
        mesh = meshes[index]
        out.shown[index] = False
        if not mesh["live"]:
            continue
        shown, may_cast, overridden, tint = inherited(appearances, links, mesh["row"])
        out.override_nodes[index] = mesh["row"] if overridden else NONE
        store(out.tints, index, tint)
        low = load(bounds, 2 * index)
        high = load(bounds, 2 * index + 1)
        size = high - low
        if mesh["visible"] and shown and tint[3] > 0 and 0 <= size[0] + size[1] + size[2] < np.inf:
            out.shown[index] = True
            out.traits[index] = 0
            shown_low = minimum(shown_low, low)
            shown_high = maximum(shown_high, high)
            for row in range(mesh["parts"], mesh["parts"] + mesh["part_count"]):
                material, casts = resolve_material(parts, appearances, links, row, out.override_nodes[index])
                traits = parts.materials[material]["traits"]
                out.traits[index] |= traits | (CASTS if casts and may_cast else 0)
                if casts or not traits & SOLID or not parts.parts[row]["surface"]:
                    subject_low = minimum(subject_low, low)
                    subject_high = maximum(subject_high, high)
                if casts and may_cast:
                    casting_low = minimum(casting_low, low)
                    casting_high = maximum(casting_high, high)
    store_matrix(boxes, 0, (shown_low, shown_high, casting_low, casting_high))
    store(boxes, 4, subject_low)
    store(boxes, 5, subject_high)
