import pickle

import pytest

import ecs_gltf as eg
from ecs_gltf import State, Transition
from tests.animation.support import Rig, hold, slide
from tests.support import prefab

MODEL = prefab(
    [eg.Node()],
    clips=[
        hold("ten", (0, "position", (10, 0, 0))),
        hold("twenty", (0, "position", (20, 0, 0))),
        slide("cycle", 0, 2, events=[(1, "step")]),
        slide("long", 10, 14),
        slide("once", 0, 1, loop=False),
    ],
)


def machine(states, *transitions, **more):
    return eg.StateMachine(
        MODEL, states, transitions, **{"parameters": {"a": 0, "b": 0}, "triggers": ["go", "hit"], **more}
    )


def playing(world, *arguments, **more):
    rig = Rig(world, MODEL)
    rig.player.play(machine(*arguments, **more))
    return rig


def state_after(rig, dt):
    rig.world.step(dt)
    return rig.player.state


@pytest.mark.parametrize(
    ("when", "a", "b", "taken"),
    [
        *(
            (f"a {sign} 2", a, 0, eval(f"{a} {sign} 2"))
            for sign in ("<", "<=", "==", "!=", ">=", ">")
            for a in (1, 2, 3)
        ),
        *(
            (text, a, b, bool(eval(text)))
            for text in ("a and not b", "a or b", "a and b or not a and not b")
            for a in (0, 1)
            for b in (0, 1)
        ),
        ("a>-.5&&!b", True, False, True),
        ("a == true", True, 0, True),
    ],
)
def test_conditions_mean_what_they_do_in_python(world, when, a, b, taken):
    rig = playing(world, {"from": "ten", "to": "twenty"}, Transition("from", "to", when))
    rig.player.parameters["a"], rig.player.parameters["b"] = a, b
    assert state_after(rig, 0.1) == ("to" if taken else "from")


def test_a_transition_crossfades_and_can_be_turned_back_without_a_jump(world):
    rig = playing(
        world,
        {"x": "ten", "y": "twenty"},
        Transition("x", "y", "a", fade=1),
        Transition("y", "x", "not a", fade=1),
    )
    assert rig.x_after(1) == 10
    rig.player.parameters["a"] = True
    assert rig.x_after(0.6) == 16
    rig.player.parameters["a"] = False
    assert [rig.x_after(dt) for dt in (0, 0.5, 0.5)] == [16, 13, 10]


def test_a_trigger_is_spent_or_lapses_in_one_step(world):
    rig = playing(
        world, {"x": "ten", "y": "twenty"}, Transition("x", "y", "go and a"), Transition("y", "x", "go")
    )
    rig.player.trigger("go")
    assert state_after(rig, 0.1) == "x"
    rig.player.parameters["a"] = 1
    assert state_after(rig, 0.1) == "x"
    rig.player.trigger("go")
    assert [state_after(rig, 0.1) for _ in range(3)] == ["y"] * 3


def test_a_one_shot_shows_its_last_key_before_its_state_is_left(world):
    rig = playing(world, {"x": "once", "y": "twenty"}, Transition("x", "y", at_end=True, fade=0))
    assert [rig.x_after(0.4) for _ in range(4)] == [0.4, 0.8, 1, 20]


def test_a_trigger_waits_for_the_end_of_a_loop(world):
    rig = playing(world, {"x": "cycle", "y": "twenty"}, Transition("x", "y", "go", at_end=True))
    assert [state_after(rig, 0.9) for _ in range(4)] == ["x"] * 4
    rig.player.trigger("go")
    assert [state_after(rig, 0.3) for _ in range(3)] == ["x", "x", "y"]


def test_a_trigger_that_one_layer_awaits_is_spent_in_the_others(world):
    rig = playing(world, {"x": "cycle", "y": "twenty"}, Transition("x", "y", "go", at_end=True))
    top = rig.player.add_layer("top")
    top.play(machine({"none": None, "act": "long"}, Transition("*", "act", "go")))
    rig.player.trigger("go")
    assert [state_after(rig, 0.75) for _ in range(4)] == ["x", "x", "x", "y"]
    assert top.time == 13


def test_a_machine_gives_its_starting_value_to_what_a_blend_left_unset(world):
    rig = Rig(world, MODEL)
    rig.player.play(eg.Blend({"ten": "a", "twenty": "b"}))
    rig.player.parameters["b"] = 7
    for start in (1, 2):
        rig.player.play(machine({"x": "ten"}, parameters={"a": start, "b": start}))
        assert dict(rig.player.parameters) == {"a": 1, "b": 7}


def test_on_another_prefab_a_machine_finds_its_clips_by_name(world):
    rig = Rig(world, prefab([eg.Node()], clips=MODEL.asset.clips[::-1]))
    rig.player.play(machine({"x": eg.Blend({0: 1, MODEL.clip("twenty"): 1})}))
    assert rig.x_after(0) == 15


def test_from_any_state(world):
    states = {"x": "ten", "hurt": "once", "dead": "long"}
    rig = playing(world, states, Transition("*", "dead", "a", fade=0), Transition("*", "hurt", "hit", fade=0))
    for _ in range(2):  # A trigger starts its own state again.
        rig.player.trigger("hit")
        assert [rig.x_after(0.25), rig.x_after(0.25)] == [0.25, 0.5]
    rig.player.trigger("hit")
    rig.player.parameters["a"] = 1  # This is listed first, and does not start its state again.
    assert [rig.x_after(0.25), rig.x_after(0.25)] == [10.25, 10.5]


def test_a_ring_of_due_transitions_takes_one_a_step(world):
    rig = playing(
        world, {"x": "ten", "y": "twenty"}, Transition("x", "y", "not a"), Transition("y", "x", "not a")
    )
    assert [state_after(rig, 0.001) for _ in range(300)] == ["y", "x"] * 150
    assert 10 <= rig.nodes[0].position[0] <= 20


def test_a_synced_transition_keeps_the_phase(world):
    rig = playing(world, {"x": "cycle", "y": "long"}, Transition("x", "y", "go", fade=0, sync=True))
    world.step(0.5)
    rig.player.trigger("go")
    assert rig.x_after(0) == 11


def test_a_state_holds_a_blend_space_and_takes_its_speed_from_a_parameter(world):
    states = {"x": eg.BlendSpace("a", {"ten": 0, "twenty": 1}), "y": State("cycle", speed="b")}
    rig = playing(world, states, Transition("x", "y", "go", fade=0), parameters={"a": 0.3, "b": 3})
    assert rig.x_after(0.1) == 13
    rig.player.trigger("go")
    assert rig.x_after(0.5) == 1.5
    rig.player.parameters["b"] = -1
    assert rig.x_after(0.25) == 1.25


def test_instances_share_a_machine_but_not_its_state(world):
    shared = pickle.loads(
        pickle.dumps(machine({"x": "ten", "y": "twenty"}, Transition("x", "y", "a > 4.5", fade=0)))
    )
    rigs = [Rig(world, MODEL) for _ in range(10)]
    for number, rig in enumerate(rigs):
        rig.player.play(shared)
        rig.player.parameters["a"] = number
    assert [rig.x_after(0) for rig in rigs] == [10] * 5 + [20] * 5


def test_layers_share_parameters_and_triggers_and_an_empty_state_shows_what_is_below(world):
    rig = playing(world, {"x": "ten", "y": "twenty"}, Transition("x", "y", "go", fade=0))
    ways = Transition("none", "act", "go", fade=0), Transition("act", "none", at_end=True, fade=1)
    rig.player.add_layer("top").play(machine({"none": None, "act": "once"}, *ways))
    assert rig.x_after(0.5) == 10
    rig.player.trigger("go")
    assert [rig.x_after(0.5) for _ in range(4)] == [0.5, 1, 10.5, 20]
    assert (rig.player.state, rig.player.layer("top").state, rig.player.layer("top").clip) == (
        "y",
        "none",
        None,
    )


def test_a_paused_machine_waits_and_play_can_choose_the_state(world):
    definition = machine({"x": "ten", "y": "twenty"}, Transition("y", "x", "go"))
    rig = Rig(world, MODEL)
    rig.player.play(definition, state="y")
    rig.player.pause()
    rig.player.trigger("go")
    assert state_after(rig, 1) == "y"
    rig.player.resume()
    assert state_after(rig, 1) == "x"


@pytest.mark.parametrize(
    ("states", "way", "text"),
    [
        ({"x": "twnty"}, None, "state 'x'.*no clip 'twnty'. Did you mean 'twenty'"),
        ({"x": eg.BlendSpace("sped", {"ten": 0})}, None, "state 'x'.*Did you mean 'speed'"),
        ({"x": State("ten", speed="Speed")}, None, "Did you mean 'speed'"),
        ({"x": eg.Blend({"cycle": 1}, sync="stp")}, None, "Did you mean 'step'"),
        ({"idle": "ten"}, Transition("idle", "Idle", "go"), "from 'idle' to 'Idle'.*Did you mean 'idle'"),
        ({"idle": "ten"}, Transition(["idel"], "idle", "go"), "Did you mean 'idle'"),
        ({"x": "ten"}, Transition("x", "x", "sped > 1"), "Did you mean 'speed'"),
        ({"x": "ten"}, Transition("x", "x", "go > 1"), "is a trigger"),
        ({"x": "ten"}, Transition("x", "x", "speed + 1 > 2"), "cannot read 'speed \\+ 1 > 2'"),
    ],
)
def test_a_wrong_name_fails_where_it_is_defined(states, way, text):
    with pytest.raises((KeyError, ValueError), match=text):
        machine(states, *filter(None, [way]), parameters={"speed": 0})


def test_a_wrong_name_in_play_says_what_is_near(world):
    rig = playing(world, {"idle": "ten"}, parameters={"speed": 0})
    with pytest.raises(KeyError, match="Did you mean 'speed'"):
        rig.player.parameters["Speed"] = 1
    with pytest.raises(KeyError, match=r"Write trigger\('go'\)"):
        rig.player.parameters["go"] = 1
    with pytest.raises(KeyError, match="Did you mean 'hit'"):
        rig.player.trigger("hits")
    with pytest.raises(ValueError, match="speed"):
        rig.player.parameters["speed"] = float("nan")
    with pytest.raises(KeyError, match="Did you mean 'idle'"):
        rig.player.play(machine({"idle": "twenty"}), state="Idle")
    assert rig.x_after(0) == 10
