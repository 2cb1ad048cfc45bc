"""Ragdolls that are pinned to their animation."""

import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import floor
from tests.support import DT, MANNEQUIN, close, load_once, place, run, transform

pytestmark = pytest.mark.physics


def walker(world, x=0):
    root = world.spawn(load_once(MANNEQUIN), eg.CharacterController(), position=(x, 0, 0))
    world.get(root, eg.AnimationPlayer).play("Walk")
    world.get(root, eg.CharacterController).walk = (0, 0, 1.4)
    return root


def chest(world, root):
    return place(world, world.find(root, "chest")) - place(world, root)


@pytest.fixture
def pair(world):
    """A pinned walker, and one that is only animated."""
    floor()
    pinned, twin = walker(world), walker(world, 5)
    run(world, 0.2)
    world.get(pinned, eg.Ragdoll).pin()
    run(world, 0.5)
    return pinned, twin


def test_a_shove_sways_it_and_it_recovers(world, pair):
    pinned, twin = pair
    world.physics.apply_impulse(world.find(pinned, "chest"), (120, 0, 0))
    sways = []
    for _ in range(90):
        world.step(DT)
        sways.append(np.linalg.norm(chest(world, pinned) - chest(world, twin)))
    assert max(sways) > 0.08
    assert sways[-1] < 0.03
    ragdoll = world.get(pinned, eg.Ragdoll)
    assert (ragdoll.pinned, ragdoll.active) == (True, False)
    close(place(world, pinned) - place(world, twin), (-5, 0, 0), 1e-3)


@pytest.mark.parametrize(("limit", "impulse"), [(None, 400), (50, 120)])
def test_a_hard_blow_fells_it(world, pair, limit, impulse):
    ragdoll = world.get(pair[0], eg.Ragdoll)
    ragdoll.pin(break_impulse=limit)
    world.physics.apply_impulse(world.find(pair[0], "chest"), (-impulse, 0, 0))
    run(world, 2)
    assert (ragdoll.pinned, ragdoll.active, ragdoll.strength) == (False, True, 0)
    assert ragdoll.position[1] < 0.4


def test_it_keeps_its_balance_through_a_teleport_and_can_be_let_go(world, pair):
    pinned, twin = pair
    ragdoll = world.get(pinned, eg.Ragdoll)
    transform(world, pinned).position += (-20, 0, 0)
    run(world, 0.3)
    assert ragdoll.pinned
    close(chest(world, pinned), chest(world, twin), 0.04)
    ragdoll.deactivate()
    run(world, 0.1)
    assert not ragdoll.pinned
    close(chest(world, pinned), chest(world, twin), 1e-4)


@pytest.mark.parametrize(("mass", "falls"), [(1, False), (80, True)])
def test_a_prop_strikes_its_bones_and_does_not_slide_its_controller(world, pair, mass, falls):
    pinned, _ = pair
    world.get(pinned, eg.CharacterController).walk = (0, 0, 0)
    run(world, 0.3)
    start = place(world, pinned)
    ball = world.spawn(eg.shapes.sphere(0.2, mass=mass), position=np.add(start, (0, 1.3, 1)))
    world.physics.set_velocity(ball, (0, 0, -8))
    run(world, 1)
    assert world.get(pinned, eg.Ragdoll).active == falls
    assert falls or np.linalg.norm(place(world, pinned) - start) < 0.05
