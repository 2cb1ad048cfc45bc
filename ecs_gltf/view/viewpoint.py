"""A camera in a place, looking through a viewport: the maths that drawing and picking share."""

import math
from operator import mul
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.model.bounds import Bounds
from ecs_gltf.asset.model.cameras_and_lights import Camera

_CORNERS = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)], np.float64)
_SIDES = np.hstack([np.vstack([np.eye(3), -np.eye(3)]), np.ones((6, 1))])
_MARGIN = 1.12  # around what is framed
# An orthographic camera needs a far plane; this many times its height stands in for none.
_ORTHOGRAPHIC_DEPTH = 1000


class Viewpoint(NamedTuple):
    position: Doubles
    axes: Doubles  # columns: right, up, back
    half: tuple[float, float]  # of the view's width and height: at a depth of 1, if in perspective
    near: float
    far: float
    perspective: bool

    @property
    def to_clip(self) -> Doubles:
        """`(4, 4)` from the world to OpenGL's clip space, as in section 3.10.3 of the glTF specification."""
        (x, y) = self.half
        near = self.near
        far = self.far
        if self.perspective:
            # With no far plane, a hair short of the limit, so that rounding clips nothing.
            slope = -(1 + near / far) / (1 - near / far) if far < math.inf else 2e-6 - 1
            depth = [0, 0, slope, near * (slope - 1)]
            w = [0, 0, -1, 0]
        else:
            depth = [0, 0, 2 / (near - far), (far + near) / (near - far)]
            w = [0, 0, 0, 1]
        to_eye = [[*axis, -sum(map(mul, axis, self.position.tolist()))] for axis in self.axes.T.tolist()]
        lens = np.array([[1 / x, 0, 0, 0], [0, 1 / y, 0, 0], depth, w])
        matrix: Doubles = lens @ np.array([*to_eye, [0, 0, 0, 1]])
        return matrix

    def half_at(self, depth: float) -> tuple[float, float]:
        return (self.half[0] * depth, self.half[1] * depth) if self.perspective else self.half


def viewpoint_of(lens: Camera, matrix: Array, aspect: float) -> Viewpoint:
    """`matrix` is the camera's world matrix, whose scale is ignored. `aspect` is the viewport's."""
    perspective = lens.projection == "perspective"
    half = math.tan(lens.fov / 2) if perspective else lens.height / 2
    half *= max((lens.aspect or 0) / aspect, 1)  # All that the lens frames stays in view.
    far = lens.far or (math.inf if perspective else lens.near + _ORTHOGRAPHIC_DEPTH * lens.height)
    position = matrix[:3, 3].astype(np.float64)
    return Viewpoint(position, axes_of(matrix), (half * aspect, half), lens.near, far, perspective)


def axes_of(matrix: Array) -> Doubles:
    """A rotation matrix with the Z of `matrix`, and as nearly its Y as can be."""
    # Plain floats: numpy's calls cost more than these sums.
    (_, ux, bx), (_, uy, by), (_, uz, bz) = matrix[:3, :3].tolist()
    rx = uy * bz - uz * by
    ry = uz * bx - ux * bz
    rz = ux * by - uy * bx
    right = math.hypot(rx, ry, rz)
    back = math.hypot(bx, by, bz)
    if not 0 < right < math.inf:
        return np.eye(3)
    rx = rx / right
    ry = ry / right
    rz = rz / right
    bx = bx / back
    by = by / back
    bz = bz / back
    return np.array([[rx, by * rz - bz * ry, bx], [ry, bz * rx - bx * rz, by], [rz, bx * ry - by * rx, bz]])


def planes_of(to_clip: Doubles) -> Doubles:
    """`(6, 4)` planes that face into a view, or into each of an array of views."""
    planes: Doubles = _SIDES @ to_clip
    return planes


def corners_of(box: Bounds) -> Doubles:
    low = box.min.astype(np.float64)
    corners: Doubles = low + (box.max - low) * _CORNERS
    return corners


def orbit_rotation(yaw: float, pitch: float) -> Doubles:
    """Of a camera that has gone `yaw` round from +Z towards +X, and looks down by `pitch`."""
    return quat.multiply(quat.from_axis_angle((0, 1, 0), yaw), quat.from_axis_angle((1, 0, 0), -pitch))


def distance_to_fit(box: Bounds, axes: Doubles, half: tuple[float, float]) -> float:
    """How far back from a box's centre a perspective view holds all of it."""
    corners = (corners_of(box) - box.center) @ axes
    return float((_MARGIN * abs(corners[:, :2]) / half + corners[:, 2:]).max() * 1.001) or 1.0
