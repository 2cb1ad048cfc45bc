import copy
import gc
import mmap
import pickle
import random
import threading
import weakref
from array import array
from collections import Counter, OrderedDict, defaultdict, deque
from contextlib import contextmanager
from dataclasses import dataclass
from types import FunctionType, ModuleType, SimpleNamespace

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf import marks
from ecs_gltf.saving.file.engine_types import RECIPES
from ecs_gltf.saving.memory.graph import owner_of
from ecs_gltf.scene.storage.store import Store
from tests.saving.game import Enemy, Game, having, observe, prefabs
from tests.support import DT, close, place, run

exact = pytest.mark.physics("rapier")


@contextmanager
def other_world(**options):
    esper.switch_world("other")
    with eg.World(**options) as world:
        yield world
    esper.switch_world("test")
    esper.delete_world("other")


def assert_same_frames(frames, expected):
    for index, (frame, other) in enumerate(zip(frames, expected, strict=True)):
        assert [key for key in frame if frame[key] != other[key]] == [], f"in frame {index}"


@exact
@pytest.mark.parametrize("seed", range(4))
def test_a_restore_at_any_point_replays_bit_for_bit(world, seed):
    game, chance = Game(world, seed), random.Random(seed)
    snapshots, sums, frames = [], [], []
    for _ in range(150):
        snapshots.append(world.snapshot())
        sums.append(world.checksum())
        frames += game.play(1)
    for start in chance.sample(range(120), 5):
        world.restore(snapshots[start])
        assert world.checksum() == sums[start]
        assert_same_frames(game.play(30), frames[start : start + 30])
        game.dice.random()  # It goes another way for a while.
        game.play(5)
        world.snapshot()


@exact
def test_taking_snapshots_and_checksums_and_saving_change_nothing(world, tmp_path):
    game = Game(world, 7)
    frames = []
    for frame in range(60):
        world.snapshot()
        world.checksum()
        if frame % 10 == 0:
            world.save(tmp_path / "a.json", prefabs())
        frames += game.play(1)
    with other_world() as untouched:
        assert_same_frames(Game(untouched, 7).play(60), frames)


@exact
@pytest.mark.parametrize("send", [lambda one: one, lambda one: pickle.loads(pickle.dumps(one))])
def test_another_world_goes_on_alike_from_a_snapshot(world, send):
    game = Game(world, 11)
    game.play(80)
    snapshot, sums = world.snapshot(), world.checksum()
    frames = game.play(40)
    with other_world() as other:
        stale = other.get(other.spawn(prefabs()["man"]), eg.Transform)
        game, sent = Game(other), send(snapshot)
        for _ in range(2):
            other.restore(sent)
            assert other.checksum() == sums
            assert_same_frames(game.play(40), frames)
        with pytest.raises(eg.DespawnedError):
            stale.position = (1, 2, 3)


@pytest.mark.physics
def test_ids_and_handles_come_back_and_later_handles_die(world):
    kept, gone = (world.spawn(prefabs()["man"], position=(x, 0, 0)) for x in (1, 2))
    handles = [world.get(entity, eg.Transform) for entity in (kept, gone)]
    snapshot = world.snapshot()
    handles[0].position = (9, 9, 9)
    world.despawn(gone)
    run(world, 0.1)
    later = world.spawn(prefabs()["man"], eg.CharacterController(), eg.Appearance(), eg.FootIK())
    world.step(DT)
    late = dict(esper._entities[later])
    world.restore(snapshot)
    assert (having(eg.Ragdoll), world.time) == ([kept, gone], 0)
    close([handle.position[0] for handle in handles], (1, 2))
    assert world.spawn(prefabs()["man"], eg.CharacterController(), eg.Appearance()) == later
    for use in (
        lambda: late[eg.Transform].position,
        late[eg.Ragdoll].activate,
        late[eg.AnimationPlayer].stop,
    ):
        with pytest.raises(eg.DespawnedError):
            use()
    before = world.checksum()
    late[eg.CharacterController].walk = (1, 0, 0)
    late[eg.Appearance].visible = False
    late[eg.FootIK].weight = 0.5
    assert world.checksum() == before
    run(world, 0.1)


@pytest.mark.physics
def test_bodies_keep_their_speed_and_contacts_are_not_heard_twice(world):
    world.spawn(prefabs()["floor"], position=(0, -0.5, 0))
    resting = world.spawn(prefabs()["crate"], eg.RigidBody(), position=(3, 0.25, 0))
    flying = world.spawn(prefabs()["crate"], eg.RigidBody(linear_velocity=(1, 9, 0)), position=(0, 1, 0))
    run(world, 1)
    snapshot = world.snapshot()
    run(world, 0.3)
    expected = [place(world, entity) for entity in (resting, flying)]
    world.despawn(resting)
    run(world, 2)
    world.restore(snapshot)
    assert [event for _ in range(18) for event in world.step(DT) or world.physics.contacts] == []
    close([place(world, entity) for entity in (resting, flying)], expected, 0.01)


@pytest.mark.physics("bullet")
def test_a_whole_game_goes_on_after_a_restore_on_pybullet(world):
    game = Game(world, 1)
    game.play(60)
    snapshot, seen = world.snapshot(), observe(world)
    for _ in range(2):
        game.play(20)
        world.restore(snapshot)
        assert {key for key, value in observe(world).items() if value != seen[key]} <= {"ragdolls"}


@dataclass(frozen=True)
class Box:
    content: object


class Slotted:
    __slots__ = ("early", "late")


def test_the_games_own_objects_are_put_back_in_place(world):
    slotted, table = Slotted(), np.arange(20_000.0)
    slotted.early = shared = [1]
    thing = SimpleNamespace(
        shared=Box((shared, {"again": shared})),
        slotted=slotted,
        view=table[::2],
        ordered=OrderedDict(a=1, b=2),
        counts=Counter("aab"),
        lists=defaultdict(list),
        queue=deque([1, 2], maxlen=2),
        seen={1},
        buffers=(bytearray(b"ab"), array("i", [1])),
        objects=np.array([None, shared], object),
        dice=(random.Random(1), np.random.default_rng(1), np.random.RandomState(1)),
        world=world,
    )
    thing.itself = thing
    esper.create_entity(thing)
    snapshot, sums = world.snapshot(), world.checksum()

    def change(one):
        one.slotted.early.append(2)
        one.slotted.late = one.view[-1] = one.objects[0] = one.extra = 5
        one.ordered.move_to_end("a")
        one.counts["c"] += 1
        for container in (one.lists["new"], one.queue, *one.buffers):
            container.append(3)
        one.seen.add(2)
        return [dice.random() for dice in one.dice]

    def check(one):
        assert one.shared.content == ([1], {"again": [1]})
        assert one.slotted.early is one.shared.content[0] is one.objects[1]
        assert (hasattr(one.slotted, "late"), hasattr(one, "extra"), one.itself is one) == (
            False,
            False,
            True,
        )
        assert (one.view[-1], one.objects[0], [*one.ordered], one.counts.total()) == (
            19_998,
            None,
            ["a", "b"],
            3,
        )
        assert (one.lists, [*one.queue], one.seen, [*map(len, one.buffers)]) == ({}, [1, 2], {1}, [2, 1])
        assert change(one) == draws
        assert [*one.queue] == [2, 3]

    draws = change(thing)
    assert [key for key, value in world.checksum().items() if value != sums[key]] == ["SimpleNamespace"]
    world.restore(snapshot)
    check(thing)
    with other_world() as other:
        other.restore(pickle.loads(pickle.dumps(snapshot)))
        assert other.checksum() == sums
        check(arrived := esper.get_component(SimpleNamespace)[0][1])
        assert arrived.world is other


def test_a_change_is_seen_however_long_an_object_has_kept_still(world):
    chance = random.Random(0)
    enemies = [Enemy() for _ in range(300)]
    for enemy in enemies:
        esper.create_entity(enemy)
    history = []
    for _ in range(60):
        enemy = chance.choice(enemies)
        match chance.randrange(4):
            case 0:
                enemy.memory[0] += 1
            case 1:
                enemy.grudges = [[chance.random()]]
            case 2:
                vars(enemy)[f"key {chance.random()}"] = (
                    vars(enemy).pop([*vars(enemy)][-1]) if len(vars(enemy)) > 4 else 0
                )
            case 3 if enemy.grudges:
                enemy.grudges[0].append(1)
        history.append((world.snapshot(), repr([*map(vars, enemies)]) if len(history) % 6 == 0 else None))
    for snapshot, text in chance.sample(history, 60):
        world.restore(snapshot)
        assert text is None or repr([*map(vars, enemies)]) == text


def test_what_has_left_the_world_is_let_go_and_left_alone(world):
    entity = esper.create_entity(first := Enemy())
    world.snapshot()
    esper.add_component(entity, second := Enemy())
    snapshot = world.snapshot()
    first.health = 1
    world.restore(snapshot)
    assert first.health == 1
    watch = weakref.ref(second)
    esper.remove_component(entity, Enemy)
    del second, snapshot
    world.snapshot()
    assert watch() is None


def test_what_cannot_be_copied_is_named_and_can_opt_out(world):
    @dataclass
    class Link:
        lock: object = None
        sent: int = 0

    entity = esper.create_entity(link := Link(), eg.Name("peer"))
    world.snapshot()
    link.lock = threading.Lock()
    with pytest.raises(TypeError, match=r"Link of entity 1 \('peer'\).*lock cannot be copied.*transient"):
        world.snapshot()
    eg.transient(Link)
    snapshot = world.snapshot()
    link.sent = 3
    world.restore(snapshot)
    assert (world.get(entity, Link).sent, "Link" in str(world.checksum())) == (3, False)
    with other_world() as other:
        other.restore(snapshot)
        assert esper.components_for_entity(entity) == ("peer",)


@pytest.mark.physics
def test_a_system_can_restore_but_not_in_the_middle_of_physics(world):
    crate = world.spawn(prefabs()["crate"], eg.RigidBody())
    snapshot = world.snapshot()
    world.add_system(lambda dt: world.time > 0.2 and world.restore(snapshot))
    run(world, 2)
    assert place(world, crate)[1] > -0.3
    world.add_system(lambda dt: world.snapshot(), eg.Stage.FIXED)
    with pytest.raises(RuntimeError, match="FIXED"):
        world.step(DT)
    with pytest.raises(TypeError, match="takes a Snapshot"):
        world.restore("save.json")


@pytest.mark.physics("rapier")
def test_a_snapshot_is_refused_on_the_other_engine(world, monkeypatch):
    snapshot = world.snapshot()
    monkeypatch.setattr("ecs_gltf.physics.engines.installed_engines", lambda: ["bullet"])
    with other_world() as other, pytest.raises(ValueError, match="only a saved game"):
        other.restore(snapshot)


@exact
def test_the_checksum_says_which_part_differs(world):
    Game(world, 2).play(5)
    snapshot, sums = world.snapshot(), world.checksum()
    man = having(Enemy)[0]
    changes = {
        "Enemy": lambda: world.get(man, Enemy).grudges.append(1),
        "transforms": lambda: setattr(world.get(man, eg.Transform), "scale", 1.0001),
        "animation": lambda: world.get(man, eg.AnimationPlayer).trigger("greet"),
        "physics": lambda: world.physics.apply_impulse(man, (0, 1, 0)),
        "instances": esper.create_entity,
        "navigation": lambda: setattr(esper.get_component(eg.NavAgent)[0][1], "speed", 1),
    }
    for part, change in changes.items():
        change()
        assert [key for key, value in world.checksum().items() if value != sums[key]] == [part]
        world.restore(snapshot)


def test_a_handle_cannot_be_pickled_but_can_be_copied(world):
    root = world.spawn(prefabs()["man"], eg.CharacterController(), eg.NavAgent(), eg.Appearance())
    handles = [
        world.get(root, kind)
        for kind in (eg.Transform, eg.Ragdoll, eg.CharacterController, eg.NavAgent, eg.Appearance)
    ]
    handles += [esper.get_component(kind)[0][1] for kind in (eg.Mesh, eg.Skin)]
    for handle in (*handles, world.get(root, eg.AnimationPlayer)):
        with pytest.raises(TypeError, match=r"world\.snapshot\(\)"):
            pickle.dumps(handle)
    assert [type(pickle.loads(pickle.dumps(copy.copy(one)))) for one in handles] == [*map(type, handles)]


@exact
def test_every_column_is_in_a_snapshot_or_declared_derived(world):
    """The garbage collector finds the arrays, with its own idea of what holds what."""
    Game(world, 0).play(100)
    held = world.snapshot()._picture.images
    declared = {np.random.SeedSequence}
    waiting, seen, missing = [*esper._processors, *world._registry.hooks], set(), []
    for item in waiting:
        is_declared = type(item) in declared or marks.mark_of(type(item)) == "shared"
        if (
            id(item) in seen
            or is_declared
            or isinstance(item, type | FunctionType | ModuleType | mmap.mmap | Game)
        ):
            continue
        seen.add(id(item))
        waiting += gc.get_referents(item)
        if isinstance(item, np.ndarray) and owner_of(item).flags.writeable and id(owner_of(item)) not in held:
            missing.append(item)
    assert len(seen) > 1000
    assert missing == []


def test_every_resource_and_component_is_saved_or_declared_derived(world):
    registry = world._registry
    claimed = [kind for section in registry.sections for kind in (*section.saves, *section.derives)]
    resources = [one for one in registry.resources.values() if marks.mark_of(type(one)) != "shared"]
    assert sorted(type(one).__name__ for one in resources) == sorted(kind.__name__ for kind in claimed)
    assert not [one for one in registry.resources.values() if isinstance(one, Store) and one not in resources]
    assert {kind for store in world._storage.stores for kind in store.kinds} <= RECIPES.keys()
    # A system that is no resource must have no state, and so holds nothing but what is saved or declared.
    systems = [one for one in esper._processors if type(one) not in claimed]
    assert [
        value
        for one in systems
        for name, value in vars(one).items()
        if name != "priority" and isinstance(value, int | float | dict)
    ] == []


def test_a_restore_leaves_transient_components_where_they_are_now(world):
    @eg.transient
    class Link:
        pass

    dropped, renewed, joined = (esper.create_entity(*held) for held in ([Link()], [Link()], []))
    snapshot = world.snapshot()
    esper.remove_component(dropped, Link)
    links = [(renewed, Link()), (joined, Link())]
    for entity, link in links:
        esper.add_component(entity, link)
    world.restore(snapshot)
    assert esper.get_component(Link) == links
