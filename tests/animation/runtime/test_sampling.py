import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import close, prefab, same_rotation, transform, triangle_mesh, turn

MORPHS = 6


def posed(world, channels, time):
    mesh = triangle_mesh(targets=[{}] * MORPHS)
    model = prefab([eg.Node(mesh=0)], meshes=[mesh], clips=[eg.Clip(channels)])
    root = world.spawn(model)
    world.get(root, eg.AnimationPlayer).play(0, start=time, loop=False)
    world.step(0)
    node = world.find(root, node=0)
    t, weights = transform(world, node), world.get(node, eg.Mesh).weights
    actual = {"position": t.position, "rotation": t.rotation, "scale": t.scale, "weights": weights}
    return actual, {
        target: value for (_, target), value in eg.sample_clip(model.asset.clips[0], time).items()
    }


@pytest.mark.parametrize(("time", "x"), [(-1, 1), (0.0999, 1), (0.1, 2), (0.29, 2), (0.3, 3), (9, 3)])
def test_a_step_changes_exactly_on_its_key(world, time, x):
    channel = eg.Channel(0, "position", [0, 0.1, 0.3], [(1, 0, 0), (2, 0, 0), (3, 0, 0)], "step")
    assert [values["position"][0] for values in posed(world, [channel], time)] == [x, x]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("degrees", [0.001, 5, 30, 51, 53, 120, 179])
def test_rotations_turn_at_constant_speed_the_short_way(world, degrees, sign):
    axis = (1, 2, -1)
    channel = eg.Channel(0, "rotation", [0, 1], [turn(axis, 20), sign * turn(axis, 20 + degrees)])
    for time in (0.1, 0.3, 0.8):
        for values in posed(world, [channel], time):
            same_rotation(values["rotation"], turn(axis, 20 + time * degrees), 2e-6)
            close(np.linalg.norm(values["rotation"]), 1, 1e-6)


def test_a_cubic_spline_reproduces_a_cubic(world):
    # x = t³ has the value 1 and slope 3 at t = 1, and 27 and 27 at t = 3.
    rows = [(x, 0, 0) for x in (99, 1, 3, 27, 27, 99)]
    for values in posed(world, [eg.Channel(0, "position", [1, 3], rows, "cubic")], 2.5):
        close(values["position"][0], 2.5**3)


def test_keys_at_one_time_are_a_jump(world):
    channel = eg.Channel(0, "position", [0, 1, 1, 2], [(x, 0, 0) for x in (0, 1, 5, 6)])
    close([posed(world, [channel], time)[0]["position"][0] for time in (0.5, 1, 1.5)], [0.5, 5, 5.5])


@pytest.mark.parametrize("seed", range(30))
def test_random_clips_match_the_float64_reference(world, seed):
    chance, channels = np.random.default_rng(seed), []
    for target, width in (("position", 3), ("rotation", 4), ("scale", 3), ("weights", MORPHS)):
        if not channels or chance.random() < 0.5:  # Otherwise it shares the last one's timeline.
            times, interpolation = (
                np.sort(chance.uniform(0, 2, chance.integers(1, 12))),
                chance.choice(["step", "linear", "cubic"]),
            )
        values = chance.normal(size=(len(times) * (3 if interpolation == "cubic" else 1), width))
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        channels.append(eg.Channel(0, target, times, values, str(interpolation)))
    for time in chance.uniform(-0.1, 2.1, 8):
        actual, expected = posed(world, channels, time)
        same_rotation(actual.pop("rotation"), expected.pop("rotation"), 2e-4)
        for target, value in expected.items():
            close(actual[target], value, 1e-4)


@pytest.mark.parametrize("widest", [5, 82, 179])
@pytest.mark.parametrize("count", [1, 4, 7])
def test_many_bones_turn_and_blend_at_constant_speed(world, count, widest):
    random = np.random.default_rng(count)
    axes, angles = random.normal(size=(count, 3)), random.uniform(0.8, 1, count) * widest
    keys = [
        [turn(axis, 10), turn(axis, 10 + angle) * (-1) ** at]
        for at, (axis, angle) in enumerate(zip(axes, angles, strict=True))
    ]
    clips = [
        eg.Clip([eg.Channel(node, "rotation", times, pair[part]) for node, pair in enumerate(keys)])
        for times, part in (([0, 1], slice(2)), ([0], slice(1)), ([0], slice(1, 2)))
    ]
    root = world.spawn(prefab([eg.Node()] * count, clips=clips))
    for motion in (0, eg.Blend({1: 0.7, 2: 0.3})):
        world.get(root, eg.AnimationPlayer).play(motion)
        world.step(0.3)
        for node, (axis, angle) in enumerate(zip(axes, angles, strict=True)):
            same_rotation(
                transform(world, world.find(root, node=node)).rotation, turn(axis, 10 + 0.3 * angle), 1e-6
            )
