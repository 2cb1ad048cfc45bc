import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import floor, prop
from tests.physics.test_game_calls import heard
from tests.physics.test_ragdoll_modes import until_asleep
from tests.support import DT, MANNEQUIN, PLAYGROUND, close, load_once, place, run, transform, turn
from tests.systems.test_frame import Call

pytestmark = pytest.mark.physics


def walker(position=(0, 0, 0), **options):
    controller = eg.CharacterController(**options)
    return esper.create_entity(eg.Transform(position), controller), controller


def block(position, size, **more):
    return esper.create_entity(eg.Transform(position, **more), eg.Collider("box", size=size))


@pytest.mark.parametrize("dt", [1 / 20, 1 / 144])
def test_it_lands_walks_and_jumps_alike_at_any_frame_rate(world, dt):
    ground = floor()
    hero, controller = walker((0, 2, 0))
    run(world, 1, dt)
    assert controller.ground.entity == ground
    controller.walk = (2, 9, 0)
    run(world, 1, dt)
    close([place(world, hero), controller.velocity], [(2, 0, 0)] * 2, 2e-3)
    controller.jump(4.905)
    run(world, 0.5, dt)
    assert controller.ground is None
    close(place(world, hero), (3, 4.905**2 / (2 * 9.81), 0), 0.01)
    run(world, 0.6, dt)
    assert controller.ground
    close(place(world, hero)[1], 0, 2e-3)


def test_it_slides_along_a_wall_and_stops_in_a_corner_however_fast(world):
    floor()
    block((2.05, 1, 0), (0.1, 2, 20))
    block((0, 1, 5.05), (20, 2, 0.1))
    hero, controller = walker(walk=(2, 0, 1))
    run(world, 2)
    close(place(world, hero), (1.7, 0, 2), 0.01)
    controller.walk = (40, 0, 40)
    run(world, 1)
    close([place(world, hero), controller.velocity], [(1.7, 0, 4.7), (0, 0, 0)], 0.01)


@pytest.mark.parametrize(("height", "climbs"), [(0.1, True), (0.29, True), (0.33, False), (0.6, False)])
def test_steps(world, height, climbs):
    floor()
    block((6, height / 2, 0), (10, height, 10))
    hero, _ = walker(walk=(1.5, 0, 0))
    run(world, 2)
    x, y, _ = place(world, hero)
    assert (
        (x, y) == (pytest.approx(3, abs=0.1), pytest.approx(height, abs=3e-3)) if climbs else x < 1 > 0.01 > y
    )


@pytest.mark.parametrize("speed", [1, 5])
def test_it_keeps_to_the_stairs_up_and_down(world, speed):
    world.spawn(load_once(PLAYGROUND))
    hero, controller = walker((-4, 0, 0))
    run(world, 0.1)
    for direction, end in ((-1, (-4, 1.08, -3.5)), (1, (-4, 0, 0))):
        controller.walk = (0, 0, direction * speed)
        for _ in range(round(3.5 / speed / DT)):
            world.step(DT)
            assert controller.ground
        close(place(world, hero), end, 0.05)
        assert controller.ground.surface == ("stone" if direction < 0 else "grass")


@pytest.mark.parametrize(("degrees", "holds"), [(20, True), (44, True), (50, False), (75, False)])
def test_slopes(world, degrees, holds):
    floor()
    normal = np.array([-math.sin(math.radians(degrees)), math.cos(math.radians(degrees)), 0])
    block(np.array((1, 0, 0)) - normal / 2, (30, 1, 30), rotation=turn((0, 0, 1), degrees))
    hero, controller = walker(walk=(1.5, 0, 0))
    run(world, 2)
    controller.walk = (0, 0, 0)
    run(world, 1)
    if holds:
        close(place(world, hero), (3, 2 * math.tan(math.radians(degrees)), 0), 0.08)
    else:
        assert place(world, hero)[1] < 0.1
        world.physics.teleport(hero, (1.4, 5, 0))
        run(world, 4)
        assert place(world, hero)[1] < 0.1
        assert controller.ground


def test_a_ceiling_stops_a_jump_and_a_low_gap_needs_a_crouch(world):
    floor()
    block((0, 2.5, 0), (2, 1, 2))
    block((3, 1.8, 0), (1, 1, 4))
    hero, controller = walker()
    run(world, 0.1)
    controller.jump(6)
    heights = [(world.step(DT), place(world, hero)[1])[1] for _ in range(30)]
    close([max(heights), heights[-1]], (0.2, 0), 0.01)
    controller.walk = (2, 0, 0)
    run(world, 2)
    assert place(world, hero)[0] < 2.5
    controller.height = 1.2
    run(world, 1)
    assert place(world, hero)[0] > 4


@pytest.mark.parametrize("lift", [1, -1])
def test_it_rides_a_platform_that_moves_and_turns(world, lift):
    platform = block((0, -0.5, 0), (6, 1, 6))
    hero, controller = walker((2, 0, 0))
    run(world, 0.1)
    for frame in range(1, 61):
        transform(world, platform).position = np.array((3, lift, 0)) * frame * DT - (0, 0.5, 0)
        transform(world, platform).rotation = turn((0, 1, 0), 90 * frame * DT)
        world.step(DT)
        assert controller.ground
    close(transform(world, hero).world_matrix[:3, 2:], [(1, 3), (0, lift), (0, -2)], 0.01)


def test_a_jump_keeps_a_platforms_speed(world):
    platform = block((0, -0.5, 0), (2, 1, 2))
    hero, controller = walker()
    world.add_system(
        Call(lambda dt: setattr(transform(world, platform), "position", (4 * world.time, -0.5, 0)))
    )
    run(world, 0.5)
    controller.jump(4)
    run(world, 1.5)
    close(place(world, hero), (8, 0, 0), 0.1)


@pytest.mark.parametrize(("mass", "moves"), [(10, True), (500, False)])
@pytest.mark.parametrize("speed", [1, 2.1])
def test_it_pushes_light_props_and_not_heavy_ones(world, mass, moves, speed):
    floor()
    crate, (hero, _) = prop((1.5, 0.5, 0), mass=mass), walker(walk=(speed, 0, 0))
    run(world, 4)
    assert place(world, crate)[0] > 3.5 if moves else place(world, crate)[0] < 1.56
    close(place(world, crate)[0] - place(world, hero)[0], 0.8, 0.15)
    close(place(world, hero)[1], 0, 0.01)


def test_it_opens_the_door_and_sets_off_its_trigger(world):
    world.spawn(load_once(PLAYGROUND))
    hero, _ = walker((0.1, 0, -1), walk=(0, 0, -1.5))
    assert [event.entered for event in heard(world, 4, "triggers") if event.entity == hero] == [True, False]
    assert place(world, hero)[2] < -5.5


def test_two_characters_block_each_other_and_rays_find_their_bones(world):
    floor()
    controller = eg.CharacterController(walk=(1, 0, 0))
    left, right = (world.spawn(load_once(MANNEQUIN), controller, position=(x, 0, 0)) for x in (-1, 1))
    world.get(right, eg.CharacterController).walk = (-1, 0, 0)
    run(world, 0.9)
    close(place(world, right) - place(world, left), (0.6, 0, 0), 0.05)
    hit = world.physics.raycast(place(world, left) + np.array((0, 5, 0)), (0, -1, 0), 9)
    assert hit.entity == world.find(left, "head")


def test_a_ragdoll_takes_over_with_its_speed_and_hands_back(world):
    floor()
    controller = eg.CharacterController(walk=(0, 0, 3))
    hero = world.spawn(load_once(MANNEQUIN), controller)
    ragdoll = world.get(hero, eg.Ragdoll)
    run(world, 0.5)
    ragdoll.loosen(world.find(hero, "upper_arm_l"))
    run(world, 0.5)
    assert np.linalg.norm(world.physics.angular_velocity(world.find(hero, "upper_arm_l"))) < 8
    ragdoll.activate()
    close(world.physics.velocity(hero), (0, 0, 3), 0.3)
    until_asleep(world, ragdoll)
    close(place(world, hero), np.multiply(ragdoll.position, (1, 0, 1)), 0.2)
    ragdoll.deactivate(fade=0.3)
    start = place(world, hero)
    run(world, 1)
    assert start[2] > 3.5
    close(place(world, hero) - start, (0, 0, 3), 0.05)


def test_gravity_may_point_anywhere():
    with eg.World(gravity=(0, 0, -5)) as world:
        block((0, 0, -0.5), (20, 20, 1))
        hero, controller = walker((0, 0, 1), walk=(1, 0, 0))
        run(world, 2)
        close([place(world, hero), controller.ground.normal], [(2, 0, 0), (0, 0, 1)], 5e-3)


@pytest.mark.parametrize("height", [0, 3])
def test_two_on_one_spot_step_apart_and_no_further(world, height):
    floor()
    (first, _), (second, controller) = walker(), walker((0, height, 0))
    run(world, 2)
    assert controller.ground
    assert np.linalg.norm(place(world, first) - place(world, second)) == pytest.approx(0.6, abs=0.05)
    assert np.linalg.norm(place(world, first)) < 0.7


def test_a_teleported_platform_takes_its_rider_but_gives_it_no_speed(world):
    platform, (hero, controller) = block((0, -0.5, 0), (2, 1, 2)), walker()
    run(world, 0.1)
    world.physics.teleport(platform, (30, -0.5, 0))
    world.step(DT)
    controller.jump(3)
    run(world, 1)
    close(place(world, hero), (30, 0, 0), 0.01)


def test_a_jump_from_a_lift_clears_as_much_as_on_the_ground(world):
    lift, (hero, controller) = block((0, -0.5, 0), (2, 1, 2)), walker()
    world.step(DT)
    world.add_system(
        Call(lambda dt: setattr(transform(world, lift), "position", (0, 2 * world.time - 0.5, 0)))
    )
    run(world, 0.5)
    controller.jump(4.905)
    run(world, 0.5)
    deck = place(world, lift)[1] + 0.5
    # The lift may still shove it in the frame of the take-off.
    close(place(world, hero)[1] - deck, 4.905**2 / (2 * 9.81), 2 * DT + 0.005)


def test_it_carries_a_prop_that_is_attached_to_it(world):
    floor()
    (hero, _), crate = walker(walk=(1, 0, 0)), prop((5, 0.5, 5))
    esper.add_component(crate, eg.Tags("grab_here"))
    world.attach(crate, hero, position=(0, 1.2, 0.9))
    run(world, 1)
    close(place(world, crate), (1, 1.2, 0.9), 0.02)
    world.set_parent(crate, None, keep_world=True)
    run(world, 2)
    close(place(world, crate)[1], 0.5, 0.02)


@pytest.mark.parametrize("dt", [1 / 20, 1 / 144])
def test_it_accelerates_and_brakes_evenly_at_any_frame_rate(world, dt):
    floor()
    hero, controller = walker(walk=(3, 9, 4), acceleration=7)
    run(world, 0.5, dt)
    close(place(world, hero), np.multiply((0.6, 0, 0.8), 7 * 0.5**2 / 2), 2e-3)
    run(world, 0.5, dt)
    controller.jump(3)
    world.step(dt)
    close(controller.speed, 5, 1e-3)
    controller.walk = (0, 0, 0)
    run(world, 1, dt)
    # What it lost in gaining speed, it makes up in braking.
    close(place(world, hero), np.multiply((3, 0, 4), 1 + dt), 2e-3)
    close(controller.speed, 0)


@pytest.mark.parametrize("solid", [True, False])
def test_what_it_carries_pushes_props_only_if_it_is_solid(world, solid):
    floor()
    hero, controller = walker()
    pole = esper.create_entity(
        eg.Transform(), eg.Collider("box", size=(3, 0.1, 0.1)), eg.RigidBody("dynamic"), eg.Tags("grab_here")
    )
    crate = prop((1.2, 0.5, 1.5))
    world.attach(pole, hero, position=(0, 0.3, 0.6), solid=solid)
    controller.walk = (0, 0, 2)
    run(world, 1.5)
    assert (place(world, crate)[2] > 2) == solid
    assert world.physics.raycast((-1.2, 2, 3.6), (0, -1, 0), 5).entity == pole
    world.set_parent(pole, None, keep_world=True)
    controller.walk = (0, 0, 0)
    run(world, 1)
    close(place(world, pole)[1], 0.05, 0.02)


def test_a_prop_that_is_not_solid_stops_no_walker_and_holds_up_no_carrier(world):
    floor()
    cart, (hero, _) = prop((2, 2, 5)), walker(walk=(2, 0, 0))
    world.attach(prop((0, 0, 0)), cart, grab=None, position=(0, -1, -5), solid=False)
    world.attach(prop((0, 0, 0)), block((3, 0.5, 9), (1, 1, 1)), grab=None, position=(0, 0, -9), solid=False)
    run(world, 2)
    close([place(world, hero), place(world, cart)], [(4, 0, 0), (2, 0.5, 5)], 0.02)


def test_speed_that_a_wall_has_taken_must_be_gained_again(world):
    floor()
    door, (hero, controller) = block((1.5, 1, 0), (1, 2, 40)), walker(walk=(4, 0, 0), acceleration=4)
    run(world, 2)
    before = place(world, hero)
    world.despawn(door)
    run(world, 0.5)
    close(place(world, hero) - before, (4 * 0.5**2 / 2, 0, 0), 2e-3)
    with pytest.raises(AttributeError, match=r"only be read.*walk"):
        controller.speed = 3


def test_one_that_accelerates_pushes_props(world):
    floor()
    crate, _ = prop((1.5, 0.5, 0), mass=20), walker(walk=(1, 0, 0), acceleration=4)
    run(world, 4)
    assert 3.7 < place(world, crate)[0] < 4.9


def test_a_platforms_speed_is_not_its_own_in_a_jump(world):
    belt, (_, controller) = block((0, -0.5, 0), (50, 1, 5)), walker()
    world.add_system(lambda dt: setattr(transform(world, belt), "position", (3 * world.time, -0.5, 0)))
    run(world, 0.5)
    controller.jump(4)
    run(world, 0.3)
    close([controller.velocity[0], controller.speed], [3, 0], 0.01)
