"""Animated bones stay out of the engine, and nobody can tell."""

import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import bodies_in_engine, floor, prop
from tests.support import DT, MANNEQUIN, load_once, place, run, transform

pytestmark = pytest.mark.physics

PEBBLE = eg.Collider("sphere", radius=0.05)


def test_the_engine_has_only_what_is_near_a_dynamic_body(world):
    floor()
    prop((40, 0.5, 0))
    world.spawn_many(eg.shapes.box(), [(-9, 0.5, z) for z in range(20)])
    crowd = world.spawn_many(load_once(MANNEQUIN), [(0, 0, z) for z in range(20)])
    run(world, 0.1)
    hit = world.physics.raycast((0, 1.67, 30), (0, 0, -1), 100)
    assert (hit.entity, hit.distance) == (world.find(crowd[-1], "head"), pytest.approx(10.91, abs=0.01))
    assert bodies_in_engine(world) == 2
    transform(world, crowd[-1]).position = (40, 0, 0.7)
    assert world.physics.raycast((0, 1.67, 30), (0, 0, -1), 100).entity == world.find(crowd[-2], "head")
    run(world, 0.1)
    assert 2 < bodies_in_engine(world) <= 2 + 15
    transform(world, crowd[-1]).position = (5, 0, 19)
    world.get(crowd[0], eg.AnimationPlayer).play("Idle")
    run(world, 1.2)
    assert bodies_in_engine(world) == 2
    assert world.physics.raycast((5, 1.67, 30), (0, 0, -1), 100).entity == world.find(crowd[-1], "head")


@pytest.mark.parametrize(("speed", "distance", "dt"), [(2, 1, DT), (12, 5, DT), (12, 5, 0.1), (12, 0.8, 0.1)])
def test_a_thrown_body_meets_a_parked_bone(speed, distance, dt):
    with eg.World(gravity=(0, 0, 0)) as world:
        world.spawn(load_once(MANNEQUIN))
        world.step(dt)
        pebble = prop((0, 1.3, distance), PEBBLE, mass=1)
        world.physics.apply_impulse(pebble, (0, 0, -speed))
        run(world, 1, dt)
        assert place(world, pebble)[2] > 0.1


def test_a_lantern_hangs_from_a_bone_that_was_parked(world):
    root = world.spawn(load_once(MANNEQUIN))
    world.step(DT)
    lantern = eg.Collider("sphere", radius=0.02, center=(0.3, 0, 0))
    node = eg.Node(
        "lantern",
        position=(1, 0, 0),
        collider=lantern,
        rigid_body=eg.RigidBody(mass=1),
        joint_limit=eg.JointLimit("hinge", min=-np.pi / 2, max=0),
    )
    hook = world.find(
        world.spawn(eg.Prefab(eg.ModelAsset(nodes=[node])), parent=world.find(root, "head")), "lantern"
    )
    transform(world, root).position = (0, 0, 4)
    run(world, 4)
    assert world.physics.raycast((1, 1.34, 9), (0, 0, -1), 10).entity == hook


def test_a_swinging_plank_takes_only_the_bones_that_it_may_meet_into_the_engine(space):
    plank = space.spawn(eg.shapes.box((6, 0.1, 0.1), mass=5), position=(0, 0.3, 0))
    space.physics.set_velocity(plank, (0.2, 0, 0))
    space.spawn_many(load_once(MANNEQUIN), [(x, 0, 1) for x in range(-2, 3)])
    run(space, 0.1)
    assert bodies_in_engine(space) == 1
    space.physics.set_velocity(plank, (0, 0, 0), (0, 3, 0))
    run(space, 0.5)
    assert space.physics.angular_velocity(plank)[1] < 1
