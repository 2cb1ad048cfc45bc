"""Runs the manual's blocks: Python among the names that its text takes for granted, and data as files."""

import dataclasses
import enum
import json
import math
import re
import shlex
import shutil

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf.app.cli import main
from tests import reference
from tests.support import MANNEQUIN, PLAYGROUND, REPO, TRIANGLE, Gltf, close, load_once, place, run


def blocks_of(language):
    return {
        f"{page.stem}-{number}": block
        for page in sorted((REPO / "docs").glob("*.md"))
        for number, block in enumerate(
            re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.S), 1
        )
    }


BLOCKS, DATA = blocks_of("python"), blocks_of("(?:json|lua)")
FIRST_GAME = [BLOCKS.pop(f"getting-started-{number}") for number in (1, 2, 3)]


def names_in(world):
    body = load_once(MANNEQUIN)
    more = ("Limp", "Left", "Right", "Jump", "Pant", "RiseFromBack", "RiseFromFront")
    prefab = body.with_clips(**dict.fromkeys(more, body.clip("Walk")))
    level, hero = world.spawn(load_once(PLAYGROUND)), world.spawn(prefab)
    morphs = eg.Primitive({"POSITION": TRIANGLE}, targets=[{"POSITION": TRIANGLE}] * 2)
    face = esper.create_entity(eg.Mesh(eg.MeshData([morphs], target_names=["mouthSmile", "cheekSquint"])))
    return {
        "eg": eg,
        "face": face,
        "avatar": hero,
        "esper": esper,
        "np": np,
        "dataclass": dataclasses.dataclass,
        "field": dataclasses.field,
        "world": world,
        "prefab": prefab,
        "playground": load_once(PLAYGROUND),
        "knight": body,
        "robot": body,
        "position": (0, 0, 0),
        "hero": hero,
        "root": hero,
        "enemy": world.spawn(prefab, position=(3, 0, 0)),
        "sword": world.find(level, "sword"),
        "handle": world.find(level, "door"),
        "entity": world.find(level, "bench"),
        "other_mesh_data": eg.shapes.box().asset.meshes[0],
        "player": world.get(hero, eg.AnimationPlayer),
        "ragdoll": world.get(hero, eg.Ragdoll),
        "t": world.get(hero, eg.Transform),
        "gold": eg.Material(),
        "Team": enum.Enum("Team", "RED BLUE"),
    }


@pytest.mark.parametrize("name", BLOCKS)
def test_a_block_runs(name, world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file, source in {
        "hero": MANNEQUIN,
        "level": PLAYGROUND,
        "mill": PLAYGROUND,
    }.items():
        shutil.copy(source, f"{file}.glb")
    (tmp_path / "sky.hdr").write_bytes(b"#?RGBE\n\n-Y 1 +X 2\n" + bytes([128] * 8))
    shutil.copy(REPO / "tests/audio/tones.ogg", "step.ogg")
    body = load_once(MANNEQUIN)
    moves = {
        file: eg.Prefab(dataclasses.replace(body.asset, clips=[body.clip(clip)]))
        for file, clip in (("run.glb", "Run"), ("moves.glb", "Wave"))
    }
    load, load_async = eg.load, eg.load_async
    monkeypatch.setattr(eg, "load", lambda path, **more: moves.get(path) or load(path, **more))
    monkeypatch.setattr(eg, "load_async", lambda path: ((loading := load_async(path)).result(), loading)[1])

    names, lines = names_in(world), BLOCKS[name].splitlines()
    failing = lines.pop() if "# raises" in lines[-1] else None
    world.step(0.1)
    exec("\n".join(lines), names)
    world.step(0.1)
    if failing:
        with pytest.raises(ValueError, match="read-only"):
            exec(failing, names)


def test_the_first_game_can_be_played():
    names = {}
    exec("\n".join(FIRST_GAME).replace("eg.run(world)", ""), names)
    with names["world"] as world:
        world.input.press("d")
        run(world, 0.5)
        close(place(world, names["hero"]), (1.7, 0, 5), 0.06)
        world.input.release("d")
        run(world, 4)
        world.input.press("space")
        run(world, 1)
        fallen = [ragdoll.position[1] for _, ragdoll in esper.get_component(eg.Ragdoll) if ragdoll.active]
        assert (len(fallen) > 3, max(fallen) < 0.6, names["score"].text) == (
            True,
            True,
            f"Score: {len(fallen)}",
        )


def test_the_first_commands_run(opengl, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(MANNEQUIN, "hero.glb")
    for line in blocks_of("sh")["getting-started-2"].splitlines():
        program, command, *arguments = shlex.split(line, comments=True)
        arguments += ["--screenshot", "hero.png"] * (command == "view")
        assert (program, main([command, *arguments])) == ("ecs-gltf", 0)
    assert re.search(r"Walk.*hero.glb: ok", capsys.readouterr().out, re.S)
    assert (tmp_path / "hero.png").exists()


def test_no_block_of_data_is_left_untested():
    assert set(DATA) == {"animation-1", "constraints-1", "extending-1", "loading-1", "physics-1"}


def test_the_state_machine_in_extras_jumps_unless_it_is_tired(world):
    gltf = Gltf(nodes=[{}], extras=json.loads(DATA["animation-1"]))
    for name in ("Idle", "Walk", "Jump"):
        index = gltf.clip(0, "translation", [0, 1], [[0, 0, 0], [0, 1, 0]])
        gltf.json["animations"][index]["name"] = name
    player, states = world.get(world.spawn(gltf.load(strict=True)), eg.AnimationPlayer), []
    player.play("main")
    for tired in (False, True):
        player.parameters["tired"] = tired
        player.trigger("jump")
        for seconds in (0.5, 1):
            run(world, seconds)
            states.append(player.state)
    assert states == ["jump", "move", "move", "move"]


def test_the_guard_in_extras_becomes_the_class_above_it(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = [{"name": "gate"}, {"name": "sentry", "extras": json.loads(DATA["extending-1"])}]
    (tmp_path / "level.glb").write_bytes(Gltf(nodes=nodes).text())
    exec(BLOCKS["extending-1"], names := names_in(world))
    level, guard = world.spawn(names["level"]), names["Guard"]
    expected = guard(world.find(level, "gate"), 50, names["Team"].BLUE, ["key", "gold"])
    assert world.get(world.find(level, "sentry"), guard) == expected


def test_the_readable_mesh_loads(tmp_path):
    (path := tmp_path / "triangle.lua").write_text(DATA["loading-1"])
    (primitive,) = eg.load(path, strict=True).asset.meshes[0].primitives
    close(primitive.attributes["POSITION"], [(-2, -1.5, 0), (2, -1.5, 0), (2, 1.5, 0)])
    close(primitive.attributes["COLOR_0"], [(1, 0, 1, 1), (1, 1, 0, 1), (0, 1, 1, 1)])


@pytest.mark.physics
def test_the_physics_tags_make_a_limb_of_flesh(world):
    nodes = [{"children": [1]}, {"extras": json.loads(DATA["physics-1"])}]
    limb = world.find(world.spawn(Gltf(nodes=nodes).load(strict=True)), node=1)
    world.step(0)
    hit, limit = world.physics.raycast((1, 0, 0), (-1, 0, 0), 2), world.get(limb, eg.JointLimit)
    assert (hit.entity, hit.surface, limit.type) == (limb, "flesh", "hinge")
    close([hit.distance, limit.min, limit.max], [0.9, 0, math.radians(145)], 0.005)


def test_the_door_in_extras_swings_shut(world):
    door = world.find(
        world.spawn(Gltf(nodes=[{"extras": json.loads(DATA["constraints-1"])}]).load(strict=True)), node=0
    )
    world.physics.apply_impulse(door, (0, 0, -20))
    angles = []
    for seconds in (0.5, 6):
        run(world, seconds)
        angles.append(world.get(door, eg.Constraint).angle)
    assert angles[0] > 0.3
    close(angles[1], 0, 0.02)


@pytest.mark.parametrize(
    "page", [REPO / "README.md", *sorted(REPO.glob("docs/*.md"))], ids=lambda page: page.stem
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings], path


def test_the_reference_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.page(), "run python -m tests.reference"
