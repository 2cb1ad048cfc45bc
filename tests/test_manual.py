"""Runs every block of Python in the manual, among the names that its text takes for granted."""

import dataclasses
import enum
import re
import shutil

import esper
import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, PLAYGROUND, REPO, close, load_once, place, run

BLOCKS = {
    f"{page.stem}-{number}": block
    for page in sorted((REPO / "docs").glob("*.md"))
    for number, block in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S), 1)
}
FIRST_GAME = BLOCKS.pop("getting-started-1")


def names_in(world):
    body = load_once(MANNEQUIN)
    more = ("Limp", "Left", "Right", "Jump", "Pant", "RiseFromBack", "RiseFromFront")
    prefab = body.with_clips(**dict.fromkeys(more, body.clip("Walk")))
    level, hero = world.spawn(load_once(PLAYGROUND)), world.spawn(prefab)
    return {
        "eg": eg,
        "esper": esper,
        "dataclass": dataclasses.dataclass,
        "field": dataclasses.field,
        "world": world,
        "prefab": prefab,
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


def test_the_first_game_runs_where_it_is_steered(monkeypatch):
    def play(world):
        world.input.press("d")
        run(world, 1)
        ends.append((place(world, names["hero"]), world.get(names["hero"], eg.Transform).world_matrix[:3, 2]))

    names, ends = {}, []
    monkeypatch.setattr(eg, "run", play)
    exec(FIRST_GAME, names)
    close(ends, [[(3, 0, 0), (1, 0, 0)]], 0.06)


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
