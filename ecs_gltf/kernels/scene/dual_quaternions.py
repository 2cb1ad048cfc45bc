"""Dual-quaternion skinning (Kavan et al., 2008), with scale blended linearly in a phase of its own.

`mesh.vert.glsl` does the same on the GPU.
"""

from ecs_gltf.kernels.array_types import Floats2, Floats3, Given, Ints2
from ecs_gltf.kernels.jit import inline, kernel
from ecs_gltf.kernels.math.matrix import determinant, load_matrix, rotation_from_axes, store_matrix
from ecs_gltf.kernels.math.simd import Vec4, load, vec
from ecs_gltf.kernels.math.vector import compose, conjugate, dot, length, rotate, splat


@inline
def _add_unturned(total: Vec4, rotation: Vec4, axis: Vec4, weight: float) -> Vec4:
    return total + rotate(conjugate(rotation), axis) * weight


@kernel
def blend_dual_quaternions(
    matrices: Given[Floats3], joints: Given[Ints2], weights: Given[Floats2], out: Floats3
) -> None:
    """Write each vertex's `(4, 4)` skinning matrix to `out`. `joints` is `(V, influences)`."""
    for vertex in range(len(out)):
        strongest = 0
        for influence in range(joints.shape[1]):
            if weights[vertex, influence] > weights[vertex, strongest]:
                strongest = influence
        # Translations are taken from here, so that far from the world's origin they keep their precision.
        origin = load(matrices, 4 * joints[vertex, strongest] + 3)
        real = dual = x = y = z = reference = splat(0)
        for step in range(joints.shape[1]):
            influence = (strongest + step) % joints.shape[1]
            weight = weights[vertex, influence]
            matrix = load_matrix(matrices, joints[vertex, influence])
            rotation = rotation_from_axes(matrix[0] * (-1 if determinant(matrix) < 0 else 1), matrix[1])
            reference = reference if step else rotation
            x = _add_unturned(x, rotation, matrix[0], weight)
            y = _add_unturned(y, rotation, matrix[1], weight)
            z = _add_unturned(z, rotation, matrix[2], weight)
            rotation = rotation * (-weight if dot(rotation, reference) < 0 else weight)
            real = real + rotation
            dual = dual + compose(matrix[3] - origin, rotation)
        scale = 1 / length(real)
        real = real * scale
        shift = compose(dual * scale, conjugate(real)) * vec(1, 1, 1, 0)
        store_matrix(out, vertex, (rotate(real, x), rotate(real, y), rotate(real, z), origin + shift))
