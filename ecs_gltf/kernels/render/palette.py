"""The matrices and the morph weights of the meshes that a frame draws."""

from typing import Annotated, NamedTuple

from ecs_gltf.arrays import Array
from ecs_gltf.kernels.array_types import Bools1, Floats2, Floats3, Ints1, Ints2
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.matrix import Matrix, load_matrix
from ecs_gltf.kernels.math.simd import store, vec
from ecs_gltf.kernels.scene.bounds import MESH
from ecs_gltf.kernels.scene.hierarchy import NONE
from ecs_gltf.kernels.scene.skinning import Skins

# The columns of `slots`.
NODE_SLOT, SKIN_SLOT, MORPHS_AT, MARKED_JOINT = range(4)


class Palette(NamedTuple):
    """The matrices of a frame: one for each rigid mesh, and one for each joint of each skin."""

    matrices: Floats3  # (N, 3, 4) row-major
    binds: Ints1  # the inverse bind that each has still to be multiplied by, or NONE
    skin_slots: Ints1  # where each skin's matrices begin
    slots: Ints2  # (N, 4) by mesh
    morphs: Floats2  # (N, 4) for each mesh, each target that it uses with its weight, and then a weight of 0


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
    weights: Floats2,
    drawn: Bools1,
    out: Palette,
) -> tuple[int, int]:
    """Fill the palette for each mesh that is `drawn`, and return the numbers of matrices and of `morphs`.

    With `on_gpu`, joints get their world matrices, for a shader to multiply by the inverse binds. `marked`
    is the transform row of the joint to note as MARKED_JOINT, or NONE.
    """
    out.skin_slots[:] = NONE
    used = 0
    morphs = 1
    store(out.morphs, 0, vec(0, 0, 0, 0))
    for index in range(len(meshes)):
        if not drawn[index]:
            continue
        mesh = meshes[index]
        first = NONE
        marked_joint = NONE
        _store_in_palette(out, used, load_matrix(world, mesh["row"]), NONE)
        out.slots[index, NODE_SLOT] = used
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
        out.slots[index, SKIN_SLOT] = first
        out.slots[index, MARKED_JOINT] = marked_joint
        out.slots[index, MORPHS_AT] = morphs if mesh["weight_count"] else 0
        for target in range(mesh["weight_count"] + 1 if mesh["weight_count"] else 0):
            is_end = target == mesh["weight_count"]
            weight = 0.0 if is_end else weights[mesh["weights"] + target // 4, target % 4]
            if weight or is_end:
                store(out.morphs, morphs, vec(target, weight, 0, 0))
                morphs += 1
    return used, morphs
