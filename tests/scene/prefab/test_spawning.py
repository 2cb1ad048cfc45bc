import copy
import gc
import pickle
import sys
import tracemalloc
from dataclasses import dataclass

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import DT, MANNEQUIN, Gltf, close, load_once, place, prefab, transform, triangle_mesh


@dataclass
class Health:
    points: float = 100


@pytest.fixture
def mannequin():
    return load_once(MANNEQUIN)


def test_every_node_is_an_esper_entity(world, mannequin):
    root = world.spawn(mannequin, Health(5))
    assert len(esper.get_component(eg.Transform)) == 23
    skin = world.get(world.find(root, "Body"), eg.Skin)
    assert {entity for entity, _ in esper.get_components(eg.Joint, eg.Transform)} == set(skin.joints)
    assert [world.get(joint, eg.Joint).index for joint in skin.joints] == list(range(20))
    assert (skin.name, skin.inverse_binds.shape, world.get(skin.joints[1], eg.Joint).name) == (
        "Mannequin",
        (20, 4, 4),
        "hips",
    )
    assert (len(esper.get_component(eg.Collider)), len(esper.get_component(eg.JointLimit))) == (15, 14)
    assert esper.has_components(root, Health, eg.AnimationPlayer, eg.Ragdoll)
    assert world.get(root, eg.AnimationPlayer).clip is None


def test_instances_share_what_cannot_change_and_nothing_else(world, mannequin):
    a, b = world.spawn_many(mannequin, [(0, 0, 0), (0, 0, 0)])
    for kind in (eg.Name, eg.Joint, eg.Extras, eg.Collider, eg.JointLimit):
        assert world.get(world.find(a, "head"), kind) is world.get(world.find(b, "head"), kind)
    before = world.vertices(world.find(b, "Body"))
    world.get(a, eg.AnimationPlayer).play("Idle", start=1)
    esper.add_component(world.find(a, "head"), eg.Name("skull"))
    world.step(DT)
    close(world.vertices(world.find(b, "Body")), before)
    assert abs(world.vertices(world.find(a, "Body")) - before).max() > 0.1
    assert world.find(a, "skull") - a == world.find(b, "head") - b


def test_a_plain_prop_gets_no_player_or_ragdoll(world):
    root = world.spawn(prefab([eg.Node(collider=eg.Collider("sphere", radius=1))]))
    assert [type(component) for component in esper.components_for_entity(root)] == [eg.Transform]


def test_scenes_by_default_number_and_name(world):
    scenes = [{"nodes": [0], "name": "day"}, {"nodes": [1], "name": "night"}]
    loaded = Gltf(nodes=[{"name": "sun"}, {"name": "moon"}], scenes=scenes, scene=1).load()
    for scene, name in [(None, "moon"), (0, "sun"), ("day", "sun")]:
        (child,) = transform(world, world.spawn(loaded, scene=scene)).children
        assert world.get(child, eg.Name) == name
    with pytest.raises(KeyError, match="Did you mean 'night'"):
        world.spawn(loaded, scene="nite")


def test_joints_outside_the_scene_come_along(world):
    mesh = eg.MeshData(
        [eg.Primitive({"POSITION": [(0, 0, 0)], "JOINTS_0": [0], "WEIGHTS_0": [1]}, mode="points")]
    )
    nodes = [
        eg.Node(mesh=0, skin=0),
        eg.Node(children=[2], position=(1, 0, 0), mesh=0),
        eg.Node(position=(0, 2, 0)),
    ]
    root = world.spawn(prefab(nodes, meshes=[mesh], skins=[eg.SkinData([2])], scenes=[eg.Scene([0])]))
    close(world.vertices(world.find(root, node=0)), [(1, 2, 0)])
    assert len(esper.get_component(eg.Mesh)) == 1


def test_misses_name_what_is_near(world, mannequin):
    root = world.spawn(mannequin)
    with pytest.raises(KeyError, match="Did you mean 'hand_l'"):
        world.find(root, "Hand.L")
    with pytest.raises(KeyError, match="has no node 99"):
        world.find(root, node=99)
    with pytest.raises(KeyError, match=r"has no Mesh; it has .*Transform.*'Body'"):
        world.get(root, eg.Mesh)
    with pytest.raises(KeyError, match="'Body'"):
        world.vertices(root)


@pytest.mark.parametrize(
    ("components", "options", "error"),
    [
        ((), {"position": (1, 2)}, ValueError),
        ((), {"rotation": (0, 0, 0, 0)}, ValueError),
        ((), {"parent": 999}, KeyError),
        ((), {"scene": 3}, KeyError),
        ((Health,), {}, TypeError),
        (((1, 2, 3),), {}, TypeError),
        ((eg.Transform(),), {}, TypeError),
        ((Health(), eg.Collider("box", groups=[*"abcdefghijklm"])), {}, ValueError),
    ],
)
def test_a_failed_spawn_leaves_the_world_as_it_was(world, mannequin, components, options, error):
    with pytest.raises(error):
        world.spawn(mannequin, *components, **options)
    assert list(esper.get_entities()) == []
    assert world.physics.raycast((0, 5, 0), (0, -1, 0), 10) is None
    world.step(DT)


def test_a_bad_position_spawns_none_of_many(world, mannequin):
    with pytest.raises(ValueError, match="position"):
        world.spawn_many(mannequin, [(0, 0, 0), (np.nan, 0, 0)])
    assert list(esper.get_entities()) == []


def test_despawn_is_safe_in_a_query_and_may_be_repeated(world, mannequin):
    roots = world.spawn_many(mannequin, np.zeros((3, 3)))
    for entity, (_, t) in esper.get_components(eg.Joint, eg.Transform):
        world.despawn(entity)
        t.position += (0, 1, 0)
    for root in roots * 2:
        world.despawn(root)
    assert not any(map(esper.entity_exists, esper.get_entities()))
    world.step(DT)
    world.despawn(roots[0])
    world.step(DT)
    assert list(esper.get_entities()) == []


def test_handles_work_until_the_next_step_and_never_reach_the_next_owner(world, mannequin):
    root = world.spawn(mannequin)
    body = world.find(root, "Body")
    t, mesh, skin = (world.get(body, kind) for kind in (eg.Transform, eg.Mesh, eg.Skin))
    player, ragdoll = world.get(root, eg.AnimationPlayer), world.get(root, eg.Ragdoll)
    uses = [
        lambda: t.world_matrix,
        lambda: setattr(t, "position", (9, 9, 9)),
        lambda: setattr(mesh, "weights", [1]),
        lambda: mesh.bounds,
        lambda: skin.joint_matrices,
        lambda: player.play("Walk"),
        lambda: player.time,
        ragdoll.activate,
        lambda: world.transforms.write([body], "position", (9, 9, 9)),
    ]
    world.despawn(root)
    for use in uses:
        use()
    world.step(DT)
    heir = world.spawn(mannequin)
    assert world._storage.transforms._pool.end == 23, "the rows were not reused, so this proves nothing"
    for use in uses:
        with pytest.raises((eg.DespawnedError, KeyError), match="despawned"):
            use()
    world.step(DT)
    close(place(world, world.find(heir, "Body")), (0, 0, 0))
    assert world.get(world.find(heir, "Body"), eg.Mesh).weights[0] == 0


def test_a_despawned_mesh_is_hidden_at_once(world):
    root = world.spawn(
        prefab([eg.Node(mesh=0), eg.Node(mesh=0, position=(5, 0, 0))], meshes=[triangle_mesh()])
    )
    world.despawn(world.find(root, node=1))
    close(world.bounds(root).max, (1, 1, 0))
    assert world._storage.meshes.records.data["visible"].sum() == 1
    assert transform(world, root).children == (world.find(root, node=0),)


def test_a_player_and_a_skin_outlive_a_bone_without_touching_anyone_else(world, mannequin):
    root = world.spawn(mannequin, position=(50, 0, 0))
    world.get(root, eg.AnimationPlayer).play("Walk")
    world.despawn(world.find(root, "forearm_l"))
    world.step(DT)
    others = [esper.create_entity(eg.Transform((100, 0, 0))) for _ in range(5)]
    world.step(DT)
    close(world.transforms.read(others, "world_position"), [(100, 0, 0)] * 5)
    assert abs(world.vertices(world.find(root, "Body")) - (50, 0, 0)).max() < 2


def test_what_was_moved_out_survives_its_instance(world, mannequin):
    root = world.spawn(mannequin, position=(3, 0, 0))
    head = world.find(root, "head")
    world.set_parent(head, None, keep_world=True)
    world.despawn(root)
    world.step(DT)
    world.spawn(mannequin)
    world.step(DT)
    close(place(world, head), (3, 1.64, 0))


def test_churn_does_not_grow_memory(world):
    clip = eg.Clip([eg.Channel(1, "position", [0, 1], [(0, 0, 0), (1, 0, 0)])])
    mesh = eg.MeshData(
        [
            eg.Primitive(
                {"POSITION": [(0, 0, 0)], "JOINTS_0": [0], "WEIGHTS_0": [1]}, mode="points", targets=[{}]
            )
        ]
    )
    model = prefab(
        [eg.Node(mesh=0, skin=0), eg.Node()], meshes=[mesh], skins=[eg.SkinData([1])], clips=[clip]
    )

    def churn(cycles):
        for _ in range(cycles):
            root = world.spawn(model)
            for _ in range(2):
                world.get(root, eg.AnimationPlayer).play(0, fade=1)
                world.step(DT)
            world.despawn(root)
            world.step(DT)
        gc.collect()
        # numba's calls leave thousands of strings in Python's bounded method cache.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return tracemalloc.get_traced_memory()[0]

    churn(2)
    tracemalloc.start()
    try:
        before = churn(100)
        assert churn(1000) - before < 4000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(copy.copy(value)))]
)
def test_a_copied_component_is_never_a_second_handle_on_a_row(world, mannequin, duplicate):
    root = world.spawn(mannequin)
    body = world.find(root, "Body")
    mesh, skin = duplicate(world.get(body, eg.Mesh)), duplicate(world.get(body, eg.Skin))
    mesh.weights = [1]
    assert (world.get(body, eg.Mesh).weights[0], skin.joints) == (0, world.get(body, eg.Skin).joints)
    for use in (lambda: skin.joint_matrices, duplicate(world.get(root, eg.Ragdoll)).activate):
        with pytest.raises(RuntimeError, match="not on an entity"):
            use()
    with pytest.raises(TypeError, match="tied to its nodes"):
        duplicate(world.get(root, eg.AnimationPlayer))


def test_spawning_and_despawning_do_the_same_work_in_a_world_of_any_size(world, mannequin):
    def calls_in_a_life():
        calls = []
        sys.setprofile(lambda frame, event, arg: calls.append(event))
        root = world.spawn(mannequin)
        world.step(0.125)  # Long enough that periodic work falls in every step.
        world.despawn(root)
        world.step(0.125)
        sys.setprofile(None)
        return len(calls)

    counts = []
    for crowd in (1, 300):
        world.spawn_many(mannequin, np.zeros((crowd, 3)))
        calls_in_a_life()  # The tables may grow in this one.
        gc.collect()
        with eg.relaxed_gc():
            # Every 1,000 entities set off a sweep, which can fall in only one of two lives.
            counts.append(min(calls_in_a_life(), calls_in_a_life()))
    assert counts[0] == counts[1]
