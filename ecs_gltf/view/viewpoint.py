"""The view and projection maths that rendering and picking share."""

import math
from operator import mul
from typing import NamedTuple

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Array, Doubles
from ecs_gltf.asset.model.bounds import Bounds
from ecs_gltf.asset.model.cameras_and_lights import Camera

_CORNERS = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)], np.float64)
_CLIP_PLANES = np.hstack([np.vstack([np.eye(3), -np.eye(3)]), np.ones((6, 1))])
_MARGIN = 1.12  # leaves room around a framed box
# An orthographic camera needs a far plane; this many times its height stands in for none.
_ORTHOGRAPHIC_DEPTH = 1000


class Viewpoint(NamedTuple):
    """A camera's world-space pose and its projection for one viewport."""

    position: Doubles
    axes: Doubles  # (3, 3), with the columns right, up and back
    half: tuple[float, float]  # the view's half width and half height; at a depth of 1, if in perspective
    near: float
    far: float
    perspective: bool

    @property
    def to_clip(self) -> Doubles:
        """The `(4, 4)` matrix from world space to OpenGL clip space (glTF specification, 3.10.3)."""
        x, y = self.half
        near = self.near
        far = self.far
        if self.perspective:
            # With no far plane, stay just short of the limit, so that rounding clips nothing.
            slope = -(1 + near / far) / (1 - near / far) if far < math.inf else 2e-6 - 1
            depth = [0, 0, slope, near * (slope - 1)]
            w = [0, 0, -1, 0]
        else:
            depth = [0, 0, 2 / (near - far), (far + near) / (near - far)]
            w = [0, 0, 0, 1]
        to_view = [[*axis, -sum(map(mul, axis, self.position.tolist()))] for axis in self.axes.T.tolist()]
        projection = np.array([[1 / x, 0, 0, 0], [0, 1 / y, 0, 0], depth, w])
        matrix: Doubles = projection @ np.array([*to_view, [0, 0, 0, 1]])
        return matrix

    def half_at(self, depth: float) -> tuple[float, float]:
        """Return the view's half width and half height at a depth, all in metres."""
        return (self.half[0] * depth, self.half[1] * depth) if self.perspective else self.half


def viewpoint_of(camera: Camera, matrix: Array, aspect: float) -> Viewpoint:
    """Return the viewpoint of a camera with the `(4, 4)` world matrix `matrix`, whose scale is ignored.

    `aspect` is the viewport's width over its height.
    """
    perspective = camera.projection == "perspective"
    half = math.tan(camera.fov / 2) if perspective else camera.height / 2
    half *= max((camera.aspect or 0) / aspect, 1)  # A narrow viewport still shows the camera's full width.
    far = camera.far or (math.inf if perspective else camera.near + _ORTHOGRAPHIC_DEPTH * camera.height)
    position = matrix[:3, 3].astype(np.float64)
    return Viewpoint(position, axes_of(matrix), (half * aspect, half), camera.near, far, perspective)


def axes_of(matrix: Array) -> Doubles:
    """Return the `(3, 3)` rotation with the Z axis of `matrix`, and a Y axis as near to its Y as possible."""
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


def frustum_planes(to_clip: Doubles) -> Doubles:
    """Return the `(..., 6, 4)` inward frustum planes, not normalised, of `(..., 4, 4)` clip matrices."""
    planes: Doubles = _CLIP_PLANES @ to_clip
    return planes


def corners_of(box: Bounds) -> Doubles:
    """Return the `(8, 3)` corners of a box."""
    low = box.min.astype(np.float64)
    corners: Doubles = low + (box.max - low) * _CORNERS
    return corners


def orbit_rotation(yaw: float, pitch: float) -> Doubles:
    """Return the quaternion of a camera at `yaw` radians from +Z towards +X, looking down by `pitch`."""
    return quat.multiply(quat.from_axis_angle((0, 1, 0), yaw), quat.from_axis_angle((1, 0, 0), -pitch))


def distance_to_fit(box: Bounds, axes: Doubles, half: tuple[float, float]) -> float:
    """Return the distance from a box's centre at which a perspective view contains the whole box."""
    corners = (corners_of(box) - box.center) @ axes
    return float((_MARGIN * abs(corners[:, :2]) / half + corners[:, 2:]).max() * 1.001) or 1.0
