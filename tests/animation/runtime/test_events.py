import math

import numpy as np
import pytest

import ecs_gltf as eg
from tests.animation.support import Rig, hold, slide
from tests.support import prefab

MARKS = [(1, "first"), (1.5, "middle", {"foot": "left"}), (3, "last")]
MODEL = prefab(
    [eg.Node()],
    clips=[
        slide("marked", 1, 3, events=MARKS),
        slide("other", 0, 4, events=[(1, "other")]),
        hold("pose", (0, "position", (1, 0, 0)), events=[(0, "struck")], loop=False),
    ],
)


@pytest.fixture
def rig(world):
    return Rig(world, MODEL)


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({}, [(0, ""), (0.25, "first"), (0.25, "middle"), (0, ""), (1, ""), (1, "last first middle")]),
        ({}, [(4.75, "first middle last first middle last first middle")]),
        ({}, [(2, "first middle last"), (0.1, "first")]),
        ({"speed": -1}, [(1, "last"), (0.75, "middle"), (0.5, "first last")]),
        ({"speed": -1}, [(3.75, "last middle first last middle")]),
        ({"start": 1.5}, [(0.1, "middle")]),
        ({"start": 1.6}, [(0.1, "")]),
        ({"loop": False}, [(0.9, ""), (1, "first middle"), (9, "last finished"), (1, "")]),
        ({"loop": False, "speed": -2}, [(9, "last middle first finished"), (1, "")]),
        ({"speed": 0}, [(1, "")]),
    ],
)
def test_each_crossing_fires_once(rig, options, steps):
    rig.player.play("marked", **options)
    assert [" ".join(rig.events_after(dt)) for dt, _ in steps] == [names for _, names in steps]


@pytest.mark.parametrize("speed", [1, -1, 7.3])
@pytest.mark.parametrize("rate", [30, 60, 144, None])
def test_no_rate_of_stepping_repeats_an_event_or_loses_one(rig, rate, speed):
    steps = [1 / rate] * (21 * rate) if rate else np.random.default_rng(0).dirichlet(np.ones(50)) * 21
    rig.player.play("marked", speed=speed)
    names = [name for dt in steps for name in rig.events_after(dt)]
    marks = (
        [(0, "first"), (0.5, "middle"), (2, "last")]
        if speed > 0
        else [(0, "last"), (1.5, "middle"), (2, "first")]
    )
    end = 21 * abs(speed)
    assert names == [name for lap in range(math.ceil(end / 2)) for at, name in marks if 2 * lap + at < end]


def test_pausing_on_an_event_does_not_fire_it_again(rig):
    rig.player.play("marked")
    assert rig.events_after(0.5) == ["first", "middle"]
    rig.player.pause()
    assert rig.events_after(1) == []
    rig.player.resume()
    assert rig.events_after(0.1) == []


def test_seeking_skips_what_is_between_and_turning_back_crosses_again(rig):
    rig.player.play("marked")
    rig.player.seek(2)
    assert rig.events_after(0.1) == []
    for speed in (-1, 1):
        rig.player.speed = speed
        assert rig.events_after(0.8) == ["middle"]


def test_a_one_shot_ends_exactly_on_its_last_key(rig):
    rig.player.play("marked", loop=False, start=1)
    fired = [rig.events_after(1 / 144) for _ in range(300)]
    assert fired[287] == ["last", "finished"]
    assert (rig.player.time, rig.nodes[0].position[0], rig.player.finished) == (3, 3, True)


def test_a_pose_fires_its_events_once(rig):
    rig.player.play("pose")
    assert [rig.events_after(0.1), rig.events_after(0.1)] == [["struck", "finished"], []]


def test_an_event_says_where_it_came_from(rig):
    rig.player.add_layer("top", weight=0.5).play("marked", start=1.25)
    rig.world.step(0.5)
    assert rig.world.animation_events == [
        eg.AnimationEvent(rig.root, "middle", {"foot": "left"}, "marked", "top", 0.5)
    ]
    rig.world.despawn(rig.root)
    assert rig.world.animation_events == []


def test_a_clip_that_is_fading_out_fires_with_its_weight_and_one_that_is_cut_does_not(rig):
    for fade, weights in [(2, [0.75]), (0, [])]:
        rig.player.play("marked", start=1.25)
        rig.world.step(0)
        rig.player.play("other", fade=fade)
        rig.world.step(0.5)
        assert [event.weight for event in rig.player.events] == weights


@pytest.mark.parametrize(("share", "names"), [(0.25, ["first", "middle"]), (0.75, ["other"])])
def test_of_clips_in_step_only_the_heaviest_fires(rig, share, names):
    rig.player.play(eg.BlendSpace("x", {"marked": 0, "other": 1}))
    rig.player.parameters["x"] = share
    assert rig.events_after(1) == names


def test_a_pose_that_leads_a_space_does_not_silence_it(world):
    rig = Rig(world, MODEL.with_clips(slide("idle", 0, 2)))
    rig.player.play(eg.BlendSpace("x", {"idle": 0, "marked": 1}))
    rig.player.parameters["x"] = 0.4
    assert rig.events_after(1) == ["first", "middle"]


def test_a_blend_finishes_though_its_lead_passes_to_a_clip_that_has_ended(rig):
    rig.player.play(eg.Blend({"marked": "x", "other": 0.5}), loop=False)
    assert "finished" not in rig.events_after(3)
    rig.player.parameters["x"] = 1
    assert [rig.events_after(0.1), rig.events_after(0.1)] == [["finished"], []]


def test_a_footfall_fires_once_however_the_lead_changes_hands(world):
    clips = [slide("walk", 0, 1.2, events=[(0.3, "step")]), slide("run", 0, 0.7, events=[(0.35, "step")])]
    rig, count, phase = Rig(world, prefab([eg.Node()], clips=clips)), 0, 0
    rig.player.play(eg.BlendSpace("x", {"walk": 0, "run": 1}, sync="step"))
    for share in np.random.default_rng(3).random(1500):
        rig.player.parameters["x"] = share
        count, phase = count + len(rig.events_after(1 / 60)), phase + 1 / 60 / (1.2 - 0.5 * share)
    assert count == math.ceil(phase)


def test_events_that_have_been_read_do_not_outlive_their_entity(world):
    clip = eg.Clip([eg.Channel(0, "position", [0, 1], [(0, 0, 0), (1, 0, 0)])], events=[(0.1, "hit")])
    root, seen = world.spawn(prefab([eg.Node()], clips=[clip])), []
    world.get(root, eg.AnimationPlayer).play(0)
    world.add_system(lambda dt: seen.extend(world.animation_events))
    world.step(0.2)
    assert [event.entity for event in world.animation_events] == [root]
    world.despawn(root)
    world.step(0.2)
    assert seen == []
