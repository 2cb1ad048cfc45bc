import numpy as np
import pytest

import ecs_gltf as eg
from tests.animation.support import Rig, hold, slide
from tests.support import close, prefab

CYCLES = prefab(
    [eg.Node(), eg.Node()],
    clips=[
        slide("walk", 0, 2, events=[(0.5, "left")]),
        slide("run", 1, 2, node=1, events=[(1.75, "left")]),
        hold("stand", (0, "position", (0, 0, 0))),
    ],
)


def space_of(world, points):
    """Each clip holds its node at its own point, so the pose shows where the weights put it."""
    clips = [hold(f"{at}", (0, "position", (*point, 0, 0)[:3])) for at, point in enumerate(points)]
    rig = Rig(world, prefab([eg.Node()], clips=clips))
    rig.player.play(eg.BlendSpace(("x", "y")[: len(points[0])], dict(enumerate(points))))

    def at(*place):
        for name, value in zip("xy", place, strict=False):
            rig.player.parameters[name] = value
        world.step(0.1)
        return rig.nodes[0].position[: len(place)], rig.player.weights

    return at


@pytest.mark.parametrize(
    ("x", "weights"),
    [
        (-5, {"1": 1}),
        (0, {"1": 1}),
        (0.25, {"1": 0.75, "2": 0.25}),
        (1, {"2": 1}),
        (3.25, {"2": 0.25, "0": 0.75}),
        (1e300, {"0": 1}),
    ],
)
def test_a_line_mixes_the_two_neighbours(world, x, weights):
    assert space_of(world, [(4,), (0,), (1,)])(x)[1] == pytest.approx(weights)


def test_a_plane_gives_back_any_point_within_it_from_three_clips(world):
    random = np.random.default_rng(1)
    at = space_of(
        world, [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)] + random.uniform(-1, 1, (6, 2)).tolist()
    )
    for point in [*random.uniform(-1, 1, (200, 2)), (0, 0), (1, 1), (0.5, 0.5), (1, 0.3)]:
        pose, weights = at(*point)
        close(pose, point)
        assert len(weights) <= 3
        assert sum(weights.values()) == pytest.approx(1)


def test_a_plane_is_cut_along_its_short_diagonal(world):
    assert space_of(world, [(-5, 0), (5, 0), (0, 1), (0, -1)])(0, 0)[1] == pytest.approx({"2": 0.5, "3": 0.5})


@pytest.mark.parametrize(
    ("points", "place", "nearest"),
    [
        ([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)], (1, 1), (0.5, 0.5)),
        ([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)], (-9, 0.5), (-1, 0)),
        ([(0, 0), (2, 2), (1, 1)], (1, 0), (0.5, 0.5)),
        ([(0, 0), (0, 2)], (7, 1.5), (0, 1.5)),
        ([(3, 4)], (0, 0), (3, 4)),
    ],
)
def test_outside_the_points_the_nearest_place_counts(world, points, place, nearest):
    close(space_of(world, points)(*place)[0], nearest)


def phases(rig, share):
    return rig.nodes[0].position[0] / (1 - share) / 2, rig.nodes[1].position[0] / share - 1


def test_clips_stay_in_step_while_the_mix_changes(world):
    rig, phase = Rig(world, CYCLES), 0
    rig.player.play(eg.BlendSpace("speed", {"walk": 0, "run": 1}))
    for share in np.random.default_rng(2).uniform(0.1, 0.9, 100):
        rig.player.parameters["speed"] = share
        world.step(0.07)
        phase = (phase + 0.07 / (2 * (1 - share) + 1 * share)) % 1
        close(phases(rig, share), [phase, phase], 1e-4)


def test_a_clip_with_no_weight_keeps_step_and_a_pose_does_not_hurry_the_others(world):
    rig = Rig(world, CYCLES)
    rig.player.play(eg.BlendSpace("speed", {"stand": -1, "walk": 0, "run": 1}))
    rig.player.parameters["speed"] = -0.5
    world.step(0.5)
    rig.player.parameters["speed"] = 0.5
    world.step(0)
    close(phases(rig, 0.5), [0.25, 0.25])


def test_an_event_can_mark_where_clips_agree(world):
    rig = Rig(world, CYCLES)
    rig.player.play(eg.BlendSpace("speed", {"walk": 0, "run": 1}, sync="left"))
    rig.player.parameters["speed"] = 0.5
    world.step(0.15)
    close(phases(rig, 0.5), [0.35, 0.85])
    rig.player.seek(1.5)
    world.step(0)
    close(phases(rig, 0.5), [0.75, 0.25])


def test_without_sync_each_clip_keeps_its_own_time(world):
    rig = Rig(world, CYCLES)
    rig.player.play(eg.BlendSpace("speed", {"walk": 0, "run": 1}, sync=False))
    rig.player.parameters["speed"] = 0.5
    world.step(0.5)
    close(phases(rig, 0.5), [0.25, 0.5])


@pytest.mark.parametrize(
    ("parameters", "clips", "text"),
    [
        ("x", {}, "clips to points"),
        ("x", {"a": 0, "b": 0}, "a point of its own"),
        ("x", {"a": (0, 1)}, "a number each"),
        (("x", "y"), {"a": 0}, "two numbers"),
        ("x", {"a": float("nan")}, "a number each"),
        (("x", "y", "z"), {"a": (0, 0, 0)}, "one name, or two"),
    ],
)
def test_a_wrong_space_fails_where_it_is_defined(parameters, clips, text):
    with pytest.raises(ValueError, match=text):
        eg.BlendSpace(parameters, clips)
