"""Arithmetic on arrays of poses, each of which is a position and then a quaternion."""

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.kernels.physics.tracking import decompose_matrices


def frames_of(matrices: Array) -> Doubles:
    """Decompose column-major matrices into `(N, 3, 4)` rows of position, quaternion and scale."""
    parts = np.empty((len(matrices), 3, 4), np.float32)
    decompose_matrices(np.ascontiguousarray(matrices, np.float32), parts)
    return parts.astype(np.float64)


def composed(outer: Array, inner: Array) -> Doubles:
    """Return the products of `(..., 7)` poses: `inner`, given relative to `outer`, in the space outside."""
    positions = outer[..., :3] + quat.rotate(outer[..., 3:], inner[..., :3])
    return np.concatenate([positions, quat.multiply(outer[..., 3:], inner[..., 3:])], axis=-1)


def relative(base: Array, poses: Array) -> Doubles:
    """Return `(..., 7)` poses relative to the poses `base`."""
    back = quat.inverse(base[..., 3:])
    positions = quat.rotate(back, poses[..., :3] - base[..., :3])
    return np.concatenate([positions, quat.multiply(back, poses[..., 3:])], axis=-1)


def coasted(poses: Doubles, velocities: Doubles, seconds: float) -> Doubles:
    """Return where steady `(N, 6)` velocities take `(N, 7)` poses in a time, which may be negative."""
    spins = np.linalg.norm(velocities[:, 3:], axis=1)
    turns = quat.from_axis_angle(np.where(spins[:, None] > 0, velocities[:, 3:], 1), spins * seconds)
    return np.hstack([poses[:, :3] + velocities[:, :3] * seconds, quat.multiply(turns, poses[:, 3:])])
