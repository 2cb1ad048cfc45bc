"""`load(components=)`, and nested prefabs."""

import enum
import itertools
import json
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Literal, NamedTuple, NewType

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, Gltf, close, issues, place


class Team(enum.Enum):
    RED = "red"
    DARK_BLUE = 2


@dataclass
class Armour:
    front: float = 0
    back: float = 0


@dataclass
class Health:
    points: float = 100
    max_lives: int = 1
    heals: bool = False
    team: Team = Team.RED
    armour: Armour = field(default_factory=Armour)
    drops: list[str] = field(default_factory=list)
    home: tuple[float, float, float] = (0, 0, 0)
    mood: Literal["calm", "angry"] = "calm"
    title: str | None = None
    plates: list[Armour] = field(default_factory=list)
    resists: dict[str, float] = field(default_factory=dict)

    def __post_init__(self):
        if self.points < 0:
            raise ValueError("points must not be negative")


@dataclass
class Patrol:
    start: eg.Entity
    stops: list[eg.Entity] = field(default_factory=list)
    heading: np.ndarray = field(default_factory=lambda: np.zeros(3))


def load(*nodes, **options):
    return Gltf(nodes=list(nodes)).load(components={"health": Health, "patrol": Patrol}, **options)


@pytest.mark.parametrize(
    ("extras", "expected"),
    [
        ({"health": {"points": 5, "max_lives": 3.0, "heals": 1}}, Health(5, 3, True)),
        ({" Health": {"POINTS": "0,5", "maxLives": "3", "heals": "yes"}}, Health(0.5, 3, True)),
        ({"health": "{'points': .5, team: 'Dark Blue',}"}, Health(0.5, team=Team.DARK_BLUE)),
        ({"health": "points=7; mood=ANGRY"}, Health(7, mood="angry")),
        ('{"health": {"team": 2}}', Health(team=Team.DARK_BLUE)),
        ({"health": 30}, Health(30)),
        ({"health": 0}, Health(0)),
        ({"health": True}, Health()),
        ({"health": {}}, Health()),
        ({"health.points": 3, "health_max_lives": 2, "healthHeals": True}, Health(3, 2, True)),
        ({"health.armour.front": 3, "health_bar": "wide"}, Health(armour=Armour(3))),
        ({"health": {"armour": '{"back": 2}', "title": "Sir"}}, Health(armour=Armour(0, 2), title="Sir")),
        ({"health": {"drops": "key, gold coin"}}, Health(drops=["key", "gold coin"])),
        ({"health": {"drops": ["key"], "home": "1, 2, 3"}}, Health(drops=["key"], home=(1, 2, 3))),
        ({"health": {"home": {"x": 1, "y": 2, "z": 3}, "title": None}}, Health(home=(1, 2, 3))),
        ({"health": {"plates": [{"front": 1}, {"back": "2"}]}}, Health(plates=[Armour(1), Armour(0, 2)])),
        ({"health": {"resists": {"fire": "0.5"}}}, Health(resists={"fire": 0.5})),
        ({"health": False}, None),
        ({"wealth_tax": 3}, None),
    ],
)
def test_spellings(world, extras, expected):
    root = world.spawn(load({"extras": extras}, strict=True))
    assert esper.try_component(world.find(root, node=0), Health) == expected


@pytest.mark.parametrize(
    ("extras", "cause"),
    [
        ({"health": {"points": "lots"}}, "points = 'lots', which must be a number"),
        ({"health": {"max_lives": 1.5}}, "whole number"),
        ({"health": {"team": "rde"}}, "Did you mean"),
        ({"health": {"home": [1, 2]}}, "3 items"),
        ({"health": {"armour": {"front": []}}}, "armour = .* front = "),
        ({"health": {"points": -1}}, "must not be negative"),
        ({"health": {"points": 1}, "health.points": 2}, "'points' twice"),
        ({"health": '{"points": '}, "cannot be read"),
        ({"patrol": {}}, "no 'start'"),
        ({"patrol": {"start": "ork"}}, "names no node. Did you mean 'orc'"),
        ({"patrol": {"start": 7}}, "not the number of a node"),
    ],
)
def test_faults_are_found_at_load_and_cost_only_that_component(world, extras, cause):
    nodes = {"name": "orc", "extras": extras}, {"extras": {"health": 1}}
    with pytest.raises(eg.AssetError, match=f"/nodes/0/extras/.*node 'orc' loses.*{cause}"):
        load(*nodes, strict=True)
    world.spawn(load(*nodes))
    assert [health for _, health in esper.get_component(Health)] == [Health(1)]


@pytest.mark.parametrize(
    ("extras", "meant"), [({"health": {"pionts": 1}}, "points"), ({"helth": 1}, "health")]
)
def test_a_slip_is_a_warning(extras, meant):
    (issue,) = load({"extras": extras}).report.issues
    assert issue.severity == "warning"
    assert f"Did you mean {meant!r}" in issue.message


def test_each_instance_has_its_own_and_its_own_entities(world):
    patrol = {"start": {"name": "post", "type": "Object"}, "stops": ["gate", 1], "heading": [0, 0, 1]}
    prefab = load(
        {"extras": {"patrol": patrol, "health": {}}}, {"name": "post"}, {"name": "gate"}, strict=True
    )
    for root in [world.spawn(prefab) for _ in range(2)]:
        guard, post, gate = (world.find(root, node=node) for node in range(3))
        mine, health = world.get(guard, Patrol), world.get(guard, Health)
        assert (mine.start, mine.stops, mine.heading.tolist(), health) == (
            post,
            [gate, post],
            [0, 0, 1],
            Health(),
        )
        assert type(mine.start) is int
        mine.heading += 1
        health.armour.front, health.drops[:] = 9, ["x"]


class Point(NamedTuple):
    x: float
    y: float = 0


Wet = enum.Flag("Wet", "RAIN SEA")


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (float | None, 1, 1),
        (float | None, 0, 0),
        (NewType("Points", float), 1, 1),
        (enum.IntEnum("Level", "LOW HIGH"), 1, 1),
        (str, "No", "No"),
        (str, "{name}: hello", "{name}: hello"),
        (Literal["on", "off"], "off", "off"),
        (eg.Entity, "rig:Hips", 3),
        (eg.Entity | None, {"name": "rig:Hips", "type": "Object"}, 3),
        (Point, "1, 2", Point(1, 2)),
        (Armour, [1, 2], Armour(1, 2)),
        (Path, "a/b.wav", Path("a/b.wav")),
        (Wet, "rain | sea", Wet(3)),
        (list[int], "10,20", [10, 20]),
        (np.ndarray, [[1, 2], [3, 4]], [[1, 2], [3, 4]]),
    ],
)
def test_a_lone_value(world, hint, value, expected):
    kind = make_dataclass("One", [("first", hint, None)])
    gltf = Gltf(nodes=[{"extras": {"one": value}}, {"name": "rig:Hips"}])
    root = world.spawn(gltf.load(components={"one": kind}, strict=True))
    assert root == 1
    np.testing.assert_equal(world.get(world.find(root, node=0), kind).first, expected)


def test_default_factories_run_for_each_instance(world):
    kind = make_dataclass("Named", [("key", object, field(default_factory=itertools.count().__next__))])
    world.spawn_many(
        Gltf(nodes=[{"extras": {"named": True}}]).load(components={"named": kind}), np.zeros((3, 3))
    )
    assert len({named.key for _, named in esper.get_component(kind)}) == 3


def test_a_repeated_name_means_the_nearest(world):
    guard = {"extras": {"patrol": "post"}}
    root = world.spawn(
        load({"children": [1, 2]}, guard, {"name": "post"}, {"children": [4, 5]}, guard, {"name": "post"})
    )
    assert [world.get(world.find(root, node=node), Patrol).start for node in (1, 4)] == [
        world.find(root, node=node) for node in (2, 5)
    ]


def test_from_an_extension_a_mesh_and_a_scene(world):
    gltf = Gltf(
        nodes=[
            {"extensions": {"GAME_armour": {"front": 4}}},
            {"mesh": 0},
            {"mesh": 0, "extras": {"health": 2}},
        ],
        scenes=[{"nodes": [0, 1, 2], "extras": {"health": 3}}],
        extensionsRequired=["GAME_armour"],
    )
    gltf.mesh()
    gltf.json["meshes"][0]["extras"] = {"health": 1}
    root = world.spawn(gltf.load(components={"GAME_armour": Armour, "health": Health}, strict=True))
    assert world.get(world.find(root, node=0), Armour) == Armour(4)
    owners = world.find(root, node=1), world.find(root, node=2), root
    assert [world.get(owner, Health).points for owner in owners] == [1, 2, 3]


def test_a_type_that_cannot_be_read_is_refused_at_once():
    @dataclass
    class Odd:
        sound: complex

    with pytest.raises(TypeError, match=r"Odd\.sound"):
        eg.load("unread.glb", components={"odd": Odd})
    with pytest.raises(TypeError, match="dataclasses"):
        eg.load("unread.glb", components={"odd": dict})


def write(path, *nodes):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"asset": {"version": "2.0"}, "nodes": nodes}))
    return path


def holding(uri, **more):
    return {"extras": {"prefab": uri}, **more}


def test_nested_prefabs_are_whole_instances(world, tmp_path):
    (tmp_path / "man.glb").write_bytes(MANNEQUIN.read_bytes())
    write(tmp_path / "props/post.gltf", holding("../man.glb", name="stand"), {"extras": {"health": 4}})
    level = write(
        tmp_path / "level.gltf", *(holding("props/post.gltf", translation=[x, 0, 0]) for x in (2, 5))
    )
    root = world.spawn(eg.load(level, components={"health": Health}, strict=True), position=(0, 0, 1))
    men = sorted(esper.get_components(eg.AnimationPlayer, eg.Ragdoll))
    close([place(world, man) for man, _ in men], [(2, 0, 1), (5, 0, 1)])
    assert [health.points for _, health in esper.get_component(Health)] == [4, 4]
    world.despawn(root)
    world.step(0)
    assert esper.get_component(eg.Transform) == []


def test_cycles_of_prefabs_are_refused(tmp_path):
    write(tmp_path / "b.gltf", holding("sub/../a.gltf"))
    (tmp_path / "sub").mkdir()
    with pytest.raises(eg.AssetError, match=r"a\.gltf holds b\.gltf holds a\.gltf"):
        eg.load(write(tmp_path / "a.gltf", holding("b.gltf")))


def test_prefabs_that_multiply_are_refused(tmp_path):
    path = write(tmp_path / "0.gltf", {})
    for level in range(1, 10):
        path = write(tmp_path / f"{level}.gltf", *[holding(path.name)] * 10)
    with pytest.raises(eg.AssetError, match=r"Limits\.nodes"):
        eg.load(path)


def test_a_missing_broken_or_forbidden_prefab_is_dropped(tmp_path):
    write(tmp_path / "outside.gltf", {})
    level = write(
        tmp_path / "mod/level.gltf", *map(holding, ("gone.glb", "bad.glb", "../outside.gltf", "orc"))
    )
    (tmp_path / "mod/bad.glb").write_bytes(b"glTF")
    assert issues(eg.load(level, root=level.parent)) == [
        ("error", "missing-prefab", f"/nodes/{n}") for n in range(3)
    ]
