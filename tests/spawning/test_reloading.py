"""The artist exports again while the game runs."""

import time
import uuid
from dataclasses import dataclass, field

import esper
import numpy as np
import pytest
from PIL import Image

import ecs_gltf as eg
from tests.formats.mutation import opened
from tests.formats.test_extensions import shoes
from tests.support import MANNEQUIN, PLAYGROUND, TRIANGLE, Gltf, close, place, run, transform


@dataclass
class Health:
    points: float = 1
    speed: float = 1
    key: object = field(default_factory=uuid.uuid4, compare=False)


def export(path, *, size=1, reach=1, radius=1, health=1, nodes=None):
    ball = {"physics": {"type": "sphere", "radius": radius}, "health": health}
    gltf = Gltf(
        nodes=nodes or [{"name": "arm", "children": [1]}, {"name": "hand", "mesh": 0, "extras": ball}]
    )
    gltf.mesh({"POSITION": gltf.accessor(np.multiply(TRIANGLE, size))})
    names = [node.get("name") for node in gltf.json["nodes"]]
    gltf.clip(names.index("arm"), "translation", [0, 1], [[0, 0, 0], [reach, 0, 0]])
    gltf.json["animations"][0]["name"] = "Reach"
    path.write_bytes(gltf.glb())
    return path


@pytest.fixture
def path(tmp_path):
    return export(tmp_path / "arm.glb")


@pytest.mark.physics
def test_instances_take_the_new_parts_and_keep_what_is_the_games(world, path):
    prefab = eg.load(path, components={"health": Health})
    roots = [world.spawn(prefab, Health(7), position=(0, 0, z)) for z in (0, 10)]
    hands, player = [world.find(root, "hand") for root in roots], world.get(roots[1], eg.AnimationPlayer)
    world.get(hands[1], Health).points = 0.5
    esper.add_component(hands[1], note := Gltf())
    player.play("Reach", speed=0.5)
    world.step(0.5)

    export(path, size=2, reach=8, radius=3)
    world.reload(prefab)
    world.step(0.5)
    assert [world.find(root, "hand") for root in roots] == hands
    assert (world.get(roots[1], Health), world.get(hands[1], Health)) == (Health(7), Health(0.5))
    assert world.get(hands[1], Gltf) is note
    assert world.get(roots[1], eg.AnimationPlayer) is player
    close(world.vertices(hands[0]), np.multiply(TRIANGLE, 2))
    close(world.vertices(hands[1]), np.add(np.multiply(TRIANGLE, 2), (4, 0, 10)))
    close(world.physics.raycast((0, 9, 0), (0, -1, 0), 20).distance, 6, 0.01)
    close(world.vertices(world.find(world.spawn(prefab), "hand")), np.multiply(TRIANGLE, 2))

    esper.add_component(hands[0], Health(4))
    export(path, health={"points": 1, "speed": 9})
    world.reload(prefab)
    assert [world.get(hand, Health) for hand in hands] == [Health(4), Health(0.5, 9)]
    close(place(world, hands[1]), (4, 0, 10))  # It is as the last step posed it.


def test_a_changed_hierarchy(world, path):
    prefab = eg.load(path)
    root = world.spawn(prefab, position=(0, 1, 0))
    arm, hand = world.find(root, "arm"), world.find(root, "hand")
    sword = world.spawn(eg.shapes.box(solid=False), parent=hand, position=(0, 0, 2))
    world.get(root, eg.AnimationPlayer).play("Reach")
    export(
        path,
        nodes=[
            {"name": "claw", "mesh": 0, "translation": [0, 5, 0]},
            {"name": "arm", "children": [0, 2]},
            {},
        ],
    )
    world.reload(prefab)
    world.step(0.25)
    assert (world.find(root, "arm"), world.find(root, node=1), esper.entity_exists(hand)) == (arm, arm, False)
    close(world.vertices(world.find(root, "claw")), np.add(TRIANGLE, (0.25, 6, 0)))
    close(place(world, sword), (0.25, 1, 2))
    assert world.physics.raycast((0, 9, 0), (0, -1, 0), 20) is None

    export(path, nodes=[{"name": "claw", "children": [1]}, {"name": "arm"}])
    world.reload(prefab)
    assert transform(world, arm).parent == world.find(root, "claw")
    world.despawn(root)
    world.step(0)
    assert esper.get_component(eg.Transform) == []


class Brain:
    def __init__(self):
        self.memory, self.itself = Gltf(), self


def test_an_unchanged_file_changes_nothing(world, tmp_path):
    class Thinking(eg.Handler):
        def on_node(self, node, source, data, context):
            context.add_component(Brain())

    gltf = shoes()
    gltf.json["nodes"] += [{"mesh": 0}, {"extensions": {"KHR_lights_punctual": {"light": 0}}}]
    gltf.json["extensions"]["KHR_lights_punctual"] = {"lights": [{"type": "point"}]}
    (path := tmp_path / "a.glb").write_bytes(gltf.glb())
    root = world.spawn(prefab := eg.load(path, handlers=[Thinking]))
    left, right, lamp = (world.find(root, node=node) for node in range(3))
    world.set_variant(right, "Hot")
    esper.add_component(left, skin := eg.Skin([lamp]))
    brain = world.get(lamp, Brain)
    world.reload(prefab)
    assert (world.get(left, eg.Skin), world.get(lamp, Brain)) == (skin, brain)
    assert [world.get(shoe, eg.Mesh).primitives[0].material.name for shoe in (left, right)] == [
        "plain",
        "red",
    ]


def test_nested_instances(world, path):
    def level(*nodes):
        path.with_name("level.gltf").write_bytes(Gltf(nodes=nodes).text())
        return path.with_name("level.gltf")

    root = world.spawn(prefab := eg.load(level({"name": "slot", "extras": {"prefab": "arm.glb"}})))
    hand = world.find(root, "hand")
    sword = world.spawn(eg.shapes.box(solid=False), parent=hand, position=(0, 0, 2))
    world.set_parent(transform(world, world.find(root, "slot")).children[0], root)
    export(path, size=2)
    level({"name": "renamed", "extras": {"prefab": "arm.glb"}})
    world.reload(prefab)
    close(world.vertices(hand), np.multiply(TRIANGLE, 2))
    level({}, {})
    world.reload(prefab)
    assert (esper.entity_exists(hand), transform(world, sword).parent) == (False, root)


def test_a_clip_that_is_gone_stops_with_a_warning(world, path):
    player = world.get(world.spawn(prefab := eg.load(path)), eg.AnimationPlayer)
    player.play("Reach")
    path.write_bytes(path.read_bytes().replace(b"Reach", b"Teach"))
    with pytest.warns(RuntimeWarning, match="no clip 'Reach'"):
        world.reload(prefab)
    assert player.clip is None


@pytest.mark.parametrize("keep", [None, 0, 50])
def test_a_half_written_texture_keeps_the_old_version(world, tmp_path, keep):
    Image.effect_noise((16, 16), 50).save(image := tmp_path / "t.png")
    (tmp_path / "a.gltf").write_bytes(Gltf(images=[{"uri": "t.png"}]).text())
    prefab = eg.load(tmp_path / "a.gltf")
    image.unlink() if keep is None else image.write_bytes(image.read_bytes()[:keep])
    with pytest.raises(eg.AssetError, match=r"t\.png"):
        world.reload(prefab)


def test_what_the_game_moved_swapped_or_despawned_stays_so(world, tmp_path):
    nodes = [{"name": name, "mesh": 0} for name in ("arm", "moved", "swapped", "gone")]
    prefab = eg.load(path := export(tmp_path / "a.glb", nodes=nodes))
    root, ball = world.spawn(prefab), eg.shapes.sphere().asset.meshes[0]
    moved, swapped = world.find(root, "moved"), world.find(root, "swapped")
    transform(world, moved).position = (1, 2, 3)
    esper.add_component(swapped, eg.Mesh(ball))
    world.despawn(world.find(root, "gone"))
    world.step(0)
    nodes[1]["scale"] = [2, 2, 2]
    export(path, size=3, nodes=nodes)
    world.reload(prefab)
    close(world.vertices(moved), np.add(np.multiply(TRIANGLE, 6), (1, 2, 3)))
    assert (world.get(swapped, eg.Mesh).data, len(esper.get_component(eg.Mesh))) == (ball, 3)


def test_a_character_goes_on_as_its_twin_does(world, tmp_path):
    (path := tmp_path / "man.glb").write_bytes(MANNEQUIN.read_bytes())
    prefabs = eg.load(path), eg.load(MANNEQUIN)
    roots = [world.spawn(prefab) for prefab in prefabs]
    for root, prefab in zip(roots, prefabs, strict=True):
        esper.add_component(world.find(root, "head"), eg.LookAt((3, 2, 3)))
        player, gait = world.get(root, eg.AnimationPlayer), eg.BlendSpace("pace", {"Walk": 0, "Run": 1})
        states, turns = {"idle": "Idle", "move": gait}, [eg.Transition("idle", "move", "pace > 0")]
        player.play(eg.StateMachine(prefab, states, turns, parameters={"pace": 0}))
        player.parameters["pace"] = 0.4
        player.add_layer("arms", mask="shoulder_r", weight=0.7).play("Wave")
    run(world, 0.8)
    world.reload(prefabs[0])
    for seconds in (1 / 60, 0.5):
        run(world, seconds)
        close(*(world.vertices(world.find(root, "Body")) for root in roots), 1e-4)


@pytest.mark.parametrize("seconds", [0.3, 7])
@pytest.mark.physics
def test_a_fallen_ragdoll_stays_down_and_gets_its_new_colliders(world, tmp_path, seconds):
    (path := tmp_path / "man.glb").write_bytes(MANNEQUIN.read_bytes())
    world.spawn(eg.shapes.plane(20))
    root = world.spawn(prefab := eg.load(path))
    head, ragdoll = world.find(root, "head"), world.get(root, eg.Ragdoll)
    world.get(root, eg.AnimationPlayer).play("Walk")
    ragdoll.activate()
    run(world, seconds)
    before, gltf = place(world, head), opened(MANNEQUIN)
    gltf.json["nodes"][0]["extras"]["physics"]["radius"] = 0.11
    path.write_bytes(gltf.glb())
    world.reload(prefab)
    world.step(1 / 60)
    assert (ragdoll.active, world.get(head, eg.Collider).radius) == (True, 0.11)
    close(place(world, head), before, 0.1)
    run(world, 3)
    assert 0 < place(world, head)[1] < 0.5


@pytest.mark.physics
def test_props_stay_where_they_fell(world, tmp_path):
    (path := tmp_path / "level.glb").write_bytes(PLAYGROUND.read_bytes())
    ball = world.find(world.spawn(prefab := eg.load(path)), "ball_drop")
    run(world, 0.3)
    before, speed = place(world, ball), world.physics.velocity(ball)
    world.reload(prefab)
    close(place(world, ball), before)
    close(world.physics.velocity(ball), speed, 0.2)


def test_what_was_done_to_a_prefab_is_done_again(world, path):
    prefab = eg.load(path).with_clips(eg.Clip([eg.Channel(0, "scale", [0], [[3, 3, 3]])], name="Big"))
    root = world.spawn(prefab)
    world.get(root, eg.AnimationPlayer).play("Big")
    export(path, nodes=[{"name": "hand", "mesh": 0}, {"name": "arm", "children": [0]}])
    world.reload(prefab)
    world.step(0)
    close(transform(world, world.find(root, "arm")).scale, (3, 3, 3))


def until(world, condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        world.step(0)
        time.sleep(0.01)
    assert condition()


def test_watching_keeps_the_old_version_of_a_broken_file_and_says_why(world, path):
    level = path.with_name("level.gltf")
    level.write_bytes(Gltf(nodes=[{"extras": {"prefab": "arm.glb"}}]).text())
    for watched in (path, level):
        prefab, told = eg.load(export(path) and watched), []
        root = world.spawn(prefab)
        hand = world.find(root, "hand")
        world.watch(prefab, told.append)
        path.write_bytes(path.read_bytes()[:300])
        until(world, told.__len__)
        assert "arm.glb: the GLB declares" in str(told.pop())
        close(world.vertices(hand), TRIANGLE)
        with pytest.raises(eg.AssetError, match="the GLB declares"):
            world.reload(prefab)
        export(path, size=5)
        until(world, told.__len__)
        assert told == [None]
        close(world.vertices(hand), np.multiply(TRIANGLE, 5))


def test_a_buffer_that_comes_late_is_waited_for(world, tmp_path):
    gltf, path = opened(export(tmp_path / "a.glb")), tmp_path / "a.gltf"
    path.write_bytes(gltf.text())
    hand, told = world.find(world.spawn(prefab := eg.load(path)), "hand"), []
    world.watch(prefab, told.append)
    gltf = opened(export(tmp_path / "a.glb", size=4))
    path.write_bytes(gltf.text("late.bin"))
    until(world, told.__len__)
    (tmp_path / "late.bin").write_bytes(gltf.buffer)
    until(world, lambda: told[-1] is None)
    close(world.vertices(hand), np.multiply(TRIANGLE, 4))


def test_a_prefab_with_no_file(world, path):
    with pytest.raises(ValueError, match="not loaded from a path"):
        world.watch(eg.load(path.read_bytes()))
