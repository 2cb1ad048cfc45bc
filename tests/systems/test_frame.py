import sys
from dataclasses import dataclass

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import DT, MANNEQUIN, close, load_once, place, prefab, transform, triangle_mesh

SLIDER = prefab(
    [eg.Node("slider", mesh=0)],
    meshes=[triangle_mesh()],
    clips=[eg.Clip([eg.Channel(0, "position", [0, 1], [(0, 0, 0), (1, 0, 0)])])],
)


class Call(esper.Processor):
    def __init__(self, action):
        self.action = action

    def process(self, dt):
        self.action(dt)


def recorder(log, label):
    return Call(lambda dt: log.append(label))


@pytest.mark.parametrize("step", [eg.World.step, lambda world, dt: esper.process(dt)])
def test_stages_run_in_order(world, step):
    log = []
    for stage in reversed(eg.Stage):
        world.add_system(recorder(log, stage.name), stage)
    world.add_system(recorder(log, "second in POSE"), eg.Stage.POSE)
    esper.add_processor(recorder(log, "plain"), priority=-1000)
    step(world, DT)
    assert log == [
        "UPDATE",
        "plain",
        "ANIMATION",
        "POSE",
        "second in POSE",
        "TRANSFORM",
        "FIXED",
        "FIXED",
        "PHYSICS",
        "SKINNING",
        "LATE",
    ]


def test_each_stage_sees_the_work_before_it(world):
    root = world.spawn(SLIDER)
    world.get(root, eg.AnimationPlayer).play(0)
    slider, seen = transform(world, world.find(root, "slider")), []
    for stage in (eg.Stage.UPDATE, eg.Stage.POSE, eg.Stage.LATE):
        world.add_system(Call(lambda dt: seen.append(slider.world_position[0])), stage)
    world.add_system(Call(lambda dt: setattr(slider, "position", slider.position * 2)), eg.Stage.POSE)
    world.step(0.25)
    assert seen == [0, 0.25, 0.5]


def test_what_late_spawns_is_propagated_before_the_step_ends(world):
    world.add_system(Call(lambda dt: world.spawn(SLIDER, position=(7, 0, 0))), eg.Stage.LATE)
    world.step(DT)
    close(world._storage.meshes.records.columns[1][0, :, 0], (7, 8))


@pytest.mark.parametrize(("rate", "steps"), [(30, 120), (60, 120), (144, 120), (1000, 120), (1, 15)])
def test_fixed_systems_run_at_120_hz_up_to_a_cap(world, rate, steps):
    log = []
    world.add_system(Call(log.append), eg.Stage.FIXED)
    for _ in range(rate):
        world.step(1 / rate)
    assert log == [1 / 120] * steps


def test_systems_come_and_go_at_the_next_step(world):
    log = []
    twin, late = recorder(log, "twin"), recorder(log, "late")

    def swap(dt):
        log.append("swap")
        world.remove_system(swapper)
        world.add_system(late, eg.Stage.LATE)

    world.add_system(swapper := Call(swap))
    world.add_system(twin)
    world.step(DT)
    world.step(DT)
    assert log == ["swap", "twin", "twin", "late"]


def test_misuse_of_systems(world):
    world.add_system(system := Call(lambda dt: world.step(dt)))
    with pytest.raises(ValueError, match="already"):
        world.add_system(system)
    with pytest.raises(TypeError, match="instance"):
        world.add_system(Call)
    with pytest.raises(RuntimeError, match="during a step"):
        world.step(DT)
    world.remove_system(system)
    with pytest.raises(ValueError, match="not a system"):
        world.remove_system(system)
    for dt in (-1, np.nan):
        with pytest.raises(ValueError, match="dt"):
            world.step(dt)
    world.step(DT)


def test_a_frames_python_work_does_not_grow_with_the_crowd(world):
    def calls_in_a_frame(count):
        for root in world.spawn_many(SLIDER, np.zeros((count, 3))):
            world.get(root, eg.AnimationPlayer).play(0)
        world.step(DT)
        calls = []
        sys.setprofile(lambda frame, event, arg: calls.append(frame.f_code.co_name))
        world.step(DT)
        sys.setprofile(None)
        return calls

    few = calls_in_a_frame(2)
    assert calls_in_a_frame(500) == few
    assert not {"get_component", "get_components"} & set(few)


def test_one_open_world_per_context(world):
    with pytest.raises(RuntimeError, match="already has an open World"):
        eg.World()
    here = world.spawn(SLIDER, position=(1, 0, 0))
    esper.switch_world("other")
    with eg.World() as other:
        assert other.spawn(SLIDER, position=(2, 0, 0)) == here
        for use in (
            lambda: world.step(DT),
            lambda: world.spawn(SLIDER),
            lambda: world.get(here, eg.Transform),
        ):
            with pytest.raises(RuntimeError, match=r"switch_world\('test'\)"):
                use()
        close(place(other, here), (2, 0, 0))
    esper.switch_world("test")
    close(place(world, here), (1, 0, 0))


def test_closing_removes_what_it_made_so_that_another_can_follow():
    log = []
    mine = esper.create_entity(eg.Transform((1, 2, 3)), eg.Mesh(triangle_mesh()))
    esper.add_processor(recorder(log, "mine"))
    for _ in range(2):
        with eg.World() as world:
            world.add_system(recorder(log, "added"))
            root = world.spawn(load_once(MANNEQUIN), parent=mine)
            world.set_parent(world.find(root, "head"), None)
            world.get(root, eg.Ragdoll).activate()
            world.step(DT)
            close(world.vertices(mine)[0], (1, 2, 3))
        assert list(esper.get_entities()) == [mine]
    esper.process(DT)
    assert log == ["mine", "added", "mine", "added", "mine"]
    world.close()
    with pytest.raises(RuntimeError, match="closed"):
        world.step(DT)


@pytest.mark.parametrize("delete", [False, True])
def test_a_world_can_be_closed_from_another_context(delete):
    world = eg.World()
    world.spawn(load_once(MANNEQUIN))
    world.step(DT)
    esper.switch_world("other")
    bystander = esper.create_entity(eg.Transform())
    if delete:
        esper.delete_world("test")
    world.close()
    assert (esper.current_world, esper.entity_exists(bystander), "test" in esper.list_worlds()) == (
        "other",
        True,
        not delete,
    )
    esper.switch_world("test")
    assert list(esper.get_entities()) == []


def test_closing_spares_a_new_context_of_the_same_name():
    world = eg.World()
    world.spawn(SLIDER)
    esper.switch_world("other")
    esper.delete_world("test")
    esper.switch_world("test")
    strangers = [esper.create_entity() for _ in range(3)]
    world.close()
    esper.process()
    assert list(esper.get_entities()) == strangers


def test_a_faulty_component_does_not_stop_a_world_from_closing():
    with eg.World():
        entity = esper.create_entity(eg.Collider("box"))
    assert not esper.has_component(entity, eg.Collider)


def test_a_function_or_a_method_is_a_system(world):
    log, fixed = [], []

    @world.add_system
    def think(dt):
        log.append(dt)

    world.add_system(fixed.append, eg.Stage.FIXED)
    with pytest.raises(ValueError, match="append has already"):
        world.add_system(fixed.append)
    world.step(DT)
    assert {"think", "list.append"} <= world.timings.keys()
    world.remove_system(think)
    world.remove_system(fixed.append)
    world.step(DT)
    world.add_system(think, eg.Stage.LATE)
    esper.process(0.5)
    assert (log, fixed) == ([DT, 0.5], [1 / 120] * 2)


def test_systems_that_are_equal_are_still_two(world):
    @dataclass
    class Count:
        calls: int = 0

        def __call__(self, dt):
            self.calls += 1

    first, second = world.add_system(Count()), world.add_system(Count())
    world.remove_system(second)
    world.step(DT)
    assert (first.calls, second.calls) == (1, 0)


def test_a_fixed_system_that_removes_itself_runs_once(world):
    def once(dt):
        log.append(dt)
        world.remove_system(once)

    log = []
    world.add_system(once, eg.Stage.FIXED)
    for _ in range(2):
        world.step(0.1)
    assert log == [1 / 120]


async def awaiting(dt):
    pass


@pytest.mark.parametrize(
    ("system", "cause"),
    [(lambda: 0, r"\(dt\)"), (lambda world, dt: 0, r"\(dt\)"), (awaiting, "async"), (3, "function of dt")],
)
def test_what_could_not_run_is_refused_when_it_is_added(world, system, cause):
    with pytest.raises(TypeError, match=cause):
        world.add_system(system)


def test_a_function_can_be_moved_to_another_stage_between_two_steps(world):
    log = []
    think = world.add_system(lambda dt: log.append("think"))
    world.add_system(lambda dt: log.append("pose"), eg.Stage.POSE)
    world.step(DT)
    world.remove_system(think)
    world.add_system(think, eg.Stage.LATE)
    world.step(DT)
    assert log == ["think", "pose", "pose", "think"]
