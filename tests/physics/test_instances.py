"""The root that `spawn` returns goes with its body, and takes a body that is given to it."""

from dataclasses import replace

import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import floor, prop
from tests.support import DT, MANNEQUIN, close, load_once, place, run, same_rotation, transform, turn

pytestmark = pytest.mark.physics


def test_a_props_root_goes_with_it(world):
    floor()
    ball = world.spawn(eg.shapes.sphere(0.2, mass=1), eg.Tags("pickup"), position=(0, 5, 0))
    world.physics.set_velocity(ball, (5, 0, 0))
    run(world, 3)
    assert place(world, ball)[0] > 10
    assert world.tagged("pickup", near=place(world, world.find(ball, "sphere")), within=0.01) == [ball]


def test_a_fallen_characters_root_stays_on_the_ground_below_it(world):
    floor()
    root = world.spawn(load_once(MANNEQUIN))
    ragdoll = world.get(root, eg.Ragdoll)
    ragdoll.activate()
    world.physics.set_velocity(root, (6, 3, 0))
    run(world, 3)
    assert ragdoll.position[0] > 4
    close(place(world, root), np.multiply(ragdoll.position, (1, 0, 1)), 0.2)
    close(place(world, root)[1], 0, 0.01)
    same_rotation(transform(world, root).rotation, (0, 0, 0, 1))


@pytest.mark.parametrize("solid", [True, False])
def test_a_rigid_body_given_to_spawn_makes_the_prop_fall(world, solid):
    floor()
    crate = world.spawn(eg.shapes.box(1, solid=solid), eg.RigidBody(mass=1), position=(0, 3, 0))
    run(world, 2)
    close([place(world, crate)[1], place(world, world.find(crate, "box"))[1]], 0.5, 0.02)


@pytest.mark.parametrize("shape", ["mesh", "convex", "box"])
def test_a_collider_given_to_spawn_fits_the_meshes_below(world, shape):
    world.spawn(eg.shapes.box(2, solid=False), eg.Collider(shape))
    close(world.physics.raycast((0, 5, 0), (0, -1, 0), 9).distance, 4, 0.01)


@pytest.mark.parametrize("heading", [0, 75, 150])
def test_running_over_a_fallen_body_only_nudges_it(world, heading):
    floor()
    mannequin = load_once(MANNEQUIN)
    ragdoll = world.get(world.spawn(mannequin, rotation=turn((0, 1, 0), heading)), eg.Ragdoll)
    ragdoll.activate()
    run(world, 4)
    x, _, z = before = np.array(ragdoll.position)
    runner = world.spawn(mannequin, eg.CharacterController(walk=(0, 0, 3)), position=(x, 0, z - 2))
    world.get(runner, eg.AnimationPlayer).play("Run", root_motion=False)
    run(world, 3)
    assert place(world, runner)[2] > z + 6
    assert np.linalg.norm(ragdoll.position - before) < 0.5


def test_full_strength_holds_a_small_collider_at_the_end_of_a_long_bone(world):
    asset = load_once(MANNEQUIN).asset
    tags = {
        "collider": eg.Collider("sphere", radius=0.02, center=(0, 0, 0.3)),
        "joint_limit": eg.JointLimit("ball_socket", swing=1.0, twist=0.1),
    }
    nodes = [replace(node, **tags) if node.name == "forearm_l" else node for node in asset.nodes]
    root = world.spawn(eg.Prefab(replace(asset, nodes=nodes)))
    forearm = world.find(root, "forearm_l")
    world.get(root, eg.AnimationPlayer).play("Idle", speed=0)
    world.step(DT)
    posed = transform(world, forearm).rotation
    world.get(root, eg.Ragdoll).loosen(forearm, strength=1)
    run(world, 2)
    same_rotation(transform(world, forearm).rotation, posed, np.radians(5))


def test_names_of_collision_groups_are_freed(world):
    kept = prop((5, 0, 0), eg.Collider("sphere", radius=1, groups="kept"))
    for level in range(40):
        ball = prop((0, 0, 0), eg.Collider("sphere", radius=0.1, groups=f"level_{level}"))
        assert world.physics.raycast((0, 5, 0), (0, -1, 0), 9, mask=f"level_{level}").entity == ball
        assert world.physics.raycast((0, 5, 0), (0, -1, 0), 9, mask=f"level_{level - 1}") is None
        assert world.physics.raycast((5, 5, 0), (0, -1, 0), 9, mask="kept").entity == kept
        world.despawn(ball)
        world.step(0)


def test_a_vast_floor_kicks_no_ragdoll(world):
    """In float32 its corners are too inexact to be seen from a limb."""
    world.spawn(eg.shapes.plane(4000))
    roots = world.spawn_many(load_once(MANNEQUIN), [(3 * n, 0, 0) for n in range(12)])
    for n, root in enumerate(roots):
        world.get(root, eg.AnimationPlayer).play("Walk", start=n / 12)
    run(world, 0.1)
    for root in roots:
        world.get(root, eg.Ragdoll).activate()
    for _ in range(90):
        world.step(DT)
        # Nothing falls from more than a metre, which gives 4.4 m/s.
        assert max(np.linalg.norm(world.physics.velocity(root)) for root in roots) < 4.5
