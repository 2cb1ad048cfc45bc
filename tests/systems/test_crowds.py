"""Threads, lower update rates and timings."""

from dataclasses import replace

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import DT, MANNEQUIN, close, load_once, place, prefab, run, triangle_mesh


def play_a_crowd(threads):
    random, mannequin, story = np.random.default_rng(0), load_once(MANNEQUIN), []
    mannequin = mannequin.with_clips(replace(mannequin.clip("Walk"), events=[(0.2, "left"), (0.7, "right")]))
    moves = eg.BlendSpace("speed", {"Idle": 0, "Walk": 1, "Run": 2})
    ways = [eg.Transition("move", "wave", "go", fade=0.3), eg.Transition("wave", "move", "go", fade=0.3)]
    machine = eg.StateMachine(
        mannequin, {"move": moves, "wave": "Wave"}, ways, parameters={"speed": 1.5}, triggers=["go"]
    )
    with eg.World(threads=threads) as world:
        roots = world.spawn_many(mannequin, random.normal(0, 20, (40, 3)))
        first, players = roots[0], [world.get(root, eg.AnimationPlayer) for root in roots]
        world.set_parent(roots[1], world.find(roots[-1], "head"))  # Its rows come before its parent's.
        for player in players:
            player.play(machine, start=random.random())
        for _ in range(60):
            for index in random.integers(0, 40, 3):
                players[index].trigger("go")
            world.step(DT)
            story += [(event.entity - first, event.name) for event in world.animation_events]
        skins = [skin.joint_matrices for _, skin in sorted(esper.get_component(eg.Skin))]
        return story, np.array(skins), np.array([world.bounds(root) for root in roots])


def test_threads_change_no_bit_of_the_result(monkeypatch):
    monkeypatch.setattr("ecs_gltf.scene.storage.thread_pool._NODES_EACH", 10)
    (events, *alone), (shared_events, *shared) = play_a_crowd(1), play_a_crowd(np.int64(3))
    assert len(events) > 20
    assert shared_events == events
    for one, other in zip(alone, shared, strict=True):
        np.testing.assert_array_equal(one, other)


def test_a_crowd_plays_on_when_python_has_closed_its_thread_pools(monkeypatch):
    monkeypatch.setattr("ecs_gltf.scene.storage.thread_pool._NODES_EACH", 10)
    monkeypatch.setattr("concurrent.futures.thread._shutdown", True)  # as once the main thread has ended
    np.testing.assert_array_equal(play_a_crowd(2)[1], play_a_crowd(1)[1])


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2", True])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(ValueError, match="threads must be"):
        eg.World(threads=threads)
    eg.World().close()


def riser(world, *components, position, offset=(0, 0, 0)):
    """Its node rises at 1 m/s."""
    rise = eg.Clip([eg.Channel(0, "position", [0, 9], [(0, 0, 0), (0, 9, 0)])], events=[(0.51, "half")])
    nodes = [eg.Node("lift", children=[1]), eg.Node(mesh=0, position=offset)]
    root = world.spawn(prefab(nodes, meshes=[triangle_mesh()], clips=[rise]), *components, position=position)
    world.get(root, eg.AnimationPlayer).play(0)
    return root


def poses_in_a_second(world, root):
    heights, lift = [], world.find(root, "lift")
    for _ in range(61):
        world.step(DT)
        heights.append(place(world, lift)[1])
    return np.count_nonzero(np.diff(heights))


@pytest.mark.parametrize(
    ("position", "offset", "expected"),
    [
        ((0, 0, -10), (0, 0, 0), 60),
        ((0, 0, -50), (0, 0, 0), 15),
        ((0, 0, 10), (0, 0, 0), 4),  # behind the camera
        ((90, 0, -10), (0, 0, 0), 4),
        ((0, 0, 10), (0, 0, -20), 60),  # Its origin is behind, but its mesh is in view.
    ],
)
def test_an_update_rate_goes_by_distance_and_by_view(world, position, offset, expected):
    esper.create_entity(eg.Camera())
    root = riser(world, eg.UpdateRate(), position=position, offset=offset)
    assert poses_in_a_second(world, root) == pytest.approx(expected, abs=1)


def test_every_step_poses_with_no_camera_or_no_update_rate(world):
    root = riser(world, eg.UpdateRate(), position=(0, 0, 10))
    assert poses_in_a_second(world, root) == 60
    esper.create_entity(eg.Camera())
    assert poses_in_a_second(world, root) < 6
    esper.remove_component(root, eg.UpdateRate)
    assert poses_in_a_second(world, root) == 60
    esper.add_component(root, eg.UpdateRate())
    world.despawn(root)
    world.step(DT)
    assert poses_in_a_second(world, riser(world, position=(0, 0, 10))) == 60  # in the same rows


def test_a_skipped_player_keeps_time_and_shows_a_new_clip_or_a_step_of_zero_at_once(world):
    esper.create_entity(eg.Camera())
    root = riser(world, eg.UpdateRate(unseen=0.01), position=(0, 0, 30))
    player, lift = world.get(root, eg.AnimationPlayer), world.find(root, "lift")
    run(world, 31 * DT)
    assert [event.name for event in player.events] == ["half"]
    close([player.time, place(world, lift)[1]], [31 * DT, DT])
    world.step(0)
    close(place(world, lift)[1], 31 * DT)
    player.play(0, start=3)
    world.step(DT)
    close(place(world, lift)[1], 3 + DT)
    player.seek(5)
    world.step(DT)
    close(place(world, lift)[1], 5 + DT)


def test_a_far_crowd_is_posed_a_part_in_each_step(world):
    esper.create_entity(eg.Camera())
    lifts = [world.find(riser(world, eg.UpdateRate(), position=(0, 0, -50)), "lift") for _ in range(40)]
    heights = [(world.step(DT), world.transforms.read(lifts, "position")[:, 1])[1] for _ in range(9)]
    close(np.count_nonzero(np.diff(heights, axis=0), axis=1), 10, 2)


@pytest.mark.parametrize("given", [{"far": 0}, {"unseen": -1}, {"beyond": float("nan")}])
def test_a_bad_update_rate_is_refused(given):
    with pytest.raises(ValueError, match=f"UpdateRate.{next(iter(given))}"):
        eg.UpdateRate(**given)


def test_timings_give_each_class_of_system_its_own_time(world, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("ecs_gltf.systems.schedule.perf_counter", lambda: clock[0])

    class Think(esper.Processor):
        def process(self, dt):
            clock[0] += 1

    class Push(Think):
        pass

    for system, stage in ((Think(), eg.Stage.UPDATE), (Think(), eg.Stage.LATE), (Push(), eg.Stage.FIXED)):
        world.add_system(system, stage)
    assert world.timings == {}
    run(world, 0.1, dt=1 / 40)
    esper.process(1 / 40)  # which is not timed
    assert {name: took for name, took in world.timings.items() if took} == {"Think": 2, "Push": 3}
    assert {"AnimationSystem", "PhysicsSystem", "SkinningSystem"} <= world.timings.keys()
