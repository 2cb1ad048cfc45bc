"""`Prefab.with_colliders`."""

from dataclasses import replace

import esper
import pytest

import ecs_gltf as eg
from tests.support import MANNEQUIN, close, load_once, place, prefab, run, shared

CUBE = eg.shapes.box(1).asset.meshes[0]


def level(*names):
    nodes = [eg.Node(name=name, mesh=0, position=(3 * x, 0, 0)) for x, name in enumerate(names)]
    return prefab(nodes, meshes=[CUBE])


def shapes(made):
    return [node.collider and node.collider.shape for node in made.asset.nodes]


def kit(name):
    return load_once(shared(f"outside/dungeon_kit/{name}.gltf.glb"))


@pytest.mark.physics
def test_a_kit_becomes_a_room_in_which_a_barrel_falls(world):
    world.spawn(kit("floor_tile_large").with_colliders())
    world.spawn(kit("wall").with_colliders("box"), position=(0, 0, 2))
    barrel = kit("barrel_large").with_colliders("convex", body=eg.RigidBody(mass=30))
    fallen = world.spawn(barrel, position=(0, 1, 0))
    run(world, 1.5)
    top = world.physics.raycast((1.5, 1, -1.5), (0, -1, 0), 2).point[1]
    close([top, place(world, fallen)[1]], 0.05, 0.03)
    assert world.physics.raycast((1.5, 3, 0), (0, 0, 1), 9).distance == pytest.approx(1.5, abs=0.01)
    assert not any(shapes(kit("wall")))


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (None, ["mesh"] * 3),
        ("wall*", ["mesh", "mesh", None]),
        (["wall[2]", 2], [None, "mesh", "mesh"]),
        (lambda node: node.position[0] < 1, ["mesh", None, None]),
    ],
)
def test_nodes_are_chosen_by_name_pattern_index_or_test(choice, expected):
    assert shapes(level("wall", "wall[2]", "rug").with_colliders(nodes=choice)) == expected


def test_a_name_that_matches_nothing_is_an_error():
    with pytest.raises(LookupError, match=r"'wal'.*'wall'"):
        level("wall").with_colliders(nodes="wal")


def test_what_has_a_collider_or_a_skin_is_left_alone():
    assert shapes(level("a", "b").with_colliders("box", nodes="a").with_colliders()) == ["box", "mesh"]
    assert shapes(load_once(MANNEQUIN).with_colliders()) == shapes(load_once(MANNEQUIN))


def test_a_collider_gives_its_material_and_is_fitted_to_each_mesh():
    (node,) = level("a").with_colliders(eg.Collider("box", surface="wood")).asset.nodes
    assert (node.collider.surface, node.collider.size) == ("wood", (1, 1, 1))


@pytest.mark.physics
def test_godots_suffixes(world):
    made = level("a-col", "b-convcol.001", "c-colonly", "d-rigid", "protocol").with_colliders(suffixes=True)
    assert shapes(made) == ["mesh", "convex", "mesh", "convex", None]
    root = world.spawn(made)
    run(world, 0.5)
    entities = [world.find(root, node=index) for index in range(5)]
    assert [esper.has_component(entity, eg.Mesh) for entity in entities] == [True, True, False, True, True]
    assert [place(world, entity)[1] < -1 for entity in entities] == [False, False, False, True, False]


def test_nested_prefabs_become_solid_too(world):
    outer = level("a")
    outer = prefab([replace(outer.asset.nodes[0], mesh=None, prefab=level("inner"))])
    world.spawn(outer.with_colliders())
    assert world.physics.raycast((0, 5, 0), (0, -1, 0), 9).distance == pytest.approx(4.5, abs=0.01)


@pytest.mark.physics
def test_a_dynamic_body_is_for_the_whole_model_unless_nodes_are_named(world):
    for nodes, speeds in ((None, [1, 1]), ("*", [1, 0])):
        root = world.spawn(level("a", "b").with_colliders(nodes=nodes, body=eg.RigidBody(mass=5)))
        pieces = [world.find(root, name) for name in "ab"]
        world.physics.apply_impulse(pieces[0], (0, 0, 5))
        run(world, 0.1)
        close([world.physics.velocity(piece)[2] for piece in pieces], speeds, 0.01)
        world.despawn(root)
