import math

import numpy as np
import pytest

import ecs_gltf as eg
from tests.animation.support import Rig, hold
from tests.support import (
    MANNEQUIN,
    close,
    load_once,
    place,
    prefab,
    run,
    same_rotation,
    shared,
    transform,
    turn,
)

X, Y, Z = np.eye(3)
ARC = np.linspace(0, math.pi / 2, 91)


def moving(name, node, times, positions, degrees=None, **more):
    channels = [eg.Channel(node, "position", times, positions)]
    if degrees is not None:
        channels.append(eg.Channel(node, "rotation", times, [turn(Y, angle) for angle in degrees]))
    return eg.Clip(channels, name=name, **{"root_motion": True, **more})


MODEL = prefab(
    [
        eg.Node("root", children=[1]),
        eg.Node("hips", children=[2, 3], position=Y),
        eg.Node("head", position=Y),
        eg.Node("foot", position=-Y),
    ],
    clips=[
        moving("walk", "root", [0, 1], [0 * Z, Z]),
        moving("run", "root", [1, 1.5], [0 * Z, 2 * Z]),
        moving("unflagged", "root", [0, 1], [0 * Z, Z], root_motion=False),
        moving(
            "circle",
            "root",
            ARC / ARC[-1],
            np.column_stack([1 - np.cos(ARC), 0 * ARC, np.sin(ARC)]),
            np.degrees(ARC),
        ),
        moving("spin", "root", [0, 1, 2, 3], np.zeros((4, 3)), [0, 120, 240, 360]),
        moving("bob", "hips", [0, 0.5, 1], [Y, 1.2 * Y + Z, Y + 2 * Z], [0, 20, 0]),
        moving("climb", "root", [0, 1], [0 * Z, Y + Z], loop=False),
        moving("pose", "root", [0], [Z]),
    ],
)


def root_after(rig, seconds, dt):
    run(rig.world, seconds, dt)
    return place(rig.world, rig.root)


@pytest.mark.parametrize("rate", [30, 144])
@pytest.mark.parametrize("file", [None, "authored/mannequin_cm.glb"])
def test_the_mannequins_run_covers_two_metres_a_loop(world, rate, file):
    rig = Rig(world, load_once(shared(file) if file else MANNEQUIN))
    rig.player.play("Run")
    for lap in range(1, 7):
        close(root_after(rig, 2 / 3, 1 / rate), (0, 0, 2 * lap), 2e-3)
        world.step(0)
        close(place(world, world.find(rig.root, "root")), place(world, rig.root), 1e-4)


@pytest.mark.parametrize(
    ("clip", "options", "entity", "bone"),
    [
        ("walk", {}, 2.25 * Z, 0 * Z),
        ("run", {}, 9 * Z, 0 * Z),
        ("walk", {"speed": -2}, -4.5 * Z, 0 * Z),
        ("walk", {"loop": False, "start": 0.25}, 0.75 * Z, 0 * Z),
        ("walk", {"root_motion": False}, 0 * Z, 0 * Z),
        ("unflagged", {}, 0 * Z, 0.25 * Z),
        ("unflagged", {"root_motion": True}, 2.25 * Z, 0 * Z),
        ("climb", {}, Y + Z, 0 * Z),
        ("pose", {}, 0 * Z, Z),
    ],
)
@pytest.mark.parametrize("dt", [0.05, 2.25])
def test_travel_moves_the_entity_and_not_the_bone(world, clip, options, entity, bone, dt):
    rig = Rig(world, MODEL)
    rig.player.play(clip, **options)
    close([root_after(rig, 2.25, dt), rig.nodes[0].position], [entity, bone], 1e-4)


@pytest.mark.parametrize("dt", [1 / 144, 1 / 30, 7])
@pytest.mark.parametrize("speed", [1, -1])
def test_a_turning_clip_goes_on_round_its_circle(world, dt, speed):
    rig = Rig(world, MODEL)
    rig.player.play("circle", speed=speed)
    close(root_after(rig, 7, dt), (1, 0, -speed), 1e-3)
    same_rotation(transform(world, rig.root).rotation, turn(Y, 270 * speed), 1e-3)
    same_rotation(rig.nodes[0].rotation, (0, 0, 0, 1), 1e-3)


def test_a_whole_turn_counts(world):
    rig = Rig(world, MODEL)
    rig.player.play("spin")
    world.step(2)
    same_rotation(transform(world, rig.root).rotation, turn(Y, 240), 1e-4)


def test_hips_give_their_travel_and_keep_their_bob_and_wiggle(world):
    rig = Rig(world, MODEL)
    rig.player.play("bob")
    close([root_after(rig, 1.5, 0.25), rig.nodes[1].position], [3 * Z, 1.2 * Y])
    same_rotation(transform(world, rig.root).rotation, (0, 0, 0, 1))
    same_rotation(rig.nodes[1].rotation, turn(Y, 20))


@pytest.mark.parametrize("scale", [(2, 2, 2), (-1, 1, 1)])
def test_the_pose_in_the_world_is_what_the_clip_has_wherever_the_entity_stands(world, scale):
    authored = MODEL.with_clips(circle=eg.Clip(MODEL.clip("circle").channels))
    rigs = [
        Rig(world, model, position=(3, 1, 2), rotation=turn((1, 3, 0), 70), scale=scale)
        for model in (MODEL, authored)
    ]
    for rig in rigs:
        rig.player.play("circle")
    run(world, 0.8)
    close(rigs[0].nodes[2].world_matrix, rigs[1].nodes[2].world_matrix, 1e-3)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 144, 0.5])
def test_a_crossfade_travels_at_the_mixed_speed(world, dt):
    rig = Rig(world, MODEL)
    rig.player.play("walk")
    rig.player.play("run", fade=1)
    close(root_after(rig, 1.5, dt), ((1 + 4) / 2 + 4 * 0.5) * Z, 1e-4)


def test_a_blend_space_covers_the_mixed_stride_in_the_mixed_time(world):
    rig = Rig(world, MODEL)
    rig.player.play(eg.BlendSpace("x", {"walk": 0, "run": 1}))
    rig.player.parameters["x"] = 0.5
    close(root_after(rig, 3, 1 / 60), 3 / 0.75 * 1.5 * Z, 1e-4)


@pytest.mark.parametrize(
    ("options", "speed"),
    [
        ({"mask": "hips"}, 1),
        ({"mask": "root"}, 4),
        ({"mask": {"root": 0.5}}, 2.5),
        ({"weight": 0.5}, 2.5),
        ({"additive": True}, 5),
    ],
)
def test_layers(world, options, speed):
    rig = Rig(world, MODEL)
    rig.player.play("walk")
    rig.player.add_layer("top", **options).play("run")
    close(root_after(rig, 1, 0.1), speed * Z, 1e-4)


@pytest.mark.parametrize(("node", "speed"), [("head", 1), ("root", 0)])
def test_a_layer_stops_it_only_by_covering_the_root(world, node, speed):
    rig = Rig(world, MODEL.with_clips(hold("still", (node, "position", Y))))
    rig.player.play("walk")
    rig.player.add_layer("top").play("still")
    close(root_after(rig, 1, 0.1), speed * Z, 1e-4)


def test_an_additive_reference_is_taken_in_place_too(world):
    rig = Rig(world, MODEL)
    rig.player.add_layer("top", additive=True, reference=("walk", 0.3)).play("walk", start=0.3)
    world.step(0)
    close(rig.nodes[0].position, 0 * Z)


@pytest.mark.parametrize("clip", ["Robot_Jump", "Robot_Death", "Robot_Walking"])
def test_feet_that_do_not_hang_from_the_hips_stay_with_the_body(world, clip):
    robot = load_once(shared("assets/QuaterniusRobot/robot.glb"))
    rigs, joints = [Rig(world, robot), Rig(world, robot)], robot.asset.skins[0].joints[1:]
    for rig, moves in zip(rigs, (True, None), strict=True):
        rig.player.play(clip, loop=False, root_motion=moves)
    for _ in range(6):
        run(world, 0.1)
        close(*([rig.nodes[joint].world_position for joint in joints] for rig in rigs), 0.02)
        assert place(world, rigs[0].root)[1] == 0


@pytest.mark.parametrize("rate", [20, 50, 144])
@pytest.mark.parametrize("loop", [True, False])
def test_no_time_is_lost_or_added_where_one_state_ends_in_another(world, rate, loop):
    model = MODEL.with_clips(moving("dash", "root", [0, 0.37], [0 * Z, 1.11 * Z], events=[(0, "go")]))
    rig, state = Rig(world, model), eg.State("dash", loop=loop)
    ways = [eg.Transition(a, b, at_end=True, fade=0) for a, b in ("ab", "ba")]
    rig.player.play(eg.StateMachine(model, {"a": state, "b": state}, ways))
    names = [name for _ in range(5 * rate) for name in rig.events_after(1 / rate)]
    close(place(world, rig.root), 15 * Z, 1e-3)
    assert names.count("go") == math.ceil(5 / 0.37)


def test_a_clip_can_lift_a_controller_and_set_it_down(world):
    world.spawn(eg.shapes.plane(50))
    controller = eg.CharacterController()
    rig = Rig(
        world, MODEL.with_clips(moving("hop", "root", [0, 0.5, 1], [0 * Y, Y, 0 * Y], loop=False)), controller
    )
    run(world, 0.1)
    rig.player.play("hop")
    close([root_after(rig, 0.25, 1 / 60)[1] for _ in range(5)], [0.5, 1, 0.5, 0, 0], 0.02)
    assert controller.ground


def test_neither_a_seek_nor_a_pause_travels(world):
    rig = Rig(world, MODEL)
    rig.player.play("walk")
    rig.player.seek(0.9)
    rig.player.pause()
    close(root_after(rig, 1, 0.1), 0 * Z)


def test_it_feeds_a_controller_which_a_wall_stops(world):
    world.spawn(eg.shapes.plane(50))
    world.spawn(eg.shapes.box((9, 4, 1)), position=(0, 2, 4.5))
    controller = eg.CharacterController(radius=0.3)
    rig = Rig(world, load_once(MANNEQUIN), controller)
    rig.player.play("Run")
    close(root_after(rig, 2 / 3, 1 / 60), 2 * Z, 0.02)
    close(root_after(rig, 2, 1 / 60), 3.7 * Z, 0.03)
    close(controller.walk, (0, 0, 0))


def test_a_fallen_ragdoll_does_not_run_on(world):
    world.spawn(eg.shapes.plane(50))
    rig = Rig(world, load_once(MANNEQUIN))
    rig.player.play("Run")
    root_after(rig, 0.5, 1 / 60)
    ragdoll = world.get(rig.root, eg.Ragdoll)
    ragdoll.activate()
    root_after(rig, 0.1, 1 / 60)
    assert 2 < world.physics.velocity(world.find(rig.root, "hips"))[2] < 4
    landed = root_after(rig, 3, 1 / 60)
    close(root_after(rig, 1, 1 / 60), landed, 0.02)
