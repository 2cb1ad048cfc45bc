import enum
import functools
import gc
import json
import math
import random
import subprocess
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.saving.game import COMPONENTS, Enemy, Game, Mood, Rules, having, machine, observe, prefabs
from tests.support import (
    DT,
    MANNEQUIN,
    REPO,
    Gltf,
    close,
    load_once,
    place,
    prefab,
    run,
    shared,
    transform,
    triangle_mesh,
)

FORMAT_1 = Path(__file__).with_name("format_1.json")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "save.json"


@pytest.fixture
def again(world, path):
    """Saves and loads, and checks that saving once more gives the same."""

    def again(named=None, components=()):
        named = prefabs() if named is None else named
        world.save(path, named)
        saved = json.loads(path.read_text())
        assert world.load(path, named, components).issues == ()
        world.save(path, named)
        for name in ("instances", "transforms", "components", "animation", "game"):
            assert json.loads(path.read_text())[name] == saved[name]

    return again


@pytest.mark.physics
@pytest.mark.parametrize("seed", range(3))
def test_a_game_opens_as_it_was_left_at_any_point(world, path, seed):
    game = Game(world, seed)
    for _ in range(4):
        game.play(40)
        world.step(DT)
        seen = observe(world)
        speeds = world.physics.velocities(bodies := having(eg.RigidBody, eg.Collider))
        dynamic = [world.get(body, eg.RigidBody).motion == "dynamic" for body in bodies]
        world.save(path, prefabs())
        game.play(3)
        assert world.load(path, prefabs(), COMPONENTS).issues == ()
        loaded = observe(world)
        for state in (seen, loaded):  # Bodies wake, and fall asleep again.
            state["ragdolls"] = [
                (active, pinned, strength) for active, pinned, _, strength in state["ragdolls"]
            ]
        assert [key for key in seen if seen[key] != loaded[key]] == []
        close(world.physics.velocities(bodies)[dynamic], speeds[dynamic], 1e-3)


@pytest.mark.physics
def test_it_goes_on_as_it_would_have(world, path):
    world.spawn(prefabs()["floor"], position=(0, -0.5, 0))
    world.navigation.bake(cell_size=0.2)
    fading, walker, jumper, doll = (world.spawn(prefabs()["man"], position=(x, 0, 0)) for x in (0, 3, 6, 9))
    crate = world.spawn(prefabs()["crate"], eg.RigidBody(linear_velocity=(1, 6, 0)), position=(-4, 1, 0))
    resting = world.spawn(prefabs()["crate"], eg.RigidBody(), position=(-8, 0.25, 0))
    lift = world.spawn(
        prefabs()["crate"], eg.RigidBody("kinematic", angular_velocity=(1, 0, 2)), position=(0, 5, 0)
    )
    esper.create_entity(eg.Transform((-8, 0, 0)), eg.Collider("box", size=(2, 2, 2), trigger=True))
    esper.add_component(walker, eg.NavAgent(goal=(3, 0, 9), speed_parameter="speed"))
    esper.add_component(jumper, eg.CharacterController(walk=(0, 0, 1)))
    world.get(walker, eg.AnimationPlayer).play(machine())
    player = world.get(fading, eg.AnimationPlayer)
    player.play("Run")
    world.get(doll, eg.Ragdoll).activate()
    run(world, 0.3)
    world.get(doll, eg.Ragdoll).deactivate(fade=1)
    player.play("Walk", fade=1, mirror=True, root_motion=True)
    player.warp((1, 0, 4))
    player.add_layer("arms", mask="chest", weight=0).play("Wave")
    player.layer("arms").fade_to(1, 2)
    world.get(jumper, eg.CharacterController).jump(5)
    run(world, 0.2)
    world.physics.apply_impulse(crate, (0, 0, 200))
    world.save(path, prefabs())
    entities = [entity for entity in having(eg.Transform) if entity not in (lift + 1, crate + 1)]

    def future():
        heard = set()
        for _ in range(24):
            world.step(DT)
            heard.update(entity for met in world.physics.contacts for entity in (met.a, met.b))
            heard.update(event.entity for event in world.physics.triggers)
        assert heard.isdisjoint((resting, resting + 1))
        return world.transforms.read(entities, "world_matrix")

    expected = future()
    world.load(path, prefabs())
    close(future(), expected, 0.02)


@pytest.mark.physics
def test_a_character_knows_its_ground_at_once_and_a_ragdoll_lies_still(world, again):
    floor = world.spawn(prefabs()["floor"], position=(0, -0.5, 0))
    hero, doll = (
        world.spawn(prefabs()["man"], eg.CharacterController()),
        world.spawn(prefabs()["man"], position=(3, 0, 0)),
    )
    world.get(doll, eg.Ragdoll).activate()
    run(world, 3)
    bones = world.get(doll, eg.Ragdoll).bones
    lying = world.transforms.read(bones, "world_position")
    again()
    assert world.get(hero, eg.CharacterController).ground.entity == floor + 1
    run(world, 0.5)
    close(world.transforms.read(bones, "world_position"), lying, 0.05)


@pytest.mark.physics("rapier")
def test_constraints_keep_their_frames_drives_and_breaks(world, again):
    swinging, dropped, gone = (
        world.spawn(prefabs()["crate"], eg.RigidBody(), position=(x, 0, 0)) for x in (1, 4, 8)
    )
    hinge = esper.create_entity(eg.Constraint.hinge(swinging, anchor=(-1, 0, 0)))
    weak = esper.create_entity(eg.Constraint.fixed(dropped, break_force=1))
    ended = esper.create_entity(eg.Constraint.fixed(gone))
    world.get(hinge, eg.Constraint).drive(velocity=-1)
    run(world, 0.5)
    world.despawn(gone)
    again()
    close(world.get(hinge, eg.Constraint).angle, -0.5, 0.02)
    run(world, 0.5)
    close(place(world, swinging), (math.cos(1), -math.sin(1), 0), 0.02)
    assert [(one.broken, one.active) for one in (world.get(e, eg.Constraint) for e in (weak, ended))] == [
        (True, False),
        (False, False),
    ]


def test_what_the_game_did_to_an_instance_is_kept(world, again):
    man, other = (world.spawn(prefabs()["man"]) for _ in range(2))
    hand, head, foot = world.find(other, "hand_l"), world.find(man, "head"), world.find(man, "foot_l")
    world.attach(crate := world.spawn(prefabs()["crate"]), world.find(man, "hand_r"), grab=None, solid=False)
    world.set_parent(hand, None, keep_world=True)
    esper.add_component(head, eg.LookAt(other))
    esper.remove_component(head, eg.Collider)
    esper.remove_component(man, eg.AnimationPlayer)
    esper.remove_component(world.find(man, "chest"), eg.Transform)
    material = prefabs()["man"].asset.materials[0]
    esper.add_component(man, eg.Appearance(material={material: replace(material, metallic=0.25)}))
    world.step(DT)
    world.despawn_many([other, foot])
    world.environment.fog = 30
    world.view.camera = camera = esper.create_entity(eg.FollowCamera(man), eg.Tags("main"), eg.Text("Hi"))
    entities, where = having(eg.Transform), place(world, hand)
    again()
    world.step(0)
    assert having(eg.Transform) == sorted({*entities, camera})
    close(place(world, hand), where)
    assert (world.get(hand, eg.Name), transform(world, crate).parent) == ("hand_l", world.find(man, "hand_r"))
    assert (esper.has_component(head, eg.Collider), esper.has_component(man, eg.AnimationPlayer)) == (
        False,
        False,
    )
    assert world.get(man, eg.Appearance).material[material].metallic == 0.25
    assert (world.environment.fog, world.view.camera, world.tagged("main")) == (30, camera, [camera])
    assert esper.create_entity() == camera + 1


def test_entities_made_by_hand_need_no_prefab(world, again):
    bone = esper.create_entity(eg.Transform((0, 1, 0)), eg.Name("bone"))
    texture = eg.Texture(eg.TextureSource(pixels=np.full((2, 2, 3), 9, np.uint8)))
    mesh = triangle_mesh(material=eg.Material(base_color_texture=texture))
    shown = [esper.create_entity(eg.Mesh(mesh), eg.Light("point", intensity=3)) for _ in range(2)]
    clip = eg.Clip(
        [eg.Channel("bone", "position", [0, 1], [(0, 0, 0), (4, 0, 0)])], name="slide", events=[(0.9, "tick")]
    )
    owner = esper.create_entity(eg.AnimationPlayer([clip], [bone]))
    ground = esper.create_entity(eg.Collider("heightfield", heights=np.eye(3), size=(4, 1, 4)))
    world.get(owner, eg.AnimationPlayer).play("slide")
    world.step(0.25)
    again({})
    world.step(0.25)
    close(place(world, bone), (2, 0, 0))
    world.get(owner, eg.AnimationPlayer).stop()
    world.step(0)
    close(place(world, bone), (0, 1, 0))
    first, second = (world.get(entity, eg.Mesh).data for entity in shown)
    assert first is second
    close(first.primitives[0].material.base_color_texture.source.pixels, 9)
    close(world.get(ground, eg.Collider).heights, np.eye(3))


def test_an_avatar_keeps_its_face_and_costs_little(world, path):
    def weights():
        return [mesh.weights.tolist() for _, mesh in esper.get_component(eg.Mesh)]

    avatar = load_once(shared("outside/rigs/Godette_vrm_v4.vrm"))
    root = world.spawn(avatar)
    neutral = weights()
    world.save(path, {"avatar": avatar})
    assert json.loads(path.read_text())["components"] == {}
    world.get(root, eg.Expressions)["happy"] = 1
    world.step(DT)
    smiling = weights()
    world.save(path, {"avatar": avatar})
    world.load(path, {"avatar": avatar})
    world.step(DT)
    assert weights() == smiling != neutral
    world.get(root, eg.Expressions)["happy"] = 0
    world.step(DT)
    assert weights() == neutral


class Slot(NamedTuple):
    item: str
    count: int


class Colour(enum.Flag):
    RED = 1
    BLUE = 2


@dataclass(frozen=True)
class Stats:
    colour: Colour


@dataclass
class Bag:
    anything: object = None
    slots: list[Slot] = field(default_factory=list)
    stats: Stats | None = None

    def __post_init__(self):
        self.opened = getattr(self, "opened", 0) + 1


def test_the_games_values_keep_their_types_and_what_they_share(world, path):
    values = [
        None,
        True,
        2**70,
        -0.0,
        math.inf,
        "é\ud800",
        b"\xff",
        (1, [2]),
        {1: 2, (3,): 4},
        {"$": 1},
        {1},
        frozenset("a"),
    ]
    values += [deque([1], maxlen=3), Colour.RED | Colour.BLUE, prefabs()["man"], eg.Name("a")]
    root = world.spawn(prefabs()["man"], Bag(values, [Slot("key", 2)], Stats(Colour.RED)))
    bag = world.get(root, Bag)
    bag.opened = 5
    held = {
        "bag": bag,
        "player": world.get(root, eg.AnimationPlayer),
        "grid": np.eye(2, dtype="f2"),
        "dice": np.random.default_rng(3),
    }
    other = esper.create_entity(Bag(held, bag.slots))
    held["itself"] = world.get(other, Bag)
    world.save(path, prefabs())
    world.load(path, prefabs(), [Bag])
    loaded, second = world.get(root, Bag), world.get(other, Bag)
    assert (loaded == bag, repr(loaded), loaded.opened, loaded is bag) == (True, repr(bag), 5, False)
    assert second.slots is loaded.slots
    assert second.anything["bag"] is loaded
    assert second.anything["itself"] is second
    assert second.anything["player"] is world.get(root, eg.AnimationPlayer)
    assert repr(second.anything["grid"]) == repr(held["grid"])
    assert second.anything["dice"].random() == held["dice"].random()


def test_a_type_may_gain_and_lose_fields(world, path):
    esper.create_entity(Rules(random.Random(1)))
    world.save(path, {})
    newer = dataclass(slots=True)(
        type("Rules", (), {"__annotations__": {"dice": object, "level": int}, "level": 4})
    )
    report = world.load(path, {}, [newer])
    assert (world.get(1, newer).level, [issue.message for issue in report.issues]) == (
        4,
        ["Rules no longer has a field 'log'"],
    )
    with pytest.raises(eg.AssetError, match=r"Rules\.level was not saved, and has no default"):
        world.load(path, {}, [dataclass(type("Rules", (), {"__annotations__": {"level": int}}))])


def test_a_changed_prefab_is_matched_and_the_rest_reported(world, path):
    def slide(name):
        return eg.Clip([eg.Channel("door", "position", [0, 1], [(0, 0, 0), (1, 0, 0)])], name=name)

    lamp = prefab([eg.Node("bulb")], source="lamp")
    nodes = [
        eg.Node("door"),
        eg.Node("rug", children=[2]),
        eg.Node("pin"),
        eg.Node("hook", prefab=lamp),
        eg.Node("shelf"),
    ]
    old = prefab(nodes, clips=[slide("open"), slide("shut")])
    roots = world.spawn_many(old, [(0, 0, 0), (5, 0, 0)])
    door, rug, shelf, bulb = (world.find(roots[0], name) for name in ("door", "rug", "shelf", "bulb"))
    cat = esper.create_entity(eg.Transform(parent=rug), eg.LookAt(rug))
    transform(world, shelf).scale = transform(world, bulb).scale = 2
    for root, clip in zip(roots, ("open", "shut"), strict=True):
        world.get(root, eg.AnimationPlayer).play(clip)
    world.step(0.5)
    world.save(path, {"room": old})
    nodes = [
        eg.Node("shelf", position=(0, 3, 0)),
        eg.Node("hook", prefab=lamp),
        eg.Node("door"),
        eg.Node("niche", prefab=lamp),
        eg.Node("a"),
        eg.Node("b"),
    ]
    new = prefab(nodes, clips=[slide("open")])
    report = world.load(path, {"room": new})
    assert [issue.message.split("'")[-2] for issue in report.issues][:2] == ["rug", "pin"]
    assert "no clip 'shut'" in report.issues[2].message
    assert [world.find(roots[0], name) for name in ("door", "shelf")] == [door, shelf]
    assert (len(having(eg.Name)), esper.entity_exists(rug), transform(world, cat).parent) == (
        16,
        False,
        roots[0],
    )
    world.step(0.25)
    close(
        [
            place(world, door),
            place(world, shelf),
            transform(world, shelf).scale,
            transform(world, bulb).scale,
        ],
        [(0.75, 0, 0), (0, 3, 0), (2, 2, 2), (2, 2, 2)],
    )
    world.save(path, {"room": new})
    assert world.load(path, {"room": new}).issues == ()
    assert world.find(roots[0], "door") == door


class Opaque:
    pass


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda world: world.spawn(eg.shapes.sphere()), r"entity \d+ is an instance of <Prefab .*not among"),
        (
            lambda world: esper.create_entity(Opaque(), eg.Name("x")),
            r"Opaque of entity \d+ \('x'\).*transient",
        ),
        (lambda world: esper.create_entity(Bag(print)), "Bag of entity .*builtin_function"),
        (lambda world: esper.create_entity(Bag(eg.shapes.box())), "Bag of entity .*not among the prefabs"),
        (lambda world: esper.create_entity(Bag(np.array([None]))), "array of object"),
        (
            lambda world: esper.create_entity(Bag(dataclass(type("Bag", (), {}))())),
            "another type is named Bag",
        ),
    ],
)
def test_what_cannot_be_stored_is_named_and_the_old_file_stays(world, path, make, message):
    world.save(path, prefabs())
    before = path.read_bytes()
    make(world)
    with pytest.raises((TypeError, ValueError), match=message):
        world.save(path, prefabs())
    assert ([*path.parent.iterdir()], path.read_bytes()) == ([path], before)


def test_a_transient_component_is_left_out(world, again):
    entity = esper.create_entity(Enemy(), eg.transient(type("Socket", (), {}))())
    again({}, [Enemy])
    assert [*map(type, esper.components_for_entity(entity))] == [Enemy]


@pytest.mark.physics("rapier")
def test_it_opens_in_a_fresh_process_on_the_other_engine(world, path):
    game = Game(world, 5)
    game.play(30)
    world.save(path, prefabs())
    program = (
        "import ecs_gltf as eg, sys; from tests.saving.game import *; world = eg.World(physics='bullet');"
        "world.load(sys.argv[1], prefabs(), COMPONENTS); print(observe(world)['poses'].hex());"
        "Game(world).play(30)"
    )
    printed = subprocess.run(
        [sys.executable, "-c", program, path], cwd=REPO, stdout=subprocess.PIPE, check=True
    ).stdout
    assert printed.decode().split()[-1] == observe(world)["poses"].hex()


@pytest.mark.physics
def test_a_system_can_load(world, path):
    crate = world.spawn(prefabs()["crate"], eg.RigidBody())
    world.save(path, prefabs())
    world.add_system(lambda dt: world.time > 0.2 and world.load(path, prefabs()))
    run(world, 0.7)
    assert place(world, crate)[1] > -0.3
    assert esper.list_worlds() == ["default", "test"]


@pytest.mark.physics("rapier")
def test_format_1_opens_whole(world):
    """The file is never written again. Its scene is told by what is checked here."""
    assert world.load(FORMAT_1, prefabs(), COMPONENTS).issues == ()
    hero, chaser, doll = having(Enemy)
    player = world.get(hero, eg.AnimationPlayer)
    close(world.time, 1)
    assert (player.clip, player.layer("arms").clip, world.get(chaser, eg.AnimationPlayer).state) == (
        "Run",
        "Wave",
        "move",
    )
    close([*player.weights.values()], (0.5, 0.5))
    assert (world.get(hero, Enemy).mood, world.get(hero, Enemy).grudges) == (Mood.ANGRY, [doll])
    assert (world.get(chaser, eg.NavAgent).goal, world.get(doll, eg.Ragdoll).active) == (hero, True)
    assert world.get(world.find(hero, "head"), eg.LookAt).target == chaser
    ((_, rope),) = esper.get_component(eg.Constraint)
    assert (rope.active, world.environment.fog, world.navigation.is_clear((0, 0, 0), (5, 0, 0))) == (
        True,
        40,
        True,
    )
    run(world, 1)
    close(math.dist(place(world, rope.body), (-5, 4, 0)), 2, 0.02)


@dataclass(eq=False)
class Box:
    held: object = None


def test_linked_data_of_any_depth_is_stored_and_summed(world, path):
    cells = [Box([]) for _ in range(900)]
    for at, cell in enumerate(cells):
        cell.held += [cells[at - 1], cells[at - 30], at]
    chain = functools.reduce(lambda inner, _: Box(inner), range(2000), "end")
    entity = esper.create_entity(Box((cells[0], chain)))
    before = world.checksum()
    world.save(path, {})
    world.load(path, {}, [Box])
    assert world.checksum() == before
    cell, chain = world.get(entity, Box).held
    assert cell.held[0].held[1].held[2] == 869
    assert functools.reduce(lambda box, _: box.held, range(2000), chain) == "end"
    cell.held[0].held[2] = len
    assert world.checksum() != before


def test_enums_go_by_name_and_the_rarer_containers_keep_their_kinds(world, path):
    mood, marks = enum.Enum("Mood", "IDLE HUNT"), enum.Flag("Marks", "A B C")
    plain = [Counter("aab"), OrderedDict(b=1), defaultdict(list, a=[1]), np.float32(0.1)]
    entity = esper.create_entity(Box([mood.HUNT, marks.A | marks.C, *plain]))
    world.save(path, {})
    mood, marks = enum.Enum("Mood", "IDLE FLEE HUNT"), enum.Flag("Marks", "C Z B A")
    world.load(path, {}, [Box, mood, marks])
    assert repr(world.get(entity, Box).held) == repr([mood.HUNT, marks.A | marks.C, *plain])
    with pytest.raises(eg.AssetError, match="Mood no longer has a member 'HUNT'"):
        world.load(path, {}, [Box, enum.Enum("Mood", "IDLE"), marks])


def test_what_hung_from_a_lost_node_stays_where_it_was(world, path):
    old = Gltf(nodes=[{"name": "kept"}, {"name": "hook", "translation": [2, 0, 0]}]).load()
    hook = world.find(world.spawn(old, position=(0, 0, 3)), "hook")
    esper.add_component(hook, Box())
    lamp = esper.create_entity(eg.Transform((0, 1, 0), parent=hook))
    world.save(path, {"room": old})
    report = world.load(path, {"room": Gltf(nodes=[{"name": "kept"}]).load()}, [Box])
    close(world.get(lamp, eg.Transform).world_position, (2, 1, 3))
    assert f"the Box of entity {hook} went with its node" in str(report)


def test_loading_in_a_game_loop_leaves_no_old_worlds_behind(world, tmp_path):
    named = {"box": eg.shapes.box(mass=1)}
    world.spawn_many(named["box"], [(0, 2 * y, 0) for y in range(50)])
    world.step(0.1)
    world.save(tmp_path / "a.json", named)
    gc.collect()
    with eg.relaxed_gc():
        for _ in range(3):
            world.load(tmp_path / "a.json", named)
        assert gc.collect() < 50


@pytest.mark.physics("rapier")
def test_the_last_frames_events_are_still_to_be_seen_after_a_load(world, tmp_path):
    def events():
        return repr(
            [world.physics.contacts, world.physics.triggers, world.physics.breaks, world.animation_events]
        )

    man = load_once(MANNEQUIN)
    named = {"ball": eg.shapes.sphere(mass=1), "floor": eg.shapes.plane()}
    named["man"] = man.with_clips(replace(man.clip("Walk"), events=[(0.05, "step", {"foot": "left"})]))
    world.spawn(named["floor"])
    world.spawn(named["ball"], position=(0, 0.51, 0))
    world.spawn(named["ball"], eg.Constraint.fixed(break_force=1), position=(3, 3, 0))
    esper.create_entity(eg.Collider("sphere", radius=1, trigger=True))
    world.get(world.spawn(named["man"], position=(9, 0, 0)), eg.AnimationPlayer).play("Walk")
    world.step(0.1)
    before = events()
    assert all(kind in before for kind in ("Contact", "TriggerEvent", "ConstraintBreak", "'left'"))
    world.save(tmp_path / "a.json", named)
    world.step(0.1)
    world.load(tmp_path / "a.json", named)
    assert events() == before
