"""Mechanics that an engine gets wrong if it is called in the obvious way."""

import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import prop
from tests.support import close, turn

pytestmark = pytest.mark.physics

STEP = 1 / 120


@pytest.fixture
def space():
    with eg.World(gravity=(0, 0, 0)) as world:
        yield world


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
