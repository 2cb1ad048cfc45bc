"""Props sleep and wake, and gravity and damping are as a body or a world says."""

import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.kernels.physics.bodies import State
from ecs_gltf.physics.physics_world import PhysicsWorld
from tests.physics.test_bodies import BALL, CUBE, floor, prop
from tests.support import DT, MANNEQUIN, close, load_once, place, run, transform

pytestmark = pytest.mark.physics

DUMBBELL = eg.Collider(
    "compound", parts=[eg.Collider("sphere", radius=0.2, center=(x, 0, 0)) for x in (-1, 1)]
)


def is_asleep(world, entity):
    return (
        world._registry[PhysicsWorld].state_of(world._registry[PhysicsWorld].table.by_entity[entity])
        == State.ASLEEP
    )


def sleeping_stack(world, collider=CUBE):
    ground = floor()
    stack = [prop((0, 0.5 + n, 0), collider) for n in range(3)]
    run(world, 1.5)
    assert all(is_asleep(world, crate) for crate in stack)
    return ground, stack


def test_the_engine_is_not_stepped_while_all_props_sleep(world, monkeypatch):
    _, stack = sleeping_stack(world)
    before = world.transforms.read(stack, "world_position")
    monkeypatch.setattr(world._registry[PhysicsWorld].start(), "step", None)
    run(world, 1)
    close(world.transforms.read(stack, "world_position"), before, 0)
    close(before[:, 1], (0.5, 1.5, 2.5), 0.01)


@pytest.mark.parametrize(
    "collider", [CUBE, eg.Collider("compound", parts=[CUBE, BALL])], ids=["plain", "compound"]
)
@pytest.mark.parametrize(
    "cause",
    ["impulse", "velocity", "ball", "pusher", "despawn", "teleport", "no floor", "sinking floor", "gravity"],
)
def test_what_wakes_a_stack(world, cause, collider):
    ground, (bottom, _, top) = sleeping_stack(world, collider)
    before = place(world, top)
    if cause == "impulse":
        world.physics.apply_impulse(bottom, (0, 30, 0))
    elif cause == "velocity":
        world.physics.set_velocity(bottom, (20, 0, 0))
    elif cause == "ball":
        world.physics.set_velocity(prop((-2, 2.6, 0), BALL, 20), (10, 0, 0))
    elif cause == "despawn":
        world.despawn(bottom)
    elif cause == "teleport":
        world.physics.teleport(bottom, (9, 0.5, 0))
    elif cause == "no floor":
        world.despawn(ground)
    elif cause == "gravity":
        world.physics.gravity = (0, 5, 0)
    pusher = esper.create_entity(eg.Transform((-1.2, 0.6, 0)), CUBE, eg.RigidBody("kinematic"))
    for _ in range(30):
        if cause in ("pusher", "sinking floor"):
            moved, step = (pusher, (0.02, 0, 0)) if cause == "pusher" else (ground, (0, -0.02, 0))
            transform(world, moved).position += step
        world.step(DT)
    assert np.linalg.norm(place(world, top) - before) > 0.25


def test_a_far_prop_wakes_nothing(world):
    _, stack = sleeping_stack(world)
    prop((5, 2, 0))
    for _ in range(60):
        world.step(DT)
        assert all(is_asleep(world, crate) for crate in stack)


def test_a_body_that_drifts_slowly_in_space_drifts_on(space):
    ball = prop((0, 0, 0), BALL)
    space.physics.set_velocity(ball, (0.005, 0, 0))
    run(space, 4)
    close(place(space, ball), (0.02, 0, 0), 1e-4)


def test_gravity_can_be_set_on_a_running_world(world):
    ball = prop((0, 0, 0), BALL)
    run(world, 0.5)
    world.physics.gravity = (2, 0, 0)
    run(world, 1)
    close(world.physics.gravity, (2, 0, 0))
    close(world.physics.velocity(ball), (2, -9.81 / 2, 0), 1e-3)
    with pytest.raises(ValueError, match="gravity"):
        world.physics.gravity = (0, math.nan, 0)


@pytest.mark.parametrize("collider", [BALL, DUMBBELL], ids=["plain", "compound"])
@pytest.mark.parametrize("factor", [0, 0.5, -1])
def test_a_gravity_factor_scales_the_fall(world, factor, collider):
    body = esper.create_entity(eg.Transform(), collider, eg.RigidBody(mass=3, gravity_factor=factor))
    run(world, 1)
    close(world.physics.velocity(body), (0, -9.81 * factor, 0), 2e-3)


@pytest.mark.parametrize("collider", [BALL, DUMBBELL], ids=["plain", "compound"])
@pytest.mark.parametrize(("linear", "angular"), [(0, 0), (2, 0.5), (0.5, 2)])
def test_damping_is_a_rate_of_decay(space, collider, linear, angular):
    rigid = eg.RigidBody(mass=3, linear_damping=linear, angular_damping=angular)
    body = esper.create_entity(eg.Transform(), collider, rigid)
    space.physics.set_velocity(body, (4, 0, 0), (0, 5, 0))
    run(space, 1)
    assert space.physics.velocity(body)[0] == pytest.approx(4 * math.exp(-linear), rel=0.02)
    assert space.physics.angular_velocity(body)[1] == pytest.approx(5 * math.exp(-angular), rel=0.02)


def test_the_budget_stops_no_ragdoll_in_the_air(world):
    floor()
    world.physics.max_awake_ragdolls = 4
    roots = world.spawn_many(load_once(MANNEQUIN), [(3 * n, 0, 0) for n in range(8)])
    ragdolls = [world.get(root, eg.Ragdoll) for root in roots]
    for root, ragdoll in zip(roots, ragdolls, strict=True):
        ragdoll.activate()
        world.physics.apply_impulse(root, (0, 300, 100))
    for _ in range(180):
        world.step(DT)
        assert not any(one.asleep and one.position[1] > 0.6 for one in ragdolls)
    assert sum(one.asleep for one in ragdolls) >= 4


@pytest.mark.parametrize(("height", "degrees"), [(2, 0.15), (4, 0.3), (8, 0.6)])
def test_a_pillar_just_past_its_balance_topples(world, height, degrees):
    floor()
    width = height / 8
    rotation = eg.quat.from_axis_angle((0, 0, 1), math.atan2(width, height) + math.radians(degrees))
    centre = eg.quat.rotate(rotation, (width / 2, height / 2, 0))
    pillar = prop(centre, eg.Collider("box", size=(width, height, width)), 100, rotation=rotation)
    run(world, 7, 1 / 15)
    close(place(world, pillar)[1], width / 2, 0.02)
