"""Corrections before and after a step, for what pybullet lacks or gets wrong."""

import math
from collections.abc import Callable

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import NO_TURN, TIME_STEP, Geometry, Shape, Vector
from ecs_gltf.physics.backends.bullet.client import bullet
from ecs_gltf.physics.backends.bullet.model import Model

# Speeds, in steps of gravity. Below the first a body is at rest. The second is what a hop with a restitution
# of 0.96 would settle at.
_STILL = 0.5
_LOW = 25
_LEVER = 0.3  # metres from a spinning model's centre to a typical part


def apply_damping(model: Model, gravity: Doubles) -> None:
    """Apply one step of each body's damping, and of its `gravity_factor`'s difference from 1."""
    for place, (_, settings, *_) in enumerate(model.tree.bodies):
        if settings.linear_damping or settings.angular_damping or settings.gravity_factor != 1:
            linear, angular = np.reshape(model.velocities()[place], (2, 3))
            linear *= math.expm1(-settings.linear_damping * TIME_STEP)
            linear += gravity * (settings.gravity_factor - 1) * TIME_STEP
            angular *= math.expm1(-(settings.angular_damping or 0) * TIME_STEP)
            spin = model.inertia(place) @ angular if angular.any() else angular
            model.push(place, np.concatenate([linear * settings.mass, spin]))


def soften_bounce(model: Model, gravity: Doubles) -> None:
    """Lower a slowly falling body's restitution, to cancel the speed that gravity adds in this step.

    Where either side is a multibody, Bullet gives that back too, which keeps a low bounce going for ever.
    """
    for index, (place, (shape, *_)) in model.shapes.items():
        if shape.material.bounce:
            gain = gravity * TIME_STEP * model.tree.bodies[place].settings.gravity_factor
            velocity = np.array(model.velocities()[place][:3])
            squared = velocity @ velocity
            falling = velocity @ gain
            unit = gain @ gain
            share = squared / (squared + falling) if _STILL * unit < falling < _LOW * unit else 1
            model.client.changeDynamics(model.id, index, restitution=shape.material.bounce * share)


def may_tunnel(model: Model) -> bool:
    """Return whether an unanchored model may go a sixth of its thinnest width in a step.

    Bullet's own CCD is for some shapes only, and misses.
    """
    linear, angular = model.client.getBaseVelocity(model.id)
    travel = (math.hypot(*linear) + math.hypot(*angular) * _LEVER) * TIME_STEP
    return travel > model.thinnest / 6 and bool(model.tree.bodies[0].settings.mass)


def shape_centres(model: Model) -> list[Vector]:
    """Return the world-space position of each of a model's `parts`."""
    frames = model.frames()
    return [
        bullet.multiplyTransforms(frames[place][:3], frames[place][3:], offset, NO_TURN)[0]
        if any(offset)
        else frames[place][:3]
        for place, _, offset in model.parts
    ]


def undo_tunnelling(model: Model, starts: list[Vector], blocks: Callable[[int, Shape], bool]) -> None:
    """Put a model back against any still surface that the middle of a shape has reached in a step.

    `starts` is its `shape_centres` before the step. It keeps its velocity, so the next step collides.
    """
    shifts = []
    for (place, shape, _), start, end in zip(model.parts, starts, shape_centres(model), strict=True):
        radius = shape.geometry.thickness / 2
        travel = math.dist(start, end)
        if travel < radius * (0.8 if model.tree.joints else 0.1):
            continue
        beyond = [b + (b - a) * radius / 2 / travel for a, b in zip(start, end, strict=True)]
        other, _, _, point, normal = model.client.rayTest(start, beyond, shape.mask << 1)[0]
        if other >= 0 and blocks(other, shape):
            turn = quat.multiply(model.poses()[place, 3:], shape.pose[3:])
            depth = _reach_along(shape.geometry, -quat.rotate(quat.inverse(turn), normal)) - radius / 10
            shifts.append(np.subtract(point, end) + np.multiply(normal, depth))
    if shifts:
        pose = model.poses()[0]
        pose[:3] += max(shifts, key=lambda shift: shift @ shift)
        model.move_base(pose.tolist(), model.velocities()[0])


def _reach_along(geometry: Geometry, unit: Doubles) -> float:
    if geometry.points is not None:
        return float((geometry.points @ unit).max())
    if geometry.type == "cylinder":
        return _reach_along(geometry.faceted, unit)
    radius = 0 if geometry.type == "box" else geometry.sizes[0]
    return float((geometry.extents / 2 - radius) @ abs(unit)) + radius
