"""Mechanics that an engine gets wrong if it is called in the obvious way."""

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import BALL, CUBE, prop
from tests.physics.test_colliders import CORNER
from tests.support import DT, close, place, run, transform, turn

pytestmark = pytest.mark.physics

STEP = 1 / 120


@pytest.mark.parametrize("respawned", [False, True])
def test_a_plank_that_was_just_stood_up_spins_by_its_new_inertia(space, respawned):
    plank, upright = eg.Collider("box", size=(2, 0.2, 0.2)), turn((0, 0, 1), 90)
    entity = prop((0, 0, 0), plank, mass=3)
    space.step(STEP)
    if respawned:
        space.despawn(entity)
        entity = prop((0, 0, 0), plank, mass=3, rotation=upright)
    else:
        space.physics.teleport(entity, (0, 0, 0), upright)
    for _ in range(2):
        space.physics.apply_impulse(entity, (0, 0, 0.5), (0, 1, 0))
    space.step(STEP)
    close(space.physics.angular_velocity(entity), (12 / (3 * (2**2 + 0.2**2)), 0, 0), 2e-3)
    close(space.physics.velocity(entity), (0, 0, 1 / 3))


def test_a_new_capsule_spins_by_its_own_inertia(space):
    round_one = prop((0, 0, 0), eg.Collider("capsule", radius=0.5, height=0, center=(0, 0, 0)), mass=10)
    space.physics.apply_impulse(round_one, (0, 0, 1), (0, 0.5, 0))
    space.step(STEP)
    close(space.physics.angular_velocity(round_one), (0.5 / (0.4 * 10 * 0.5**2), 0, 0), 2e-3)


@pytest.mark.parametrize("motion", ["static", "kinematic", "dynamic"])
@pytest.mark.parametrize(
    ("part", "extents"),
    [
        (eg.Collider("box", size=(1, 2, 3)), (0.5, 1, 1.5)),
        (eg.Collider("capsule", radius=0.5, height=2, center=(0, 0, 0), axis=(0, 0, 1)), (0.5, 0.5, 1.5)),
        (eg.Collider("convex", mesh=CORNER, center=(-0.25,) * 3), (0.25,) * 3),
        (eg.Collider("mesh", mesh=CORNER, center=(-0.25,) * 3), (0.25,) * 3),
    ],
)
def test_a_compound_of_one_part_is_that_part(space, part, extents, motion):
    esper.create_entity(eg.Transform((0, 9, 9)), part, eg.RigidBody(motion))
    esper.create_entity(eg.Transform(), eg.Collider("compound", parts=[part]), eg.RigidBody(motion))
    for centre in (0, 0, 0), (0, 9, 9):
        found = [5 - space.physics.raycast(centre + 5 * axis, -axis, 9).distance for axis in np.eye(3)]
        close(found, extents, 5e-3)


def test_a_crate_keeps_its_place_on_a_turntable(world):
    top = eg.Collider("box", size=(8, 1, 8), center=(0, -0.5, 0))
    table, crate = (
        esper.create_entity(eg.Transform(), top, eg.RigidBody("kinematic")),
        prop((2, 0.5, 0), CUBE),
    )
    for frame in range(120):  # It needs 0.5 m/s² to stay, and friction can give 7.8.
        transform(world, table).rotation = turn((0, 1, 0), frame / 2)
        world.step(DT)
    close(np.hypot(*place(world, crate)[::2]), 2, 0.03)


def test_balls_that_go_on_together_meet_once(space):
    first, _ = prop((-1, 0, 0), BALL, mass=1), prop((0.52, 0, 0), BALL, mass=3)
    space.physics.set_velocity(first, (4, 0, 0))
    heard = list(space.physics.contacts)
    for _ in range(30):
        space.step(DT)
        heard += space.physics.contacts
    assert [contact.impulse for contact in heard if contact.began] == [pytest.approx(3, rel=0.1)]


@pytest.mark.parametrize("compound", [False, True])
def test_scenery_that_comes_back_is_the_same_body_in_its_new_place(world, compound):
    slab = eg.Collider("box", size=(2, 1, 2), center=(0, -0.5, 0))
    slab = eg.Collider("compound", parts=[slab, slab]) if compound else slab
    old = esper.create_entity(eg.Transform(), slab)
    world.step(DT)
    world.despawn(old)
    falling = prop((0, 0.5, 0), BALL)
    world.step(DT)
    assert world.physics.raycast((0.9, 1, 0), (0, -1, 0), 5) is None

    new, held = esper.create_entity(eg.Transform((30, 0, 0)), slab), prop((30, 0.5, 0), BALL)
    assert world.physics.raycast((30.9, 1, 0), (0, -1, 0), 5).entity == new
    for _ in range(20):
        world.step(DT)
        close(place(world, held), (30, 0.5, 0), 3e-4)
    assert place(world, falling)[1] < 0


@pytest.mark.parametrize("restitution", [0.7, 0.9])
@pytest.mark.parametrize("compound", [False, True])
def test_a_bouncy_ball_comes_to_rest_on_a_platform(world, compound, restitution):
    top = eg.Collider("box", size=(8, 1, 8), center=(0, -0.5, 0))
    esper.create_entity(eg.Transform(), top, eg.RigidBody("kinematic"))
    shape = {"parts": [BALL, eg.Collider("sphere", radius=0.1)]} if compound else {"radius": 0.5}
    ball = prop(
        (0, 0.55, 0), eg.Collider("compound" if compound else "sphere", restitution=restitution, **shape)
    )
    # All the hops together last (1 + e) / (1 - e) times as long as the first fall.
    run(world, np.sqrt(2 * 0.05 / 9.81) * (1 + restitution) / (1 - restitution) + 0.2, 1 / 15)
    for _ in range(10):
        world.step(DT)
        close(world.physics.velocity(ball), 0, 0.02)


@pytest.mark.parametrize("motion", ["static", "kinematic"])
@pytest.mark.parametrize(("collider", "mirror"), [(CUBE, 1), (BALL, 1), (BALL, -1)])
def test_nothing_catches_on_the_seams_of_a_flat_mesh(world, collider, motion, mirror):
    strip = eg.Primitive(
        {"POSITION": [(x, 0, z) for x in range(-1, 12) for z in (-1, 1)]}, mode="triangle_strip"
    )
    ground = eg.Collider("mesh", mesh=eg.MeshData([strip]), friction=0)
    esper.create_entity(eg.Transform(scale=(1, 1, mirror)), ground, eg.RigidBody(motion))
    puck = prop((0.2, 0.5, 0.1), collider, rotation=turn((0, 1, 0), 10))
    run(world, 0.1)
    world.physics.set_velocity(puck, (9, 0, 0))
    for _ in range(60):
        world.step(DT)
        close(place(world, puck)[1], 0.5, 5e-3)
    close(world.physics.velocity(puck), (9, 0, 0), 0.1)
