import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.physics.physics_world import PhysicsWorld
from tests.physics.test_colliders import CORNER
from tests.support import (
    DT,
    MANNEQUIN,
    PLAYGROUND,
    close,
    load_once,
    matrix,
    place,
    rotation_matrix,
    run,
    transform,
    turn,
)
from tests.systems.test_frame import Call

pytestmark = pytest.mark.physics

BALL, CUBE = eg.Collider("sphere", radius=0.5), eg.Collider("box", size=(1, 1, 1))


def floor():
    return esper.create_entity(eg.Transform((0, -0.5, 0)), eg.Collider("box", size=(100, 1, 100)))


def prop(position, collider=CUBE, mass=2, **placed):
    return esper.create_entity(eg.Transform(position, **placed), collider, eg.RigidBody(mass=mass))


def bodies_in_engine(world):
    backend = world._registry[PhysicsWorld].start()
    return len(backend._world.rigid_bodies) - 1 if backend.is_exact else len(backend._bodies)


def fallen(world, t):
    """Semi-implicit Euler is ahead of the true curve by half the travel of a step, or of Rapier's substep."""
    return 9.81 / 2 * t * (t + {"bullet": 1 / 120, "rapier": 1 / 360}[world.physics.engine])


@pytest.mark.parametrize("rate", [30, 60, 144, 500])
def test_free_fall_is_smooth_and_on_time_at_any_frame_rate(world, rate):
    ball = prop((0, 0, 0), BALL)
    for frame in range(1, rate + 1):
        world.step(1 / rate)
        t = frame / rate
        close(place(world, ball)[1], -fallen(world, t), 2e-4)


@pytest.mark.parametrize(
    ("collider", "height"),
    [
        (CUBE, 0.5),
        (BALL, 0.5),
        (eg.Collider("capsule", radius=0.25, height=1, axis=(1, 0, 0)), 0.25),
        (eg.Collider("convex", mesh=CORNER), 0),
        (eg.Collider("mesh", mesh=CORNER), 0),
    ],
)
def test_each_shape_comes_to_rest_on_the_floor(world, collider, height):
    floor()
    entity = prop((0, 1, 0), collider)
    run(world, 2)
    close(place(world, entity)[1], height, 0.01)
    close(place(world, entity)[::2], 0, 0.05)  # A lopsided one skids as it lands.


@pytest.mark.parametrize("scale", [0.01, (-2, 2, 2)])
def test_a_body_under_a_turned_and_scaled_parent_falls_straight_and_keeps_its_size(world, scale):
    parent = esper.create_entity(eg.Transform((1, 2, 3), turn((1, 1, 0), 50), scale))
    entity = prop((1, 1, 1), rotation=turn((0, 1, 1), 20), scale=(1, -2, 3), parent=parent)
    expected = np.array(transform(world, entity).world_matrix)
    run(world, 0.5)
    expected[1, 3] -= fallen(world, 0.5)
    close(transform(world, entity).world_matrix, expected, 1e-4)


@pytest.mark.parametrize("speed", [20, 90])
@pytest.mark.parametrize("collider", [BALL, CUBE])
@pytest.mark.parametrize("wall", ["static", "kinematic", "dynamic"])
@pytest.mark.parametrize("struck", [False, True])
def test_a_fast_small_body_does_not_pass_through_a_thin_wall(space, speed, collider, wall, struck):
    thin = eg.Collider("box", size=(0.02, 9, 9))
    esper.create_entity(eg.Transform((0.55 if struck else 3.1, 0, 0)), thin, eg.RigidBody(wall, mass=1e4))
    shot = prop((0, 0, 0), collider, scale=0.05)
    space.physics.apply_impulse(shot, (2 * speed, 0, 0)) if struck else space.physics.set_velocity(
        shot, (speed, 0, 0)
    )
    run(space, 0.3)
    assert place(space, shot)[0] < (0.55 if struck else 3.1)


def test_a_prop_that_is_being_pushed_can_be_shot(space):
    board = prop((3.1, 0, 0), eg.Collider("box", size=(0.1, 9, 9)), mass=1e4)
    space.physics.set_velocity(shot := prop((0, 0, 0), BALL, scale=0.05), (90, 0, 0))
    for _ in range(10):
        space.physics.apply_force(board, (0, 0.01, 0))
        space.step(DT)
    assert place(space, shot)[0] < 3.1


@pytest.mark.parametrize("start", np.linspace(0, 0.15, 6))
def test_a_fast_ball_bounces(space, start):
    esper.create_entity(eg.Transform((3, 0, 0)), eg.Collider("box", size=(1, 9, 9)))
    ball = prop((start, 0, 0), eg.Collider("sphere", radius=0.1, restitution=0.8))
    space.physics.set_velocity(ball, (20, 0, 0))
    run(space, 0.3)
    close(space.physics.velocity(ball), (-16, 0, 0), 1)


def test_a_marble_rolls_on(world):
    floor()
    world.physics.set_velocity(marble := prop((0, 0.02, 0), BALL, scale=0.04), (4, 0, 0), (0, 0, -200))
    run(world, 1)
    close(world.physics.velocity(marble)[0], 4, 0.3)


def test_a_mesh_floor_is_heard_and_has_no_cracks(world):
    corners = [(-5, 0, -5), (-5, 0, 5), (5, 0, 5), (5, 0, -5)]
    quad = eg.MeshData([eg.Primitive({"POSITION": corners}, [0, 1, 2, 0, 2, 3])])
    ground = esper.create_entity(eg.Collider("mesh", mesh=quad))
    for start in np.random.default_rng(0).uniform((-4, 1, -4), (4, 5, 4), (300, 3)):
        close(world.physics.raycast(start, -start, 20).point, 0, 1e-3)
    assert world.physics.raycast((1, 0, 2), (0, 1, 0), 1) is None
    crate, heard = prop((1, 1, -2)), world.physics.contacts
    for _ in range(40):
        world.step(DT)
        heard += world.physics.contacts
    assert (heard[0].a, heard[0].b) == (crate, ground)
    assert heard[0].impulse == pytest.approx(2 * math.sqrt(9.81), rel=0.25)


def test_a_ray_from_a_surface_hits_it_only_going_in(world):
    ground = floor()
    assert world.physics.raycast((1, 0, 1), (0, -1, 0), 1).entity == ground
    assert world.physics.raycast((1, 1e-3, 1), (0, 1, 0), 1) is None
    assert world.physics.raycast((1, -0.1, 1), (0, -1, 0), 9) is None


def test_an_impulse_gives_its_momentum_once(space):
    cube = prop((0, 0, 0))
    space.physics.apply_impulse(cube, (6, 0, 0))
    space.step(0)
    run(space, 1)
    close(transform(space, cube).world_matrix, matrix((3, 0, 0)), 3 / 240)  # It acts throughout a step.


def test_an_impulse_off_centre_spins_by_the_inertia_of_a_cube(space):
    cube = prop((0, 0, 0))
    space.physics.apply_impulse(cube, (0, 0.2, 0), point=(0.5, 0, 0))
    run(space, 0.25)
    spin = 0.2 * 0.5 / (2 / 6)
    close(
        transform(space, cube).world_matrix,
        matrix((0, 0.025, 0), turn((0, 0, 1), math.degrees(spin * 0.25))),
        2e-3,
    )


def test_a_body_without_a_mass_weighs_as_much_as_water(space):
    cube = prop((0, 0, 0), mass=None, scale=0.5)
    space.physics.apply_impulse(cube, (125, 0, 0))
    run(space, 1)
    close(place(space, cube), (1, 0, 0), 1 / 240)


def test_an_impulse_needs_a_collider_but_not_a_dynamic_one(world):
    ground = floor()
    world.physics.apply_impulse(ground, (100, 0, 0))
    run(world, 0.1)
    close(place(world, ground), (0, -0.5, 0))
    with pytest.raises(KeyError, match="no solid Collider"):
        world.physics.apply_impulse(esper.create_entity(eg.Transform()), (1, 0, 0))


def test_friction_stops_a_sliding_box_where_coulomb_says(world):
    floor()
    box = prop((0, 0.1, 0), eg.Collider("box", size=(1, 0.2, 1), friction=0.2))
    run(world, 0.2)
    world.physics.apply_impulse(box, (8, 0, 0))
    run(world, 2)
    assert place(world, box)[0] == pytest.approx(4**2 / (2 * math.sqrt(0.2 * 0.8) * 9.81), rel=0.05)


@pytest.mark.parametrize("drop", [1.9, 1.97, 2.04])
@pytest.mark.parametrize("restitution", [0.6, 0.9])
def test_a_ball_bounces_on_an_untagged_floor_by_the_square_of_its_restitution(world, drop, restitution):
    floor()
    ball, heights = prop((0, drop + 0.5, 0), eg.Collider("sphere", radius=0.5, restitution=restitution)), []
    for _ in range(90):
        world.step(DT)
        heights.append(place(world, ball)[1] - 0.5)
    assert max(heights[45:]) == pytest.approx(drop * restitution**2, rel=0.05)


@pytest.mark.parametrize("rate", [50, 144])
@pytest.mark.parametrize("field", ["rotation", "scale"])
def test_writing_a_transform_in_every_frame_costs_a_body_no_time(world, rate, field):
    ball = prop((0, 0, 0), BALL)
    for frame in range(rate):
        setattr(
            transform(world, ball), field, turn((0, 1, 0), frame) if field == "rotation" else 1 + frame / 50
        )
        world.step(1 / rate)
    close(place(world, ball)[1], -9.81 / 2 * (1 + 1 / 240), 9.81 / 480 + 2e-3)


@pytest.mark.parametrize("rate", [60, 144])
def test_rays_find_fast_bodies_where_their_transforms_are(space, rate):
    ball, root = prop((5, 0, 0), eg.Collider("sphere", radius=0.05)), space.spawn(load_once(MANNEQUIN))
    shin = space.find(root, "shin_l")
    space.get(root, eg.Ragdoll).activate()
    space.physics.apply_impulse(root, (0, 0, 1600))
    space.physics.apply_impulse(ball, (0, 0, 40))
    for _ in range(20):
        space.step(1 / rate)
        for entity, along in [(ball, 0), (shin, 0.2)]:
            centre = (transform(space, entity).world_matrix @ (0, along, 0, 1))[:3]
            hit = space.physics.raycast(np.add(centre, (1, 0, 0)), (-1, 0, 0), 2)
            assert hit.entity == entity
            close([*(hit.point - centre), hit.normal[0]], [0.05, 0, 0, 1], 5e-3)


def test_a_prop_below_an_uneven_scale_keeps_its_shape_when_it_has_fallen_over(world):
    floor()
    post = prop((0, 0.5, 0), parent=esper.create_entity(eg.Transform(scale=(0.3, 3, 0.3))))
    world.physics.apply_impulse(post, (2, 0, 0), point=(0, 2.9, 0))
    run(world, 5)
    m = transform(world, post).world_matrix
    close(
        [m[1, 3], abs(m[1, :3]).sum() / 2, *np.linalg.norm(m[:3, :3], axis=0)],
        [0.15, 0.15, 0.3, 3, 0.3],
        0.01,
    )


@pytest.mark.parametrize("rate", [30, 144, 240])
def test_a_platform_moved_by_a_fixed_system_carries_its_load(world, rate):
    platform = esper.create_entity(
        eg.Transform((0, -0.5, 0)), eg.Collider("box", size=(4, 1, 4)), eg.RigidBody("kinematic")
    )
    crate, t = prop((0, 0.5, 0)), transform(world, platform)
    world.add_system(
        Call(lambda dt: setattr(t, "position", np.add(t.position, (2 * dt, 0, 0)))), eg.Stage.FIXED
    )
    run(world, 2, 1 / rate)
    close(place(world, crate), (4 - 2**2 / (2 * 0.8 * 9.81), 0.5, 0), 0.05)


@pytest.mark.parametrize("by_parent", [False, True])
def test_writing_a_transform_teleports_a_dynamic_body(space, by_parent):
    parent = esper.create_entity(eg.Transform())
    cube = prop((0, 0, 0), parent=parent)
    space.physics.apply_impulse(parent, (2, 0, 0))
    run(space, 1)
    transform(space, parent if by_parent else cube).position += (0, 10, 0)
    run(space, 1)
    close(place(space, cube), (2, 10, 0), 1 / 240)


@pytest.mark.parametrize("motion", ["kinematic", "static"])
@pytest.mark.parametrize("rate", [60, 144])
def test_a_moving_platform_carries_what_stands_on_it(world, motion, rate):
    platform = esper.create_entity(
        eg.Transform((0, -0.5, 0)), eg.Collider("box", size=(4, 1, 4)), eg.RigidBody(motion)
    )
    crate = prop((0, 0.5, 0))
    for _ in range(2 * rate):
        transform(world, platform).position += (1 / rate, 0, 0)
        world.step(1 / rate)
    close(place(world, crate), (1.93, 0.5, 0), 0.05)  # It slips v² / 2µg while it gets going.
    run(world, 1)
    stopped = place(world, crate)
    run(world, 1)
    close(place(world, crate), stopped, 1e-3)
    close(world.physics.raycast((10, -0.5, 0), (-1, 0, 0), 20).point[0], 4, 2e-3)


def test_a_teleported_platform_does_not_hurl_its_load(world):
    platform = esper.create_entity(
        eg.Transform((0, -0.5, 0)), eg.Collider("box", size=(40, 1, 40)), eg.RigidBody("kinematic")
    )
    crate = prop((0, 0.5, 0))
    run(world, 0.2)
    transform(world, platform).position += (5, 0, 0)
    run(world, 0.5)
    close(place(world, crate), (0, 0.5, 0), 1e-3)


def test_a_body_falls_when_its_support_is_despawned(world):
    ground, crate = floor(), prop((0, 0.5, 0))
    run(world, 3)
    world.despawn(ground)
    run(world, 1)
    assert place(world, crate)[1] < -4


def test_a_collider_under_a_dynamic_body_is_part_of_it(world):
    floor()
    top = prop((0, 3, 0))
    leg = esper.create_entity(eg.Transform((0, -0.75, 0), parent=top), CUBE)
    run(world, 2)
    close(place(world, top), (0, 1.25, 0), 0.02)
    assert world.physics.raycast((5, 0.2, 0), (-1, 0, 0), 10).entity == leg
    world.despawn(leg)
    run(world, 2)
    close(place(world, top)[1], 0.5, 0.01)


def test_fixed_systems_see_and_steer_every_step(world):
    ball, heights = prop((0, 0, 0), BALL), []

    def hover(dt):
        heights.append(place(world, ball)[1])
        world.physics.apply_impulse(ball, (0, 2 * (9.81 + 1) * dt, 0))

    world.add_system(Call(hover), eg.Stage.FIXED)
    run(world, 1, 1 / 30)
    close(heights, fallen(world, np.arange(120) / 120) / 9.81, 1e-4)


def test_the_playground_stands_still(world):
    level = world.spawn(load_once(PLAYGROUND))
    props = [world.find(level, name) for name in ("crate_1", "crate_2", "crate_3", "sword", "door")]
    before = world.transforms.read(props, "world_matrix")
    run(world, 3)
    close(world.transforms.read(props, "world_matrix"), before, 5e-3)


def door_angle(world, door):
    turned = rotation_matrix(transform(world, door).rotation)
    close(turned[:, 1], (0, 1, 0), 1e-3)
    return math.degrees(math.atan2(turned[0, 2], turned[0, 0]))


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1)])
def test_the_door_swings_on_its_hinge_between_its_limits(world, scale):
    door = world.find(world.spawn(load_once(PLAYGROUND), scale=scale), "door")
    hinge, angles = place(world, door), []
    for impulse in (30, -30):
        world.physics.apply_impulse(door, (0, 0, impulse))
        for _ in range(90):
            world.step(DT)
            angles.append(door_angle(world, door))
    assert (min(angles), max(angles)) == (pytest.approx(0, abs=2), pytest.approx(110, abs=2))
    close(place(world, door), hinge)


def test_a_door_can_be_opened_from_code_and_keeps_its_limits(world):
    door = world.find(world.spawn(load_once(PLAYGROUND)), "door")
    world.step(DT)
    for asked, allowed in [(60, 60), (150, 110)]:
        transform(world, door).rotation = turn((0, 1, 0), asked)
        run(world, 0.2)
        assert door_angle(world, door) == pytest.approx(allowed, abs=1)


@pytest.mark.parametrize("swing", [5, 30, 60])
@pytest.mark.parametrize("heading", [0, 45])
def test_a_ball_and_socket_stops_at_a_round_cone(swing, heading):
    sideways = np.array([math.cos(math.radians(heading)), 0, math.sin(math.radians(heading))])
    with eg.World(gravity=9.81 * sideways) as world:
        arm = prop((0, 0, 0), eg.Collider("capsule", radius=0.1, height=1, center=(0, 0.5, 0)))
        esper.add_component(arm, eg.JointLimit("ball_socket", swing=math.radians(swing), twist=0.3))
        run(world, 4)
        tilt = math.degrees(math.acos(transform(world, arm).world_matrix[1, 1]))
        assert tilt == pytest.approx(swing, abs=2)
        close(place(world, arm), (0, 0, 0))


def test_a_sword_in_a_hand_is_carried_falls_with_its_bearer_and_can_be_dropped(world):
    sword = world.find(world.spawn(load_once(PLAYGROUND)), "sword")
    hero = world.spawn(load_once(MANNEQUIN), position=(0, 0, 7))
    hand = world.find(hero, "hand_r")
    world.step(DT)
    world.set_parent(sword, hand)
    transform(world, sword).position = (0, 0.1, 0)
    world.get(hero, eg.AnimationPlayer).play("Wave")
    run(world, 1)
    assert place(world, sword)[1] > 1
    world.get(hero, eg.Ragdoll).activate()
    run(world, 4)
    close(transform(world, sword).position, (0, 0.1, 0))
    assert np.linalg.norm(place(world, sword) - (0, 0, 7)) < 2

    world.get(hero, eg.Ragdoll).deactivate()
    run(world, 0.5)
    world.set_parent(sword, None, keep_world=True)
    world.despawn(hero)
    run(world, 3)
    assert place(world, sword)[1] < 0.05
