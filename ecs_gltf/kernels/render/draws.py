"""Culling, sorting and batching of the mesh table into instanced draws.

An *item* is one part of one mesh in one view. View 0 is the camera, and the others are shadow maps.
Items are sorted by a key, and each run that differs only in depth becomes a draw.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ecs_gltf.arrays import Array, Ints
from ecs_gltf.kernels.array_types import Bools1, Floats1, Floats2, Floats3, Ints1, Ints2, Longs1, Longs3
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.matrix import Matrix, determinant, load_matrix, store_matrix, transform_point
from ecs_gltf.kernels.math.simd import Vec4, load, maximum, minimum, store, vec
from ecs_gltf.kernels.math.vector import absolute, dot, splat
from ecs_gltf.kernels.scene.appearance import Appearances, inherited, material_at
from ecs_gltf.kernels.scene.bounds import MESH
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.scene.skinning import Skins

PART = np.dtype([("material", "i4"), ("skinnable", "?"), ("surface", "?"), ("casts_shadow", "?")], align=True)
# The columns of `items`, and then the two more that a draw has.
VIEW, ITEM_PART, MATERIAL, FLAGS, ITEM_MESH = range(5)
FIRST = 4
COUNT = 5
# The bits of FLAGS.
SKINNED = 1
MIRRORED = 2
DUAL_QUATERNION = 4
BLENDED = 8
FADED = 16  # an opaque material under a translucent tint
# The columns of `slots`.
NODE_SLOT, SKIN_SLOT, WEIGHTS_AT, MARKED_JOINT = range(4)

_MIN_SHADOW_ALPHA = 0.5  # A tint's alpha below this casts no shadow.


class Parts(NamedTuple):
    """The columns of the table of mesh parts (glTF primitives)."""

    parts: Annotated[Array, PART]
    centres: Floats2  # (N, 4) in mesh space
    blends: Bools1  # per material: whether it is alpha-blended


class MeshVisibility(NamedTuple):
    """The per-mesh results of a frame's visibility tests and culling."""

    shown: Bools1
    override_nodes: Ints1  # its node if any material of it may be overridden, else NONE
    tints: Floats2  # (N, 4)
    views: Ints1  # a bit for each view that it is in
    slots: Ints2  # (N, 4)


class Palette(NamedTuple):
    """The matrices of a frame: one for each rigid mesh, and one for each joint of each skin."""

    matrices: Floats3  # (N, 3, 4) row-major
    binds: Ints1  # the inverse bind that each has still to be multiplied by, or NONE
    skin_slots: Ints1  # where each skin's matrices begin


@inline
def _resolve_material(
    parts: Parts, appearances: Appearances, links: Ints, row: int, node: int
) -> tuple[int, bool]:
    """Return a part's material under the overrides at and above `node`, and whether it casts a shadow."""
    part = parts.parts[row]
    material = material_at(appearances, links, node, part["material"])
    if parts.blends[material] == parts.blends[part["material"]]:
        return material, part["casts_shadow"]
    return material, part["surface"] and not parts.blends[material]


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
        shown, overridden, tint = inherited(appearances, links, mesh["row"])
        out.override_nodes[index] = mesh["row"] if overridden else NONE
        store(out.tints, index, tint)
        low = load(bounds, 2 * index)
        high = load(bounds, 2 * index + 1)
        size = high - low
        if mesh["visible"] and shown and tint[3] > 0 and 0 <= size[0] + size[1] + size[2] < np.inf:
            out.shown[index] = True
            shown_low = minimum(shown_low, low)
            shown_high = maximum(shown_high, high)
            for row in range(mesh["parts"], mesh["parts"] + mesh["part_count"]):
                material, casts = _resolve_material(parts, appearances, links, row, out.override_nodes[index])
                if casts or parts.blends[material] or not parts.parts[row]["surface"]:
                    subject_low = minimum(subject_low, low)
                    subject_high = maximum(subject_high, high)
                if casts:
                    casting_low = minimum(casting_low, low)
                    casting_high = maximum(casting_high, high)
    store_matrix(boxes, 0, (shown_low, shown_high, casting_low, casting_high))
    store(boxes, 4, subject_low)
    store(boxes, 5, subject_high)


@kernel
def cull(bounds: Floats3, count: int, planes: Floats3, out: MeshVisibility) -> None:
    """Set `out.views` to a bit for each view that a shown mesh's world bounds may touch.

    `planes` is `(views, planes, 4)`, facing inwards.
    """
    per_view = planes.shape[1]
    for index in range(count):
        views = 0
        if out.shown[index]:
            low = load(bounds, 2 * index)
            high = load(bounds, 2 * index + 1)
            centre = (low + high) * 0.5
            half = (high - low) * 0.5
            for view in range(len(planes)):
                inside = True
                for at in range(view * per_view, (view + 1) * per_view):
                    plane = load(planes, at)
                    inside = inside and dot(plane, centre) + dot(absolute(plane), half) >= 0
                views |= int(inside) << view
        out.views[index] = views


@inline
def _store_in_palette(palette: Palette, slot: int, m: Matrix, bind: int) -> None:
    store(palette.matrices, 3 * slot, vec(m[0][0], m[1][0], m[2][0], m[3][0]))
    store(palette.matrices, 3 * slot + 1, vec(m[0][1], m[1][1], m[2][1], m[3][1]))
    store(palette.matrices, 3 * slot + 2, vec(m[0][2], m[1][2], m[2][2], m[3][2]))
    palette.binds[slot] = bind


@kernel
def fill_palette(
    meshes: Annotated[Array, MESH],
    skins: Skins,
    world: Floats3,
    on_gpu: bool,
    marked: int,
    visibility: MeshVisibility,
    out: Palette,
) -> int:
    """Fill the matrix palette and the `slots` of each mesh in a view, and return the number of matrices.

    With `on_gpu`, joints get their world matrices, for a shader to multiply by the inverse binds. `marked`
    is the transform row of the joint to note as MARKED_JOINT, or NONE.
    """
    out.skin_slots[:] = NONE
    used = 0
    for index in range(len(meshes)):
        if not visibility.views[index]:
            continue
        mesh = meshes[index]
        first = NONE
        marked_joint = NONE
        _store_in_palette(out, used, load_matrix(world, mesh["row"]), NONE)
        visibility.slots[index, NODE_SLOT] = used
        used = used + 1
        if mesh["skin"] != NONE:
            skin = skins.skins[mesh["skin"]]
            joints = skin["joints"]
            first = out.skin_slots[mesh["skin"]]
            if first == NONE:
                first = out.skin_slots[mesh["skin"]] = used
                used += skin["joint_count"]
                for j in range(skin["joint_count"]):
                    if on_gpu:
                        m = load_matrix(world, skins.joint_rows[joints + j])
                        _store_in_palette(out, first + j, m, skin["inverse_binds"] + j)
                    else:
                        _store_in_palette(out, first + j, load_matrix(skins.joint_matrices, joints + j), NONE)
            for j in range(skin["joint_count"] if marked != NONE else 0):
                if skins.joint_rows[joints + j] == marked:
                    marked_joint = j
        visibility.slots[index, SKIN_SLOT] = first
        visibility.slots[index, MARKED_JOINT] = marked_joint
        visibility.slots[index, WEIGHTS_AT] = 4 * mesh["weights"]
    return used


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


@kernel
def list_items(
    meshes: Annotated[Array, MESH],
    bounds: Floats3,
    box_joints: Ints1,
    skins: Skins,
    world: Floats3,
    links: Ints2,
    parts: Parts,
    appearances: Appearances,
    visibility: MeshVisibility,
    depth_plane: Floats1,
    items: Ints2,
    ranks: Longs1,
) -> int:
    """Fill `items` and their sort `ranks`, and return their count.

    `depth_plane` gives depth along the camera's view. A rank has its item's index in the low 32 bits, and
    sorts BLENDED items from far to near, and the others from near to far to reduce overdraw.
    """
    count = 0
    towards = load(depth_plane, 0)
    for index in range(len(meshes)):
        if not visibility.views[index]:
            continue
        mesh = meshes[index]
        alpha = visibility.tints[index, 3]
        node_to_world = load_matrix(world, mesh["row"])
        for row in range(mesh["parts"], mesh["parts"] + mesh["part_count"]):
            material, casts = _resolve_material(
                parts, appearances, links, row, visibility.override_nodes[index]
            )
            if parts.parts[row]["skinnable"] and mesh["skin"] != NONE:
                mirrored = _is_mirrored(skins, mesh["skin"], box_joints, mesh["boxes"], mesh["box_count"])
                flags = SKINNED | (MIRRORED if mirrored else 0)
                flags |= DUAL_QUATERNION if skins.skins[mesh["skin"]]["dual_quaternion"] else 0
                centre = (load(bounds, 2 * index) + load(bounds, 2 * index + 1)) * 0.5
            else:
                flags = MIRRORED if determinant(node_to_world) < 0 else 0
                centre = transform_point(node_to_world, load(parts.centres, row))
            depth = _sortable_int(dot(towards, centre))
            views = visibility.views[index] & (-1 if casts and alpha >= _MIN_SHADOW_ALPHA else 1)
            view = 0
            while views:
                if views & 1:
                    blended = view == 0 and parts.blends[material]
                    faded = view == 0 and alpha < 1
                    transparency = BLENDED if blended else (FADED if faded else 0)
                    items[count, VIEW] = view
                    items[count, FLAGS] = flags | transparency
                    items[count, ITEM_PART] = row
                    items[count, MATERIAL] = material
                    items[count, ITEM_MESH] = index
                    ranks[count] = ((-depth if blended else depth) << 32) | count
                    count += 1
                views = views >> 1
                view = view + 1
    return count


@inline
def _render_state(items: Ints, item: int) -> int:
    """Return the render state that items must share to be one draw, with the material in the highest bits."""
    state = (int(items[item, MATERIAL]) << 23) | (int(items[item, ITEM_PART]) << 3)
    return state | (int(items[item, FLAGS]) & (SKINNED | MIRRORED | DUAL_QUATERNION))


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
    """Write a sort key for each item in `order`, which has the BLENDED items from far to near.

    Their order matters only where they overlap on screen. So each goes into the lowest *layer*
    above those behind it, and draws grow with the depth of the pile, not with the size of the
    crowd. `grid` is `(side, side, 2)`, for the top layer and its state in each cell.
    """
    ready = False
    for at in range(len(order)):
        item = order[at]
        layer = 0xFFFF if items[item, FLAGS] & FADED else 0
        state = _render_state(items, item)
        if items[item, FLAGS] & BLENDED:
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
                    layer = max(layer, grid[y, x, 0] + (grid[y, x, 1] != state))
            for y in range(bottom, top):
                for x in range(left, right):
                    grid[y, x, 0] = layer
                    grid[y, x, 1] = state
        keys[at] = (int(items[item, VIEW]) << 60) | (min(layer, 0xFFFF) << 44) | state


@kernel
def make_draws(
    items: Ints2, order: Longs1, visibility: MeshVisibility, instances: Floats3, draws: Ints2
) -> int:
    """Write the instance data in `order`, and a draw for each run of like items. Return the draw count.

    `instances` is `(N, 2, 4)`: the palette slot, morph weights offset, marked joint and facing; then the
    tint.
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
        slot = visibility.slots[mesh, SKIN_SLOT if items[item, FLAGS] & SKINNED else NODE_SLOT]
        facing = -1 if items[item, FLAGS] & MIRRORED else 1
        where = vec(slot, visibility.slots[mesh, WEIGHTS_AT], visibility.slots[mesh, MARKED_JOINT], facing)
        store(instances, 2 * at, where)
        store(instances, 2 * at + 1, load(visibility.tints, mesh))
    return count
