"""What is done around a step, for what pybullet lacks or gets wrong."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ecs_gltf import quat
from ecs_gltf.arrays import Doubles
from ecs_gltf.physics.backend import TIME_STEP, Shape, Vector
from ecs_gltf.physics.backends.bullet.client import bullet
from ecs_gltf.physics.backends.bullet.model import Model

# Speeds, in steps of gravity. Below the first a body is at rest. The second is what a hop with a restitution
# of 0.96 would settle at.
_STILL, _LOW = 0.5, 25
_LEVER = 0.3  # metres from a spinning model's centre to a typical part


def apply_damping(model: Model, gravity: Doubles) -> None:
    """Give a model's bodies their own damping and gravity."""
    for place, (_, settings, *_) in enumerate(model.tree.bodies):
        if settings.linear_damping or settings.angular_damping or settings.gravity_factor != 1:
            linear, angular = np.reshape(model.velocities()[place], (2, 3))
            linear *= math.expm1(-settings.linear_damping * TIME_STEP)
            linear += gravity * (settings.gravity_factor - 1) * TIME_STEP
            angular *= math.expm1(-(settings.angular_damping or 0) * TIME_STEP)
            spin = model.inertia(place) @ angular if angular.any() else angular
            model.push(place, np.concatenate([linear * settings.mass, spin]))


def soften_bounce(model: Model, gravity: Doubles) -> None:
    """Take from a slowly falling body's restitution as much as gravity is about to add to its speed.

    Where either side is a multibody, Bullet gives that back too, which keeps a low bounce going for ever.
    """
    for index, (place, (shape, *_)) in model.shapes.items():
        if shape.restitution:
            gain = gravity * TIME_STEP * model.tree.bodies[place].settings.gravity_factor
            velocity = np.array(model.velocities()[place][:3])
            squared, falling, unit = velocity @ velocity, velocity @ gain, gain @ gain
            share = squared / (squared + falling) if _STILL * unit < falling < _LOW * unit else 1
            model.client.changeDynamics(model.id, index, restitution=shape.restitution * share)


def may_tunnel(model: Model) -> bool:
    """Tell whether a model is fast, and is not one that Bullet sweeps by itself."""
    settings = model.tree.bodies[0].settings
    if not settings.mass or (model.is_rigid and not settings.shapes[0].restitution):
        return False
    linear, angular = model.client.getBaseVelocity(model.id)
    return (math.hypot(*linear) + math.hypot(*angular) * _LEVER) * TIME_STEP > model.thinnest / 3


def shape_centres(model: Model) -> Iterator[tuple[Shape, Vector]]:
    for place, frame in enumerate(model.frames()):
        for shape in model.tree.bodies[place].settings.shapes:
            if not any(shape.pose[:3]):
                yield shape, frame[:3]
                continue
            pose = bullet.multiplyTransforms(frame[:3], frame[3:], (0, 0, 0), quat.inverse(model.axes[place]))
            yield shape, bullet.multiplyTransforms(*pose, shape.pose[:3], shape.pose[3:])[0]


def undo_tunnelling(model: Model, before: list[tuple[Shape, Vector]], blocks: Callable[[int, Shape], bool]) -> None:
    """Take a model back to any still surface that the middle of a shape has reached in a step.

    It keeps its velocity, so the next step has the collision.
    """
    shift = np.zeros(3)
    for (shape, start), (_, end) in zip(before, shape_centres(model), strict=True):
        radius, travel = shape.geometry.thickness / 2, math.dist(start, end)
        if travel < 0.8 * radius:
            continue
        unit = np.subtract(end, start) / travel
        beyond = (end + unit * radius / 2).tolist()
        other, _, _, point, normal = model.client.rayTest(start, beyond, shape.mask << 1)[0]
        if other >= 0 and blocks(other, shape):
            reached = max(math.dist(start, point) - 0.9 * radius / max(abs(unit @ normal), 1e-6), 0)
            shift = max(shift, unit * (reached - travel), key=lambda one: one @ one)
    if shift.any():
        model.move_base((model.poses()[0] + (*shift, 0, 0, 0, 0)).tolist(), model.velocities()[0])
