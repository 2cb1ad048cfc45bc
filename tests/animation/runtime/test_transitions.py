"""Fades that keep their arc, inertial transitions, mirroring and warping."""

import math

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.asset.humanoid.mirroring import Mirror
from tests.animation.humanoids import Humanoid
from tests.animation.support import Rig, hold, slide
from tests.support import (
    DT,
    MANNEQUIN,
    close,
    degrees_between,
    load_once,
    place,
    prefab,
    run,
    transform,
    turn,
)

X, Y, Z = np.eye(3)
TIMES = np.linspace(0, 1, 13)
MODEL = prefab(
    [eg.Node(), eg.Node()],
    clips=[
        slide("slide", 0, 100),
        hold("far", (0, "position", (10, 0, 0))),
        hold("other", (1, "position", (4, 0, 0))),
        eg.Clip(
            [eg.Channel(0, "rotation", TIMES, [turn(X, 360 * time) for time in TIMES])],
            name="roll",
            loop=False,
        ),
        hold("stand", (0, "rotation", turn(X, 0))),
        slide("late", 2, 3, loop=False),
    ],
)


@pytest.fixture
def rig(world):
    return Rig(world, MODEL)


def xs(rig, seconds, rate=240):
    return np.array(
        [rig.world.step(1 / rate) or rig.nodes[0].position[0] for _ in range(round(seconds * rate))]
    )


@pytest.mark.parametrize("inertial", [False, True])
@pytest.mark.parametrize("start", [0.3, 0.35, 0.4, 0.45])
@pytest.mark.parametrize("clips", [("roll", "stand"), ("stand", "roll")])
def test_a_fade_with_a_roll_does_not_pop(rig, clips, start, inertial):
    rig.player.play(clips[0], start=start)
    rig.world.step(0)
    rig.player.play(clips[1], start=start, fade=0.25, inertial=inertial)
    poses = [rig.nodes[0].rotation, *(rig.world.step(1 / 240) or rig.nodes[0].rotation for _ in range(72))]
    assert max(map(degrees_between, poses, poses[1:])) < 15


def test_a_clip_played_once_waits_for_its_first_key_and_a_loop_does_not(rig):
    rig.player.play("late")
    assert (rig.x_after(1.5), rig.x_after(1)) == (2, 2.5)
    rig.player.play("late", loop=True)
    assert rig.x_after(0.5) == 2.5


class TestInertial:
    def test_it_keeps_the_old_place_and_speed_and_ends_on_the_new_clip(self, rig):
        rig.player.play("slide", speed=3)
        before = xs(rig, 0.5)
        rig.player.play("far", fade=1, inertial=True)
        after = xs(rig, 1.1)
        speeds = np.diff([*before, *after]) * 240
        close(speeds[len(before) - 1], 3, 0.15)
        assert abs(np.diff(speeds)).max() < 0.3
        close(after[240:], 10)

    def test_only_the_new_clip_plays(self, rig):
        rig.player.play("slide")
        rig.world.step(1)
        rig.player.play("other", fade=1, inertial=True)
        rig.world.step(0.5)
        close(rig.nodes[1].position[0], 2)
        assert rig.player.weights == {"other": 1}
        assert rig.xs_after(0.6) == [0, 4]

    def test_it_can_be_interrupted_without_a_jump(self, rig):
        random, seen = np.random.default_rng(0), [0]
        for _ in range(30):
            rig.player.play(
                str(random.choice(["slide", "far", "other"])), fade=0.5, inertial=random.random() < 0.7
            )
            seen += [*xs(rig, random.uniform(0.02, 0.3))]
        assert np.ptp(seen) > 5
        assert abs(np.diff(seen)).max() < 0.25

    def test_a_machine_and_a_masked_layer_take_them(self, rig):
        machine = eg.StateMachine(
            MODEL,
            {"a": "far", "b": "other"},
            [eg.Transition("a", "b", "go", fade=1, inertial=True)],
            triggers=["go"],
        )
        rig.player.play("slide")
        layer = rig.player.add_layer("top")
        layer.play(machine)
        assert rig.xs_after(1) == [10, 0]
        rig.player.trigger("go")
        assert rig.xs_after(0.5) == [(10 + 1.5) / 2, 2]
        assert (layer.weights, rig.xs_after(0.5)) == ({"other": 1}, [2, 4])

    def test_a_cut_ends_it_and_a_pause_holds_it(self, rig):
        rig.player.play("far")
        rig.world.step(DT)
        rig.player.play("other", fade=1, inertial=True)
        assert rig.xs_after(0.5) == [5, 2]
        rig.player.pause()
        assert rig.xs_after(9) == [5, 2]
        rig.player.play("far")
        assert rig.xs_after(0) == [10, 0]


class TestMirror:
    @pytest.mark.parametrize("clip", ["Wave", "Walk"])
    def test_each_bone_is_where_its_twins_image_was(self, world, clip):
        body = Humanoid("unreal", droop=30, seed=1)
        model = body.prefab.with_clips(eg.retarget(load_once(MANNEQUIN), body.prefab, clip))
        roots = world.spawn(model), world.spawn(model)
        world.get(roots[0], eg.AnimationPlayer).play(clip)
        world.get(roots[1], eg.AnimationPlayer).play(
            eg.StateMachine(model, {"only": eg.State(clip, mirror=True)})
        )
        world.step(0.7)
        parts = [f"{part}_{side}" for part in ("forearm", "finger", "shin", "toes") for side in "lr"]
        plain, mirrored = (
            np.array([place(world, world.find(root, body.names[part])) for part in parts]) for root in roots
        )
        close(mirrored, plain.reshape(-1, 2, 3)[:, ::-1].reshape(-1, 3) * (-1, 1, 1), 1e-4)
        assert abs(mirrored - plain).max() > 0.2

    def test_root_motion_turns_the_other_way(self, world):
        rig = Rig(world, CURVE)
        rig.player.play("curve", mirror=True)
        run(world, 1.1)
        close(transform(world, rig.root).world_matrix[:3, 2:].T, [-X, (-1, 0, 2)], 1e-4)


# It stands for a fifth of its time, and then goes round a corner.
CURVE = prefab(
    [eg.Node("root")],
    clips=[
        eg.Clip(
            [
                eg.Channel(0, "position", [0, 0.2, 0.6, 1], [0 * Z, 0 * Z, 2 * Z, (1, 0, 2)]),
                eg.Channel(0, "rotation", [0, 1], [turn(Y, 0), turn(Y, 90)]),
            ],
            name="curve",
            loop=False,
            root_motion=True,
            events=[(0.6, "corner")],
        ),
        hold("stand", (0, "position", 0 * Z)),
    ],
)


class TestWarp:
    GOAL = np.array([4, 0.5, -2])

    @pytest.mark.parametrize("dt", [DT, 0.13, 5])
    @pytest.mark.parametrize("scale", [1, 0.5, (-1, 1, 1)])
    @pytest.mark.parametrize("speed", [1, -2])
    def test_it_ends_on_its_spot_and_heading(self, world, dt, scale, speed):
        parent = esper.create_entity(eg.Transform((1, 0, 1), turn(Y, 30), 2))
        rig = Rig(world, CURVE, rotation=turn(Y, 40), scale=scale, parent=parent)
        rig.player.play("stand")
        rig.player.play("curve", speed=speed, fade=0.2)
        rig.player.warp(self.GOAL, facing=-3 * Z)
        run(world, 5, dt)
        front = transform(world, rig.root).world_matrix[:3, 2]
        close([place(world, rig.root), front / np.linalg.norm(front)], [self.GOAL, -Z], 1e-4)

    def test_the_shift_is_shared_by_the_distance_that_the_clip_goes(self, world):
        rig = Rig(world, CURVE)
        rig.player.play("curve")
        rig.player.warp((4, 0, 2), facing=-X)
        for seconds, expected in ((0.2, 0 * Z), (0.4, (2, 0, 2)), (0.2, (3, 0, 2))):
            run(world, seconds)
            close(place(world, rig.root), expected, 0.005)

    def test_it_follows_a_moving_goal_until_an_event(self, world):
        rig = Rig(world, CURVE)
        rig.player.play("curve")
        for frame in range(1, 7):
            rig.player.warp((frame, 0, 0), until="corner")
            world.step(0.1001)
        close(place(world, rig.root), (6, 0, 0), 1e-4)

    def test_a_loop_arrives_at_the_end_of_its_lap_and_walks_on(self, world):
        root = world.spawn(model := load_once(MANNEQUIN))
        player = world.get(root, eg.AnimationPlayer)
        player.play("Run")
        player.warp((1, 0, 1), facing=X)
        run(world, 2 * model.clip("Run").duration)
        assert place(world, root)[0] > 1.5
        close(place(world, root)[1:], (0, 1), 0.01)

    @pytest.mark.physics("rapier")
    def test_a_controller_arrives_unless_a_wall_is_in_the_way(self, world):
        world.spawn(eg.shapes.box((20, 1, 20)), position=-Y / 2)
        world.spawn(eg.shapes.box((1, 9, 20)), position=(-3, 0, 0))
        rigs = [Rig(world, CURVE, eg.CharacterController(), position=X * side) for side in (1, -1)]
        for rig, side in zip(rigs, (1, -1), strict=True):
            rig.player.play("curve")
            rig.player.warp((5 * side, 0, 3))
        run(world, 1.2)
        close(place(world, rigs[0].root), (5, 0, 3), 0.03)
        assert -2.5 < place(world, rigs[1].root)[0] < -2

    def test_reversing_ends_it(self, world):
        rig = Rig(world, CURVE)
        rig.player.play("curve")
        rig.player.warp(self.GOAL)
        run(world, 0.4)
        before = np.array(place(world, rig.root))
        rig.player.speed = -1
        world.step(0.01)
        close(place(world, rig.root), before, 0.1)

    def test_another_clip_ends_it(self, world):
        rig = Rig(world, CURVE)
        rig.player.play("curve")
        rig.player.warp(self.GOAL)
        rig.player.play("curve")
        run(world, 1.1)
        close(place(world, rig.root), (1, 0, 2), 1e-4)

    def test_misuse_says_what_is_wrong(self, world):
        player = Rig(world, CURVE).player
        with pytest.raises(RuntimeError, match="no clip to warp"):
            player.warp(X)
        player.play("stand")
        with pytest.raises(RuntimeError, match="no root motion"):
            player.warp(X)
        player.play("curve", start=0.7)
        for options, message in (
            ({"until": "corner"}, "is not between"),
            ({"until": "cornr"}, "Did you mean"),
            ({"facing": 0 * X}, "direction"),
            ({"until": math.nan}, "finite"),
        ):
            with pytest.raises((ValueError, KeyError), match=message):
                player.warp(X, **options)


def test_an_inertial_transition_out_of_a_pause_starts_at_rest(rig):
    rig.player.play("slide")
    run(rig.world, 0.5)
    rig.player.pause()
    before = xs(rig, 0.1)[-1]
    rig.player.play("far", fade=1, inertial=True)
    close(xs(rig, 1 / 240), before, 0.001)


def test_a_mirrored_gaze_looks_the_other_way():
    clip = eg.Clip([eg.Channel(0, "gaze", [0], [(0.3, 0.1)])])
    close(Mirror(MODEL.asset).clip(clip).channels[0].values, [(-0.3, 0.1)])
