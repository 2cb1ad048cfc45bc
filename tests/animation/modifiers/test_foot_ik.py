import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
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

BONES = "hips", "foot_l", "foot_r"


def shifts(world, *components, file=MANNEQUIN, scale=1, **options):
    """How far FootIK moves the hips and feet, against a twin that has none."""
    roots = [
        world.spawn(load_once(file), *more, scale=scale) for more in ([eg.FootIK(**options), *components], [])
    ]
    for root in roots:
        world.get(root, eg.AnimationPlayer).play("Idle")
    run(world, 0.5)
    ours, plain = (
        np.array([transform(world, world.find(root, name)).world_matrix for name in BONES]) for root in roots
    )
    return (ours - plain)[:, :3, 3], ours[:, :3, :3] @ np.linalg.inv(plain[:, :3, :3])


def ground(world, left, right):
    """The mannequin's left is +X."""
    for x, height in ((1, left), (-1, right)):
        if height is not None:
            world.spawn(eg.shapes.box((2, 2, 2)), position=(x, height - 1, 0))


@pytest.mark.parametrize(
    ("left", "right", "heights"),
    [
        (0, 0, (0, 0, 0)),
        (0, -0.2, (-0.2, 0, -0.2)),
        (0.25, 0, (0, 0.25, 0)),
        (0.1, -0.15, (-0.15, 0.1, -0.15)),
        (0, -2, (0, 0, 0)),
        (None, None, (0, 0, 0)),
    ],
)
@pytest.mark.parametrize("file", [None, "authored/mannequin_cm.glb"])
def test_each_foot_finds_its_ground_and_the_pelvis_goes_with_the_lower(world, left, right, heights, file):
    ground(world, left, right)
    moves, turns = shifts(world, file=shared(file) if file else MANNEQUIN)
    close(moves, np.outer(heights, (0, 1, 0)), 5e-3)
    close(turns, [np.eye(3)] * 3, 1e-3)


@pytest.mark.parametrize(
    ("options", "share"),
    [({"weight": 0.5}, 0.5), ({"weight": 0}, 0), ({"reach": 0.1}, 0), ({"mask": "props"}, 0)],
)
def test_options(world, options, share):
    ground(world, 0, -0.2)
    close(shifts(world, **options)[0][:, 1], np.multiply((-0.2, 0, -0.2), share), 5e-3)


def test_it_follows_the_characters_scale(world):
    ground(world, 0, -0.8)
    close(shifts(world, scale=4)[0][:, 1], (-0.8, 0, -0.8), 0.02)


def test_soles_lie_on_a_slope(world):
    tilt = turn((0, 0, 1), 20)
    world.spawn(eg.shapes.box((9, 2, 9)), position=rotation_matrix(tilt) @ (0, -1, 0), rotation=tilt)
    moves, turns = shifts(world)
    close(turns[1:], [rotation_matrix(tilt)] * 2, 1e-3)
    apart = (
        2
        * load_once(MANNEQUIN)
        .asset.nodes[[n.name for n in load_once(MANNEQUIN).asset.nodes].index("thigh_l")]
        .position[0]
    )
    close(moves[1, 1] - moves[2, 1], abs(apart) * math.tan(math.radians(20)), 0.01)


def test_knees_bend_forwards(world):
    ground(world, 0.3, 0)
    root = world.spawn(load_once(MANNEQUIN), eg.FootIK())
    world.step(DT)
    assert place(world, world.find(root, "shin_l"))[2] > 0.2


def test_it_lets_go_in_the_air(world):
    world.spawn(eg.shapes.plane(20))
    controller = eg.CharacterController()
    root = world.spawn(load_once(MANNEQUIN), controller, eg.FootIK())
    run(world, 0.2)
    standing = place(world, world.find(root, "foot_l"))
    controller.jump(2)
    run(world, 0.15)
    assert place(world, root)[1] > 0.15
    close(place(world, world.find(root, "foot_l")) - place(world, root), standing, 0.011)


def test_on_the_stairs_no_sole_sinks_and_one_is_down_and_the_hips_glide(world):
    world.spawn(load_once(PLAYGROUND))
    root = world.spawn(
        load_once(MANNEQUIN),
        eg.CharacterController(walk=(0, 0, -0.8)),
        eg.FootIK(),
        position=(-4, 0, 0),
        rotation=turn((0, 1, 0), 180),
    )
    feet = [world.find(root, name) for name in BONES[1:]]
    ankle, gaps, hips = place(world, feet[0])[1], [], []
    world.get(root, eg.AnimationPlayer).play("Walk", speed=0.7)
    while place(world, root)[2] > -3:
        world.step(DT)
        hits = [
            world.physics.raycast(np.add(place(world, foot), (0, 0.5, 0)), (0, -1, 0), 2, ignore=root)
            for foot in feet
        ]
        gaps.append(min(hit.distance - 0.5 - ankle for hit in hits))
        hips.append(place(world, world.find(root, "hips"))[1])
    assert hips[-1] - hips[0] > 0.9
    assert abs(np.diff(hips)).max() < 0.03
    assert np.median(np.abs(gaps)) < 0.04
    assert np.percentile(gaps, 2) > -0.04


@pytest.mark.parametrize("speed", [3, -3])
def test_it_keeps_up_with_a_lift(world, speed):
    lift = world.spawn(eg.shapes.box((4, 2, 4)), position=(0, -1, 0))
    root = world.spawn(load_once(MANNEQUIN), eg.FootIK(), parent=lift, position=(0, 1.1, 0))
    foot = world.find(root, "foot_l")
    ankle = place(world, foot)[1] - 0.1
    for step in range(30):
        transform(world, lift).position = 0, speed * step * DT - 1, 0
        world.step(DT)
        close(place(world, foot)[1], speed * step * DT + ankle, 0.005)


def test_feet_can_be_given_for_any_skeleton(world):
    ground(world, -0.2, -0.2)
    root = esper.create_entity(eg.Transform())
    bones = [root]
    for offset in [(0, 1, 0), (0.5, 0, 0), (0, -0.5, 0.1), (0, -0.5, -0.1)]:
        bones.append(esper.create_entity(eg.Transform(offset, parent=bones[-1])))
    esper.add_component(root, eg.FootIK(feet=[bones[-1]]))
    world.step(DT)
    close(place(world, bones[-1]), (0.5, -0.2, 0), 5e-3)
