"""Where the frames of a node's constraint are in the rest pose."""

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.asset import affine
from ecs_gltf.asset.physics.constraint import Constraint

# A mirrored node's frame has its X negated, which reverses turns about Y and Z.
MIRRORED_TURN = np.array([1, -1, -1, 1])


def rest_frames(holder: int, constraint: Constraint, matrices: Doubles) -> tuple[Doubles, Doubles]:
    """Return the `(7,)` model-space poses of the other's frame and of the body's."""
    body = matrices[holder if constraint.body is None else constraint.body]
    other = np.eye(4) if constraint.other is None else matrices[constraint.other]
    second = _pose(body, constraint.anchor, constraint.rotation)
    first = _pose(other, constraint.other_anchor or (0, 0, 0), constraint.other_rotation or (0, 0, 0, 1))
    position = (first if constraint.other_anchor else second)[:3]
    return np.concatenate([position, (first if constraint.other_rotation else second)[3:]]), second


def _pose(matrix: Doubles, anchor: tuple[float, ...], rotation: tuple[float, ...]) -> Doubles:
    _, turn, scale = affine.decompose(np.nan_to_num(matrix))
    own = np.array(rotation) * (MIRRORED_TURN if scale[0] < 0 else 1)
    return np.concatenate([matrix[:3] @ (*anchor, 1), quat.multiply(turn, own)])
