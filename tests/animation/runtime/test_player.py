import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.animation.runtime.table import PlayerTable
from tests.animation.support import Rig, hold, slide
from tests.support import DT, close, place, prefab, run, same_rotation, transform, triangle_mesh, turn

MODEL = prefab(
    [eg.Node(position=(-1, 0, 0)), eg.Node(position=(0, 5, 0)), eg.Node(mesh=0)],
    meshes=[triangle_mesh(targets=[{}])],
    clips=[
        slide("slide", 0, 2),
        slide("late", 1, 3),
        slide("once", 0, 0.4, loop=False),
        hold("left", (0, "position", (10, 0, 0)), (1, "position", (0, 7, 0)), (2, "weights", (1,))),
        hold("right", (0, "position", (20, 0, 0)), (0, "rotation", turn((0, 0, 1), 120))),
        hold("far", (0, "position", (40, 0, 0))),
        eg.Clip([], name="empty"),
    ],
)


@pytest.fixture
def rig(world):
    return Rig(world, MODEL)


def test_nothing_plays_until_asked(rig):
    assert rig.x_after(1) == -1
    assert (rig.player.clip, rig.player.time, rig.player.finished) == (None, 0, False)


@pytest.mark.parametrize(
    ("clip", "options", "seconds", "x"),
    [
        ("slide", {}, 0.5, 0.5),
        ("slide", {}, 6.5, 0.5),
        ("slide", {"speed": 3}, 0.5, 1.5),
        ("slide", {"speed": -1}, 0.5, 1.5),
        ("slide", {"speed": -1}, 2.5, 1.5),
        ("slide", {"speed": 0, "start": 1}, 5, 1),
        ("slide", {"loop": False}, 5, 2),
        ("slide", {"loop": False, "speed": -1}, 5, 0),
        ("slide", {"start": 2}, 0, 2),
        ("slide", {"start": 4.5}, 0, 0.5),
        ("late", {}, 0.5, 1.5),
        ("late", {}, 2.25, 1.25),
        ("late", {"start": 0}, 0, 1),
        ("once", {}, 1, 0.4),
        ("once", {"loop": True}, 1, 0.2),
        (1, {"start": 2}, 0, 2),
    ],
)
def test_time(rig, clip, options, seconds, x):
    rig.player.play(clip, **options)
    assert rig.x_after(seconds) == x
    assert rig.player.time == pytest.approx(x, abs=1e-6)


def test_a_one_shot_finishes_in_the_frame_that_is_due(rig):
    rig.player.play("once")
    run(rig.world, 23 * DT)
    assert not rig.player.finished
    rig.world.step(DT)
    assert rig.player.finished
    rig.player.speed = -1
    assert (rig.player.finished, rig.x_after(0.1)) == (False, 0.3)


def test_pause_seek_and_resume(rig):
    rig.player.play("slide", start=1)
    rig.player.pause()
    assert (rig.x_after(0.5), rig.player.paused) == (1, True)
    rig.player.seek(0.25)
    assert rig.x_after(0.5) == 0.25
    rig.player.resume()
    assert rig.x_after(0.5) == 0.75


@pytest.mark.parametrize(("clip", "x"), [("left", 10), ("empty", -1)])
@pytest.mark.parametrize("speed", [1, -1])
def test_a_clip_of_no_duration_is_a_pose(rig, clip, x, speed):
    rig.player.play(clip, speed=speed, start=3)
    assert (rig.x_after(0), rig.x_after(0.7)) == (x, x)


def test_a_crossfade_mixes_evenly_and_returns_what_it_leaves_to_rest(rig):
    mesh = rig.world.get(rig.world.find(rig.root, node=2), eg.Mesh)
    rig.player.play("left")
    rig.world.step(0)
    rig.player.play("right", fade=1)
    for quarter in range(1, 7):
        share = min(quarter / 4, 1)
        assert rig.x_after(0.25) == 10 + 10 * share
        same_rotation(rig.nodes[0].rotation, turn((0, 0, 1), 120 * share))
        close([rig.nodes[1].position[1], mesh.weights[0]], [7 - 2 * share, 1 - share])


def test_both_clips_of_a_crossfade_keep_running(rig):
    rig.player.play("slide")
    rig.player.play("late", fade=1)
    assert rig.x_after(0.5) == (0.5 + 1.5) / 2


def test_an_interrupted_crossfade_does_not_jump(rig):
    rig.player.play("left")
    rig.player.play("right", fade=1)
    assert rig.x_after(0.5) == 15
    rig.player.play("far", fade=1)
    assert [rig.x_after(dt) for dt in (0, 0.5, 0.5)] == [15, 27.5, 40]


def test_interrupting_every_frame_keeps_the_tracks_few_and_the_pose_smooth(rig):
    rig.player.play("left")
    xs = [10]
    for frame in range(300):
        rig.player.play(("left", "right")[frame % 2], fade=0.25)
        rig.world.step(DT)
        xs.append(rig.nodes[0].position[0])
    assert abs(np.diff(xs)).max() < 0.7
    assert len(rig.world._registry[PlayerTable].tracks_of(0)) <= 66


def test_fading_in_from_rest_and_stopping(rig):
    rig.player.play("left", fade=1)
    assert [rig.x_after(0.5), rig.x_after(0.5)] == [4.5, 10]
    rig.player.stop(fade=1)
    assert [rig.x_after(0.5), rig.x_after(0.5)] == [4.5, -1]
    rig.nodes[0].position = (3, 0, 0)
    assert rig.x_after(0.5) == 3


def test_what_no_playing_clip_animates_stays_the_users(rig):
    rig.nodes[1].position, rig.nodes[0].scale = (1, 2, 3), 4
    for clip, fade in [("left", 0), ("slide", 0), ("far", 1)]:  # "left" never gets a step.
        rig.player.play(clip, fade=fade)
    run(rig.world, 2)
    close([rig.nodes[1].position, rig.nodes[0].scale], [(1, 2, 3), (4, 4, 4)])


def test_a_swapped_mesh_gets_only_the_weights_that_it_has(rig):
    node = rig.world.find(rig.root, node=2)
    rig.player.play("left")
    esper.add_component(node, eg.Mesh(triangle_mesh()))
    bystander = eg.Mesh(triangle_mesh(targets=[{}]))
    esper.create_entity(bystander)
    rig.world.step(DT)
    assert bystander.weights[0] == 0
    esper.add_component(node, eg.Mesh(triangle_mesh(targets=[{}] * 2), weights=[0, 0.5]))
    rig.world.step(DT)
    assert rig.world.get(node, eg.Mesh).weights[0] == 1


def test_a_player_made_by_hand(world):
    still, moved = esper.create_entity(eg.Transform()), esper.create_entity(eg.Transform((0, 4, 0)))
    player = eg.AnimationPlayer([hold("up", (1, "position", (0, 8, 0)))], [still, moved])
    esper.add_component(still, player)
    player.play("up", fade=1)
    world.step(0.5)
    close(transform(world, moved).position, (0, 6, 0))

    esper.add_component(moved, eg.AnimationPlayer([hold("bad", (3, "position", (0, 0, 0)))], [moved]))
    with pytest.raises(eg.AssetError, match="/clips/0/channels/0/target/node"):
        world.step(0)


def test_misuse_says_what_to_do_and_changes_nothing(rig):
    with pytest.raises(RuntimeError, match=r"call play\(\) first"):
        rig.player.seek(1)
    rig.player.play("far")
    with pytest.raises(KeyError, match="Did you mean 'slide'"):
        rig.player.play("Slide")
    for index in (7, -1):
        with pytest.raises(KeyError, match="has 7 clips"):
            rig.player.play(index)
    for options in ({"fade": -1}, {"speed": np.nan}, {"start": np.inf}):
        with pytest.raises(ValueError, match=next(iter(options))):
            rig.player.play("slide", **options)
    assert rig.x_after(1) == 40


def test_the_current_clip_is_told_as_play_takes_it(world):
    clips = [slide("walk", 1, 3), slide("walk", 0, 1), slide("", 0, 5)]
    player = world.get(world.spawn(prefab([eg.Node()], clips=clips)), eg.AnimationPlayer)
    for given, label, duration in [(0, "walk", 2), (1, 1, 1), (player.clips[2], 2, 5)]:
        player.play(given)
        assert (player.clip, player.duration) == (label, duration)
    with pytest.raises(KeyError, match="with_clips"):
        player.play(slide("walk", 0, 1))
    player.play(clips[1])
    assert player.clip == 1


@pytest.mark.parametrize("speed", [1.3, -0.7, 40])
@pytest.mark.parametrize("start", [0.2, 7.3, -2])
def test_the_short_ways_for_a_lone_loop_agree_with_the_general_ones(world, speed, start):
    """An event keeps a loop off its short way through a step, and `seek` does what `start` cuts short."""
    keys = [eg.Channel(0, "position", [0.1, 0.6, 1.1], [(0, 0, 0), (1, 2, 3), (5, 0, 0)])]
    model = prefab([eg.Node("node")], clips=[eg.Clip(keys), eg.Clip(keys, events=[(0.3, "tick")])])
    roots = world.spawn_many(model, np.zeros((2, 3)))
    short, general = (world.get(root, eg.AnimationPlayer) for root in roots)
    short.play(0, speed=speed, start=start)
    general.play(1, speed=speed)
    general.seek(start)
    for dt in (0, 0.3, 0, 1 / 60, 2.5, 0.7):
        world.step(dt)
        assert short.time == general.time
        close(*(place(world, world.find(root, "node")) for root in roots), 0)
