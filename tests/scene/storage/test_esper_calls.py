"""esper's own calls are honoured, and esper still works as `esper_bridge` assumes."""

import re
from pathlib import Path

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from ecs_gltf import systems
from tests.support import DT, MANNEQUIN, TRIANGLE, close, load_once, place, transform, triangle_mesh

BALL = eg.Collider("sphere", radius=1)


def ray(world):
    hit = world.physics.raycast((0, 5, 0), (0, -1, 0), 10)
    return hit and hit.entity


def live_meshes(world):
    return world._storage.meshes.records.data["live"].sum()


def test_only_the_bridge_touches_espers_private_state():
    sources = [path for package in (eg, systems) for path in Path(package.__file__).parent.rglob("*.py")]
    assert {path.name for path in sources if re.search(r"esper\._", path.read_text("utf-8"))} == {
        "esper_bridge.py"
    }


@pytest.mark.parametrize(
    "change",
    [
        lambda entity: esper.add_component(entity, BALL),
        lambda entity: esper.add_component(entity, eg.Transform()),
        lambda entity: esper.remove_component(entity, eg.Transform),
        lambda entity: esper.try_remove_component(entity, eg.Transform),
        lambda entity: esper.delete_entity(entity, immediate=True),
        lambda entity: (esper.delete_entity(entity), esper.clear_dead_entities()),
    ],
)
def test_contract_each_of_espers_writers_reaches_the_journal(world, change):
    journal, entity = world._storage.journal, esper.create_entity(eg.Transform())
    esper.create_entity("not one of the engine's types")
    assert list(journal.changed) == [entity]
    world.step(0)
    assert not journal.changed
    change(entity)
    assert list(journal.changed) == [entity]


def test_contract_bulk_insertion_looks_like_create_entity(world):
    assert esper.get_component(eg.Joint) == []
    before = esper.create_entity()
    root = world.spawn(load_once(MANNEQUIN))
    assert (root, esper.create_entity()) == (before + 1, before + 24)
    assert len(esper.get_component(eg.Joint)) == 20


def test_contract_the_journal_survives_a_change_of_context_and_goes_on_close():
    with eg.World() as world:
        esper.switch_world("elsewhere")
        esper.switch_world("test")
        entity = esper.create_entity(BALL)
        assert ray(world) == entity
    assert (type(esper._components), type(esper._dead_entities)) == (dict, set)
    assert {type(members) for members in esper._components.values()} == {set}


@pytest.mark.parametrize("immediate", [False, True])
def test_delete_entity_takes_the_subtree_and_leaves_no_ghost(world, immediate):
    root = world.spawn(load_once(MANNEQUIN))
    assert ray(world) == world.find(root, "head")
    esper.delete_entity(root, immediate)
    esper.process(DT)
    assert (list(esper.get_entities()), ray(world), live_meshes(world)) == ([], None, 0)


def test_despawn_and_then_an_immediate_delete_do_not_break_esper(world):
    root = world.spawn(load_once(MANNEQUIN))
    world.despawn(root)
    esper.delete_entity(root, immediate=True)
    esper.process(DT)
    assert list(esper.get_entities()) == []


def test_a_child_goes_with_a_parent_that_never_saw_a_step(world):
    parent = esper.create_entity(eg.Transform())
    esper.create_entity(eg.Transform(parent=parent), BALL)
    esper.delete_entity(parent)
    world.step(DT)
    assert (list(esper.get_entities()), ray(world)) == ([], None)


@pytest.mark.parametrize(
    ("kind", "meshes", "solid"), [(eg.Mesh, 0, True), (eg.Collider, 1, False), (eg.Transform, 0, False)]
)
def test_remove_component_leaves_no_ghost_and_adding_it_back_restores_it(world, kind, meshes, solid):
    entity = esper.create_entity(eg.Transform(), eg.Mesh(triangle_mesh()), BALL)
    world.step(DT)
    component = esper.remove_component(entity, kind)
    world.step(DT)
    assert (live_meshes(world), ray(world)) == (meshes, entity if solid else None)
    esper.add_component(entity, component)
    world.step(DT)
    assert (live_meshes(world), ray(world)) == (1, entity)


def test_children_stay_put_when_a_transform_is_removed_and_still_go_with_its_entity(world):
    parent = esper.create_entity(eg.Transform((1, 0, 0)))
    child = esper.create_entity(eg.Transform((0, 1, 0), parent=parent))
    world.step(DT)
    removed = esper.remove_component(parent, eg.Transform)
    world.step(DT)
    removed.position = (9, 9, 9)
    close(place(world, child), (1, 1, 0))
    esper.delete_entity(parent)
    world.step(DT)
    assert not esper.entity_exists(child)


def test_clear_database_leaves_no_ghost_though_ids_start_again(world):
    root = world.spawn(load_once(MANNEQUIN))
    old = transform(world, root)
    world.get(root, eg.Ragdoll).activate()
    world.step(DT)
    esper.clear_database()
    assert (ray(world), live_meshes(world)) == (None, 0)
    assert world.spawn(load_once(MANNEQUIN)) == root
    world.step(DT)
    assert (ray(world), world.get(root, eg.Ragdoll).active) == (world.find(root, "head"), False)
    with pytest.raises(eg.DespawnedError):
        old.position = (1, 1, 1)


def test_a_mesh_alone_gets_a_transform_and_one_mesh_can_serve_many(world):
    mesh = eg.Mesh(triangle_mesh())
    first, second = esper.create_entity(mesh), esper.create_entity(mesh, eg.Transform((0, 0, 1)))
    close([world.vertices(first), world.vertices(second)], [TRIANGLE, np.add(TRIANGLE, (0, 0, 1))])
    close(world.get(second, eg.Mesh).bounds.min, (0, 0, 1))


@pytest.mark.parametrize(
    ("components", "cause"),
    [
        (lambda t: [t], "another entity"),
        (lambda t: [eg.Transform(parent=999)], "999, is not an entity with a Transform"),
        (lambda t: [eg.Skin([999])], "joint 999"),
        (lambda t: [eg.Collider("capsule")], "no radius or height"),
        (lambda t: [eg.AnimationPlayer([], [999])], "entity 999 does not exist"),
    ],
)
def test_a_faulty_component_raises_once_and_the_rest_go_on(world, components, cause):
    used = eg.Transform()
    esper.create_entity(used)
    faulty = esper.create_entity(*components(used))
    good = esper.create_entity(BALL)
    with pytest.raises((ValueError, KeyError), match=cause):
        world.step(DT)
    esper.add_component(faulty, eg.RigidBody())
    world.step(DT)
    assert ray(world) == good
