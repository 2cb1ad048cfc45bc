import json
import math
import sys
from types import SimpleNamespace

import esper
import pytest

import ecs_gltf as eg
from ecs_gltf.window import gamepads
from tests.support import DT, close, run


@pytest.fixture
def keys(world):
    world.input.bind("jump", "space", "pad_a", "right_trigger", "wheel_up")
    world.input.bind_axis("walk_x", ("a", "d"), "left_stick_x")
    world.input.bind_axis("walk_y", ("w", "s"), "left_stick_y")
    return world.input


def test_an_action_goes_down_with_its_first_button_and_up_with_its_last(world, keys):
    pad, seen = keys.connect_gamepad(), []
    world.add_system(lambda dt: seen.append((keys.pressed("jump"), keys.held("jump"), keys.released("jump"))))
    for device, call, name in [(keys, "press", "space"), (pad, "press", "pad_a"), (keys, "release", "space")]:
        getattr(device, call)(name)
        world.step(DT)
    pad.disconnect()
    world.step(DT)
    keys.turn_wheel(1)
    run(world, 2 * DT)
    assert seen == [(1, 1, 0), (0, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (0, 0, 0)]
    assert keys.gamepads == []


def test_a_stick_has_a_round_dead_zone_and_a_diagonal_is_no_quicker(keys):
    pad = keys.connect_gamepad()
    for stick, expected in [
        ((0.1, -0.15), (0, 0)),
        ((0.36, -0.48), (0.3, -0.4)),
        ((1, 0.05), (0.9988, 0.0499)),
    ]:
        pad.move_stick("left", *stick)
        close(keys.vector("walk_x", "walk_y"), expected, 1e-3)
    pad.move_stick("left", 0, 0)
    keys.press("a")
    keys.press("s")
    close(keys.vector("walk_x", "walk_y"), (-math.sqrt(0.5), math.sqrt(0.5)))


def test_a_trembling_trigger_is_one_press_and_each_pad_has_its_own_state(world, keys):
    first, second = keys.connect_gamepad(), keys.connect_gamepad()
    presses = []
    for amount in (0.5, 0.61, 0.59, 0.61, 0.2):
        second.pull_trigger("right", amount)
        presses.append((keys.pressed("jump"), first.pressed("jump"), second.pressed("jump")))
        world.step(DT)
    assert [*map(sum, zip(*presses, strict=True))] == [1, 0, 1]


def test_the_mouse_is_an_axis_of_speed(world, keys):
    keys.bind_axis("look", "-mouse_x", "right_stick_x")
    turned = []
    world.add_system(lambda dt: turned.append(keys.axis("look") * world.real_dt))
    for dt in (0.01, 0.1):
        keys.move_mouse(0, 0, (50, 0))
        world.step(dt)
    close(turned, [-0.1, -0.1])


def test_rebinding_and_keeping_the_bindings(world, keys):
    stored = json.dumps(keys.bindings)
    keys.press("j")
    keys.bind("jump", *keys.presses)
    assert (keys.held("jump"), keys.pressed("jump")) == (True, False)
    keys.bindings = json.loads(stored)
    assert (keys.held("jump"), json.dumps(keys.bindings)) == (False, stored)
    for bad in ({"actions": {"jump": ["j"], "duck": ["ctlr"]}}, {"actions": {"jump": "j"}}, {"jump": ["j"]}):
        with pytest.raises(ValueError, match=r"Did you mean 'ctrl'|bindings are"):
            keys.bindings = bad
    assert json.dumps(keys.bindings) == stored


def test_unknown_names_are_errors(keys):
    for call, message in (
        (lambda: keys.pressed("jmup"), "no action was bound.*Did you mean 'jump'"),
        (lambda: keys.axis("walk"), "no axis 'walk'.*'walk_"),
        (lambda: keys.bind("left", "a"), "'left' is the name of a key"),
        (lambda: keys.bind_axis("turn", "a", "d"), "'a' is not a pair of buttons"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("step", [eg.World.step, lambda world, dt: esper.process(dt)])
def test_a_press_is_seen_once_although_a_system_raised(world, keys, step):
    seen = []

    @world.add_system
    def fragile(dt):
        seen.append((keys.presses, keys.wheel))
        if keys.pressed("jump"):
            raise ZeroDivisionError

    keys.turn_wheel(1)
    with pytest.raises(ZeroDivisionError):
        step(world, DT)
    keys.press("e")
    step(world, DT)
    assert seen == [(["wheel_up"], 1), (["e"], 0)]


def test_pyglets_controllers_come_and_go(opengl, keys, monkeypatch):
    if sys.platform == "linux":
        pytest.importorskip("pyglet.window.xlib")  # pyglet.input takes it for granted.
    from pyglet.input import base, controller

    class Manager(base.ControllerManager):
        get_controllers = list

    buttons = [base.Button(name) for name in "ab"]
    axes = [base.AbsoluteAxis(name, -100, 100) for name in ("x", "y", "hat_x", "hat_y")]
    device = SimpleNamespace(get_controls=lambda: buttons + axes, open=lambda *_: None, close=lambda: None)
    mapping = controller._parse_mapping("0,Pad,a:b0,leftshoulder:b1,leftx:a0,lefty:a1,dpright:h0.2,")
    plugged, manager = base.Controller(device, mapping), Manager()
    monkeypatch.setattr(gamepads, "_manager", lambda: manager)
    forwarding = gamepads.Gamepads(keys)
    manager.dispatch_event("on_connect", plugged)
    for control, value in zip([*buttons, *axes[1:3]], (1, 1, -100, 100), strict=True):
        control.value = value
    assert keys.presses == ["pad_a", "left_shoulder", "left_stick_up", "pad_right"]
    assert ([pad.name for pad in keys.gamepads], keys.vector("walk_x", "walk_y")) == (["Pad"], (0, -1))
    manager.dispatch_event("on_disconnect", plugged)
    assert (keys.gamepads, keys.released("jump"), keys.axis("walk_y")) == ([], True, 0)
    forwarding.close()
