"""No file may do more than raise `AssetError`, and leave the world as it was."""

import json
import random

import esper
import pytest

import ecs_gltf as eg
from ecs_gltf.saving import game
from tests.saving.game import COMPONENTS, prefabs
from tests.saving.test_saved_games import FORMAT_1
from tests.support import DT, MANNEQUIN

pytestmark = pytest.mark.physics("rapier")

ODD = [
    None,
    True,
    0,
    -1,
    3,
    2**31,
    10**30,
    1e-300,
    1e38,
    "",
    "x",
    [],
    [0, 0, 0],
    [[]],
    {},
    {"$": "shared", "index": 0},
]


def edited(**members):
    return json.dumps(json.loads(FORMAT_1.read_text()) | members).encode()


def with_component(name, value, **members):
    return edited(game={"1": {name: {"added": value}}}, **members)


NESTED = [[{"$": "shared", "index": at + 1}] * 2 for at in range(60)]
BOMB = {"$": "eg.Extras", "value": {"$": "shared", "index": 0}}
FILES = {
    "cut short": lambda: FORMAT_1.read_bytes()[:5000],
    "cut short|empty": lambda: b"",
    "not a saved game|model": MANNEQUIN.read_bytes,
    "not a saved game|JSON": lambda: b'{"asset": {"version": "2.0"}}',
    "damaged|nested": lambda: b"[" * 100_000,
    "a newer release saved it, in format 2": lambda: edited(version=2),
    "NaN is not JSON": lambda: edited(time={"seconds": float("nan")}),
    "/time: expected a number": lambda: edited(time={"seconds": "noon"}),
    "'os.system', which load.. needs among": lambda: with_component(
        "os.system", {"$": "object", "type": "os.system"}
    ),
    "is no kind of value": lambda: with_component("Enemy", {"$": "array", "type": "object", "value": ""}),
    "cannot name an image file": lambda: with_component("list", [{"$": "eg.TextureSource", "path": "a.png"}]),
    "cannot be used here": lambda: edited(
        components={"1": {"eg.Extras": {"added": BOMB}}}, shared=[*NESTED, 1]
    ),
    "more than the 2,000,000 entities": lambda: edited(
        instances=json.loads(FORMAT_1.read_text())["instances"]
        | {"spawned": [{"root": 1, "scene": 2}] * 100_000}
    ),
}


@pytest.mark.parametrize("message", FILES)
def test_a_bad_file_is_named_and_changes_nothing(world, tmp_path, message):
    root = world.spawn(prefabs()["man"])
    player = world.get(root, eg.AnimationPlayer)
    player.play("Run")
    world.step(DT)
    before = world.checksum()
    (tmp_path / "bad.json").write_bytes(FILES[message]())
    with pytest.raises(eg.AssetError, match=f"bad.json: .*{message.partition('|')[0]}"):
        world.load(tmp_path / "bad.json", prefabs(), COMPONENTS)
    assert (world.checksum(), player.clip) == (before, "Run")


def test_what_the_call_lacks_is_named(world, tmp_path):
    renamed = {name.upper(): one for name, one in prefabs().items()}
    for arguments, message in (
        ((tmp_path / "none.json", prefabs()), "no such file"),
        ((FORMAT_1, renamed, COMPONENTS), "needs a prefab named 'floor'.*'FLOOR'"),
        ((FORMAT_1, prefabs()), "needs among its components"),
    ):
        with pytest.raises(eg.AssetError, match=message):
            world.load(*arguments)
    with pytest.raises(TypeError, match="map names to prefabs"):
        world.load(FORMAT_1, [*prefabs().values()])
    with pytest.raises(OSError, match="cannot be written"):
        world.save(tmp_path / "no folder" / "a.json", {})


def test_an_oversized_file_is_not_read(world, tmp_path):
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(game.MAX_BYTES + 1)
    with pytest.raises(eg.AssetError, match="268,435,457 bytes"):
        world.load(tmp_path / "big.json", {})


def test_a_byte_order_mark_and_other_line_ends_make_no_difference(world, tmp_path):
    text = json.dumps(json.loads(FORMAT_1.read_text()), indent=1).replace("\n", "\r\n")
    sums = []
    for data in (FORMAT_1.read_bytes(), text.encode("utf-8-sig"), text.encode("utf-16")):
        (tmp_path / "a.json").write_bytes(data)
        world.load(tmp_path / "a.json", prefabs(), COMPONENTS)
        sums.append(world.checksum())
    assert sums == sums[:1] * 3


def mutate(document, chance):
    """Change or remove one value. It chooses level by level, so that long tables do not take all."""
    parent = document
    while True:
        key = chance.choice([*parent] if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key]) or chance.random() < 0.1:
            break
        parent = parent[key]
    if chance.random() < 0.15:
        del parent[key]
    else:
        parent[key] = chance.choice(ODD)


def fuzz(world, path, seeds):
    loaded = 0
    for seed in seeds:
        document = json.loads(FORMAT_1.read_text())
        mutate(document, random.Random(seed))
        path.write_text(json.dumps(document))
        try:
            world.load(path, prefabs(), COMPONENTS)
        except eg.AssetError:
            continue
        loaded += 1
        for _, agent in esper.get_component(eg.NavAgent) if world.navigation._level is None else ():
            agent.goal = None  # A game may be saved before its bake, and a goal is then an error of its own.
        for _ in range(3):
            world.step(DT)
    return loaded


def test_mutated_files(world, tmp_path):
    assert 0 < fuzz(world, tmp_path / "a.json", range(80)) < 80
