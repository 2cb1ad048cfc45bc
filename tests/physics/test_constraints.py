"""Constraints between any two bodies, against closed forms."""

import copy
import math
from itertools import pairwise

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.physics.physics_world import PhysicsWorld
from tests.physics.test_bodies import floor
from tests.support import DT, MANNEQUIN, close, load_once, place, rotation_matrix, run, transform, turn

pytestmark = pytest.mark.physics("rapier")

G = 9.81
BOB = eg.Collider("sphere", radius=0.1)
CUBE = eg.Collider("box", size=(1, 1, 1))


def body(position, collider=BOB, mass=2, **placed):
    rigid = eg.RigidBody(mass=mass, angular_damping=0)
    return esper.create_entity(eg.Transform(position, **placed), collider, rigid)


def join(constraint):
    esper.create_entity(constraint)
    return constraint


def trace(world, seconds, read):
    values = []
    for _ in range(round(seconds / DT)):
        world.step(DT)
        values.append(read())
    return np.array(values)


def period_of(values):
    """From the upward crossings of 0."""
    at = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    return np.diff(at + values[at] / (values[at] - values[at + 1])).mean() * DT


def is_asleep(world):
    return not world._registry[PhysicsWorld].needs_step


@pytest.mark.parametrize("kind", ["ball", "hinge", "rope", "distance"])
def test_a_pendulum_has_its_period(world, kind):
    start = 2 * np.array([math.sin(0.1), -math.cos(0.1), 0])
    bob = body(start)
    is_rigid = kind in ("ball", "hinge")
    join(getattr(eg.Constraint, kind)(bob, anchor=-start * is_rigid, other_anchor=(0, 0, 0)))
    swing = trace(world, 9, lambda: place(world, bob))
    length = 2 + is_rigid * 0.4 * 0.1**2 / 2
    assert period_of(swing[:, 0]) == pytest.approx(
        math.tau * math.sqrt(length / G) * (1 + 0.1**2 / 16), 0.003
    )
    assert abs(swing[-170:, 0]).max() > 0.95 * start[0]
    close(np.linalg.norm(swing, axis=1), 2, 1e-3)


def test_a_spring_sags_and_swings_by_hookes_law(world):
    damped, free = body((0, -1, 0)), body((5, -1, 0))
    spring = join(eg.Constraint.spring(damped, other_anchor=(0, 0, 0), stiffness=100, damping=20))
    join(eg.Constraint.spring(free, other_anchor=(5, 0, 0), stiffness=100))
    heights = trace(world, 4, lambda: place(world, free)[1])
    sag = 2 * G / 100
    assert -1 - place(world, damped)[1] == pytest.approx(sag, 0.01)
    assert period_of(heights + 1 + sag) == pytest.approx(math.tau * math.sqrt(2 / 100), 0.01)
    close(spring.force, (0, 2 * G, 0), 0.1)


@pytest.mark.parametrize(
    "limit",
    [
        eg.AxisLimit("y", -0.5, 0.5, stiffness=200, damping=40),
        eg.AxisLimit("yz", 0, 0.5, stiffness=200, damping=40),
        eg.AxisLimit("xyz", 0, 0.5, stiffness=200, damping=40),
    ],
)
def test_a_soft_limit_is_free_within_and_a_spring_beyond(world, limit):
    bob = body((0, 0, 0))
    join(eg.Constraint(bob, limits=[limit]))
    run(world, 0.25)
    assert place(world, bob)[1] == pytest.approx(-G / 2 * 0.25**2, 0.02)
    run(world, 3)
    assert -0.5 - place(world, bob)[1] == pytest.approx(2 * G / 200, 0.02)


@pytest.mark.parametrize("axes", ["rz", "ryz", "rxz", "rxyz"])
@pytest.mark.parametrize("stiffness", [None, 50])
def test_an_angular_limit_bears_a_torque(space, axes, stiffness):
    cube = body((0, 0, 0), CUBE)
    limit = eg.AxisLimit(axes, 0, 0.3, stiffness=stiffness, damping=8)
    joint = join(eg.Constraint(cube, limits=[eg.AxisLimit("xyz"), limit]))
    for _ in range(150):
        space.physics.apply_force(cube, (0, 5, 0), (1, 0, 0))
        space.step(DT)
    assert 2 * math.asin(transform(space, cube).rotation[2]) == pytest.approx(
        0.3 + 5 / (stiffness or math.inf), 0.01
    )
    close([*joint.force, *joint.torque], (0, -5, 0, 0, 0, -5), 0.1)


def test_a_least_distance_pushes_and_a_rod_does_too(world):
    strut, rod = body((0, 2, 0)), body((5, 1, 0))
    join(eg.Constraint.distance(strut, other_anchor=(0, 0, 0), min=1))
    pushing = join(eg.Constraint.distance(rod, other_anchor=(5, 0, 0)))
    run(world, 1)
    close([place(world, strut), place(world, rod)], [(0, 1, 0), (5, 1, 0)], 0.005)
    close(pushing.force, (0, 2 * G, 0), 0.2)


def test_a_motor_reaches_its_speed_and_can_be_changed_with_no_rebuild(space):
    wheel = body((0, 0, 0), CUBE, mass=6)  # 1 kg·m²
    motor = join(eg.Constraint.hinge(wheel, axis=(1, 0, 0), drives=[eg.Drive("rx", velocity=3, max_force=2)]))
    run(space, 1)
    close(space.physics.angular_velocity(wheel), (2, 0, 0), 0.02)
    close(motor.torque, (2, 0, 0), 0.02)
    version = space._registry[PhysicsWorld].version
    for speed in np.linspace(2, 1, 60):
        motor.drive(velocity=speed)
        space.step(DT)
        close(space.physics.angular_velocity(wheel), (speed, 0, 0), 0.02)
    assert space._registry[PhysicsWorld].version == version
    motor.drive(max_force=0, velocity=0)
    run(space, 1)
    close(space.physics.angular_velocity(wheel), (1, 0, 0), 0.02)


@pytest.mark.parametrize(("mode", "rate"), [("force", 0.5), ("acceleration", 2)])
def test_a_damped_drive_nears_its_speed_exponentially(space, mode, rate):
    cube = body((0, 0, 0), CUBE, mass=4)
    join(eg.Constraint.slider(cube, axis=(0, 0, 1))).drive(velocity=1, damping=2, mode=mode)
    run(space, 1)
    close(space.physics.velocity(cube), (0, 0, 1 - math.exp(-rate)), 0.005)


def test_a_drive_with_no_coefficient_above_zero_does_nothing(world):
    bob = body((0, 0, 0))
    join(eg.Constraint.slider(bob, axis=(0, 1, 0))).drive(position=0, stiffness=0)
    run(world, 1)
    assert place(world, bob)[1] == pytest.approx(-G / 2, 0.01)


def test_a_slow_motor_never_sleeps_and_a_new_target_wakes_a_servo(space):
    hand, lid = body((0, 0, 0)), body((3, 0, 0), CUBE)
    clock = join(eg.Constraint.hinge(hand))
    servo = join(eg.Constraint.hinge(lid))
    clock.drive(velocity=0.002)
    run(space, 3)
    assert clock.angle == pytest.approx(0.006, 0.05)
    clock.drive(velocity=0)
    run(space, 1)
    assert is_asleep(space)
    servo.drive(position=2.5)
    run(space, 1)
    assert servo.angle == pytest.approx(2.5, abs=1e-3)


def test_a_torsion_spring_holds_a_weight_on_a_lever(world):
    bob = body((1, 0, 0), mass=1)
    arm = join(eg.Constraint.hinge(bob, anchor=(-1, 0, 0)))
    arm.drive(position=0, stiffness=100, damping=10)
    run(world, 4)
    assert -100 * arm.angle == pytest.approx(G * math.cos(arm.angle), 0.02)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (2, 2, -2)])
def test_limits_are_along_the_bodys_own_axes_also_in_a_mirror(space, scale):
    door, drawer = (body((x, 0, 0), CUBE, scale=scale, rotation=turn((1, 2, 3), 50)) for x in (0, 9))
    hinge = join(eg.Constraint.hinge(door, axis=(0, 1, 0), min=-0.2, max=1))
    slider = join(eg.Constraint.slider(drawer, min=-0.1, max=0.7))
    start = np.array(transform(space, door).world_matrix)[:3, :3]
    hinge.drive(velocity=3, max_force=20)
    slider.drive(velocity=3, max_force=20)
    run(space, 1.5)
    close(
        np.array(transform(space, door).world_matrix)[:3, :3],
        start @ rotation_matrix(turn((0, 1, 0), math.degrees(1))),
        0.01,
    )
    close(place(space, drawer) - (9, 0, 0), 0.7 * start[:, 0] / abs(scale[0]), 0.005)
    close([hinge.angle, *slider.offset], [1, 0.7, 0, 0], 0.005)


@pytest.mark.parametrize("seed", range(12))
def test_the_load_of_a_held_body_is_its_weight(world, seed):
    """Whatever the frames, the rows that Rapier has altered must add up to statics."""
    random = np.random.default_rng(seed)
    box = body(
        random.normal(size=3), eg.Collider("box", size=(1, 0.5, 2)), mass=3, rotation=random.normal(size=4)
    )
    anchor = random.normal(size=3) * 0.6
    options = {"anchor": anchor, "break_force": 1e4 if seed % 2 else None}
    axis = random.normal(size=3)
    joint = join(
        [
            eg.Constraint.fixed(box, **options),
            eg.Constraint.hinge(box, axis=axis, min=-0.1, max=0.05, **options),
            eg.Constraint.slider(box, axis=axis, min=-0.1, max=0.2, **options),
            eg.Constraint.ball(box, axis=axis, swing=0.1, twist=0.05, **options),
            eg.Constraint.hinge(box, axis=axis, drives=[eg.Drive("rx", position=0.3)], **options),
            eg.Constraint.ball(box, **options),
        ][seed // 2]
    )
    esper.add_component(box, eg.RigidBody(mass=3, linear_damping=5, angular_damping=5))
    run(world, 12 if seed >= 10 else 4)
    arm = -rotation_matrix(transform(world, box).rotation) @ anchor
    close(joint.force, (0, 3 * G, 0), 0.5)
    close(joint.torque, np.cross(arm, (0, 3 * G, 0)), 0.5)


def chain(count, mass=1, **options):
    links = [body((0, -0.3 * (n + 0.5), 0), mass=mass) for n in range(count)]
    ends = zip(links, [None, *links], strict=False)
    return links, [join(eg.Constraint.ball(a, b, anchor=(0, 0.15, 0), **options)) for a, b in ends]


@pytest.mark.parametrize("break_force", [None, 1e4])
def test_each_link_of_a_chain_bears_all_below_it(world, break_force):
    links, joints = chain(12, break_force=break_force)
    run(world, 2)
    np.testing.assert_allclose([joint.force[1] for joint in joints], G * np.arange(12, 0, -1), 0.02)
    assert place(world, links[-1])[1] == pytest.approx(-3.45, abs=0.01)
    assert is_asleep(world)


def test_a_load_is_right_while_something_else_asks_for_substeps(world):
    shelf = body((0, 0, 0), eg.Collider("box", size=(3, 0.2, 3)), mass=50)
    bracket = join(eg.Constraint.fixed(shelf))
    links = [
        body((0.3 * n - 1.2, 0.2, 0), eg.Collider("box", size=(0.2, 0.2, 0.2)), mass=1) for n in range(9)
    ]
    for a, b in pairwise(links):
        join(eg.Constraint.rope(a, b, length=1))
    run(world, 0.4)
    assert bracket.force[1] == pytest.approx(59 * G, 0.02)
    for link in links:
        world.physics.set_velocity(link, (0, 8, 0))
    run(world, 0.3)
    assert bracket.force[1] == pytest.approx(50 * G, 0.02)


@pytest.mark.parametrize(("strength", "breaks"), [(0.9, True), (1.1, False)])
@pytest.mark.parametrize("kind", ["break_force", "break_torque"])
def test_a_constraint_breaks_above_its_strength_and_says_so_once(world, kind, strength, breaks):
    bob = body((1, 0, 0))
    joint = eg.Constraint.fixed(bob, anchor=(-1, 0, 0), **{kind: strength * 2 * G})
    holder = esper.create_entity(joint)
    events = []
    for _ in range(30):
        world.step(DT)
        events += world.physics.breaks
    assert [(event.entity, event.constraint) for event in events] == [(holder, joint)] * breaks
    assert (joint.broken, joint.active, place(world, bob)[1] < -1) == (breaks, not breaks, breaks)
    for event in events:
        close([event.force, event.torque], 2 * G, 0.2)


@pytest.mark.parametrize("slack", np.linspace(0.5, 0.54, 9))
@pytest.mark.parametrize(("strength", "breaks"), [(200, True), (900, False)])
def test_a_jerk_breaks_a_rope_in_whichever_substep_it_falls(world, slack, strength, breaks):
    """2 kg that are stopped from 3.2 m/s within one step take 770 N, or within two, at least half of it."""
    rope = join(
        eg.Constraint.rope(body((0, 0, 0)), other_anchor=(0, 0, 0), length=slack, break_force=strength)
    )
    run(world, 0.5)
    assert rope.broken == breaks


def test_a_loop_of_four_bars_keeps_its_shape(world):
    bar = eg.Collider("box", size=(0.1, 1, 0.1))
    left, right = body((0, -0.5, 0), bar), body((2, -0.5, 0), bar)
    seat = body((1, -1, 0), eg.Collider("box", size=(2, 0.1, 0.1)))
    for side in (left, right):
        join(eg.Constraint.hinge(side, anchor=(0, 0.5, 0)))
        join(eg.Constraint.hinge(side, seat, anchor=(0, -0.5, 0)))
    world.physics.apply_impulse(seat, (8, 0, 0))
    path = trace(world, 3, lambda: [*place(world, seat), *transform(world, seat).rotation])
    assert path[:, 0].max() > 1.5
    close(np.linalg.norm(path[:, :3] - (1, 0, 0), axis=1), 1, 0.003)
    close(path[:, 3:6], 0, 0.003)


@pytest.mark.parametrize("walking", [8, pytest.param(50, marks=pytest.mark.soak)])
def test_a_bridge_of_thirty_planks_holds_a_character_that_walks_and_then_stands(world, walking):
    plank = eg.shapes.box((0.38, 0.06, 1.2), mass=6)
    planks = [world.spawn(plank, position=(0.4 * n + 0.2, 0, 0)) for n in range(30)]
    ends = zip(planks, [None, *planks], strict=False)
    joints = [join(eg.Constraint.hinge(a, b, anchor=(-0.2, 0, 0))) for a, b in ends]
    joints.append(join(eg.Constraint.hinge(planks[-1], anchor=(0.2, 0, 0))))
    hero = esper.create_entity(eg.Transform((1, 0.1, 0)), walker := eg.CharacterController(mass=80))
    heights = []
    for frame in range(60 * (walking + 10)):
        x, y, _ = place(world, hero)
        speed = math.copysign(1.5, walker.walk[0] if 1.5 < x < 10.5 else 6 - x)
        walker.walk = (speed if frame < 60 * walking else 0, 0, 0)
        world.step(DT)
        heights.append(y)
    assert -0.45 < min(heights) < -0.03
    assert walker.ground
    assert max(np.linalg.norm(joint.offset) for joint in joints) < 0.002
    borne = trace(world, 1, lambda: joints[0].force[1] + joints[-1].force[1]).mean()
    assert borne == pytest.approx((180 + 80) * G, 0.03)


@pytest.mark.parametrize("gone", ["body", "other", "holder", "component"])
def test_a_constraint_ends_with_either_body_or_with_itself(world, gone):
    top, bob = body((0, 0, 0)), body((0, -1, 0))
    join(eg.Constraint.ball(top))
    rope = eg.Constraint.rope(bob, top)
    holder = esper.create_entity(rope)
    run(world, 1.5)
    assert rope.active
    assert is_asleep(world)
    if gone == "component":
        esper.remove_component(holder, eg.Constraint)
    else:
        world.despawn({"body": bob, "other": top, "holder": holder}[gone])
    body((7, 0, 0))  # It takes the freed row.
    run(world, 1)
    assert (rope.active, rope.broken, world.physics.breaks) == (False, False, [])
    close(rope.force, 0)
    assert gone == "body" or place(world, bob)[1] < -5


def test_constraints_that_come_and_go_leave_nothing_behind(world):
    post = esper.create_entity(CUBE)
    physics = world._registry[PhysicsWorld]
    sizes = []
    for _ in range(20):
        bob = world.spawn(eg.shapes.sphere(mass=1), eg.Constraint.ball(other=post), position=(0.7, 0, 0))
        run(world, 2 * DT)
        world.despawn(bob)
        world.step(DT)
        sizes.append(
            (physics.table.pool.end, physics.constraints.pool.end, len(physics.start()._world.impulse_joints))
        )
    assert sizes[-1] == sizes[0]
    assert not physics.connections


@pytest.mark.parametrize("collide", [False, True])
@pytest.mark.parametrize("motion", ["static", "kinematic", "dynamic"])
def test_joined_bodies_pass_through_each_other_unless_told(world, motion, collide):
    base = world.spawn(eg.shapes.box(1), eg.RigidBody(motion))
    join(eg.Constraint.fixed(base))
    cube = body((0, 1.2, 0), CUBE)
    join(eg.Constraint.slider(cube, base, axis=(0, 1, 0), min=-1.1, collide=collide))
    run(world, 1.5)
    assert place(world, cube)[1] == pytest.approx(1 if collide else 0.1, abs=0.02)


def test_an_end_with_no_body_follows_its_entity(world):
    hook = esper.create_entity(eg.Transform((0, 2, 0)))
    bob = esper.create_entity(eg.Transform((0, 1, 0)), BOB, eg.RigidBody(mass=2, linear_damping=3))
    join(eg.Constraint.rope(bob, hook))
    run(world, 1.5)
    for _ in range(120):
        transform(world, hook).position += (0, DT, 0)
        world.step(DT)
    close(place(world, bob), (0, 3, 0), 0.01)
    close(world.physics.velocity(bob), (0, 1 / (1 + 3 / 120), 0), 0.005)  # It is read after a step's damping.


def test_a_constraint_outlasts_a_rebuild_of_its_bodies(world):
    bob = body((0, -1, 0))
    joint = join(eg.Constraint.ball(bob, anchor=(0, 1, 0)))
    run(world, 0.2)
    esper.add_component(bob, eg.RigidBody("kinematic"))
    assert not joint.active
    esper.add_component(bob, eg.RigidBody(mass=5, center_of_mass=(0, -0.3, 0)))
    run(world, 1)
    close(place(world, bob), (0, -1, 0), 1e-3)
    close(joint.force, (0, 5 * G, 0), 0.1)


def test_a_character_can_be_hung_by_its_hand(world):
    root = world.spawn(load_once(MANNEQUIN), position=(0, 3, 0))
    hand = world.find(root, "hand_r")
    start = place(world, hand)
    grip = join(eg.Constraint.ball(hand))
    assert not grip.active
    world.get(root, eg.Ragdoll).activate()
    run(world, 6)
    mass = world._registry[PhysicsWorld].table.data["mass"].sum()
    close(place(world, hand), start, 0.03)
    assert trace(world, 2, lambda: grip.force[1]).mean() == pytest.approx(mass * G, 0.05)


def test_one_constraint_serves_many_spawns(world):
    floor()
    hinge = eg.Constraint.hinge(anchor=(0, 1, 0))
    signs = [world.spawn(eg.shapes.box(0.5, mass=1), hinge, position=(x, 3, 0)) for x in (0, 2)]
    run(world, 1)
    close([place(world, sign) for sign in signs], [(0, 3, 0), (2, 3, 0)], 1e-3)
    assert all(world.get(sign, eg.Constraint).active for sign in signs)
    assert not copy.deepcopy(hinge).active


def test_an_end_that_does_not_exist_is_refused_once(world):
    holder = esper.create_entity(eg.Constraint.ball(body((0, 0, 0)), 999))
    with pytest.raises(KeyError, match="999 does not exist"):
        world.step(DT)
    world.step(DT)
    assert not esper.has_component(holder, eg.Constraint)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: eg.Constraint.ball(3, 3), "to itself"),
        (lambda: eg.Constraint.hinge(min=1, max=0), "must not be above"),
        (lambda: eg.Constraint.hinge(axis=(0, 0, 0)), "direction"),
        (lambda: eg.Constraint.rope(1), "other_anchor"),
        (lambda: eg.Constraint.rope(1, 2, length=-1), "must not be above"),
        (lambda: eg.Constraint.fixed(break_force=0), "above 0"),
        (lambda: eg.Constraint.ball().drive(velocity=1), "rx, ry, rz"),
        (lambda: eg.Constraint(drives=[eg.Drive("x"), eg.Drive("x")]), "one Drive"),
        (lambda: eg.AxisLimit("xrx"), "axes"),
        (lambda: eg.AxisLimit("x", math.nan, 1), "finite"),
        (lambda: eg.Drive("w"), "cannot be 'w'"),
    ],
)
def test_nonsense_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.physics("bullet")
def test_pybullet_names_rapier_and_stops_the_bodies():
    with eg.World(physics="bullet") as world:
        links, _ = chain(3)
        loose = body((5, 0, 0))
        with pytest.raises(NotImplementedError, match="Rapier"):
            world.step(DT)
        run(world, 1)
        close(place(world, links[2]), (0, -0.75, 0))
        assert place(world, loose)[1] < -4


@pytest.mark.parametrize("speed", [5, 12, 20])
def test_what_breaks_a_weak_constraint_carries_on_with_its_momentum(space, speed):
    plank = body((0, 0, 0), eg.Collider("box", size=(1, 1, 0.05)), mass=3)
    fixed = join(eg.Constraint.fixed(plank, break_force=100))
    ball = body((0, 0, 1), mass=20)
    space.physics.set_velocity(ball, (0, 0, -speed))
    run(space, 0.3)
    assert fixed.broken
    assert space.physics.velocity(ball)[2] == pytest.approx(-speed * 20 / 23, 0.05)


def test_a_blast_throws_what_it_breaks_off(space):
    join(eg.Constraint.fixed(crate := body((0, 0, 0)), break_force=120))
    space.physics.apply_impulse(crate, (21, 0, 0))
    run(space, 0.1)
    close(space.physics.velocity(crate), ((21 - 120 / 120) / 2, 0, 0), 0.2)


@pytest.mark.parametrize(("most", "top_speed"), [(50, 0), (500, 0), (None, 0.8)])
def test_a_servo_arrives_without_overshooting_or_speeding(world, most, top_speed):
    door = body((0.5, 0, 0), eg.Collider("box", size=(1, 2, 0.1)), mass=20)
    hinge = join(eg.Constraint.hinge(door, anchor=(-0.5, 0, 0), axis=(0, 1, 0)))
    hinge.drive(position=1, velocity=top_speed, max_force=most)
    angles = trace(world, 1.6, lambda: hinge.angle)
    close([angles.max(), angles[-1]], 1, 0.01)
    assert not top_speed or np.diff(angles).max() / DT == pytest.approx(top_speed, 0.02)


def test_a_weak_lift_brakes_in_time_on_its_way_down(world):
    slider = join(eg.Constraint.slider(body((0, 0, 0), mass=5), axis=(0, 1, 0)))
    slider.drive(position=-2, max_force=200)
    heights = trace(world, 1.5, lambda: slider.offset[0])
    close([heights.min(), heights[-1]], -2, 0.01)


def test_a_locked_axis_cannot_be_driven():
    with pytest.raises(ValueError, match=r"ry is locked.* rx"):
        eg.Constraint.hinge(axis=(0, 1, 0)).drive("ry", velocity=1)


def test_an_angle_is_read_within_its_range(space):
    hinge = join(eg.Constraint.hinge(body((0, 0, 0)), min=0, max=4))
    hinge.drive(velocity=6, max_force=1)
    run(space, 1)
    assert hinge.angle == pytest.approx(4, abs=0.02)


def test_one_that_outlives_its_world_is_inactive_in_the_next():
    with eg.World() as first:
        rope = join(eg.Constraint.rope(first.spawn(eg.shapes.box(mass=1)), other_anchor=(0, 1, 0)))
        first.step(DT)
    with eg.World() as second:
        second.step(DT)
        assert not rope.active
