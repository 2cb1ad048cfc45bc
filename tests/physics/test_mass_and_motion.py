"""What a `RigidBody` can state: its centre, its inertia, its first velocity and its locks."""

import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import CUBE, floor, prop
from tests.support import close, place, run, same_rotation, transform, turn

pytestmark = pytest.mark.physics


def body(position=(0, 0, 0), rotation=(0, 0, 0, 1), scale=1, motion="dynamic", **rigid):
    placed = eg.Transform(position, rotation, scale)
    return esper.create_entity(placed, CUBE, eg.RigidBody(motion, mass=2, angular_damping=0, **rigid))


def twist(world, entity, torque):
    """Apply an angular impulse, as a pair of opposite ones."""
    arm = np.cross(torque, (1, 2, 3))
    arm /= np.linalg.norm(arm)
    for side in (1, -1):
        world.physics.apply_impulse(
            entity, side * np.cross(torque, arm) / 2, place(world, entity) + side * arm
        )
    run(world, 1 / 60)
    return world.physics.angular_velocity(entity)


def test_a_body_turns_about_its_stated_centre_which_scales_with_it(space):
    box = body(scale=2, center_of_mass=(1, 0, 0), angular_velocity=(0, 0, math.pi))
    run(space, 1)
    close(place(space, box), (4, 0, 0), 0.02)


def test_a_box_whose_centre_is_beyond_its_edge_falls_over(world):
    floor()
    boxes = [body((0, 0.5, 3 * x), center_of_mass=(x, 0, 0)) for x in (0.4, 0.9)]
    run(world, 3)
    same_rotation(transform(world, boxes[0]).rotation, (0, 0, 0, 1), 0.02)
    same_rotation(transform(world, boxes[1]).rotation, turn((0, 0, 1), -90), 0.05)


@pytest.mark.parametrize(("axis", "moment"), [(0, 3), (1, 2), (2, 4)])
def test_stated_moments_are_about_their_own_axes(space, axis, moment):
    box = body(inertia=(2, 3, 4), inertia_rotation=turn((0, 0, 1), 90))
    close(twist(space, box, np.eye(3)[axis]), np.eye(3)[axis] / moment, 0.005)


def test_an_infinite_moment_never_turns_and_one_left_out_is_the_shapes(space):
    box = body(inertia=(math.inf, None, None))
    close(twist(space, box, (0.1, 0, 0)), 0, 1e-3)
    close(twist(space, box, (0, 0.1, 0)), (0, 0.1 / (2 / 6), 0), 0.005)


@pytest.mark.parametrize("motion", ["dynamic", "kinematic"])
def test_velocities_are_along_the_nodes_own_axes(space, motion):
    box = body(
        rotation=turn((0, 1, 0), 90), motion=motion, linear_velocity=(2, 0, 0), angular_velocity=(1, 0, 0)
    )
    run(space, 1)
    close(place(space, box), (0, 0, -2), 0.04)
    close(space.physics.angular_velocity(box), (0, 0, -1), 0.01)


def test_a_kinematic_body_with_a_velocity_carries_a_prop(world):
    deck = eg.Collider("box", size=(9, 1, 9))
    esper.create_entity(
        eg.Transform((0, -0.5, 0)), deck, eg.RigidBody("kinematic", linear_velocity=(1, 0, 0))
    )
    crate = prop((0, 0.5, 0))
    run(world, 2)
    close(world.physics.velocity(crate), (1, 0, 0), 0.02)


@pytest.mark.physics("rapier")
def test_locked_axes_are_the_worlds(world):
    box = body(rotation=turn((1, 1, 0), 50), lock_position="yz", lock_rotation="xy")
    world.physics.apply_impulse(box, (2, 2, 2), (0.1, 0.2, 0.3))
    run(world, 1)
    close(place(world, box), (1, 0, 0), 0.01)
    close(world.physics.angular_velocity(box), (0, 0, -0.2 / (2 / 6)), 0.01)


@pytest.mark.physics("bullet")
def test_locked_axes_on_pybullet_name_rapier(world):
    body(lock_position="y")
    with pytest.raises(NotImplementedError, match="Rapier"):
        run(world, 0.1)
