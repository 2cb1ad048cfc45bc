"""Each contact and each passage through a trigger is heard once."""

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.physics.physics_world import PhysicsWorld
from tests.physics.test_bodies import floor, prop
from tests.support import DT, run, turn

pytestmark = pytest.mark.physics

SMALL = eg.Collider("box", size=(0.2, 0.2, 0.2))


def heard(world, kind, seconds, dt=DT):
    events = []
    for _ in range(round(seconds / dt)):
        world.step(dt)
        events += getattr(world.physics, kind)
    return events


@pytest.mark.parametrize("rate", [30, 60, 144])
@pytest.mark.parametrize(("radius", "speed"), [(0.11, 30), (0.02, 50)])
def test_fast_bodies_set_off_a_thin_trigger(space, rate, radius, speed):
    esper.create_entity(eg.Collider("box", size=(200, 10, 0.1), trigger=True))
    balls = [prop((2 * n - 20, 0, -3 - 0.137 * n), eg.Collider("sphere", radius=radius)) for n in range(20)]
    for ball in balls:
        space.physics.set_velocity(ball, (0, 0, speed))
    events = heard(space, "triggers", 0.6, 1 / rate)
    for ball in balls:
        assert [event.entered for event in events if event.entity == ball] == [True, False]


def test_a_teleport_across_a_trigger_does_not_set_it_off(space):
    esper.create_entity(eg.Collider("box", size=(10, 10, 0.1), trigger=True))
    crate = prop((0, 0, -3), SMALL)
    run(space, 0.1)
    space.physics.teleport(crate, (0, 0, 3))
    assert heard(space, "triggers", 0.1) == []


@pytest.mark.parametrize("rate", [30, 60, 144])
def test_a_fixed_system_sees_each_event_once(world, rate):
    floor()
    esper.create_entity(eg.Transform((0, 2, 0)), eg.Collider("box", size=(99, 1, 3), trigger=True))
    crates = [prop((n, 3 + 0.137 * n, 0), SMALL, 10) for n in range(20)]
    entered, landed = [], []

    def listen(dt):
        entered.extend(event.entity for event in world.physics.triggers if event.entered)
        landed.extend(contact.a for contact in world.physics.contacts if contact.began)

    world.add_system(listen, eg.Stage.FIXED)
    run(world, 2, 1 / rate)
    assert sorted(entered) == crates
    assert sorted(landed) == crates


def test_the_first_read_of_contacts_is_as_true_as_any_other(world):
    floor()
    crate = prop((0, 0.5, 0))
    run(world, 2)
    assert heard(world, "contacts", 0.1) == []
    world.physics.apply_impulse(crate, (0, 20, 0))
    assert [contact.began for contact in heard(world, "contacts", 0.5)] == [False]


def test_a_tilted_crate_that_rocks_to_rest_lands_once(world):
    floor()
    random = np.random.default_rng(0)
    crates = [prop((3 * n, 1.5, 0), rotation=turn(random.normal(size=3), 2 * n)) for n in range(-10, 10)]
    assert sorted(contact.a for contact in heard(world, "contacts", 3)) == crates


def test_a_despawn_ends_the_contacts_of_a_sleeper_and_leaves_nothing(world):
    ground, crate = floor(), prop((0, 0.5, 0))
    run(world, 2)
    world.despawn(crate)
    assert [(one.a, one.b, one.began) for one in heard(world, "contacts", 0.2)] == [(crate, ground, False)]
    assert not any(world._registry[PhysicsWorld].contacts._touching.values())


@pytest.mark.parametrize("aside", [0, 0.7])
def test_a_ball_that_bounces_back_through_a_thin_trigger_sets_it_off(space, aside):
    esper.create_entity(eg.Transform((0.5, 0, 0)), eg.Collider("box", size=(1, 5, 5)))
    esper.create_entity(eg.Transform((-0.1, 0, 0)), eg.Collider("box", size=(0.02, 1, 1), trigger=True))
    for shot in range(10):
        ball = prop((-3 - 0.1 * shot, aside, 0), eg.Collider("sphere", radius=0.05, restitution=0.9))
        space.physics.set_velocity(ball, (30, 0, 0))
        events = [event.entered for event in heard(space, "triggers", 0.3, 1 / 30)]
        assert events[:2] == ([] if aside else [True, False])
        assert space.physics.velocity(ball)[0] < 0
        space.despawn(ball)
