"""`(4, 4)` matrices in float64, for work that is done once and not every frame."""

import numpy as np
from numpy.typing import ArrayLike

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles


def compose(position: ArrayLike, rotation: ArrayLike, scale: ArrayLike) -> Doubles:
    """Return the `(..., 4, 4)` matrix translation x rotation x scale, for one transform or an array."""
    linear = quat.to_matrix(rotation) * np.asarray(scale)[..., None, :]
    matrix = np.zeros((*linear.shape[:-2], 4, 4))
    matrix[..., :3, :3] = linear
    matrix[..., :3, 3] = position
    matrix[..., 3, 3] = 1
    return matrix


def decompose(matrix: Array, signs: ArrayLike = (1, 1, 1)) -> tuple[Doubles, Doubles, Doubles]:
    """Return the position, rotation and scale nearest to a `(4, 4)` matrix; shear is lost.

    The scale takes the signs of `signs`, except that X is flipped if the matrix's handedness requires it.
    """
    linear = matrix[:3, :3].astype(np.float64)
    scale = np.copysign(np.linalg.norm(linear, axis=0), signs)
    axes = linear / np.where(scale == 0, 1, scale)
    if np.linalg.det(axes) < -1e-12:
        scale[0] = -scale[0]
        axes[:, 0] = -axes[:, 0]
    return matrix[:3, 3].astype(np.float64), quat.from_matrix(axes), scale


def look_rotation(z_axis: Doubles, up: Doubles) -> Doubles:
    """Return the quaternion that points +Z along `z_axis`, and +Y as near to `up` as possible."""
    z = z_axis / (np.linalg.norm(z_axis) or 1)
    x = np.cross(up, z)
    if np.linalg.norm(x) <= 1e-9 * np.linalg.norm(up):
        return quat.between((0, 0, 1), z if z.any() else (0, 0, 1))
    x /= np.linalg.norm(x)
    return quat.from_matrix(np.column_stack([x, np.cross(z, x), z]))


def map_points(matrix: Array, points: Array) -> Doubles:
    """Transform `(N, 3)` points by one `(4, 4)` matrix, or by `(N, 4, 4)` matrices, one per point."""
    mapped: Doubles = np.einsum("...ij,...j->...i", matrix[..., :3, :3], points) + matrix[..., :3, 3]
    return mapped
