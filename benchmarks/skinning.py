"""Positions and normals on the CPU, beside numpy working on a batch of characters at once."""

import numpy as np
from peers import Ours, seconds
from report import against, in_turns, row

import ecs_gltf as eg

BATCH = 20


def gathered(matrices, joints, weights):
    """Each vertex's four matrices, summed by weight."""
    return np.einsum("nvkij,vk->nvij", matrices[:, joints], weights, optimize=True)


def dense(matrices, table):
    """One BLAS product with a table of all weights."""
    return (table @ matrices.reshape(len(matrices), -1, 12)).reshape(len(matrices), -1, 3, 4)


def apply(blended, positions, normals):
    turned = np.einsum("nvij,vj->nvi", blended[..., :3], normals)
    turned /= np.sqrt(np.einsum("nvi,nvi->nv", turned, turned))[..., None]
    return np.einsum("nvij,vj->nvi", blended[..., :3], positions) + blended[..., 3], turned


def run(options, ruler):
    with eg.World() as world:
        crowd = Ours(world, eg.load(options.model)).fill(BATCH)
        meshes = [crowd.skinned(root) for root in crowd.roots]
        primitive = world.get(meshes[0], eg.Mesh).primitives[0]
        (joints, weights) = primitive.influences
        rest = (primitive.positions, primitive.attributes["NORMAL"])
        matrices = np.array([world.get(mesh, eg.Skin).joint_matrices[:, :3] for mesh in meshes])
        table = np.zeros((len(joints), matrices.shape[1]), np.float32)
        np.add.at(table, (np.arange(len(joints))[:, None], joints), weights)
        sides = [
            lambda: [(world.vertices(mesh), world.normals(mesh)) for mesh in meshes],
            lambda: apply(gathered(matrices, joints, weights), *rest),
            lambda: apply(dense(matrices, table), *rest),
        ]
        positions, normals = np.array(sides[0]()).swapaxes(0, 1)
        for theirs in (side() for side in sides[1:]):
            # Their normals go by the matrix and ours by its inverse transpose, which differ at sharp bends.
            if abs(theirs[0] - positions).max() > 1e-4 or np.median(abs(theirs[1] - normals)) > 1e-2:
                raise SystemExit("numpy does not skin as we do")
        ours, usual, by_table = in_turns(
            *(lambda side=side: [seconds(side) for _ in range(3)] for side in sides)
        )
    row(f"CPU skinning of {BATCH} CesiumMan", ours)
    against("batched numpy, gathering matrices", usual, ours, 10)
    against("batched numpy, by a dense product", by_table, ours, 10)
