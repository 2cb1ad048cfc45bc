"""Sorting and batching of meshes into instanced draws.

An *item* is one part of one mesh in one target. Items are sorted by a key, and each run that differs only in
depth becomes a draw.
"""

from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Ints
from ecs_gltf.kernels.array_types import Bools1, Floats1, Floats2, Floats3, Ints2, Longs1, Longs3
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.matrix import Matrix, determinant, load_matrix, transform_point
from ecs_gltf.kernels.math.simd import Vec4, load, maximum, minimum, store, vec
from ecs_gltf.kernels.math.vector import dot, length, splat
from ecs_gltf.kernels.render.palette import MARKED_JOINT, MORPHS_AT, NODE_SLOT, SKIN_SLOT
from ecs_gltf.kernels.render.visibility import (
    ADDED,
    BILLBOARD,
    BLENDED,
    TRANSMISSIVE,
    MeshVisibility,
    Parts,
    resolve_material,
)
from ecs_gltf.kernels.scene.appearance import Appearances
from ecs_gltf.kernels.scene.bounds import Meshes
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.scene.skinning import Skins

# The columns of `items`, and then the two more that a draw has.
TARGET, ITEM_PART, ITEM_MATERIAL, FLAGS, ITEM_MESH = range(5)
FIRST = 4
COUNT = 5
# The bits of FLAGS, with a material's BLENDED, ADDED and TRANSMISSIVE.
SKINNED = 1
MIRRORED = 2
DUAL_QUATERNION = 4
PROXY_SHIFT = 3
PROXY = 7 << PROXY_SHIFT  # a number: a shadow is cast by the mesh as seen on a grid of `PROXY_CELLS >> that`
PROXY_CELLS = 256
FADED = 1 << 9  # an opaque material under a translucent tint
LAYERED = BLENDED | ADDED
_ANY_ADDED = -2  # in place of a state, since added light can be drawn in any order among itself
_COARSEST_PROXY = 4
_LAST_LAYER = 0x1FFF


class Targets(NamedTuple):
    """What is to be drawn into each target."""

    wanted: Bools1
    # (N, 4) a lamp's position and its texels' size a metre away; or for a cascade zeros, and minus their size
    texels: Floats2
    depth_plane: Floats1  # gives depth along the camera's view


@inline
def _is_mirrored(skins: Skins, skin: int, box_joints: Ints, first: int, count: int) -> bool:
    """Return whether most of the joints that move a mesh are mirrored, stopping at a lead of three."""
    lead = 0
    joints = skins.skins[skin]["joints"]
    for box in range(first, first + count):
        if box_joints[box] != NONE:
            volume = determinant(load_matrix(skins.joint_matrices, joints + box_joints[box]))
            lead += int(volume < 0) - int(volume > 0)
            if abs(lead) == 3:
                break
    return lead > 0


@inline
def _sortable_int(value: float) -> int:
    """Return an integer that sorts in the same order as the float."""
    size = int(np.float32(abs(value)).view(np.int32)) & 0x7FFFFFFF
    return -size if value < 0 else size


@inline
def _proxy(low: Vec4, high: Vec4, texel: Vec4) -> int:
    """Return the coarsest proxy whose cells are no larger than a shadow's texels."""
    size = -texel[3]
    if size < 0:
        size = texel[3] * length(maximum(maximum(low - texel, texel - high), splat(0)) * vec(1, 1, 1, 0))
    level = 0
    while level < _COARSEST_PROXY and length(high - low) <= size * (PROXY_CELLS >> level + 1):
        level += 1
    return level << PROXY_SHIFT


@kernel
def list_items(
    tables: Meshes,
    skins: Skins,
    world: Floats3,
    links: Ints2,
    parts: Parts,
    appearances: Appearances,
    visibility: MeshVisibility,
    pairs: Ints2,
    coverage: Floats1,
    targets: Targets,
    items: Ints2,
    ranks: Longs1,
    drawn: Bools1,
) -> int:
    """Fill `items` and their sort `ranks` for pairs of mesh and target, and return their count.

    A rank has its item's index in the low 32 bits, and sorts LAYERED items from far to near, and the others
    from near to far to reduce overdraw. `drawn` gets whether each mesh has any item.
    """
    count = 0
    drawn[:] = False
    skin_flags = 0
    for pair in range(len(pairs)):
        index = pairs[pair, 0]
        target = pairs[pair, 1]
        if not targets.wanted[target]:
            continue
        mesh = tables.meshes[index]
        if mesh["skin"] != NONE and not drawn[index]:
            mirrored = _is_mirrored(skins, mesh["skin"], tables.box_joints, mesh["boxes"], mesh["box_count"])
            skin_flags = SKINNED | (MIRRORED if mirrored else 0)
            skin_flags |= DUAL_QUATERNION if skins.skins[mesh["skin"]]["dual_quaternion"] else 0
        drawn[index] = True
        node_to_world = load_matrix(world, mesh["row"])
        low = load(tables.bounds, 2 * index)
        high = load(tables.bounds, 2 * index + 1)
        for row in range(mesh["parts"], mesh["parts"] + mesh["part_count"]):
            part = parts.parts[row]
            material, casts = resolve_material(
                parts, appearances, links, row, visibility.override_nodes[index]
            )
            if (target and not casts) or not part["least"] <= coverage[index] < part["most"]:
                continue
            traits = parts.materials[material]["traits"]
            if part["skinnable"] and mesh["skin"] != NONE:
                flags = skin_flags
                flags |= _proxy(low, high, load(targets.texels, target)) if target and part["is_dense"] else 0
                centre = (low + high) * 0.5
            else:
                flags = MIRRORED if determinant(node_to_world) < 0 and not traits & BILLBOARD else 0
                centre = transform_point(node_to_world, load(parts.centres, row))
            if target == 0:
                flags |= traits & (LAYERED | TRANSMISSIVE)
                flags |= FADED if visibility.tints[index, 3] < 1 and not flags & LAYERED else 0
            depth = _sortable_int(dot(load(targets.depth_plane, 0), centre))
            items[count, TARGET] = target
            items[count, ITEM_PART] = row
            items[count, ITEM_MATERIAL] = material
            items[count, FLAGS] = flags
            items[count, ITEM_MESH] = index
            ranks[count] = ((-depth if flags & LAYERED else depth) << 32) | count
            count += 1
    return count


@inline
def _render_state(items: Ints, item: int) -> int:
    """Return, in 41 bits, the render state that items must share to be one draw."""
    state = (int(items[item, ITEM_MATERIAL]) & 0x1FFFF) << 18 | int(items[item, ITEM_PART]) & 0x3FFFF
    return state << 6 | int(items[item, FLAGS]) & (SKINNED | MIRRORED | DUAL_QUATERNION | PROXY)


@inline
def _screen_cells(low: Vec4, high: Vec4, to_clip: Matrix, side: int) -> tuple[int, int, int, int]:
    """Return the left, right, bottom and top of the cells that a box may cover in a square screen grid."""
    least = splat(1)
    most = splat(-1)
    for corner in range(8):
        pick = vec(corner & 1, corner >> 1 & 1, corner >> 2, 0)
        clip = transform_point(to_clip, low + (high - low) * pick)
        if not clip[3] > 0:
            return 0, side, 0, side
        least = minimum(least, clip * (1 / clip[3]))
        most = maximum(most, clip * (1 / clip[3]))
    least = (maximum(least, splat(-1)) + splat(1)) * (side / 2)
    most = (minimum(most, splat(1)) + splat(1)) * (side / 2)
    return int(least[0]), min(int(most[0]) + 1, side), int(least[1]), min(int(most[1]) + 1, side)


@kernel
def make_keys(
    items: Ints2, order: Longs1, bounds: Floats3, to_clip: Floats2, grid: Longs3, keys: Longs1
) -> None:
    """Write a sort key for each item in `order`, which has the LAYERED items from far to near.

    Their order matters only where they overlap on screen. So each goes into the lowest *layer*
    above those behind it, and draws grow with the depth of the pile, not with the size of the
    crowd. `grid` is `(side, side, 2)`, for the top layer and its state in each cell.
    """
    ready = False
    for at in range(len(order)):
        item = order[at]
        layer = _LAST_LAYER if items[item, FLAGS] & FADED else 0
        state = _render_state(items, item)
        if items[item, FLAGS] & LAYERED:
            kind = _ANY_ADDED if items[item, FLAGS] & ADDED else state
            if not ready:
                grid[:] = NONE
                ready = True
            mesh = items[item, ITEM_MESH]
            layer = 1
            low = load(bounds, 2 * mesh)
            high = load(bounds, 2 * mesh + 1)
            left, right, bottom, top = _screen_cells(low, high, load_matrix(to_clip, 0), len(grid))
            for y in range(bottom, top):
                for x in range(left, right):
                    layer = max(layer, grid[y, x, 0] + (grid[y, x, 1] != kind))
            for y in range(bottom, top):
                for x in range(left, right):
                    grid[y, x, 0] = layer
                    grid[y, x, 1] = kind
        keys[at] = (int(items[item, TARGET]) << 54) | (min(layer, _LAST_LAYER) << 41) | state


@kernel
def make_draws(
    items: Ints2, order: Longs1, slots: Ints2, tints: Floats2, instances: Floats3, draws: Ints2
) -> int:
    """Write the instance data in `order`, and a draw for each run of like items. Return the draw count.

    `instances` is `(N, 2, 4)`: the palette slot, the first morph, the marked joint, and the mesh's row
    plus 1, negative if it is mirrored; then the tint.
    """
    count = 0
    for at in range(len(order)):
        item = order[at]
        same = count > 0
        for column in range(ITEM_MESH):
            same = same and draws[count - 1, column] == items[item, column]
        if not same:
            for column in range(ITEM_MESH):
                draws[count, column] = items[item, column]
            draws[count, FIRST] = at
            draws[count, COUNT] = 0
            count += 1
        draws[count - 1, COUNT] += 1
        mesh = items[item, ITEM_MESH]
        slot = slots[mesh, SKIN_SLOT if items[item, FLAGS] & SKINNED else NODE_SLOT]
        facing = -(mesh + 1) if items[item, FLAGS] & MIRRORED else mesh + 1
        where = vec(slot, slots[mesh, MORPHS_AT], slots[mesh, MARKED_JOINT], facing)
        store(instances, 2 * at, where)
        store(instances, 2 * at + 1, load(tints, mesh))
    return count
