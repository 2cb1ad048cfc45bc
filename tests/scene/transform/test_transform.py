import copy

import esper
import numpy as np
import pytest

import ecs_gltf as eg
from tests.support import close, matrix, place, prefab, transform, turn

ARM = prefab([eg.Node("upper", children=[1], position=(0, 1, 0)), eg.Node("hand", position=(1, 0, 0))])


def test_assignment_and_augmented_assignment_move_the_node(world):
    t = transform(world, world.spawn(ARM))
    t.position = (1, 2, 3)
    t.position += (1, 0, 0)
    t.position -= np.array([0, 1, 0])
    t.scale = 2
    t.scale *= (1, 2, 3)
    t.rotation = (0, 3, 0, 3)
    close(t.world_matrix, matrix((2, 1, 3), turn((0, 1, 0), 90), (2, 4, 6)))


def test_writing_into_a_snapshot_raises_and_says_what_to_write(world):
    t = transform(world, world.spawn(ARM))
    with pytest.raises(ValueError, match=r"t\.position \+= "):
        t.position[1] += 1
    with pytest.raises(ValueError, match="read-only"):
        t.position[:2] += 1
    with pytest.raises(ValueError, match="read-only"):
        t.world_matrix[0][3] = 1
    with pytest.raises(AttributeError):
        t.postion = (1, 1, 1)
    close(t.position, (0, 0, 0))


def test_a_saved_value_never_changes_and_its_copies_are_ordinary(world):
    t = transform(world, world.spawn(ARM, position=(1, 1, 1)))
    saved = alias = t.position
    alias += 1
    t.position = (5, 5, 5)
    close(saved, (1, 1, 1))
    for free in (saved.copy(), saved * 1, np.array(saved)):
        free[0] += 1
        close(free, (2, 1, 1))
    assert type(saved + 1) is np.ndarray


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("position", (1, 2)),
        ("position", (0, np.nan, 0)),
        ("position", (1e39, 0, 0)),
        ("position", "abc"),
        ("position", 1),
        ("rotation", (0, 0, 0, 0)),
        ("scale", np.inf),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(world, field, value):
    t = transform(world, world.spawn(ARM))
    with pytest.raises(ValueError, match=field):
        setattr(t, field, value)
    close(t.world_matrix, np.eye(4))


def test_world_values_are_current_without_a_step(world):
    root = world.spawn(ARM, position=(10, 0, 0))
    hand = world.find(root, "hand")
    close(place(world, hand), (11, 1, 0))
    world.step(0)
    transform(world, world.find(root, "upper")).rotation = turn((0, 0, 1), 90)
    close(place(world, hand), (10, 2, 0))


def test_only_what_moved_is_recomputed(world):
    moved, _ = world.spawn_many(ARM, [(0, 0, 0), (5, 0, 0)])
    world.step(0)
    table = world._storage.transforms
    before = table.nodes.stamp.copy()
    transform(world, world.find(moved, "upper")).position += (1, 0, 0)
    world.step(0.1)
    recomputed = {table.entities[row] for row in np.nonzero(table.nodes.stamp != before)[0]}
    assert recomputed == {world.find(moved, "upper"), world.find(moved, "hand")}


def test_handles_outlive_the_growth_of_the_table(world):
    t = transform(world, world.spawn(ARM, position=(1, 2, 3)))
    world.spawn_many(ARM, np.zeros((300, 3)))
    t.position += (1, 0, 0)
    close(t.world_position, (2, 2, 3))


def test_a_copy_is_a_free_transform(world):
    t = transform(world, world.spawn(ARM, position=(1, 2, 3)))
    for twin in (copy.copy(t), copy.deepcopy(t)):
        twin.position += (1, 0, 0)
        close([t.position, twin.world_position], [(1, 2, 3), (2, 2, 3)])


@pytest.mark.parametrize("scale", [0.01, (-2, 2, 2)])
def test_a_sword_goes_into_a_hand_keeping_its_world_pose(world, scale):
    hand = world.find(world.spawn(ARM, rotation=turn((1, 2, 3), 70), scale=scale), "hand")
    sword = world.spawn(ARM, position=(3, 2, 1), rotation=turn((0, 1, 0), 30), scale=(1, 2, 3))
    expected = matrix((3, 2, 1), turn((0, 1, 0), 30), (1, 2, 3))
    world.set_parent(sword, hand, keep_world=True)
    assert (transform(world, sword).parent, transform(world, hand).children) == (hand, (sword,))
    close(transform(world, sword).world_matrix, expected)
    world.set_parent(sword, None, keep_world=True)
    assert (transform(world, sword).parent, transform(world, hand).children) == (None, ())
    close(transform(world, sword).world_matrix, expected)


def test_a_cycle_and_a_flat_parent_are_refused(world):
    root, flat = world.spawn(ARM, position=(1, 0, 0)), world.spawn(ARM, scale=0)
    for parent in (root, world.find(root, "hand")):
        with pytest.raises(ValueError, match="cycle"):
            world.set_parent(root, parent, keep_world=True)
    with pytest.raises(ValueError, match="scale of 0"):
        world.set_parent(root, flat, keep_world=True)
    assert (transform(world, root).parent, transform(world, root).position[0]) == (None, 1)


def test_bulk_reads_and_writes(world):
    roots = world.spawn_many(ARM, np.zeros((3, 3)))
    hands = np.array([world.find(root, "hand") for root in roots])
    world.transforms.write(roots, "position", np.eye(3))
    world.transforms.write(roots, "rotation", (0, 0, 2, 2))
    world.transforms.write(roots[1:], "scale", [[2], [3]])
    close(world.transforms.read(hands, "world_position"), [(0, 1, 0), (-2, 3, 0), (-3, 3, 1)])
    close(world.transforms.read(roots[2:], "world_matrix")[0], matrix((0, 0, 1), turn((0, 0, 1), 90), 3))
    world.transforms.read(roots, "position")[:] = 7
    close(transform(world, roots[0]).position, (1, 0, 0))
    assert world.transforms.read([], "rotation").shape == (0, 4)


def test_a_faulty_bulk_write_writes_nothing(world):
    roots = world.spawn_many(ARM, np.zeros((2, 3)))
    for field, values, cause in [
        ("position", [(1, 1, 1), (1, np.nan, 1)], f"entity {roots[1]}"),
        ("position", np.ones((3, 3)), r"shape \(2, 3\)"),
        ("rotation", (0, 0, 0, 0), "zeros"),
        ("world_position", (1, 1, 1), "cannot be written"),
    ]:
        with pytest.raises(ValueError, match=cause):
            world.transforms.write(roots, field, values)
    with pytest.raises(KeyError, match="has no Transform"):
        world.transforms.write([*roots, esper.create_entity()], "position", (1, 1, 1))
    close(world.transforms.read(roots, "world_matrix"), [np.eye(4)] * 2)


def test_a_world_position_can_be_set(world):
    hand = world.find(
        world.spawn(ARM, position=(1, 2, 3), rotation=turn((1, 1, 0), 70), scale=(1, 2, 3)), "hand"
    )
    transform(world, hand).world_position = (4, 5, 6)
    close(place(world, hand), (4, 5, 6))


def test_what_would_silently_do_the_wrong_thing_says_what_to_write(world):
    t = transform(world, world.spawn(ARM))
    with pytest.raises(TypeError, match=r"quat\.multiply"):
        t.rotation *= turn((0, 1, 0), 90)
    close(t.rotation * -1, (0, 0, 0, -1))
    with pytest.raises(AttributeError, match="set_parent"):
        t.parent = None
    with pytest.raises(TypeError, match="exact type"):
        type("Mine", (eg.Transform,), {})


@pytest.mark.parametrize("above", [{}, {"rotation": turn((1, 2, 3), 70), "scale": 2}, {"scale": (-1, 1, 1)}])
def test_face_turns_the_front_about_the_vertical_and_no_further_than_allowed(world, above):
    parent = esper.create_entity(eg.Transform(**above))
    own = eg.Transform(parent=parent)
    esper.create_entity(own)
    before = np.array(own.world_matrix)
    x, _, z = before[:3, 2]
    close(own.front, before[:3, 2] / np.linalg.norm(before[:3, 2]))
    own.face((0, 5, 0))
    own.face((-z, 9, x), np.radians(30))  # a quarter turn the negative way
    close(own.world_matrix, matrix(rotation=turn((0, 1, 0), -30)) @ before)
    own.face((-z, 0, x))
    close(own.world_matrix, matrix(rotation=turn((0, 1, 0), -90)) @ before)


def test_find_above_gives_the_nearest_with_a_component(world):
    top = esper.create_entity(eg.Transform(), eg.Name("top"), 0.5)
    middle = esper.create_entity(eg.Transform(parent=top), eg.Name(""))
    leaf = esper.create_entity(eg.Transform(parent=middle))
    assert [world.find_above(leaf, kind) for kind in (eg.Transform, eg.Name, float, int)] == [
        leaf,
        middle,
        top,
        None,
    ]
