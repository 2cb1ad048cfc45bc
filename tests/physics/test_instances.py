"""The root that `spawn` returns goes with its body, and takes a body that is given to it."""

from dataclasses import replace

import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import floor, prop
from tests.support import DT, MANNEQUIN, Gltf, close, load_once, place, run, same_rotation, transform, turn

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


@pytest.mark.parametrize("how", ["spawned", "attached", "jointed"])
def test_what_is_put_on_a_props_root_is_part_of_the_prop(world, how):
    floor()
    crate = world.spawn(eg.shapes.box(1, mass=5), position=(0, 0.6, 0))
    world.step(DT)
    if how == "attached":
        part = world.spawn(eg.shapes.box(0.4, mass=1), position=(5, 1, 0))
        world.attach(part, crate, grab=None, position=(0.5, 0, 0))
    else:
        joint = [eg.RigidBody(mass=1), eg.JointLimit("hinge")] * (how == "jointed")
        part = world.spawn(eg.shapes.box(0.4), *joint, parent=crate, position=(0.5, 0, 0))
    run(world, 2)
    close(place(world, crate), (0, 0.5, 0), 0.05)
    close(place(world, part), (0.5, 0.5, 0), 0.05)

    # The part's far side is what stops a ball, and it passes the blow on.
    ball = prop((2, 0.5, 0), eg.Collider("sphere", radius=0.1), 50)
    world.physics.set_velocity(ball, (-10, 0, 0))
    touched = []
    for _ in range(12):
        world.step(DT)
        touched += [{contact.a, contact.b} for contact in world.physics.contacts if contact.began]
    assert touched[0] == {ball, world.find(part, "box")}
    assert place(world, crate)[0] < -0.1


@pytest.mark.parametrize("given", [False, True])
def test_a_root_goes_along_when_its_props_node_is_moved(world, given):
    floor()
    parts = (eg.shapes.box(1), eg.RigidBody(mass=5)) if given else (eg.shapes.box(1, mass=5),)
    crate = world.spawn(*parts, position=(0, 0.5, 0))
    node = world.physics.raycast((0, 5, 0), (0, -1, 0), 9, mask="props").entity
    world.physics.teleport(node, (10, 0.5, 0))
    close([place(world, crate), place(world, node)], [(10, 0.5, 0)] * 2, 1e-3)
    if not given:
        transform(world, node).position += (0, 0, 5)
        world.step(DT)
        close([place(world, crate), place(world, node)], [(10, 0.5, 5)] * 2, 1e-3)


def test_a_joint_limit_given_to_spawn_hangs_the_prop(world):
    door = world.spawn(eg.shapes.box((1, 2, 0.1), mass=10), eg.JointLimit("hinge", axis=(0, 1, 0)))
    world.physics.apply_impulse(door, (0, 0, 1), (0.5, 0, 0))
    run(world, 0.5)
    close(place(world, door), 0, 1e-3)
    assert world.physics.angular_velocity(door)[1] < -0.1


@pytest.mark.parametrize("given", [eg.Collider("mesh"), eg.Collider("box"), eg.RigidBody(mass=3)])
def test_a_fitted_collider_follows_a_reload(space, tmp_path, given):
    def export(size):
        gltf = Gltf()
        cube = eg.shapes.box(size).asset.meshes[0].primitives[0]
        indices = gltf.accessor(cube.triangles.ravel(), "u2")
        gltf.add("nodes", {"mesh": gltf.mesh({"POSITION": gltf.accessor(cube.positions)}, indices=indices)})
        (tmp_path / "piece.glb").write_bytes(gltf.glb())
        return tmp_path / "piece.glb"

    piece = eg.load(export(1))
    space.spawn(piece, given)
    close(space.physics.raycast((0, 5, 0), (0, -1, 0), 9).distance, 4.5)
    export(3)
    space.reload(piece)
    close(space.physics.raycast((0, 5, 0), (0, -1, 0), 9).distance, 3.5)
