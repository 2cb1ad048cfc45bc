import copy
import json

import pytest

import ecs_gltf as eg
from tests.support import Gltf, issues

MACHINE = {
    "start": "move",
    "parameters": {"speed": 0.25, "tired": False},
    "triggers": ["jump"],
    "states": {
        "jump": {"clip": "Jump", "loop": False, "speed": 2},
        "move": {"blend_space": "speed", "clips": {"Idle": 0, "Walk": 1}},
    },
    "transitions": [
        {"from": "*", "to": "jump", "when": "jump and not tired", "fade": 0},
        {"from": "jump", "to": "move", "at_end": True, "fade": 0},
    ],
}


def document(clip_extras=None, **members):
    gltf = Gltf(**{"nodes": [{}], **members})
    for name, x in (("Idle", 10), ("Walk", 20), ("Jump", 30)):
        gltf.clip(0, "translation", [0, 1], [(x, 0, 0)] * 2)
        gltf.json["animations"][-1]["name"] = name
    if clip_extras is not None:
        gltf.json["animations"][0]["extras"] = clip_extras
    return gltf


@pytest.mark.parametrize(
    ("extras", "loop", "root_motion"),
    [
        ({}, True, False),
        ({"loop": False, "root_motion": True, "author": "x"}, False, True),
        ({"Loop ": 0, "rootMotion": 1}, False, True),
        ({"looping": "No", "Root Motion": "TRUE"}, False, True),
        ("{loop: false, 'root_motion': True,}", False, True),
        ("a remark", True, False),
    ],
)
def test_flags(extras, loop, root_motion):
    clip = document(extras).load(strict=True).clip("Idle")
    assert (clip.loop, clip.root_motion) == (loop, root_motion)


@pytest.mark.parametrize(
    "events",
    [
        [{"time": 0.75, "name": "step"}, {"time": 0.25, "name": "step"}],
        [{"Time": "0.25 s", "Event": " step "}, {"t": ".75", "type": "step"}],
        [[0.25, "step"], ["step", 0.75]],
        {"step": [0.25, 0.75]},
        {"step": "0.25, 0.75"},
        {"step": "0,25; 0,75"},
        {"0.25": "step", "0.75": "step"},
        "[{time: .25, name: 'step'}, {time: .75, name: 'step'},]",
    ],
)
def test_events(events):
    assert document({"events": events}).load(strict=True).clip(0).events == (
        (0.25, "step", None),
        (0.75, "step", None),
    )


def test_an_events_other_keys_are_its_data():
    events = [{"type": "left", "time": 0, "name": "step"}, {"time": 1.004, "name": "hit", "data": 3}]
    assert document({"events": events}).load(strict=True).clip(0).events == (
        (0, "step", {"type": "left"}),
        (1, "hit", 3),
    )


@pytest.mark.parametrize(
    ("extras", "code", "text"),
    [
        ({"loop": "sometimes"}, "bad-clip-setting", "'Idle' loses its 'loop'"),
        ({"root_moton": True}, "unknown-key", "Did you mean 'root_motion'"),
        ({"root_motion": "Hips"}, "unknown-root", "no node 'Hips'"),
        ({"events": [{"frame": 12, "name": "step"}]}, "bad-clip-setting", "a time, in seconds"),
        ({"events": {"step": 12}}, "event-outside-clip", "from 0 to 1 seconds"),
        ({"events": 3}, "bad-clip-setting", "must be such as"),
    ],
)
def test_a_wrong_setting_is_reported(extras, code, text):
    (issue,) = document(extras).load().report.issues
    assert (issue.code, text in issue.message) == (code, True)
    assert issue.pointer.startswith("/animations/0/extras")


@pytest.mark.parametrize(
    ("members", "name"),
    [
        ({"extras": {"state_machine": MACHINE}}, "main"),
        ({"nodes": [{"extras": {"State Machine": json.dumps(MACHINE)}}]}, "main"),
        ({"scenes": [{"nodes": [0], "extras": {"stateMachine": repr({**MACHINE, "name": "hero"})}}]}, "hero"),
        ({"extras": {"state_machines": {"hero": MACHINE, "other": {"states": {"only": "Idle"}}}}}, "hero"),
    ],
)
def test_a_machine_from_extras_plays(world, members, name):
    root = world.spawn(document(**members).load(strict=True))
    player, node = world.get(root, eg.AnimationPlayer), world.get(world.find(root, node=0), eg.Transform)
    player.play(name)
    seen = []
    for step in range(4):
        if step == 1:
            player.trigger("jump")
        world.step(0.25)
        seen.append((player.state, node.position[0]))
    assert seen == [("move", 12.5), ("jump", 30), ("jump", 30), ("move", 12.5)]


@pytest.mark.parametrize(
    ("path", "value", "text"),
    [
        (["states", "jump", "clip"], "Jmp", "state 'jump': .*Did you mean 'Jump'"),
        (["states", "jump", "lop"], 0, "'jump': 'lop' is not known. Did you mean 'loop'"),
        (["states", "move", "blend_space"], "sped", "Did you mean 'speed'"),
        (["states", "move", "clips"], ["Idle"], "expected an object"),
        (["transitions", 0, "to"], "Jump", "Did you mean 'jump'"),
        (["transitions", 0, "when"], "__import__('os')", "cannot read"),
        (["transitions", 1, "fade"], -1, "number 1: .*fade"),
        (["start"], "mov", "Did you mean 'move'"),
    ],
)
def test_a_wrong_machine_is_dropped_and_reported(path, value, text):
    part = machine = copy.deepcopy(MACHINE)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    gltf = document(extras={"state_machine": machine})
    assert issues(gltf.load()) == [("error", "bad-state-machine", "/extras/state_machine")]
    with pytest.raises(eg.AssetError, match=text):
        gltf.load(strict=True)
