"""The solids of boxes, planes and round shapes, in metres."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ecs_gltf.arrays import Doubles
from ecs_gltf.asset.physics.components import Collider
from ecs_gltf.asset.physics.polyhedra import THINNEST, MassProperties
from ecs_gltf.physics.backend import NO_TURN, ORIGIN, PLANE_REACH, Geometry, Vector
from ecs_gltf.physics.collision.solid import Part, Solid

# Three points integrate the moments of a cone or a ball exactly.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)


class _Segment(NamedTuple):
    """A stretch of a solid of revolution about Y."""

    bottom: float
    top: float
    squared_radius: Callable[[Doubles], Doubles]  # at each height


def primitive_solid(collider: Collider, stretch: Sequence[float], center: Vector) -> Solid:
    """Return the upright solid of a collider with no mesh, whose own axes are stretched by three factors."""
    if collider.size is not None:
        half = [size * factor / 2 for size, factor in zip(collider.size, stretch, strict=True)]
        least = THINNEST * max(half)
        half = [max(size, least) for size in half]
        part = Part(Geometry("box", tuple(half)), ORIGIN)
        return Solid([part], center, half, math.hypot(*half), 8 * math.prod(half))
    if collider.shape == "plane":
        half = [PLANE_REACH] * 3
        return Solid(
            [Part(Geometry("plane", tuple(half)), ORIGIN)], center, half, math.hypot(*half), 1, np.eye(3)
        )
    # Round shapes cannot stretch, so they take the largest scale across them.
    across = max(stretch if collider.shape == "sphere" else stretch[::2])
    r = (collider.radius or 0) * across
    h = (collider.height or 0) * stretch[1]
    top = (
        0 if collider.shape == "cone" else r if collider.top_radius is None else collider.top_radius * across
    )
    if collider.shape in ("cylinder", "cone"):
        return _lathed([(Geometry("cylinder", (r, h, top)), 0)], [_frustum(-h / 2, r, h / 2, top)], center)
    if top != r:
        return _tapered_capsule(r, h, top, center)
    part = Part(
        Geometry("sphere", (r,)) if collider.shape == "sphere" else Geometry("capsule", (r, h)), ORIGIN
    )
    return Solid([part], center, (r, r + h / 2, r), r + h / 2, math.pi * r * r * (h + 4 / 3 * r))


def _tapered_capsule(bottom: float, height: float, top: float, center: Vector) -> Solid:
    """Return the hull of two balls, as those balls and the frustum that touches both."""
    balls = (-height / 2, bottom), (height / 2, top)
    if abs(bottom - top) >= height:  # One is inside the other.
        y, radius = balls[top > bottom]
        return _lathed(
            [(Geometry("sphere", (radius,)), y)], [_ball(y, radius, y - radius, y + radius)], center
        )
    sine = (bottom - top) / height
    (low, low_radius), (high, high_radius) = ((y + r * sine, r * math.sqrt(1 - sine**2)) for y, r in balls)
    shapes = [(Geometry("sphere", (radius,)), y) for y, radius in balls if radius]
    shapes.append((Geometry("cylinder", (low_radius, high - low, high_radius)), (low + high) / 2))
    profile = [
        _ball(*balls[0], -height / 2 - bottom, low),
        _frustum(low, low_radius, high, high_radius),
        _ball(*balls[1], high, height / 2 + top),
    ]
    return _lathed(shapes, profile, center)


def _frustum(bottom: float, bottom_radius: float, top: float, top_radius: float) -> _Segment:
    return _Segment(bottom, top, lambda y: np.interp(y, (bottom, top), (bottom_radius, top_radius)) ** 2)


def _ball(middle: float, radius: float, bottom: float, top: float) -> _Segment:
    return _Segment(bottom, top, lambda y: radius**2 - (y - middle) ** 2)


def _lathed(shapes: list[tuple[Geometry, float]], profile: list[_Segment], origin: Vector) -> Solid:
    """Return a solid of shapes at heights along Y, whose mass is that of `profile`."""
    volume, (_, middle, _), inertia = _mass_of(profile)
    parts = [Part(geometry, (0, y - middle, 0, *NO_TURN)) for geometry, y in shapes]
    width = max(geometry.extents[0] for geometry, _ in shapes) / 2
    half = width, max(middle - profile[0].bottom, profile[-1].top - middle), width
    center = origin[0], origin[1] + middle, origin[2]
    return Solid(parts, center, half, math.hypot(*half[:2]), volume, inertia)


def _mass_of(profile: list[_Segment]) -> MassProperties:
    """Return the mass properties of a solid of revolution, as a stack of discs."""
    heights = [(one.bottom + one.top + (one.top - one.bottom) * _NODES) / 2 for one in profile]
    squares = np.concatenate([one.squared_radius(y) for one, y in zip(profile, heights, strict=True)])
    discs = math.pi * squares * np.concatenate([_WEIGHTS * (one.top - one.bottom) / 2 for one in profile])
    y = np.concatenate(heights)
    middle = np.average(y, weights=discs)
    about = np.average(squares / 2, weights=discs)
    across = about / 2 + np.average((y - middle) ** 2, weights=discs)
    return MassProperties(discs.sum(), np.array([0, middle, 0]), np.diag([across, about, across]))
