"""Sleeping, powered and partial ragdolls, and the ways in and out."""

import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import BALL, floor, prop
from tests.physics.test_ragdoll import Walker
from tests.support import (
    DT,
    MANNEQUIN,
    PLAYGROUND,
    close,
    load_once,
    place,
    rotation_matrix,
    run,
    shared,
    transform,
    turn,
)

pytestmark = pytest.mark.physics


def fallen(world, **placed):
    walker = Walker(world, **placed)
    walker.ragdoll.activate()
    until_asleep(world, walker.ragdoll)
    return walker


def until_asleep(world, *ragdolls):
    for _ in range(900):
        world.step(DT)
        if all(ragdoll.asleep for ragdoll in ragdolls):
            return
    raise AssertionError("still awake")


def degrees_apart(world, some, others, names):
    turns = [
        rotation_matrix(transform(world, some[name]).rotation).T
        @ rotation_matrix(transform(world, others[name]).rotation)
        for name in names
    ]
    return max(math.degrees(math.acos(min((np.trace(m) - 1) / 2, 1))) for m in turns)


def test_a_sleeper_stays_put_and_can_still_be_hit(world):
    floor()
    walker = fallen(world)
    lying = walker.places()
    run(world, 1.2)
    close(walker.places(), lying, 0)
    assert walker.ragdoll.active
    hit = world.physics.raycast(walker.ragdoll.position + np.array((0, 2, 0)), (0, -1, 0), 5)
    assert hit.entity in walker.ragdoll.bones
    run(world, 0.2)
    assert walker.ragdoll.asleep


@pytest.mark.parametrize("cause", ["impulse", "velocity", "ball", "plough", "ground goes", "ground sinks"])
def test_what_wakes_a_sleeper(world, cause):
    ground = floor()
    walker = fallen(world)
    start = np.array(walker.ragdoll.position)
    plough = esper.create_entity(
        eg.Transform(start + np.array((-2.5, 0.3, 0))), eg.Collider("box", size=(0.4, 1, 4))
    )
    if cause == "impulse":
        world.physics.apply_impulse(walker.root, (200, 200, 0))
    elif cause == "velocity":
        world.physics.set_velocity(walker.root, (3, 3, 0))
    elif cause == "ball":
        world.physics.set_velocity(prop((start[0] - 1.5, 0.5, start[2]), BALL, mass=300), (8, 0, 0))
    elif cause == "ground goes":
        world.despawn(ground)
    for _ in range(60):
        transform(world, plough).position += (3 * DT * (cause == "plough"), 0, 0)
        if cause == "ground sinks":
            transform(world, ground).position += (0, -0.3 * DT, 0)
        world.step(DT)
    assert np.linalg.norm(walker.ragdoll.position - start) > 0.15


def test_a_pile_falls_asleep(world):
    floor()
    walkers = [
        Walker(world, seconds=0, position=(0, 0.4 + 0.5 * n, 0), rotation=turn((1, 0, n % 2), 90))
        for n in range(4)
    ]
    for walker in walkers:
        walker.ragdoll.activate()
    until_asleep(world, *(walker.ragdoll for walker in walkers))
    run(world, 2)
    assert all(walker.ragdoll.asleep for walker in walkers)


def test_the_budget_stops_only_those_that_have_landed_and_lets_them_finish(world):
    floor()
    world.physics.max_awake_ragdolls = 2
    ragdolls = [Walker(world, seconds=0, position=(3 * n, 0, 0)).ragdoll for n in range(6)]
    for ragdoll in ragdolls:
        ragdoll.activate()
        world.physics.set_velocity(ragdoll.bones[0], (0, 5, 1))
    awake = []
    while not all(ragdoll.at_rest for ragdoll in ragdolls):
        world.step(DT)
        assert world.time < 20
        assert all(ragdoll.position[1] < 0.5 for ragdoll in ragdolls if ragdoll.asleep)
        if any(ragdoll.asleep and not ragdoll.at_rest for ragdoll in ragdolls):
            awake.append(sum(not ragdoll.asleep for ragdoll in ragdolls))
    assert np.median(awake) <= 2


def test_a_pose_outside_the_limits_is_kept_at_first_and_eased_in():
    with eg.World(gravity=(0, 0, 0)) as world:
        walker = Walker(world, seconds=0)
        world.get(walker.root, eg.AnimationPlayer).stop()
        world.step(DT)
        transform(world, walker["shin_l"]).rotation = turn((1, 0, 0), 40)
        run(world, 0.1)
        last = walker.skin()
        assert walker.worst_excess() > 35
        walker.ragdoll.activate()
        world.step(0)
        close(walker.skin(), last, 1e-4)
        for _ in range(20):
            world.step(DT)
            assert abs(walker.skin() - last).max() < 0.05
            last = walker.skin()
        assert walker.worst_excess() < 1


def test_feet_inside_a_slope_are_not_kicked_out(world):
    world.spawn(load_once(PLAYGROUND))
    walker = Walker(world, position=(3.6, 0.48, -2), rotation=turn((0, 1, 0), 180))
    last = walker.skin()
    walker.ragdoll.activate()
    world.step(0)
    close(walker.skin(), last, 1e-4)
    for _ in range(15):
        world.step(DT)
        assert np.linalg.norm(world.physics.velocity(walker.root)) < 2


LIMBS = ["thigh_l", "shin_l", "upper_arm_r", "forearm_r", "chest", "head"]


@pytest.mark.parametrize(("clip", "scale"), [("Walk", 1), ("Wave", 1), ("Wave", (-2, 2, 2))])
def test_a_powered_ragdoll_follows_its_clip(clip, scale):
    with eg.World(gravity=(0, 0, 0)) as world:
        actor, model = (Walker(world, seconds=0, position=(x, 0, 0), scale=scale) for x in (0, 9))
        for walker in (actor, model):
            world.get(walker.root, eg.AnimationPlayer).play(clip)
        run(world, 0.1)
        actor.ragdoll.activate(strength=1)
        for _ in range(100):
            world.step(DT)
            assert degrees_apart(world, actor, model, LIMBS) < 6
        assert not actor.ragdoll.asleep


def test_strength_fades_and_the_body_then_sleeps(world):
    floor()
    walker = Walker(world)
    walker.ragdoll.activate(strength=1)
    run(world, 5)
    assert not walker.ragdoll.asleep
    walker.ragdoll.power(0, fade=2)
    run(world, 0.5)
    assert walker.ragdoll.strength == pytest.approx(0.75)
    until_asleep(world, walker.ragdoll)
    assert walker.ragdoll.strength == 0
    walker.ragdoll.power(1)
    lying = walker.places()
    run(world, 0.5)
    assert abs(walker.places() - lying).max() > 0.1


def test_one_arm_hangs_while_the_rest_goes_on_and_then_it_comes_back(world):
    actor, model = (Walker(world, seconds=0, position=(x, 0, 0)) for x in (0, 9))
    for walker in (actor, model):
        world.get(walker.root, eg.AnimationPlayer).play("Wave", start=0.8, loop=True)
    world.step(DT)
    actor.ragdoll.loosen(actor["upper_arm_r"])
    run(world, 2)
    assert not actor.ragdoll.active
    assert place(world, actor["hand_r"])[1] < 1.05 < 1.4 < place(world, model["hand_r"])[1]
    assert degrees_apart(world, actor, model, ["thigh_l", "chest", "upper_arm_l"]) < 0.1
    actor.ragdoll.deactivate(fade=0.3)
    run(world, 0.4)
    close(actor.places() - (0, 0, 0), model.places() - (9, 0, 0), 1e-4)


@pytest.mark.parametrize("bone", ["head", "hips", "forearm_r"])
def test_a_flinch_gives_way_and_recovers(world, bone):
    floor()
    actor, model = (Walker(world, seconds=0, position=(x, 0, 0)) for x in (0, 9))
    run(world, 0.3)
    actor.ragdoll.flinch(actor[bone], (0, 0, -8 if bone == "forearm_r" else -40), recover=0.5)
    worst = []
    for _ in range(50):
        world.step(DT)
        worst.append(degrees_apart(world, actor, model, LIMBS))
    assert 5 < max(worst) < 90
    assert abs(np.diff(worst[15:])).max() < 12
    close(actor.places(), model.places() - (9, 0, 0), 1e-4)


def test_a_limp_arm_stays_limp_through_a_flinch_and_a_fall_takes_over_from_both(world):
    floor()
    walker = Walker(world)
    world.get(walker.root, eg.AnimationPlayer).play("Wave", start=0.8, loop=True)
    walker.ragdoll.loosen(walker["upper_arm_r"])
    walker.ragdoll.flinch(walker["chest"], (0, 0, 30), recover=0.2)
    run(world, 2)
    assert place(world, walker["hand_r"])[1] < 1.05
    walker.ragdoll.flinch(walker["chest"], (0, 0, 30))
    run(world, 0.1)
    walker.ragdoll.activate()
    until_asleep(world, walker.ragdoll)
    assert place(world, walker["head"])[1] < 0.7
    with pytest.raises(KeyError, match="not one of this Ragdoll's bones"):
        walker.ragdoll.loosen(walker["spine"])


@pytest.mark.parametrize("face_up", [False, True])
def test_getting_up_tells_which_way_it_lies_and_turns_the_root(world, face_up):
    floor()
    walker = Walker(world, seconds=0)
    world.get(walker.root, eg.AnimationPlayer).stop()
    world.step(DT)
    walker.ragdoll.activate(strength=1)
    # It is laid down with its head towards +X.
    lying = eg.quat.multiply(turn((0, 1, 0), -90 if face_up else 90), turn((1, 0, 0), -90 if face_up else 90))
    world.physics.teleport(walker.root, (5, 0.3, 2), lying)
    close(walker.ragdoll.position, (5, 0.3, 2), 1e-3)
    run(world, 1.5)
    assert walker.ragdoll.face_up == face_up
    before = walker.skin()
    walker.ragdoll.deactivate(fade=1)
    close(walker.skin(), before, 1e-3)
    matrix = transform(world, walker.root).world_matrix
    close(
        [matrix[:3, 2], matrix[:3, 1], matrix[:3, 3]],
        [(-1 if face_up else 1, 0, 0), (0, 1, 0), (5, 0, 2)],
        0.15,
    )


def pendulum(world, limit, push, scale=1):
    """The furthest that a rod along +Y gets, as (about X, about Z, twist) in degrees, when pushed one way."""
    holder = esper.create_entity(eg.Transform(scale=scale))
    rod = eg.Collider("capsule", radius=0.1, height=0.8, center=(0, 0.5, 0))
    entity = esper.create_entity(eg.Transform(parent=holder), rod, eg.RigidBody(mass=5), limit)
    for _ in range(180):
        axis = transform(world, entity).world_matrix[:3, :3] @ (0, 1, 0) if push == "twist" else None
        torque = (
            axis * np.sign(np.prod(scale))
            if axis is not None
            else np.multiply(push, scale) * np.sign(np.prod(scale))
        )
        world.physics.set_velocity(entity, angular=torque * 1.5)
        world.step(DT)
    m = rotation_matrix(transform(world, entity).rotation)
    return np.degrees(
        [math.atan2(m[2, 1], m[1, 1]), -math.asin(m[0, 1]), math.atan2(m[0, 2] - m[2, 0], m[0, 0] + m[2, 2])]
    )


UNEVEN = eg.JointLimit(
    "ball_socket", swing_x=np.radians((-20, 110)), swing_z=np.radians((-10, 40)), twist=np.radians((-15, 50))
)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1)])
@pytest.mark.parametrize(
    ("push", "which", "degrees"),
    [
        ((1, 0, 0), 0, 110),
        ((-1, 0, 0), 0, -20),
        ((0, 0, 1), 1, 40),
        ((0, 0, -1), 1, -10),
        ("twist", 2, 50),
        ((0, -1, 0), 2, -15),
    ],
)
def test_uneven_limits(scale, push, which, degrees):
    with eg.World(gravity=(0, 0, 0)) as world:
        assert pendulum(world, UNEVEN, push, scale)[which] == pytest.approx(degrees, abs=2.5)


def test_a_foot_that_is_not_below_its_leg_hangs_from_it_by_name(world):
    floor()
    root = world.spawn(
        eg.auto_ragdoll(load_once(next(shared("assets/QuaterniusRobot").glob("*.glb")))), scale=0.4
    )
    foot, shin = world.find(root, "Foot.L"), world.find(root, "LowerLeg.L")
    assert world.get(foot, eg.JointLimit).parent == "LowerLeg.L"
    ankle = np.linalg.solve(transform(world, shin).world_matrix, [*place(world, foot), 1])
    world.get(root, eg.Ragdoll).activate()
    world.physics.apply_impulse(root, (200, 400, 0))
    for _ in range(150):
        world.step(DT)
        close(place(world, foot), (transform(world, shin).world_matrix @ ankle)[:3], 0.005)
    assert place(world, foot)[0] > 1


def test_a_pooled_body_behaves_as_a_new_one():
    def drop(world):
        root = world.spawn(load_once(MANNEQUIN), position=(0, 1, 0), rotation=turn((1, 0, 1), 60))
        world.get(root, eg.Ragdoll).activate()
        world.physics.set_velocity(root, (3, 1, 0), (0, 2, 0))
        world.physics.apply_impulse(world.find(root, "head"), (0, 0, 5))
        run(world, 0.4)
        pose = world.transforms.read(world.get(root, eg.Ragdoll).bones, "world_position")
        world.despawn(root)
        return pose

    with eg.World() as world:
        floor()
        first = drop(world)
        other = world.spawn(load_once(MANNEQUIN))
        world.get(other, eg.Ragdoll).activate(strength=1)
        run(world, 0.5)
        world.despawn(other)
        close(drop(world), first, 0.01)


def test_powered_ragdolls_take_turns_with_the_budget(world):
    floor()
    world.physics.max_awake_ragdolls = 1
    ragdolls = [Walker(world, seconds=0.1, position=(x, 1, 0)).ragdoll for x in (0, 5)]
    for ragdoll in ragdolls:
        ragdoll.activate(strength=0.3)
    run(world, 4)
    awake = []
    for _ in range(100):
        run(world, 0.1)
        awake.append([not ragdoll.asleep for ragdoll in ragdolls])
    close(np.mean(awake, axis=0), 0.5, 0.25)
    assert np.mean(awake) < 0.6


def test_clips_have_their_bones_back_when_a_sleeper_gets_up(world):
    world.spawn(eg.shapes.plane(20))
    fallen, twin = world.spawn_many(load_once(MANNEQUIN), [(0, 0, 0), (5, 0, 0)])
    ragdoll = world.get(fallen, eg.Ragdoll)
    ragdoll.activate()
    run(world, 6)
    assert ragdoll.asleep
    ragdoll.deactivate(fade=0.2)
    for root in (fallen, twin):
        world.get(root, eg.AnimationPlayer).play("Walk")
    run(world, 0.8)
    names = [world.get(bone, eg.Name) for bone in ragdoll.bones]
    close(
        *(
            world.transforms.read([world.find(root, name) for name in names], "rotation")
            for root in (fallen, twin)
        )
    )
