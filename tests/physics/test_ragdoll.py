import math
from dataclasses import replace

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.physics.test_bodies import bodies_in_engine, floor, prop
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


class Walker:
    def __init__(self, world, prefab=None, seconds=0.4, **placed):
        self.world, self.prefab = world, prefab or load_once(MANNEQUIN)
        self.root = world.spawn(self.prefab, **placed)
        self.ragdoll = world.get(self.root, eg.Ragdoll)
        self.joints = world.get(self["Body"], eg.Skin).joints
        world.get(self.root, eg.AnimationPlayer).play("Walk")
        run(world, seconds)

    def __getitem__(self, name):
        return self.world.find(self.root, name)

    def skin(self):
        return np.concatenate([self.world.vertices(self["Body"], index) for index in range(2)])

    def places(self):
        return self.world.transforms.read(self.joints, "world_position")

    def bone_lengths(self):
        """Below the hips, which are free to leave the root."""
        return [
            np.linalg.norm(place(self.world, j) - place(self.world, transform(self.world, j).parent))
            for j in self.joints[2:]
        ]

    def worst_excess(self):
        """Degrees beyond any limit, from the bones' transforms and the file's rest pose alone."""
        excess = []
        for node in (node for node in self.prefab.asset.nodes if node.joint_limit):
            limit = node.joint_limit
            m = rotation_matrix(node.rotation).T @ rotation_matrix(
                transform(self.world, self[node.name]).rotation
            )
            if limit.type == "hinge":  # The mannequin's are all about X.
                angle = math.atan2(m[2, 1], m[1, 1])
                excess += [limit.min - angle, angle - limit.max, math.acos(min(m[0, 0], 1))]
            else:
                twist = math.atan2(m[0, 2] - m[2, 0], m[0, 0] + m[2, 2])
                excess += [math.acos(min(m[1, 1], 1)) - limit.swing, abs(twist) - limit.twist]
        return math.degrees(max(excess))


def in_centimetres():
    """That file's hands have no colliders, so they are given the bundled mannequin's."""
    asset = load_once(shared("authored/mannequin_cm.glb")).asset
    limit = next(node.joint_limit for node in load_once(MANNEQUIN).asset.nodes if node.name == "hand_l")
    tags = {"collider": eg.Collider("capsule", radius=3.3, height=11), "joint_limit": limit}
    nodes = [replace(node, **tags) if node.name.startswith("hand") else node for node in asset.nodes]
    return eg.Prefab(replace(asset, nodes=nodes))


@pytest.mark.parametrize("seconds", [0.3, 0.55, 0.9])
@pytest.mark.parametrize("unit", ["m", "cm"])
def test_it_goes_limp_mid_walk_and_rests_on_the_floor_in_one_piece_at_its_own_size(world, unit, seconds):
    floor()
    walker = Walker(world, in_centimetres() if unit == "cm" else None, seconds)
    standing, lengths = walker.skin(), walker.bone_lengths()
    assert standing[:, 1].max() == pytest.approx(1.78, abs=0.05)
    walker.ragdoll.activate()
    run(world, 6)
    resting = walker.skin()
    run(world, 1)
    assert abs(walker.skin() - resting).max() < 0.02
    assert -0.02 < resting[:, 1].min() < 0.02
    assert resting[:, 1].max() < 0.8
    assert 0.9 < np.linalg.norm(np.ptp(resting, axis=0)) < 2.4
    close(walker.bone_lengths(), lengths, 1e-4)
    assert walker.worst_excess() < 2
    hit = world.physics.raycast(np.add(place(world, walker["head"]), (0, 3, 0)), (0, -1, 0), 5)
    assert hit.entity in walker.ragdoll.bones


@pytest.mark.parametrize("scale", [0.25, 4, (-1, 1, 1)])
def test_scaled_and_mirrored_ragdolls_keep_their_limits(world, scale):
    floor()
    walker, size = Walker(world, scale=scale, rotation=turn((0, 1, 0), 70)), abs(np.max(scale))
    walker.ragdoll.activate()
    run(world, 7)
    heights = walker.skin()[:, 1] / size
    assert -0.03 < heights.min() < heights.max() < 0.8
    assert walker.worst_excess() < 3


def test_tagged_bones_follow_the_animation_and_push_props(world):
    floor()
    walker = Walker(world, seconds=0)
    assert len(walker.ragdoll.bones) == 15
    for _ in range(4):
        run(world, 0.2)
        middle = transform(world, walker["shin_l"]).world_matrix @ (0, 0.22, 0, 1)
        hit = world.physics.raycast(np.add(middle[:3], (2, 0, 0)), (-1, 0, 0), 5)
        assert (hit.entity, hit.distance) == (walker["shin_l"], pytest.approx(1.95, abs=3e-3))
    crate = prop((0, 0.5, 1.5))
    for _ in range(120):
        transform(world, walker.root).position += (0, 0, DT)
        world.step(DT)
    assert place(world, crate)[2] > 2.3


def test_the_hand_off_keeps_the_pose_and_the_motion():
    with eg.World(gravity=(0, 0, 0)) as world:
        walker = Walker(world)
        for _ in range(3):
            before = walker.places()
            transform(world, walker.root).position += (0, 0, 2 * DT)
            world.step(DT)
        last, skin = walker.places(), walker.skin()
        walker.ragdoll.activate()
        world.step(0)
        close(walker.skin(), skin, 1e-4)
        world.step(DT)
        close((walker.places() - last)[1:] / DT, (last - before)[1:] / DT, 0.35)


def test_a_cut_between_clips_is_not_mistaken_for_speed(world):
    floor()
    walker = Walker(world)
    world.get(walker.root, eg.AnimationPlayer).play("Run", start=0.5)  # The root bone jumps 1.5 m.
    world.step(DT)
    start = place(world, walker["hips"])
    walker.ragdoll.activate()
    run(world, 2)
    assert np.linalg.norm(place(world, walker["hips"]) - start) < 1.5


def test_a_pose_outside_the_limits_does_not_explode():
    with eg.World(gravity=(0, 0, 0)) as world:
        root = world.spawn(load_once(MANNEQUIN))
        transform(world, world.find(root, "shin_l")).rotation = turn((1, 0, 0), 40)
        world.get(root, eg.Ragdoll).activate()
        run(world, 1)
        close(place(world, world.find(root, "head")), (0, 1.64, 0), 0.01)


def test_physics_is_the_only_writer_and_untagged_bones_keep_their_pose(world):
    floor()
    walker = Walker(world)
    world.get(walker.root, eg.AnimationPlayer).play("Idle", start=0.3)
    world.step(DT)
    spine = transform(world, walker["spine"]).rotation
    walker.ragdoll.activate()
    run(world, 4)
    close(transform(world, walker["spine"]).rotation, spine, 0)
    resting = walker.places()
    walker.ragdoll.activate()
    transform(world, walker.root).position += (5, 0, 0)
    transform(world, walker["shin_l"]).position = (0, 3, 0)
    world.step(DT)
    close(walker.places()[1:], resting[1:], 2e-3)


def test_an_impulse_on_the_root_moves_the_whole_body():
    with eg.World(gravity=(0, 0, 0)) as world:
        root = world.spawn(load_once(shared("authored/mannequin_tutorial.glb")))
        ragdoll = world.get(root, eg.Ragdoll)
        before = world.transforms.read(ragdoll.bones, "world_position")
        ragdoll.activate()
        world.physics.apply_impulse(root, (74, 0, 0))  # The file's masses add up to 74 kg.
        run(world, 1)
        close(world.transforms.read(ragdoll.bones, "world_position") - before, [(1, 0, 0)] * 13, 0.02)


def test_it_tumbles_down_the_stairs_the_same_way_twice():
    def fall():
        with eg.World() as world:
            world.spawn(load_once(PLAYGROUND))
            walker = Walker(world, position=(-4, 1.08, -2.9))
            walker.ragdoll.activate()
            world.physics.apply_impulse(walker["chest"], (0, 0, 200))
            run(world, 4)
            return walker.skin()

    first = fall()
    assert np.quantile(first[:, 1], 0.1) > 0
    assert first[:, 1].min() > -0.02
    assert first[:, 2].mean() > -2
    close(fall(), first, 0)


def test_getting_up_moves_the_root_to_the_body_and_blends_without_a_jump(world):
    floor()
    walker = Walker(world, position=(0, 2, 0), seconds=0.1)
    walker.ragdoll.activate()
    world.physics.apply_impulse(walker.root, (150, 0, 0))
    run(world, 4)
    hips, last = place(world, walker["hips"]), walker.skin()
    walker.ragdoll.deactivate(fade=1)
    assert not walker.ragdoll.active
    for _ in range(70):
        world.step(DT)
        assert abs(walker.skin() - last).max() < 0.12
        last = walker.skin()
    close(place(world, walker.root), (hips[0], 0, hips[2]), 0.01)
    assert last[:, 1].max() == pytest.approx(1.78, abs=0.05)


def test_a_severed_limb_falls_apart_from_the_rest(world):
    floor()
    walker = Walker(world)
    walker.ragdoll.activate()
    run(world, 0.2)
    world.despawn(walker["thigh_l"])
    assert len(walker.ragdoll.bones) == 12
    run(world, 3)
    assert place(world, walker["head"])[1] < 0.6


def test_bones_do_not_fight_the_dynamic_body_that_carries_them(world):
    floor()
    hull = eg.Collider("box", size=(1.5, 2, 1.5), center=(0, 1, 0))
    walker = Walker(world, seconds=0)
    esper.add_component(walker.root, hull)
    esper.add_component(walker.root, eg.RigidBody(mass=80))
    run(world, 2)
    close(place(world, walker.root), (0, 0, 0), 0.01)


def test_despawned_ragdolls_leave_nothing_behind_not_even_their_collision_rules(world):
    floor()
    for _ in range(3):
        walker = Walker(world, seconds=0.1)
        walker.ragdoll.activate()
        run(world, 2)
        assert walker.worst_excess() < 5
        world.despawn(walker.root)
        assert bodies_in_engine(world) == 1


def test_a_ragdoll_with_no_bones_says_so(world):
    esper.create_entity(ragdoll := eg.Ragdoll())
    with pytest.raises(RuntimeError, match="has no bones"):
        ragdoll.activate()


def test_it_may_be_struck_before_it_is_activated():
    with eg.World(gravity=(0, 0, 0)) as world:
        root = world.spawn(load_once(MANNEQUIN))
        world.physics.apply_impulse(world.find(root, "chest"), (0, 0, 100))
        world.get(root, eg.Ragdoll).activate()
        run(world, 1)
        assert place(world, world.find(root, "chest"))[2] > 1


@pytest.mark.parametrize("clip", [None, "Idle", "Wave"])
def test_a_figure_standing_still_collapses_at_once(world, clip):
    floor()
    root = world.spawn(load_once(MANNEQUIN))
    if clip:
        world.get(root, eg.AnimationPlayer).play(clip)
    run(world, 0.3)
    world.get(root, eg.Ragdoll).activate()
    run(world, 0.8)
    assert place(world, world.find(root, "head"))[1] < 1.2


@pytest.mark.parametrize("motion", ["kinematic", "dynamic"])
def test_a_hull_on_the_root_is_off_while_it_is_limp(world, motion):
    floor()
    walker = Walker(world)
    esper.add_component(walker.root, eg.Collider("box", size=(0.8, 2, 0.8), center=(0, 1, 0)))
    esper.add_component(walker.root, eg.RigidBody(motion, mass=80))
    world.step(DT)
    walker.ragdoll.activate()
    run(world, 3)
    assert np.linalg.norm(place(world, walker["hips"])) < 1.2
    walker.ragdoll.deactivate()
    run(world, 0.5)
    assert (
        world.physics.raycast(np.add(place(world, walker.root), (0, 5, 0)), (0, -1, 0), 5).entity
        == walker.root
    )


def test_what_the_player_is_told_while_limp_holds_when_it_gets_up(world):
    floor()
    walker = Walker(world)
    walker.ragdoll.activate()
    world.get(walker.root, eg.AnimationPlayer).stop()
    run(world, 2)
    hips = place(world, walker["hips"])
    transform(world, walker.root).position += (10, 0, 0)
    walker.ragdoll.deactivate(fade=0.3)
    close(place(world, walker["hips"]), hips, 1e-3)
    run(world, 0.5)
    for node in walker.prefab.asset.nodes:
        close(rotation_matrix(transform(world, walker[node.name]).rotation), rotation_matrix(node.rotation))
