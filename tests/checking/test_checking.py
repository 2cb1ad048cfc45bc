"""`check`, `ecs-gltf check` and `ecs-gltf inspect`."""

import json
import math
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.app.cli import main
from tests.formats.mutation import Stats
from tests.support import MANNEQUIN, PLAYGROUND, Gltf, load_once, prefab, shared, turn


def found(checked):
    return [(issue.code, issue.pointer) for issue in eg.check(checked).issues if issue.severity != "info"]


@pytest.mark.parametrize("name", ["mannequin", "mannequin_cm", "mannequin_strings", "playground"])
def test_sound_files_are_clean(name):
    assert eg.check(eg.load(shared(f"authored/{name}.glb"))).issues == ()


def crate(physics, center=(0, 0, 0), size=(1, 3, 2)):
    gltf = Gltf(nodes=[{"name": "crate", "mesh": 0, "extras": {"physics": physics}}])
    corners = np.array([*product((-0.5, 0.5), repeat=3)]) * size + center
    gltf.mesh({"POSITION": gltf.accessor(corners)}, mode=0)
    return gltf


@pytest.mark.parametrize(
    ("physics", "center", "code"),
    [
        ({"type": "box"}, (9, 9, 9), None),
        ({"type": "convex"}, (9, 9, 9), None),
        ({"type": "box", "size": [1, 3, 2]}, (0, 0, 0), None),
        ({"type": "box", "size": [0.8, 2.5, 1.5]}, (0, 0, 0), None),
        ({"type": "box", "size": [40, 40, 40], "trigger": True}, (0, 0, 0), None),
        ({"type": "box", "size": [1, 2, 3]}, (0, 0, 0), "axes-swapped"),
        ({"type": "box", "size": [1, 2, 3], "center": [0, -4, 1.5]}, (0, 1.5, 4), "axes-swapped"),
        ({"type": "box", "size": [1, 3, 2], "center": [0, 0, 1.5]}, (0, 1.5, 0), "axes-swapped"),
        ({"type": "capsule", "radius": 0.75, "height": 1.5, "axis": "Z"}, (0, 0, 0), "axes-swapped"),
        ({"type": "box", "size": [1, 3, 2]}, (5, 0, 0), "collider-misplaced"),
        ({"type": "box", "size": [100, 300, 200]}, (0, 0, 0), "collider-misplaced"),
        ({"type": "sphere", "radius": 0.01}, (0, 0, 0), "collider-misplaced"),
    ],
)
def test_a_collider_against_its_mesh(physics, center, code):
    assert found(crate(physics, center).load()) == [(code, "/nodes/0/extras")] * bool(code)


@pytest.mark.parametrize(
    ("size", "physics", "code"),
    [
        ((14, 3, 0.3), {"size": [14, 0.3, 3]}, "axes-swapped"),
        ((1, 0.8, 0.6), {"size": [1, 0.6, 0.8]}, "axes-swapped"),
        ((20, 0.2, 20), {"size": [20, 0.2, 20], "center": [0, 2.5, 0]}, "collider-misplaced"),
    ],
)
def test_walls_and_floors_in_a_nested_prefab(tmp_path, size, physics, code):
    (tmp_path / "wall.gltf").write_bytes(crate({"type": "box"} | physics, size=size).text())
    (tmp_path / "level.gltf").write_bytes(Gltf(nodes=[{}, {"extras": {"prefab": "wall.gltf"}}]).text())
    assert found(eg.load(tmp_path / "level.gltf")) == [(code, "/nodes/1")]


def test_a_file_that_two_others_hold_is_reported_once(tmp_path):
    (tmp_path / "wall.gltf").write_bytes(crate({"type": "sphere", "radius": 0.01}).text())
    for name, held in {"hall": ["wall"], "yard": ["wall"], "level": ["hall", "yard", "wall"]}.items():
        nodes = [{"extras": {"prefab": f"{one}.gltf"}} for one in held]
        (tmp_path / f"{name}.gltf").write_bytes(Gltf(nodes=nodes).text())
    assert found(eg.load(tmp_path / "level.gltf")) == [("collider-misplaced", "/nodes/0")]


OPTIONS = {"components": {"physics": Stats}}


def test_the_games_own_options(capsys):
    assert main(["check", "--strict", "--options", f"{__name__}:OPTIONS", str(MANNEQUIN)]) == 1
    assert "Stats has no 'radius'" in capsys.readouterr().out


def changed(name, **fields):
    asset = load_once(MANNEQUIN).asset
    return eg.Prefab(
        replace(asset, nodes=[replace(n, **fields) if n.name == name else n for n in asset.nodes])
    )


def test_limbs_with_no_body_above_them():
    messages = [str(issue) for issue in eg.check(changed("hips", collider=None)).issues]
    loose = [re.search("node '(.*?)'", one)[1] for one in messages if "falls apart" in one]
    assert sorted(loose) == ["thigh_l", "thigh_r"]  # The chest has the most below it, and leads.


def test_a_named_parent_with_no_body():
    limit = eg.JointLimit("hinge", parent="post")
    door = eg.Node(collider=eg.Collider("sphere", radius=1), rigid_body=eg.RigidBody(), joint_limit=limit)
    assert found(prefab([eg.Node("post", children=[1]), door])) == [
        ("missing-parent-body", "/nodes/1/extras")
    ]


HINGE = eg.JointLimit("hinge", axis=(1, 0, 0), min=0, max=math.radians(90))
BALL = eg.JointLimit("ball_socket", swing=math.radians(40), twist=(0, math.radians(30)))
WEDGE = eg.JointLimit("ball_socket", swing_x=(0, math.radians(100)))


@pytest.mark.parametrize(
    ("limit", "axis", "degrees", "said"),
    [
        (HINGE, (1, 0, 0), 90, None),
        (HINGE, (1, 0, 0), 120, "30 degrees past its hinge's range"),
        (HINGE, (1, 0, 0), -10, "10 degrees past its hinge's range"),
        (HINGE, (0, 1, 0), 25, "25 degrees off its hinge's axis"),
        (BALL, (1, 0, 1), 39, None),
        (BALL, (1, 0, 1), 55, "15 degrees past its swing limit"),
        (BALL, (0, 1, 0), -20, "20 degrees past its twist limit"),
        (WEDGE, (1, 0, 0), 95, None),
        (WEDGE, (1, 0, 0), -35, "35 degrees past its swing limit"),
    ],
)
@pytest.mark.parametrize("turned", [1, 2])
def test_clips_against_limits(limit, axis, degrees, said, turned):
    ball, rest = eg.Collider("sphere", radius=1), turn((1, 2, 3), 70)
    nodes = [
        eg.Node(children=[1], collider=ball),
        eg.Node("untagged", children=[2], rotation=rest),
        eg.Node("knee", collider=ball, joint_limit=limit),
    ]
    start = nodes[turned].rotation
    keys = [start, eg.quat.multiply(start, turn(axis, degrees)), start]
    clip = eg.Clip([eg.Channel(turned, "rotation", [0, 0.5, 1], keys)], name="Kick")
    messages = [one.message for one in eg.check(prefab(nodes, clips=[clip])).issues if one.severity != "info"]
    assert messages == [f"clip 'Kick' turns node 'knee' {said}, at 0.50 s"] * bool(said)


def test_with_no_tags_the_two_traps_are_named():
    (issue,) = eg.check(eg.load(shared("authored/mannequin_bare.glb"))).issues
    assert issue.severity == "info"
    assert "Custom Properties" in issue.message
    assert "Pose Mode" in issue.message


def test_an_image_that_cannot_be_decoded():
    assert found(Gltf(images=[{"uri": "data:image/png;base64,AAAA"}]).load()) == [
        ("unreadable-image", "/images/0")
    ]


def test_exit_status_and_json(tmp_path, capsys):
    slip, wrong, absent = (str(tmp_path / name) for name in ("slip.gltf", "wrong.gltf", "absent.glb"))
    (tmp_path / "slip.gltf").write_bytes(crate({"type": "box", "frction": 1}).text())
    (tmp_path / "wrong.gltf").write_bytes(crate({"type": "capsul"}).text())
    assert main(["check", "--strict", str(MANNEQUIN), str(PLAYGROUND)]) == 0
    assert main(["check", slip]) == 0
    assert re.search(r"slip.gltf: warning: /nodes/0/extras.*Did you mean 'friction'", capsys.readouterr().out)
    assert [main(["check", *given]) for given in (["--strict", slip], [wrong, slip], [absent])] == [1, 1, 1]
    capsys.readouterr()
    assert main(["check", "--json", absent, slip, wrong]) == 1
    result = json.loads(capsys.readouterr().out)
    assert not result["ok"]
    assert [(one["file"], one["ok"], one["issues"][0]["code"]) for one in result["files"]] == [
        (absent, False, "unreadable"),
        (slip, True, "unknown-key"),
        (wrong, False, "bad-physics"),
    ]


def test_inspect(capsys):
    assert main(["inspect", str(MANNEQUIN)]) == 0
    out = capsys.readouterr().out
    for pattern in (
        r"colliders +15\n",
        r"\n( +)\d+ thigh_l \(joint, capsule\)\n\1  \d+ shin_l",
        r"Wave: 2 s",
        r": 20 joints",
        r"shin_l\n.*capsule, radius.*\n +limit: hinge.*min -140, max 0",
    ):
        assert re.search(pattern, out), pattern


def test_inspect_gives_damping_and_gravity_that_are_not_the_usual(tmp_path, capsys):
    path = tmp_path / "crate.gltf"
    tag = {"type": "box", "mass": 2, "linear_damping": 0, "angular_damping": 0, "gravity_factor": -0.5}
    path.write_bytes(crate(tag).text())
    assert main(["inspect", str(path)]) == 0
    assert "mass 2, angular_damping 0, gravity_factor -0.5\n" in capsys.readouterr().out


@pytest.mark.parametrize("command", [["check"], ["inspect"], ["build", "--mesh", "x", "-o", "out.lua"]])
def test_names_stay_text_in_a_terminal(tmp_path, capsys, command):
    name = "evil\x1b]0;title\x07\x9b2J\u202e\ud800\nforged"
    gltf = crate({"type": "box", name: 1})
    gltf.json["nodes"][0]["name"] = gltf.json["meshes"][0]["name"] = name
    (tmp_path / "a.gltf").write_bytes(gltf.text())
    main([*command, str(tmp_path / "a.gltf")])
    shown = "".join(capsys.readouterr())
    assert "evil" in shown
    assert not re.search("[\x1b\x07\x9b\u202e\ud800]|\nforged", shown)
