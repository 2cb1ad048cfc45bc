"""Where the frames of a node's constraint are in the rest pose."""

from dataclasses import replace

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.physics.constraint import Constraint

# A mirrored node's frame has its X negated, which reverses turns about Y and Z.
MIRRORED_TURN = np.array([1, -1, -1, 1])
_REVERSED = ("x", "ry", "rz")


def rest_frames(holder: int, constraint: Constraint, matrices: Doubles) -> tuple[Doubles, Doubles]:
    """Return the `(7,)` model-space poses of the other's frame and of the body's."""
    body = matrices[holder if constraint.body is None else constraint.body]
    other = np.eye(4) if constraint.other is None else matrices[constraint.other]
    second = model_pose(body, constraint.anchor, constraint.rotation)
    first = model_pose(other, constraint.other_anchor or (0, 0, 0), constraint.other_rotation or (0, 0, 0, 1))
    position = (first if constraint.other_anchor else second)[:3]
    return np.concatenate([position, (first if constraint.other_rotation else second)[3:]]), second


def mirrored(constraint: Constraint) -> Constraint:
    """Return a constraint with the signs that mean the same once its body's frame is mirrored."""
    limits = [
        replace(limit, min=-(limit.max or 0), max=-(limit.min or 0)) if limit.axes in _REVERSED else limit
        for limit in constraint.limits
    ]
    drives = [
        replace(drive, position=drive.position and -drive.position, velocity=-drive.velocity)
        if drive.axis in _REVERSED
        else drive
        for drive in constraint.drives
    ]
    return replace(constraint, limits=limits, drives=drives)


def local_frame(pose: Doubles, matrix: Doubles) -> tuple[list[float], list[float]]:
    """Return a `(7,)` model-space pose as an anchor and a rotation in the space of a node with `matrix`."""
    matrix = np.nan_to_num(matrix)
    _, turn, scale = affine.decompose(matrix)
    rotation = quat.multiply(quat.inverse(turn), pose[3:]) * (MIRRORED_TURN if scale[0] < 0 else 1)
    return (np.linalg.pinv(matrix)[:3] @ (*pose[:3], 1)).tolist(), rotation.tolist()


def model_pose(matrix: Doubles, anchor: tuple[float, ...], rotation: tuple[float, ...]) -> Doubles:
    """Return the `(7,)` model-space pose of a frame in the space of a node with `matrix`."""
    _, turn, scale = affine.decompose(np.nan_to_num(matrix))
    own = np.array(rotation) * (MIRRORED_TURN if scale[0] < 0 else 1)
    return np.concatenate([matrix[:3] @ (*anchor, 1), quat.multiply(turn, own)])
